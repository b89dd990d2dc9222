"""Keeps an index of the streams on one branch, so that no question has to read them all.

The index holds pointers only: whatever is shown is read from the records. When the branch moves, the streams
that differ between the two trees are indexed again. Each key lists streams' folders, newest first:

    key          lists the streams that                         detail
    all          are on the branch
    name:NAME    have this name
    open         need more work
    shipped      are finished
    corrected    have a correction
    merged       came in a pull request                         the commits with which those ended
    unreviewed   have overrides that await review               how many
    reviewed     have overrides, all of them reviewed           the operators' and the reviewers' emails
    in:PATH      changed this file or anything in this folder   "lessons" if they have any
    over:PATH    claimed nothing, and planned this very place   the same

A stream that claimed nothing is also `in:` the places that it planned to change.
"""

import contextlib
import heapq
import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from sessionkit.brief.activity import files_of, last_active, last_handed_off, planned_paths
from sessionkit.brief.lessons import lessons_of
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
_HAS_LESSONS = "lessons"
# An index goes stale when any of this code changes.
_CODE_BEHIND_THE_INDEX = (
    "discipline/**/*.py",
    "store/*.py",
    "local/postings.py",
    "brief/activity.py",
    "brief/catalogue.py",
    "brief/lessons.py",
)
# These depend on lines that are logged after a stream has landed. Either branch may be the one that has them.
_KEYS_OF_LATER_LINES = ("unreviewed", "reviewed", "corrected")


class Listing(NamedTuple):
    """One key under which a stream is listed, with the time to sort it by."""

    key: str
    at: str
    detail: str = ""


class Catalogue:
    """The streams on a branch that stands at `commit`, which is None if there is no such branch.

    `records` is the tip of the branch where pull requests are recorded. Its streams count as landed too.
    """

    def __init__(self, repo: Repository, branch: str, commit: str | None, records: str | None = None) -> None:
        self.repo = repo
        self.commit = commit
        self._commits = [tip for tip in (records, commit) if tip]
        self._already_read: dict[str, Stream] = {}
        self._of_the_branch = _index(repo, branch, commit)
        self._of_pull_requests = _index(repo, RECORDS_BRANCH, records)

    def entries(self, key: str) -> Iterator[Entry]:
        """Return what the key lists, newest first."""
        prefix = _prefix_of_keys_below(key)
        on_branch = self._of_the_branch.entries(key, prefix) if self._of_the_branch else iter(())
        recorded = self._of_pull_requests
        if recorded is None:
            return on_branch
        if key in _KEYS_OF_LATER_LINES:
            by_folder = {entry.folder: entry for entry in (*on_branch, *recorded.entries(key))}
            done = set(self.folders("reviewed")) if key == "unreviewed" else set()
            return iter(sorted((by_folder[folder] for folder in by_folder.keys() - done), reverse=True))
        # The branch may have only the beginning of a recorded stream, such as its plan.
        only_on_branch = (
            entry for entry in on_branch if not any(recorded.entries(f"name:{name_of(entry.folder)}"))
        )
        return heapq.merge(only_on_branch, recorded.entries(key, prefix), reverse=True)

    def folders(self, key: str) -> Iterator[str]:
        """Return the folders of the streams that the key lists, newest first."""
        return (entry.folder for entry in self.entries(key))

    def merges(self) -> dict[str, list[str]]:
        """Return the recorded streams' folders, by the commit with which each one's pull request ended."""
        if self._of_pull_requests is None:
            return {}
        folders: dict[str, list[str]] = {}
        for entry in self._of_pull_requests.entries("merged"):
            for commit in entry.detail.split():
                folders.setdefault(commit, []).append(entry.folder)
        return folders

    def streams(self, folders: Iterable[str]) -> list[Stream]:
        """Return the streams in these folders, in order, without those that the branch lacks."""
        wanted = list(dict.fromkeys(folders))
        unread = [folder for folder in wanted if folder not in self._already_read]
        self._already_read |= {stream.folder: stream for stream in self.passing_through(unread)}
        return [self._already_read[folder] for folder in wanted if folder in self._already_read]

    def passing_through(self, folders: Sequence[str]) -> Iterator[Stream]:
        """Yield the streams in these folders and keep none, for more than should be in memory at once."""
        return _read_in_batches(self.repo, self._commits, folders)

    def files(self, folders: Sequence[str]) -> dict[str, str]:
        """Return the version of each file in these folders, by its path."""
        return _files(self.repo, self._commits, folders)


def is_closed(stream: Stream) -> bool:
    """Return whether the stream, as a protected branch has it, needs no more work."""
    return bool(position(stream).drop) or is_final(stream)


