"""This module judges what is not committed yet: the index for the commit hook, and the work tree for `check`.

Neither asks whether claims cover the change. That is the gate's question, at a push or a merge.
"""

from typing import cast

from msgspec.structs import replace

from sessionkit.discipline.errors import Refused, SessionkitError
from sessionkit.discipline.facts import Facts
from sessionkit.discipline.fingerprints import ABSENT, Fingerprint
from sessionkit.discipline.fold import has_finished
from sessionkit.discipline.integrity import is_whole
from sessionkit.discipline.layout import POLICY_FILES, STREAMS, folder_of, is_record
from sessionkit.discipline.ledger import Opening
from sessionkit.discipline.modes import MODES, Mode, may_change
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.problems import Problem
from sessionkit.discipline.rules import problems_in
from sessionkit.discipline.stream import Session, Stream
from sessionkit.discipline.verdict import Verdict, verdict_on
from sessionkit.gate import reverts
from sessionkit.gate.branch import Branch, no_policy
from sessionkit.gate.partial_streams import is_part_of_finished_stream
from sessionkit.gate.records import Touched, touched_by
from sessionkit.git.config import identity
from sessionkit.git.repository import Repository
from sessionkit.git.trees import applied, differences, staged, versions
from sessionkit.local.sessions import LocalSession, local_sessions
from sessionkit.store.policy import policy_among, policy_in_work_tree
from sessionkit.store.streams import read_records, read_streams, record_files
from sessionkit.store.transaction import unstaged_records


def judge_staged(repo: Repository, context: str | None = None) -> Verdict:
    """Return the verdict on the commit that is being made. `context` is that of the agent who makes it.

    It refuses an invalid policy, a new problem in the records, and code from a session that may only read.
    """
    head = repo.commit("HEAD")
    edits = staged(repo, head)
    faults = _staged_policy_faults(repo, head, edits)
    branch = Branch(repo)
    policy = _valid_policy(branch) if head else None
    # What git is replaying, as in a rebase, was judged when it was written.
    if policy is None or repo.operation_in_progress():
        faults += _staged_record_faults(repo, edits)
        return verdict_on(Facts(policy=policy or Policy(), faults=faults))

    read_only_edits = tuple(_edits_by_read_only_sessions(branch, edits, context))
    if not any(is_record(edit.path) for edit in edits):
        return verdict_on(Facts(policy=policy, faults=faults, read_only_edits=read_only_edits))

    committed_edits = differences(repo, branch.start, branch.head, STREAMS)
    committed = touched_by(repo, branch.base, branch.start, committed_edits)
    old_problems = {problem.identity for problem in problems_in(_facts_about(branch, committed))}
    verdict = verdict_on(
        replace(_facts_about(branch, branch.touched), faults=faults, read_only_edits=read_only_edits)
    )
    new_problems = tuple(problem for problem in verdict.problems if problem.identity not in old_problems)
    would_refuse = verdict.would_refuse and bool(new_problems)
    return replace(verdict, problems=new_problems, notices=(), would_refuse=would_refuse)


def judge_records(repo: Repository, paths: tuple[str, ...] = ()) -> Verdict:
    """Return the verdict on the work tree's policy and streams. With `paths`, only their streams are read.

    Raises SessionkitError if there is no policy.
    """
    branch = Branch(repo)
    in_work_tree = policy_in_work_tree(repo)
    faults = in_work_tree.problems if in_work_tree else ()
    if in_work_tree and repo.commit("HEAD") is None:
        return verdict_on(Facts(policy=in_work_tree.policy, faults=faults))
    in_force = branch.branches.policy_in_force(branch.base) or in_work_tree
    if in_force is None:
        raise no_policy()
    branch.policy = in_force.policy  # An invalid one would raise, and so hide what else is wrong.
    return verdict_on(replace(records_facts(branch, paths), faults=faults))


