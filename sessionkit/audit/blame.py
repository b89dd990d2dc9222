"""This module finds which commits are to blame when the gate refuses the span of a stream.

    1  builder    edits line 3 of app.py, as claimed
    2  builder    claims
    3  admin      edits line 30 of app.py
    4  reviewer   validates

The gate refuses 1..4, because `app.py` is not as it was validated. Commit 1 alone makes the claimed edit, so
the gate is asked again with only that edit to the file. It passes. So 1, 2 and 4 are a lawful landing, and 3
is judged by itself.
"""

from typing import NamedTuple

from sessionkit.audit.mainline import MainlineCommit
from sessionkit.audit.rulings import JudgedCommits, PastGate
from sessionkit.audit.spans import Span
from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.scope import claimed
from sessionkit.git.repository import Repository
from sessionkit.store.patches import measured


class _FileHistory(NamedTuple):
    """How the commits of a span changed one file."""

    claimed_edit: Fingerprint | None  # As the commits made it, if some of them made just that.
    other_places: set[int]  # Those of the other commits that edit the file.


def split_by_blame(gate: PastGate, span: Span, refused: JudgedCommits) -> list[JudgedCommits]:
    """Return the landings in a refused span: first its streams', then each other commit by itself.

    The list is empty if the streams had finished before the span's last commit of theirs, and the refusal
    stands. They had landed by then, so only what came later is in question.
    """
    folders, paths = span.folders, span.claimed_paths
    of_streams = [commit for commit in refused.commits if commit.folders & folders or commit.governed & paths]
    landing = _lawful_part(gate, span, refused, of_streams)
    if landing is None:
        if any(commit.folders & folders and commit.finished_streams for commit in of_streams[:-1]):
            return []
        landing = JudgedCommits(of_streams, refused.ruling)
    taken = {commit.place for commit in landing.commits}
    others = [commit.place for commit in refused.commits if commit.place not in taken]
    return [landing, *(gate.judge_places(place, place) for place in others)]


def _lawful_part(
    gate: PastGate, span: Span, refused: JudgedCommits, of_streams: list[MainlineCommit]
) -> JudgedCommits | None:
    """Return the streams' commits without those that spoil a file, or None if the gate refuses even so."""
    if not refused.ruling.unexplained:
        return None
    histories = {
        path: _history_of(gate.mainline.repo, span, refused.commits, path)
        for path in refused.ruling.unexplained
    }
    culprits = {place for history in histories.values() for place in history.other_places}
    innocent = [commit for commit in of_streams if commit.place not in culprits]
    if not any(commit.governed for commit in innocent) or innocent[-1].place != span.last:
        return None
    substitutes = {path: history.claimed_edit for path, history in histories.items()}
    ruling = gate.ruling_on(refused.commits, substitutes)
    return JudgedCommits(innocent, ruling) if ruling.is_lawful else None


def _history_of(repo: Repository, span: Span, commits: list[MainlineCommit], path: str) -> _FileHistory:
    """Look for a claimed edit of the path in its first few commits, or in its last few."""
    edit_at = {commit.place: edit for commit in commits for edit in commit.edits if edit.path == path}
    places = list(edit_at)
    claims = [claimed(stream)[path] for stream in span.streams if path in claimed(stream)]
    if claims:
        runs = [run for cut in range(1, len(places)) for run in (places[:cut], places[cut:])]
        net_edits = [Fingerprint(path, edit_at[run[0]].old, edit_at[run[-1]].new) for run in runs]
        for run, net_edit, with_digest in zip(runs, net_edits, measured(repo, net_edits), strict=True):
            if any(map(with_digest.is_same_edit, claims)):
                return _FileHistory(net_edit, set(places) - set(run))
    return _FileHistory(None, set(places))
