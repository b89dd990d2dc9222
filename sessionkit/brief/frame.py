"""The frame: six answers, built afresh from the records, with the facts that a reader needs beside them."""

import shutil
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from msgspec import Struct, to_builtins
from msgspec.structs import replace

from sessionkit.brief.actions import (
    OUTCOMES,
    Action,
    action_data,
    as_it_can_be_done,
    for_a_change_alone,
    for_focus,
)
from sessionkit.brief.cards import Card, board, state_words
from sessionkit.brief.focus import Focus, focus_on, ranked
from sessionkit.brief.guidance import (
    Constraint,
    Offer,
    constraints_for,
    procedure_data,
    procedures_for,
    reminders,
)
from sessionkit.brief.handoffs import check_words, message_words, task_words
from sessionkit.brief.lessons import last_handed_off, origin_of
from sessionkit.brief.log import line_data
from sessionkit.brief.overview import Overview
from sessionkit.brief.recall import Recalled, reach_of, recall
from sessionkit.brief.resume import since_last_validation, where_it_stopped
from sessionkit.brief.terms import HEADINGS, Terms, scope_words, terms_of
from sessionkit.brief.visibility import conversation, visible_lines
from sessionkit.discipline.advice import BEGIN
from sessionkit.discipline.cures import Cure, Phrase
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.facts import Coverage
from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import Observation
from sessionkit.discipline.integrity import is_whole
from sessionkit.discipline.layout import is_record
from sessionkit.discipline.ledger import Line, Note
from sessionkit.discipline.modes import MODES, Mode
from sessionkit.discipline.next_steps import first_step, next_step, short_name
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.problems import Problem
from sessionkit.discipline.scope import checks_of, dropped_or_weakened
from sessionkit.discipline.steps import Step
from sessionkit.discipline.stream import Stream
from sessionkit.discipline.wording import some_of
from sessionkit.git.history import ahead_and_behind
from sessionkit.git.work_tree import Status, status_of
from sessionkit.local.last_gate import last_verdict
from sessionkit.output.handoff_view import place_text
from sessionkit.store.guidance import Guidance, guidance_in_work_tree
from sessionkit.work.observations import known_to_fail, observations

LEDGER_LINES = 8


class GitPosition(Struct, frozen=True):
    """`ahead` and `behind` are against the target, and `status` has those against the upstream."""

    branch: str | None
    head: str
    target: str
    ahead: int
    behind: int
    status: Status
    operation: str | None


class Frame(Struct, frozen=True, kw_only=True):
    focus: Card | None
    action: Action
    why_now: str
    constraints: tuple[Constraint, ...]
    recalled: tuple[Recalled, ...]
    first: tuple[str, ...]
    remember: tuple[str, ...]
    to_build: tuple[str, ...]  # For a builder: the contract, the scope and the tasks that are left.
    procedures: tuple[Offer, ...]
    git: GitPosition
    shipped: Stream | None
    gate: dict[str, Any] | None
    correction: tuple[Stream, Note] | None
    lines: tuple[Line, ...]  # All of the focus's that the role may see, oldest first.
    withheld: int
    uncommitted_lines: int
    also: tuple[Focus, ...]  # The reader's other streams, most pressing first.
    cards: tuple[Card, ...]
    guidance: Guidance


def frame(
    overview: Overview,
    name: str | None = None,
    paths: Sequence[str] = (),
) -> Frame:
    """`name` picks the stream, and `paths` are patterns that the reader is about to work in."""
    workspace, guidance = overview.workspace, guidance_in_work_tree(overview.repo)
    _ = workspace.policy  # It says so where there is none.
    cards = board(overview)
    order = ranked(overview, cards)
    shipped = overview.catalogue.streams(islice(overview.catalogue.folders("shipped"), 1))
    git = _git_position(overview)
    bare = None if name else _change_without_a_stream(overview, git)
    loose = [edit.path for edit in bare.loose] if bare else []
    likeliest = order[0] if order and not bare else None
    focus = _named(overview, cards, name) if name else likeliest
    card = focus.card if focus else None
    stream, mode, session = (card.stream, card.mode, card.session) if card else (None, None, None)
    is_current = stream is not None and overview.current is not None and overview.current.name == stream.name
    edits = workspace.edits_to_show(stream) if stream and is_current else ()
    touched = [*loose, *(edit.path for edit in edits), *(_uncommitted(git) if is_current or not card else ())]
    reach = reach_of(overview, stream, touched, paths)
    observed: tuple[Observation, ...] | None = None
    red: list[Problem] = []
    if focus and stream and is_current and not focus.card.is_damaged and mode in ("validation", None):
        stale, observed = workspace.stale_paths_of(stream), observations(workspace, stream)
        red = [] if stale else known_to_fail(workspace.policy, stream, observed)
        if not session and not git.operation:
            card = replace(focus.card, step=next_step(workspace.policy, stream, stale, red))
            focus = focus._replace(card=card)
    why_now, action = _direction(overview, git, focus, bare)
    if card and card.step.kind == "mend":
        action = Action("tool", f"{red[0].message.rstrip('.')}. {red[0].advice}", red[0].fix)
    terms = []
    if stream and observed is not None and mode and action.kind != "waiting":
        terms = _terms(terms_of(workspace, stream, observed))
    own_mode = None if action.kind == "waiting" else mode  # A mode's rules bind only whoever works in it.
    lines = visible_lines(stream, mode, session) if stream else []
    return Frame(
        focus=card,
        action=action,
        why_now=why_now,
        constraints=tuple(constraints_for(workspace.policy, stream, own_mode, reach, guidance)),
        recalled=tuple(recall(overview, stream, mode, session, reach, guidance)),
        first=(*terms, *_first(card, is_person=not workspace.actor.context)) if card else (),
        remember=(
            *reminders(overview, stream, guidance, sum(edit.lines for edit in edits)),
            *(each.message for each in red if mode),
        ),
        to_build=tuple(_to_build(stream)) if stream and own_mode in ("execution", "resolution") else (),
        procedures=tuple(procedures_for(own_mode, reach, guidance, overview.repo.root)),
        git=git,
        shipped=next(iter(shipped), None),
        gate=last_verdict(overview.repo),
        correction=_newest_correction(overview, cards, mode, lines),
        lines=tuple(lines),
        withheld=len(stream.lines) - len(lines) if stream else 0,
        uncommitted_lines=sum(line.file is None for line in stream.lines) if stream else 0,
        also=tuple(each for each in order if each.card.stream is not stream),
        cards=tuple(cards),
        guidance=guidance,
    )


