"""An index of the streams on one branch, so that no question has to read them all.

It holds pointers only: whatever is shown is read from the records. When the branch moves, the streams that
differ between the two trees are indexed again.
"""

import os
import sys
import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import islice
from typing import NamedTuple

from sessionkit.brief.lessons import files_of, last_active, last_handed_off, lessons_of, planned_paths
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.facts import Facts
from sessionkit.discipline.fold import is_final, position
from sessionkit.discipline.layout import STREAMS, folder_of
from sessionkit.discipline.ledger import Note, Override, OverrideReview
from sessionkit.discipline.patterns import fixed_part, path_and_parents
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.stream import Stream
from sessionkit.git import trees
from sessionkit.git.repository import Repository
from sessionkit.local.cache import Cache, version_of
from sessionkit.local.postings import Lost, Posting, Postings
from sessionkit.store.schemas import schema_folder
from sessionkit.store.streams import read_streams, record_files, stream_folders

_STREAMS_AT_ONCE = 200


class Entry(NamedTuple):
    at: str
    folder: str
    detail: str


class Catalogue:
    """Every listing is newest first. The keys are described at `keys_of`."""

    def __init__(self, repo: Repository, branch: str, commit: str | None) -> None:
        self.repo = repo
        self.commit = commit
        self._tree = repo.ask("rev-parse", "--quiet", "--verify", f"{commit}:{STREAMS}") if commit else None
        self._read: dict[str, Stream] = {}
        self._postings = _kept_for(repo, branch)
        if not self._tree:
            self._postings.clear()
        elif self._postings.label[:1] != [self._tree]:
            self._catch_up()

    def entries(self, key: str) -> Iterator[Entry]:
        given = 0
        try:
            for entry in self._postings.entries(key):
                yield Entry(*entry.split("\0"))
                given += 1
        except Lost:
            self._build()
            yield from (
                Entry(*entry.split("\0")) for entry in islice(self._postings.entries(key), given, None)
            )

    def folders(self, key: str) -> Iterator[str]:
        return (entry.folder for entry in self.entries(key))

    def streams(self, folders: Iterable[str]) -> list[Stream]:
        """In the order given, without those that the branch lacks."""
        wanted = list(dict.fromkeys(folders))
        missing = [folder for folder in wanted if folder not in self._read]
        self._read |= {stream.folder: stream for stream in _each_stream(self.repo, self.commit, missing)}
        return [self._read[folder] for folder in wanted if folder in self._read]

    def each(self, folders: Sequence[str]) -> Iterator[Stream]:
        """For more streams than should be in memory at once."""
        return _each_stream(self.repo, self.commit, folders)

    def _catch_up(self) -> None:
        if not self._postings.label:
            return self._build()
        before = self._postings.label[1]
        try:
            edits = trees.differences(self.repo, before, self.commit or "", STREAMS)
            folders = sorted({folder_of(edit.path) for edit in edits})
            self._update(_postings(self.repo, before, folders), _postings(self.repo, self.commit, folders))
        except (Lost, SessionkitError):  # Git may have collected the commit that was indexed.
            self._build()
        return None

    def _build(self) -> None:
        folders = stream_folders(self.repo, self.commit or "")
        if len(folders) > _STREAMS_AT_ONCE and sys.stderr.isatty():
            print(f"Indexing {len(folders):,} streams, once for this clone.", file=sys.stderr)
        self._postings.clear()
        self._update((), _postings(self.repo, self.commit, folders))

    def _update(self, removed: Iterable[Posting], added: Iterable[Posting]) -> None:
        self._postings.update([self._tree or "", self.commit or ""], removed, added)


def is_indexed(repo: Repository, branch: str) -> bool:
    """Whether its catalogue is quick to open."""
    return bool(_kept_for(repo, branch).label)


def keys_of(stream: Stream) -> Iterator[tuple[str, str, str]]:
    """Each key that lists the stream, with the time to sort it by and a detail."""
    active, ended = last_active(stream), last_handed_off(stream)
    yield "all", active, ""
    yield f"name:{stream.name}", active, ""
    if not stream.header.file:
        return  # A stray folder. `check` reports it.
    if not is_closed(stream):
        yield "open", active, ""
    elif not position(stream).drop:
        yield "shipped", ended, ""
    if corrections := [note.at for note in stream.lines_of(Note) if note.kind == "correction"]:
        yield "corrected", max(corrections), ""
    yield from _override_keys(stream)
    # A stream that never claimed anything was about whatever its plan named.
    files = files_of(stream)
    planned = set() if files else {fixed_part(pattern) for pattern in planned_paths(stream)}
    detail = "lessons" if lessons_of(stream) else ""
    for place in {above for path in (*files, *planned) for above in path_and_parents(path)}:
        yield f"in:{place}", ended, detail
    for place in planned:
        yield f"over:{place}", ended, detail


def is_closed(stream: Stream) -> bool:
    """Whether the stream, as a protected branch has it, needs no more work."""
    return bool(position(stream).drop) or is_final(stream)


def _kept_for(repo: Repository, branch: str) -> Postings:
    return Postings(Cache(repo.state_dir, f"catalogue-{zlib.crc32(os.fsencode(branch)):08x}", _version()))


def _override_keys(stream: Stream) -> Iterator[tuple[str, str, str]]:
    overrides = stream.lines_of(Override)
    if not overrides:
        return
    from sessionkit.discipline.rules.overrides import awaiting_review

    if waiting := awaiting_review(Facts(policy=Policy()), stream):
        yield "unreviewed", max(line.at for line in waiting), str(len(waiting))
        return
    # A later .mailmap may show that the operator and a reviewer are one person.
    people = sorted({line.by for line in (*overrides, *stream.lines_of(OverrideReview))})
    yield "reviewed", overrides[-1].at, " ".join(" ".join(people).replace("\0", "").split())


def _postings(repo: Repository, commit: str | None, folders: Sequence[str]) -> Iterator[Posting]:
    for stream in _each_stream(repo, commit, folders):
        for key, at, detail in keys_of(stream) if "\n" not in stream.folder else ():
            yield key, sys.intern(f"{at}\0{stream.folder}\0{detail}")


def _each_stream(repo: Repository, commit: str | None, folders: Sequence[str]) -> Iterator[Stream]:
    for start in range(0, len(folders), _STREAMS_AT_ONCE):
        yield from read_streams(repo, record_files(repo, commit, folders[start : start + _STREAMS_AT_ONCE]))


@cache
def _version() -> str:
    """Covers whatever decides the keys, so that no release has to remember the cache."""
    here = os.path.dirname(os.path.abspath(__file__))
    package = os.path.dirname(here)
    folders = (os.path.join(package, "discipline"), os.path.join(package, "store"), schema_folder())
    paths = [os.path.join(folder, name) for folder in folders for name in os.listdir(folder)]
    paths += [os.path.join(here, name) for name in ("catalogue.py", "lessons.py")]
    paths.append(os.path.join(package, "discipline", "rules", "overrides.py"))
    return f"{zlib.crc32(version_of(path for path in paths if path.endswith(('.py', '.json'))).encode()):08x}"