def keys_of(stream: Stream) -> Iterator[Listing]:
    """Yield each key that lists the stream."""
    active, handed_off = last_active(stream), last_handed_off(stream)
    yield Listing("all", active)
    yield Listing(f"name:{stream.name}", active)
    if not stream.header.file:
        return  # This is a stray folder, which `check` reports.
    if not is_closed(stream):
        yield Listing("open", active)
    elif not position(stream).drop:
        yield Listing("shipped", handed_off)
    if corrected_at := [note.at for note in stream.lines_of(Note) if note.kind == "correction"]:
        yield Listing("corrected", max(corrected_at))
    if merges := stream.lines_of(Merge):
        yield Listing("merged", handed_off, " ".join(sorted({merge.commit for merge in merges})))
    if stream.lines_of(Override):
        yield _key_of_overrides(stream)
    yield from _keys_of_paths(stream)


def keys_of_outline(folder: str, outline: Outline) -> Iterator[Listing]:
    """Yield the keys that `keys_of` would, for a finished stream that was skimmed and not parsed."""
    yield Listing("all", outline.last_active)
    yield Listing(f"name:{name_of(folder)}", outline.last_active)
    yield Listing("shipped", outline.last_handed_off)
    if outline.merges:
        yield Listing("merged", outline.last_handed_off, " ".join(sorted(set(outline.merges))))
    for path in outline.paths:
        yield Listing(f"in:{path}", outline.last_handed_off, _HAS_LESSONS if outline.has_lessons else "")


def _key_of_overrides(stream: Stream) -> Listing:
    if waiting := awaiting_review(Facts(policy=Policy()), stream):
        return Listing("unreviewed", max(override.at for override in waiting), str(len(waiting)))
    # A later .mailmap may show that the operator and a reviewer are one person.
    overrides = stream.lines_of(Override)
    emails = " ".join(sorted({line.by for line in (*overrides, *stream.lines_of(OverrideReview))}))
    return Listing("reviewed", overrides[-1].at, " ".join(emails.replace("\0", "").split()))


def _keys_of_paths(stream: Stream) -> Iterator[Listing]:
    handed_off, detail = last_handed_off(stream), _HAS_LESSONS if lessons_of(stream) else ""
    if files := files_of(stream):
        yield from (Listing(f"in:{path}", handed_off, detail) for path in files)
        return
    for place in {fixed_part(pattern) for pattern in planned_paths(stream)}:
        yield Listing(f"in:{place}", handed_off, detail)
        yield Listing(f"over:{place}", handed_off, detail)


def _prefix_of_keys_below(key: str) -> str:
    """Return what the keys of a folder's contents begin with. It is empty unless the key is `in:PATH`."""
    if key == "in:":  # This is the root.
        return key
    return f"{key}/" if key.startswith("in:") else ""


def _index(repo: Repository, branch: str, commit: str | None) -> Postings | None:
    """Return the branch's index, or None if the branch has no streams."""
    tree = repo.object_id(f"{commit}:{STREAMS}") if commit else None
    if not (commit and tree):
        return None
    version = version_of(*_CODE_BEHIND_THE_INDEX, schema_files())
    name = f"{zlib.crc32(ascii((branch, version)).encode()):08x}"
    return Postings(repo, name, tree, partial(_revision, repo, commit))


def _revision(repo: Repository, commit: str, indexed_tree: str | None) -> Revision:
    """Return what must change in an index of that tree of streams, for it to hold for the commit."""
    stale = None
    if indexed_tree:
        with contextlib.suppress(SessionkitError):  # Git may have collected that tree since.
            edits = differences(repo, indexed_tree, f"{commit}:{STREAMS}")
            stale = sorted({folder_of(f"{STREAMS}/{edit.path}") for edit in edits})
    files = all_versions(repo, commit, STREAMS) if stale is None else record_files(repo, commit, stale)
    return Revision(stale, _entries(repo, commit, files))


def _entries(repo: Repository, commit: str, files: dict[str, str]) -> Iterator[tuple[str, Entry]]:
    to_parse = []
    for folder, outline in outlines(repo, files):
        if outline is None:
            to_parse.append(folder)
            continue
        for key, at, detail in keys_of_outline(folder, outline):
            yield key, Entry(at, folder, detail)
    for stream in _read_in_batches(repo, [commit], to_parse):
        for key, at, detail in keys_of(stream):
            yield key, Entry(at, stream.folder, detail)


def _read_in_batches(repo: Repository, commits: Sequence[str], folders: Sequence[str]) -> Iterator[Stream]:
    for start in range(0, len(folders), _STREAMS_AT_ONCE):
        yield from read_streams(repo, _files(repo, commits, folders[start : start + _STREAMS_AT_ONCE]))


def _files(repo: Repository, commits: Sequence[str], folders: Sequence[str]) -> dict[str, str]:
    files: dict[str, str] = {}
    for commit in commits:
        files |= record_files(repo, commit, folders)
    return files
