"""This module turns a verdict into what people have to do, in words for a stranger to sessionkit.

The first thing to do gives a pull request's status its sentence and its state. All of them make up the
comment.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from sessionkit.discipline.advice import COMMAND_WORD
from sessionkit.discipline.facts import Facts, WantedLens
from sessionkit.discipline.fold import position
from sessionkit.discipline.policy import OwnersLens
from sessionkit.discipline.problems import Problem, errors_in
from sessionkit.discipline.pull_requests import (
    PLAN_PROMPT,
    has_only_requested_changes,
    is_cured_by_a_plan,
    stream_of,
)
from sessionkit.discipline.rules.commands import PENDING, UNEARNED, WEAKENED
from sessionkit.discipline.rules.moves import size_limit
from sessionkit.discipline.steps import CLAIMING
from sessionkit.discipline.stream import Stream
from sessionkit.discipline.verdict import Verdict, problems_with_cures
from sessionkit.discipline.wording import count, some_of
from sessionkit.output.markdown import blocks, bullets, fenced, inert, literal
from sessionkit.output.terminal import clipped, one_line

_MOST_NAMES = 3
_LONGEST_NAME = 50
# Only these rules ever wait for a reviewer and nothing else.
_MAY_WAIT_FOR_A_REVIEWER = ("unfinished-stream", "stale-validation", "contract-red")
_WHAT_IS_WRONG = {
    "checker-red": "A check failed. Fix that, and push.",
    "uncovered-change": "The author has yet to record what this change does.",
    "unfinished-stream": "The author has yet to record what this change does.",
    "stale-validation": "The change was edited after its review, and the author has yet to record how.",
    "unanswered-finding": "Something that a reviewer found has no answer yet.",
    "undeclared-skip": "This change needs a written plan.",
    "out-of-scope": "This change edits files that its plan does not cover.",
    "contract-changed": "This change edits a test that its plan said must stay as it is.",
    "rewritten-record": "A record of an earlier plan or review was edited or removed.",
    "secret-in-record": "A file under .sessionkit seems to hold a secret.",
    UNEARNED: "The new tests do not check what this change does.",
    WEAKENED: "This change removes or weakens a test.",
}
_ANYTHING_ELSE = "The records of plans and reviews on this branch need the author's attention."


class ToDo(NamedTuple):
    """One thing that holds a change up.

    `sentence` is plain text. `how` is Markdown, and is empty where an ordinary Approve, or waiting, will do.
    """

    actor: Literal["author", "maintainer", "reviewer", "checks"]
    sentence: str
    how: str = ""

    @property
    def is_only_waiting(self) -> bool:
        """Whether nothing is wrong with the change as it stands."""
        return self.actor in ("reviewer", "checks")


def to_dos(verdict: Verdict) -> list[ToDo]:
    """Return what holds the change up, with what is wrong before what only waits. A pass has nothing."""
    facts = verdict.facts
    # Under `enforce: warn` the verdict's own problems are all warnings.
    errors = errors_in(problems_with_cures(facts) if verdict.passes else verdict.problems)
    red_checks = list(_red_checks(facts)) if any(map(_is_of_a_red_check, errors)) else []
    found = list(red_checks)
    for_a_reviewer, others = [], []
    for error in errors:
        stream = stream_of(facts, error)
        if error.rule == PENDING or (red_checks and _is_of_a_red_check(error)):
            continue
        if _counts_reviews(facts) and stream and is_cured_by_a_plan(error):
            found.append(_plan(facts, stream))
        elif _is_a_request_for_changes(facts, stream, error):
            found.append(_requested_changes(facts, stream))
        elif error.rule in _MAY_WAIT_FOR_A_REVIEWER and error.step and error.step.actor == "reviewer":
            for_a_reviewer.append(error)
        else:
            others.append(error)
    found += _in_a_terminal(others)
    if for_a_reviewer:
        found += list(_reviews(facts)) or [ToDo("reviewer", "Waiting for a reviewer.")]
    if any(error.rule == PENDING for error in errors):
        found.append(_pending_checks(facts))
    return sorted(dict.fromkeys(found), key=lambda to_do: to_do.is_only_waiting)


def command_to_paste(verb: str, words: str = "") -> str:
    """Return a block of code with a command for a comment."""
    return fenced(one_line(f"{COMMAND_WORD} {verb} {words}"))


def _counts_reviews(facts: Facts) -> bool:
    return facts.forge.is_pull_request and facts.policy.forge.reviews


def _is_of_a_red_check(problem: Problem) -> bool:
    return problem.rule in ("checker-red", "contract-red") and not problem.calls_for("confirm")


def _red_checks(facts: Facts) -> Iterator[ToDo]:
    for result in facts.results:
        if not result.is_green:
            name = clipped(result.command.name, _LONGEST_NAME)
            how = blocks(
                "**Author:** to see why, merge the target branch into yours and run this. It has to succeed. "
                "If this page lists the job that ran it, that job's log has its output too.",
                fenced(result.command.run, "sh"),
            )
            yield ToDo("author", f"The check {name} failed. Fix that, and push.", how)


def _plan(facts: Facts, stream: Stream) -> ToDo:
    why = "Every change here needs a plan."
    if facts.policy.small_change:
        lines, limit = count(facts.size_of(stream), "line"), size_limit(facts, stream)
        why = f"This change has {lines}, and those over {limit:,} need a plan."
    if facts.forge.outstanding.has_an_empty_plan:
        what = 'The "Plan" section of the description has none yet.'
        how = "**Author:** edit the description at the top of this page, and write under that heading."
    else:
        what = 'Add a "Plan" section to the description.'
        how = "**Author:** edit the description at the top of this page, and add this at its end."
    return ToDo(
        "author",
        f"{why} {what}",
        blocks(
            f"{how} A few sentences or a list will do. You need not push anything.",
            fenced(f"## Plan\n\n{PLAN_PROMPT}", "markdown"),
            "If you like, add `## Out of scope` for what you left out, and `## Rejected` for other ways that "
            "you turned down. Tests, lock files and generated files do not count toward the size.",
        ),
    )


def _is_a_request_for_changes(facts: Facts, stream: Stream | None, problem: Problem) -> bool:
    if stream is None:  # The change needs no review, and has had one all the same.
        return problem.rule == "unfinished-stream" and problem.step is None
    return problem.calls_for(*CLAIMING) and has_only_requested_changes(facts, stream)


def _requested_changes(facts: Facts, stream: Stream | None) -> ToDo:
    finders = [fix.finder for fix in position(stream).fixes] if stream else []
    who = _all_of(facts.forge.objectors or tuple(dict.fromkeys(finders)))
    how = (
        "**Author:** push a fix, or reply to each of their comments where you disagree. Then ask them to "
        "look again. It can merge once they have approved."
    )
    return ToDo("author", f"{who} requested changes.", how)


def _reviews(facts: Facts) -> Iterator[ToDo]:
    """Yield the approvals that a pull request waits for, by the forge's word."""
    outstanding, objectors = facts.forge.outstanding, facts.forge.objectors
    if objectors:
        yield ToDo("reviewer", f"Waiting for {_all_of(objectors)}, who requested changes, to look again.")
    if outstanding.stale_approvers:
        approvers = _all_of(outstanding.stale_approvers)
        sentence = f"The code changed after {approvers} approved, so it needs a new approval."
        how = "**Reviewers:** this is all that has changed since then."
        yield ToDo("reviewer", sentence, blocks(how, fenced(outstanding.diff_since_approval, "diff")))
    elif outstanding.would_an_accept_help:
        yield _accept_by_the_opener(facts)
    elif outstanding.approvals and not (objectors and outstanding.approvals <= len(objectors)):
        yield ToDo("reviewer", _waiting_for_approvals(outstanding.approvals, facts.policy.approvals))
    for wanted in outstanding.lenses:
        yield _from_an_owner(wanted) if isinstance(wanted.lens, OwnersLens) else _through_a_lens(wanted)


