"""What a pull request's merge looks like, and cures for people who may have no terminal."""

import re

from msgspec.structs import replace

from sessionkit.discipline.cures import Cure, Phrase
from sessionkit.discipline.facts import Facts
from sessionkit.discipline.fold import position
from sessionkit.discipline.freshness import lenses_of
from sessionkit.discipline.handoffs import Work
from sessionkit.discipline.next_steps import ALREADY_WRITTEN
from sessionkit.discipline.problems import Problem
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
    if problem.rule == "thin-handoff" or not problem.fix.runs("accept", "claim"):
        return problem
    if stream and position(stream).fixes and all(fix.handoff.file in built for fix in position(stream).fixes):
        advice = "Push the fixes or reply, and then ask for another review."
    elif problem.fix.runs("accept") or problem.rule == "stale-validation":
        advice = _asking(facts, stream, problem)
    else:
        return problem
    return replace(problem, advice=f"{advice} {JUDGE_AGAIN}", fix=judging(facts))


def judging(facts: Facts) -> Cure:
    """Return the command that judges the pull request. A merge queue has several, and no one address."""
    return Cure("sessionkit gate --pull-request", facts.forge.url or Phrase("its URL"))


def _asking(facts: Facts, stream: Stream | None, problem: Problem) -> str:
    name = problem.fix.words[-1] if "--lens" in problem.fix.words[-2:] else None
    lens = (
        next((each for each in lenses_of(facts.policy, stream) if each.name == name), None)
        if stream
        else None
    )
    if stream and lens and lens.reviewers:
        authors = {work.sealed.by.casefold() for work in stream.handoffs_of(Work)}
        others = [each for each in lens.reviewers if f"@{each.lstrip('@')}".casefold() not in authors]
        return f"Ask {' or '.join(others or lens.reviewers)} to approve the pull request."
    words = f", with `lens: {lens.name}` in their comment" if lens else ""
    return f"Ask {' and '.join(facts.forge.objectors) or 'a reviewer'} to approve the pull request{words}."


def _planning(facts: Facts, stream: Stream) -> Cure:
    title = ("--title", stream.header.title)
    if "exploration" not in facts.policy.may_skip:
        return Cure("sessionkit start", *title)
    return Cure("sessionkit handoff", facts.policy.word_for("planning"), *title, *ALREADY_WRITTEN)
