"""This module is the gate itself: it gathers what the rules need about an update, and gives their verdict."""

from collections.abc import Callable
from functools import cache
from typing import Literal

from msgspec.structs import replace

from sessionkit.checks.process import Progress
from sessionkit.discipline.commands import Command
from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.facts import Facts
from sessionkit.discipline.fingerprints import ABSENT, is_regular_file, object_id
from sessionkit.discipline.fold import override_of, position
from sessionkit.discipline.layout import POLICY_FILES, folder_of, is_record
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.problems import Problem
from sessionkit.discipline.rules.commands import WEAKENED
from sessionkit.discipline.steering import WORKFLOWS
from sessionkit.discipline.verdict import Verdict, verdict_on
from sessionkit.gate import reverts
from sessionkit.gate.assessment import assess
from sessionkit.gate.change import Change
from sessionkit.gate.commands import commands_due, with_results
from sessionkit.gate.partial_streams import without_cherry_picked_parts
from sessionkit.gate.proofs import weakenings_of
from sessionkit.gate.records import (
    Touched,
    buried_edits,
    followed_by,
    lost_approvals,
    lost_findings,
    touched_by,
)
from sessionkit.gate.repeats import repeats_in
from sessionkit.gate.updates import Update
from sessionkit.git.repository import Repository
from sessionkit.store.branches import Branches
from sessionkit.store.owners import with_owners
from sessionkit.store.policy import PolicyFile, policy_at

_MAY_CALL_THE_GATE = (*WORKFLOWS, ".pre-commit-config.yaml")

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
    is_unattended: bool = False,
    listing_seconds: float = 0,
) -> Verdict:
    """Return the verdict on an update. Every host calls this. Raises SessionkitError if it cannot judge.

    `commands` says when the checkers and contracts are run. `change` stands in for the update's own, if the
    caller has it already. `source` adds records that git does not have, such as a forge's reviews. If it
    `is_unattended`, as for `run`, no command runs in the user's work tree, and as for a push, an earlier pass
    on the same files will do. A proof goes on for `listing_seconds`, to list the lines that no test notices.
    """
    change = change or update.change(repo)
    in_force = change.base_policy() or _inherited_policy(repo, update)
    if in_force is None:
        return _judge_first_policy(change, update, source)
    if _is_push_of_unrelated_branch(change, update):
        remark = (
            f"This branch shares no history with {update.target}, so it is not judged until it is merged."
        )
        return verdict_on(Facts(policy=in_force.policy), update.target, (remark,))

    facts = _gather_facts(change, update, in_force, source)
    due = commands_due(repo, update, facts)
    if not due:
        return verdict_on(facts, update.target)
    if commands == "none":
        return verdict_on(facts, update.target, (_not_run(due),))
    if commands == "unless-refused":
        without_commands = verdict_on(facts, update.target)
        if not without_commands.passes:
            return without_commands

    takes_earlier_passes = update.purpose == "push" or is_unattended
    facts = with_results(
        change,
        update,
        facts,
        due,
        progress,
        takes_earlier_passes=takes_earlier_passes,
        keeps_apart=is_unattended,
        listing_seconds=listing_seconds,
    )
    return verdict_on(facts, update.target, _remarks_on_what_was_tested(change, update))


def _inherited_policy(repo: Repository, update: Update) -> PolicyFile | None:
    """Return the default branch's policy, for a target that has none of its own, or else None."""
    branches = Branches(repo)
    branches.fetch_protected()
    return branches.policy_inherited(update.target, update.head) if update.base else None


def _judge_first_policy(change: Change, update: Update, source: Source | None) -> Verdict:
    """Return the verdict where no policy is in force yet. The change must bring one, and valid records."""
    proposed = policy_at(change.repo, update.head)
    if proposed is None:
        raise SessionkitError(
            f"Neither {update.target} nor this change has a committed policy. Write one, and commit it:",
            Cure("sessionkit init"),
        )
    if source:
        # The policy that a stranger brings cannot excuse them, so the default one decides this.
        under_defaults = source(change, Facts(policy=Policy()))
        if under_defaults.forge.lacks_approval:
            return verdict_on(under_defaults, update.target)

    touched = touched_by(change.repo, change.base, change.start, change.record_edits)
    unreadable = tuple(stream for stream in touched.streams if stream.faults)
    facts = Facts(policy=proposed.policy, streams=unreadable, faults=proposed.problems)
    if proposed.problems:
        return verdict_on(facts, update.target)
    remark = (
        f"This change gives {update.target} its first policy. The gate applies it from the next change on."
    )
    return verdict_on(facts, update.target, (remark,))


def _is_push_of_unrelated_branch(change: Change, update: Update) -> bool:
    """Return whether a branch such as `gh-pages` is pushed, with none of the base's history and no policy."""
    if update.purpose != "push" or not update.base:
        return False
    return change.start is None and not policy_at(change.repo, update.head)


def _not_run(commands: list[Command]) -> str:
    return f"Not run here: {', '.join(command.name for command in commands)}."


def _remarks_on_what_was_tested(change: Change, update: Update) -> tuple[str, ...]:
    """Return a remark if the commands ran on other files than the merge will have, and else none."""
    if update.purpose == "push" or update.trial_merge or all(map(is_record, change.base_edits)):
        return ()
    return (
        f"{update.target} has moved on. The commands ran on this branch, so the merge itself was not tested.",
    )


