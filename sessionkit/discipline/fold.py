"""This module works out where a stream stands, as a fold over its records.

No state is stored. Each record links to the newest ones that its author had, so the records form a graph,
and the same records give the same position in every clone:

    the record that is added            standing handoffs            next mode
    1  synthesis                        1                            planning
    2  plan                             1 2                          execution
    3  claims                           1 2 3                        validation
    4  findings, with a fix             1 2 3 4                      resolution
    5  remediation, which answers it    1 2 5                        validation
    6  findings, with nothing to fix    1 2 5 6                      none: it is finished
    7  reversion to planning            1 2 5 6                      planning
    8  plan                             1 8                          execution

A handoff *stands* until one of its own stage or an earlier one follows it, as 5 follows 3 and 4. Two of one
stage that did not see each other both stand, and need a fan-in. A refusal or a reversion sends the stream
back, whatever stands. `reviews` says which findings count, and which are still open.
"""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from sessionkit.discipline.handoffs import Finding, Findings, Handoff, Plan, Synthesis, Work
from sessionkit.discipline.integrity import is_whole
from sessionkit.discipline.ledger import Drop, Opening, Override, Refusal, Reversion, Turn
from sessionkit.discipline.modes import MODES, ORDER, Mode
from sessionkit.discipline.reviews import FindingsByReference, Reviews
from sessionkit.discipline.stream import HandoffType, Stream, cached_on_record
from sessionkit.discipline.visible_records import VisibleRecords


class OpenFinding(Struct, frozen=True):
    """This is a finding that still needs attention, with its name in the stream and its review."""

    reference: str
    finding: Finding
    handoff: Findings

    @property
    def finder(self) -> str:
        """Return who raised it, which in a fan-in is not the author of the handoff."""
        return self.finding.by or self.handoff.sealed.by


class Position(Struct, frozen=True, kw_only=True):
    """A position says where a stream stands. The handoffs in it are the standing ones, oldest first."""

    next: Mode | None  # The mode that is due. It is None once the stream is finished or dropped.
    tips: tuple[str, ...]  # The digests of the newest records, which the next one links to.
    syntheses: tuple[Synthesis, ...]
    plans: tuple[Plan, ...]
    works: tuple[Work, ...]
    reviews: tuple[Findings, ...]  # Each validator's own findings on the standing claims.
    unmerged: tuple[Handoff, ...]  # Parallel handoffs that need a fan-in before the next mode.
    fixes: tuple[OpenFinding, ...]  # Findings that wait for an answer.
    pivots: tuple[OpenFinding, ...]  # Findings that wait for a new plan.
    refusals: tuple[Refusal, ...]  # Refusals whose handoff has not been replaced.
    reversion: Reversion | None  # A reversion that no handoff has followed yet.
    drop: Drop | None

    @property
    def plan(self) -> Plan | None:
        """Return the plan that binds the builder. There is none while the work is being planned again."""
        return self.plans[-1] if self.plans and self.next not in ("exploration", "planning") else None

    @property
    def claims(self) -> Work | None:
        """Return the newest standing claims or remediation, if there is any."""
        return self.works[-1] if self.works else None

    @property
    def is_finished(self) -> bool:
        """Return whether no mode is due any more, and the stream was not dropped."""
        return self.next is None and self.drop is None

    @property
    def standing(self) -> tuple[Handoff, ...]:
        """Return all the standing handoffs, in the order of their modes."""
        return (*self.syntheses, *self.plans, *self.works, *self.reviews)

    @property
    def is_returned(self) -> bool:
        """Return whether a refusal or a reversion has sent the stream back to an earlier mode."""
        return bool(self.refusals or self.reversion)

    @property
    def is_held_up(self) -> bool:
        """Return whether the stream needs a handoff that no pull request can stand in for."""
        return bool(self.fixes or self.pivots or self.is_returned or self.unmerged)

    def received_by(self, mode: Mode) -> tuple[Handoff, ...]:
        """Return the handoffs that a new session in this mode receives, each once."""
        received: dict[Mode, Iterable[Handoff]] = {
            "exploration": (),
            "planning": [pivot.handoff for pivot in self.pivots] or self.syntheses,
            "execution": self.plans,
            "validation": self.works,
            "resolution": [fix.handoff for fix in self.fixes],
        }
        return tuple({handoff.digest: handoff for handoff in received[mode]}.values())


