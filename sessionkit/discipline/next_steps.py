"""Whose turn it is on a stream, and what they type."""

from collections.abc import Iterable
from typing import NamedTuple

from sessionkit.discipline.cures import NO_COMMAND, Cure, Phrase
from sessionkit.discipline.fold import position
from sessionkit.discipline.freshness import missing_lenses
from sessionkit.discipline.layout import SPAWNED
from sessionkit.discipline.modes import MODES, Mode, is_before
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.stream import Session, Stream

CLAIM = Cure("sessionkit claim", Phrase("what you changed and why"))
ACCEPT = Cure("sessionkit accept", Phrase("what you examined"))
PUSH = Cure("git push -u origin HEAD")
FAN_IN = Cure("sessionkit handoff --fan-in")
TITLE = ("--title", Phrase("what the work is"))
BEGIN = Cure("sessionkit start", *TITLE)
ALREADY_WRITTEN = ("--reason", Phrase("The work is already written."))
CANNOT_MERGE = "is validated, and cannot merge"
ANSWER_THIS = "Answer this, with `sessionkit note --kind decision`:"
PUSH_THE_WORK = "Commit the work, then push it and open a pull request:"
PLAN_LATE = "Your commits stay as they are. Write the plan now (it is marked as late), then claim:"


class NextStep(NamedTuple):
    """`state` follows "The stream" in a sentence. `advice` leads in to `command`."""

    mode: Mode | None
    state: str
    advice: str
    command: Cure


def next_step(policy: Policy, stream: Stream) -> NextStep:
    """Only for a stream whose records are whole."""
    at = position(stream)
    if at.drop:
        return NextStep(None, "was dropped", "Begin new work with:", BEGIN)
    if at.unmerged:
        mode = at.unmerged[0].mode
        state = f"has {len(at.unmerged)} parallel {policy.word_for(mode)} handoffs"
        return NextStep(mode, state, "Anyone can merge them:", FAN_IN)
    lenses = missing_lenses(policy, stream) if at.next in (None, "validation") else []
    if lenses:
        state = f"is waiting for validation with the {' and '.join(lenses)} lens"
        return NextStep("validation", state, "Ask its validator to run:", ACCEPT.plus("--lens", lenses[0]))
    if at.next is None:
        return NextStep(None, "is finished", "Check that it can merge:", Cure("sessionkit gate"))
    word = policy.word_for(at.next)
    refused = {line.handoff for line in at.refusals}
    if any(handoff.mode == at.next for handoff in stream.handoffs if handoff.digest in refused):
        return NextStep(
            at.next, f"was returned to {word} with questions", "Read them:", Cure("sessionkit start")
        )
    if at.next == "validation":
        return NextStep(
            at.next,
            f"is waiting for {'a validator' if word == at.next else word}",
            "Ask a reviewer to look, and then to run:",
            ACCEPT,
        )
    if at.next == "execution":
        return NextStep(
            at.next, "is waiting for the builder's claims", "Commit the work, then say what it does:", CLAIM
        )
    if at.next == "resolution":
        return NextStep(at.next, "has findings to answer", "Commit the fix, then answer:", answering(stream))
    is_begun = any(session.is_open and session.mode == at.next for session in stream.sessions)
    state = f"is in {word}, with no {MODES[at.next].hands_off} yet"
    if is_begun:
        return NextStep(at.next, state, f"Write the {MODES[at.next].hands_off}:", Cure("sessionkit handoff"))
    return NextStep(at.next, state, f"Open {word}:", Cure("sessionkit start"))


def handed_on(
    policy: Policy, stream: Stream, step: NextStep, context: str | None, *, always: bool = False
) -> NextStep | None:
    """For an agent that has had its part, or `always` hands on. None where the next step is its own."""
    own = [each for each in stream.sessions if context in each.contexts and not each.opening.fan_in]
    is_spawned = bool(context and context.startswith(SPAWNED))
    has_had_its_part = any(each.mode != step.mode or is_spawned for each in own)
    if (
        not context
        or step.mode is None
        or any(each.is_open for each in own)
        or not (always or has_had_its_part)
    ):
        return None
    if is_spawned:
        return step._replace(advice="Your part is done, so stop here.", command=NO_COMMAND)
    if step.mode == "validation" and policy.fresh_context.validator == "person" and step.command != FAN_IN:
        return step._replace(advice="That takes another person. Tell the user, who asks one to run:")
    advice = "That is for a fresh context. A subagent stops here, and the main agent hands it on:"
    return step._replace(advice=advice, command=Cure("sessionkit run"))


def for_a_person(policy: Policy, stream: Stream, step: NextStep, branch: str, whom: str) -> NextStep:
    """On a branch that others will fetch, a forge or `review` spares them some of the commands."""
    is_on_forge = goes_on_at_a_forge(policy, stream)
    if is_on_forge and step.mode == "execution":
        return step._replace(advice=PUSH_THE_WORK, command=PUSH)
    if not step.command.runs("accept"):
        return step
    if is_on_forge:
        return step._replace(advice=f"Push it, and ask {whom} to approve its pull request:", command=PUSH)
    return step._replace(advice=f"Push it, and ask {whom} to run:", command=reviewing(step, branch))


def goes_on_at_a_forge(policy: Policy, stream: Stream) -> bool:
    return policy.forge.reviews and not position(stream).is_held_up


def reviewing(step: NextStep, branch: str) -> Cure:
    """In place of the step's `accept`, from any checkout."""
    return Cure("sessionkit review", branch, *step.command.words[len(ACCEPT.words) :])


def going_back(policy: Policy, mode: Mode, reason: str) -> Cure:
    return Cure("sessionkit back", policy.word_for(mode), "--reason", Phrase(reason))


def review_command(stream: str) -> Cure:
    return Cure("sessionkit override --review --stream", stream)


def answering(stream: Stream) -> Cure:
    """The command that answers every open fix."""
    fixes = position(stream).fixes
    if len(fixes) == 1 and position(stream).next == "resolution":
        return CLAIM
    return CLAIM.plus(*answer_flags(short_name(stream, fix.reference) for fix in fixes))


def answer_flags(names: Iterable[str]) -> list[str]:
    return [word for name in names for word in ("--answer", f"{name}=how you dealt with it")]


def short_name(stream: Stream, reference: str) -> str:
    """The bare id of one of the stream's open fixes, where no other has it. Else the whole reference."""
    fixes = position(stream).fixes
    bare = next((fix.finding.id for fix in fixes if fix.reference == reference), reference)
    return bare if sum(fix.finding.id == bare for fix in fixes) == 1 else reference


def replacing(policy: Policy, stream: Stream, session: Session) -> tuple[str, Cure]:
    """Advice, and the command that leads to a handoff in place of this session's."""
    at, mode, lens = position(stream), session.mode, session.opening.lens
    advice = f"To replace the {MODES[mode].hands_off}:"
    if not at.unmerged and not at.refusals:
        if mode == "validation" and at.next in (None, mode):
            return advice, ACCEPT.plus("--lens", lens) if lens else ACCEPT
        if not MODES[mode].read_only and at.next in (None, "validation"):
            return advice, CLAIM
        if is_before(mode, "execution") and is_before(mode, at.next or "validation"):
            return advice, going_back(policy, mode, "It has to be written again.")
    step = next_step(policy, stream)
    return f"It stands until the work moves on. {step.advice}", step.command
