"""This module defines a stream, which holds all the records of one piece of work, and its sessions.

Records are ordered by the links between them, and not by their times. `History` holds those links.
"""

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

LineType = TypeVar("LineType", bound=Line)
HandoffType = TypeVar("HandoffType", bound=Handoff)
_Record = TypeVar("_Record")
_Result = TypeVar("_Result")


class History:
    """A history says which of a stream's records follow which. It knows each record by its digest.

    `parents` has the digests that each record links to. A link to a record that is not there is ignored here,
    and reported by the rules.
    """

    def __init__(self, parents: Mapping[str, Iterable[str]]) -> None:
        waiting = {digest: {link for link in links if link in parents} for digest, links in parents.items()}
        self._ancestors: dict[str, frozenset[str]] = {}
        # Each round places the records whose parents are placed. Records that link in a circle never are.
        while ready := [digest for digest, links in waiting.items() if links <= self._ancestors.keys()]:
            for digest in ready:
                self._ancestors[digest] = self.up_to(waiting.pop(digest))

    def __contains__(self, digest: str) -> bool:
        return digest in self._ancestors

    def up_to(self, digests: Iterable[str]) -> frozenset[str]:
        """Return these records and all that came before them. An unknown digest is left out."""
        known = [digest for digest in digests if digest in self._ancestors]
        return frozenset(known).union(*(self._ancestors[digest] for digest in known))

    def follows(self, later: str, earlier: str) -> bool:
        """Return whether a chain of links leads from `later` to `earlier`. No record follows itself."""
        return earlier in self._ancestors.get(later, ())

    def newest(self, digests: Iterable[str]) -> tuple[str, ...]:
        """Return, sorted, the given digests that none of the others follows."""
        given = set(digests)
        return tuple(sorted(given.difference(*(self._ancestors.get(digest, ()) for digest in given))))

    def depth(self, digest: str) -> int:
        """Return how many records this one follows."""
        return len(self._ancestors.get(digest, ()))

    def rank(self, digest: str) -> tuple[int, str]:
        """Return a sort key that puts a record after everything that it follows."""
        return self.depth(digest), digest


class Header(Struct, frozen=True, kw_only=True):
    """A header is a stream's first record: what the work is, who began it, and where."""

    stream: str
    title: str
    request: str | None = None
    by: str = ""
    at: str = ""
    target: str = ""  # The branch that the work is meant for.
    began_at: str | None = None  # The commit that the work starts from.
    follows: str | None = None  # The stream that this one follows up, or promotes.
    stacked_on: str | None = None  # The unlanded stream that this one builds on.
    poc: bool = False  # Whether it is a proof of concept.
    digest: str = ""
    file: str = ""


class Session(Struct, frozen=True):
    """A session is one sitting in one mode: its ledger lines, and its handoff if it sealed one."""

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
        """Return who opened the session, and then its other participants."""
        return (self.opening.by, *self.opening.participants)

    @property
    def author_label(self) -> str:
        """Return the label that tells it from parallel sessions, such as `ann@example.com (security)`."""
        return f"{self.opening.by} ({self.opening.lens})" if self.opening.lens else self.opening.by

    @property
    def lens(self) -> str:
        """Return the session's lens in lower case, for comparing. It is empty if there is none."""
        return (self.opening.lens or "").casefold()

    @property
    def contexts(self) -> frozenset[str]:
        """Return the agent contexts that wrote its lines. There are none if people wrote them all."""
        return frozenset(line.context for line in self.lines if line.context)

    @property
    def is_from_a_forge(self) -> bool:
        """Return whether it was built from a pull request, where people are named `@login`."""
        return bool(self.opening.recorded_by) and self.opening.by.startswith("@")

    @property
    def is_being_written(self) -> bool:
        """Return whether a command is about to record it, so that refusing can still prevent it."""
        return self.opening.file is None or (self.handoff is not None and not self.handoff.file)

    @property
    def has_an_outcome(self) -> bool:
        """Return whether it sealed a handoff or changed the stream's course."""
        return any(isinstance(line, Seal | Turn) for line in self.lines)


