"""What is left of a finished stream where `claim --amend` put some of its records into commits of its work.

A cherry-pick of those commits brings only such records, and a revert takes only those away.
"""

from collections.abc import Callable, Sequence

from sessionkit.discipline.fingerprints import ABSENT, Fingerprint
from sessionkit.discipline.fold import position
from sessionkit.discipline.integrity import is_whole
from sessionkit.discipline.layout import folder_of, is_record
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.stream import Stream
from sessionkit.gate.records import Touched
from sessionkit.git.history import commit_ids, edits_of_commits
from sessionkit.store.branches import Branches
from sessionkit.store.streams import is_part_of, streams_at

_MOST_COMMITS = 20


def is_remnant(branches: Branches, policy: Policy, commit: str, stream: Stream) -> bool:
    """For a stream that is not whole as the commit has it. Then nothing is wrong with it."""
    repo = branches.repo
    last = commit_ids(repo, [commit], under=[stream.folder], most=_MOST_COMMITS)
    reverts = [
        f"{name}^"
        for name, edits in edits_of_commits(repo, last, ()).items()
        if went_with_work(edits, stream.folder)
    ]
    return any(
        is_whole(whole) and position(whole).is_finished and is_part_of(stream, whole)
        for place in (*branches.protected_tips(policy), *reverts)
        for whole in streams_at(repo, place, [stream.folder])
    )


def without_picked(
    touched: Touched, policy: Policy, target: str, branches: Callable[[], Branches]
) -> Touched:
    """Less the parts of streams that have landed on another protected branch. They claim nothing here."""
    parts = [each for each in touched.streams if not is_whole(each) or not position(each).is_finished]
    if not parts or policy.protect == (target,):
        return touched
    picked = {
        whole.folder
        for tip in branches().protected_tips(policy, besides=branches().branch_in(target))
        for part in parts
        for whole in streams_at(branches().repo, tip, [part.folder])
        if is_whole(whole) and position(whole).is_finished and is_part_of(part, whole)
    }
    return touched._replace(streams=tuple(each for each in touched.streams if each.folder not in picked))


def went_with_work(edits: Sequence[Fingerprint], folder: str) -> list[str]:
    """The stream's files that one commit removes, if it changes more than records."""
    has_work = not all(is_record(edit.path) for edit in edits)
    return [edit.path for edit in edits if has_work and edit.new == ABSENT and folder_of(edit.path) == folder]
