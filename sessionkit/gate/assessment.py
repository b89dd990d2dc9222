"""The one assessment of a change: what covers each of its edits, and so what the rules find.

The gate, the commands that write, the brief, the reader of pull requests, `run` and the audit all call
`assess`. They differ only in the streams that they bring: committed ones, ones that a command is about to
write, or ones that are built from a forge's reviews.

A governed edit is covered by the first of these that explains it. What is left is *loose*.

    claims      a stream's standing claims; at the gate, only once they are validated
    a revert    the exact inverse of a stream that has landed
    routine     an edit by an author whom the policy's `routine` lists
    a backport  the edits of a stream that has landed on another protected branch
"""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from msgspec.structs import replace

from sessionkit.discipline.facts import Coverage, Facts
from sessionkit.discipline.fingerprints import ABSENT, Fingerprint
from sessionkit.discipline.handoffs import Plan
from sessionkit.discipline.scope import claimed, claimed_out_of_scope, has_reached_execution
from sessionkit.discipline.stream import Stream
from sessionkit.gate import reverts
from sessionkit.gate.backports import fitting, landed_elsewhere
from sessionkit.gate.change import Change
from sessionkit.gate.coverage import cover
from sessionkit.gate.evidence import with_evidence
from sessionkit.gate.routine import Routines

OtherTips = Callable[[], list[str]]


def assess(change: Change, facts: Facts, other_tips: OtherTips, *, is_wary: bool = False) -> "Assessment":
    """Return the assessment of a change, for the policy and the streams in `facts`.

    `other_tips` gives the commits at which the other protected branches stand. When `is_wary`, as for a
    validator, a claim covers an edit only if its digest belongs to its blobs.
    """
    return Assessment(change, facts, cache(other_tips), is_wary)


class _Explained(NamedTuple):
    """The coverage, with the streams of other protected branches that it rests on."""

    coverage: Coverage
    backports: tuple[Stream, ...] = ()
    reverted_backports: tuple[Stream, ...] = ()


