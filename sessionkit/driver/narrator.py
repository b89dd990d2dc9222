"""What the person sees of `run`: a line for each step, and at the end the whole story."""

import os
import sys
from collections.abc import Sequence
from typing import TextIO

from msgspec import Struct

from sessionkit.audit.report import duration
from sessionkit.brief.handoffs import check_words, exchanges_in, handoff_lines
from sessionkit.brief.log import line_words
from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import Claims, Findings, Work
from sessionkit.discipline.ledger import Refusal, Turn
from sessionkit.discipline.modes import Mode
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.scope import answers_to, checks_of, claimed, questions_from, users_decisions
from sessionkit.discipline.stream import Session, Stream
from sessionkit.discipline.wording import count, some_of
from sessionkit.driver.roles import Role
from sessionkit.output.handoff_view import with_reason
from sessionkit.output.progress import progress_on
from sessionkit.output.terminal import clipped, one_line, section, visible


class Step(Struct, frozen=True):
    mode: Mode
    lens: str | None
    seconds: float
    tokens: int | None
    outcome: str
    log: str


class Narrator:
    def __init__(self, out: TextIO) -> None:
        self.steps: list[Step] = []
        self.progress = progress_on(sys.stderr)
        self._out, self._shown = out, ""

    def say(self, line: str) -> None:
        self._show("")
        print(visible(line), file=self._out, flush=True)

    def waiting(self, roles: Sequence[Role], seconds: float) -> None:
        self._show(clipped(f"{' and '.join(role.name for role in roles)}: {duration(seconds)}", 70))

    def played(self, stream: Stream, role: Role, session: Session) -> None:
        counts = [
            each for spent in role.account.by_model.values() for each in spent.values() if each is not None
        ]
        tokens, outcome = sum(counts) if counts else None, _outcome(stream, role, session)
        self.steps.append(
            Step(role.mode, role.request.lens, round(role.seconds, 1), tokens, outcome, role.log)
        )
        spent = "" if tokens is None else f"{tokens:>11,} tokens"
        cost = f"{duration(role.seconds):>11}{spent}"
        self.say(f"{one_line(role.name):<21}{cost}  {clipped(outcome, 100)}")

    def _show(self, line: str) -> None:
        """Until the next line takes its place."""
        if line != self._shown and self._out.isatty() and os.environ.get("TERM") != "dumb":
            print(f"\r\x1b[K{line}", end="", file=self._out, flush=True)
            self._shown = line


def story_of(stream: Stream) -> dict[str, list[str]]:
    """What was built, found, asked and decided."""
    edits, claims = claimed(stream).values(), stream.handoffs_of(Claims)
    size = (
        f"{count(sum(edit.lines for edit in edits), 'line')} in {some_of([edit.path for edit in edits], 5)}"
    )
    choices = [
        *users_decisions(stream),
        *(each for handoff in stream.handoffs_of(Work) for each in handoff.decided),
    ]
    return {
        "built": [*dict.fromkeys((claims[-1].summary, *claims[-1].does)), size] if claims and edits else [],
        "found": [
            f"{lens}: {each.words}" if (lens := stream.session_of(each.review).opening.lens) else each.words
            for each in exchanges_in(stream)
        ],
        "asked": _questions(stream),
        "decided": [with_reason(each.what, each.why) for each in dict.fromkeys(choices)],
    }


def _questions(stream: Stream) -> list[str]:
    """Those with which one role refused another's handoff. The user's answers are decisions."""
    questions = dict.fromkeys(each for line in stream.lines_of(Refusal) for each in line.questions)
    answers = answers_to(questions, stream.handoffs)
    return [f"{question}\n{answers.get(question, 'Not answered.')}" for question in questions]


def plan_lines(stream: Stream) -> list[str]:
    plan = position(stream).plan
    return (
        [*handoff_lines(plan), *section("Done when:", map(check_words, checks_of(stream)), "  ")]
        if plan
        else []
    )


def _outcome(stream: Stream, role: Role, session: Session) -> str:
    handoff, turns = session.handoff, [line for line in session.lines if isinstance(line, Turn)]
    if isinstance(handoff, Findings) and handoff.objects:
        return f"{count(len(handoff.findings), 'finding')}: {handoff.findings[0].what}"
    if handoff:
        return f"Accepted: {handoff.summary}" if isinstance(handoff, Findings) else handoff.summary
    if turns:
        return line_words(Policy(), stream, turns[-1])
    return "Stopped with a question." if questions_from(stream, session) else f"No handoff: it {role.ending}."
