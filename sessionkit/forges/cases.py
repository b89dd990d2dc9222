"""This module judges a pull request without running any of its code, which gives a `Case`.

The result of the commands is found or made elsewhere. `Case.verdict` joins the two into the whole verdict.
"""

from typing import NamedTuple

from msgspec.structs import replace

from sessionkit.discipline.facts import Facts
from sessionkit.discipline.verdict import Verdict, verdict_on
from sessionkit.forges.forge import PullRequest
from sessionkit.forges.pull_requests import source_of
from sessionkit.forges.remote import Remote
from sessionkit.forges.results import CommandsResult, DueCommands
from sessionkit.gate.commands import commands_due
from sessionkit.gate.judge import judge
from sessionkit.gate.updates import Update

# These are two of the reasons why the commands may have no result. To a contributor, they are checks.
RUNNING = "The checks are running."
CONFLICT = "It conflicts with its target branch, so the checks cannot run."


class Case(NamedTuple):
    """A change that has been judged in everything but its commands. `pulls` are several in a merge queue."""

    pulls: tuple[PullRequest, ...]
    update: Update
    without_commands: Verdict
    due: DueCommands

    def verdict(self, result: CommandsResult | None, why_pending: str) -> Verdict:
        """Return the whole verdict. `why_pending` is what it says if commands are due and have no result."""
        if not self.due.commands:
            return self.without_commands
        if result is None:
            facts = replace(
                self.due.facts, commands_pending=why_pending, has_a_conflict=why_pending == CONFLICT
            )
            return verdict_on(facts, self.update.target)
        remark = f"The commands ran on the merge with {self.due.target} at {result.base}."
        return verdict_on(result.facts, self.update.target, (remark,))


def case_of(remote: Remote, pull: PullRequest, tips: dict[str, str], *, posts_status: bool = False) -> Case:
    """Return the case of one pull request, merged or not.

    `tips` says where branches stand. It has the pull request's target, and the branch that it lands on.
    """
    with remote.signed_in():
        remote.fetch_head(pull)
        if pull.merge:
            update = Update("merge", pull.merge, remote.tip_before_merge(pull), pull.target, is_direct=True)
        else:
            update = Update("merge", pull.head, tips[pull.target], pull.target, ruled_by=tips[pull.lands_on])
    return case_of_update(remote, update, pull, posts_status=posts_status)


def case_of_update(remote: Remote, update: Update, *pulls: PullRequest, posts_status: bool = False) -> Case:
    """Return the case of an update that consists of these pull requests."""
    with remote.signed_in():  # A shallow or partial clone fetches as it goes.
        source = source_of(remote, *pulls, posts_status=posts_status)
        verdict = judge(remote.repo, update, commands="none", source=source)
        due = DueCommands(update.target, verdict.facts, commands_due(remote.repo, update, verdict.facts))
        if unwaived := _without_waivers_from_comments(verdict.facts):
            commands = commands_due(remote.repo, update, unwaived)
            due = due._replace(before_waivers=DueCommands(update.target, unwaived, commands))
    return Case(pulls, update, verdict, due)


def _without_waivers_from_comments(facts: Facts) -> Facts | None:
    """Return the facts as the commands' job has them, which reads no comment. None if there is no waiver."""
    waivers = [
        line
        for stream in facts.active
        for line in stream.overrides
        if line.waives and facts.is_from_a_comment(line)
    ]
    if not waivers:
        return None
    streams = [
        replace(stream, lines=tuple(line for line in stream.lines if line not in waivers))
        for stream in facts.streams
    ]
    return replace(facts, streams=tuple(streams), forge=replace(facts.forge, waived=frozenset()))
