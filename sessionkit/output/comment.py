"""This module writes the one comment that a pull request gets once someone has to do more than approve.

It is Markdown, and the same verdict always gives the same text, so that the comment is edited only for a
reason. Other people's words stand in it as code, where no mention, link or command of theirs acts.
"""

from collections.abc import Iterator
from typing import NamedTuple

from sessionkit.discipline.facts import Facts
from sessionkit.discipline.handoffs import is_an_email
from sessionkit.discipline.ledger import Override
from sessionkit.discipline.rules.overrides import awaiting_review
from sessionkit.discipline.verdict import Verdict
from sessionkit.output.markdown import blocks, bullets, folded, inert, literal
from sessionkit.output.summary import plain_headline
from sessionkit.output.to_do import ToDo, command_to_paste, to_dos

FIRST_LINE = "<!-- sessionkit -->"  # With its author, this tells our comment from any other.
_FOOTER = "<sub>The check `sessionkit` wrote this comment, and keeps it up to date.</sub>"
_ONLY_A_WARNING = "This does not block the merge yet: the repository is only trying these rules out."
_HOW_TO_ASK = (
    "**Author:** this comment notifies no reviewer. Once the code is final, ask them under Reviewers or "
    "in a new comment. Changing the code takes a new approval, and editing the description does not."
)
_MOST_CHARACTERS = 60_000  # GitHub takes 65,536.
_MOST_ANSWERS = 10


class CommentText(NamedTuple):
    """The text of the comment. Unless it `is_needed`, it only takes the place of an earlier one."""

    text: str
    is_needed: bool


def comment_on(verdict: Verdict, *, is_merged: bool = False) -> CommentText:
    """Return the comment for a verdict. After the merge it only speaks of overrides and of comments."""
    facts = verdict.facts
    waiting = [] if is_merged else to_dos(verdict)
    overrides = list(_sections_on_overrides(facts))
    answers = facts.forge.outstanding.answers[-_MOST_ANSWERS:]

    sections = [blocks(f"**{inert(to_do.sentence)}**", to_do.how) for to_do in waiting]
    if not waiting:
        headline = "This pull request has been merged." if is_merged else plain_headline(verdict)
        sections.append(f"**{inert(headline)}**")
    elif verdict.passes:
        sections.insert(1, _ONLY_A_WARNING)
    if any(to_do.actor == "reviewer" for to_do in waiting):
        sections.append(_HOW_TO_ASK)
    sections += [*overrides, bullets(map(inert, answers)), _for_an_emergency(facts, waiting)]
    kept, room = [], _MOST_CHARACTERS
    for section in sections:
        if len(section) < room:
            kept.append(section)
            room -= len(section)
    takes_more = any(to_do.how for to_do in waiting) or bool(overrides or answers)
    return CommentText(blocks(FIRST_LINE, *kept, _FOOTER), is_needed=takes_more)


def _sections_on_overrides(facts: Facts) -> Iterator[str]:
    """Yield a section for the overrides in comments that nobody has looked at, if there are any."""
    unreviewed = [line for stream in facts.active for line in awaiting_review(facts, stream)]
    lines = list(filter(facts.is_from_a_comment, unreviewed))
    if lines:
        yield blocks(
            bullets(dict.fromkeys(map(_what_was_overridden, lines))),
            "**Another person who can write here:** look at the change, now or after the merge, and then "
            "write this in a new comment. Until then it stays on the list of what nobody has reviewed.",
            command_to_paste("reviewed"),
        )


def _what_was_overridden(override: Override) -> str:
    if override.waives:
        deed = f"let it merge without the check {' and '.join(map(literal, override.waives))}"
    else:
        deed = "let it merge without a review"
    return f"{literal(override.by)} has {deed}. The reason: {literal(override.reason)}"


def _for_an_emergency(facts: Facts, waiting: list[ToDo]) -> str:
    """Return a folded section with the commands that an operator could give, or nothing if there is none."""
    operators = [name for name in facts.policy.operators if not is_an_email(name)]
    if not waiting or not operators or not facts.policy.forge.reviews or facts.policy.only_warns:
        return ""
    who = "Anyone who can write here" if "*" in operators else " or ".join(map(literal, operators))
    parts = [f"{who} can set a rule aside with a new comment. Put your own words in place of `REASON`."]
    if not any(override.covers for stream in facts.active for override in stream.overrides):
        parts += ["To merge with no plan or review:", command_to_paste("override", "REASON")]
    for result in facts.results:
        if not result.is_green:
            name = result.command.name
            parts += [
                f"To merge although {literal(name)} fails:",
                command_to_paste("waive", f"{name} REASON"),
            ]
    return folded("In an emergency", blocks(*parts)) if len(parts) > 1 else ""
