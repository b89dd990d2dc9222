"""This module skims finished streams for the few facts that the brief's index needs, without parsing them.

Parsing takes a hundred times longer, and a new clone must index every stream before its first brief. So the
files are searched as bytes, for the spelling that `yaml_writer` gives them. A stream gets an outline only if
it has plainly finished: its last work was reviewed, and no review of it asks for anything. At any doubt it
gets none, and the caller parses it.

The index only points to streams. Whatever is shown of one is still parsed.
"""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from sessionkit.discipline.fingerprints import object_id
from sessionkit.discipline.layout import folder_of
from sessionkit.git.objects import stream_contents
from sessionkit.git.repository import Repository

# A header or a contract in a file of its own adds nothing to an outline.
_FILE_TO_SKIM = re.compile(
    r"/(?:handoffs/(?P<number>\d+)-(?P<kind>[a-z]+)-[\w-]+|(?:ledger|changes)/[\w-]+)\.yaml$"
)
# A search that begins with a rare character is quicker, so these two look back for the start of their key.
_EVENT_THAT_CHANGES_COURSE = re.compile(rb"""vent(?<=event)["']?: *["']?(?:override|drop|refuse|back)""")
_ANY_TIME = re.compile(rb'"(?<=at: ")(\d{4}-[^"\n]*Z)"')
_CORRECTION = re.compile(rb"""correction["']?(?:[,}]|$)""", re.M)
_TIME_OF_SEALING = re.compile(rb'\n  at: "(\d{4}-[^"\n]*Z)"')
_CLAIMED_PATH = re.compile(rb"""path: "?([^"'\\,\n]+)"?[,\n] +old""")
_LIST_OF_FINDINGS = re.compile(rb"\nfindings:(.*(?:\n[ -].*|\n$)*)", re.M)
_MERGE_COMMIT = re.compile(rb'commit: "?([0-9a-f]{40,64})')
# Those of a plan come first, so that most searches end early. One pattern for them all is far slower.
_SIGNS_OF_A_LESSON = (
    b"\nassumptions:\n",
    b"\ndeferred:\n",
    b"\ndecided:\n",
    b"\nrejected:\n",
    b"disposition: accept",
    b"disposition: pivot",
    b"kind: decision",
    b"kind: rejected",
    b"kind: assumption",
)


class Outline(NamedTuple):
    """An outline holds what the index needs to know of a finished stream."""

    last_active: str  # The time of its newest record.
    last_handed_off: str  # The time of its newest handoff.
    paths: set[str]  # All that it ever claimed.
    has_lessons: bool  # Whether it may hold a decision, an assumption or the like, for later work to recall.
    merges: list[str]  # The commits with which pull requests brought it.


class _File(NamedTuple):
    number: int  # This is 0, and `kind` is None, unless the file holds a handoff.
    kind: str | None
    content: bytes


def outlines(repo: Repository, files: dict[str, str]) -> Iterator[tuple[str, Outline | None]]:
    """Yield each stream's folder with its outline, or with None if the stream has to be parsed.

    `files` gives the version of each record's file, sorted by path.
    """
    name_matches = {path: match for path in files if (match := _FILE_TO_SKIM.search(path))}
    contents = stream_contents(repo, [object_id(files[path]) for path in name_matches])
    for folder, paths in groupby(files, key=folder_of):
        stream_files = []
        for path in paths:
            if match := name_matches.get(path):
                stream_files.append(_File(int(match["number"] or 0), match["kind"], next(contents) or b""))
        has_format_1_header = f"{folder}/stream.yaml" in files
        has_header = has_format_1_header or any(b"\n  header:" in file.content for file in stream_files)
        yield folder, _outline(stream_files) if has_header else None


def _outline(files: list[_File]) -> Outline | None:
    handoffs = [file for file in files if file.kind]
    text = b"\n".join(file.content for file in files)
    if not _last_work_is_accepted(handoffs):
        return None
    if _EVENT_THAT_CHANGES_COURSE.search(text) or _CORRECTION.search(text):
        return None

    paths, sealing_times = _CLAIMED_PATH.findall(text), _TIME_OF_SEALING.findall(text)
    # A formatter may have respelled the files, and then the searches miss something.
    missed_something = len(paths) != text.count(b"path:") or len(sealing_times) != len(handoffs)
    if missed_something or not paths:
        return None
    merges = _MERGE_COMMIT.findall(text) if b"event: merge" in text else []
    return Outline(
        last_active=max(_ANY_TIME.findall(text)).decode(errors="replace"),
        last_handed_off=max(sealing_times).decode(errors="replace"),
        paths={path.decode(errors="replace") for path in paths},
        has_lessons=any(sign in text for sign in _SIGNS_OF_A_LESSON),
        merges=[commit.decode() for commit in merges],
    )


def _last_work_is_accepted(handoffs: list[_File]) -> bool:
    last_work = max((file.number for file in handoffs if file.kind != "findings"), default=0)
    reviews = [file.content for file in handoffs if file.kind == "findings" and file.number >= last_work]
    return len(reviews) > 0 and all(map(_asks_for_nothing, reviews))


def _asks_for_nothing(review: bytes) -> bool:
    """Return whether a review has no findings, or only ones that it accepts."""
    match = _LIST_OF_FINDINGS.search(review)
    if match is None:
        return True
    findings = match[1].rstrip()
    if findings == b" []":
        return True
    count, accepted = findings.count(b"\n  - "), findings.count(b"\n    disposition: accept")
    return count > 0 and count == accepted
