"""Rules about moving from one mode to another, and which mode may open where a stream stands."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from sessionkit.discipline.advice import ALREADY_WRITTEN, PLAN_LATE, going_back, state_before
from sessionkit.discipline.cures import NO_COMMAND, Cure, Phrase
from sessionkit.discipline.facts import Facts
from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.fold import position, position_at
from sessionkit.discipline.freshness import collapsed
from sessionkit.discipline.handoffs import Findings, Work
from sessionkit.discipline.ledger import LANDED_BEFORE, Opening, Reversion
from sessionkit.discipline.modes import MODES, Mode, is_before, modes_between
from sessionkit.discipline.next_steps import first_step, next_step
from sessionkit.discipline.rules.records import breaks
from sessionkit.discipline.rules.registry import Found, calling_for, rule
from sessionkit.discipline.scope import has_reached_execution
from sessionkit.discipline.steps import Step
from sessionkit.discipline.stream import Session, Stream, remembered

_LEAVE_BEHIND = (
    "Records cannot be edited. Drop the stream, which keeps your commits, and begin a new one:",
    Cure("sessionkit drop --reason", Phrase("Its sessions are out of order.")),
)


class Misstep(NamedTuple):
    """`modes` are the ones that the rule is about: skipped, or lacking a handoff."""

    rule: str
    modes: tuple[Mode, ...] = ()


def missteps(facts: Facts, name: str) -> Iterator[tuple[Stream, Session, Misstep]]:
    for stream in facts.active:
        for session, found in _missteps_of(stream):
            if found and found.rule == name:
                yield stream, session, found


def on_opening(
    facts: Facts, stream: Stream, session: Session, message: str, advice: str = "", fix: Cure = NO_COMMAND
) -> Found:
    """A session that has not been recorded can take the lawful way. One that has can only be left behind."""
    if session.opening.file is not None:
        advice, fix = _LEAVE_BEHIND
    elif not fix:
        others = replace(
            stream,
            lines=tuple(line for line in stream.lines if line.session != session.id),
            handoffs=tuple(handoff for handoff in stream.handoffs if handoff is not session.handoff),
        )
        return calling_for(facts, next_step(facts.policy, others), message, None, stream)
    return Found(message, advice, fix, session.opening.file, stream)


@rule(
    "missing-handoff",
    when="A mode opened, or governed files changed, without the handoff that comes first.",
    why="A written handoff is all that crosses between two sessions.",
    cure="Finish the mode that the stream is in, with `sessionkit handoff` or `sessionkit claim`.",
)
def missing_handoff(facts: Facts) -> Iterator[Found]:
    yield from breaks(facts, "missing-handoff")
    for stream, session, _ in missteps(facts, "missing-handoff"):
        wanted: str = MODES[session.mode].opens_on[0]
        if session.mode == "resolution":
            wanted = "findings with something to fix"
        elif session.mode == "validation" and position_at(stream, session.opening).next == "resolution":
            wanted = "remediation of the open findings"
        message = (
            f"{facts.policy.word_for(session.mode).capitalize()} cannot open: it has no {wanted} to open on."
        )
        yield on_opening(facts, stream, session, message)
    for stream in facts.active:
        if facts.purpose and not facts.is_wip and not has_reached_execution(stream):
            yield from _changed_before_execution(facts, stream)


def _changed_before_execution(facts: Facts, stream: Stream) -> Iterator[Found]:
    loose, step, advice = facts.loose_of(stream), next_step(facts.policy, stream), None
    state = state_before(facts.policy, step)
    unplanned = first_step(facts.policy, sum(edit.lines for edit in loose))
    if unplanned.kind == "claim" and all(session.mode == "exploration" for session in stream.sessions):
        step, advice = unplanned, "It needs no plan. Say what it does:"
    for edit in loose:
        message = f"{edit.path} was changed, but {stream.name} {state}."
        yield calling_for(facts, step, message, edit.path, stream, advice)


@rule(
    "illegal-transition",
    when="A move that the mode table does not have, with no reversion logged.",
    why="Going back is allowed, and those who come later need to know that it happened and why.",
    cure="`sessionkit back MODE --reason TEXT`. "
    "Work on a dropped or landed stream is a follow-up: `start --from`.",
)
def illegal_transition(facts: Facts) -> Iterator[Found]:
    for stream, session, _ in missteps(facts, "illegal-transition"):
        word = facts.policy.word_for(session.mode)
        fix = going_back(facts.policy, session.mode, "why the work goes back")
        message = f"{stream.name} is past {word}, and no reversion to it is logged."
        yield on_opening(facts, stream, session, message, "Say why it goes back:", fix)
    for stream in facts.active:
        for line in stream.lines_of(Reversion):
            # A finished stream is just past validation.
            if not is_before(line.to, position_at(stream, line).next or "resolution"):
                word = facts.policy.word_for(line.to)
                message = f"{stream.name} has not got past {word}, so it cannot go back to it."
                advice, fix = (
                    _LEAVE_BEHIND if line.file else ("See where it stands:", Cure("sessionkit brief"))
                )
                yield Found(message, advice, fix, line.file, stream)


@rule(
    "undeclared-skip",
    when="A mode was skipped without a reason, or against the policy.",
    why="A skip is a decision. `may_skip` and `small_change` in the policy say which ones the team allows.",
    cure="Give `--reason`, or go through the mode. "
    "A plan may be written after the work: it is marked as late.",
)
def undeclared_skip(facts: Facts) -> Iterator[Found]:
    for stream in facts.active:
        if forbidden := _forbidden_skips(facts, stream):
            yield _against_policy(facts, stream, forbidden)
    for stream, session, found in missteps(facts, "undeclared-skip"):
        if not _forbidden_skips(facts, stream):
            yield _without_reason(facts, stream, session, found.modes)
    for stream in facts.active:
        for session in stream.sessions:
            if "validation" in session.opening.skips and not session.opening.reason:
                yield _without_reason(facts, stream, session, ("validation",))


def skipped_modes(stream: Stream) -> list[Mode]:
    """The modes that the work, as it stands, has gone past without."""
    at = position(stream)
    held = {handoff.mode for handoff in stream.handoffs}
    skipped = [mode for session in stream.sessions for mode in session.opening.skips if mode != "validation"]
    passed: list[Mode] = [
        mode for mode in skipped if mode not in held and (at.next is None or is_before(mode, at.next))
    ]
    if at.claims and not at.reviews and "validation" in stream.session_of(at.claims).opening.skips:
        passed.append("validation")
    return list(dict.fromkeys(passed))


def declared_skips(stream: Stream) -> Iterator[tuple[Opening, tuple[Mode, ...]]]:
    """The skipped modes, each under the first opening that declared it."""
    left = skipped_modes(stream)
    for session in stream.sessions:
        if modes := tuple(mode for mode in session.opening.skips if mode in left):
            yield session.opening, modes
            left = [mode for mode in left if mode not in modes]


@rule(
    "mode-overlap",
    when="Sessions in two different modes are open on one stream.",
    why="Each mode starts from a handoff, and there is none while the mode before it is still going on.",
    cure="Let the other session hand off, or end it with `sessionkit end --session ID`.",
)
def mode_overlap(facts: Facts) -> Iterator[Found]:
    for stream in facts.active:
        going = sorted(
            (each for each in stream.sessions if each.is_open), key=lambda each: each.opening.file is None
        )
        for later in going[1:]:
            if later.mode != going[0].mode:
                earlier = going[0]
                yield Found(
                    f"{earlier.opening.by} still has {facts.policy.word_for(earlier.mode)} open "
                    f"on {stream.name}, so {facts.policy.word_for(later.mode)} cannot be.",
                    "Wait for their handoff. If that session is over, end it:",
                    Cure("sessionkit end --session", earlier.id),
                    earlier.opening.file,
                    stream,
                )


def misstep(stream: Stream, session: Session) -> Misstep | None:
    """The law that the session broke by opening, judged by what it could see."""
    opening, mode = session.opening, session.mode
    at = position_at(stream, opening)
    if at.drop:
        return Misstep("illegal-transition")
    if opening.fan_in:
        return None
    reopens = mode == "execution" and at.claims and at.next in (None, "validation", "resolution")
    if at.refusals and mode != at.next:
        return Misstep("refused-handoff")
    if at.unmerged and not (reopens and MODES[at.unmerged[0].mode].stage == MODES[mode].stage):
        return Misstep("missing-fan-in")
    if mode == at.next or reopens or (mode == "validation" and at.next is None):
        named = all(handoff.digest in opening.receives for handoff in at.opens(mode))
        return None if named else Misstep("missing-handoff")
    if mode == "resolution" or (mode == "validation" and at.next == "resolution"):
        return Misstep("missing-handoff")
    if at.next is None or is_before(mode, at.next):
        return Misstep("illegal-transition")
    if at.pivots or at.reversion:  # The work was sent back for that very mode.
        return Misstep("missing-handoff")
    return _skip(stream, session, modes_between(at.next, mode))


def _without_reason(facts: Facts, stream: Stream, session: Session, modes: tuple[Mode, ...]) -> Found:
    message = f"{_words(facts, modes).capitalize()} would be skipped with no reason given."
    fix = facts.command.plus("--reason", Phrase("why this work can do without"))
    return on_opening(facts, stream, session, message, "Declare the skip:", fix)


def _forbidden_skips(facts: Facts, stream: Stream) -> tuple[Mode, ...]:
    if stream.header.poc:
        return ()
    allowed = set(facts.policy.may_skip)
    if "exploration:planning" in collapsed(stream):
        allowed.add("exploration")
    if "planning:execution" in collapsed(stream):
        allowed |= {"exploration", "planning"}  # Nobody explores for a plan that will not be written.
    is_small = facts.policy.small_change and facts.size_of(stream) <= _size_limit(facts, stream)
    if is_small or _has_landed_before(facts, stream):
        allowed |= {"exploration", "planning"}
    return tuple(mode for mode in skipped_modes(stream) if mode not in allowed)


def _has_landed_before(facts: Facts, stream: Stream) -> bool:
    """Return whether the stream is a pull request that was found to be a revert, a backport or a release."""
    return any(
        opening.reason == LANDED_BEFORE and opening.digest in facts.forge.vouched
        for opening in stream.lines_of(Opening)
    )


def _size_limit(facts: Facts, stream: Stream) -> int:
    """A change that was small when a validator first saw it may double."""
    limit = facts.policy.small_change
    reviews = [each for each in stream.handoffs_of(Findings) if each.digest not in stream.unproven]
    seen = {digest for review in reviews for digest in review.sealed.receives}
    was_small = any(
        work.digest in seen and _lines_to_review(facts, stream.changes_of(work)) <= limit
        for work in stream.handoffs_of(Work)
    )
    return 2 * limit if was_small else limit


def _lines_to_review(facts: Facts, edits: Iterable[Fingerprint]) -> int:
    return sum(max(0, edit.lines - facts.excused_lines.get(edit.path, 0)) for edit in edits)


def _against_policy(facts: Facts, stream: Stream, forbidden: tuple[Mode, ...]) -> Found:
    first = forbidden[0]
    message = f"The policy does not let production work skip {_words(facts, forbidden)}."
    if first == "validation":
        step = Step("claim", "execution")
        return calling_for(facts, step, message, None, stream, "Claim the work for a validator:")
    if facts.policy.small_change:
        message = (
            f"This change has {facts.size_of(stream)} governed lines, and only {_size_limit(facts, stream)} "
            f"may skip {_words(facts, forbidden)}."
        )
    word = facts.policy.word_for(first)
    if any(first in session.opening.skips and session.opening.file for session in stream.sessions):
        fix = going_back(facts.policy, first, "It is not a small change.")
        return Found(message, PLAN_LATE, fix, None, stream)
    title = () if stream.header.file else ("--title", stream.header.title)
    reason = ALREADY_WRITTEN if first == "planning" else ()
    return Found(message, PLAN_LATE, Cure("sessionkit start", word, *title, *reason), None, stream)


def _words(facts: Facts, modes: tuple[Mode, ...]) -> str:
    return " and ".join(map(facts.policy.word_for, modes))


@remembered
def _missteps_of(stream: Stream) -> list[tuple[Session, Misstep | None]]:
    return [(session, misstep(stream, session)) for session in stream.sessions]


def _skip(stream: Stream, session: Session, skipped: tuple[Mode, ...]) -> Misstep | None:
    opening = session.opening
    held = {
        handoff.mode for handoff in stream.handoffs if stream.history.follows(opening.digest, handoff.digest)
    }
    if "execution" in skipped or held.intersection(skipped):
        return Misstep("missing-handoff", skipped)
    if opening.reason and set(skipped) <= set(opening.skips):
        return None
    begun = any(other.mode in skipped for other in stream.sessions if _is_earlier(stream, other, session))
    return Misstep("missing-handoff" if begun else "undeclared-skip", skipped)


def _is_earlier(stream: Stream, other: Session, session: Session) -> bool:
    return other is not session and not stream.history.follows(other.opening.digest, session.opening.digest)
