"""The agent that the user talks to, the roles that it hands work to, and a builder's tasks."""

import pytest

from sessionkit.discipline.modes import MODES
from tests.coding_agent import SETTINGS, Agent, found_with_hooks, planned_with_hooks
from tests.team import APP, PLAN, POLICY

TASKS = PLAN + "tasks: [Add the loop, Cap it, Log each try]\n"


def test_the_main_agent_is_told_to_hand_on_and_a_subagent_to_start(team):
    builder = found_with_hooks(team)
    main = Agent(builder)
    assert 'sessionkit run "the user\'s request"' in main.start()

    main.shell.run("start", "planning", "--title", "Retry uploads", "--reason", "The cause is known.")
    assert main.shell.hand_off(PLAN).out.endswith("hands it on:\n  sessionkit run\n")

    for brief in (main.compacts(), main.shell.run("brief").out, Agent(builder, session="two").start()):
        assert "\n  sessionkit run\n" in brief and "sessionkit start" not in brief
    assert "\n  sessionkit start\n" in main.child("sub").runs("sessionkit brief").out
    assert "\n  sessionkit start\n" in builder.run("brief").out


@pytest.mark.slow
def test_a_compacted_or_resumed_builder_sees_the_contract_the_scope_and_what_is_left(team):
    builder = planned_with_hooks(team, plan=TASKS)
    agent = Agent(builder)
    assert "1. Add the loop" in agent.shell.run("start").out

    assert agent.shell.run("done", "--task", "1", "3").out.endswith(":\n  - 2. Cap it\n")
    assert "has 3 tasks" in agent.shell.attempt("done", "--task", "4").err

    compacted = agent.compacts().partition("Lately")[0]
    agent.shell.run("end")
    for brief in (compacted, builder.run("start").out):
        assert all(text in brief for text in ("2. Cap it", "grep -q retry", "Resuming a partial", "src/**"))
        assert "1. Add the loop" not in brief


@pytest.mark.parametrize("tool", list(SETTINGS))
def test_install_adds_the_command_and_says_when_agents_cannot_finish(team, tool):
    builder = team.found(POLICY)
    assert "cannot finish" not in builder.run("install", "--agent", tool).out
    (skill,) = builder.path.glob(".*/skills/sessionkit/SKILL.md")
    assert "sessionkit run" in skill.read_text()

    builder.write({".sessionkit/policy.yaml": POLICY + "fresh_context: {validator: person}\n"})
    assert "agents cannot finish" in builder.run("install", "--agent", tool).out
    builder.run("uninstall", "--agent", tool)
    assert not skill.parent.exists()


def test_our_own_subagents_keep_to_the_lanes(team):
    builder = found_with_hooks(
        team, policy=POLICY + "lanes: {models: ['gpt-*', haiku]}\nmodels: {builder: opus}\n"
    )
    main, folder = Agent(builder), builder.path / ".claude/agents"
    assert [main.delegates(f"sessionkit-{row.role}") for row in MODES.values()] == [None] * 5
    assert 'model: "opus"' in (folder / "sessionkit-builder.md").read_text()
    assert "unlawful-lane" in main.delegates("sessionkit-builder", model="other")

    older = folder / "sessionkit-planner.md"
    older.write_text(older.read_text().replace('model: "haiku"\n', ""))
    assert main.delegates("sessionkit-planner") is None and "unlawful-lane" in main.delegates("helper")


def test_an_explorer_needs_no_title(team):
    assert '"Explore slow uploads"' in team.found().branch("fix/slow-uploads").run("start", "exploration").out


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("is_asking", [True, False])
def test_an_agent_that_leaves_with_a_question_has_not_broken_off(team, is_asking):
    builder = planned_with_hooks(team)
    agent = Agent(builder)
    agent.start()
    agent.shell.run("start")
    agent.shell.run("note", "Is a 429 retried too?", "--kind", "question" if is_asking else "note")
    agent.ends()
    assert ("broke off" in builder.run("brief").out) != is_asking
    assert ("Ask the user: Is a 429" in Agent(builder, session="two").start()) == is_asking


def test_an_agent_that_edits_with_no_session_is_challenged_once_for_each_file(team):
    builder = found_with_hooks(team)
    builder.write({"src/users.txt": "The user's own.\n"})
    agent = Agent(builder)
    agent.start()
    builder.write({"docs/guide.md": "Exempt.\n"})
    assert agent.stops() is None

    builder.write({"src/app.txt": APP + "retry\n"})
    assert agent.stops().startswith("src/app.txt changed, and no claims")
    builder.commit({"src/app.txt": APP + "retry twice\n"})
    assert agent.stops() is None
    builder.commit({"src/new.txt": "x\n"})
    assert "src/new.txt" in agent.stops()

    builder.commit({"src/third.txt": "x\n"})
    builder.run("claim", "Uploads are retried twice.")
    assert agent.stops() is None


@pytest.mark.parametrize("is_trusted", [True, False])
def test_doctor_knows_that_codex_skips_untrusted_hooks(team, is_trusted):
    builder = found_with_hooks(team, "codex")
    events = ["session_start", "pre_tool_use", "subagent_stop", "stop", "pre_compact", "session_end"]
    states = (
        f'[hooks.state."{builder.path}/.codex/hooks.json:{event}:0:0"]\ntrusted_hash = "x"\n'
        for event in (events if is_trusted else events[1:])
    )
    (team.root / "config.toml").write_text("".join(states))
    checks = builder.acting_as(CODEX_HOME=str(team.root)).attempt("doctor", "--format", "json").json["checks"]
    assert [check["level"] for check in checks if check["name"] == "agent"] == [
        "ok" if is_trusted else "warning"
    ]
