"""Rules about the governed files that the change touches."""

from collections.abc import Iterator

from sessionkit.discipline.advice import going_back, state_before
from sessionkit.discipline.cures import Cure, Phrase
from sessionkit.discipline.facts import Facts
from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.fold import override_of, position
from sessionkit.discipline.freshness import collapsed, missing_lenses
from sessionkit.discipline.handoffs import Work
from sessionkit.discipline.integrity import is_whole
from sessionkit.discipline.next_steps import first_step, next_step
from sessionkit.discipline.patterns import matches, pattern_for
from sessionkit.discipline.pull_requests import JUDGE_AGAIN, judging
from sessionkit.discipline.rules.moves import skipped_modes
from sessionkit.discipline.rules.registry import Found, calling_for, rule
from sessionkit.discipline.scope import claimed, contract_in_force, is_in_scope
from sessionkit.discipline.steps import Step
from sessionkit.discipline.stream import Stream


def edits_of(facts: Facts, stream: Stream) -> dict[str, Fingerprint]:
    """What the stream changes: its claims while they are the last word, and whatever has been done since."""
    at = position(stream)
    is_last_word = facts.purpose is None or at.is_finished
    return {
        **(claimed(stream) if is_last_word else {}),
        **{edit.path: edit for edit in facts.loose_of(stream) if not facts.is_wip},
    }


@rule(
    "out-of-scope",
    when="A governed change is outside the paths of the plan and the findings.",
    why="The validator should see that the work grew, and why.",
    cure="`sessionkit widen PATH --reason TEXT`, or take the change out.",
)
def out_of_scope(facts: Facts) -> Iterator[Found]:
    for stream in facts.active:
        outside = [
            path
            for path in edits_of(facts, stream)
            if path not in facts.excused_paths and not is_in_scope(stream, path)
        ]
        patterns = [f"/{each}" if each.startswith("-") else each for each in map(pattern_for, outside)]
        fix = Cure("sessionkit widen", *_fewer(patterns), "--reason", Phrase("why the work needs it"))
        for path in outside:
            advice = "Take the change out, or add it to the scope, where the validator sees it:"
            yield Found(f"{path} is outside the plan's paths.", advice, fix, path, stream)


def _fewer(patterns: list[str]) -> list[str]:
    """A command line that can be read and pasted."""
    if len(patterns) <= 20:
        return patterns
    return sorted({f"{each.partition('/')[0]}/**" if "/" in each[1:] else each for each in patterns})


@rule(
    "uncovered-change",
    when="A governed change belongs to no stream.",
    why="Nobody has said what it does, so nobody can validate it.",
    cure="`sessionkit claim TEXT` for a small change. For a larger one it tells you how to add the plan.",
)
def uncovered_change(facts: Facts) -> Iterator[Found]:
    if facts.deletes:
        message = (
            f"{facts.deletes} is protected, and deleting it would remove work that no other such branch has."
        )
        advice = "Merge it first, or take it out of `protect` in the policy. About this rule:"
        yield Found(message, advice, Cure("sessionkit explain uncovered-change"))
    levels = dict(facts.policy.rules)
    is_refused = all(levels.get(name, "error") == "error" for name in ("rewritten-record", "missing-handoff"))
    if not facts.purpose or facts.is_wip or (is_refused and not all(map(is_whole, facts.streams))):
        return  # A broken stream may well cover it, and is reported as broken.
    loose = facts.loose_of(None)
    step = first_step(facts.policy, sum(edit.lines for edit in loose))
    lead_in = "Say what the change does:" if step.kind == "claim" else None
    for edit in loose:
        message = f"{edit.path} was changed, and no stream covers it."
        yield calling_for(facts, step, message, edit.path, advice=lead_in)


