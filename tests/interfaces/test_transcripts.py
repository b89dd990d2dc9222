"""Replays the commands in `recorded/`, and compares what each prints and its exit status.

A transcript has comments, and commands after `ROLE$ `. Below each command, indented, come its stdout, its
stderr after `! `, and its exit status unless that is 0. A dot stands for an empty line.
To add a case, add its command and record again.
"""

import json
import re
import shlex
import shutil
from datetime import UTC, datetime

import pytest
import time_machine

from tests.interfaces.recordings import (
    PROJECT,
    RECORDED,
    folded,
    losses,
    without_ids,
    without_places,
)
from tests.team import Clone, Outcome

# Two days after the fixture was written. Ages and deadlines count from here.
NOW = datetime(2026, 12, 27, 12, tzinfo=UTC)
ENTRY = re.compile(r"(?m)^([\w-]+)\$ (.*)\n((?:  .*\n)*)")


@pytest.fixture(autouse=True)
def still(monkeypatch):
    monkeypatch.setenv("COLUMNS", "1000")  # So that no line is wrapped for the terminal.
    monkeypatch.setenv("GIT_AUTHOR_DATE", NOW.isoformat())
    monkeypatch.setenv("GIT_COMMITTER_DATE", NOW.isoformat())
    with time_machine.travel(NOW, tick=False):
        yield


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="the fixture's findings are signed")
@pytest.mark.slow_after(2)
@pytest.mark.parametrize("name", ["drafts", "brief", "history", "judging"])
def test_reading_the_format_1_fixture(request, tmp_path, name):
    Clone(tmp_path, "builder").git("clone", "-q", str(PROJECT / "tests/fixtures/format-1.bundle"), "clone")
    replay(request, name, tmp_path / "clone")


def test_mistaken_commands(request, tmp_path):
    replay(request, "mistakes", tmp_path)


@pytest.mark.slow
def test_setting_up_and_writing(request, tmp_path):
    (tmp_path / "clone").mkdir()
    shutil.copytree(PROJECT / "examples/handoffs", tmp_path / "handoffs")
    replay(request, "writing", tmp_path / "clone", has_new_ids=True)


def test_data_may_gain_a_field_and_nothing_else():
    old = {"verdict": "pass", "problems": [{"line": 1}]}

    assert list(losses(old, {"verdict": "pass", "problems": [{"line": 1, "column": 2}], "more": 3})) == []
    assert list(losses(old, {"problems": [{"line": True}]})) == [
        "$.verdict is gone",
        "$.problems[0].line was 1, and is True",
    ]
    assert list(losses(["a"], ["a", "b"])) == ["$ was ['a'], and is ['a', 'b']"]
    assert list(losses(["a", "b"], ["c", "a"], lists_may_grow=True)) == ["$ has lost 'b'"]


def replay(request, name, folder, *, has_new_ids=False):
    path, is_recording = RECORDED / f"{name}.txt", request.config.getoption("--record")
    recorded = path.read_text("utf-8")
    entries = ENTRY.findall(recorded)
    assert entries
    printed = "\0".join(shown(run(Clone(folder, role), command)) for role, command, _ in entries)
    printed = without_places(printed, request.getfixturevalue("tmp_path"))
    if has_new_ids:
        printed = without_ids(printed, Clone(folder, "builder"))

    lost, replacements = [], []
    for (role, command, old), new in zip(entries, printed.split("\0"), strict=True):
        (before, _), (after, rest) = parsed(old), parsed(new)
        lost += [f"{command}: {loss}" for loss in losses(before, after)] if old else []
        if "json" in after:
            data = after["json"] if is_recording else before.get("json")
            new = "".join(f"  {line}\n" for line in folded(data).splitlines()) + rest
        replacements.append(f"{role}$ {command}\n{new}")
    assert not lost, "\n".join(lost)

    replayed = ENTRY.sub(lambda _: replacements.pop(0), recorded)
    if is_recording:
        path.write_text(replayed, "utf-8")
    assert replayed == path.read_text("utf-8")


def run(clone, command):
    program, *words = shlex.split(command)
    if program == "sessionkit":
        return clone.attempt(*words)
    outcome = clone.shell(command)
    assert outcome.status == 0, outcome.text
    return Outcome(0, outcome.out, "")  # Git's remarks vary with its version.


def shown(outcome):
    lines = [*outcome.out.splitlines(), *(f"! {line}" for line in outcome.err.splitlines())]
    if outcome.status:
        lines.append(f"[{outcome.status}]")
    return "".join(f"  {line}".rstrip(" ") + "\n" if line else "  .\n" for line in lines)


def parsed(block):
    """Its data, which is the exit status and any JSON at its start, and the text after that JSON."""
    status = re.search(r"(?m)^  \[(\d+)\]\n\Z", block)
    data = {"status": int(status[1]) if status else 0}
    if not block.startswith("  {"):
        return data, block
    printed, end = json.JSONDecoder().raw_decode(block, 2)
    return {**data, "json": printed}, block[end + 1 :]