@cached_on_record
def position(stream: Stream) -> Position:
    """Return where the stream stands, by all of its records."""
    return _Fold(VisibleRecords(stream)).position()


def position_at(stream: Stream, line: Opening | Turn) -> Position:
    """Return where the stream stood for the line's author, who saw only the records that it follows."""
    positions = _positions_by_line(stream)
    if line.digest not in positions:
        positions[line.digest] = _Fold(VisibleRecords(stream, before=line)).position()
    return positions[line.digest]


def is_final(stream: Stream) -> bool:
    """Return whether the stream has landed, given that these are its records on a protected branch."""
    return is_whole(stream) and has_finished(stream)


def has_finished(stream: Stream) -> bool:
    """Return whether any of the stream's claims were ever approved, even if newer ones have reopened it."""
    if position(stream).is_finished:
        return True
    fold = _Fold(VisibleRecords(stream))
    return any(
        fold.is_validated(work)
        and not any(review.has_objections for review in fold.reviews.counting_for(work))
        for work in stream.handoffs_of(Work)
    )


def reviews_of(stream: Stream, work: Work) -> tuple[Findings, ...]:
    """Return each validator's own findings on these claims, whether or not the claims still stand."""
    return Reviews(VisibleRecords(stream)).counting_for(work)


def override_of(stream: Stream, work: Work | None) -> Override | None:
    """Return the override that stands in for a validation of these claims, or None if none does.

    An override that was given for other claims counts too, if those are for the very same change.
    """
    if work is None:
        return None
    for override in stream.overrides:
        covered = stream.handoff(override.covers or "")
        if isinstance(covered, Work) and stream.changes_of(covered) == stream.changes_of(work):
            return override
    return None


def under_way(streams: Iterable[Stream]) -> list[Stream]:
    """Return the streams that are neither dropped nor, as a proof of concept, replaced by their promotion."""
    not_dropped = [stream for stream in streams if not position(stream).drop]
    followed = {stream.header.follows for stream in not_dropped}
    return [stream for stream in not_dropped if not (stream.header.poc and stream.name in followed)]


def on_top(streams: Sequence[Stream]) -> list[Stream]:
    """Return the streams that none of the others is stacked on."""
    below = {stream.header.stacked_on for stream in streams}
    return [stream for stream in streams if stream.name not in below]


@cached_on_record
def _positions_by_line(stream: Stream) -> dict[str, Position]:
    """Return the stream's cache of earlier positions, which `position_at` fills."""
    return {}


def _as_open_findings(findings: FindingsByReference) -> tuple[OpenFinding, ...]:
    return tuple(OpenFinding(reference, finding, review) for reference, (finding, review) in findings.items())