def _gather_facts(change: Change, update: Update, in_force: PolicyFile, source: Source | None) -> Facts:
    """Return all the facts about an update, except what its commands will show."""
    repo, policy = change.repo, in_force.policy
    branches = cache(lambda: Branches(repo))  # Most changes never need the other branches.

    def other_tips() -> list[str]:
        return branches().protected_tips(policy, besides=branches().branch_in(update.target))

    touched = touched_by(repo, change.base, change.start, change.record_edits)
    touched = without_cherry_picked_parts(touched, policy, update.target, branches)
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
        gate_files=_files_calling_the_gate(change),
        faults=_policy_faults(change, in_force),
        deletes=update.target if update.deletes else None,
    )
    if source and update.purpose == "merge":
        facts = source(change, facts)
    facts = assess(change, facts, other_tips).facts
    facts = replace(facts, faults=(*facts.faults, *_faults_of_owners(change, facts)))
    facts = _with_losses(change, update, facts, touched)

    is_pushed = update.purpose == "push" or update.is_direct
    if is_pushed and facts.is_worth_finding("buried-change"):
        facts = replace(facts, edits_in_record_commits=buried_edits(change, policy, update.previous))
    return facts


def _with_losses(change: Change, update: Update, facts: Facts, touched: Touched) -> Facts:
    """Return the facts, with the records that the change rewrites or loses and the tests that it weakens.

    A revert may take out the records and the tests that came with the work.
    """
    policy, reverted = facts.policy, facts.coverage.reverted
    released_folders = reverts.folders_released(change, reverted)
    released_folders |= {stream.folder for stream in facts.reverted_backports}
    looks_at_tests = update.purpose == "merge" and not reverted and facts.is_worth_finding(WEAKENED)
    weakenings = weakenings_of(change.repo, policy, change.edits.values()) if looks_at_tests else ()

    if facts.forge.is_pull_request and policy.forge.reviews and (touched.rewrites or weakenings):
        # On a pull request no stream says that the change is a revert, so its content has to.
        repeats = repeats_in(change, policy)
        released_folders |= reverts.folders_undone_with(change, repeats.undone_paths)
        if repeats.new_lines == 0:
            weakenings = ()

    rewrites = [
        rewrite
        for rewrite in touched.rewrites
        if not (rewrite.removed and folder_of(rewrite.path) in released_folders)
    ]
    earlier_heads = [update.previous] if update.previous else facts.forge.earlier_heads
    rewrites += lost_findings(change, earlier_heads, touched, facts.forge.own_heads)
    one_for_each_path = {rewrite.path: rewrite for rewrite in rewrites}
    return replace(
        facts,
        rewrites=tuple(one_for_each_path.values()),
        weakenings=weakenings,
        lost_approvals=lost_approvals(change, update.previous),
    )


def _policy_faults(change: Change, in_force: PolicyFile) -> tuple[Problem, ...]:
    """Return what is wrong with the policy that the change leaves behind: its own, or else the base's."""
    if change.edits.keys().isdisjoint(POLICY_FILES):
        return in_force.problems
    proposed = policy_at(change.repo, change.head)
    return proposed.problems if proposed else ()


def _faults_of_owners(change: Change, facts: Facts) -> list[Problem]:
    """Return a problem for each unreadable line of CODEOWNERS, since it may be meant for this change.

    The base's file counts, unless the change does nothing but mend it or is overridden. The head's counts if
    the change edits it or the policy.
    """
    owners = facts.policy.owners
    if facts.purpose != "merge":
        return []
    files = []
    is_overridden = any(override_of(stream, position(stream).claims) for stream in facts.active)
    if owners and not is_overridden and not all(map(facts.policy.is_own_file, change.edits)):
        files.append(owners)
    if any(map(facts.policy.is_own_file, change.edits)) and (proposed := policy_at(change.repo, change.head)):
        dialect = owners.dialect if owners else facts.forge.dialect
        files += filter(None, [with_owners(change.repo, change.head, proposed.policy, dialect).owners])
    advice = "Correct it, in a change that does nothing else. About this rule:"
    fix = Cure("sessionkit explain invalid-record")
    problems = [
        Problem("invalid-record", cause, fix, advice, path=file.path, line=number)
        for file in files
        for number, cause in file.unreadable
    ]
    return list(dict.fromkeys(problems))


def _files_calling_the_gate(change: Change) -> tuple[str, ...]:
    """Return the changed workflows and hook settings that name sessionkit, in their path or either text."""
    blobs_by_path = {
        path: [object_id(version) for version in (edit.old, edit.new) if is_regular_file(version)]
        for path, edit in change.edits.items()
        if path.startswith(_MAY_CALL_THE_GATE)
    }
    contents = change.repo.objects(blob for blobs in blobs_by_path.values() for blob in blobs)
    naming_it = {blob for blob, content in contents.items() if b"sessionkit" in content}
    paths = [path for path, blobs in blobs_by_path.items() if "sessionkit" in path or naming_it & set(blobs)]
    return tuple(sorted(paths))
