"""A hook that is given nonsense, or breaks, never blocks."""

import json
import subprocess
import sys

import pytest

from tests.coding_agent import Agent, found_with_hooks, planned_with_hooks
from tests.team import POLICY, Clone

EVENTS = ("session-start", "pre-tool", "subagent-stop", "stop", "pre-compact", "session-end")


def hook(clone, event, payload, tool="claude"):
    outcome = clone.attempt("hook", event, "--agent", tool, stdin=payload)
    assert outcome.status == 0
    assert "deny" not in outcome.out and '"block"' not in outcome.out and "Traceback" not in outcome.text
    return outcome.text


@pytest.mark.parametrize("payload", ["", "{", "[]", "null", "\x00\x01", "[" * 100_000], ids=range(6))
def test_a_payload_that_cannot_be_read_is_reported_once(team, payload):
    builder = team.found()
    assert "was not a JSON object" in json.loads(hook(builder, "pre-tool", payload))["systemMessage"]
    assert [hook(builder, event, payload) for event in EVENTS] == [""] * len(EVENTS)


@pytest.mark.slow_after(1)
@pytest.mark.parametrize(
    "values", [["../../../escape"], [None, 7, [], {"command": 7}, "\ud800\x00"]], ids=["a-path", "the-rest"]
)
def test_fields_of_the_wrong_type_or_with_odd_text_do_no_harm(team, values):
    builder = planned_with_hooks(team)
    names = (
        "session_id cwd transcript_path agent_transcript_path agent_id agent_type tool_name tool_input source"
    )
    for value in values:
        for event in EVENTS:
            hook(builder, event, json.dumps({**dict.fromkeys(names.split(), value), "cwd": None}))
    assert builder.git("status", "--porcelain") == ""
    assert not list(team.root.rglob("escape"))
    builder.run("end")
    builder.run("check")


def test_an_event_or_a_tool_from_another_version_is_reported(team):
    builder = team.found()
    assert "knows no event 'teleport'" in hook(builder, "teleport", "{}")
    assert "of 'newcomer'" in hook(builder, "stop", "{}", "newcomer")


def test_with_no_policy_or_no_repository_nothing_is_said_or_written(team, tmp_path):
    (tmp_path / "plain").mkdir()
    call = json.dumps({"tool_name": "Bash", "tool_input": {"command": "git push --no-verify"}})
    for clone in (team.found(policy=None), Clone(tmp_path / "plain", "builder")):
        assert {hook(clone, event, payload) for event in EVENTS for payload in (call, "")} == {""}
        assert not (clone.path / ".git/sessionkit").exists()


def test_a_hook_that_breaks_lets_the_agent_stop_and_says_so_once_a_conversation(team):
    builder = planned_with_hooks(team)
    Agent(builder).shell.run("start")
    next((builder.path / ".git/sessionkit/waiting").rglob("*.json")).write_text("{")
    first, second = (json.dumps(Agent(builder, session=name).payload("Stop")) for name in ("one", "two"))
    assert "is damaged" in hook(builder, "stop", first)
    assert hook(builder, "stop", first) == ""
    assert "is damaged" in hook(builder, "stop", second)


def test_where_sessionkit_is_missing_only_the_start_complains(team):
    agent = Agent(found_with_hooks(team))
    bare = agent.clone.acting_as(PATH=str(team.root))
    assert [bare.shell(agent.hook(event)).status for event in ("SessionStart", "PreToolUse", "Stop")] == [
        1,
        0,
        0,
    ]


def test_a_hook_with_nothing_to_object_to_loads_nothing_heavy(team):
    builder = planned_with_hooks(
        team, "claude", "--guard-edits", policy=POLICY + "lanes: {models: [haiku]}\n"
    )
    agent = Agent(builder)
    agent.start()
    assert agent.stops() is None
    calls = [
        ("Bash", {"command": "git status && sessionkit brief"}),
        ("Agent", {"model": "haiku"}),
        ("Write", {"file_path": "a"}),
    ]
    sent = [
        ("pre-tool", agent.payload("PreToolUse", tool_name=name, tool_input=given)) for name, given in calls
    ]
    for event, payload in [*sent, *((event, agent.payload("")) for event in EVENTS[3:])]:
        command = [
            sys.executable,
            "-X",
            "importtime",
            "-m",
            "sessionkit",
            "hook",
            event,
            "--agent=claude",
            "--guard-edits",
        ]
        done = subprocess.run(
            command, cwd=builder.path, input=json.dumps(payload), capture_output=True, text=True
        )
        loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
        assert done.stdout == "" and "sessionkit.local.clone" in loaded
        heavy = {"argparse", "dataclasses", "subprocess", "pygit2", "jsonschema_rs", "ruamel.yaml"}
        assert loaded & heavy <= ({"subprocess"} if event == "stop" else set())  # That one asks git.
