"""This module assesses a change: it finds what covers each edit, and so gives the rules their facts.

The gate, the commands that write, the brief, the reader of pull requests, `run` and the audit all call
`assess`. They differ only in the streams that they bring: committed ones, ones that a command is about to
write, or ones that are built from a forge's reviews.

A governed edit is covered if any of these explains it. What is left is *loose*.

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
from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.handoffs import Plan
from sessionkit.discipline.scope import claimed, claimed_out_of_scope, has_reached_execution
from sessionkit.discipline.stream import Stream
from sessionkit.gate import reverts
from sessionkit.gate.backports import exact_backports, landed_elsewhere
from sessionkit.gate.change import Change
from sessionkit.gate.coverage import cover
from sessionkit.gate.evidence import with_evidence
from sessionkit.gate.routine import Routines
from sessionkit.gate.sizes import uncounted_among
from sessionkit.store.patches import measured_with_renames

OtherTips = Callable[[], list[str]]


def assess(change: Change, facts: Facts, other_tips: OtherTips, *, is_wary: bool = False) -> "Assessment":
    """Return the assessment of a change, for the policy and the streams in `facts`.

    `other_tips` gives the commits at which the other protected branches stand, and is called only if needed.
    When `is_wary`, as for a validator, a claim covers an edit only if its digest belongs to its blobs.
    """
    return Assessment(change, facts, cache(other_tips), is_wary)


class _Explanation(NamedTuple):
    """This is a change's coverage, with the streams of other protected branches that it rests on."""

    coverage: Coverage
    backports: tuple[Stream, ...] = ()
    reverted_backports: tuple[Stream, ...] = ()