def _waiting_for_approvals(missing: int, needed: int) -> str:
    if needed == 1:
        return "Waiting for an approval."
    if missing == needed:
        return f"Waiting for {needed} approvals."
    return f"Waiting for {count(missing, 'more approval')}, of the {needed} that it needs."


def _accept_by_the_opener(facts: Facts) -> ToDo:
    how = (
        "**Author:** if you have read their edit and agree with it, write this in a new comment. An approval "
        "by anyone else who can write here does the same."
    )
    return ToDo(
        "reviewer",
        "A reviewer has pushed a part of this change, and someone else has to approve that part.",
        blocks(how, command_to_paste("accept", "I have read the reviewer's edit.")),
    )


def _from_an_owner(wanted: WantedLens) -> ToDo:
    paths = some_of([clipped(path, _LONGEST_NAME) for path in wanted.paths], 1)
    if wanted.is_openers_alone:
        how = "**Author:** you cannot approve your own pull request, so write this in a new comment."
        sentence = f"Waiting for the author to confirm the change to {paths}, which nobody else owns."
        return ToDo("reviewer", sentence, blocks(how, command_to_paste("accept", "I own these files.")))
    return ToDo(
        "reviewer", f"Waiting for {_one_of(wanted.lens.reviewers)} to approve, as an owner of {paths}."
    )


