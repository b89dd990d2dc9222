import sys

import pytest

from sessionkit.discipline.ledger import Ending, Opening
from tests.coding_agent import Agent, lines, wait_until_ended
from tests.team import once

pytestmark = pytest.mark.usefixtures("warm_command")
ACCEPT = 'sessionkit accept "Read the change and ran the contract."'


@pytest.fixture
@once
def builder(team):
    """An agent's shell, just after its claims."""
    shell = Agent(team.found().branch("retry")).shell
    shell.plan()
    shell = Agent(shell, session="two").shell
    shell.run("start")
    shell.run("note", "I doubt the backoff.")
    shell.edit("line 1", "retry")
    shell.run("claim", "Uploads are retried once.")
    return shell


def test_the_process_gets_the_brief_and_nothing_of_the_callers_context(team, builder, capfd):
    command = f"cat > ../prompt; env > ../env; echo chatter; {ACCEPT}"
    report = builder.attempt("start", "validation", "--run", command, "--format", "json")

    printed = capfd.readouterr()
    assert report.status == 0 and "chatter" in printed.err and printed.out == ""
    assert (report.json["handoff"]["kind"], report.json["next"]["mode"]) == ("findings", None)
    assert (builder.path / report.json["handoff"]["path"]).exists()
    prompt = (team.root / "prompt").read_text()
    assert "You are the validator" in prompt and "Uploads are retried once." in prompt
    assert "I doubt" not in prompt
    given = {line.partition("=")[0] for line in (team.root / "env").read_text().splitlines()}
    assert "PATH" in given and not given & {"CLAUDECODE", "CLAUDE_CODE_SESSION_ID"}
    assert builder.gate().status == 0


@pytest.mark.slow
def test_an_agent_inside_takes_the_sessions_context(builder):
    builder.run("start", "--run", f"CLAUDE_CODE_SESSION_ID=new {ACCEPT}")
    assert [line.mode for line in lines(builder, Opening)].count("validation") == 1


@pytest.mark.slow
def test_resuming_the_builder_inside_does_not_make_it_fresh(builder, capfd):
    outcome = builder.attempt("start", "--run", f"CLAUDE_CODE_SESSION_ID=two {ACCEPT}")
    assert outcome.status == 1 and "session-not-fresh" in capfd.readouterr().err


@pytest.mark.slow_after(1)
@pytest.mark.parametrize(
    ("command", "status", "said"),
    [
        ("true", 1, "left no handoff"),
        ("exit 3", 1, "exited with status 3"),
        ("no-such-agent", 2, "could not start"),
    ],
)
def test_a_process_that_leaves_no_handoff_is_reported_and_wedges_nothing(builder, command, status, said):
    outcome = builder.attempt("start", "--run", command)
    assert outcome.status == status and said in outcome.text
    assert "left no handoff" in lines(builder, Ending)[0].cushion
    assert status == 2 or "sessionkit start --run" in outcome.out
    assert "left its findings" in builder.run("start", "--run", ACCEPT).out


@pytest.mark.skipif(sys.platform != "linux", reason="finds detached children through /proc")
def test_no_child_of_the_process_outlives_it(team, builder):
    builder.attempt("start", "--run", "setsid sleep 60 & echo $! > ../child")
    wait_until_ended((team.root / "child").read_text().split())
