"""Rules about who does what."""

from collections.abc import Iterator

from sessionkit.discipline.advice import ACCEPT
from sessionkit.discipline.cures import Cure, Phrase
from sessionkit.discipline.facts import Facts
from sessionkit.discipline.freshness import Conflict, conflict, lacks_signature, relied_on
from sessionkit.discipline.ledger import OverrideReview
from sessionkit.discipline.modes import MODES, allowance
from sessionkit.discipline.rules.registry import Found, rule
from sessionkit.discipline.rules.replacements import to_be_replaced
from sessionkit.discipline.steps import Step
from sessionkit.discipline.stream import Session, Stream


@rule(
    "session-not-fresh",
    when="One agent context, or one person, is on both sides of a boundary.",
    why="Whoever made a thing is its worst reviewer.",
    cure="Hand over to someone else or to a new context. Where the policy lets you validate your own work, "
    "say so with `--self REASON`.",
)
def session_not_fresh(facts: Facts) -> Iterator[Found]:
    for stream in facts.active:
        for session in relied_on(facts, stream):
            found = conflict(facts, stream, session)
            if found:
                yield _not_fresh(facts, stream, session, found)


def _not_fresh(facts: Facts, stream: Stream, session: Session, found: Conflict) -> Found:
    word, path = facts.policy.word_for(session.mode), session.opening.file
    opening_anew = Cure("sessionkit start", word)
    if found.kind == "context":
        been = facts.policy.word_for(found.other_mode)
        barred = "validate again" if found.other_mode == session.mode else f"be in {word} too"
        message = f"The context {found.who} has already been in {been} on this stream, so it cannot {barred}."
        advice = "Hand over to a new conversation, a subagent or `start --run COMMAND`, which begins with:"
        return _to_write_again(facts, session, Found(message, advice, opening_anew, path, stream))
    if found.kind == "unsaid":
        message = f"{found.who} built this change, and validates it with no fresh context to show."
        fix = (facts.command if session.is_being_written else ACCEPT).plus(
            "--self", Phrase("why nobody else can look")
        )
        advice = "Ask someone else to validate it, or say that you do it yourself:"
        return Found(message, advice, fix, path, stream, step=Step("validate", "validation"))
    did = "built this change" if session.mode == "validation" else "wrote these findings"
    rest = facts.policy.fresh_context.rest
    wanted = f"another person or a rest of {rest}" if rest else "another person"
    message = f"{found.who} {did}, and the policy wants {wanted} for {word}."
    return _to_write_again(
        facts, session, Found(message, "Ask someone else to run:", opening_anew, path, stream)
    )


def _to_write_again(facts: Facts, session: Session, found: Found) -> Found:
    """Return the problem. If the session is recorded already, its cure becomes to end it or to replace it."""
    assert found.stream
    if session.is_being_written:
        return found
    if session.is_open:
        return found._replace(fix=Cure("sessionkit end --session", session.id))
    replaced = to_be_replaced(facts, found.stream, session, found.message, found.path)
    return replaced._replace(advice=found.advice)


@rule(
    "read-only-mode",
    when="An explorer, planner or validator changed governed files during their own session. A local check.",
    why="A validator who edits the work is no longer checking it, and a plan comes before the work. "
    "A planner may write the tests that the contract pins.",
    cure="Take the edit out, or end the session with `sessionkit end` and go on as a builder.",
)
def read_only_mode(facts: Facts) -> Iterator[Found]:
    for session, path in facts.trespass:
        role = MODES[session.mode].role
        yield Found(
            f"{path} was changed during a session of {facts.policy.word_for(session.mode)}, "
            f"where the {role} may change {allowance(session.mode)}.",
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
def unsigned_record(facts: Facts) -> Iterator[Found]:
    demanded = facts.policy.signatures
    for stream in facts.active if demanded else ():
        for session in relied_on(facts, stream):
            handoff = session.handoff
            # A fan-in of findings approves nothing: the findings that it merges carry their own signatures.
            only_merges = session.opening.fan_in and session.mode == "validation"
            if handoff and not only_merges and lacks_signature(facts, handoff):
                what = f"The {handoff.kind}"
                found = _unsigned(facts, stream, what, handoff.sealed.by, handoff.file, facts.command)
                yield _to_write_again(facts, session, found)
    if demanded and "overrides" in demanded.require:
        yield from _unsigned_overrides(facts)


def _unsigned_overrides(facts: Facts) -> Iterator[Found]:
    for stream in facts.active:
        for line in (line for line in stream.overrides if line.digest not in facts.signed):
            found = _unsigned(facts, stream, "The override", line.by, line.file, facts.command)
            advice = "Withdraw it, and then give it again with that key:"
            yield found._replace(advice=advice, fix=Cure("sessionkit override --end")) if line.file else found
    for stream in (*facts.streams, *facts.landed):
        for review in (line for line in stream.lines_of(OverrideReview) if line.digest not in facts.signed):
            found = _unsigned(facts, stream, "The override's review", review.by, review.file, facts.command)
            if review.file is None:
                yield found
            elif review.file in facts.new_records:
                path = review.file
                fix = Cure("git rm -q --", path).then(
                    Cure("git commit -qm", "chore: remove an unsigned review", "--", path)
                )
                yield found._replace(advice="Remove it, and then review again with that key:", fix=fix)


def _unsigned(facts: Facts, stream: Stream, what: str, by: str, path: str | None, fix: Cure) -> Found:
    listed_in = facts.policy.signatures.allowed_signers if facts.policy.signatures else ""
    message = (
        f"{what} in the name of {by} must be signed by a key that {listed_in} lists for them on the base."
    )
    return Found(message, "With git's user.signingKey set to that SSH key, run:", fix, path or None, stream)
