"""This module declares the flags that several commands share, and reads values as people type them.

`text`, `email` and `day` are types for argparse: each returns the clean value, or raises ArgumentTypeError.
"""

import argparse
import os
import re
import sys
from datetime import date, timedelta

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import SessionkitError
from sessionkit.git.commits import MESSAGE_SETTING, SIGN_OFF_SETTING
from sessionkit.git.repository import Repository
from sessionkit.local.clock import today
from sessionkit.local.clone import git_name
from sessionkit.store.documents import read_up_to_limit
from sessionkit.store.yaml_limits import MAX_BYTES

STDIN = "-"  # The name of a file that stands for standard input.
_DAYS_FROM_TODAY = {"yesterday": -1, "today": 0, "tomorrow": 1}


def add_stream_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--stream", metavar="NAME", help="a stream other than this branch's")


def add_commit_flags(parser: argparse.ArgumentParser, *, may_stage: bool = True) -> None:
    """Add the flags that say how records are committed. `--no-commit` is one only if it `may_stage`."""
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


def add_writing_flags(parser: argparse.ArgumentParser) -> None:
    """Add the flags of a command that commits records to a stream."""
    add_stream_flag(parser)
    add_commit_flags(parser)


def add_session_flags(parser: argparse.ArgumentParser) -> None:
    """Add the flags of a command that commits records, and may open a session or begin a stream to do so."""
    add_writing_flags(parser)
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


def repository_for(args: argparse.Namespace) -> Repository:
    """Return the current repository, in which `--commit-message` and `--signoff` outrank git's settings."""
    repo = Repository()
    settings = {}
    if getattr(args, "commit_message", None):
        settings[MESSAGE_SETTING] = args.commit_message
    if getattr(args, "signoff", False):
        settings[SIGN_OFF_SETTING] = "true"
    repo.settings = settings
    return repo


def text(typed: str) -> str:
    """Return the text without the spaces around it. It must not be empty."""
    if not typed.strip():
        raise argparse.ArgumentTypeError("it is empty")
    # Bytes that mean nothing in the terminal's encoding are spelled out.
    return typed.strip().encode(errors="surrogateescape").decode(errors="backslashreplace")


def email(typed: str) -> str:
    """Return one address in lower case. It may be typed as `Name <address>`."""
    match = re.fullmatch(r"(?:[^<>]*<)?(?P<address>[^@\s,<>]+@[^@\s,<>]+)>?", text(typed))
    if not match:
        raise argparse.ArgumentTypeError(f"{typed!r} is not one email, as git knows people by")
    return match["address"].lower()


def day(typed: str) -> str:
    """Return a day as YYYY-MM-DD. It may be typed as yesterday, today or tomorrow.

    Otherwise the year must come first, since 01/02 is two different days.
    """
    word = typed.strip().lower()
    if word in _DAYS_FROM_TODAY:
        return (today() + timedelta(days=_DAYS_FROM_TODAY[word])).isoformat()
    match = re.fullmatch(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)", word)
    if not match:
        raise argparse.ArgumentTypeError(f"{typed!r} is not a day. Write it as {today()}, or as today")
    try:
        return date(*map(int, match.groups())).isoformat()
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"{typed!r} is not a day: {error}") from error


def path_and_line(place: str) -> tuple[str, int | None]:
    """Split PATH:LINE into its parts. The line is None if there is none, or if a file has that very name.

    PATH:LINE:COLUMN and PATH:LINE: will do too, since compilers and grep print those and people paste them.
    """
    match = re.fullmatch(r"(?P<path>.+?):(?P<line>\d{1,9})(?::\d*)?:?", place, re.DOTALL)
    if not match or os.path.lexists(place):
        return place, None
    return match["path"], int(match["line"])


def from_root(repo: Repository, typed: str) -> str:
    """Return a typed path as git names it, from the repository's root. The root itself is the empty string.

    Raises SessionkitError for a path outside the repository.
    """
    folder, name = os.path.split(os.path.abspath(typed))
    absolute = os.path.join(os.path.realpath(folder), name)  # The last part may be a link that git tracks.
    if repo.root in (absolute, os.path.realpath(absolute)):
        return ""
    if not absolute.startswith(os.path.join(repo.root, "")):
        raise SessionkitError(f"{typed} is outside this repository, which is {repo.root}.")
    return git_name(os.path.relpath(absolute, repo.root)).replace(os.sep, "/")


def read_given_file(name: str) -> bytes:
    """Return the content of a named file, or with `-` of stdin. Raises SessionkitError if it cannot be read.

    It stops one byte past the limit on a document's size, so that its reader can tell that it is too long.
    """
    if name == STDIN:
        return sys.stdin.buffer.read(MAX_BYTES + 1)
    try:
        return read_up_to_limit(name)
    except OSError as error:
        raise SessionkitError(
            f"{name} cannot be read: {error.strerror}. For a template to fill in:",
            Cure("sessionkit handoff --template"),
        ) from error
