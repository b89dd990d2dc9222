"""The branch that is checked out, as the commands and the commit hook see it."""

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
from sessionkit.gate.evidence import namesakes
from sessionkit.gate.records import Touched, followed_by, touched_by
from sessionkit.gate.remnants import without_picked
from sessionkit.gate.updates import base_of, commit_named
from sessionkit.git.history import commit_ids
from sessionkit.git.repository import Repository
from sessionkit.git.trees import staged
from sessionkit.store.branches import Branches
from sessionkit.store.policy import mailmap_at, policy_in_work_tree


class Branch:
    """Each part is read when it is first needed. Records count once they are staged."""

    def __init__(self, repo: Repository) -> None:
        if repo.is_bare:
            raise SessionkitError(
                "This command needs a work tree, and this is a bare repository or a git directory."
            )
        self.repo = repo
        self.is_trial = False  # Then a command is checked against the rules, and writes nothing.

    @cached_property
    def head(self) -> str:
        return commit_named(self.repo, "HEAD")

    @cached_property
    def branch(self) -> str | None:
        return self.branches.current

    @cached_property
    def branches(self) -> Branches:
        return Branches(self.repo)

    @property
    def target(self) -> str:
        return self._place[0]

    @property
    def base(self) -> str:
        return self._place[1]

    @property
    def start(self) -> str | None:
        return self.change.start

    @cached_property
    def change(self) -> Change:
        return Change(self.repo, self.base, self.head)

    @cached_property
    def policy(self) -> Policy:
        """The base's. Raises Refused when that is invalid and this branch has not repaired it."""
        if self.repo.commit("HEAD") is None and policy_in_work_tree(self.repo) is None:
            raise no_policy()
        in_force = self.branches.policy_in_force(self.base)
        if in_force and not in_force.problems:
            return in_force.policy
        own = policy_in_work_tree(self.repo) or in_force
        if own is None:
            raise no_policy()
        if own.problems:
            raise Refused(own.problems, "The policy is invalid.")
        return (in_force or own).policy

    @cached_property
    def mailmap(self) -> dict[str, str]:
        return mailmap_at(self.repo, self.base)

    def person(self, email: str) -> str:
        return person_behind(self.mailmap, email)

    @cached_property
    def touched(self) -> Touched:
        touched = touched_by(self.repo, self.base, self.start, self.record_edits)
        found = self.branches.policy_in_force(self.base)
        return without_picked(touched, found.policy, self.target, lambda: self.branches) if found else touched

    @property
    def record_edits(self) -> list[Fingerprint]:
        return staged(self.repo, self.start, STREAMS)

    def facts(self, *streams: Stream, landed: tuple[Stream, ...] = (), command: Cure = NO_COMMAND) -> Facts:
        """Return the facts for judging these streams' records, whether or not they cover the change."""
        facts = replace(
            self._given(streams),
            landed=landed,
            followed=followed_by(self.repo, self.base, streams),
            command=command,
        )
        others = () if self.is_trial else namesakes(self.change, facts)
        return assess(self.change, replace(facts, namesakes=others), self._other_tips).facts_of_the_records

    def assessed(
        self, streams: Iterable[Stream], change: Change | None = None, *, is_wary: bool = False
    ) -> Assessment:
        """Return the assessment of the branch's change, or of a part of it, with these streams."""
        return assess(change or self.change, self._given(streams), self._other_tips, is_wary=is_wary)

    def _given(self, streams: Iterable[Stream]) -> Facts:
        return Facts(policy=self.policy, streams=tuple(streams), mailmap=self.mailmap)

    def _other_tips(self) -> list[str]:
        return self.branches.protected_tips(self.policy, besides=self.target)

    @cached_property
    def _place(self) -> tuple[str, str]:
        target, base = base_of(self.branches, self.head, self.branch, with_landed=False)
        if self.branches.policy_in_force(base):
            return target, base
        # The first policy has not been pushed yet, and the commit that brought it is nobody's stream.
        brought = commit_ids(self.repo, [self.head], [base], under=POLICY_FILES, first_parents=True)
        return target, brought[0] if brought else base


def no_policy() -> SessionkitError:
    return SessionkitError("This repository has no policy yet. Write one:", Cure("sessionkit init"))
