"""Chooses what a brief is about, and looks at its change if that is checked out.

The subject is the first of these that exists: the stream that was asked for, commits on this branch that have
no stream, the reader's most pressing stream, or nothing.
"""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from sessionkit.brief.cards import Card
from sessionkit.brief.focus import Focus, focus_on
from sessionkit.brief.git_position import GitPosition
from sessionkit.brief.overview import Overview
from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.facts import Coverage
from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import Observation
from sessionkit.discipline.integrity import is_whole
from sessionkit.discipline.layout import is_record
from sessionkit.discipline.next_steps import next_step
from sessionkit.discipline.problems import Problem
from sessionkit.work.observations import known_to_fail, observations


class Subject(Struct, frozen=True, kw_only=True):
    """What a brief is about. At most one of `focus` and `without_a_stream` is set."""

    focus: Focus | None = None
    without_a_stream: Coverage | None = None  # The coverage of this branch's commits, if they have no stream.
    edited: tuple[str, ...] = ()  # The paths that the work has changed here, committed or not.
    lines: int = 0  # The size of the stream's committed change, if it is checked out.
    # What its commands were seen to do. It is None unless claimed work is checked out, to validate or merge.
    observed: tuple[Observation, ...] | None = None
    failures: tuple[Problem, ...] = ()  # The problems of those that are known to be red.

    @property
    def card(self) -> Card | None:
        return self.focus.card if self.focus else None


def named_subject(overview: Overview, git: GitPosition, cards: Sequence[Card], word: str) -> Subject:
    """Return the stream that the word names. Raises SessionkitError if no such stream is under way."""
    name = overview.full_name(word)
    card = next((card for card in cards if card.stream.name == name), None)
    focus = focus_on(overview, card, is_wanted=True) if card else None
    if focus is None:
        message = f"{name} has landed, or was dropped or promoted, so there is no work on it to resume."
        raise SessionkitError(message, Cure("sessionkit log --stream", name))
    why = "You asked for it." if focus.reason == "branch" else f"You asked for it. {focus.why}"
    return _about_a_stream(overview, git, focus._replace(why=why))


def likeliest_subject(overview: Overview, git: GitPosition, ranking: Sequence[Focus]) -> Subject:
    """Return the subject for a reader who named no stream. `ranking` has the most pressing stream first."""
    if coverage := _change_without_a_stream(overview, git):
        edited = (*(edit.path for edit in coverage.loose), *_uncommitted(git))
        return Subject(without_a_stream=coverage, edited=edited)
    if ranking:
        return _about_a_stream(overview, git, ranking[0])
    return Subject(edited=_uncommitted(git))


def _about_a_stream(overview: Overview, git: GitPosition, focus: Focus) -> Subject:
    workspace, card, stream = overview.workspace, focus.card, focus.card.stream
    if not overview.is_current(stream):
        return Subject(focus=focus)
    edits = workspace.edits_to_show(stream)
    subject = Subject(
        focus=focus,
        edited=(*(edit.path for edit in edits), *_uncommitted(git)),
        lines=sum(edit.lines for edit in edits),
    )
    if card.is_damaged or card.mode not in ("validation", None):
        return subject

    stale, observed = workspace.stale_paths_of(stream), observations(workspace, stream)
    failures = [] if stale else known_to_fail(workspace.policy, stream, observed)
    if not card.session and not git.operation:
        # The card's step came from the records alone.
        step = next_step(workspace.policy, stream, stale, failures)
        focus = focus._replace(card=replace(card, step=step))
    return replace(subject, focus=focus, observed=observed, failures=tuple(failures))


def _change_without_a_stream(overview: Overview, git: GitPosition) -> Coverage | None:
    """Return the coverage of this branch, if it has committed governed edits and has no stream under way."""
    workspace = overview.workspace
    if not git.ahead or git.operation or overview.landed_from_here:
        return None
    if not all(is_whole(stream) and position(stream).drop for stream in workspace.streams):
        return None
    coverage = workspace.coverage_of(None)
    return coverage if coverage.loose or workspace.edits() or coverage.reverted else None


def _uncommitted(git: GitPosition) -> tuple[str, ...]:
    return tuple(path.rstrip("/") for path in git.status.uncommitted if not is_record(path))
