"""The flags that several commands share, and values as people type them."""

import argparse
import os
import re
import sys
from datetime import date, timedelta

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import SessionkitError
from sessionkit.git.commits import MESSAGE, SIGN_OFF
from sessionkit.git.repository import Repository
from sessionkit.local.clock import today
from sessionkit.local.clone import git_name
from sessionkit.store.documents import read_up_to_limit
from sessionkit.store.yaml_limits import MAX_BYTES

_NAMED = {"yesterday": -1, "today": 0, "tomorrow": 1}


def text(typed: str) -> str:
    """An argparse type."""
    if not typed.strip():
        raise argparse.ArgumentTypeError("it is empty")
    # Bytes that mean nothing in the terminal's encoding are spelled out.
    return typed.strip().encode(errors="surrogateescape").decode(errors="backslashreplace")


def email(typed: str) -> str:
    """An argparse type. `Name <address>` will do too."""
    found = re.fullmatch(r"(?:[^<>]*<)?([^@\s,<>]+@[^@\s,<>]+)>?", text(typed))
    if not found:
        raise argparse.ArgumentTypeError(f"{typed!r} is not one email, as git knows people by")
    return found[1].lower()


def add_stream(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--stream", metavar="NAME", help="a stream other than this branch's")


def add_writing(parser: argparse.ArgumentParser) -> None:
    add_stream(parser)
    add_committing(parser)


def add_committing(parser: argparse.ArgumentParser, *, may_stage: bool = True) -> None:
    add = parser.add_argument_group("committing the records").add_argument
    if may_stage:
        add("--no-commit", action="store_true", help="only stage the records")
    add(
        "--commit-message",
        type=text,
        metavar="TEXT",
        help="with {subject} and {branch}; or set sessionkit.commitMessage",
    )
    add("--signoff", action="store_true", help="add Signed-off-by; or set sessionkit.signOff")


def repository_for(args: argparse.Namespace) -> Repository:
    repo = Repository()
    asked = {
        MESSAGE: getattr(args, "commit_message", None),
        SIGN_OFF: getattr(args, "signoff", False) and "true",
    }
    repo.settings = {key: value for key, value in asked.items() if value}
    return repo


def add_opening(parser: argparse.ArgumentParser) -> None:
    add_writing(parser)
    add = parser.add_argument_group("opening a session").add_argument
    add("--title", type=text, metavar="TEXT", help="begin a new stream")
    add("--request", type=text, metavar="TEXT", help="the same, with what was asked for in the asker's words")
    add("--reason", type=text, metavar="TEXT", help="declare why the modes before this one are skipped")
    add("--from", dest="follows", metavar="STREAM", help="begin a follow-up to that stream")
    add("--poc", action="store_true", help="the new stream is a proof of concept")
    add("--lens", type=text, metavar="NAME", help="this session's angle, beside others in the same mode")
    add(
        "--with",
        dest="participants",
        type=text,
        action="append",
        default=[],
        metavar="EMAIL",
        help="another participant",
    )
    add("--self", dest="self_reason", type=text, metavar="REASON", help="why you validate your own work")
    add(
        "--done-when",
        type=text,
        action="append",
        default=[],
        metavar="COMMAND",
        help="a check for the contract",
    )
    add("--base", metavar="REV", help="the new stream's target branch, or the commit where its work begins")


def day(typed: str) -> str:
    """An argparse type. The year comes first, since 01/02 is two different days."""
    word = typed.strip().lower()
    if word in _NAMED:
        return (today() + timedelta(days=_NAMED[word])).isoformat()
    found = re.fullmatch(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)", word)
    if not found:
        raise argparse.ArgumentTypeError(f"{typed!r} is not a day. Write it as {today()}, or as today")
    try:
        return date(*map(int, found.groups())).isoformat()
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"{typed!r} is not a day: {error}") from error


def from_root(repo: Repository, typed: str) -> str:
    """The root itself is the empty string."""
    folder, name = os.path.split(os.path.abspath(typed))
    full = os.path.join(os.path.realpath(folder), name)  # The last part may be a link that git tracks.
    if repo.root in (full, os.path.realpath(full)):
        return ""
    if not full.startswith(os.path.join(repo.root, "")):
        raise SessionkitError(f"{typed} is outside this repository, which is {repo.root}.")
    return git_name(os.path.relpath(full, repo.root)).replace(os.sep, "/")


def given_file(name: str) -> bytes:
    if name == "-":
        return sys.stdin.buffer.read(MAX_BYTES + 1)
    try:
        return read_up_to_limit(name)
    except OSError as error:
        raise SessionkitError(
            f"{name} cannot be read: {error.strerror}. For a template to fill in:",
            Cure("sessionkit handoff --template"),
        ) from error


def path_and_line(place: str) -> tuple[str, int | None]:
    """Compilers and grep print PATH:LINE:COLUMN and PATH:LINE:, and people paste that."""
    found = re.fullmatch(r"(.+?):(\d{1,9})(?::\d*)?:?", place, re.S)
    return (found[1], int(found[2])) if found and not os.path.lexists(place) else (place, None)