@rule(
    "unfinished-stream",
    when="A merge comes before validation has ended with nothing to fix.",
    why="Unfinished work may be pushed to any other branch, and its records may merge alone.",
    cure="The message says whose turn it is and what they type.",
)
def unfinished_stream(facts: Facts) -> Iterator[Found]:
    found = [*_objections(facts), *_unfinished(facts)]
    yield from found
    # Whatever else is unfinished or stale asks for an approval already.
    if facts.forge.lacks_approval and not (found or facts.coverage.loose or facts.coverage.left_out):
        message = "Nobody who may write to the repository has approved this change."
        advice = f"Ask a reviewer to approve the pull request. {JUDGE_AGAIN}"
        yield Found(message, advice, judging(facts), step=Step("validate", "validation"))


def _objections(facts: Facts) -> Iterator[Found]:
    told = {fix.handoff.sealed.by for stream in facts.active for fix in position(stream).fixes}
    is_told = told and any(map(facts.loose_of, facts.active))
    # With a stream, the request for changes has been answered. Without, nothing says so.
    step = Step("validate", "validation") if facts.active else None
    for person in (each for each in facts.forge.objectors if not (is_told and each in told)):
        message = f"{person} has requested changes. That stands until they approve, or it is dismissed."
        yield Found(
            message, f"Ask {person} to approve the pull request. {JUDGE_AGAIN}", judging(facts), step=step
        )


def _unfinished(facts: Facts) -> Iterator[Found]:
    for stream in facts.active if facts.purpose == "merge" else ():
        is_finished = position(stream).is_finished
        if missing_lenses(facts.policy, stream) if is_finished else facts.loose_of(stream):
            step = next_step(facts.policy, stream)
            yield calling_for(facts, step, f"{stream.name} {state_before(facts.policy, step)}.", None, stream)


@rule(
    "stale-validation",
    when="The change is not the one that was validated.",
    why="A validation is bound to the content of each edit. It survives a rebase or a squash, "
    "and no further edit.",
    cure="`sessionkit claim TEXT` describes the edit. The next validator is shown what changed.",
)
def stale_validation(facts: Facts) -> Iterator[Found]:
    for stream in facts.active:
        at = position(stream)
        is_validating = any(each.mode == "validation" and each.is_being_written for each in stream.sessions)
        if not (at.is_finished if facts.purpose else is_validating) or at.claims is None:
            continue
        since = _since(facts, stream, at.claims)
        edits = [(edit.path, f"{edit.path} changed after {since}.") for edit in facts.loose_of(stream)]
        edits += [
            (path, f"{path} was part of the change when {since}, and is now left out.")
            for name, path in facts.coverage.left_out
            if name == stream.name
        ]
        step = Step("claim-edit", at.next, paths=tuple(path for path, _ in edits))
        advice = None if facts.purpose else "Ask the builder to run:"
        for path, message in edits:
            found = calling_for(facts, step, message, path, stream, advice)
            yield found._replace(level="warning") if facts.purpose == "push" else found


def _since(facts: Facts, stream: Stream, claims: Work) -> str:
    validators = sorted({review.sealed.by for review in position(stream).reviews})
    if facts.purpose and validators:
        return f"{' and '.join(validators)} validated it"
    override = override_of(stream, claims)
    return (
        f"{override.by} overrode its validation"
        if facts.purpose and override
        else f"{claims.sealed.by} claimed it"
    )


@rule(
    "contract-changed",
    when="A pinned file was altered after the plan was sealed, or the planner's version is not committed.",
    why="A builder who can edit the test can always pass it.",
    cure="Put the file back, or go back to planning. The validator is shown what the new contract dropped.",
)
def contract_changed(facts: Facts) -> Iterator[Found]:
    for stream in facts.active:
        contract, edits = contract_in_force(stream), edits_of(facts, stream)
        for pin in contract.pinned if contract else ():
            edit = edits.get(pin.path)
            if edit and not facts.is_wip and edit.new != pin.new and not edit.is_same_edit(pin):
                fix = going_back(facts.policy, "planning", "why the pinned file must change")
                advice = "Put it back, or seal a new plan:"
                yield Found(
                    f"{pin.path} is pinned by the contract, and was altered.", advice, fix, pin.path, stream
                )
            elif not edit and facts.pinned_now.get(pin.path) == pin.old != pin.new:
                path = pin.path
                fix = Cure("git add --", path).then(
                    Cure("git commit -m", "test: add the pinned test", "--", path)
                )
                is_due = (position(stream).claims or facts.purpose) and not facts.is_wip
                what = "the planner's version is not committed" if is_due else "is not committed yet"
                message = f"{path} is pinned by the contract, and {what}."
                yield Found(message, "Commit it:", fix, pin.path, stream, None if is_due else "warning")


