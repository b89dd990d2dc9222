"""An index of the streams on one branch, so that no question has to read them all.

It holds pointers only: whatever is shown is read from the records. When the branch moves, the streams that
differ between the two trees are indexed again.
"""

import contextlib
import heapq
import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from sessionkit.brief.lessons import files_of, last_active, last_handed_off, lessons_of, planned_paths
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.facts import Facts
from sessionkit.discipline.fold import is_final, position
from sessionkit.discipline.layout import RECORDS_BRANCH, STREAMS, folder_of, name_of
from sessionkit.discipline.ledger import Merge, Note, Override, OverrideReview
from sessionkit.discipline.patterns import fixed_part
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.rules.overrides import awaiting_review
from sessionkit.discipline.stream import Stream
from sessionkit.git.repository import Repository
from sessionkit.git.trees import all_versions, differences
from sessionkit.local.cache import version_of
from sessionkit.local.postings import Entry, Postings, Revision
from sessionkit.store.outlines import Outline, outlines
from sessionkit.store.schemas import schema_files
from sessionkit.store.streams import read_streams, record_files

_STREAMS_AT_ONCE = 200

_DECIDE_KEYS = ("brief/catalogue.py", "brief/lessons.py")
_OF_LATER_LINES = ("unreviewed", "reviewed", "corrected")  # Only the branch itself gains those.


class Catalogue:
    """Every listing is newest first. The keys are described at `keys_of`.

    `records` is the tip of the branch where pull requests are recorded. Its streams count as landed too.
    """

    def __init__(self, repo: Repository, branch: str, commit: str | None, records: str | None = None) -> None:
        self.repo = repo
        self.commit = commit
        self._commits = tuple(filter(None, (records, commit)))
        self._read: dict[str, Stream] = {}
        self._own, self._recorded = _index(repo, branch, commit), _index(repo, RECORDS_BRANCH, records)

    def entries(self, key: str) -> Iterator[Entry]:
        below = f"{key}/".replace("in:/", "in:", 1) if key.startswith("in:") else ""
        own = self._own.entries(key, below) if self._own else iter(())
        if self._recorded is None or key in _OF_LATER_LINES:
            return own
        recorded = self._recorded
        # The branch may have the beginning of a stream, such as its plan, of which that is the whole.
        rest = (each for each in own if not any(recorded.entries(f"name:{name_of(each.folder)}")))
        return heapq.merge(rest, recorded.entries(key, below), reverse=True)

    def merges(self) -> dict[str, list[str]]:
        """The recorded streams' folders, by the commit with which each of their pull requests ended."""
        found: dict[str, list[str]] = {}
        for entry in self._recorded.entries("merged") if self._recorded else ():
            for commit in entry.detail.split():
                found.setdefault(commit, []).append(entry.folder)
        return found

    def folders(self, key: str) -> Iterator[str]:
        return (entry.folder for entry in self.entries(key))

    def streams(self, folders: Iterable[str]) -> list[Stream]:
        """In the order given, without those that the branch lacks."""
        wanted = list(dict.fromkeys(folders))
        missing = [folder for folder in wanted if folder not in self._read]
        self._read |= {stream.folder: stream for stream in _each_stream(self.repo, self._commits, missing)}
        return [self._read[folder] for folder in wanted if folder in self._read]

    def each(self, folders: Sequence[str]) -> Iterator[Stream]:
        """For more streams than should be in memory at once."""
        return _each_stream(self.repo, self._commits, folders)

    def files(self, folders: Sequence[str]) -> dict[str, str]:
        return _files(self.repo, self._commits, folders)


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
    if merges := stream.lines_of(Merge):
        yield "merged", ended, " ".join(sorted({line.commit for line in merges}))
    yield from _override_keys(stream)
    # A stream that never claimed anything was about whatever its plan named.
    files = files_of(stream)
    planned = set() if files else {fixed_part(pattern) for pattern in planned_paths(stream)}
    detail = "lessons" if lessons_of(stream) else ""
    for place in (*files, *planned):
        yield f"in:{place}", ended, detail
    for place in planned:
        yield f"over:{place}", ended, detail


def keys_of_outline(folder: str, seen: Outline) -> Iterator[tuple[str, str, str]]:
    """The same for a stream that has plainly finished."""
    yield "all", seen.last_active, ""
    yield f"name:{name_of(folder)}", seen.last_active, ""
    yield "shipped", seen.last_handed_off, ""
    if seen.merges:
        yield "merged", seen.last_handed_off, " ".join(sorted(set(seen.merges)))
    for path in seen.paths:
        yield f"in:{path}", seen.last_handed_off, "lessons" * seen.has_lessons


def is_closed(stream: Stream) -> bool:
    """Whether the stream, as a protected branch has it, needs no more work."""
    return bool(position(stream).drop) or is_final(stream)


def _revision(repo: Repository, commit: str, indexed: str | None) -> Revision:
    """`indexed` is the tree of streams that the index knows. Git may have collected it since."""
    stale = None
    with contextlib.suppress(SessionkitError):
        if indexed:
            edits = differences(repo, indexed, f"{commit}:{STREAMS}")
            stale = sorted({folder_of(f"{STREAMS}/{edit.path}") for edit in edits})
    files = all_versions(repo, commit, STREAMS) if stale is None else record_files(repo, commit, stale)
    return Revision(stale, _entries(repo, commit, files))


def _entries(repo: Repository, commit: str, files: dict[str, str]) -> Iterator[tuple[str, Entry]]:
    unusual = []
    for folder, seen in outlines(repo, files):
        yield from (
            (key, Entry(at, folder, detail))
            for key, at, detail in (keys_of_outline(folder, seen) if seen else ())
        )
        unusual += [] if seen else [folder]
    for stream in _each_stream(repo, [commit], unusual):
        yield from ((key, Entry(at, stream.folder, detail)) for key, at, detail in keys_of(stream))


def _override_keys(stream: Stream) -> Iterator[tuple[str, str, str]]:
    overrides = stream.lines_of(Override)
    if not overrides:
        return
    if waiting := awaiting_review(Facts(policy=Policy()), stream):
        yield "unreviewed", max(line.at for line in waiting), str(len(waiting))
        return
    # A later .mailmap may show that the operator and a reviewer are one person.
    people = sorted({line.by for line in (*overrides, *stream.lines_of(OverrideReview))})
    yield "reviewed", overrides[-1].at, " ".join(" ".join(people).replace("\0", "").split())


def _index(repo: Repository, branch: str, commit: str | None) -> Postings | None:
    tree = repo.object_id(f"{commit}:{STREAMS}") if commit else None
    if not (commit and tree):
        return None
    version = version_of(
        "discipline/**/*.py", "store/*.py", "local/postings.py", *_DECIDE_KEYS, schema_files()
    )
    name = f"{zlib.crc32(ascii((branch, version)).encode()):08x}"
    return Postings(repo, name, tree, partial(_revision, repo, commit))


def _each_stream(repo: Repository, commits: Sequence[str], folders: Sequence[str]) -> Iterator[Stream]:
    for start in range(0, len(folders), _STREAMS_AT_ONCE):
        yield from read_streams(repo, _files(repo, commits, folders[start : start + _STREAMS_AT_ONCE]))


def _files(repo: Repository, commits: Sequence[str], folders: Sequence[str]) -> dict[str, str]:
    return {
        path: version for commit in commits for path, version in record_files(repo, commit, folders).items()
    }