class _Fold:
    """This makes one position of the records that it is given."""

    def __init__(self, records: VisibleRecords) -> None:
        self.records = records
        self.reviews = Reviews(records)

    def position(self) -> Position:
        syntheses, plans, works = self._standing(Synthesis), self._standing(Plan), self._standing(Work)
        if len(plans) == 1:  # Claims that do not follow the plan were written while it replaced theirs.
            works = tuple(work for work in works if self.records.follows(work.digest, plans[0].digest))
        fixes, pivots = map(_as_open_findings, self.reviews.open_findings())
        standing = {handoff.digest for handoff in (*syntheses, *plans, *works, *self._standing(Findings))}
        refusals = tuple(line for line in self.records.lines_of(Refusal) if line.handoff in standing)
        reversion = self._open_reversion()
        drop = next(iter(self.records.lines_of(Drop)), None)

        returned_to = self._mode_returned_to(refusals, reversion)
        due = returned_to or self._mode_onward(syntheses, plans, works, fixes, pivots)
        return Position(
            next=None if drop else self._after_skips(due),
            tips=self._tips(),
            syntheses=syntheses,
            plans=plans,
            works=works,
            reviews=self.reviews.counting_for(works[0]) if len(works) == 1 else (),
            unmerged=() if returned_to else self._unmerged(syntheses, plans, works),
            fixes=fixes,
            pivots=pivots,
            refusals=refusals,
            reversion=reversion,
            drop=drop,
        )

    def is_validated(self, work: Work) -> bool:
        """Return whether these claims were reviewed, with any result, or were excused from validation."""
        skips_validation = work.sealed.opening not in self.records.unproven and any(
            opening.digest == work.sealed.opening and "validation" in opening.skips
            for opening in self.records.lines_of(Opening)
        )
        if skips_validation or self.reviews.counting_for(work):
            return True
        return override_of(self.records.stream, work) is not None

    def _standing(self, kind: type[HandoffType]) -> tuple[HandoffType, ...]:
        return tuple(handoff for handoff in self.records.handoffs_of(kind) if not self._is_replaced(handoff))

    def _is_replaced(self, handoff: Handoff) -> bool:
        stage = MODES[handoff.mode].stage
        return any(
            MODES[other.mode].stage <= stage and self.records.follows(other.digest, handoff.digest)
            for other in self.records.handoffs
        )

    def _open_reversion(self) -> Reversion | None:
        """Return the reversion that goes furthest back, among those that no handoff has followed."""
        reversions = self.records.lines_of(Reversion)
        waiting = [line for line in reversions if not self.records.has_handoff_after(line.digest)]
        return min(waiting, key=lambda line: ORDER.index(line.to), default=None)

    def _mode_returned_to(self, refusals: tuple[Refusal, ...], reversion: Reversion | None) -> Mode | None:
        """Return the earliest mode that the stream was sent back to, or None if it was not."""
        refused = {refusal.handoff for refusal in refusals}
        modes = [handoff.mode for handoff in self.records.handoffs if handoff.digest in refused]
        if reversion:
            modes.append(reversion.to)
        return min(modes, key=ORDER.index, default=None)

    def _mode_onward(
        self,
        syntheses: tuple[Synthesis, ...],
        plans: tuple[Plan, ...],
        works: tuple[Work, ...],
        fixes: tuple[OpenFinding, ...],
        pivots: tuple[OpenFinding, ...],
    ) -> Mode | None:
        """Return the mode that these standing handoffs and open findings lead to, or None at the end."""
        if pivots or len(syntheses) > 1:
            return "planning"
        if len(plans) > 1 or (plans and not works):
            return "execution"
        if not works:
            return "planning" if syntheses else "exploration"
        if fixes:
            return "resolution"
        return None if len(works) == 1 and self.is_validated(works[0]) else "validation"

    def _after_skips(self, mode: Mode | None) -> Mode | None:
        """Return the mode that is due once skips are applied. A skip holds for those who resume the work."""
        for opening in self.records.lines_of(Opening):
            if mode in opening.skips and mode != "validation" and not self._has_moved_on_from(opening):
                mode = opening.mode
        return mode

    def _has_moved_on_from(self, opening: Opening) -> bool:
        return self.records.has_handoff_after(opening.digest) or any(
            self.records.follows(reversion.digest, opening.digest)
            for reversion in self.records.lines_of(Reversion)
        )

    def _unmerged(
        self, syntheses: tuple[Synthesis, ...], plans: tuple[Plan, ...], works: tuple[Work, ...]
    ) -> tuple[Handoff, ...]:
        """Return the handoffs of the earliest stage that needs a fan-in, or nothing if none does."""
        for handoffs in (syntheses, plans, works):
            if len(handoffs) > 1:
                return handoffs
        return self.reviews.needing_a_fan_in(works[0]) if works else ()

    def _tips(self) -> tuple[str, ...]:
        records = self.records
        # An opening changes the position only if it skips a mode, so the others need no link to them.
        digests = [
            records.stream.header.digest,
            *(handoff.digest for handoff in records.handoffs),
            *(turn.digest for turn in records.lines_of(Turn)),
            *(opening.digest for opening in records.lines_of(Opening) if opening.skips),
        ]
        return records.stream.history.newest(digests)
