"""These rules are about moving from one mode to another (laws 1, 3, 5 and 7).

`missteps` decides whether a session was allowed to open. The rules here word that, and hold each skip against
the policy.
"""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from sessionkit.discipline.advice import ALREADY_WRITTEN, PLAN_LATE, Advice, going_back, state_before
from sessionkit.discipline.cures import Cure, Phrase
from sessionkit.discipline.facts import Facts
from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.fold import position, position_at
from sessionkit.discipline.freshness import collapsed_boundaries
from sessionkit.discipline.handoffs import Findings, Work
from sessionkit.discipline.ledger import LANDED_BEFORE, Opening, Reversion
from sessionkit.discipline.missteps import Misstep, missteps_in
from sessionkit.discipline.modes import MODES, Mode, is_before
from sessionkit.discipline.next_steps import first_step, next_step
from sessionkit.discipline.rules.records import broken_records
from sessionkit.discipline.rules.registry import Breach, breach_cured_by, rule
from sessionkit.discipline.scope import has_reached_execution
from sessionkit.discipline.steps import Step
from sessionkit.discipline.stream import Session, Stream

_DROP_THE_STREAM = Advice(
    "Records cannot be edited. Drop the stream, which keeps your commits, and begin a new one:",
    Cure("sessionkit drop --reason", Phrase("Its sessions are out of order.")),
)
_SEE_THE_BRIEF = Advice("See where it stands:", Cure("sessionkit brief"))


@rule(
    "missing-handoff",
    when="A mode opened, or governed files changed, without the handoff that comes first.",
    why="A written handoff is all that crosses between two sessions.",
    cure="Finish the mode that the stream is in, with `sessionkit handoff` or `sessionkit claim`.",
)
def missing_handoff(facts: Facts) -> Iterator[Breach]:
    yield from broken_records(facts, "missing-handoff")
    for stream, session, _ in missteps(facts, "missing-handoff"):
        word = facts.policy.word_for(session.mode).capitalize()
        message = f"{word} cannot open: it has no {_handoff_wanted(stream, session)} to open on."
        yield breach_by_opening(facts, stream, session, message)
    for stream in facts.active:
        if facts.purpose and not facts.is_wip and not has_reached_execution(stream):
            yield from _changed_before_execution(facts, stream)


@rule(
    "illegal-transition",
    when="A move that the mode table does not have, with no reversion logged.",
    why="Going back is allowed, and those who come later need to know that it happened and why.",
    cure="`sessionkit back MODE --reason TEXT`. "
    "Work on a dropped or landed stream is a follow-up: `start --from`.",
)
def illegal_transition(facts: Facts) -> Iterator[Breach]:
    for stream, session, _ in missteps(facts, "illegal-transition"):
        word = facts.policy.word_for(session.mode)
        fix = going_back(facts.policy, session.mode, "why the work goes back")
        message = f"{stream.name} is past {word}, and no reversion to it is logged."
        yield breach_by_opening(facts, stream, session, message, Advice("Say why it goes back:", fix))
    for stream in facts.active:
        for line in stream.lines_of(Reversion):
            # A finished stream is just past validation.
            if not is_before(line.to, position_at(stream, line).next or "resolution"):
                word = facts.policy.word_for(line.to)
                message = f"{stream.name} has not got past {word}, so it cannot go back to it."
                advice, fix = _DROP_THE_STREAM if line.file else _SEE_THE_BRIEF
                yield Breach(message, advice, fix, line.file, stream)


@rule(
    "undeclared-skip",
    when="A mode was skipped without a reason, or against the policy.",
    why="A skip is a decision. `may_skip` and `small_change` in the policy say which ones the team allows.",
    cure="Give `--reason`, or go through the mode. "
    "A plan may be written after the work: it is marked as late.",
)
def undeclared_skip(facts: Facts) -> Iterator[Breach]:
    for stream in facts.active:
        if forbidden := _forbidden_skips(facts, stream):
            yield _against_policy(facts, stream, forbidden)
    for stream, session, misstep in missteps(facts, "undeclared-skip"):
        if not _forbidden_skips(facts, stream):
            yield _without_reason(facts, stream, session, misstep.modes)
    for stream in facts.active:
        for session in stream.sessions:
            if "validation" in session.opening.skips and not session.opening.reason:
                yield _without_reason(facts, stream, session, ("validation",))


