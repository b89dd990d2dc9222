"""This module knows what is special about a pull request.

It tells from a commit that a forge merged one. It also rewords cures for a team that works by pull request,
where a description stands for the claims and an Approve for the validation.
"""

import re

from msgspec.structs import replace

from sessionkit.discipline.advice import PUSH
from sessionkit.discipline.cures import Cure, Phrase
from sessionkit.discipline.facts import Facts
from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import Work
from sessionkit.discipline.lenses import lenses_of
from sessionkit.discipline.next_steps import goes_on_at_a_forge
from sessionkit.discipline.problems import Problem
from sessionkit.discipline.steps import CLAIMING, REVIEWING, Step
from sessionkit.discipline.stream import Stream

PLAN_PROMPT = "Replace this line with how the change works, and why you chose that way."
JUDGE_AGAIN = "Where no workflow does it, this judges it again:"
OPEN_A_PULL_REQUEST = "This team works by pull request. Push the work to a branch, and open one:"
_ADD_THE_PLAN = "Add a `## Plan` section to the pull request's description."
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
    """Return a pull request's problem with advice for a browser, if it can be cured in one."""
    stream = stream_of(facts, problem)
    if stream and problem.path in _files_built_from_the_forge(facts, stream):  # There is no such file.
        problem = replace(problem, path=None, line=None)
    step = problem.step
    if is_cured_by_a_plan(problem):
        advice = _ADD_THE_PLAN
    elif step is None or problem.rule == "thin-handoff" or not problem.calls_for(*CLAIMING, *REVIEWING):
        return problem
    elif stream and has_only_requested_changes(facts, stream):
        advice = "Push the fixes or reply, and then ask for another review."
    elif problem.calls_for(*REVIEWING):
        advice = _whom_to_ask(facts, stream, step)
    elif problem.calls_for("claim-edit"):  # The description stands for the claims, so only a review is due.
        step = Step("validate", "validation")
        advice = _whom_to_ask(facts, stream, step)
    else:
        return problem
    return replace(problem, advice=f"{advice} {JUDGE_AGAIN}", fix=judging_command(facts), step=step)


def cured_by_a_pull_request(facts: Facts, problem: Problem) -> Problem:
    """Return a clone's problem with the advice to open a pull request, if that would cure it."""
    stream = stream_of(facts, problem)
    is_a_step_of_one = problem.calls_for(*CLAIMING, *REVIEWING) or is_cured_by_a_plan(problem)
    if not is_a_step_of_one or problem.rule == "thin-handoff":
        return problem
    if stream and not goes_on_at_a_forge(facts.policy, stream):
        return problem
    if problem.rule == "uncovered-change":
        problem = replace(problem, message=f"{problem.path} was changed, and nobody has approved that.")
    return replace(problem, advice=OPEN_A_PULL_REQUEST, fix=PUSH, step=Step("pull-request"))


def is_cured_by_a_plan(problem: Problem) -> bool:
    """Return whether a plan is all that is missing. A description cannot stand in for an exploration."""
    return problem.step == Step("plan-late", "planning")


def has_only_requested_changes(facts: Facts, stream: Stream) -> bool:
    """Return whether the stream has findings to answer, and all of them come from reviews on the forge."""
    fixes = position(stream).fixes
    return bool(fixes) and all(fix.handoff.digest in facts.forge.vouched for fix in fixes)


def stream_of(facts: Facts, problem: Problem) -> Stream | None:
    """Return the active stream that the problem is about, or None."""
    return next((stream for stream in facts.active if stream.name == problem.stream), None)


def judging_command(facts: Facts) -> Cure:
    """Return the command that judges the pull request. A merge queue has several, and no one address."""
    command = Cure("sessionkit gate --pull-request", facts.forge.url or Phrase("its URL"))
    return command.plus("--post-status") if facts.forge.posts_status else command


def _files_built_from_the_forge(facts: Facts, stream: Stream) -> set[str]:
    return {handoff.file for handoff in stream.handoffs if handoff.digest in facts.forge.vouched}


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
