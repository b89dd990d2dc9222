"""A stream's state and its schedule, as a fold over its records."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import combinations
from typing import Any

from msgspec import Struct

from sessionkit.discipline.handoffs import Finding, Findings, Handoff, Plan, Remediation, Synthesis, Work
from sessionkit.discipline.integrity import is_whole
from sessionkit.discipline.ledger import Drop, Opening, Override, Priority, Refusal, Reversion, Schedule, Turn
from sessionkit.discipline.modes import MODES, ORDER, Mode
from sessionkit.discipline.stream import H, L, Stream, remembered

PRIORITIES: tuple[Priority, ...] = ("urgent", "high", "normal", "low")


class OpenFinding(Struct, frozen=True):
    reference: str
    finding: Finding
    handoff: Findings

    @property
    def finder(self) -> str:
        return self.finding.by or self.handoff.sealed.by


class Position(Struct, frozen=True, kw_only=True):
    """Where a stream stands. A handoff *stands* until a later one replaces it."""

    next: Mode | None  # None once the stream is finished or dropped.
    tips: tuple[str, ...]  # The newest steps, which the next one links to.
    syntheses: tuple[Synthesis, ...]
    plans: tuple[Plan, ...]
    works: tuple[Work, ...]
    reviews: tuple[Findings, ...]  # Each validator's own findings on the standing claims.
    unmerged: tuple[Handoff, ...]  # Parallel handoffs that need a fan-in before the next mode.
    fixes: tuple[OpenFinding, ...]
    pivots: tuple[OpenFinding, ...]
    refusals: tuple[Refusal, ...]  # Not yet answered by a replacement.
    reversion: Reversion | None  # Not yet followed by a handoff.
    drop: Drop | None

    @property
    def plan(self) -> Plan | None:
        """The plan that binds the builder. There is none while the work is being planned again."""
        return self.plans[-1] if self.plans and self.next not in ("exploration", "planning") else None

    @property
    def claims(self) -> Work | None:
        return self.works[-1] if self.works else None

    @property
    def is_finished(self) -> bool:
        return self.next is None and self.drop is None

    @property
    def standing(self) -> tuple[Handoff, ...]:
        return (*self.syntheses, *self.plans, *self.works, *self.reviews)

    @property
    def is_returned(self) -> bool:
        return bool(self.refusals or self.reversion)

    @property
    def is_held_up(self) -> bool:
        """Whether it needs a handoff that no pull request can stand in for."""
        return bool(self.fixes or self.pivots or self.is_returned or self.unmerged)

    def opens(self, mode: Mode) -> tuple[Handoff, ...]:
        """The handoffs that a session in this mode receives."""
        received: dict[Mode, Iterable[Handoff]] = {
            "exploration": (),
            "planning": [pivot.handoff for pivot in self.pivots] or self.syntheses,
            "execution": self.plans,
            "validation": self.works,
            "resolution": [fix.handoff for fix in self.fixes],
        }
        return tuple({handoff.digest: handoff for handoff in received[mode]}.values())


@remembered
def position(stream: Stream) -> Position:
    return _Fold(stream, None).position()


def position_at(stream: Stream, line: Opening | Turn) -> Position:
    """Where the stream stood for the line's author, who saw only the steps that it links to."""
    known: dict[str, Position] = vars(stream).setdefault("positions", {})
    if line.digest not in known:
        known[line.digest] = _Fold(stream, stream.history.up_to([line.digest]) - {line.digest}).position()
    return known[line.digest]


def is_final(stream: Stream) -> bool:
    """Whether it has landed, given that these are its records on a protected branch."""
    return is_whole(stream) and has_finished(stream)


def has_finished(stream: Stream) -> bool:
    """Whether any of its claims were ever approved."""
    fold = _Fold(stream, None)
    return position(stream).is_finished or any(
        fold.is_approved(work) and not any(review.objects for review in fold.reviews_of(work))
        for work in stream.handoffs_of(Work)
    )


def reviews_of(stream: Stream, work: Work) -> tuple[Findings, ...]:
    """Each validator's own findings on these claims, whether or not they still stand."""
    return _Fold(stream, None).reviews_of(work)


def override_of(stream: Stream, work: Work | None) -> Override | None:
    """The override that stands in for a validation of these claims, or of others for the very same change."""
    for override in stream.overrides:
        covered = stream.handoff(override.covers or "")
        if work and isinstance(covered, Work) and stream.changes_of(covered) == stream.changes_of(work):
            return override
    return None


@remembered
def _steps_of(stream: Stream) -> list[Opening | Turn]:
    return sorted(
        [*stream.lines_of(Opening), *stream.lines_of(Turn)], key=lambda line: (line.at, line.digest)
    )


