"""What a pull request's merge looks like, and cures for people who may have no terminal."""

import re

from msgspec.structs import replace

from sessionkit.discipline.advice import ALREADY_WRITTEN
from sessionkit.discipline.cures import Cure, Phrase
from sessionkit.discipline.facts import Facts
from sessionkit.discipline.fold import position
from sessionkit.discipline.freshness import lenses_of
from sessionkit.discipline.handoffs import Work
from sessionkit.discipline.problems import Problem
from sessionkit.discipline.steps import CLAIMING, REVIEWING, Step
from sessionkit.discipline.stream import Stream

JUDGE_AGAIN = "Where no workflow does it, this judges it again:"
_PLAN = "On its branch, write the plan and push that. Your commits stay as they are:"

_GITHUB = "noreply@github.com"  # The committer of what is done in its pages.


def is_forge_merge(subject: str, branch: str) -> bool:
    """For a merge commit, in the words of GitHub, Gitea, Bitbucket, Azure and GitLab."""
    words = rf"Merge pull request |Merged in |Merged PR \d|Merge branch .* into '{re.escape(branch)}'$"
    return re.match(words, subject) is not None


def signs_of_a_squash(subject: str, committer: str) -> tuple[bool, bool]:
    """One raises the question, and both settle it."""
    return re.search(r"\(#\d+\)$", subject) is not None, committer == _GITHUB


def cured_on_the_forge(facts: Facts, problem: Problem) -> Problem:
    """The rules advise commands. Most have a counterpart in the browser."""
    stream = next((each for each in facts.active if each.name == problem.stream), None)
    built = {each.file for each in stream.handoffs if each.digest in facts.forge.vouched} if stream else set()
    if problem.path in built:  # There is no such file to point at.
        problem = replace(problem, path=None, line=None)
    if stream and problem.rule == "undeclared-skip":
        if stream.header.digest in facts.forge.vouched:
            return replace(problem, advice=_PLAN, fix=_planning(facts, stream))
        is_claimed = any(each.file not in built for each in stream.handoffs_of(Work))
        return replace(problem, advice=_PLAN, fix=problem.fix if is_claimed else Cure("sessionkit handoff"))
    step = problem.step
    if step is None or problem.rule == "thin-handoff" or not problem.calls_for(*CLAIMING, *REVIEWING):
        return problem
    if stream and position(stream).fixes and all(fix.handoff.file in built for fix in position(stream).fixes):
        advice = "Push the fixes or reply, and then ask for another review."
    elif problem.calls_for(*REVIEWING):
        advice = _asking(facts, stream, step)
    elif problem.calls_for("claim-edit"):  # The description stands for the claims, so only a review is due.
        step = Step("validate", "validation")
        advice = _asking(facts, stream, step)
    else:
        return problem
    return replace(problem, advice=f"{advice} {JUDGE_AGAIN}", fix=judging(facts), step=step)


def judging(facts: Facts) -> Cure:
    """Return the command that judges the pull request. A merge queue has several, and no one address."""
    command = Cure("sessionkit gate --pull-request", facts.forge.url or Phrase("its URL"))
    return command.plus("--post-status") if facts.forge.posts_status else command


def _asking(facts: Facts, stream: Stream | None, step: Step) -> str:
    """Return the sentence that says whom to ask for an approval."""
    lenses = lenses_of(facts.policy, stream) if stream else ()
    lens = next((lens for lens in lenses if lens.name in step.lenses[:1]), None)
    if stream and lens and lens.reviewers:
        authors = {work.sealed.by.casefold() for work in stream.handoffs_of(Work)}
        others = [login for login in lens.reviewers if f"@{login.lstrip('@')}".casefold() not in authors]
        return f"Ask {' or '.join(others or lens.reviewers)} to approve the pull request."
    words = f", with `lens: {lens.name}` in their comment" if lens else ""
    return f"Ask {' and '.join(facts.forge.objectors) or 'a reviewer'} to approve the pull request{words}."


def _planning(facts: Facts, stream: Stream) -> Cure:
    title = ("--title", stream.header.title)
    if "exploration" not in facts.policy.may_skip:
        return Cure("sessionkit start", *title)
    return Cure("sessionkit handoff", facts.policy.word_for("planning"), *title, *ALREADY_WRITTEN)