class Assessment:
    """This is what is known of one change. Each part is worked out when it is first asked for."""

    def __init__(self, change: Change, given: Facts, other_tips: OtherTips, is_wary: bool) -> None:
        self._change = change
        self._given = given
        self._policy = given.policy
        self._other_tips = other_tips
        self._is_wary = is_wary

    @property
    def coverage(self) -> Coverage:
        """Return which edits are loose, which claimed ones are missing, and how large each stream is."""
        return self._explanation.coverage

    @cached_property
    def facts(self) -> Facts:
        """Return the facts for the rules. They gain the backported streams, so every law applies to those."""
        coverage, backports, reverted_backports = self._explanation
        facts = replace(
            self._given,
            coverage=coverage,
            streams=(*self._given.streams, *backports),
            backports=tuple(stream.name for stream in backports),
            reverted_backports=reverted_backports,
        )
        return self._with_excused_work(with_evidence(self._change, facts))

    @cached_property
    def facts_of_the_records(self) -> Facts:
        """Return the facts for judging the records alone, without asking whether they cover the change."""
        return self._with_excused_work(with_evidence(self._change, self._given))

    @cached_property
    def edits_to_claim(self) -> tuple[Fingerprint, ...]:
        """Return what new claims would hold: the governed edits that these streams do not claim already.

        Routine edits and backports are among them. They count against no stream, and with claims they stay
        covered after a squash under another name.
        """
        undone = reverts.with_records_removed(self._change)
        return cover(self._change, self._policy, self._given.active, undone=undone).loose

    @cached_property
    def _explanation(self) -> _Explanation:
        forge = self._given.forge
        if not forge.reuses_validations:
            return _Explanation(self._cover(undone=()))
        with_records_removed = (*reverts.with_records_removed(self._change), *forge.undone)
        without_duplicates = {stream.name: stream for stream in with_records_removed}
        undone, coverage = self._find_reverts(list(without_duplicates.values()))
        explanation = self._find_backports(undone, coverage)
        return explanation._replace(coverage=self._without_work_reverted_elsewhere(explanation.coverage))

    def _cover(self, undone: Sequence[Stream], backports: Sequence[Stream] = ()) -> Coverage:
        is_for_a_verdict = self._given.purpose is not None
        claiming = self._given.landing if is_for_a_verdict else self._given.active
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
        # That a commit has landed on another protected branch counts for nothing here.
        return Routines(self._change, self._policy, mailmap={}, pushed=forge.routine)

    def _find_reverts(self, candidates: list[Stream]) -> tuple[list[Stream], Coverage]:
        """Return the streams that the change undoes, and its coverage with them.

        The candidates have lost their records. Streams that keep theirs take a search, which is made only if
        something is loose.
        """
        coverage = self._cover(candidates)
        if paths := self._paths_that_may_be_reverts(coverage):
            with_records = reverts.with_records_kept(self._change, self._policy, paths)
            if more := [stream for stream in with_records if stream.name not in coverage.reverted]:
                candidates = _reverted_among(candidates, coverage) + more
                coverage = self._cover(candidates)
        return _reverted_among(candidates, coverage), coverage

    def _paths_that_may_be_reverts(self, coverage: Coverage) -> list[str]:
        """Return the loose paths that work in progress does not account for."""
        given = self._given
        unfinished = [stream for stream in given.active if stream not in given.landing]
        if given.is_wip or (given.purpose == "push" and any(map(has_reached_execution, unfinished))):
            return []
        in_progress = {path for stream in unfinished for path in claimed(stream)}
        return [edit.path for edit in coverage.loose if edit.path not in in_progress]

    def _find_backports(self, undone: list[Stream], coverage: Coverage) -> _Explanation:
        """Explain what is still loose by backports and by reverts of earlier backports, where they can."""
        may_stay_loose = self._given.is_wip and not self._change.folders_losing_records
        if not coverage.loose or may_stay_loose:
            return _Explanation(coverage)
        loose_paths = [edit.path for edit in coverage.loose]
        elsewhere = landed_elsewhere(self._change, self._given, self._other_tips(), loose_paths)
        undone = undone + elsewhere.on_base
        backports = exact_backports(elsewhere.not_on_base, lambda streams: self._cover(undone, streams))
        if backports or elsewhere.on_base:
            coverage = self._cover(undone, backports)
        return _Explanation(coverage, tuple(backports), tuple(_reverted_among(elsewhere.on_base, coverage)))

    def _without_work_reverted_elsewhere(self, coverage: Coverage) -> Coverage:
        """Return the coverage, in which no edit is missed that another protected branch has reverted."""
        if not coverage.left_out:
            return coverage
        reverted = [
            stream.name
            for stream in self._given.landing
            if reverts.is_reverted_elsewhere(self._change, self._policy, stream, coverage, self._other_tips())
        ]
        left_out = tuple((name, path) for name, path in coverage.left_out if name not in reverted)
        return replace(coverage, left_out=left_out, reverted=(*coverage.reverted, *reverted))

    def _with_excused_work(self, facts: Facts) -> Facts:
        """Return the facts, with the claimed lines and paths that count toward no stream's size or scope.

        Those are what the gate would pass with no stream at all. Finding them takes a second assessment, so
        it is done only if a stream would be too large or too wide otherwise.
        """
        if not any(_is_too_large_or_wide(facts, stream) for stream in facts.active):
            return facts
        no_streams = replace(self._given, streams=(), purpose=None, is_wip=False)
        unclaimed = Assessment(self._change, no_streams, self._other_tips, is_wary=False)
        loose_lines = {edit.path: self._lines_to_review(edit) for edit in unclaimed.coverage.loose}
        # Where several streams claim a path, nothing says whose the excused lines are.
        claims_per_path = Counter(path for stream in facts.active for path in claimed(stream))
        edits: list[Fingerprint] = []
        for stream in facts.active:  # Each is measured alone, as for its size: a rename is one stream's.
            own_paths = {path for path in claimed(stream) if claims_per_path[path] == 1}
            own_edits = (edit for edit in unclaimed.edits_to_claim if edit.path in own_paths)
            edits += measured_with_renames(self._change.repo, own_edits)
        claimed_uncounted = uncounted_among(
            self._change.repo, self._change.ruled_by, self._policy, claims_per_path
        )
        uncounted = facts.coverage.uncounted | claimed_uncounted
        counted = [edit for edit in edits if edit.path not in uncounted]
        return replace(
            facts,
            coverage=replace(facts.coverage, uncounted=uncounted),
            excused_lines={edit.path: max(0, edit.lines - loose_lines.get(edit.path, 0)) for edit in counted},
            excused_paths=frozenset(edit.path for edit in edits if edit.path not in loose_lines),
        )

    def _lines_to_review(self, loose: Fingerprint) -> int:
        """Return the size of a loose edit, less the routine edits that came after a person's in its file."""
        by_others = self._routines.lines_by_others(loose.path) if self._routines else None
        return loose.lines if by_others is None else min(loose.lines, by_others)


def _reverted_among(streams: list[Stream], coverage: Coverage) -> list[Stream]:
    return [stream for stream in streams if stream.name in coverage.reverted]


def _is_too_large_or_wide(facts: Facts, stream: Stream) -> bool:
    """Return whether a stream claims paths outside its plan or, with no plan, more than a small change."""
    if stream.handoffs_of(Plan):
        return bool(claimed_out_of_scope(stream))
    return 0 < facts.policy.small_change < facts.size_of(stream)
