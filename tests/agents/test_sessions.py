import json
import subprocess
import sys
from os import environ

import pytest

from sessionkit.discipline.ledger import Ending, Joining, Note, Opening
from tests.coding_agent import Agent, lines, planned_with_hooks
from tests.team import once

# A tool that starts a conversation, and lives until its input closes.
TOOL = (
    "import subprocess, sys; subprocess.run(sys.argv[1], shell=True, input=sys.argv[2].encode(), "
    "capture_output=True); print(flush=True); sys.stdin.read()"
)


@pytest.fixture
def planned(team):
    return planned_with_hooks(team)


@once
def built_by_an_agent(team):
    agent = Agent(planned_with_hooks(team))
    agent.start()
    agent.shell.run("start")
    agent.clone.edit("line 1", "retry")
    agent.shell.run("claim", "Uploads are retried once.")
    return agent.clone


@pytest.fixture
def built(team):
    """The agent that has just built and claimed the work."""
    return Agent(built_by_an_agent(team))


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("source", ["resume", "compact"])
def test_a_resumed_or_compacted_builder_cannot_validate(built, source):
    built.start(source)
    assert built.shell.refused("start", "validation").errors == {"session-not-fresh"}


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("source", ["fork", "resume"])
def test_a_fork_under_a_new_id_is_not_fresh_either(built, source):
    fork = Agent(built.clone, session="two")
    fork.has_said({"type": "assistant", "sessionId": "two", "forkedFrom": {"sessionId": "one"}})
    fork.start(source)
    assert "session-not-fresh" in fork.runs("sessionkit start validation").text


@pytest.mark.slow_after(1)
@pytest.mark.parametrize(("session", "source"), [("two", "startup"), ("two", "clear"), ("one", "clear")])
def test_a_new_or_cleared_conversation_may_validate(built, session, source):
    fresh = Agent(built.clone, session=session)
    fresh.start(source)
    fresh.shell.run("accept", "Read the change and ran the contract.")
    assert built.clone.gate().status == 0


def test_a_subagent_is_fresh_unless_it_is_a_fork(built):
    command = "sessionkit start validation"
    fork = built.child("fork")
    assert built.delegates("fork") is None
    assert fork.fire("tool", tool_name="Bash", tool_input={"command": command}, agent_type="fork") == {}
    assert "session-not-fresh" in fork.runs_unannounced(command).text

    assert built.child("new").runs(command).status == 0
    assert lines(built.clone, Opening)[-1].context == "claude:new"


def test_an_agent_joins_the_session_that_its_user_opened(planned):
    planned.run("start")
    agent = Agent(planned)
    agent.start()
    agent.start("compact")
    assert [line.context for line in lines(planned, Joining)] == ["claude:one"]
    planned.edit("line 1", "retry")
    planned.run("claim", "Uploads are retried once.")
    assert agent.shell.refused("start", "validation").errors == {"session-not-fresh"}


@pytest.mark.slow
def test_a_builder_does_not_spoil_the_validation_that_its_user_opened(built):
    built.clone.run("start", "validation", "--self", "I did not write it: my agent did.")
    built.start("resume")
    assert lines(built.clone, Joining) == []
    built.clone.run("accept", "Read the change and ran the contract.")


def test_the_end_of_a_conversation_ends_its_session_and_a_resumed_agent_goes_on(planned):
    agent = Agent(planned)
    agent.start()
    agent.shell.run("start")
    planned.write({"src/draft.txt": "half\n"})
    Agent(planned, session="bystander").ends()
    assert lines(planned, Ending) == []

    agent.ends()
    agent.ends()
    (ending,) = lines(planned, Ending)
    assert "conversation ended. Uncommitted: src/draft.txt." in ending.cushion
    assert planned.git("status", "--porcelain") == "?? src/draft.txt"

    agent.start("resume")
    assert "contract-red" in agent.stops()


@pytest.mark.slow
def test_a_killed_agents_session_is_ended_at_the_next_start_and_a_live_ones_is_not(planned):
    first = Agent(planned)
    payload = json.dumps(first.payload("SessionStart", source="startup"))
    command = [sys.executable, "-c", TOOL, first.hook("SessionStart"), payload]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=environ | planned.env, **pipes) as process:
        process.stdout.readline()
        first.shell.run("start")
        Agent(planned, session="two").start()
        assert lines(planned, Ending) == []
        process.kill()

    assert "went away" in Agent(planned, session="three").start()
    assert "went away" in lines(planned, Ending)[0].cushion


@pytest.mark.slow
def test_compaction_logs_each_state_once(planned):
    agent = Agent(planned)
    agent.shell.run("start")
    planned.write({"src/draft.txt": "half\n"})
    agent.compacts()
    assert "src/draft.txt" in agent.compacts()
    assert [note.kind for note in lines(planned, Note)] == ["checkpoint"]
