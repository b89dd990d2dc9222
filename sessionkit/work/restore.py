"""This module does the work of `restore`: it puts back records that were edited or removed.

Where the gate knows which commit had a record as it was written, that version comes back. A stream that is
still broken is repaired from all the versions of its files that this clone has seen:

    the plan was edited, so the claims' link to it is broken     damage: 1
    try the plan as it was two commits ago                       damage: 1, no better
    try the plan as it was first committed                       damage: 0, so keep that

If no version helps, the files that do not fit are removed. Git's history keeps them.
"""

from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.fingerprints import ABSENT, is_regular_file
from sessionkit.discipline.integrity import breaks_in, is_whole
from sessionkit.discipline.layout import STREAMS, folder_of
from sessionkit.discipline.stream import Stream
from sessionkit.gate.records import lost_findings
from sessionkit.gate.uncommitted import records_facts
from sessionkit.gate.updates import commit_named
from sessionkit.git.history import commits_ever
from sessionkit.git.remotes import merge_base
from sessionkit.git.repository import Repository
from sessionkit.git.trees import differences, staged
from sessionkit.local.journal import unfinished_repair
from sessionkit.store import transaction
from sessionkit.store.streams import is_from_a_newer_release, read_records, read_streams, record_files
from sessionkit.work.workspace import Workspace

Versions = dict[str, str]  # The version of each path. It is ABSENT for a file that is removed.
# An unreadable file hides all of its stream's broken links, so it must weigh more than they do.
_WEIGHT_OF_AN_UNREADABLE_FILE = 100


def restore(workspace: Workspace, source: str | None) -> Versions:
    """Commit the repair, and return each changed path with the version that it now has.

    `source` names a commit that has the records as they were written. Raises SessionkitError, and touches
    nothing, if a record is from a newer release, or would be removed without ever having been committed.
    """
    changes = unfinished_repair(workspace.repo, workspace.head) or _changes_needed(workspace, source)
    transaction.put_back(workspace.repo, workspace.head, changes, commits=workspace.commits)
    return changes


def _changes_needed(workspace: Workspace, source: str | None) -> Versions:
    repo = workspace.repo
    uncommitted = {edit.path: edit.new for edit in staged(repo, workspace.head, STREAMS)}
    uncommitted |= transaction.unstaged_records(repo)
    facts = records_facts(workspace)
    streams = (*facts.streams, *facts.landed)
    _check_none_is_newer(streams)

    wanted = _lost_since(workspace, commit_named(repo, source)) if source else {}
    for rewrite in (*facts.rewrites, *lost_findings(workspace.change, (), workspace.touched)):
        wanted |= record_files(repo, rewrite.source, [folder_of(rewrite.path)])
    broken_folders = {stream.folder for stream in streams if not is_whole(stream)}
    committed = record_files(repo, workspace.head, broken_folders | set(map(folder_of, wanted)))
    current = committed | uncommitted
    for folder in broken_folders:
        files = {path: version for path, version in (current | wanted).items() if folder_of(path) == folder}
        wanted |= _repaired(repo, folder, files)

    changes = {path: version for path, version in wanted.items() if version != current.get(path, ABSENT)}
    for path, version in changes.items():
        if version == ABSENT and path not in committed:
            raise SessionkitError(
                f"{path} was never committed, so there is nothing to put back. Move it away."
            )
    return changes


def _check_none_is_newer(streams: tuple[Stream, ...]) -> None:
    for stream in streams:
        for fault in stream.faults:
            if is_from_a_newer_release(fault):
                message = f"{fault.path} may well be sound, so nothing was touched. {fault.message}"
                raise SessionkitError(message)


def _lost_since(workspace: Workspace, source: str) -> Versions:
    """Return the source's versions of the records that HEAD has lost or altered.

    Only streams that this branch has added records to count, unless it was rewound from the source.
    """
    repo = workspace.repo
    losses = [edit for edit in differences(repo, source, workspace.head, STREAMS) if edit.old != ABSENT]
    if not repo.is_ancestor(workspace.head, source):
        added_by_source = differences(repo, merge_base(repo, source, workspace.base), source, STREAMS)
        folders = {folder_of(edit.path) for edit in (*added_by_source, *workspace.change.record_edits)}
        losses = [edit for edit in losses if folder_of(edit.path) in folders]
    return {edit.path: edit.old for edit in losses}


def _repaired(repo: Repository, folder: str, files: Versions) -> Versions:
    """Return versions of a stream's files that make it whole, with as few files removed as it finds."""
    history = _readable_versions_ever(repo, folder)
    # Nothing shows that a change is for the better until every file can be read.
    documents = read_records(repo, _existing(files))
    unreadable = [path for path, document in documents.items() if document.problems]
    files = files | {path: history[path][0] if path in history else ABSENT for path in unreadable}
    while damage := _damage(repo, files):
        best = min(_variations(files, history), key=lambda variation: _damage(repo, variation))
        if _damage(repo, best) >= damage:
            return _without_damaged_files(repo, files)
        files = best
    return files


def _readable_versions_ever(repo: Repository, folder: str) -> dict[str, list[str]]:
    """Return, for each file that the folder has held in any commit, its versions that are valid records."""
    history: dict[str, list[str]] = {}
    for commit in commits_ever(repo, folder):
        for edit in commit.edits:
            if not is_regular_file(edit.new):
                continue
            document = read_records(repo, {edit.path: edit.new})[edit.path]
            if not document.problems:
                history.setdefault(edit.path, []).append(edit.new)
    return history


def _variations(files: Versions, history: dict[str, list[str]]) -> list[Versions]:
    """Return the repairs to try next: one file in another version, or all the missing files back at once."""
    one_file_changed = [files | {path: version} for path in history for version in history[path]]
    missing = {path: versions[0] for path, versions in history.items() if files.get(path, ABSENT) == ABSENT}
    return [*one_file_changed, files | missing]


def _without_damaged_files(repo: Repository, files: Versions) -> Versions:
    """Remove damaged files until the rest is whole. If no existing file is to blame, remove them all."""
    while True:
        unreadable, broken = _damaged_paths(repo, files)
        if not unreadable and not broken:
            return files
        to_blame = [path for path in (*unreadable, *broken) if files.get(path, ABSENT) != ABSENT]
        files = files | dict.fromkeys(to_blame or files, ABSENT)


def _damage(repo: Repository, files: Versions) -> int:
    """Return a measure of how broken the stream is. It is 0 for one that is whole."""
    unreadable, broken = _damaged_paths(repo, files)
    return len(unreadable) * _WEIGHT_OF_AN_UNREADABLE_FILE + len(broken)


def _damaged_paths(repo: Repository, files: Versions) -> tuple[list[str], list[str]]:
    """Return the path of each fault in reading the files, and the path of each broken link among them."""
    streams = read_streams(repo, _existing(files))
    unreadable = [fault.path or "" for stream in streams for fault in stream.faults]
    broken = [broken_link.path for stream in streams for broken_link in breaks_in(stream)]
    return unreadable, broken


def _existing(files: Versions) -> Versions:
    return {path: version for path, version in files.items() if version != ABSENT}
