"""This module cuts a branch's mainline into landings: the runs of commits that each arrived in one push.

Git does not record pushes. So the audit walks back from the tip, proposes a run of commits, and asks the gate
whether it would have let that run in:

    place  commit                          landing
      6    edits notes.py                  6      Nothing explains it: bypassed.
      5    validates stream B          |   2..5   The run whose net change is what B claims.
      4    claims b.py for stream B    |          The gate passes it: reviewed.
      3    edits b.py                  |
      2    edits b.py                  |
      1    merges stream A's branch        1      It holds A's work and records: gated.

Commit 3 alone would be a bypass. It is never judged alone, because the walk meets the validation first. Such
a commit, which adds a claim, a validation or an override, is an *anchor*.

Commit 6 is a *stray*: no later anchor took it in. It is held back until the next anchor is dealt with, since
a rebase can move a stream's work after its records.

`spans` proposes the runs for an anchor, and `blame` splits one that the gate refuses.
"""

from collections.abc import Iterator

from msgspec.structs import replace

from sessionkit.audit.blame import split_by_blame
from sessionkit.audit.mainline import LONGEST_LANDING, Mainline, MainlineCommit
from sessionkit.audit.rulings import JudgedCommits, PastGate
from sessionkit.audit.spans import Span, proposed_spans
from sessionkit.discipline.fingerprints import ABSENT
from sessionkit.discipline.layout import is_record

# How far each search goes, in commits.
_MOST_STRAYS = 20
_LONGEST_BACKPORT = 20
_LONGEST_REVERT = 100

_BACKPORT_SECONDS = 3600  # Its commits are picked within this time of each other.


def divide_into_landings(mainline: Mainline) -> Iterator[JudgedCommits]:
    """Yield the landings in the audited range, newest first. One that the range cuts is given whole."""
    gate = PastGate(mainline)
    last = len(mainline.steps) - 1
    while last >= mainline.places_in_range.start:
        landings = _landings_ending_at(gate, last)
        yield from (landing for landing in landings if mainline.is_in_range(landing.commits))
        last = min(landing.commits[0].place for landing in landings) - 1
        mainline.forget_after(last)


def _landings_ending_at(gate: PastGate, last: int) -> list[JudgedCommits]:
    """Return the landing that ends at a place, and any earlier ones that had to be settled with it.

    They are newest first, and leave no commit out between them.
    """
    mainline = gate.mainline
    strays: list[JudgedCommits] = []  # Newest first.
    for place in range(last, -1, -1):
        commit = mainline.commit_at(place)
        recorded = _recorded_pull_request(gate, commit)
        landings = [recorded] if recorded else _landings_guessed(gate, commit, strays)
        landings = [_excused_if_unrecorded(mainline, landing) for landing in landings]

        if recorded or _is_anchor(commit) or len(landings[0].commits) > 1:
            # The stream's landing may have taken in the oldest strays.
            newest_taken = max(landing.commits[-1].place for landing in landings)
            strays = [stray for stray in strays if stray.commits[0].place > newest_taken]
            return strays + sorted(landings, key=lambda landing: landing.commits[-1].place, reverse=True)
        strays += landings
        if not _may_an_anchor_take_them(mainline, strays):
            break
    return strays


def _recorded_pull_request(gate: PastGate, last: MainlineCommit) -> JudgedCommits | None:
    """Return the pull request that ended with this commit, if the records branch says where one began."""
    if last.pull_request is None:
        return None
    for first in range(last.place, max(last.place - LONGEST_LANDING, -1), -1):
        if gate.mainline.steps[first].base == last.pull_request.merge.base:
            return gate.judge_places(first, last.place)
    return None


def _landings_guessed(
    gate: PastGate, commit: MainlineCommit, strays: list[JudgedCommits]
) -> list[JudgedCommits]:
    """Return the landing that holds this commit, and then any unrelated commits in the midst of it."""
    if _is_anchor(commit) and (landings := _landings_around_anchor(gate, commit, strays)):
        return landings
    return [_landing_without_anchor(gate, commit)]


