"""A stream: all the records of one piece of work, in the order of their links."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, wraps
from typing import Any, TypeVar

from msgspec import Struct

from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.handoffs import Contract, Handoff, MoreChanges, Plan, Work
from sessionkit.discipline.layout import name_of
from sessionkit.discipline.ledger import Closing, Line, Note, Opening, Override, OverrideEnd, Seal, Turn
from sessionkit.discipline.modes import Mode
from sessionkit.discipline.problems import Problem

L = TypeVar("L", bound=Line)
H = TypeVar("H", bound=Handoff)
R = TypeVar("R")
T = TypeVar("T")


class History:
    """Steps by digest. A link to a step that is not there is ignored here, and reported by the rules."""

    def __init__(self, parents: Mapping[str, Iterable[str]]) -> None:
        waiting = {step: {link for link in links if link in parents} for step, links in parents.items()}
        self._ancestors: dict[str, frozenset[str]] = {}
        while ready := [step for step, links in waiting.items() if links <= self._ancestors.keys()]:
            for step in ready:
                self._ancestors[step] = self.up_to(waiting.pop(step))

    def __contains__(self, step: str) -> bool:
        return step in self._ancestors

    def up_to(self, steps: Iterable[str]) -> frozenset[str]:
        """These steps and all that came before them."""
        known = [step for step in steps if step in self._ancestors]
        return frozenset(known).union(*(self._ancestors[step] for step in known))

    def follows(self, later: str, earlier: str) -> bool:
        return earlier in self._ancestors.get(later, ())

    def newest(self, steps: Iterable[str]) -> tuple[str, ...]:
        """Those of the steps that none of the others follows."""
        among = set(steps)
        return tuple(sorted(among.difference(*(self._ancestors.get(step, ()) for step in among))))

    def rank(self, step: str) -> tuple[int, str]:
        """A sort key that puts a step after everything that it follows."""
        return len(self._ancestors.get(step, ())), step


class Header(Struct, frozen=True, kw_only=True):
    """What a stream begins with."""

    stream: str
    title: str
    request: str | None = None
    by: str = ""
    at: str = ""
    target: str = ""
    began_at: str | None = None
    follows: str | None = None
    stacked_on: str | None = None
    poc: bool = False
    digest: str = ""
    file: str = ""


class Session(Struct, frozen=True):
    mode: Mode
    opening: Opening
    lines: tuple[Line, ...]
    handoff: Handoff | None
    is_open: bool

    @property
    def id(self) -> str:
        return self.opening.session

    @property
    def people(self) -> tuple[str, ...]:
        return (self.opening.by, *self.opening.participants)

    @property
    def voice(self) -> str:
        """Who speaks, among parallel sessions."""
        return f"{self.opening.by} ({self.opening.lens})" if self.opening.lens else self.opening.by

    @property
    def lens(self) -> str:
        """For comparing: lenses are the same in any letter case."""
        return (self.opening.lens or "").casefold()

    @property
    def contexts(self) -> frozenset[str]:
        return frozenset(line.context for line in self.lines if line.context)

    @property
    def is_being_written(self) -> bool:
        """Whether a command is about to record it, so that refusing can still prevent it."""
        return self.opening.file is None or (self.handoff is not None and not self.handoff.file)

    @property
    def has_an_outcome(self) -> bool:
        """Whether it sealed a handoff or changed the stream's course."""
        return any(isinstance(line, Seal | Turn) for line in self.lines)