@rule(
    "mode-overlap",
    when="Sessions in two different modes are open on one stream.",
    why="Each mode starts from a handoff, and there is none while the mode before it is still going on.",
    cure="Let the other session hand off, or end it with `sessionkit end --session ID`.",
)
def mode_overlap(facts: Facts) -> Iterator[Breach]:
    word_for = facts.policy.word_for
    for stream in facts.active:
        open_sessions = [session for session in stream.sessions if session.is_open]
        if not open_sessions:
            continue
        # A session that is recorded came before one that is only about to be.
        first, *others = sorted(open_sessions, key=lambda session: session.opening.file is None)
        for other in others:
            if other.mode != first.mode:
                message = (
                    f"{first.opening.by} still has {word_for(first.mode)} open "
                    f"on {stream.name}, so {word_for(other.mode)} cannot be."
                )
                advice = "Wait for their handoff. If that session is over, end it:"
                yield Breach(
                    message, advice, Cure("sessionkit end --session", first.id), first.opening.file, stream
                )


def missteps(facts: Facts, rule_name: str) -> Iterator[tuple[Stream, Session, Misstep]]:
    """Yield each session of an active stream that broke this rule by opening."""
    for stream in facts.active:
        for session, misstep in missteps_in(stream):
            if misstep.rule == rule_name:
                yield stream, session, misstep


def breach_by_opening(
    facts: Facts, stream: Stream, session: Session, message: str, lawful_way: Advice | None = None
) -> Breach:
    """Return the breach of a session that should not have opened.

    If the session is recorded, the cure is to drop the stream. If not, it is `lawful_way`, or else the step
    that would be due without the session.
    """
    if session.opening.file is not None:
        return Breach(message, _DROP_THE_STREAM.text, _DROP_THE_STREAM.command, session.opening.file, stream)
    if lawful_way:
        return Breach(message, lawful_way.text, lawful_way.command, stream=stream)
    without_the_session = replace(
        stream,
        lines=tuple(line for line in stream.lines if line.session != session.id),
        handoffs=tuple(handoff for handoff in stream.handoffs if handoff is not session.handoff),
    )
    return breach_cured_by(facts, next_step(facts.policy, without_the_session), message, stream=stream)


def skipped_modes(stream: Stream) -> list[Mode]:
    """Return the modes that the work has skipped, and has not gone back to since."""
    standing = position(stream)
    handed_off = {handoff.mode for handoff in stream.handoffs}
    declared = [mode for session in stream.sessions for mode in session.opening.skips if mode != "validation"]
    skipped: list[Mode] = [
        mode
        for mode in declared
        if mode not in handed_off and (standing.next is None or is_before(mode, standing.next))
    ]
    # A skip of validation holds only for the claims of the session that declared it.
    if (
        standing.claims
        and not standing.reviews
        and "validation" in stream.session_of(standing.claims).opening.skips
    ):
        skipped.append("validation")
    return list(dict.fromkeys(skipped))


def declared_skips(stream: Stream) -> Iterator[tuple[Opening, tuple[Mode, ...]]]:
    """Yield each opening that was the first to declare some of the skipped modes, with those modes."""
    left = skipped_modes(stream)
    for session in stream.sessions:
        if modes := tuple(mode for mode in session.opening.skips if mode in left):
            yield session.opening, modes
            left = [mode for mode in left if mode not in modes]


def lacks_a_plan(facts: Facts, stream: Stream) -> bool:
    """Return whether the stream has skipped planning, and may not."""
    return "planning" in _forbidden_skips(facts, stream)


def size_limit(facts: Facts, stream: Stream) -> int:
    """Return the most lines that may skip planning. A change that a validator saw small may double."""
    limit = facts.policy.small_change
    reviews = [review for review in stream.handoffs_of(Findings) if review.digest not in stream.unproven]
    seen = {digest for review in reviews for digest in review.sealed.receives}
    was_small = any(
        work.digest in seen and _lines_to_review(facts, stream.changes_of(work)) <= limit
        for work in stream.handoffs_of(Work)
    )
    return 2 * limit if was_small else limit