@rule(
    "poc-in-production",
    when="A proof of concept reaches beyond `poc_paths`, or is promoted without the modes that it skipped.",
    why="It skipped the modes that production work goes through.",
    cure="Keep it inside `poc_paths`, or promote it: `sessionkit start planning --from STREAM`.",
)
def poc_in_production(facts: Facts) -> Iterator[Found]:
    proofs = {
        each.name: each for each in (*facts.streams, *facts.followed) if each.header.poc and is_whole(each)
    }
    for stream in facts.active:
        if stream.header.poc and facts.purpose == "merge":
            yield from _beyond_poc_paths(facts, stream)
        elif not stream.header.poc and (proof := proofs.get(stream.header.follows or "")):
            yield from _skipped_again(facts, stream, proof)


def _beyond_poc_paths(facts: Facts, stream: Stream) -> Iterator[Found]:
    fix = _promoting(facts, stream.header.title, stream)
    for path in edits_of(facts, stream):
        if facts.policy.is_gate_file(path) or not matches(facts.policy.poc_paths, path):
            yield Found(f"{path} is outside poc_paths.", "Promote the proof of concept:", fix, path, stream)


def _skipped_again(facts: Facts, stream: Stream, proof: Stream) -> Iterator[Found]:
    again = [mode for mode in skipped_modes(stream) if mode in skipped_modes(proof) and mode != "exploration"]
    if not again or "planning:execution" in collapsed(stream):
        return
    if stream.header.file:
        fix = going_back(facts.policy, "planning", "It promotes a proof of concept.")
    else:
        fix = _promoting(facts, stream.header.title, proof)
    message = f"A promotion goes through {facts.policy.word_for(again[0])}, which {proof.name} skipped."
    yield Found(message, "Plan it:", fix, None, stream)


def _promoting(facts: Facts, title: str, proof: Stream) -> Cure:
    first = Cure("sessionkit start exploration")
    if "exploration" in facts.policy.may_skip:
        reason = Phrase("The proof of concept explored it.")
        first = Cure("sessionkit start", facts.policy.word_for("planning"), "--reason", reason)
    return first.plus("--title", title, "--from", proof.name)


@rule(
    "reverted-stream",
    level="warning",
    when="The change undoes a landed stream.",
    why="With git alone an exact revert needs only green checkers, so nobody has validated it.",
    cure="Nothing to undo. To land the work again, begin a follow-up with `--from STREAM`.",
)
def reverted_stream(facts: Facts) -> Iterator[Found]:
    for name in facts.coverage.reverted:
        yield Found(
            f"This change undoes {name}.", "What that means:", Cure("sessionkit explain reverted-stream")
        )


@rule(
    "gate-changed",
    level="warning",
    when="The change touches the policy, the gate's workflow or a checker's `pins`.",
    why="It alters how later changes are judged. This one is judged by the base's policy.",
    cure="Nothing to undo. Read that part of the change with care.",
)
def gate_changed(facts: Facts) -> Iterator[Found]:
    for path in facts.changed if facts.purpose else ():
        pinned_by = [checker.name for checker in facts.policy.checkers if matches(checker.pins, path)]
        if pinned_by or path in facts.gate_files or facts.policy.is_own_file(path):
            part = f"the checker {pinned_by[0]}" if pinned_by else "the gate"
            yield Found(
                f"{path} is part of {part}.",
                "Why that matters:",
                Cure("sessionkit explain gate-changed"),
                path,
            )
