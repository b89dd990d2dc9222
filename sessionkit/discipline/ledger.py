"""Ledger lines, one type for each event. The ledger schema describes each field."""

from typing import ClassVar, Literal

from msgspec import Struct, field

from sessionkit.discipline.modes import Mode

Texts = tuple[str, ...]
Priority = Literal["low", "normal", "high", "urgent"]
NOTE_KINDS = ("note", "decision", "rejected", "question", "assumption", "correction", "consultation")
HEADLESS = "headless "  # With the role, the type of an agent that `run` started.
# Why a pull request skips planning at any size. Records hold these words, so they never change.
LANDED_BEFORE = "It brings or undoes work that has landed."
# How the `next` of an ending begins where an agent stopped with a question. Stored records hold it.
ANSWER_THIS = "Answer this, with `sessionkit note --kind decision`:"
ASIDE = "aside"  # The session of a line that was written outside any.


class Line(Struct, frozen=True, kw_only=True):
    event: ClassVar[str]
    id: str = ""
    at: str = ""
    by: str = ""
    context: str | None = None
    # From the batch that holds the line. `mode` is None outside a session, and `file` while it is pending.
    session: str = ""
    mode: Mode | None = None
    digest: str = ""
    file: str | None = None


class Opening(Line, frozen=True, kw_only=True):
    event = "open"
    receives: Texts = ()
    after: Texts = ()
    lens: str | None = None
    participants: Texts = field(default=(), name="with")
    skips: tuple[Mode, ...] = ()
    reason: str | None = None
    self_reason: str | None = field(default=None, name="self")
    takes_over: Texts = ()
    fan_in: bool = False
    contract: str | None = None
    recorded_by: str | None = None
    head: str | None = None
    branch: str | None = None


class Joining(Line, frozen=True, kw_only=True):
    event = "join"


class Note(Line, frozen=True, kw_only=True):
    event = "note"
    text: str
    kind: str = "note"
    why: str | None = None
    corrects: str | None = None


class Seal(Line, frozen=True, kw_only=True):
    event = "seal"
    handoff: str
    head: str | None = None
    branch: str | None = None


class Ending(Line, frozen=True, kw_only=True):
    event = "end"
    next: str | None = None
    cushion: str | None = None
    head: str | None = None
    branch: str | None = None


class Widening(Line, frozen=True, kw_only=True):
    event = "widen"
    plan: str
    paths: Texts
    reason: str


class Turn(Line, frozen=True, kw_only=True):
    """A line that changes the stream's course. It ends the session that wrote it."""

    after: Texts


class Refusal(Turn, frozen=True, kw_only=True):
    event = "refuse"
    handoff: str
    questions: Texts


class Reversion(Turn, frozen=True, kw_only=True):
    event = "back"
    to: Mode
    reason: str


class Drop(Turn, frozen=True, kw_only=True):
    event = "drop"
    reason: str


class Override(Line, frozen=True, kw_only=True):
    event = "override"
    stream: str
    reason: str
    risks: Texts
    collapses: Texts = ()
    waives: Texts = ()
    covers: str | None = None
    signature: str | None = None


class OverrideEnd(Line, frozen=True, kw_only=True):
    event = "end-override"
    override: str


class OverrideReview(Line, frozen=True, kw_only=True):
    event = "review-override"
    override: str
    text: str | None = None
    signature: str | None = None


class Schedule(Line, frozen=True, kw_only=True):
    """The whole schedule from here on: a field that is absent is cleared."""

    event = "schedule"
    deadline: str | None = None
    priority: Priority | None = None
    waits_for: Texts = ()
    replaces: Texts = ()


class Merge(Line, frozen=True, kw_only=True):
    event = "merge"
    url: str
    commit: str
    base: str
    undoes: bool = False
    unproven: Texts = ()


class Tokens(Struct, frozen=True, kw_only=True):
    input: int | Literal["unknown"]
    output: int | Literal["unknown"]
    cache_read: int | Literal["unknown"]
    cache_write: int | Literal["unknown"]


class Receipt(Line, frozen=True, kw_only=True):
    event = "subagent"
    agent_type: str
    model: str
    tokens: Tokens
    commission: str | None = None
    commission_digest: str | None = None


# Each of these ends the session that wrote it.
Closing = Seal | Ending | Turn

LINE_TYPES: dict[str, type[Line]] = {
    line.event: line
    for line in (
        *(Opening, Joining, Note, Seal, Ending, Widening, Refusal, Reversion, Drop),
        *(Override, OverrideEnd, OverrideReview, Schedule, Receipt, Merge),
    )
}
