"""These rules compare the changed files with what the streams planned, claimed and validated."""

from collections.abc import Iterator
from functools import partial

from sessionkit.discipline.advice import going_back, state_before
from sessionkit.discipline.contracts import contract_in_force
from sessionkit.discipline.cures import Cure, Phrase
from sessionkit.discipline.facts import Facts
from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.fold import override_of, position
from sessionkit.discipline.freshness import collapsed_boundaries, credited_to
from sessionkit.discipline.handoffs import Work
from sessionkit.discipline.integrity import is_whole
from sessionkit.discipline.next_steps import first_step, next_step, validation_still_due
from sessionkit.discipline.patterns import matches, pattern_for
from sessionkit.discipline.pull_requests import JUDGE_AGAIN, judging_command
from sessionkit.discipline.rules.moves import skipped_modes
from sessionkit.discipline.rules.registry import Breach, breach_cured_by, rule
from sessionkit.discipline.scope import claimed, is_in_scope
from sessionkit.discipline.steps import Step
from sessionkit.discipline.stream import Stream

_MOST_PATTERNS_IN_A_CURE = 20


@rule(
    "out-of-scope",
    when="A governed change is outside the paths of the plan and the findings.",
    why="The validator should see that the work grew, and why.",
    cure="`sessionkit widen PATH --reason TEXT`, or take the change out.",
)
def out_of_scope(facts: Facts) -> Iterator[Breach]:
    for stream in facts.active:
        outside = [
            path
            for path in _edits_of(facts, stream)
            if path not in facts.excused_paths and not is_in_scope(stream, path)
        ]
        fix = Cure(
            "sessionkit widen", *_patterns_covering(outside), "--reason", Phrase("why the work needs it")
        )
        for path in outside:
            advice = "Take the change out, or add it to the scope, where the validator sees it:"
            yield Breach(f"{path} is outside the plan's paths.", advice, fix, path, stream)


@rule(
    "uncovered-change",
    when="A governed change belongs to no stream.",
    why="Nobody has said what it does, so nobody can validate it.",
    cure="`sessionkit claim TEXT` for a small change. For a larger one it tells you how to add the plan.",
)
def uncovered_change(facts: Facts) -> Iterator[Breach]:
    if facts.deletes:
        message = (
            f"{facts.deletes} is protected, and deleting it would remove work that no other such branch has."
        )
        advice = "Merge it first, or take it out of `protect` in the policy. About this rule:"
        yield Breach(message, advice, Cure("sessionkit explain uncovered-change"))
    if not facts.purpose or facts.is_wip:
        return
    if _is_refused_for_a_broken_stream(facts):
        return  # That stream may well cover the change.
    loose = facts.loose_of(None)
    step = first_step(facts.policy, facts.coverage.size_of(loose))
    lead_in = "Say what the change does:" if step.kind == "claim" else None
    for edit in loose:
        message = f"{edit.path} was changed, and no stream covers it."
        yield breach_cured_by(facts, step, message, edit.path, advice=lead_in)


@rule(
    "unfinished-stream",
    when="A merge comes before validation has ended with nothing to fix.",
    why="Unfinished work may be pushed to any other branch, and its records may merge alone.",
    cure="The message says whose turn it is and what they type.",
)
def unfinished_stream(facts: Facts) -> Iterator[Breach]:
    breaches = [*_requests_for_changes(facts), *_unfinished_streams(facts)]
    yield from breaches
    # Whatever else is unfinished or stale asks for an approval already.
    if facts.forge.lacks_approval and not (breaches or facts.coverage.loose or facts.coverage.left_out):
        message = "Nobody who may write to the repository has approved this change."
        if facts.policy.approvals > 1:
            message = f"It needs the approval of {facts.policy.approvals} people who may write here."
        advice = f"Ask a reviewer to approve the pull request. {JUDGE_AGAIN}"
        yield Breach(message, advice, judging_command(facts), step=Step("validate", "validation"))


@rule(
    "stale-validation",
    when="The change is not the one that was validated.",
    why="A validation is bound to the content of each edit. It survives a rebase or a squash, "
    "and no further edit.",
    cure="`sessionkit claim TEXT` describes the edit. The next validator is shown what changed.",
)
def stale_validation(facts: Facts) -> Iterator[Breach]:
    for stream in facts.active:
        standing = position(stream)
        if standing.claims is None or not _must_match_its_claims(facts, stream):
            continue
        last_word = _last_word_on(facts, stream, standing.claims)
        messages = [(edit.path, f"{edit.path} changed after {last_word}.") for edit in facts.loose_of(stream)]
        messages += [
            (path, f"{path} was part of the change when {last_word}, and is now left out.")
            for name, path in facts.coverage.left_out
            if name == stream.name
        ]
        step = Step("claim-edit", standing.next, paths=tuple(path for path, _ in messages))
        advice = None if facts.purpose else "Ask the builder to run:"
        for path, message in messages:
            breach = breach_cured_by(facts, step, message, path, stream, advice)
            yield breach._replace(level="warning") if facts.purpose == "push" else breach


