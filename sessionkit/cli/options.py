"""The flags that several commands share."""

import argparse

from sessionkit.cli.locales import as_text

VERDICT_FORMATS = ("text", "json", "github", "sarif")


def text(typed: str) -> str:
    """An argparse type."""
    if not typed.strip():
        raise argparse.ArgumentTypeError("it is empty")
    return as_text(typed.strip())


def add_stream(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--stream", metavar="NAME", help="a stream other than this branch's")


def add_writing(parser: argparse.ArgumentParser) -> None:
    add_stream(parser)
    parser.add_argument("--no-commit", action="store_true", help="only stage the records")


def add_opening(parser: argparse.ArgumentParser) -> None:
    add_writing(parser)
    add = parser.add_argument_group("opening a session").add_argument
    add("--title", type=text, metavar="TEXT", help="begin a new stream")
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