def _is_anchor(commit: MainlineCommit) -> bool:
    return commit.policy is not None and bool(commit.advanced_streams)


def _excused_if_unrecorded(mainline: Mainline, landing: JudgedCommits) -> JudgedCommits:
    """Return the landing, as `unrecorded` if a review on the forge may yet turn out to cover it."""
    if landing.ruling.is_lawful or not mainline.may_be_unrecorded(landing.commits[-1]):
        return landing
    return JudgedCommits(landing.commits, replace(landing.ruling, outcome="unrecorded", breaches=()))


def _may_an_anchor_take_them(mainline: Mainline, strays: list[JudgedCommits]) -> bool:
    """Return whether there is an anchor shortly before the strays, and a reason to go on to it."""
    newest, oldest = strays[0].commits[0].place, strays[-1].commits[0].place
    has_left_the_range = oldest <= mainline.places_in_range.start
    if has_left_the_range and all(stray.ruling.is_lawful for stray in strays):
        return False
    earlier_places = reversed(range(max(newest - _MOST_STRAYS, 0), oldest))
    return any(_is_anchor(mainline.commit_at(place)) for place in earlier_places)


def _landings_around_anchor(
    gate: PastGate, anchor: MainlineCommit, strays: list[JudgedCommits]
) -> list[JudgedCommits]:
    """Return the landing of the anchor's streams, and then any unrelated commits in the midst of it.

    The list is empty if no run of commits is worth calling the streams' landing.
    """
    best = _best_span(gate, anchor)
    if best is None:
        return []
    span, judged = best
    if judged.ruling.is_lawful:
        return [judged]
    may_lack_work = bool(anchor.finished_streams and judged.ruling.unexplained)
    if may_lack_work and (with_strays := _with_later_work(gate, anchor, span, strays)):
        return [with_strays]
    if span.first < anchor.place:
        # The rest of the work may be just beyond the edge of a shallow clone.
        gate.mainline.require_history_before(judged.commits[0].base)
    return split_by_blame(gate, span, judged)


def _best_span(gate: PastGate, anchor: MainlineCommit) -> tuple[Span, JudgedCommits] | None:
    """Return the proposed span that the gate passes, or else the one that comes closest.

    An unfinished stream gets only a span that matches its claims exactly. Without one, this returns None.
    """
    is_finished = bool(anchor.finished_streams)
    passed_in_part = None  # It relies on hunks from before it, which may be its own earlier commits.
    closest_refused = None
    for span in proposed_spans(gate.mainline, anchor, anchor.place):
        if not is_finished and not span.is_exact:
            break
        judged = gate.judge_places(span.first, span.last)
        ruling = judged.ruling
        if ruling.is_lawful and not ruling.relies_on_base:
            return span, judged
        if ruling.is_lawful:
            passed_in_part = passed_in_part or (span, judged)
            continue
        if closest_refused is None or span.missing < closest_refused[0].missing or not ruling.unexplained:
            closest_refused = span, judged
        if not is_finished or not ruling.unexplained:
            break  # Another span would be refused for the same reason.
    return passed_in_part or closest_refused


def _with_later_work(
    gate: PastGate, anchor: MainlineCommit, span: Span, strays: list[JudgedCommits]
) -> JudgedCommits | None:
    """Return a lawful landing that goes on past the anchor to one of the strays, or None if there is none."""
    for stray in reversed(strays):
        [commit] = stray.commits
        if span.claimed_paths.isdisjoint(commit.governed):
            continue
        for wider in proposed_spans(gate.mainline, anchor, commit.place):
            if wider.missing:
                continue
            judged = gate.judge_places(wider.first, wider.last)
            if judged.ruling.is_lawful:
                return judged
    return None


