"""The records that local and remote-tracking branches hold and protected branches do not."""

from sessionkit.discipline.layout import STREAMS, folder_of, is_record
from sessionkit.git.history import commit_ids, edits_of_commits
from sessionkit.git.repository import Repository
from sessionkit.local.cache import Cache
from sessionkit.store.streams import record_files

_Own = tuple[list[str], dict[str, str]]  # A branch's commits of records, and the files of their streams.


def records_added(repo: Repository, commits: set[str], landed: set[str]) -> dict[str, dict[str, str]]:
    """For each commit, the files of every stream that it has changed since it left the `landed` commits."""
    kept = Cache(repo, "branches", "2")
    entry: tuple[list[str], dict[str, _Own]] = kept.get("00added") or ([], {})
    before, known = entry
    if known and set(before) != landed:
        known = _still_true(repo, known, set(before), landed)
    found = {commit: known.get(commit) or _own(repo, commit, landed) for commit in commits - landed}
    if entry[0] != sorted(landed) or found.keys() != entry[1].keys():
        kept.put("00added", [sorted(landed), found])
    return {commit: files for commit, (_, files) in found.items()}


def _own(repo: Repository, commit: str, landed: set[str]) -> _Own:
    edits = edits_of_commits(repo, commit_ids(repo, [commit], landed), (STREAMS,))
    folders = {folder_of(edit.path) for each in edits.values() for edit in each if is_record(edit.path)}
    return list(edits), record_files(repo, commit, folders)


def _still_true(repo: Repository, known: dict[str, _Own], before: set[str], now: set[str]) -> dict[str, _Own]:
    if not all(map(repo.commit, before)) or commit_ids(repo, before, now, most=1):
        return {}
    gained = set(commit_ids(repo, now, before))
    return {commit: own for commit, own in known.items() if gained.isdisjoint(own[0])}
