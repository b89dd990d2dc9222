"""This module gives the commands and the commit hook their view of the branch that is checked out."""

from collections.abc import Iterable
from functools import cached_property

from msgspec.structs import replace

from sessionkit.discipline.cures import NO_COMMAND, Cure
from sessionkit.discipline.errors import Refused, SessionkitError
from sessionkit.discipline.facts import Facts, person_behind
from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.layout import POLICY_FILES, STREAMS
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.stream import Stream
from sessionkit.gate.assessment import Assessment, assess
from sessionkit.gate.change import Change
from sessionkit.gate.evidence import streams_with_same_summary
from sessionkit.gate.partial_streams import without_cherry_picked_parts
from sessionkit.gate.records import Touched, followed_by, touched_by
from sessionkit.gate.updates import commit_named, target_and_base
from sessionkit.git.history import commit_ids
from sessionkit.git.repository import Repository
from sessionkit.git.trees import staged
from sessionkit.store.branches import Branches
from sessionkit.store.policy import mailmap_at, policy_in_work_tree


class Branch:
    """This is the checked-out branch, with its change, its policy and the streams that it touches.

    Each part is read when it is first needed. Code counts once it is committed, and records once they are
    staged. Making one raises SessionkitError in a bare repository.
    """

    def __init__(self, repo: Repository) -> None:
        if repo.is_bare:
            raise SessionkitError(
                "This command needs a work tree, and this is a bare repository or a git directory."
            )
        self.repo = repo
        self.is_trial = False  # In a trial, a command is checked against the rules and writes nothing.

    @cached_property
    def head(self) -> str:
        """Return the id of HEAD. Raises SessionkitError before the first commit."""
        return commit_named(self.repo, "HEAD")

    @cached_property
    def branch(self) -> str | None:
        """Return the branch's name, or None if HEAD is detached."""
        return self.branches.current

    @cached_property
    def branches(self) -> Branches:
        return Branches(self.repo)

    @property
    def target(self) -> str:
        """Return the name of the branch that this one is headed for."""
        target, _ = self._target_and_base
        return target

    @property
    def base(self) -> str:
        """Return the commit that the change is compared with, which is usually the target's tip."""
        _, base = self._target_and_base
        return base

    @property
    def start(self) -> str | None:
        """Return the commit at which this branch left the base, or None if they share no history."""
        return self.change.start

    @cached_property
    def change(self) -> Change:
        return Change(self.repo, self.base, self.head)

    @cached_property
    def policy(self) -> Policy:
        """Return the policy in force on the base or, if there is none yet, the one in the work tree.

        Raises Refused if the policy is invalid and the work tree has not repaired it, and SessionkitError if
        there is none at all.
        """
        if self.repo.commit("HEAD") is None and policy_in_work_tree(self.repo) is None:
            raise no_policy()
        in_force = self.branches.policy_in_force(self.base)
        if in_force and not in_force.problems:
            return in_force.policy
        newest = policy_in_work_tree(self.repo) or in_force
        if newest is None:
            raise no_policy()
        if newest.problems:
            raise Refused(newest.problems, "The policy is invalid.")
        # A repair lets work go on, but it does not rule before it has landed.
        return in_force.policy if in_force else newest.policy

    @cached_property
    def mailmap(self) -> dict[str, str]:
        """Return each person's main email by their others, as the base has them."""
        return mailmap_at(self.repo, self.base)

    def person(self, email: str) -> str:
        """Return the one name that stands for all of a person's emails."""
        return person_behind(self.mailmap, email)

    @cached_property
    def touched(self) -> Touched:
        """Return the streams whose records this branch adds, edits or removes."""
        touched = touched_by(self.repo, self.base, self.start, self.record_edits)
        in_force = self.branches.policy_in_force(self.base)
        if in_force is None:
            return touched
        return without_cherry_picked_parts(touched, in_force.policy, self.target, lambda: self.branches)

    @property
    def record_edits(self) -> list[Fingerprint]:
        """Return the edits to records since the start, both committed and staged."""
        return staged(self.repo, self.start, STREAMS)

    def facts(self, *streams: Stream, landed: tuple[Stream, ...] = (), command: Cure = NO_COMMAND) -> Facts:
        """Return the facts for judging these streams' records, whether or not they cover the change."""
        facts = replace(
            self._basic_facts(streams),
            landed=landed,
            followed=followed_by(self.repo, self.base, streams),
            command=command,
        )
        if not self.is_trial:
            facts = replace(facts, possibly_copied_from=streams_with_same_summary(self.change, facts))
        return assess(self.change, facts, self._other_tips).facts_of_the_records

    def assessed(
        self, streams: Iterable[Stream], change: Change | None = None, *, is_wary: bool = False
    ) -> Assessment:
        """Return the assessment of the branch's change, or of a part of it, with these streams."""
        return assess(change or self.change, self._basic_facts(streams), self._other_tips, is_wary=is_wary)

    def _basic_facts(self, streams: Iterable[Stream]) -> Facts:
        return Facts(policy=self.policy, streams=tuple(streams), mailmap=self.mailmap)

    def _other_tips(self) -> list[str]:
        return self.branches.protected_tips(self.policy, besides=self.target)

    @cached_property
    def _target_and_base(self) -> tuple[str, str]:
        target, base = target_and_base(self.branches, self.head, self.branch, keeps_last_stream=False)
        if self.branches.policy_in_force(base):
            return target, base
        # The first policy has not been pushed yet, and the commit that brought it is nobody's stream.
        policy_commits = commit_ids(self.repo, [self.head], [base], under=POLICY_FILES, first_parents=True)
        return target, policy_commits[0] if policy_commits else base


def no_policy() -> SessionkitError:
    """Return the error to raise in a repository that has no policy."""
    return SessionkitError("This repository has no policy yet. Write one:", Cure("sessionkit init"))
