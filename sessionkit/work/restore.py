"""Putting back records that were edited or removed."""

from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.fingerprints import ABSENT, is_regular_file
from sessionkit.discipline.integrity import breaks_in, is_whole
from sessionkit.discipline.layout import STREAMS, folder_of
from sessionkit.gate.records import lost_findings
from sessionkit.gate.uncommitted import records_facts
from sessionkit.gate.updates import commit_named
from sessionkit.git.history import commits_ever
from sessionkit.git.remotes import merge_base
from sessionkit.git.repository import Repository
from sessionkit.git.trees import applied, differences, staged
from sessionkit.local.journal import unfinished_repair
from sessionkit.store import transaction
from sessionkit.store.streams import is_from_a_newer_release, read_records, read_streams, record_files
from sessionkit.store.transaction import unstaged_records
from sessionkit.work.workspace import Workspace


def restore(workspace: Workspace, source: str | None) -> dict[str, str]:
    """Commits the repair, and returns each changed path with the version that it now has."""
    repo = workspace.repo
    if changes := unfinished_repair(repo, workspace.head):
        transaction.put_back(repo, workspace.head, changes, commits=workspace.commits)
        return changes
    now = {edit.path: edit.new for edit in staged(repo, workspace.head, STREAMS)} | unstaged_records(repo)
    facts = records_facts(workspace)
    faults = (fault for stream in (*facts.streams, *facts.landed) for fault in stream.faults)
    if newer := next(filter(is_from_a_newer_release, faults), None):
        raise SessionkitError(f"{newer.path} may well be sound, so nothing was touched. {newer.message}")
    wanted = _as_in(workspace, commit_named(repo, source)) if source else {}
    for rewrite in (*facts.rewrites, *lost_findings(workspace.change, (), workspace.touched)):
        wanted |= record_files(repo, rewrite.source, [folder_of(rewrite.path)])
    broken = {stream.folder for stream in (*facts.streams, *facts.landed) if not is_whole(stream)}
    folders = broken | set(map(folder_of, wanted))
    committed = record_files(repo, workspace.head, folders)
    present = {path: version for path, version in (committed | now).items() if folder_of(path) in folders}
    for folder in broken:
        files = {path: version for path, version in (present | wanted).items() if folder_of(path) == folder}
        wanted |= _repaired(repo, folder, files)
    changes = {path: version for path, version in wanted.items() if version != present.get(path, ABSENT)}
    if lost := [path for path, version in changes.items() if version == ABSENT and path not in committed]:
        raise SessionkitError(
            f"{lost[0]} was never committed, so there is nothing to put back. Move it away."
        )
    transaction.put_back(repo, workspace.head, changes, commits=workspace.commits)
    return changes


def _as_in(workspace: Workspace, source: str) -> dict[str, str]:
    """The source's records that are lost or altered, in the streams that this branch has a hand in."""
    repo = workspace.repo
    edits = [edit for edit in differences(repo, source, workspace.head, STREAMS) if edit.old != ABSENT]
    shared = merge_base(repo, source, workspace.base)
    own = {folder_of(edit.path) for edit in differences(repo, shared, source, STREAMS)}
    own |= {folder_of(edit.path) for edit in workspace.change.record_edits}
    if repo.is_ancestor(workspace.head, source):  # A rewind.
        own |= {folder_of(edit.path) for edit in edits}
    return {edit.path: edit.old for edit in edits if folder_of(edit.path) in own}


def _repaired(repo: Repository, folder: str, files: dict[str, str]) -> dict[str, str]:
    """The versions, of all that this clone has seen, that make the stream whole. Or else fewer files."""
    seen: dict[str, list[str]] = {}
    for commit in commits_ever(repo, folder):
        for edit in commit.edits:
            if (
                is_regular_file(edit.new)
                and not read_records(repo, {edit.path: edit.new})[edit.path].problems
            ):
                seen.setdefault(edit.path, []).append(edit.new)
    files = dict(files)
    # Nothing shows that a change is for the better until every file can be read.
    unreadable = [path for path, document in read_records(repo, _present(files)).items() if document.problems]
    files |= {path: seen.get(path, [ABSENT])[0] for path in unreadable}
    while damage := _damage(repo, files):
        missing = {path: seen[path][0] for path in seen if files.get(path, ABSENT) == ABSENT}
        tries = [{path: version} for path in seen for version in seen[path]] + [missing]
        best = min(tries, key=lambda change: len(_damage(repo, files | change)))
        if len(_damage(repo, files | best)) >= len(damage):
            return _without_damage(repo, files)
        files |= best
    return files


def _without_damage(repo: Repository, files: dict[str, str]) -> dict[str, str]:
    while damage := _damage(repo, files):
        named = [path for path in damage if files.get(path, ABSENT) != ABSENT] or list(files)
        files = files | dict.fromkeys(named, ABSENT)
    return files


def _damage(repo: Repository, files: dict[str, str]) -> list[str]:
    streams = read_streams(repo, _present(files))
    faults = [fault.path or "" for stream in streams for fault in stream.faults]
    # An unreadable file hides all of its stream's breaks, so it must weigh more than any number of them.
    return faults * 100 + [each.path for stream in streams for each in breaks_in(stream)]


def _present(files: dict[str, str]) -> dict[str, str]:
    return applied(files, [])
