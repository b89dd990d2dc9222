"""This module defines the lines of a ledger, with one type for each event.

The names of the fields are stored in records, so they never change. The ledger schema describes each field.
"""

from typing import ClassVar, Literal

from msgspec import Struct, field

from sessionkit.discipline.modes import Mode

Texts = tuple[str, ...]
Priority = Literal["low", "normal", "high", "urgent"]
NOTE_KINDS = ("note", "decision", "rejected", "question", "assumption", "correction", "consultation")
HEADLESS = "headless "  # This and the role make the `agent_type` of an agent that `run` started.
# Why a pull request skips planning at any size. Records hold these words, so they never change.
LANDED_BEFORE = "It brings or undoes work that has landed."
# How the `next` of an ending begins where an agent stopped with a question. Stored records hold it.
ANSWER_THIS = "Answer this, with `sessionkit note --kind decision`:"
ASIDE = "aside"  # The session of a line that was written outside any.


class Line(Struct, frozen=True, kw_only=True):
    """A line is one event in a stream's ledger. The types below add what each event needs."""

    event: ClassVar[str]
    id: str = ""
    at: str = ""
    by: str = ""
    context: str | None = None  # The agent context that wrote it. It is None if a person did.
    # From the batch that holds the line. `mode` is None outside a session, and `file` while it is pending.
    session: str = ""
    mode: Mode | None = None
    digest: str = ""
    file: str | None = None


class Opening(Line, frozen=True, kw_only=True):
    """This line opens a session in a mode."""

    event = "open"
    receives: Texts = ()  # The digests of the handoffs that the session opens on.
    after: Texts = ()  # The digests of the newest records that its author had.
    lens: str | None = None
    participants: Texts = field(default=(), name="with")
    skips: tuple[Mode, ...] = ()
    reason: str | None = None  # Why it skips those modes.
    self_reason: str | None = field(default=None, name="self")  # Why a builder validates their own work.
    takes_over: Texts = ()  # The ids of the unfinished sessions that it ends.
    fan_in: bool = False
    contract: str | None = None  # The digest of a contract that is given with no plan.
    recorded_by: str | None = None  # Who recorded it in another's name, or the pull request that it is from.
    head: str | None = None
    branch: str | None = None


class Joining(Line, frozen=True, kw_only=True):
    """This line says that another agent context has joined an open session."""

    event = "join"


class Note(Line, frozen=True, kw_only=True):
    """This line logs a remark, such as a decision or a question. A correction names an earlier line."""

    event = "note"
    text: str
    kind: str = "note"
    why: str | None = None
    corrects: str | None = None


class Seal(Line, frozen=True, kw_only=True):
    """This line ends a session with a handoff, and holds its digest."""

    event = "seal"
    handoff: str
    head: str | None = None
    branch: str | None = None


class Ending(Line, frozen=True, kw_only=True):
    """This line ends a session without a handoff."""

    event = "end"
    next: str | None = None  # What whoever resumes the work should do first.
    cushion: str | None = None  # If nobody closed the session: why it was ended, and what was in flight.
    head: str | None = None
    branch: str | None = None


class Widening(Line, frozen=True, kw_only=True):
    """This line adds paths to a plan's scope."""

    event = "widen"
    plan: str
    paths: Texts
    reason: str


class Turn(Line, frozen=True, kw_only=True):
    """A turn is a line that changes the stream's course. It ends the session that wrote it."""

    after: Texts


class Refusal(Turn, frozen=True, kw_only=True):
    """This line sends a handoff back to its mode, with questions that its replacement must answer."""

    event = "refuse"
    handoff: str
    questions: Texts


class Reversion(Turn, frozen=True, kw_only=True):
    """This line sends the stream back to an earlier mode."""

    event = "back"
    to: Mode
    reason: str


class Drop(Turn, frozen=True, kw_only=True):
    """This line abandons the stream."""

    event = "drop"
    reason: str


class Override(Line, frozen=True, kw_only=True):
    """This line is an operator's decision to set a law aside for one stream."""

    event = "override"
    stream: str
    reason: str
    risks: Texts
    collapses: Texts = ()  # The boundaries between modes that it sets aside, each as FROM:TO.
    waives: Texts = ()  # The names of the checkers, checks and rules that need not pass.
    covers: str | None = None  # The digest of the claims whose validation it stands in for.
    signature: str | None = None


class OverrideEnd(Line, frozen=True, kw_only=True):
    """This line withdraws the override with that digest."""

    event = "end-override"
    override: str


class OverrideReview(Line, frozen=True, kw_only=True):
    """This line says that someone has looked at the override with that digest afterwards."""

    event = "review-override"
    override: str
    text: str | None = None
    signature: str | None = None


class Schedule(Line, frozen=True, kw_only=True):
    """This line gives the whole schedule from here on: a field that is absent is cleared."""

    event = "schedule"
    deadline: str | None = None
    priority: Priority | None = None
    waits_for: Texts = ()
    replaces: Texts = ()


class Merge(Line, frozen=True, kw_only=True):
    """This line says that a forge merged the pull request that brought the stream."""

    event = "merge"
    url: str
    commit: str
    base: str
    undoes: bool = False  # Whether the pull request reverted the stream instead.
    unproven: Texts = ()  # The committed validations and overrides that did not count.


class Tokens(Struct, frozen=True, kw_only=True):
    """These are the numbers of tokens that an agent used."""

    input: int | Literal["unknown"]
    output: int | Literal["unknown"]
    cache_read: int | Literal["unknown"]
    cache_write: int | Literal["unknown"]


class Receipt(Line, frozen=True, kw_only=True):
    """This line says that a subagent ran: what it was asked, on which model, and at what cost."""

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
