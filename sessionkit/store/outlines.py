"""The outline of a stream that has plainly finished, from a search of files that are as we write them.

Parsing takes a hundred times longer, and an index needs only pointers. Whatever is shown is still parsed.
"""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from sessionkit.discipline.fingerprints import object_id
from sessionkit.discipline.layout import folder_of
from sessionkit.git.objects import each_content
from sessionkit.git.repository import Repository

_WORTH_READING = re.compile(r"/(?:handoffs/(\d+)-([a-z]+)-[\w-]+|(?:ledger|changes)/[\w-]+)\.yaml$")
# A search that begins with a rare character is quicker, so these two look back for the rest.
_UNUSUAL = re.compile(rb"""vent(?<=event)["']?: *["']?(?:override|drop|refuse|back)""")
_TIME = re.compile(rb'"(?<=at: ")(\d{4}-[^"\n]*Z)"')
_CORRECTION = re.compile(rb"""correction["']?(?:[,}]|$)""", re.M)
_SEALED_AT = re.compile(rb'\n  at: "(\d{4}-[^"\n]*Z)"')
_PATH = re.compile(rb"""path: "?([^"'\\,\n]+)"?[,\n] +old""")
_FINDINGS = re.compile(rb"\nfindings:(.*(?:\n[ -].*|\n$)*)", re.M)
_MERGE = re.compile(rb'commit: "?([0-9a-f]{40,64})')
# Those of a plan first, so that most searches end early. One pattern for them all is far slower.
_TELLING = (
    *(b"\n%s:\n" % field for field in (b"assumptions", b"deferred", b"decided", b"rejected")),
    *(
        b"disposition: accept",
        b"disposition: pivot",
        b"kind: decision",
        b"kind: rejected",
        b"kind: assumption",
    ),
)


class Outline(NamedTuple):
    last_active: str
    last_handed_off: str
    paths: set[str]  # All that it ever claimed.
    has_lessons: bool
    merges: list[str]  # The commits with which pull requests ended.


def outlines(repo: Repository, files: dict[str, str]) -> Iterator[tuple[str, Outline | None]]:
    """Each stream's folder. With None, only parsing will tell. `files` are sorted by path."""
    names = {path: found.groups() for path in files if (found := _WORTH_READING.search(path))}
    contents = each_content(repo, [object_id(files[path]) for path in names])
    for folder, paths in groupby(files, key=folder_of):
        own = [
            (int(names[path][0] or 0), names[path][1], next(contents) or b"")
            for path in paths
            if path in names
        ]
        has_header = f"{folder}/stream.yaml" in files or any(b"\n  header:" in text for _, _, text in own)
        yield folder, _outline(own) if has_header else None


def _outline(files: list[tuple[int, str | None, bytes]]) -> Outline | None:
    """Each file with its number and kind, if it is a handoff."""
    whole = b"\n".join(text for _, _, text in files)
    last_work = max((number for number, kind, _ in files if kind not in (None, "findings")), default=0)
    reviews = [text for number, kind, text in files if kind == "findings" and number >= last_work]
    paths, sealed = _PATH.findall(whole), _SEALED_AT.findall(whole)
    is_plain = (
        paths and len(paths) == whole.count(b"path:") and len(sealed) == sum(bool(each[1]) for each in files)
    )
    if (
        not (is_plain and reviews and all(map(_accepts, reviews)))
        or _UNUSUAL.search(whole)
        or _CORRECTION.search(whole)
    ):
        return None
    return Outline(
        max(_TIME.findall(whole)).decode(errors="replace"),
        max(sealed).decode(errors="replace"),
        {path.decode(errors="replace") for path in paths},
        any(each in whole for each in _TELLING),
        [each.decode() for each in _MERGE.findall(whole)] if b"event: merge" in whole else [],
    )


def _accepts(review: bytes) -> bool:
    found = _FINDINGS.search(review)
    listed = found[1].rstrip() if found else b" []"
    return listed == b" []" or 0 < listed.count(b"\n  - ") == listed.count(b"\n    disposition: accept")
