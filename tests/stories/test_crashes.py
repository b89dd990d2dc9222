"""A command that is killed, or runs out of disk, at any of its writes."""

import errno
import os
import re
import shutil
import signal
import sys
from itertools import count

import pytest

from sessionkit.discipline.integrity import is_whole
from sessionkit.git.repository import Repository
from sessionkit.local.pending import pending_lines
from sessionkit.store.codec import decode_lines
from sessionkit.store.streams import streams_at
from tests.stories import starts
from tests.team import PLAN, Clone, once

pytestmark = [
    pytest.mark.usefixtures("warm_hooks"),
    pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork"),
    pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning"),
]

WHY = ("--reason", "Checkout fails for every card since 02:10.")
KEPT = "The gateway times out after 30 s."
CHECKOUT = re.compile(r"/sessionkit-\w+/(checkout|python)/")


def on_a_branch(team):
    return team.found().branch("work")


@once
def planning(team):
    builder = starts.planning(team)
    builder.run("note", KEPT)
    return builder


@once
def planned(team):
    builder = starts.planned(team)
    builder.run("note", KEPT)
    return builder


@once
def built(team):
    builder = starts.planned(team)
    builder.run("start")
    builder.run("note", KEPT)
    builder.edit("line 1", "retry")
    return builder


@once
def claimed(team):
    builder = built(team)
    builder.run("claim", "Uploads are retried on a timeout.")
    return builder


@once
def damaged(team):
    builder = claimed(team)
    builder.acting_as("reviewer").run("accept", "Read the diff.")
    builder.git("rm", "-q", *builder.records("*-plan-*"), *builder.records("*-claims-*"))
    builder.git("commit", "-q", "-m", "Tidy up")
    return builder


# What has happened before, who runs the command, and the command.
COMMANDS = {
    "note": (planning, "builder", ["note", "A second note."]),
    "start a stream": (on_a_branch, "builder", ["start", "planning", "--title", "Retry", *WHY]),
    "start a session": (planned, "builder", ["start"]),
    "handoff": (planning, "builder", ["handoff", "--file", "-"]),
    "claim": (built, "builder", ["claim", "Uploads are retried on a timeout."]),
    "accept": (claimed, "reviewer", ["accept", "Read the diff, and ran an upload."]),
    "finding": (claimed, "reviewer", ["finding", "It retries for ever.", "--evidence", "Line 1 has no cap."]),
    "end": (built, "builder", ["end", "--next", "Cap the retries."]),
    "widen": (built, "builder", ["widen", "lib/**", *WHY]),
    "refuse": (claimed, "reviewer", ["refuse", "--question", "Which codes count as a timeout?"]),
    "back": (built, "builder", ["back", "planning", *WHY]),
    "drop": (built, "builder", ["drop", *WHY]),
    "schedule": (built, "builder", ["schedule", "--priority", "high"]),
    "override": (
        claimed,
        "operator",
        ["override", "--collapse", "execution:validation", *WHY, "--risk", "Nobody else has read the fix."],
    ),
    "restore": (damaged, "builder", ["restore"]),
}


def is_write(event, args):
    """Apart from the lock, and from what is derived and never tracked."""
    if event == "subprocess.Popen":
        return not {"add", "commit", "update-index", "update-ref"}.isdisjoint(args[1])
    if event not in ("open", "os.rename", "os.remove") or isinstance(args[0], int):
        return False
    path = os.fsdecode(args[0])
    if event == "os.remove" and ("/drafts/" in path or "/templates/" in path):
        return False  # The command has already said that it is done.
    if event == "open" and not args[2] & (os.O_WRONLY | os.O_RDWR):
        return False
    return not any(
        part in path for part in ("/cache/", "/lock", "/derived/", "/schemas/", "__pycache__", os.devnull)
    )