class _Fold:
    def __init__(self, stream: Stream, within: frozenset[str] | None) -> None:
        self.stream = stream
        self.follows = stream.history.follows
        self.handoffs = [
            each for each in stream.handoffs_of(Handoff) if within is None or each.digest in within
        ]
        self.steps = [each for each in _steps_of(stream) if within is None or each.digest in within]
        self._of_kind: dict[type, list[Any]] = {}
        self.refused = {line.handoff for line in self.lines(Refusal)}
        # An earlier position is what a record's author saw, and they took every record at its word.
        self.unproven = stream.unproven if within is None else frozenset()

    def position(self) -> Position:
        syntheses, plans = self.standing(Synthesis), self.standing(Plan)
        works = tuple(
            work
            for work in self.standing(Work)
            if len(plans) != 1 or self.follows(work.digest, plans[0].digest)  # Else it raced a new plan.
        )
        fixes, pivots = self.open_findings()
        standing = {handoff.digest for handoff in (*syntheses, *plans, *works, *self.standing(Findings))}
        refusals = tuple(line for line in self.lines(Refusal) if line.handoff in standing)
        reversions = [line for line in self.lines(Reversion) if not self.is_followed(line.digest)]
        reversion = min(reversions, key=lambda line: ORDER.index(line.to), default=None)
        drop = next(iter(self.lines(Drop)), None)

        unmerged = self.unmerged(syntheses, plans, works)
        returns = [
            handoff.mode for handoff in self.handoffs for line in refusals if line.handoff == handoff.digest
        ]
        returns += [reversion.to] if reversion else []
        onward = self.onward(syntheses, plans, works, bool(fixes), bool(pivots))
        return Position(
            next=None if drop else self.after_skips(min(returns, key=ORDER.index, default=onward)),
            tips=self.tips(),
            syntheses=syntheses,
            plans=plans,
            works=works,
            reviews=self.reviews_of(works[0]) if len(works) == 1 else (),
            unmerged=() if returns else unmerged,
            fixes=fixes,
            pivots=pivots,
            refusals=refusals,
            reversion=reversion,
            drop=drop,
        )

    def onward(
        self,
        syntheses: tuple[Synthesis, ...],
        plans: tuple[Plan, ...],
        works: tuple[Work, ...],
        has_fixes: bool,
        has_pivots: bool,
    ) -> Mode | None:
        if has_pivots or len(syntheses) > 1:
            return "planning"
        if len(plans) > 1 or (plans and not works):
            return "execution"
        if not works:
            return "planning" if syntheses else "exploration"
        if has_fixes:
            return "resolution"
        return None if len(works) == 1 and self.is_approved(works[0]) else "validation"

    def after_skips(self, mode: Mode | None) -> Mode | None:
        """A declared skip holds for the sessions that resume the work, too."""
        for opening in self.lines(Opening):
            moved_on = self.is_followed(opening.digest) or any(
                self.follows(line.digest, opening.digest) for line in self.lines(Reversion)
            )
            if mode in opening.skips and mode != "validation" and not moved_on:
                mode = opening.mode
        return mode

    def is_approved(self, work: Work) -> bool:
        skipped = work.sealed.opening not in self.unproven and any(
            line.digest == work.sealed.opening and "validation" in line.skips for line in self.lines(Opening)
        )
        return bool(self.reviews_of(work)) or skipped or override_of(self.stream, work) is not None

    def reviews_of(self, work: Work) -> tuple[Findings, ...]:
        return tuple(review for review in self.findings_on(work) if review.digest not in self.unproven)

    def findings_on(self, work: Work) -> tuple[Findings, ...]:
        fan_ins = {line.digest for line in self.lines(Opening) if line.fan_in}
        return tuple(
            findings
            for findings in self.seen(Findings)
            if work.digest in findings.sealed.receives
            and findings.sealed.opening not in fan_ins
            and findings.digest not in self.refused
            and findings not in self.withdrawn
            and findings.digest not in self.revised
        )

    def unmerged(
        self,
        syntheses: tuple[Synthesis, ...],
        plans: tuple[Plan, ...],
        works: tuple[Work, ...],
    ) -> tuple[Handoff, ...]:
        reviews = self.unmerged_reviews(works[0]) if works else ()
        stages: tuple[tuple[Handoff, ...], ...] = (syntheses, plans, works, reviews)
        return next((parallel for parallel in stages if len(parallel) > 1), ())

    def unmerged_reviews(self, work: Work) -> tuple[Findings, ...]:
        """Validators who took turns, or who all found nothing, need no fan-in. Two fan-ins need no third."""
        reviews = self.findings_on(work)
        merges = [{*each.sealed.merges} for each in self.seen(Findings) if each.digest not in self.refused]
        needs_merging = any(
            not self.follows(later.digest, earlier.digest)
            and not any({earlier.digest, later.digest} <= merged for merged in merges)
            for earlier, later in combinations(reviews, 2)
        )
        return reviews if needs_merging and any(review.objects for review in reviews) else ()

    def open_findings(self) -> tuple[tuple[OpenFinding, ...], tuple[OpenFinding, ...]]:
        """Fixes with no answer and pivots with no new plan, whichever claims they were found on."""
        fixes: dict[str, OpenFinding] = {}
        pivots: dict[str, OpenFinding] = {}
        withdrawn = {
            old.reference(each) for old in self.withdrawn for each in old.findings if not each.source
        }
        withdrawn |= self.taken_back
        for handoff in self.seen(Findings):
            replanned = any(self.follows(plan.digest, handoff.digest) for plan in self.seen(Plan))
            for finding in handoff.findings:
                found = OpenFinding(handoff.reference(finding), finding, handoff)
                if found.reference in withdrawn or (finding.by and handoff.digest in self.refused):
                    continue  # A refused fan-in gives way to the findings that it copied.
                if finding.disposition == "fix" and not self.is_answered(found.reference, replanned):
                    fixes[found.reference] = found
                elif finding.disposition == "pivot" and not replanned:
                    pivots[found.reference] = found
        return tuple(fixes.values()), tuple(pivots.values())

    def is_answered(self, reference: str, replanned: bool) -> bool:
        # After a new plan the builder starts afresh, so their claims carry the answers.
        return any(
            item.finding == reference
            for work in self.seen(Work)
            if work.digest not in self.refused and (replanned or isinstance(work, Remediation))
            for item in work.items
        )

    @cached_property
    def withdrawn(self) -> list[Findings]:
        """Refused findings that their own author has written again. Nobody else can take a finding back."""
        findings = self.seen(Findings)
        return [
            old
            for refusal in self.lines(Refusal)
            for old in findings
            if old.digest in self.with_parts(refusal.handoff)
            for new in findings
            if new.answers and new.sealed.by == old.sealed.by and self.follows(new.digest, refusal.digest)
        ]

    @cached_property
    def taken_back(self) -> set[str]:
        """The findings that their own finder has withdrawn by name."""
        findings = self.seen(Findings)
        return {
            name
            for new in findings
            if new.withdraws and new.digest not in self.refused
            for old in findings
            for each in old.findings
            if not each.source and (name := old.reference(each)) in new.withdraws
            if old.sealed.by == new.sealed.by and self.follows(new.digest, old.digest)
        }

    @cached_property
    def revised(self) -> set[str]:
        """Handoffs that their author has written again, less some findings."""
        return {
            old.digest
            for new in self.seen(Findings)
            if new.withdraws and self.taken_back.issuperset(new.withdraws)
            for old in self.seen(Findings)
            if old is not new and old.digest in self.with_parts(new.digest) and old.sealed.by == new.sealed.by
        }

    def with_parts(self, digest: str) -> set[str]:
        """A handoff, and all that it merges, however indirectly."""
        found, waiting = set(), [digest]
        while waiting:
            found.add(step := waiting.pop())
            handoff = self.stream.handoff(step)
            waiting += set(handoff.sealed.merges if handoff else ()) - found
        return found

    def standing(self, kind: type[H]) -> tuple[H, ...]:
        return tuple(
            handoff
            for handoff in self.seen(kind)
            if not any(
                MODES[later.mode].stage <= MODES[handoff.mode].stage
                and self.follows(later.digest, handoff.digest)
                for later in self.handoffs
            )
        )

    def tips(self) -> tuple[str, ...]:
        steps = [self.stream.header.digest, *(handoff.digest for handoff in self.handoffs)]
        steps += [line.digest for line in self.lines(Turn)]
        steps += [line.digest for line in self.lines(Opening) if line.skips]
        return self.stream.history.newest(steps)

    def is_followed(self, step: str) -> bool:
        return any(self.follows(handoff.digest, step) for handoff in self.handoffs)

    def seen(self, kind: type[H]) -> list[H]:
        if kind not in self._of_kind:
            self._of_kind[kind] = [each for each in self.handoffs if isinstance(each, kind)]
        return self._of_kind[kind]

    def lines(self, event: type[L]) -> list[L]:
        if event not in self._of_kind:
            self._of_kind[event] = [line for line in self.steps if isinstance(line, event)]
        return self._of_kind[event]


