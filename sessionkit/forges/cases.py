"""The half of a pull request's verdict that runs none of its code, and joining it with the other half."""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from sessionkit.discipline.facts import Facts
from sessionkit.discipline.verdict import Verdict, verdict_on
from sessionkit.forges.forge import PullRequest, Status
from sessionkit.forges.pull_requests import source_of
from sessionkit.forges.remote import Remote
from sessionkit.forges.results import Due, Found, result_among
from sessionkit.gate.commands import commands_due
from sessionkit.gate.judge import judge
from sessionkit.gate.updates import Update

CONFLICT = "It conflicts with {target}, so its commands cannot run. Merge or rebase, and push."


class Case(NamedTuple):
    """A change that has been judged in everything but its commands. `pulls` are several in a merge queue."""

    pulls: tuple[PullRequest, ...]
    update: Update
    without_commands: Verdict
    due: Due

    def found_in(self, reports: Iterable[Status]) -> Found | None:
        return result_among(self.due, reports)

    def verdict(self, found: Found | None, pending: str) -> Verdict:
        """Return the whole verdict. `pending` says why there is no result, in case there is none."""
        if not self.due.commands:
            return self.without_commands
        if found is None:
            return self._verdict_on(replace(self.due.facts, commands_pending=pending))
        return self._verdict_on(
            found.facts, f"The commands ran on the merge with {self.due.target} at {found.base}."
        )

    def _verdict_on(self, facts: Facts, *remarks: str) -> Verdict:
        return verdict_on(facts, self.update.target, remarks)


def case_of(remote: Remote, pull: PullRequest, tips: dict[str, str], *, posts_status: bool = False) -> Case:
    """Judge one pull request. `tips` has its target, and the branch that it lands on."""
    with remote.signed_in():
        remote.fetch_head(pull)
        if pull.merge:
            update = Update("merge", pull.merge, remote.before(pull), pull.target, is_direct=True)
        else:
            update = Update("merge", pull.head, tips[pull.target], pull.target, ruled_by=tips[pull.lands_on])
    return case_of_update(remote, update, pull, posts_status=posts_status)


def case_of_update(remote: Remote, update: Update, *pulls: PullRequest, posts_status: bool = False) -> Case:
    with remote.signed_in():  # A shallow or partial clone fetches as it goes.
        source = source_of(remote, *pulls, posts_status=posts_status)
        verdict = judge(remote.repo, update, commands="none", source=source)
        due = Due(update.target, verdict.facts, commands_due(remote.repo, update, verdict.facts))
    return Case(pulls, update, verdict, due)
