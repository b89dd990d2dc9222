import pytest

from tests.coding_agent import Agent, found_with_hooks, planned_with_hooks
from tests.team import PLAN, POLICY


def test_a_push_is_judged_by_what_it_would_send(team):
    builder = found_with_hooks(team)
    builder.git("branch", "clean")
    builder.edit("line 1", "retry")
    builder.git("tag", "v1")
    agent = Agent(builder)
    red = (
        "git push",
        "cd src && git push origin retry",
        f"cd / && git -C {builder.path} push -f origin +HEAD:refs/heads/other",
        'git push -u origin "$(git branch --show-current)"',
        "git push --all",
        "git push --tags",
        "git push origin tag v1",
    )
    fine = (
        "git push origin clean",
        "git push -n",
        "git push origin :old",
        "git push origin missing",
        "git log push",
    )
    assert [line for line in red if "uncovered-change" not in (agent.asks(line) or "")] == []
    assert [line for line in fine if agent.asks(line)] == []
    assert "run them alone first" in agent.asks('sessionkit claim "It retries." && git push')

    builder.run("claim", "Uploads are retried once.", "--reason", "One line.")
    assert agent.asks("git push -u origin HEAD") is None
    assert "Push to main refused" in agent.asks("git push origin HEAD:main")
    builder.git("config", "push.default", "upstream")
    builder.git("branch", "--set-upstream-to", "origin/main")
    assert "unfinished-stream" in agent.asks("git push")


@pytest.mark.slow
def test_checkers_run_before_a_push_but_never_another_repositorys(team):
    ran = team.root / "ran"
    builder = found_with_hooks(
        team, policy=POLICY + f"checkers: [{{name: lint, run: 'touch {ran}; false'}}]\n"
    )
    other = team.clone("other").branch("retry")
    for clone in (builder, other):
        clone.edit("line 1", "retry")
        clone.run("claim", "Uploads are retried once.", "--reason", "One line.")
    ran.unlink(missing_ok=True)
    assert Agent(builder).asks("git -C ../other push") is None
    assert not ran.exists()
    assert "checker-red" in Agent(builder).asks("git push")


def test_a_policy_that_only_warns_blocks_no_tool(team):
    policy = POLICY + "enforce: warn\nlanes: {models: [haiku]}\n"
    agent = Agent(found_with_hooks(team, "claude", "--guard-edits", policy=policy))
    agent.clone.edit("line 1", "retry")
    assert agent.asks("git push --no-verify") is None
    assert agent.asks("git push") is None
    assert agent.delegates() is None
    assert "unlawful-lane" in agent.notice


def test_a_subagent_keeps_to_the_lanes_of_the_base(team):
    builder = found_with_hooks(team, policy=POLICY + "lanes: {models: [haiku, sonnet], forks: forbid}\n")
    builder.commit({".sessionkit/policy.yaml": POLICY})
    builder.write({".claude/agents/x.md": "---\r\nname: scout\r\nmodel: haiku\r\n---\r\nmodel: opus\r\n"})
    agent = Agent(builder)
    assert "names no model" in agent.delegates()
    assert "one of: haiku, sonnet" in agent.delegates(model="opus")
    assert "forbids forks" in agent.delegates("fork", model="haiku")
    assert agent.delegates(model="sonnet") is None
    assert agent.delegates("scout") is None
    assert "does not list the model opus" in agent.delegates("scout", model="opus")


def test_lanes_that_arrive_during_a_conversation_apply_at_once(team):
    builder = found_with_hooks(team)
    agent = Agent(builder)
    assert agent.delegates() is None
    builder.commit({".sessionkit/policy.yaml": POLICY + "lanes: {models: [haiku]}\n"})
    builder.push("origin", "HEAD:main")
    assert "unlawful-lane" in agent.delegates()


@pytest.mark.slow
def test_edits_are_guarded_by_role_and_scope(team):
    builder = found_with_hooks(team, "claude", "--guard-edits")
    planner, maker, validator = (Agent(builder, session=name) for name in ("p", "b", "v"))
    planner.shell.run("start", "planning", "--title", "Retry uploads", "--reason", "The cause is known.")
    assert "read-only-mode" in planner.edits("src/app.txt")
    for test in ("tests/test_retry.py", "t/retry.t", "unittests/retry.cc", "features/steps/retry.py"):
        assert planner.edits(test) is None
    builder.write({"tests/test_retry.py": "assert True\n"})
    planner.shell.hand_off(PLAN.replace("app.txt}", "app.txt, pins: [tests/test_retry.py]}"))

    maker.shell.run("start")
    assert [maker.edits(path) for path in ("src/new.txt", "docs/x.md", "../outside.txt")] == [None] * 3
    assert "contract-changed" in maker.edits("tests/test_retry.py")
    assert "rewritten-record" in maker.edits(builder.records()[0])
    assert "sessionkit widen setup.cfg" in maker.child("helper").edits("src/../setup.cfg")
    maker.shell.run("widen", "setup.cfg", "--reason", "The retry limit is a setting.")
    assert maker.edits("setup.cfg") is None
    builder.git("add", "-A")
    builder.edit("line 1", "retry")
    maker.shell.run("claim", "Uploads are retried once.")

    validator.shell.run("start")
    assert "read-only-mode" in validator.edits("src/new.txt")
    assert validator.edits("docs/x.md") is None


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("tool", ["claude", "codex"])
def test_edits_are_not_guarded_unless_asked(team, tool):
    builder = planned_with_hooks(team, tool)
    assert Agent(builder, tool).edits(builder.records()[0]) is None