@rule(
    "contract-changed",
    when="A pinned file was altered after the plan was sealed, or the planner's version is not committed.",
    why="A builder who can edit the test can always pass it.",
    cure="Put the file back, or go back to planning. The validator is shown what the new contract dropped.",
)
def contract_changed(facts: Facts) -> Iterator[Breach]:
    for stream in facts.active:
        contract = contract_in_force(stream)
        if contract is None:
            continue
        edits = _edits_of(facts, stream)
        for pin in contract.pinned:
            edit = edits.get(pin.path)
            if edit is None:
                if pin.old != pin.new and facts.pinned_now.get(pin.path) == pin.old:
                    yield _pin_not_committed(facts, stream, pin.path)
            elif not facts.is_wip and edit.new != pin.new and not edit.is_same_edit(pin):
                message = f"{pin.path} is pinned by the contract, and was altered."
                fix = going_back(facts.policy, "planning", "why the pinned file must change")
                yield Breach(message, "Put it back, or seal a new plan:", fix, pin.path, stream)


@rule(
    "poc-in-production",
    when="A proof of concept reaches beyond `poc_paths`, or is promoted without the modes that it skipped.",
    why="It skipped the modes that production work goes through.",
    cure="Keep it inside `poc_paths`, or promote it: `sessionkit start planning --from STREAM`.",
)
def poc_in_production(facts: Facts) -> Iterator[Breach]:
    known = (*facts.streams, *facts.followed)
    pocs = {stream.name: stream for stream in known if stream.header.poc and is_whole(stream)}
    for stream in facts.active:
        if stream.header.poc and facts.purpose == "merge":
            yield from _beyond_poc_paths(facts, stream)
        elif not stream.header.poc and (poc := pocs.get(stream.header.follows or "")):
            yield from _skipped_again(facts, stream, poc)


@rule(
    "reverted-stream",
    level="warning",
    when="The change undoes a landed stream.",
    why="With git alone an exact revert needs only green checkers, so nobody has validated it.",
    cure="Nothing to undo. To land the work again, begin a follow-up with `--from STREAM`.",
)
def reverted_stream(facts: Facts) -> Iterator[Breach]:
    for name in facts.coverage.reverted:
        yield Breach(
            f"This change undoes {name}.", "What that means:", Cure("sessionkit explain reverted-stream")
        )


@rule(
    "gate-changed",
    level="warning",
    when="The change touches the policy, the gate's workflow or a checker's `pins`.",
    why="It alters how later changes are judged. This one is judged by the base's policy.",
    cure="Nothing to undo. Read that part of the change with care.",
)
def gate_changed(facts: Facts) -> Iterator[Breach]:
    if not facts.purpose:
        return
    for path in facts.changed:
        pinned_by = [checker.name for checker in facts.policy.checkers if matches(checker.pins, path)]
        if pinned_by or path in facts.gate_files or facts.policy.is_own_file(path):
            whole = f"the checker {pinned_by[0]}" if pinned_by else "the gate"
            fix = Cure("sessionkit explain gate-changed")
            yield Breach(f"{path} is part of {whole}.", "Why that matters:", fix, path)


def _edits_of(facts: Facts, stream: Stream) -> dict[str, Fingerprint]:
    """Return what the stream changes, by path: its claims if they are the last word, and its loose edits.

    In a push or a merge, only finished claims explain an edit, so the edits of any others are loose.
    """
    edits = {}
    if facts.purpose is None or position(stream).is_finished:
        edits.update(claimed(stream))
    if not facts.is_wip:
        edits.update((edit.path, edit) for edit in facts.loose_of(stream))
    return edits


def _patterns_covering(paths: list[str]) -> list[str]:
    """Return a pattern for each path or, if that would be too many to read, for each top folder."""
    patterns = [pattern_for(path) for path in paths]
    if len(patterns) > _MOST_PATTERNS_IN_A_CURE:
        patterns = sorted(set(map(_top_folder_of, patterns)))
    # A pattern that began with a dash would be taken for a flag.
    return [f"/{pattern}" if pattern.startswith("-") else pattern for pattern in patterns]


