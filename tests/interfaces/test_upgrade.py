"""A clone that release 0.1.0 left in the middle of its work carries on, with no step from its user.

The archive holds a bare remote with the server's hook, and a clone. That has git's hooks in front of an
earlier one, four agents' settings, one landed stream and warm caches. A Claude Code session called `one` has
planning open, two notes pending, and a kept draft with one key misspelled.

It was made with that release's own commands and hooks, and packed without git's logs and sample hooks. Three
marks stand for paths: @ROOT@ for the folder it is in, @PYTHON@ for the interpreter, and @PACKAGE@ for
sessionkit/__init__.py. Never write it again: for a later release, add another archive beside it.
"""

import shlex
import sys
import tarfile

import pytest

import sessionkit
from tests.coding_agent import SETTINGS, Agent
from tests.hooks.steps import assert_refused, push
from tests.interfaces.recordings import PROJECT
from tests.team import Clone


@pytest.fixture
def builder(tmp_path):
    places = {
        b"@ROOT@": str(tmp_path),
        b"@PYTHON@": shlex.quote(sys.executable),
        b"@PACKAGE@": shlex.quote(sessionkit.__file__),
    }
    with tarfile.open(PROJECT / "tests/fixtures/clone-0.1.0.tar.xz") as archive:
        for member in archive:
            path = tmp_path / member.name
            if member.isdir():
                path.mkdir()
                continue
            content = archive.extractfile(member).read()
            for mark, place in places.items():
                content = content.replace(mark, place.encode())
            path.write_bytes(content)
            path.chmod(member.mode)
    return Clone(tmp_path / "builder", "builder")


@pytest.mark.slow
def test_the_open_session_goes_on_with_its_notes_and_draft_and_lands_through_the_hooks(builder):
    agent = Agent(builder, is_real=True)
    assert "The limit is three." in agent.start("resume")

    builder.write({"src/app.txt": "retry\n"})
    assert_refused(agent.shell.shell("git commit -qam Early"), "read-only-mode")
    assert (builder.path / ".git/earlier-hook-ran").exists()
    builder.git("restore", ".")

    assert agent.runs("GIT_EDITOR='sed -i s/defered/deferred/' sessionkit handoff").status == 0
    (stream,) = (stream for stream in sessionkit.read_streams(builder.path) if stream.state == "open")
    assert [handoff["summary"] for handoff in stream.handoffs] == [
        "Retry failed uploads with a capped backoff."
    ]
    assert [(line["event"], line.get("text")) for line in stream.ledger] == [
        ("open", None),
        ("note", "Retry in the client"),
        ("note", "The limit is three."),
        ("seal", None),
    ]
    assert len({line["session"] for line in stream.ledger}) == 1
    [plan_file] = builder.records(f"{stream.name}/handoffs/*")
    assert "\nformat: 2\n" in plan_file.read_text()

    builder.edit("line 10", "retry")
    builder.run("claim", "Uploads are retried.")
    by_client, by_server = (
        push(builder, "origin", "HEAD:main"),
        push(builder, "--no-verify", "origin", "HEAD:main"),
    )
    assert_refused(by_client, "unfinished-stream")
    assert_refused(by_server, "unfinished-stream")
    assert ("remote:" in by_client.text, "remote:" in by_server.text) == (False, True)
    builder.acting_as("reviewer").run("accept", "Read the change and tried a failed upload.")
    builder.push("origin", "HEAD:main")
    assert builder.git("status", "--porcelain") == ""


@pytest.mark.slow
def test_its_installation_is_sound_and_can_be_removed(builder):
    checks = builder.run("doctor", "--format", "json").json["checks"]
    assert [check["name"] for check in checks if check["level"] != "ok"] == ["workflow", "agent"]
    assert any("Codex skips the hooks" in check["message"] for check in checks)  # Nobody trusts them here.

    builder.run("uninstall")
    assert [path.name for path in (builder.path / ".git/hooks").iterdir()] == ["pre-commit"]
    assert (builder.path / ".git/hooks/pre-commit").read_text() == "#!/bin/sh\ntouch .git/earlier-hook-ran\n"
    assert not any((builder.path / settings).exists() for settings in SETTINGS.values())


def test_its_caches_give_the_answers_of_a_clone_without_them(builder):
    questions = [("brief",), ("log",), ("audit",), ("why", "src/app.txt")]
    warm = [builder.attempt(*question) for question in questions]
    assert "A retry queue" in warm[-1].out
    assert builder.shell("rm -r .git/sessionkit/cache").status == 0
    assert [builder.attempt(*question) for question in questions] == warm


@pytest.mark.slow
@pytest.mark.parametrize("tool", SETTINGS)
def test_each_agents_settings_still_reach_the_guard(builder, tool):
    agent = Agent(builder, tool, "two", is_real=True)
    assert "Retry uploads" in agent.start()
    assert "--no-verify" in agent.asks("git push --no-verify origin HEAD:main")
    agent.ends()