class Stream(Struct, frozen=True, kw_only=True, dict=True, weakref=True):
    """All the records of one piece of work.

    `faults` are the problems of files that could not be read, whose records are missing from the rest.
    `unproven` are the digests of records that a pull request brings with nothing to show who wrote them.
    Those approve, waive and skip nothing, but their findings still block.
    """

    folder: str
    header: Header
    handoffs: tuple[Handoff, ...] = ()
    contracts: tuple[Contract, ...] = ()
    more_changes: tuple[MoreChanges, ...] = ()
    lines: tuple[Line, ...] = ()
    faults: tuple[Problem, ...] = ()
    unproven: frozenset[str] = frozenset()

    @property
    def name(self) -> str:
        return name_of(self.folder)

    @property
    def corrected(self) -> set[str | None]:
        """The ids of the lines that a correction outranks."""
        return {note.corrects for note in self.lines_of(Note)}

    @cached_property
    def history(self) -> History:
        parents: dict[str, tuple[str, ...]] = {self.header.digest: ()}
        parents |= {line.digest: line.receives + line.after for line in self.lines_of(Opening)}
        parents |= {line.digest: line.after for line in self.lines_of(Turn)}
        parents |= {each.digest: (each.sealed.opening, *each.sealed.merges) for each in self.handoffs}
        return History(parents)

    @cached_property
    def sessions(self) -> tuple[Session, ...]:
        """In the order of their links."""
        openings = sorted(
            self.lines_of(Opening), key=lambda line: (self.history.rank(line.digest)[0], line.at)
        )
        taken_over = {session for opening in openings for session in opening.takes_over}
        sessions = []
        for opening in openings:
            lines = tuple(line for line in self.lines if line.session == opening.session)
            handoff = next((each for each in self.handoffs if each.sealed.session == opening.session), None)
            closed = opening.session in taken_over or any(isinstance(line, Closing) for line in lines)
            sessions.append(Session(opening.mode or "exploration", opening, lines, handoff, not closed))
        return tuple(sessions)

    def session(self, name: str) -> Session | None:
        return next((session for session in self.sessions if session.id == name), None)

    def session_of(self, handoff: Handoff) -> Session:
        """Only for a stream whose records are whole."""
        return next(session for session in self.sessions if session.id == handoff.sealed.session)

    def handoff(self, digest: str) -> Handoff | None:
        return next((handoff for handoff in self.handoffs if handoff.digest == digest), None)

    def lines_of(self, event: type[L]) -> list[L]:
        return [line for line in self.lines if isinstance(line, event)]

    def handoffs_of(self, kind: type[H]) -> list[H]:
        """Oldest first."""
        return [handoff for handoff in self._in_order if isinstance(handoff, kind)]

    @cached_property
    def _in_order(self) -> list[Handoff]:
        return sorted(self.handoffs, key=lambda handoff: self.history.rank(handoff.digest))

    def contract_of(self, plan: Plan | None) -> Contract | None:
        """With no plan ever written, the contract that was given where planning was skipped."""
        if plan is None and not self.handoffs_of(Plan):
            return self.unplanned_contract
        return next((each for each in self.contracts if plan and each.digest == plan.sealed.contract), None)

    @property
    def unplanned_contract(self) -> Contract | None:
        named = {session.opening.contract for session in self.sessions}
        return min(
            (each for each in self.contracts if each.digest in named),
            key=lambda each: each.digest,
            default=None,
        )

    def changes_of(self, work: Work | None) -> tuple[Fingerprint, ...]:
        if work is None:
            return ()
        more = [each for each in self.more_changes if each.digest in work.sealed.more_changes]
        return work.sealed.changes + tuple(change for each in more for change in each.changes)

    @property
    def digests(self) -> set[str]:
        """Of all its records that could be read."""
        records: tuple[Any, ...] = (
            self.header,
            *self.handoffs,
            *self.contracts,
            *self.more_changes,
            *self.lines,
        )
        return {record.digest for record in records} - {""}

    @property
    def overrides(self) -> list[Override]:
        """The overrides that are in force: neither ended nor unproven."""
        void = self.unproven.union(line.override for line in self.lines_of(OverrideEnd))
        return [line for line in self.lines_of(Override) if line.digest not in void]


def remembered(work_out: Callable[[R], T]) -> Callable[[R], T]:
    """Keeps the answer on the stream or handoff, since every rule asks and records never change."""

    @wraps(work_out)
    def answer(record: R) -> T:
        known: dict[str, T] = vars(record)
        if work_out.__name__ not in known:
            known[work_out.__name__] = work_out(record)
        return known[work_out.__name__]

    return answer