def _handoff_wanted(stream: Stream, session: Session) -> str:
    if session.mode == "resolution":
        return "findings with something to fix"
    if session.mode == "validation" and position_at(stream, session.opening).next == "resolution":
        return "remediation of the open findings"
    return MODES[session.mode].opens_on[0]


def _changed_before_execution(facts: Facts, stream: Stream) -> Iterator[Breach]:
    loose = facts.loose_of(stream)
    step = next_step(facts.policy, stream)
    state = state_before(facts.policy, step)
    advice = None
    with_no_stream = first_step(facts.policy, facts.coverage.size_of(loose))
    if with_no_stream.kind == "claim" and all(session.mode == "exploration" for session in stream.sessions):
        step, advice = with_no_stream, "It needs no plan. Say what it does:"
    for edit in loose:
        message = f"{edit.path} was changed, but {stream.name} {state}."
        yield breach_cured_by(facts, step, message, edit.path, stream, advice)


def _without_reason(facts: Facts, stream: Stream, session: Session, modes: tuple[Mode, ...]) -> Breach:
    message = f"{_words(facts, modes).capitalize()} would be skipped with no reason given."
    fix = facts.command.plus("--reason", Phrase("why this work can do without"))
    return breach_by_opening(facts, stream, session, message, Advice("Declare the skip:", fix))


def _forbidden_skips(facts: Facts, stream: Stream) -> tuple[Mode, ...]:
    """Return the stream's skipped modes that neither the policy, an override nor its size allows."""
    if stream.header.poc:
        return ()
    allowed = set(facts.policy.may_skip)
    if "exploration:planning" in collapsed_boundaries(stream):
        allowed.add("exploration")
    if "planning:execution" in collapsed_boundaries(stream):
        allowed |= {"exploration", "planning"}  # Nobody explores for a plan that will not be written.
    is_small = facts.policy.small_change > 0 and facts.size_of(stream) <= size_limit(facts, stream)
    if is_small or _has_landed_before(facts, stream):
        allowed |= {"exploration", "planning"}
    return tuple(mode for mode in skipped_modes(stream) if mode not in allowed)


def _has_landed_before(facts: Facts, stream: Stream) -> bool:
    """Return whether the stream is a pull request that was found to be a revert, a backport or a release."""
    return any(
        opening.reason == LANDED_BEFORE and opening.digest in facts.forge.vouched
        for opening in stream.lines_of(Opening)
    )


def _lines_to_review(facts: Facts, edits: Iterable[Fingerprint]) -> int:
    counted = [edit for edit in edits if edit.path not in facts.coverage.uncounted]
    return sum(max(0, edit.lines - facts.excused_lines.get(edit.path, 0)) for edit in counted)


def _against_policy(facts: Facts, stream: Stream, forbidden: tuple[Mode, ...]) -> Breach:
    first = forbidden[0]
    message = f"The policy does not let production work skip {_words(facts, forbidden)}."
    if first == "validation":
        step = Step("claim", "execution")
        return breach_cured_by(facts, step, message, None, stream, "Claim the work for a validator:")
    if facts.policy.small_change:
        message = (
            f"This change has {facts.size_of(stream)} governed lines, and only {size_limit(facts, stream)} "
            f"may skip {_words(facts, forbidden)}."
        )
    word, step = facts.policy.word_for(first), Step("plan-late", first)
    is_recorded = any(first in session.opening.skips and session.opening.file for session in stream.sessions)
    if is_recorded:
        fix = going_back(facts.policy, first, "It is not a small change.")
        return Breach(message, PLAN_LATE, fix, None, stream, step=step)
    title = () if stream.header.file else ("--title", stream.header.title)
    reason = ALREADY_WRITTEN if first == "planning" else ()
    fix = Cure("sessionkit start", word, *title, *reason)
    return Breach(message, PLAN_LATE, fix, None, stream, step=step)


def _words(facts: Facts, modes: tuple[Mode, ...]) -> str:
    return " and ".join(map(facts.policy.word_for, modes))