def frame_data(policy: Policy, found: Frame) -> dict[str, Any]:
    card, git, shipped = found.focus, found.git, found.shipped
    return {
        "focus": card_data(policy, card) if card else None,
        "next_action": action_data(found.action),
        "why_now": found.why_now,
        "constraints": [to_builtins(each) for each in found.constraints],
        "recalled": [to_builtins(item) for item in found.recalled],
        "resume": {"first": found.first, "remember": found.remember, "to_build": found.to_build},
        "procedures": [procedure_data(each) for each in found.procedures],
        "git": {
            "branch": git.branch,
            "head": git.head,
            "target": {"name": git.target, "ahead": git.ahead, "behind": git.behind},
            "upstream": git.status.upstream
            and {"name": git.status.upstream, "ahead": git.status.ahead, "behind": git.status.behind},
            "uncommitted": git.status.uncommitted,
            "operation": git.operation,
        },
        "shipped": shipped
        and {"stream": shipped.name, "title": shipped.header.title, "at": last_handed_off(shipped)},
        "gate": found.gate,
        "correction": found.correction and line_data(policy, *found.correction),
        "ledger": {
            "lines": [line_data(policy, card.stream, line) for line in found.lines[-LEDGER_LINES:]]
            if card
            else [],
            "earlier": max(0, len(found.lines) - LEDGER_LINES),
            "withheld": found.withheld,
            "uncommitted": found.uncommitted_lines,
        },
        "other_streams": len(found.cards) - bool(card),
    }


def card_data(policy: Policy, card: Card) -> dict[str, Any]:
    mode, header = card.mode, card.stream.header
    return {
        "stream": card.stream.name,
        "title": header.title,
        "state": state_words(policy, card),
        "mode": mode,
        "mode_name": mode and policy.word_for(mode),
        "role": mode and MODES[mode].role,
        "outcome": OUTCOMES[mode] if mode else f"the change, landed on {header.target}",
        "turn": card.turn,
        "is_your_turn": card.is_mine and not card.blockers,
        "deadline": card.timing.deadline,
        "priority": card.timing.priority,
        "waits_for": card.blockers,
        "poc": header.poc,
    }


def _direction(
    overview: Overview, git: GitPosition, focus: Focus | None, bare: Coverage | None
) -> tuple[str, Action]:
    if git.operation:
        why = f"A {git.operation} is half done, and nothing can be recorded until it ends."
        return why, Action("tool", f"Finish the {git.operation}, or abort it:", Cure("git status"))
    if focus:
        is_pushed = any(ref.remote and ref.commit == git.head for ref in overview.refs)
        why, action = (
            focus.why,
            for_focus(overview, focus, is_pushed or not (overview.branches.remotes and git.branch)),
        )
    elif bare:
        lines = sum(edit.lines for edit in bare.loose) if bare.loose else None
        step = first_step(overview.workspace.policy, lines)
        why, action = (
            _why_no_stream(overview.workspace.policy, bare, step),
            for_a_change_alone(overview, step),
        )
    else:
        landed = "".join(f"{stream.name} has landed. " for stream in overview.landed_from_here[:1])
        why = f"{landed}No stream waits for you."
        action = Action(
            "conversational",
            "Commit a small fix and `sessionkit claim` it, or begin with:",
            BEGIN,
            Step("begin"),
        )
        if overview.is_orchestrator:
            text = "Fresh agents plan, build and validate a change, and you pass on their questions:"
            action = Action("conversational", text, Cure("sessionkit run", Phrase("the user's request")))
    action = as_it_can_be_done(overview, action)
    if not shutil.which("sessionkit"):
        lack = "(`sessionkit` is not on PATH here: type `python -m sessionkit` for it.) "
        action = Action(action.kind, lack + action.text, action.command)
    return why, action


