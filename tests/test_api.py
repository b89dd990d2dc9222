"""These tests cover the functions that `sessionkit` exports."""

import json
import sys

import pytest

import sessionkit
from tests.team import POLICY, Clone, once


@pytest.fixture
@once
def builder(team):
    """Return a clone on a branch whose stream has a plan."""
    clone = team.found().branch("work")
    clone.plan()
    return clone


def test_the_public_names_load_only_when_they_are_used(tmp_path):
    program = "import sys, sessionkit; print(*sorted(name for name in sys.modules if 'sessionkit' in name))"
    loaded = Clone(tmp_path, "builder").shell([sys.executable, "-c", program])

    assert loaded.out.split() == ["sessionkit", "sessionkit.version"]
    assert all(getattr(sessionkit, name).__doc__ for name in sessionkit.__all__)
    assert not hasattr(sessionkit, "judge")


def test_reading_streams(builder):
    builder.edit("line 10", "retry")
    builder.run("claim", "Uploads are retried.")

    [stream] = sessionkit.read_streams(builder.path)
    assert (stream.title, stream.state, stream.next_mode, stream.paths) == (
        "Retry uploads",
        "open",
        "validation",
        ("src/app.txt",),
    )
    assert [handoff["kind"] for handoff in stream.handoffs] == ["plan", "claims"]
    assert [(line["mode"], line["event"]) for line in stream.ledger][:2] == [
        ("planning", "open"),
        ("planning", "seal"),
    ]
    assert sessionkit.read_streams(builder.path, "main") == []


def test_lines_of_one_second_read_in_the_order_of_their_sessions(team, monkeypatch):
    monkeypatch.setattr("sessionkit.work.workspace.now", lambda: "2026-01-02T03:04:05Z")
    builder = team.found().branch("work")
    builder.plan()
    builder.run("start")
    builder.run("end")

    [stream] = sessionkit.read_streams(builder.path)
    assert [line["event"] for line in stream.ledger] == ["open", "seal", "open", "end"]


def test_the_frame_is_the_briefs(builder, monkeypatch):
    monkeypatch.setenv("GIT_AUTHOR_NAME", "builder")
    monkeypatch.setenv("GIT_AUTHOR_EMAIL", builder.email)

    assert sessionkit.build_frame(builder.path) == json.loads(builder.run("brief", "--format", "json").out)


def test_running_the_gate(team):
    builder = team.found(POLICY + "checkers: [{name: never, run: exit 3}]\n").branch("work")
    builder.edit("line 3", "three")
    builder.run("claim", "It is spelled out.")

    refused = sessionkit.run_gate(builder.path, purpose="push")
    assert (refused.passes, [problem.rule for problem in refused.problems]) == (False, ["checker-red"])
    assert refused.problems[0].fix == builder.gate("--for", "push").fix
    assert sessionkit.run_gate(builder.path, purpose="push", run_commands=False).passes
    with pytest.raises(sessionkit.SessionkitError, match="nowhere"):
        sessionkit.run_gate(builder.path, base="nowhere")
