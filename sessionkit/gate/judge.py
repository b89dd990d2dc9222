"""Gathering what the rules need about an update, and giving their verdict."""

from collections.abc import Callable
from functools import cache
from typing import Literal

from msgspec.structs import replace

from sessionkit.checks.process import Progress
from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.facts import Facts
from sessionkit.discipline.fingerprints import ABSENT, is_regular_file, object_id
from sessionkit.discipline.layout import POLICY_FILES, folder_of, is_record
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.problems import Problem
from sessionkit.discipline.rules.commands import (
    WEAKENED,
)
from sessionkit.discipline.steering import WORKFLOWS
from sessionkit.discipline.verdict import Verdict, verdict_on
from sessionkit.gate import reverts
from sessionkit.gate.assessment import assess
from sessionkit.gate.change import Change
from sessionkit.gate.commands import commands_due, with_results
from sessionkit.gate.proofs import weakenings_of
from sessionkit.gate.records import buried_edits, followed_by, lost_approvals, lost_findings, touched_by
from sessionkit.gate.remnants import without_picked
from sessionkit.gate.repeats import repeats_in
from sessionkit.gate.updates import Update
from sessionkit.git.repository import Repository
from sessionkit.store.branches import Branches
from sessionkit.store.policy import PolicyFile, policy_at

_CALLS_THE_GATE = (*WORKFLOWS, ".pre-commit-config.yaml")
# One more source of records. It is given the facts of a change, and returns them with its own added.
Source = Callable[[Change, Facts], Facts]


def judge(
    repo: Repository,
    update: Update,
    *,
    commands: Literal["all", "unless-refused", "none"] = "all",
    progress: Progress | None = None,
    change: Change | None = None,
    source: Source | None = None,
    is_preview: bool = False,
) -> Verdict:
    """Judge an update. This is every host's way in. Raises SessionkitError if it cannot judge.

    A preview of a merge, like a push, takes a command's earlier pass on the same files.
    """
    change = change or update.change(repo)
    in_force = change.base_policy() or _inherited(repo, update)
    if in_force is None:
        return _first_policy(change, update, source)
    if update.purpose == "push" and update.base and change.start is None and not policy_at(repo, update.head):
        remark = (
            f"This branch shares no history with {update.target}, so it is not judged until it is merged."
        )
        return verdict_on(Facts(policy=in_force.policy), update.target, (remark,))
    facts = _facts(change, update, in_force, source)
    due = commands_due(repo, update, facts)
    if not due:
        return verdict_on(facts, update.target)
    if commands == "none":
        return verdict_on(facts, update.target, (f"Not run here: {', '.join(each.name for each in due)}.",))
    if commands == "unless-refused" and not (verdict := verdict_on(facts, update.target)).passes:
        return verdict
    is_push = update.purpose == "push"
    facts = with_results(change, update, facts, due, progress, takes_earlier_passes=is_push or is_preview)
    if is_push or update.trial_merge or all(map(is_record, change.base_edits)):
        return verdict_on(facts, update.target)
    remark = (
        f"{update.target} has moved on. The commands ran on this branch, so the merge itself was not tested."
    )
    return verdict_on(facts, update.target, (remark,))


def _inherited(repo: Repository, update: Update) -> PolicyFile | None:
    branches = Branches(repo)
    branches.fetch_protected()
    return branches.policy_inherited(update.target, update.head) if update.base else None


def _first_policy(change: Change, update: Update, source: Source | None) -> Verdict:
    first = policy_at(change.repo, update.head)
    if first is None:
        raise SessionkitError(
            f"Neither {update.target} nor this change has a committed policy. Write one, and commit it:",
            Cure("sessionkit init"),
        )
    if source and (unruled := source(change, Facts(policy=Policy()))).forge.lacks_approval:
        return verdict_on(unruled, update.target)  # The policy that a stranger brings cannot excuse them.
    touched = touched_by(change.repo, change.base, change.start, change.record_edits)
    broken = tuple(stream for stream in touched.streams if stream.faults)
    remark = (
        f"This change gives {update.target} its first policy. The gate applies it from the next change on."
    )
    return verdict_on(
        Facts(policy=first.policy, streams=broken, faults=first.problems),
        update.target,
        () if first.problems else (remark,),
    )


def _facts(change: Change, update: Update, in_force: PolicyFile, source: Source | None) -> Facts:
    repo, policy = change.repo, in_force.policy
    touched = touched_by(repo, change.base, change.start, change.record_edits, change.base_records())
    branches = cache(lambda: Branches(repo))
    touched = without_picked(touched, policy, update.target, branches)
    facts = Facts(
        policy=policy,
        purpose=update.purpose,
        wants_warnings=not change.is_past,
        is_wip=update.purpose == "push" and update.branch is not None and policy.takes_wip(update.branch),
        streams=touched.streams,
        landed=touched.landed,
        followed=followed_by(repo, change.base, touched.streams),
        mailmap=change.base_mailmap(),
        changed=tuple(change.edits),
        new_records=frozenset(edit.path for edit in change.record_edits if edit.old == ABSENT),
        gate_files=_gate_files(change),
        faults=_policy_faults(change, in_force),
        deletes=update.target if update.deletes else None,
    )
    if source and update.purpose == "merge":
        facts = source(change, facts)

    def other_tips() -> list[str]:
        return branches().protected_tips(policy, besides=branches().branch_in(update.target))

    facts = assess(change, facts, other_tips).facts
    coverage = facts.coverage
    undone = reverts.folders_released(change, coverage.reverted)
    undone |= {each.folder for each in facts.unpicked}
    is_weighed = update.purpose == "merge" and not coverage.reverted and facts.is_worth_finding(WEAKENED)
    weakenings = weakenings_of(repo, policy, change.edits.values()) if is_weighed else ()
    if facts.forge.is_pull_request and policy.forge.reviews and (touched.rewrites or weakenings):
        # A revert takes records and tests out with the work, and on a pull request no stream says so.
        repeats = repeats_in(change, policy)
        undone |= reverts.folders_undone_with(change, repeats.undone_paths)
        weakenings = () if repeats.new_lines == 0 else weakenings
    rewrites = [each for each in touched.rewrites if not (each.removed and folder_of(each.path) in undone)]
    rewrites += lost_findings(
        change,
        [update.previous] if update.previous else facts.forge.earlier_heads,
        touched,
        facts.forge.own_heads,
    )
    return replace(
        facts,
        rewrites=tuple({each.path: each for each in rewrites}.values()),
        weakenings=weakenings,
        lost_approvals=lost_approvals(change, update.previous),
        buried=buried_edits(change, policy, update.previous)
        if (update.purpose == "push" or update.is_direct) and facts.is_worth_finding("buried-change")
        else (),
    )


def _policy_faults(change: Change, in_force: PolicyFile) -> tuple[Problem, ...]:
    """A change answers for the policy that it leaves behind."""
    if not change.edits.keys() & set(POLICY_FILES):
        return in_force.problems
    proposed = policy_at(change.repo, change.head)
    return proposed.problems if proposed else ()


def _gate_files(change: Change) -> tuple[str, ...]:
    blobs = {
        path: [object_id(version) for version in (edit.old, edit.new) if is_regular_file(version)]
        for path, edit in change.edits.items()
        if path.startswith(_CALLS_THE_GATE)
    }
    contents = change.repo.objects(blob for each in blobs.values() for blob in each)
    calling = {blob for blob, content in contents.items() if b"sessionkit" in content}
    return tuple(sorted(path for path in blobs if "sessionkit" in path or calling & set(blobs[path])))