def _named(overview: Overview, cards: list[Card], name: str) -> Focus:
    name = overview.full_name(name)
    card = next((card for card in cards if card.stream.name == name), None)
    focus = card and focus_on(overview, card, is_wanted=True)
    if not focus:
        message = f"{name} has landed, or was dropped or promoted, so there is no work on it to resume."
        raise SessionkitError(message, Cure("sessionkit log --stream", name))
    return focus._replace(why="You asked for it." + (f" {focus.why}" if focus.reason != "branch" else ""))


def _terms(terms: Terms) -> list[str]:
    return [
        f"{HEADINGS[name]} {'; '.join(items)}"
        for name, items in terms.items()
        if items and name != "weaker_contract"
    ]


def _to_build(stream: Stream) -> Iterator[str]:
    yield from (f"Done when {check_words(each)}" for each in checks_of(stream))
    if scope := [each for each in scope_words(stream) if not each.startswith("Paths")]:
        yield " ".join(f"{each.rstrip('.')}." for each in scope)
    yield from (f"Task {each}" for each in task_words(stream) if position(stream).next == "execution")


def _first(card: Card, *, is_person: bool) -> Iterator[str]:
    stream, mode, at = card.stream, card.mode, position(card.stream)
    yield from where_it_stopped(stream, mode, card.session)
    yield from map(message_words, conversation(stream) if is_person or mode != "validation" else ())
    for line in at.refusals:
        if mode != "validation":
            yield from (f"{line.by} asks: {question}" for question in line.questions)
    if at.reversion and mode != "validation":
        yield f"{at.reversion.by} sent the work back: {at.reversion.reason}"
    for found in (*at.pivots, *at.fixes) if mode != "validation" else ():
        name, place = (
            short_name(stream, found.reference) if found in at.fixes else found.finding.id,
            place_text(found.finding),
        )
        yield f"Finding {name} ({found.finding.disposition}): {found.finding.what}" + (
            f" At {place}" if place else ""
        )
    for handoff in at.opens(mode) if mode else at.reviews:
        yield f"{origin_of(handoff)}: {handoff.summary}"
    if mode == "validation":
        yield from (f"In the new contract, {loss}" for loss in dropped_or_weakened(stream))
        if since := since_last_validation(stream):
            moved = ", ".join((*since.changed, *since.added, *since.left_out)) or "no file"
            yield f"Changed since the last validation: {moved}."


def _git_position(overview: Overview) -> GitPosition:
    workspace, tip = overview.workspace, overview.catalogue.commit
    ahead, behind = ahead_and_behind(overview.repo, workspace.head, tip) if tip else (0, 0)
    operation = overview.repo.operation_in_progress()
    return GitPosition(
        workspace.branch, workspace.head, workspace.target, ahead, behind, status_of(overview.repo), operation
    )


def _change_without_a_stream(overview: Overview, git: GitPosition) -> Coverage | None:
    """Return the coverage of this branch, if it has committed governed edits and has no stream under way."""
    workspace = overview.workspace
    if not git.ahead or git.operation or overview.landed_from_here:
        return None
    if not all(is_whole(stream) and position(stream).drop for stream in workspace.streams):
        return None
    coverage = workspace.coverage_of(None)
    return coverage if coverage.loose or workspace.edits() or coverage.reverted else None


def _why_no_stream(policy: Policy, coverage: Coverage, step: Step) -> str:
    if step.kind == "merge":
        what = "an exact revert" if coverage.reverted else "routine" if coverage.routine else "a backport"
        return f"This branch is ready to merge: its change is {what}, which needs no stream."
    paths = [edit.path for edit in coverage.loose]
    why = f"This branch changes {some_of(paths, 1)}, and no stream covers that yet."
    if step.kind == "plan-late" and policy.small_change:
        lines = sum(edit.lines for edit in coverage.loose)
        return f"{why} It has {lines} governed lines, and only {policy.small_change} may go without a plan."
    return why


def _uncommitted(git: GitPosition) -> list[str]:
    return [path.rstrip("/") for path in git.status.uncommitted if not is_record(path)]


def _newest_correction(
    overview: Overview, cards: list[Card], mode: Mode | None, lines: list[Line]
) -> tuple[Stream, Note] | None:
    landed = overview.landed(islice(overview.catalogue.folders("corrected"), 3))
    # The reader may yet be asked to validate what waits for that.
    streams = [*(card.stream for card in cards if card.mode != "validation"), *landed]
    seen = [(stream, note) for stream in streams for note in stream.lines_of(Note) if mode != "validation"]
    seen += [(card.stream, line) for card in cards for line in card.stream.lines_of(Note) if line in lines]
    corrections = [pair for pair in seen if pair[1].kind == "correction"]
    return max(reversed(corrections), key=lambda pair: pair[1].at, default=None)
