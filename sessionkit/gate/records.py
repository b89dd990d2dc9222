"""Judging the records as the work tree has them, without the change."""

from dataclasses import replace

from sessionkit.discipline.case import Case
from sessionkit.discipline.fingerprints import ABSENT, Fingerprint
from sessionkit.discipline.fold import has_finished
from sessionkit.discipline.integrity import is_whole
from sessionkit.discipline.layout import STREAMS, folder_of
from sessionkit.discipline.verdict import Verdict, verdict_on
from sessionkit.gate import reverts
from sessionkit.gate.branch import Branch, no_policy
from sessionkit.gate.coverage import cover
from sessionkit.gate.touched import touched_by
from sessionkit.store.git import Repository
from sessionkit.store.policies import policy_in_work_tree
from sessionkit.store.streams import read_streams, record_files
from sessionkit.store.trees import staged
from sessionkit.store.work_files import unstaged_records


def judge_records(repo: Repository, paths: tuple[str, ...] = ()) -> Verdict:
    """The policy and every stream, or only the streams that hold these paths."""
    branch, own = Branch(repo), policy_in_work_tree(repo)
    faults = own.problems if own else ()
    if own and repo.commit("HEAD") is None:
        return verdict_on(Case(policy=own.policy, faults=faults))
    in_force = branch.branches.policy_of(branch.base) or branch.branches.policy_file or own
    if in_force is None:
        raise no_policy()
    branch.policy = in_force.policy  # An invalid one must not hide what else is wrong.
    return verdict_on(replace(records_case(branch, paths), faults=faults))


def records_case(branch: Branch, paths: tuple[str, ...] = ()) -> Case:
    repo, folders = branch.repo, {folder_of(path) for path in paths}
    edits = {edit.path: edit for edit in staged(repo, branch.start, STREAMS)}
    edits |= {path: Fingerprint(path, ABSENT, version) for path, version in unstaged_records(repo).items()}
    touched = touched_by(
        repo,
        branch.base,
        branch.start,
        [edit for path, edit in edits.items() if not folders or folder_of(path) in folders],
    )
    changed = {folder_of(path) for path in edits}
    files = record_files(repo, branch.start, folders or [STREAMS])
    others = read_streams(
        repo, {path: version for path, version in files.items() if folder_of(path) not in changed}
    )
    final = {stream.folder for stream in others if not is_whole(stream) or has_finished(stream)}
    case = branch.case(
        *touched.streams,
        *(stream for stream in others if stream.folder not in final),
        landed=(*touched.landed, *(stream for stream in others if stream.folder in final)),
    )
    undone = _reverted(branch, case) if any(rewrite.removed for rewrite in touched.rewrites) else set()
    return replace(
        case, rewrites=tuple(each for each in touched.rewrites if folder_of(each.path) not in undone)
    )


def _reverted(branch: Branch, case: Case) -> set[str]:
    undone = reverts.with_records_removed(branch.change)
    exact = cover(branch.change, case.policy, case.active, undone=undone).reverted
    return reverts.folders_released(branch.change, exact)
