"""The commit hook's question: does what is staged break something that was sound?"""

from dataclasses import replace

from sessionkit.discipline.case import Case
from sessionkit.discipline.errors import Refused, SessionkitError
from sessionkit.discipline.fingerprints import ABSENT, Fingerprint
from sessionkit.discipline.layout import POLICY_FILES, STREAMS, is_record
from sessionkit.discipline.ledger import Opening
from sessionkit.discipline.modes import MODES
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.problems import Problem
from sessionkit.discipline.read_only import may_change
from sessionkit.discipline.rules import problems_in
from sessionkit.discipline.stream import Session
from sessionkit.discipline.verdict import Verdict, verdict_on
from sessionkit.gate.branch import Branch
from sessionkit.gate.touched import Touched, touched_by
from sessionkit.store.git import Repository
from sessionkit.store.people import identity
from sessionkit.store.policies import policy_among
from sessionkit.store.sessions import local_sessions
from sessionkit.store.streams import read_records
from sessionkit.store.trees import applied, differences, staged, versions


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
        return verdict_on(Case(policy=policy or Policy(), faults=faults))
    trespass = tuple(_trespass(branch, edits, context))
    if not any(is_record(edit.path) for edit in edits):
        return verdict_on(Case(policy=policy, faults=faults, trespass=trespass))
    before = touched_by(
        repo, branch.base, branch.start, differences(repo, branch.start, branch.head, STREAMS)
    )
    known = {problem.identity for problem in problems_in(_case(branch, before))}
    verdict = verdict_on(replace(_case(branch, branch.touched), faults=faults, trespass=trespass))
    problems = tuple(problem for problem in verdict.problems if problem.identity not in known)
    return replace(
        verdict, problems=problems, notices=(), would_refuse=verdict.would_refuse and bool(problems)
    )


def _policy(branch: Branch) -> Policy | None:
    """None where there is no valid one, so that a commit can still bring or repair it."""
    try:
        return branch.policy
    except (Refused, SessionkitError):
        return None


def _case(branch: Branch, touched: Touched) -> Case:
    return replace(branch.case(*touched.streams, landed=touched.landed), rewrites=touched.rewrites)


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