def _landing_without_anchor(gate: PastGate, last: MainlineCommit) -> JudgedCommits:
    """Return the revert, run of records or backport that ends with this commit, or else the commit alone."""
    if _says_it_reverts(last):
        if revert := _revert_ending_at(gate, last.place):
            return revert
    elif _only_adds_records(last):
        records = gate.judge_places(_start_of_records(gate.mainline, last), last.place)
        if records.ruling.is_lawful:
            return records
    landing = gate.judge_places(last.place, last.place)
    passes_by_itself = landing.ruling.is_lawful and not landing.ruling.relies_on_base
    if not passes_by_itself and gate.mainline.audited.other_branches:
        landing = _backport_ending_at(gate, last) or landing
    if landing.ruling.is_lawful and landing.ruling.is_backport:
        return _with_earlier_picks(gate, landing)
    return landing


def _says_it_reverts(commit: MainlineCommit) -> bool:
    return commit.node.subject.casefold().startswith(("revert", "reapply")) and not commit.merged


def _revert_ending_at(gate: PastGate, last: int) -> JudgedCommits | None:
    """Return the run of revert commits that undoes a stream exactly, or None if no run does."""
    for first in range(last, max(last - _LONGEST_REVERT, -1), -1):
        if not _says_it_reverts(gate.mainline.commit_at(first)):
            break
        judged = gate.judge_places(first, last)
        if judged.ruling.outcome == "reverted":
            return _with_earlier_reverts_of_records(gate, judged)
    return None


def _with_earlier_reverts_of_records(gate: PastGate, revert: JudgedCommits) -> JudgedCommits:
    """Return the revert with the commits just before it that take out more records of the same streams.

    What was logged after a stream landed, such as a review of its override, is reverted first.
    """
    while revert.commits[0].place > 0:
        earlier = gate.mainline.commit_at(revert.commits[0].place - 1)
        shares_a_stream = any(earlier.folders & commit.folders for commit in revert.commits)
        if not _says_it_reverts(earlier) or not shares_a_stream:
            break
        wider = gate.judge_places(earlier.place, revert.commits[-1].place)
        if wider.ruling.outcome != "reverted":
            break
        revert = wider
    return revert


def _only_adds_records(commit: MainlineCommit) -> bool:
    if commit.merged or commit.policy is None or not commit.folders:
        return False
    return all(is_record(edit.path) and edit.old == ABSENT for edit in commit.edits)


def _start_of_records(mainline: Mainline, last: MainlineCommit) -> int:
    """Return the place at which a run of commits begins that only add records to the same streams."""
    first = last.place
    while first > 0:
        earlier = mainline.commit_at(first - 1)
        if not _only_adds_records(earlier) or earlier.folders != last.folders or earlier.advanced_streams:
            break
        first -= 1
    return first


def _backport_ending_at(gate: PastGate, last: MainlineCommit) -> JudgedCommits | None:
    """Return the shortest run of several commits that the gate passes as a backport, or None if none does."""
    for first in _earlier_in_the_sitting(gate.mainline, last):
        judged = gate.judge_places(first, last.place)
        if judged.ruling.is_lawful and judged.ruling.is_backport and not judged.ruling.relies_on_base:
            return judged
    return None


def _with_earlier_picks(gate: PastGate, backport: JudgedCommits) -> JudgedCommits:
    """Return the backport with the commits just before it that pass only together with it.

    Where each commit edits other files, the last passes alone, since the branch then has the rest.
    """
    last = backport.commits[-1]
    for first in _earlier_in_the_sitting(gate.mainline, last):
        if first >= backport.commits[0].place or not gate.mainline.commit_at(first).governed:
            continue
        if gate.judge_places(first, first).ruling.is_lawful:
            break
        wider = gate.judge_places(first, last.place)
        if not wider.ruling.is_lawful:
            break
        backport = wider
    return backport


def _earlier_in_the_sitting(mainline: Mainline, last: MainlineCommit) -> Iterator[int]:
    """Yield the places of the commits that the same person made shortly before this one, newest first."""
    for place in reversed(range(max(last.place - _LONGEST_BACKPORT, 0), last.place)):
        earlier = mainline.steps[place].commit
        if earlier.committer != last.node.committer or last.node.time - earlier.time > _BACKPORT_SECONDS:
            return
        yield place