def _top_folder_of(pattern: str) -> str:
    folder, slash, _rest = pattern.partition("/")
    return f"{folder}/**" if slash else pattern


def _is_refused_for_a_broken_stream(facts: Facts) -> bool:
    levels = {facts.policy.level_of(name) or "error" for name in ("rewritten-record", "missing-handoff")}
    return levels == {"error"} and not all(map(is_whole, facts.streams))


def _requests_for_changes(facts: Facts) -> Iterator[Breach]:
    """Yield a breach for each request for changes, unless `unanswered-finding` reports its findings."""
    reported: set[str] = set()
    if any(facts.loose_of(stream) for stream in facts.active):
        reported = {fix.handoff.sealed.by for stream in facts.active for fix in position(stream).fixes}
    # With a stream, the request for changes has been answered. Without, nothing says so.
    step = Step("validate", "validation") if facts.active else None
    for person in facts.forge.objectors:
        if person not in reported:
            message = f"{person} has requested changes. That stands until they approve, or it is dismissed."
            advice = f"Ask {person} to approve the pull request. {JUDGE_AGAIN}"
            yield Breach(message, advice, judging_command(facts), step=step)


def _unfinished_streams(facts: Facts) -> Iterator[Breach]:
    if facts.purpose != "merge":
        return
    for stream in facts.active:
        if position(stream).is_finished:
            step = validation_still_due(facts.policy, stream, partial(credited_to, facts, stream))
        else:  # With no edits, its records may merge alone.
            step = next_step(facts.policy, stream) if facts.loose_of(stream) else None
        if step:
            message = f"{stream.name} {state_before(facts.policy, step)}."
            yield breach_cured_by(facts, step, message, stream=stream)


def _must_match_its_claims(facts: Facts, stream: Stream) -> bool:
    """Return whether the stream is finished or, where only records are judged, is being validated now."""
    if facts.purpose:
        return position(stream).is_finished
    return any(session.mode == "validation" and session.is_being_written for session in stream.sessions)


def _last_word_on(facts: Facts, stream: Stream, claims: Work) -> str:
    """Return a clause for what the change no longer matches, such as "ann@example.com validated it"."""
    if facts.purpose:
        if validators := sorted({review.sealed.by for review in position(stream).reviews}):
            return f"{' and '.join(validators)} validated it"
        if override := override_of(stream, claims):
            return f"{override.by} overrode its validation"
    return f"{claims.sealed.by} claimed it"


def _pin_not_committed(facts: Facts, stream: Stream, path: str) -> Breach:
    """Return the breach of an uncommitted pinned file. It only warns until the work is claimed or pushed."""
    fix = Cure("git add --", path).then(Cure("git commit -m", "test: add the pinned test", "--", path))
    if (position(stream).claims or facts.purpose) and not facts.is_wip:
        message = f"{path} is pinned by the contract, and the planner's version is not committed."
        return Breach(message, "Commit it:", fix, path, stream)
    message = f"{path} is pinned by the contract, and is not committed yet."
    return Breach(message, "Commit it:", fix, path, stream, "warning")


def _beyond_poc_paths(facts: Facts, stream: Stream) -> Iterator[Breach]:
    fix = _promoting(facts, stream.header.title, stream)
    for path in _edits_of(facts, stream):
        if facts.policy.is_gate_file(path) or not matches(facts.policy.poc_paths, path):
            yield Breach(f"{path} is outside poc_paths.", "Promote the proof of concept:", fix, path, stream)


def _skipped_again(facts: Facts, stream: Stream, poc: Stream) -> Iterator[Breach]:
    """Yield a breach if a promotion skips a mode that its proof of concept skipped too."""
    again = [mode for mode in skipped_modes(stream) if mode in skipped_modes(poc) and mode != "exploration"]
    if not again or "planning:execution" in collapsed_boundaries(stream):
        return
    if stream.header.file:
        fix = going_back(facts.policy, "planning", "It promotes a proof of concept.")
    else:
        fix = _promoting(facts, stream.header.title, poc)
    message = f"A promotion goes through {facts.policy.word_for(again[0])}, which {poc.name} skipped."
    yield Breach(message, "Plan it:", fix, None, stream)


def _promoting(facts: Facts, title: str, poc: Stream) -> Cure:
    """Return the command that begins the production stream for a proof of concept."""
    first = Cure("sessionkit start exploration")
    if "exploration" in facts.policy.may_skip:
        reason = Phrase("The proof of concept explored it.")
        first = Cure("sessionkit start", facts.policy.word_for("planning"), "--reason", reason)
    return first.plus("--title", title, "--from", poc.name)