class Assessment:
    """What is known of one change. Each part is worked out when it is first asked for."""

    def __init__(self, change: Change, given: Facts, other_tips: OtherTips, is_wary: bool) -> None:
        self._change, self._given, self._policy = change, given, given.policy
        self._other_tips, self._is_wary = other_tips, is_wary

    @property
    def coverage(self) -> Coverage:
        """Which edits are loose, which claimed ones are missing, and how large each stream is."""
        return self._explained.coverage

    @cached_property
    def facts(self) -> Facts:
        """The facts for the rules. They gain the backported streams, so that every law applies to those."""
        coverage, backports, reverted_backports = self._explained
        facts = replace(
            self._given,
            coverage=coverage,
            streams=(*self._given.streams, *backports),
            backports=tuple(stream.name for stream in backports),
            unpicked=reverted_backports,
        )
        return self._with_evidence(facts)

    @cached_property
    def facts_of_the_records(self) -> Facts:
        """The facts for judging the records alone, without asking whether they cover the change."""
        return self._with_evidence(self._given)

    @cached_property
    def edits_to_claim(self) -> tuple[Fingerprint, ...]:
        """What new claims would hold: the governed edits that these streams do not claim already.

        Routine edits and backports are among them. They count against no stream, and with claims they stay
        covered after a squash under another name.
        """
        undone = reverts.with_records_removed(self._change)
        return cover(self._change, self._policy, self._given.active, undone=undone).loose

    @cached_property
    def _explained(self) -> _Explained:
        forge = self._given.forge
        if not forge.reuses_validations:
            return _Explained(self._cover(()))
        removed = (*reverts.with_records_removed(self._change), *forge.undone)
        undone, coverage = self._with_reverts(list({stream.name: stream for stream in removed}.values()))
        explained = self._with_backports(undone, coverage)
        return explained._replace(coverage=self._without_work_taken_back(explained.coverage))

    def _cover(self, undone: Sequence[Stream], backports: Sequence[Stream] = ()) -> Coverage:
        given = self._given
        claiming = given.landing if given.purpose else given.active
        return cover(
            self._change,
            self._policy,
            (*claiming, *backports),
            undone=undone,
            routines=self._routines,
            is_wary=self._is_wary,
        )

    @cached_property
    def _routines(self) -> Routines | None:
        if not self._policy.routine:
            return None
        forge = self._given.forge
        if forge.reuses_validations:
            return Routines(self._change, self._policy, self._given.mailmap, forge.routine, self._other_tips)
        return Routines(self._change, self._policy, {}, forge.routine)

    def _with_reverts(self, undone: list[Stream]) -> tuple[list[Stream], Coverage]:
        """Return the streams that the change undoes, and its coverage.

        `undone` have lost their records. Those that keep them are searched for only if something is loose.
        """
        coverage = self._cover(undone)
        if paths := self._unexplained_paths(coverage):
            kept = reverts.with_records_kept(self._change, self._policy, paths)
            if more := [stream for stream in kept if stream.name not in coverage.reverted]:
                undone = [stream for stream in undone if stream.name in coverage.reverted] + more
                coverage = self._cover(undone)
        return [stream for stream in undone if stream.name in coverage.reverted], coverage

    def _unexplained_paths(self, coverage: Coverage) -> list[str]:
        """Return the loose paths that work in progress does not account for."""
        given = self._given
        unfinished = [stream for stream in given.active if stream not in given.landing]
        if given.is_wip or (given.purpose == "push" and any(map(has_reached_execution, unfinished))):
            return []
        in_progress = {path for stream in unfinished for path in claimed(stream)}
        return [edit.path for edit in coverage.loose if edit.path not in in_progress]

    def _with_backports(self, undone: list[Stream], coverage: Coverage) -> _Explained:
        removes_records = any(edit.new == ABSENT for edit in self._change.record_edits)
        if not coverage.loose or (self._given.is_wip and not removes_records):
            return _Explained(coverage)
        paths = [edit.path for edit in coverage.loose]
        due, picked = landed_elsewhere(self._change, self._given, self._other_tips(), paths)
        undone = undone + picked
        backports = fitting(due, lambda streams: self._cover(undone, streams))
        if backports or picked:
            coverage = self._cover(undone, backports)
        reverted = (stream for stream in picked if stream.name in coverage.reverted)
        return _Explained(coverage, tuple(backports), tuple(reverted))

    def _without_work_taken_back(self, coverage: Coverage) -> Coverage:
        """Return the coverage, in which no edit is missed that another protected branch has reverted."""
        if not coverage.left_out:
            return coverage
        gone = [
            stream.name
            for stream in self._given.landing
            if reverts.taken_back(self._change, self._policy, stream, coverage, self._other_tips())
        ]
        left_out = tuple((name, path) for name, path in coverage.left_out if name not in gone)
        return replace(coverage, left_out=left_out, reverted=(*coverage.reverted, *gone))

    def _with_evidence(self, facts: Facts) -> Facts:
        facts = with_evidence(self._change, facts)
        if not any(_is_too_large_or_wide(facts, stream) for stream in facts.active):
            return facts
        # What the gate would pass with no stream at all does not count against the stream that claims it.
        unclaimed = replace(self._given, streams=(), purpose=None, is_wip=False)
        bare = Assessment(self._change, unclaimed, self._other_tips, is_wary=False)
        loose_lines = {edit.path: edit.lines for edit in bare.coverage.loose}
        claimants = Counter(path for stream in facts.active for path in claimed(stream))
        edits = [edit for edit in bare.edits_to_claim if claimants[edit.path] == 1]
        return replace(
            facts,
            excused_lines={edit.path: max(0, edit.lines - loose_lines.get(edit.path, 0)) for edit in edits},
            excused_paths=frozenset(edit.path for edit in edits if edit.path not in loose_lines),
        )


def _is_too_large_or_wide(facts: Facts, stream: Stream) -> bool:
    if stream.handoffs_of(Plan):
        return bool(claimed_out_of_scope(stream))
    return 0 < facts.policy.small_change < facts.size_of(stream)