class Stream(Struct, frozen=True, kw_only=True, dict=True, weakref=True):
    """A stream holds all the records of one piece of work.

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
        """Return the ids of the ledger lines that a later note corrects. The set may hold None as well."""
        return {note.corrects for note in self.lines_of(Note)}

    @cached_property
    def history(self) -> History:
        """Return the links between the header, the openings, the turns and the handoffs."""
        parents: dict[str, tuple[str, ...]] = {self.header.digest: ()}
        for opening in self.lines_of(Opening):
            parents[opening.digest] = opening.receives + opening.after
        for turn in self.lines_of(Turn):
            parents[turn.digest] = turn.after
        for handoff in self.handoffs:
            parents[handoff.digest] = (handoff.sealed.opening, *handoff.sealed.merges)
        return History(parents)

    @cached_property
    def sessions(self) -> tuple[Session, ...]:
        """Return the stream's sessions, in the order of their links and then of their times."""
        openings = sorted(self.lines_of(Opening), key=lambda line: (self.history.depth(line.digest), line.at))
        taken_over = {session_id for opening in openings for session_id in opening.takes_over}
        return tuple(self._session_from(opening, opening.session in taken_over) for opening in openings)

    def session(self, name: str) -> Session | None:
        """Return the session with this id, or None if there is none."""
        return next((session for session in self.sessions if session.id == name), None)

    def session_of(self, handoff: Handoff) -> Session:
        """Return the session that sealed a handoff. The stream must be whole, or there may be none."""
        return next(session for session in self.sessions if session.id == handoff.sealed.session)

    def handoff(self, digest: str) -> Handoff | None:
        """Return the handoff with this digest, or None if there is none."""
        return next((handoff for handoff in self.handoffs if handoff.digest == digest), None)

    def lines_of(self, event: type[LineType]) -> list[LineType]:
        """Return the ledger lines of one type, in the ledger's order."""
        return [line for line in self.lines if isinstance(line, event)]

    def handoffs_of(self, kind: type[HandoffType]) -> list[HandoffType]:
        """Return the handoffs of one type, standing or replaced, oldest first."""
        return [handoff for handoff in self._handoffs_in_order if isinstance(handoff, kind)]

    def contract_of(self, plan: Plan | None) -> Contract | None:
        """Return a plan's contract, or None if it is lost.

        For None, return the contract that was given where planning was skipped, unless a plan was written.
        """
        if plan is None:
            return None if self.handoffs_of(Plan) else self.unplanned_contract
        return next(
            (contract for contract in self.contracts if contract.digest == plan.sealed.contract), None
        )

    @property
    def unplanned_contract(self) -> Contract | None:
        """Return the contract that a session gave when it skipped planning, if one did."""
        named = {session.opening.contract for session in self.sessions}
        given = [contract for contract in self.contracts if contract.digest in named]
        return min(given, key=lambda contract: contract.digest, default=None)

    def changes_of(self, work: Work | None) -> tuple[Fingerprint, ...]:
        """Return all the fingerprints of these claims, with those that are kept in files of their own."""
        if work is None:
            return ()
        overflow = [record for record in self.more_changes if record.digest in work.sealed.more_changes]
        return work.sealed.changes + tuple(change for record in overflow for change in record.changes)

    @property
    def digests(self) -> set[str]:
        """Return the digests of all the stream's records that could be read."""
        records: list[Any] = [self.header, *self.handoffs, *self.contracts, *self.more_changes, *self.lines]
        return {record.digest for record in records if record.digest}

    @property
    def overrides(self) -> list[Override]:
        """Return the overrides that are in force: neither ended nor unproven."""
        void = self.unproven.union(line.override for line in self.lines_of(OverrideEnd))
        return [line for line in self.lines_of(Override) if line.digest not in void]

    @cached_property
    def _handoffs_in_order(self) -> list[Handoff]:
        return sorted(self.handoffs, key=lambda handoff: self.history.rank(handoff.digest))

    def _session_from(self, opening: Opening, is_taken_over: bool) -> Session:
        lines = tuple(line for line in self.lines if line.session == opening.session)
        sealed = (handoff for handoff in self.handoffs if handoff.sealed.session == opening.session)
        is_closed = is_taken_over or any(isinstance(line, Closing) for line in lines)
        mode = opening.mode or "exploration"  # An opening with no mode is reported as a broken record.
        return Session(mode, opening, lines, next(sealed, None), is_open=not is_closed)


def cached_on_record(function: Callable[[_Record], _Result]) -> Callable[[_Record], _Result]:
    """Decorate a function of one stream or handoff, so that its result is kept on that value.

    Every rule asks the same questions, and records never change. `functools.cache` would hash the whole
    stream at each call, and keep it alive. The key is the function's name, which must therefore be unique.
    """

    @wraps(function)
    def cached(record: _Record) -> _Result:
        results: dict[str, _Result] = vars(record)
        if function.__name__ not in results:
            results[function.__name__] = function(record)
        return results[function.__name__]

    return cached
