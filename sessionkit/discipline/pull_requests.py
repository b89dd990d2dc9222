"""This module knows what is special about a pull request.

It tells from a commit that a forge merged one, and it rewords cures for people who may have only a browser.
"""

import re

from msgspec.structs import replace

from sessionkit.discipline.advice import ALREADY_WRITTEN
from sessionkit.discipline.cures import Cure, Phrase
from sessionkit.discipline.facts import Facts
from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import Work
from sessionkit.discipline.lenses import lenses_of
from sessionkit.discipline.problems import Problem
from sessionkit.discipline.steps import CLAIMING, REVIEWING, Step
from sessionkit.discipline.stream import Stream

JUDGE_AGAIN = "Where no workflow does it, this judges it again:"
_WRITE_THE_PLAN = "On its branch, write the plan and push that. Your commits stay as they are:"
_GITHUBS_COMMITTER = "noreply@github.com"  # The committer of whatever is done in its web pages.


def is_forge_merge(subject: str, branch: str) -> bool:
    """Return whether a merge commit's subject is from GitHub, Gitea, Bitbucket, Azure or GitLab."""
    words = rf"Merge pull request |Merged in |Merged PR \d|Merge branch .* into '{re.escape(branch)}'$"
    return re.match(words, subject) is not None


def signs_of_a_squash(subject: str, committer: str) -> tuple[bool, bool]:
    """Return whether the subject ends as in `(#12)`, and whether GitHub is the committer.

    With one sign the commit may be a squashed pull request, and with both it is one.
    """
    return re.search(r"\(#\d+\)$", subject) is not None, committer == _GITHUBS_COMMITTER


def cured_on_the_forge(facts: Facts, problem: Problem) -> Problem:
    """Return the problem with advice for a browser, where its command has a counterpart there."""
    stream = next((stream for stream in facts.active if stream.name == problem.stream), None)
    from_the_forge = _files_built_from_the_forge(facts, stream) if stream else set()
    if problem.path in from_the_forge:  # There is no such file to point at.
        problem = replace(problem, path=None, line=None)
    if stream and problem.rule == "undeclared-skip":
        fix = _command_that_plans(facts, stream, problem.fix, from_the_forge)
        return replace(problem, advice=_WRITE_THE_PLAN, fix=fix)

    step = problem.step
    if step is None or problem.rule == "thin-handoff" or not problem.calls_for(*CLAIMING, *REVIEWING):
        return problem
    fixes = position(stream).fixes if stream else ()
    if fixes and all(fix.handoff.file in from_the_forge for fix in fixes):
        advice = "Push the fixes or reply, and then ask for another review."
    elif problem.calls_for(*REVIEWING):
        advice = _whom_to_ask(facts, stream, step)
    elif problem.calls_for("claim-edit"):  # The description stands for the claims, so only a review is due.
        step = Step("validate", "validation")
        advice = _whom_to_ask(facts, stream, step)
    else:
        return problem
    return replace(problem, advice=f"{advice} {JUDGE_AGAIN}", fix=judging_command(facts), step=step)


def judging_command(facts: Facts) -> Cure:
    """Return the command that judges the pull request. A merge queue has several, and no one address."""
    command = Cure("sessionkit gate --pull-request", facts.forge.url or Phrase("its URL"))
    return command.plus("--post-status") if facts.forge.posts_status else command


def _files_built_from_the_forge(facts: Facts, stream: Stream) -> set[str]:
    return {handoff.file for handoff in stream.handoffs if handoff.digest in facts.forge.vouched}


def _command_that_plans(facts: Facts, stream: Stream, usual: Cure, from_the_forge: set[str]) -> Cure:
    """Return the command that adds a plan in a checkout, which lacks the records built from the forge."""
    if stream.header.digest not in facts.forge.vouched:
        has_committed_claims = any(work.file not in from_the_forge for work in stream.handoffs_of(Work))
        return usual if has_committed_claims else Cure("sessionkit handoff")
    title = ("--title", stream.header.title)
    if "exploration" not in facts.policy.may_skip:
        return Cure("sessionkit start", *title)
    return Cure("sessionkit handoff", facts.policy.word_for("planning"), *title, *ALREADY_WRITTEN)


def _whom_to_ask(facts: Facts, stream: Stream | None, step: Step) -> str:
    """Return the sentence that says whom to ask for an approval, through the first lens that is missing."""
    lens = None
    if stream and step.lenses:
        lens = next((lens for lens in lenses_of(facts.policy, stream) if lens.name == step.lenses[0]), None)
    if stream and lens and lens.reviewers:
        authors = {work.sealed.by.casefold() for work in stream.handoffs_of(Work)}
        others = [login for login in lens.reviewers if f"@{login.lstrip('@')}".casefold() not in authors]
        return f"Ask {' or '.join(others or lens.reviewers)} to approve the pull request."
    who = " and ".join(facts.forge.objectors) or "a reviewer"
    how = f", with `lens: {lens.name}` in their comment" if lens else ""
    return f"Ask {who} to approve the pull request{how}."
