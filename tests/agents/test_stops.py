import pytest

from sessionkit.discipline.ledger import Note
from tests.coding_agent import Agent, found_with_hooks, lines, planned_with_hooks
from tests.team import PLAN, POLICY, Clone, once

TOKEN = "ghp_" + "aB3x" * 9


def building(team, run=None, policy=POLICY):
    """Return a clone, and its agent that has just begun to build. `run` is the contract's command."""
    builder = _with_an_open_session(team, run, policy)
    return builder, Agent(builder)


@once
def _with_an_open_session(team, run, policy):
    plan = PLAN.replace("grep -q retry src/app.txt", run) if run else PLAN
    builder = planned_with_hooks(team, policy=policy, plan=plan)
    Agent(builder).shell.run("start")
    return builder


def stopped_red(clone):
    return [note.text for note in lines(clone, Note) if note.kind == "stopped-red"]


def test_an_agent_that_changes_nothing_is_sent_back_once(team):
    builder, agent = building(team, "'date +%N > noise.log; echo 2 tests failed; false'")
    assert "2 tests failed" in agent.stops()
    assert agent.stops() is None
    assert "stopped red" in agent.notice
    assert agent.stops() is None
    (text,) = stopped_red(builder)
    assert "nothing changed" in text and "2 tests failed" in text


def test_an_agent_that_keeps_failing_is_let_go_after_three_blocks(team):
    builder, agent = building(team)
    blocked = []
    for attempt in range(4):
        builder.write({"src/app.txt": f"attempt {attempt}\n"})
        blocked.append(agent.stops() is not None)
    assert blocked == [True, True, True, False]
    assert "3 times" in stopped_red(builder)[0]


@pytest.mark.slow
def test_a_green_contract_is_run_again_only_after_a_change(team):
    runs = team.root / "runs"
    builder, agent = building(team, f"'echo >> {runs}; grep -q retry src/app.txt'")
    builder.write({"src/app.txt": "retry\n"})
    runs.write_text("")
    assert agent.stops() is None
    at_first = runs.read_text()
    assert at_first and agent.stops() is None
    assert runs.read_text() == at_first
    builder.write({"src/app.txt": "retri\n"})
    assert "contract-red" in agent.stops()


def test_a_question_gets_the_agent_out_once(team):
    builder, agent = building(team)
    assert "--kind question" in agent.stops()
    agent.shell.run("note", "Should a 429 be retried too?", "--kind", "question")
    assert agent.stops() is None
    assert stopped_red(builder) == []
    assert "contract-red" in agent.stops()


@pytest.mark.slow
def test_a_command_that_could_not_run_is_reported_as_that(team):
    _, agent = building(team, "no-such-program")
    assert "could not start" in agent.stops()


def test_output_is_redacted_before_it_is_logged(team):
    (team.root / "leak").write_text(f"auth {TOKEN}\n")
    builder, agent = building(team, f"'cat {team.root}/leak; echo $HOME/project; false'")
    assert TOKEN not in agent.stops()
    agent.stops()
    assert stopped_red(builder)[0].endswith("auth [redacted]\n~/project")
    agent.shell.run("end")


def test_with_no_contract_the_checkers_run_if_governed_files_changed(team):
    builder = found_with_hooks(
        team, policy=POLICY + "checkers: [{name: lint, run: 'grep -q fine src/app.txt'}]\n"
    )
    agent = Agent(builder)
    agent.shell.run("start", "execution", "--title", "Retry uploads", "--reason", "One line.")
    builder.write({"docs/guide.md": "Exempt.\n"})
    assert agent.stops() is None
    builder.write({"src/app.txt": "retry\n"})
    assert "checker-red" in agent.stops()


@pytest.mark.slow
def test_only_a_session_of_this_clone_and_this_agent_runs_its_contract(team):
    ran = team.root / "ran"
    builder, agent = building(team, f"'touch {ran}; false'")
    assert Agent(builder, session="bystander").stops() is None
    agent.shell.run("widen", "setup.cfg", "--reason", "The retry limit is a setting.")
    builder.push()
    ran.unlink(missing_ok=True)
    elsewhere = Agent(team.clone("elsewhere", "retry").acting_as("builder"))
    elsewhere.start()
    assert elsewhere.stops() is None
    assert not ran.exists()
    assert "contract-red" in agent.stops()


@pytest.mark.parametrize(
    "pause", [{"permission_mode": "plan"}, {"background_tasks": [{"type": "subagent", "status": "running"}]}]
)
def test_a_pause_is_not_a_claim_to_be_done(team, pause):
    _, agent = building(team)
    assert agent.stops(**pause) is None
    assert agent.stops() is not None


@pytest.mark.slow
def test_a_policy_that_only_warns_logs_and_lets_go(team):
    builder, agent = building(team, policy=POLICY + "enforce: warn\n")
    assert agent.stops() is None
    assert "only warns" in stopped_red(builder)[0]


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("way_out", ["fix", "question"])
def test_claiming_is_no_way_round_a_red_contract(team, way_out):
    builder, agent = building(team)
    builder.edit("line 1", "almost")
    claim = 'sessionkit claim "Uploads are retried once."'
    assert agent.runs(claim).status == 0
    assert Agent(builder, session="bystander").stops() is None
    assert "Your claims are sealed" in agent.stops()

    if way_out == "fix":
        builder.edit("almost", "retry")
        assert agent.runs(claim).status == 0
    else:
        agent.shell.run("note", "Should a 429 be retried too?", "--kind", "question")
    assert agent.stops() is None
    assert stopped_red(builder) == []


@pytest.mark.slow
def test_a_subagent_in_its_own_work_tree_is_judged_there(team):
    builder = planned_with_hooks(team)
    builder.git("worktree", "add", "-q", "-b", "apart", "../apart")
    child = Agent(Clone(team.root / "apart", "builder")).child("sub")
    assert child.runs("sessionkit start execution").status == 0
    builder.write({"src/app.txt": "retry\n"})
    assert "contract" not in Agent(builder).stops()
    assert "contract-red" in child.returns()
