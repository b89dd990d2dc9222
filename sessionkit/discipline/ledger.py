"""Ledger lines, one type for each event. The ledger schema describes each field."""

from typing import ClassVar, Literal

from sessionkit.discipline.frozen import frozen
from sessionkit.discipline.modes import Mode

Texts = tuple[str, ...]
Priority = Literal["low", "normal", "high", "urgent"]
NOTE_KINDS = ("note", "decision", "rejected", "question", "assumption", "correction", "consultation")


@frozen(kw_only=True)
class Line:
    event: ClassVar[str]
    id: str = ""
    at: str = ""
    by: str = ""
    context: str | None = None
    # From the batch that holds the line. `mode` is None outside a session, and `file` while the line waits.
    session: str = ""
    mode: Mode | None = None
    digest: str = ""
    file: str | None = None


@frozen(kw_only=True)
class Opening(Line):
    event = "open"
    receives: Texts = ()
    after: Texts = ()
    lens: str | None = None
    participants: Texts = ()
    skips: tuple[Mode, ...] = ()
    reason: str | None = None
    self_reason: str | None = None
    takes_over: Texts = ()
    fan_in: bool = False
    contract: str | None = None
    recorded_by: str | None = None
    head: str | None = None
    branch: str | None = None


@frozen(kw_only=True)
class Joining(Line):
    event = "join"


@frozen(kw_only=True)
class Note(Line):
    event = "note"
    text: str
    kind: str = "note"
    why: str | None = None
    corrects: str | None = None


@frozen(kw_only=True)
class Seal(Line):
    event = "seal"
    handoff: str
    head: str | None = None
    branch: str | None = None


@frozen(kw_only=True)
class Ending(Line):
    event = "end"
    next: str | None = None
    cushion: str | None = None
    head: str | None = None
    branch: str | None = None


@frozen(kw_only=True)
class Widening(Line):
    event = "widen"
    plan: str
    paths: Texts
    reason: str


@frozen(kw_only=True)
class Turn(Line):
    """A line that changes the stream's course. It ends the session that wrote it."""

    after: Texts


@frozen(kw_only=True)
class Refusal(Turn):
    event = "refuse"
    handoff: str
    questions: Texts


@frozen(kw_only=True)
class Reversion(Turn):
    event = "back"
    to: Mode
    reason: str


@frozen(kw_only=True)
class Drop(Turn):
    event = "drop"
    reason: str


@frozen(kw_only=True)
class Override(Line):
    event = "override"
    stream: str
    reason: str
    risks: Texts
    collapses: Texts = ()
    waives: Texts = ()
    covers: str | None = None
    signature: str | None = None


@frozen(kw_only=True)
class OverrideEnd(Line):
    event = "end-override"
    override: str


@frozen(kw_only=True)
class OverrideReview(Line):
    event = "review-override"
    override: str
    text: str | None = None
    signature: str | None = None


@frozen(kw_only=True)
class Schedule(Line):
    """The whole schedule from here on: a field that is absent is cleared."""

    event = "schedule"
    deadline: str | None = None
    priority: Priority | None = None
    waits_for: Texts = ()
    replaces: Texts = ()


@frozen(kw_only=True)
class Tokens:
    input: int | Literal["unknown"]
    output: int | Literal["unknown"]
    cache_read: int | Literal["unknown"]
    cache_write: int | Literal["unknown"]


@frozen(kw_only=True)
class Receipt(Line):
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
        *(Override, OverrideEnd, OverrideReview, Schedule, Receipt),
    )
}