def _through_a_lens(wanted: WantedLens) -> ToDo:
    lens = wanted.lens
    name = clipped(lens.name, _LONGEST_NAME)
    reviews = f"a {name} review" if wanted.missing == 1 else f"{wanted.missing} {name} reviews"
    if lens.reviewers:
        return ToDo("reviewer", f"Waiting for {reviews}, by {_one_of(lens.reviewers)}.")
    how = f"**Reviewers:** read it with {literal(lens.name)} in mind, and approve with this as your text."
    return ToDo("reviewer", f"Waiting for {reviews}.", blocks(how, fenced(one_line(f"lens: {lens.name}"))))


def _pending_checks(facts: Facts) -> ToDo:
    if not facts.has_a_conflict:
        return ToDo("checks", facts.commands_pending)
    how = "**Author:** merge the target branch into yours or rebase onto it, resolve the conflicts, and push."
    return ToDo("author", facts.commands_pending, how)


def _in_a_terminal(problems: list[Problem]) -> Iterator[ToDo]:
    """Yield one thing to do for each kind of problem that nothing on the forge's page can cure."""
    groups: dict[str, list[Problem]] = {}
    for problem in problems:
        sentence = _WHAT_IS_WRONG.get(problem.rule, _ANYTHING_ELSE)
        if problem.rule == "invalid-record":
            sentence = f"{clipped(problem.place, 2 * _LONGEST_NAME) or 'A record'} cannot be read."
        groups.setdefault(sentence, []).append(problem)
    for sentence, group in groups.items():
        first = group[0]
        details = bullets(inert(problem.message) for problem in group)
        if first.rule == "invalid-record" and not first.stream:  # It is the policy, or CODEOWNERS.
            yield ToDo("maintainer", sentence, blocks("**Whoever looks after that file:**", details))
        else:
            how = "**Author:** this takes a checkout of the branch, and the command `sessionkit`."
            yield ToDo(
                "author", sentence, blocks(how, details, inert(first.advice), fenced(str(first.fix), "sh"))
            )


def _all_of(people: tuple[str, ...]) -> str:
    return " and ".join(people) if len(people) == 2 else some_of(people, _MOST_NAMES)


def _one_of(names: tuple[str, ...]) -> str:
    people = [name if "@" in name else f"@{name}" for name in names]
    return " or ".join(people) if len(people) <= _MOST_NAMES else f"one of {some_of(people, _MOST_NAMES)}"
