"""This module recognises a stream of which only some records are here, for an innocent reason.

`claim --amend` puts some of a stream's records into a commit of its work. A cherry-pick of that commit then
brings only those records, and a revert takes only those away. What is left looks like a damaged stream. It
is harmless if it is a part of a finished stream, which another protected branch or an earlier commit has.
"""

from collections.abc import Callable, Iterable, Sequence

from sessionkit.discipline.fingerprints import ABSENT, Fingerprint
from sessionkit.discipline.layout import folder_of, is_record
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.stream import Stream
from sessionkit.gate.records import Touched, is_whole_and_finished
from sessionkit.git.history import commit_ids, edits_of_commits
from sessionkit.git.repository import Repository
from sessionkit.store.branches import Branches
from sessionkit.store.streams import is_part_of, streams_at

_COMMITS_SEARCHED = 20  # Of those that changed the stream's folder.


def is_part_of_finished_stream(branches: Branches, policy: Policy, commit: str, stream: Stream) -> bool:
    """Return whether a stream that is not whole in `commit` is just a part of a finished one.

    The finished one is looked for on the protected branches, and before each revert in the commit's history.
    """
    repo = branches.repo
    recent_commits = commit_ids(repo, [commit], under=[stream.folder], most=_COMMITS_SEARCHED)
    before_reverts = [
        f"{commit_id}^"
        for commit_id, edits in edits_of_commits(repo, recent_commits, ()).items()
        if records_removed_with_work(edits, stream.folder)
    ]
    return _is_finished_at_any(repo, [*branches.protected_tips(policy), *before_reverts], stream)


def without_cherry_picked_parts(
    touched: Touched, policy: Policy, target: str, branches: Callable[[], Branches]
) -> Touched:
    """Return `touched` without the parts of streams that have landed on another protected branch.

    A cherry-pick brought those parts, and they claim nothing here. `branches` is called only if needed.
    """
    unfinished = [stream for stream in touched.streams if not is_whole_and_finished(stream)]
    if not unfinished or policy.protect == (target,):
        return touched
    snapshot = branches()
    other_tips = snapshot.protected_tips(policy, besides=snapshot.branch_in(target))
    picked = {
        stream.folder for stream in unfinished if _is_finished_at_any(snapshot.repo, other_tips, stream)
    }
    return touched._replace(
        streams=tuple(stream for stream in touched.streams if stream.folder not in picked)
    )


def records_removed_with_work(commit_edits: Sequence[Fingerprint], folder: str) -> list[str]:
    """Return the files that one commit removes from a stream's folder, or none if it changes only records."""
    if all(is_record(edit.path) for edit in commit_edits):
        return []
    return [edit.path for edit in commit_edits if edit.new == ABSENT and folder_of(edit.path) == folder]


def _is_finished_at_any(repo: Repository, revisions: Iterable[str], part: Stream) -> bool:
    """Return whether one of the revisions has a finished stream of which this one is a part."""
    return any(
        is_whole_and_finished(stream) and is_part_of(part, stream)
        for revision in revisions
        for stream in streams_at(repo, revision, [part.folder])
    )