def under_way(streams: Iterable[Stream]) -> list[Stream]:
    """Those that are neither dropped nor, as a proof of concept, replaced by their promotion."""
    going = [stream for stream in streams if not position(stream).drop]
    followed = {stream.header.follows for stream in going}
    return [stream for stream in going if not (stream.header.poc and stream.name in followed)]


def on_top(streams: Sequence[Stream]) -> list[Stream]:
    """Those that none of the others is stacked on."""
    below = {stream.header.stacked_on for stream in streams}
    return [stream for stream in streams if stream.name not in below]


class Timing(Struct, frozen=True):
    deadline: str | None = None
    priority: Priority = "normal"
    waits_for: tuple[str, ...] = ()


def timing_of(stream: Stream) -> Timing:
    """Where two people rescheduled without seeing each other's line, the more demanding value holds."""
    lines = standing_schedules(stream)
    return Timing(
        min((line.deadline for line in lines if line.deadline), default=None),
        min((line.priority or "normal" for line in lines), key=PRIORITIES.index, default="normal"),
        tuple(dict.fromkeys(thing for line in lines for thing in line.waits_for)),
    )


def standing_schedules(stream: Stream) -> list[Schedule]:
    lines = stream.lines_of(Schedule)
    replaced = {name for line in lines for name in line.replaces}
    return [line for line in lines if line.id not in replaced]
