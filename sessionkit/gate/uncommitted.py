"""Judging what is not committed yet: the index for the commit hook, and the work tree for `check`."""

from msgspec.structs import replace

from sessionkit.discipline.errors import Refused, SessionkitError
from sessionkit.discipline.facts import Facts
from sessionkit.discipline.fingerprints import ABSENT, Fingerprint
from sessionkit.discipline.fold import has_finished
from sessionkit.discipline.integrity import is_whole
from sessionkit.discipline.layout import POLICY_FILES, STREAMS, folder_of, is_record
from sessionkit.discipline.ledger import Opening
from sessionkit.discipline.modes import MODES, may_change
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.problems import Problem
from sessionkit.discipline.rules import problems_in
from sessionkit.discipline.stream import Session
from sessionkit.discipline.verdict import Verdict, verdict_on
from sessionkit.gate import reverts
from sessionkit.gate.branch import Branch, no_policy
from sessionkit.gate.records import Touched, touched_by
from sessionkit.gate.remnants import is_remnant
from sessionkit.git.config import identity
from sessionkit.git.repository import Repository
from sessionkit.git.trees import applied, differences, staged, versions
from sessionkit.local.sessions import local_sessions
from sessionkit.store.policy import policy_among, policy_in_work_tree
from sessionkit.store.streams import read_records, read_streams, record_files
from sessionkit.store.transaction import unstaged_records


def judge_staged(repo: Repository, context: str | None = None) -> Verdict:
    """`context` is the agent's that commits, if it is one."""
    head = repo.commit("HEAD")
    edits = staged(repo, head)
    faults = _policy_faults(repo, head, edits)
    branch = Branch(repo)
    policy = _policy(branch) if head else None
    # What git is replaying was judged when it was written.
    if policy is None or repo.operation_in_progress():
        files = {edit.path: edit.new for edit in edits if is_record(edit.path) and edit.new != ABSENT}
        faults += tuple(
            problem for document in read_records(repo, files).values() for problem in document.problems
        )
        return verdict_on(Facts(policy=policy or Policy(), faults=faults))
    trespass = tuple(_trespass(branch, edits, context))
    if not any(is_record(edit.path) for edit in edits):
        return verdict_on(Facts(policy=policy, faults=faults, trespass=trespass))
    before = touched_by(
        repo, branch.base, branch.start, differences(repo, branch.start, branch.head, STREAMS)
    )
    known = {problem.identity for problem in problems_in(_facts(branch, before))}
    verdict = verdict_on(replace(_facts(branch, branch.touched), faults=faults, trespass=trespass))
    problems = tuple(problem for problem in verdict.problems if problem.identity not in known)
    return replace(
        verdict, problems=problems, notices=(), would_refuse=verdict.would_refuse and bool(problems)
    )


def judge_records(repo: Repository, paths: tuple[str, ...] = ()) -> Verdict:
    """The policy and every stream, or only the streams that hold these paths."""
    branch, own = Branch(repo), policy_in_work_tree(repo)
    faults = own.problems if own else ()
    if own and repo.commit("HEAD") is None:
        return verdict_on(Facts(policy=own.policy, faults=faults))
    in_force = branch.branches.policy_in_force(branch.base) or own
    if in_force is None:
        raise no_policy()
    branch.policy = in_force.policy  # An invalid one must not hide what else is wrong.
    return verdict_on(replace(records_facts(branch, paths), faults=faults))


def records_facts(branch: Branch, paths: tuple[str, ...] = ()) -> Facts:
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
    others = [
        each
        for each in others
        if is_whole(each) or not is_remnant(branch.branches, branch.policy, branch.head, each)
    ]
    final = {stream.folder for stream in others if not is_whole(stream) or has_finished(stream)}
    facts = branch.facts(
        *touched.streams,
        *(stream for stream in others if stream.folder not in final),
        landed=(*touched.landed, *(stream for stream in others if stream.folder in final)),
    )
    undone = _reverted(branch, facts) if any(rewrite.removed for rewrite in touched.rewrites) else set()
    return replace(
        facts, rewrites=tuple(each for each in touched.rewrites if folder_of(each.path) not in undone)
    )


def _policy(branch: Branch) -> Policy | None:
    """None where there is no valid one, so that a commit can still bring or repair it."""
    try:
        return branch.policy
    except (Refused, SessionkitError):
        return None


def _facts(branch: Branch, touched: Touched) -> Facts:
    return replace(branch.facts(*touched.streams, landed=touched.landed), rewrites=touched.rewrites)


def _policy_faults(repo: Repository, head: str | None, edits: list[Fingerprint]) -> tuple[Problem, ...]:
    changed = [edit for edit in edits if edit.path in POLICY_FILES]
    if not changed:
        return ()
    found = policy_among(repo, applied(versions(repo, head, *POLICY_FILES) if head else {}, changed))
    return found.problems if found else ()


def _trespass(branch: Branch, edits: list[Fingerprint], context: str | None) -> list[tuple[Session, str]]:
    governed = [edit.path for edit in edits if branch.policy.governs(edit.path)]
    streams = {stream.folder: stream for stream in branch.touched.streams} if governed else {}
    found = []
    for local in local_sessions(branch.repo):
        mode = next(mode for mode in MODES if mode == local.mode)
        is_mine = local.by == identity(branch.repo) and (
            None in (context, local.context) or context == local.context
        )
        if not (MODES[mode].read_only and local.folder in streams and is_mine):
            continue
        recorded = streams[local.folder].session(local.id)
        session = recorded or Session(mode, Opening(session=local.id, mode=mode, by=local.by), (), None, True)
        found += [(session, path) for path in governed if session.is_open and not may_change(mode, path)]
    return found


def _reverted(branch: Branch, facts: Facts) -> set[str]:
    exact = branch.assessed(facts.streams).coverage.reverted
    return reverts.folders_released(branch.change, exact)
