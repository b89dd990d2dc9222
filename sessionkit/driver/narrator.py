"""Words what the user sees of `run`: a line for each role as it ends, and afterwards the whole story."""

import os
import sys
from collections.abc import Sequence
from typing import TextIO

from msgspec import Struct

from sessionkit.audit.report import duration
from sessionkit.brief.handoffs import check_words, handoff_lines
from sessionkit.brief.log import line_words
from sessionkit.discipline.contracts import checks_of
from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import Claims, Findings, Work
from sessionkit.discipline.ledger import Refusal, Turn
from sessionkit.discipline.modes import Mode
from sessionkit.discipline.notes import answers_to, questions_from, users_decisions
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.scope import claimed
from sessionkit.discipline.stream import Stream
from sessionkit.discipline.wording import count, some_of
from sessionkit.driver.roles import Role
from sessionkit.output.exchanges import exchanges_in
from sessionkit.output.handoff_view import with_reason
from sessionkit.output.progress import progress_on
from sessionkit.output.terminal import clipped, one_line, section, visible

_LONGEST_STATUS = 70  # Characters. A line that wraps could not be erased.
_LONGEST_OUTCOME = 100
_MOST_PATHS_NAMED = 5
_ERASE_LINE = "\r\x1b[K"


class PlayedRole(Struct, frozen=True):
    """A role that has ended, as an item of `steps` in the JSON of `run`."""

    mode: Mode
    lens: str | None
    seconds: float
    tokens: int | None
    dollars: float | None
    outcome: str
    log: str


class Narrator:
    """Prints the progress of one `run`, and keeps in `steps` the roles that it has reported."""

    def __init__(self, out: TextIO) -> None:
        self.steps: list[PlayedRole] = []
        self.progress = progress_on(sys.stderr)  # For the gate's commands.
        self._out = out
        self._status = ""

    @property
    def tokens(self) -> int:
        """All the tokens that the roles' tools have reported so far."""
        return sum(step.tokens or 0 for step in self.steps)

    @property
    def dollars(self) -> float | None:
        """The cost so far of the roles whose tools report one, or None if none does."""
        costs = [step.dollars for step in self.steps if step.dollars is not None]
        return round(sum(costs), 4) if costs else None

    def cost_sentence(self) -> str:
        """Return what the roles have cost, or nothing if no tool has said."""
        if not self.tokens:
            return ""
        if self.dollars is None:
            return f"The agents used {self.tokens:,} tokens."
        at_least = "at least " if any(step.dollars is None for step in self.steps) else ""
        return f"The agents used {self.tokens:,} tokens, which cost {at_least}${self.dollars:.2f}."

    def say(self, line: str) -> None:
        """Print a line that stays."""
        self._show_status("")
        print(visible(line), file=self._out, flush=True)

    def show_waiting(self, roles: Sequence[Role], seconds: float) -> None:
        """Show, on a terminal, which roles are at work and for how long."""
        names = " and ".join(role.name for role in roles)
        self._show_status(clipped(f"{names}: {duration(seconds)}", _LONGEST_STATUS))

    def report(self, stream: Stream, role: Role) -> None:
        """Print the line for a role that has ended: its name, its time, its tokens and its outcome."""
        seconds, tokens = role.launch.seconds, role.activity.total_tokens()
        outcome, dollars = _outcome_of(stream, role), role.activity.dollars
        self.steps.append(
            PlayedRole(role.mode, role.request.lens, round(seconds, 1), tokens, dollars, outcome, role.log)
        )
        cost = f"{duration(seconds):>11}"
        if tokens is not None:
            cost += f"{tokens:>11,} tokens"
        self.say(f"{one_line(role.name):<21}{cost}  {clipped(outcome, _LONGEST_OUTCOME)}")
        for sentence in role.dropped:
            self.say(f"  {one_line(sentence)}")

    def _show_status(self, line: str) -> None:
        """Show a line until the next one takes its place."""
        if line != self._status and self._out.isatty() and os.environ.get("TERM") != "dumb":
            print(f"{_ERASE_LINE}{line}", end="", file=self._out, flush=True)
            self._status = line


def story_of(stream: Stream) -> dict[str, list[str]]:
    """Return what was `built`, `found`, `asked` and `decided` in the stream, each as items to print."""
    return {
        "built": _what_was_built(stream),
        "found": _what_was_found(stream),
        "asked": _what_was_asked(stream),
        "decided": _what_was_decided(stream),
    }


def plan_lines(stream: Stream) -> list[str]:
    """Return the lines that show the stream's plan with its contract, or none if it has no plan."""
    plan = position(stream).plan
    if plan is None:
        return []
    checks = [check_words(check) for check in checks_of(stream)]
    return [*handoff_lines(plan), *section("Done when:", checks, "  ")]


def _what_was_built(stream: Stream) -> list[str]:
    edits, all_claims = claimed(stream).values(), stream.handoffs_of(Claims)
    if not all_claims or not edits:
        return []
    claims = all_claims[-1]
    statements = dict.fromkeys((claims.summary, *claims.does))
    lines = count(sum(edit.lines for edit in edits), "line")
    paths = some_of([edit.path for edit in edits], _MOST_PATHS_NAMED)
    return [*statements, f"{lines} in {paths}"]


def _what_was_found(stream: Stream) -> list[str]:
    """Return each finding with its answer, after the name of its lens if it has one."""
    items = []
    for exchange in exchanges_in(stream):
        lens = stream.session_of(exchange.review).opening.lens
        items.append(f"{lens}: {exchange.words}" if lens else exchange.words)
    return items


def _what_was_asked(stream: Stream) -> list[str]:
    """Return each question with which one role refused another's handoff, and its answer."""
    refusals = stream.lines_of(Refusal)
    questions = dict.fromkeys(question for refusal in refusals for question in refusal.questions)
    answers = answers_to(questions, stream.handoffs)
    return [f"{question}\n{answers.get(question, 'Not answered.')}" for question in questions]


def _what_was_decided(stream: Stream) -> list[str]:
    by_builders = [decision for work in stream.handoffs_of(Work) for decision in work.decided]
    decisions = dict.fromkeys((*users_decisions(stream), *by_builders))
    return [with_reason(decision.what, decision.why) for decision in decisions]


def _outcome_of(stream: Stream, role: Role) -> str:
    session = role.launch.last_session_in(stream)
    handoff = session.handoff
    if isinstance(handoff, Findings) and handoff.has_objections:
        return f"{count(len(handoff.findings), 'finding')}: {handoff.findings[0].what}"
    if isinstance(handoff, Findings):
        return f"Accepted: {handoff.summary}"
    if handoff:
        return handoff.summary
    if turns := [line for line in session.lines if isinstance(line, Turn)]:
        return line_words(Policy(), stream, turns[-1])
    if questions_from(stream, session):
        return "Stopped with a question."
    return f"No handoff: it {role.launch.ending}."