def records_facts(branch: Branch, paths: tuple[str, ...] = ()) -> Facts:
    """Return the facts about every stream as the work tree has it, or only about those that hold `paths`."""
    repo = branch.repo
    folders = {folder_of(path) for path in paths}
    edits = {edit.path: edit for edit in staged(repo, branch.start, STREAMS)}
    edits |= {path: Fingerprint(path, ABSENT, version) for path, version in unstaged_records(repo).items()}
    wanted_edits = [edit for path, edit in edits.items() if not folders or folder_of(path) in folders]
    touched = touched_by(repo, branch.base, branch.start, wanted_edits)

    under_way, landed = list(touched.streams), list(touched.landed)
    for stream in _untouched_streams(branch, folders, {folder_of(path) for path in edits}):
        if is_whole(stream) and not has_finished(stream):
            under_way.append(stream)
        else:
            landed.append(stream)
    facts = branch.facts(*under_way, landed=tuple(landed))

    released_folders: set[str] = set()
    if any(rewrite.removed for rewrite in touched.rewrites):
        reverted = branch.assessed(facts.streams).coverage.reverted
        released_folders = reverts.folders_released(branch.change, reverted)
    rewrites = (rewrite for rewrite in touched.rewrites if folder_of(rewrite.path) not in released_folders)
    return replace(facts, rewrites=tuple(rewrites))


def _untouched_streams(branch: Branch, folders: set[str], touched_folders: set[str]) -> list[Stream]:
    """Return the streams that the branch leaves alone, in these folders or, with none, in all.

    Harmless parts of finished streams are left out.
    """
    files = record_files(branch.repo, branch.start, folders or [STREAMS])
    untouched = {path: version for path, version in files.items() if folder_of(path) not in touched_folders}
    return [
        stream
        for stream in read_streams(branch.repo, untouched)
        if is_whole(stream)
        or not is_part_of_finished_stream(branch.branches, branch.policy, branch.head, stream)
    ]


def _valid_policy(branch: Branch) -> Policy | None:
    """Return the policy, or None where there is no valid one, so that a commit can bring or repair it."""
    try:
        return branch.policy
    except (Refused, SessionkitError):
        return None


def _facts_about(branch: Branch, touched: Touched) -> Facts:
    return replace(branch.facts(*touched.streams, landed=touched.landed), rewrites=touched.rewrites)


def _staged_policy_faults(
    repo: Repository, head: str | None, edits: list[Fingerprint]
) -> tuple[Problem, ...]:
    """Return what is wrong with the policy in the index, if the commit changes it."""
    policy_edits = [edit for edit in edits if edit.path in POLICY_FILES]
    if not policy_edits:
        return ()
    committed = versions(repo, head, *POLICY_FILES) if head else {}
    staged_policy = policy_among(repo, applied(committed, policy_edits))
    return staged_policy.problems if staged_policy else ()


def _staged_record_faults(repo: Repository, edits: list[Fingerprint]) -> tuple[Problem, ...]:
    """Return what is wrong with each staged record, taken as a file by itself."""
    files = {edit.path: edit.new for edit in edits if is_record(edit.path) and edit.new != ABSENT}
    return tuple(problem for document in read_records(repo, files).values() for problem in document.problems)


def _edits_by_read_only_sessions(
    branch: Branch, edits: list[Fingerprint], context: str | None
) -> list[tuple[Session, str]]:
    """Return each open session of the committer's with each governed path that its mode may not change."""
    governed = [edit.path for edit in edits if branch.policy.governs(edit.path)]
    if not governed:
        return []
    streams = {stream.folder: stream for stream in branch.touched.streams}
    forbidden = []
    for local in local_sessions(branch.repo):
        mode = cast(Mode, local.mode)
        if not (MODES[mode].read_only and local.folder in streams and _is_mine(branch, local, context)):
            continue
        session = streams[local.folder].session(local.id)
        if session is None:  # None of its lines is committed yet.
            opening = Opening(session=local.id, mode=mode, by=local.by)
            session = Session(mode, opening, lines=(), handoff=None, is_open=True)
        if session.is_open:
            forbidden += [(session, path) for path in governed if not may_change(mode, path)]
    return forbidden


def _is_mine(branch: Branch, session: LocalSession, context: str | None) -> bool:
    """Return whether the committer opened the session. One agent's is not another's, under the same email."""
    is_another_agents = context is not None and session.context is not None and context != session.context
    return session.by == identity(branch.repo) and not is_another_agents
