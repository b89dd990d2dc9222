"""An index of the streams on one branch, so that no question has to read them all.

It holds pointers only: whatever is shown is read from the records. When the branch moves, the streams that
differ between the two trees are indexed again.
"""

import contextlib
import heapq
import sys
import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from sessionkit.brief.lessons import files_of, last_active, last_handed_off, lessons_of, planned_paths
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.facts import Facts
from sessionkit.discipline.fold import is_final, position
from sessionkit.discipline.layout import RECORDS_BRANCH, STREAMS, folder_of, name_of
from sessionkit.discipline.ledger import Note, Override, OverrideReview
from sessionkit.discipline.patterns import fixed_part, path_and_parents
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.rules.overrides import awaiting_review
from sessionkit.discipline.stream import Stream
from sessionkit.git.repository import Repository
from sessionkit.git.trees import differences
from sessionkit.local.cache import version_of
from sessionkit.local.postings import Entry, Postings, Revision
from sessionkit.store.schemas import schema_files
from sessionkit.store.streams import read_streams, record_files, stream_folders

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
        own = self._own.entries(key) if self._own else iter(())
        if self._recorded is None or key in _OF_LATER_LINES:
            return own
        recorded = self._recorded
        # The branch may have the beginning of a stream, such as its plan, of which that is the whole.
        rest = (each for each in own if not any(recorded.entries(f"name:{name_of(each.folder)}")))
        return heapq.merge(rest, recorded.entries(key), reverse=True)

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


def _revision(repo: Repository, commit: str, indexed: str | None) -> Revision:
    """`indexed` is the tree of streams that the index knows. Git may have collected it since."""
    stale = None
    with contextlib.suppress(SessionkitError):
        if indexed:
            edits = differences(repo, indexed, f"{commit}:{STREAMS}")
            stale = sorted({folder_of(f"{STREAMS}/{edit.path}") for edit in edits})
    folders = stream_folders(repo, commit) if stale is None else stale
    if stale is None and len(folders) > _STREAMS_AT_ONCE and sys.stderr.isatty():
        print(f"Indexing {len(folders):,} streams, once for this clone.", file=sys.stderr)
    streams = _each_stream(repo, [commit], folders)
    return Revision(
        stale,
        ((key, Entry(at, each.folder, detail)) for each in streams for key, at, detail in keys_of(each)),
    )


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