class Writes:
    """Counts the writes that are to meet a fault.

    A temporary checkout takes a dozen writes to fill and a dozen to empty, and is half made after any of
    them. So only the first two of each dozen count, unless SESSIONKIT_TEST_EVERY_WRITE is set.
    """

    def __init__(self):
        self.number = 0
        self._in_checkout = []  # The latest writes, as far back as all were in a checkout.
        self._has_checkout = False

    def count(self, event, args):
        """Return whether the audit event is such a write. If so, `number` is now its number."""
        if not is_write(event, args):
            return False
        is_filling = event == "open" and CHECKOUT.search(os.fsdecode(args[0])) is not None
        self._has_checkout |= is_filling
        is_emptying = self._has_checkout and event == "os.remove" and args[1] != -1  # By `rmtree`.
        self._in_checkout = [*self._in_checkout, event] if is_filling or is_emptying else []
        if self._in_checkout.count(event) > 2 and "SESSIONKIT_TEST_EVERY_WRITE" not in os.environ:
            return False
        self.number += 1
        return True


def meets(fault, nth, clone, words):
    """Run the command in a child whose nth write meets the fault. Its status, or None if it has no nth."""
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        writes = Writes()

        def watch(event, args):
            if writes.count(event, args) and writes.number >= nth:
                os.write(writer, b"!")
                fault(event, args, writes.number == nth)

        try:
            sys.addaudithook(watch)
            os._exit(clone.attempt(*words, stdin=PLAN).status)
        finally:
            os._exit(99)
    os.close(writer)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    with open(reader, "rb") as met:
        return status if met.read() else None


def tear(event, args, is_first):
    """Leave a new file begun and empty."""
    if event == "open" and is_first:
        os.close(os.open(args[0], os.O_CREAT))


def kill(event, args, is_first):
    tear(event, args, is_first)
    os.kill(os.getpid(), signal.SIGKILL)


def fill_the_disk(event, args, is_first):
    tear(event, args, is_first)
    if event != "os.remove":
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def copy_of(clone, name):
    return Clone(shutil.copytree(clone.path, clone.path.with_name(name), symlinks=True), clone.role)


def state_of(clone):
    """What has been recorded and what waits, without the ids and times that differ from run to run."""
    repo = Repository(str(clone.path))
    streams = streams_at(repo, "HEAD")
    assert all(map(is_whole, streams))
    lines = [
        (line.event, line.mode or "", getattr(line, "text", ""), line.file is not None)
        for stream in streams
        for line in (*stream.lines, *pending_lines(repo, stream.name, decode_lines))
        if not getattr(line, "takes_over", ())  # A second `start` carries on from the first.
    ]
    return sorted(lines), len(clone.records()), clone.git("status", "--porcelain")


def prepared(team, name):
    before, role, words = COMMANDS[name]
    builder = before(team)
    builder.write({"docs/staged.md": "The user's own work.\n"})
    builder.git("add", "docs")
    return builder.acting_as(role), words


@pytest.mark.slow_after(1)
@pytest.mark.parametrize(
    ("name", "fault", "status"),
    [
        *((name, kill, -9) for name in COMMANDS),
        *((name, fill_the_disk, 2) for name in ("start a stream", "note", "handoff", "restore")),
    ],
)
def test_after_a_fault_at_any_write_the_records_are_valid_and_a_second_run_finishes(
    team, name, fault, status
):
    clone, words = prepared(team, name)
    undisturbed = copy_of(clone, "undisturbed")
    undisturbed.run(*words, stdin=PLAN)
    expected = state_of(undisturbed)
    for nth in count(1):
        victim = copy_of(clone, f"victim-{nth}")
        ended = meets(fault, nth, victim, words)
        if ended is None:
            break
        if ended != 0:  # Else only deleting was left to do, which a full disk allows.
            assert ended == status
            if name != "restore":
                victim.run("check")
            victim.run(*words, stdin=PLAN)
        assert state_of(victim) == expected, f"write {nth}"
    assert nth > 2


def set_up_of(clone):
    places = (".sessionkit", ".git/hooks", ".git/hooks.before-sessionkit", ".git/sessionkit-hooks")
    files = [
        path
        for place in (*places, ".claude")
        for path in (clone.path / place).rglob("[!.]*")
        if path.is_file()
    ]
    files += clone.path.glob("*.md")
    contents = {path.relative_to(clone.path): path.read_bytes() for path in files}
    return contents, clone.git("status", "--porcelain", "--untracked-files=all")


