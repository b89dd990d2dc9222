"""These rules are about who does what: fresh sessions (law 2), read-only modes, and signatures."""

from collections.abc import Iterator

from sessionkit.discipline.advice import ACCEPT
from sessionkit.discipline.cures import Cure, Phrase
from sessionkit.discipline.facts import Facts
from sessionkit.discipline.freshness import Conflict, conflict, lacks_signature, sessions_relied_on
from sessionkit.discipline.ledger import OverrideReview
from sessionkit.discipline.modes import MODES, what_may_change_words
from sessionkit.discipline.rules.records import removing
from sessionkit.discipline.rules.registry import Breach, rule
from sessionkit.discipline.rules.replacements import breach_cured_by_replacing
from sessionkit.discipline.steps import Step
from sessionkit.discipline.stream import Session, Stream


@rule(
    "session-not-fresh",
    when="One agent context, or one person, is on both sides of a boundary.",
    why="Whoever made a thing is its worst reviewer.",
    cure="Hand over to someone else or to a new context. Where the policy lets you validate your own work, "
    "say so with `--self REASON`.",
)
def session_not_fresh(facts: Facts) -> Iterator[Breach]:
    for stream in facts.active:
        for session in sessions_relied_on(facts, stream):
            if why := conflict(facts, stream, session):
                yield _not_fresh(facts, stream, session, why)


@rule(
    "read-only-mode",
    when="An explorer, planner or validator changed governed files during their own session. A local check.",
    why="A validator who edits the work is no longer checking it, and a plan comes before the work. "
    "A planner may write the tests that the contract pins.",
    cure="Take the edit out, or end the session with `sessionkit end` and go on as a builder.",
)
def read_only_mode(facts: Facts) -> Iterator[Breach]:
    for session, path in facts.read_only_edits:
        role = MODES[session.mode].role
        yield Breach(
            f"{path} was changed during a session of {facts.policy.word_for(session.mode)}, "
            f"where the {role} may change {what_may_change_words(session.mode)}.",
            "Take the edit out, or keep it and end that session:",
            Cure("sessionkit end"),
            path,
        )


@rule(
    "unsigned-record",
    when="The policy asks for a signature that is absent or wrong.",
    why="Without one, a git identity is only what its user typed.",
    cure="Set git's `user.signingKey` to an SSH key that the base's allowed-signers file lists for your "
    "email, and write the record again.",
)
def unsigned_record(facts: Facts) -> Iterator[Breach]:
    signatures = facts.policy.signatures
    if signatures is None:
        return
    yield from _unsigned_handoffs(facts)
    if "overrides" in signatures.require:
        yield from _unsigned_overrides(facts)
        yield from _unsigned_reviews_of_overrides(facts)


def _not_fresh(facts: Facts, stream: Stream, session: Session, why: Conflict) -> Breach:
    if why.kind == "undeclared":
        return _undeclared_self_validation(facts, stream, session, why.who)
    word = facts.policy.word_for(session.mode)
    if why.kind == "context":
        been_in = facts.policy.word_for(why.other_mode)
        barred = "validate again" if why.other_mode == session.mode else f"be in {word} too"
        message = (
            f"The context {why.who} has already been in {been_in} on this stream, so it cannot {barred}."
        )
        advice = "Hand over to a new conversation, a subagent or `start --run COMMAND`, which begins with:"
    else:
        did = "built this change" if session.mode == "validation" else "wrote these findings"
        rest = facts.policy.fresh_context.rest
        wanted = f"another person or a rest of {rest}" if rest else "another person"
        message = f"{why.who} {did}, and the policy wants {wanted} for {word}."
        advice = "Ask someone else to run:"
    breach = Breach(message, advice, Cure("sessionkit start", word), session.opening.file, stream)
    return _with_cure_if_recorded(facts, stream, session, breach)


def _undeclared_self_validation(facts: Facts, stream: Stream, session: Session, builder: str) -> Breach:
    message = f"{builder} built this change, and validates it with no fresh context to show."
    advice = "Ask someone else to validate it, or say that you do it yourself:"
    command = facts.command if session.is_being_written else ACCEPT
    fix = command.plus("--self", Phrase("why nobody else can look"))
    return Breach(message, advice, fix, session.opening.file, stream, step=Step("validate", "validation"))


def _with_cure_if_recorded(facts: Facts, stream: Stream, session: Session, breach: Breach) -> Breach:
    """Return the breach. If the session is recorded already, its cure becomes to end it or to replace it."""
    if session.is_being_written:
        return breach
    if session.is_open:
        return breach._replace(fix=Cure("sessionkit end --session", session.id))
    replacing = breach_cured_by_replacing(facts, stream, session, breach.message, breach.path)
    return replacing._replace(advice=breach.advice)


def _unsigned_handoffs(facts: Facts) -> Iterator[Breach]:
    for stream in facts.active:
        for session in sessions_relied_on(facts, stream):
            handoff = session.handoff
            # A fan-in of findings approves nothing: the findings that it merges carry their own signatures.
            only_merges = session.opening.fan_in and session.mode == "validation"
            if handoff and not only_merges and lacks_signature(facts, handoff):
                breach = _unsigned(facts, stream, f"The {handoff.kind}", handoff.sealed.by, handoff.file)
                yield _with_cure_if_recorded(facts, stream, session, breach)


def _unsigned_overrides(facts: Facts) -> Iterator[Breach]:
    for stream in facts.active:
        for override in stream.overrides:
            if override.digest in facts.signed or facts.is_from_a_comment(override):
                continue
            breach = _unsigned(facts, stream, "The override", override.by, override.file)
            if override.file:
                advice = "Withdraw it, and then give it again with that key:"
                breach = breach._replace(advice=advice, fix=Cure("sessionkit override --end"))
            yield breach


def _unsigned_reviews_of_overrides(facts: Facts) -> Iterator[Breach]:
    """Yield a breach for each unsigned review that the change adds. One that has landed cannot be removed."""
    for stream in (*facts.streams, *facts.landed):
        for review in stream.lines_of(OverrideReview):
            if review.digest in facts.signed or facts.is_from_a_comment(review):
                continue
            breach = _unsigned(facts, stream, "The override's review", review.by, review.file)
            if review.file is None:
                yield breach
            elif review.file in facts.new_records:
                fix = removing(review.file, "chore: remove an unsigned review")
                yield breach._replace(advice="Remove it, and then review again with that key:", fix=fix)


def _unsigned(facts: Facts, stream: Stream, what: str, by: str, path: str | None) -> Breach:
    """Return the breach of an unsigned record, whose cure is to run the same command with a key."""
    assert facts.policy.signatures
    listed_in = facts.policy.signatures.allowed_signers
    message = (
        f"{what} in the name of {by} must be signed by a key that {listed_in} lists for them on the base."
    )
    advice = "With git's user.signingKey set to that SSH key, run:"
    return Breach(message, advice, facts.command, path or None, stream)