@pytest.mark.slow
@pytest.mark.parametrize(
    "command", ["init", "uninstall", "install --agent claude", "uninstall --agent claude"]
)
def test_setting_up_can_be_killed_at_any_write_and_run_again(team, command):
    clone = team.found(None)
    clone.write({".git/hooks/pre-commit": "#!/bin/sh\necho The team has a hook of its own.\n"})
    (clone.path / ".git/hooks/pre-commit").chmod(0o755)
    clone.write({".claude/settings.json": '{"model": "opus"}\n', "CLAUDE.md": "Use tabs.\n"})
    words = command.split()
    if command != "init":
        clone.run("init")
    if command == "uninstall --agent claude":
        clone.run("install", *words[1:])
    undisturbed = copy_of(clone, "undisturbed")
    undisturbed.run(*words)
    expected = set_up_of(undisturbed)
    for nth in count(1):
        victim = copy_of(clone, f"victim-{nth}")
        if meets(kill, nth, victim, words) is None:
            break
        victim.run(*words)
        assert set_up_of(victim) == expected, f"write {nth}"
    assert nth > 2


def killed_before(clone, words, word):
    """Kill the command at its first write that names the word."""

    def fault(event, args, is_first):
        if word in str(args[:2]):
            kill(event, args, False)

    assert meets(fault, 1, clone, words) == -9


def test_a_note_is_not_attached_to_a_stream_that_was_never_begun(team):
    builder, words = prepared(team, "start a stream")
    killed_before(builder, words, "'commit'")
    assert "no stream in progress" in builder.attempt("note", KEPT).err
    assert builder.records() == []


def test_a_draft_that_was_typed_in_the_editor_outlives_a_crash(team):
    builder, words = prepared(team, "handoff")
    killed_before(builder, words, "'commit'")
    assert "Sealed the plan" in builder.acting_as(GIT_EDITOR="true").run("handoff").out


def test_another_draft_is_not_taken_for_a_second_run(team):
    builder, words = prepared(team, "handoff")
    killed_before(builder, words, "/waiting/")
    refusal = builder.refused(*words, stdin=PLAN.replace("capped backoff", "fixed delay"))
    assert refusal.errors == {"illegal-transition"}


@pytest.mark.slow
def test_a_claim_on_newer_commits_is_not_taken_for_a_second_run(team):
    builder, words = prepared(team, "claim")
    killed_before(builder, words, "/waiting/")
    builder.edit("line 9", "retry again")
    builder.run(*words)
    assert len(builder.records("*-claims-*")) == 2


@pytest.mark.slow
def test_half_written_records_that_someone_commits_are_completed(team):
    builder, words = prepared(team, "handoff")
    for nth in count(1):
        victim = copy_of(builder, f"victim-{nth}")
        assert meets(kill, nth, victim, words) == -9
        if any(path.stat().st_size == 0 for path in victim.records()):
            break
    builder = victim
    builder.git("add", "-A")
    builder.git("commit", "-q", "-m", "Everything")
    builder.run(*words, stdin=PLAN)
    builder.run("check")
    assert builder.git("status", "--porcelain") == ""


@pytest.mark.slow
def test_a_real_limit_on_the_size_of_files_stops_git_too_and_loses_nothing(team):
    clone, words = prepared(team, "handoff")
    undisturbed = copy_of(clone, "undisturbed")
    undisturbed.run(*words, stdin=PLAN)
    for blocks in count():
        victim = copy_of(clone, f"victim-{blocks}")
        # Python would leave half of a compiled module behind, for every later test to trip over.
        limit = f"trap '' XFSZ; ulimit -f {blocks}; export PYTHONDONTWRITEBYTECODE=1"
        outcome = victim.shell(f"{limit}; sessionkit handoff --file -", PLAN)
        if outcome.status == 0:
            break
        assert outcome.status == 2
        assert "bug" not in outcome.err
        victim.run(*words, stdin=PLAN)
        assert state_of(victim) == state_of(undisturbed)
    assert blocks > 1
