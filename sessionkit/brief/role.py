"""Renders a session's assignment. `start` prints it, and `run` gives it to the agent that takes the role."""

from collections.abc import Iterator
from typing import Any

from msgspec import to_builtins
from msgspec.structs import replace

from sessionkit.brief.actions import OUTCOMES, action_data, action_lines
from sessionkit.brief.assignment import Assignment, assignment
from sessionkit.brief.earlier_rounds import Since, last_looked_at
from sessionkit.brief.guidance import procedure_data, procedure_words
from sessionkit.brief.handoffs import (
    TASKS_LEFT,
    check_words,
    handoff_lines,
    message_words,
    own_exchanges,
    task_words,
    tasks_data,
    widening_words,
)
from sessionkit.brief.recall import recalled_words
from sessionkit.brief.terms import HEADINGS, Terms
from sessionkit.brief.visibility import conversation
from sessionkit.discipline.fingerprints import ABSENT, Fingerprint
from sessionkit.discipline.handoffs import Handoff, Plan
from sessionkit.discipline.layout import SPAWNED, STREAMS
from sessionkit.discipline.modes import MODES
from sessionkit.discipline.notes import users_decisions
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.stream import Session, Stream
from sessionkit.discipline.wording import count, some_of
from sessionkit.output.handoff_view import choice_text, finding_text
from sessionkit.output.terminal import one_line, paragraphs, section
from sessionkit.store import codec
from sessionkit.work.workspace import Workspace

_FILES_SHOWN = 40
_RECALLED_SHOWN = 12
_ID_IN_A_COMMAND = 12  # How much of a commit's id a command holds.

_Paragraphs = Iterator[list[str]]


def role_brief(workspace: Workspace, stream: Stream, session: Session) -> str:
    """Return the text that opens a session: its role, what it is handed, and the command that ends it."""
    given = assignment(workspace, stream, session)
    has_a_prompt = (session.opening.context or "").startswith(SPAWNED)  # That says how to hand off.
    terms = given.terms or _what_was_asked(given)
    return paragraphs(
        [
            _introduction(workspace.policy, given),
            *(section(HEADINGS[key], items) for key, items in terms.items()),
            *_why_it_is_here(given),
            *_what_is_handed_over(given),
            *_what_was_said_before(workspace, given),
            *_the_change(workspace, given),
            *_background(given),
            [] if has_a_prompt else action_lines(given.action),
        ]
    )


def role_brief_data(workspace: Workspace, stream: Stream, session: Session) -> dict[str, Any]:
    """Return the same as `--format json` prints it."""
    given = assignment(workspace, stream, session)
    return {
        "stream": stream.name,
        "title": stream.header.title,
        "session": session.id,
        "mode": session.mode,
        "role": MODES[session.mode].role,
        "outcome": OUTCOMES[session.mode],
        "handoffs": [_handoff_data(handoff) for handoff in given.handoffs],
        "questions": [question for refusal in given.refusals for question in refusal.questions],
        "reversion": given.reversion.reason if given.reversion else None,
        "findings": [{**codec.encode(finding), "id": name} for name, finding in given.findings.items()],
        "contract": [codec.encode(check) for check in given.checks],
        "widenings": [
            {"paths": widening.paths, "reason": widening.reason, "by": widening.by}
            for widening in given.widenings
        ],
        "dropped_or_weakened": given.terms.get("weaker_contract", []),
        "request": stream.header.request,
        "terms": given.terms,
        "tasks_left": tasks_data(stream),
        "change": [{"path": edit.path, "lines": edit.lines} for edit in given.change],
        "since_last_validation": to_builtins(given.since) if given.since else None,
        "resume": {"first": given.stopped, "remember": given.reminders},
        "constraints": [to_builtins(constraint) for constraint in given.constraints],
        "procedures": [procedure_data(offer) for offer in given.procedures],
        "recalled": [to_builtins(item) for item in given.recalled],
        "next_action": action_data(given.action),
    }


def _introduction(policy: Policy, given: Assignment) -> list[str]:
    stream, mode, lens = given.stream, given.session.mode, given.session.opening.lens
    with_lens = f", with the {lens} lens," if lens else ""
    return [
        one_line(f'You are the {MODES[mode].role} of "{stream.header.title}" ({stream.name}).'),
        one_line(f"This {policy.word_for(mode)} session{with_lens} ends with {OUTCOMES[mode]}."),
    ]


def _what_was_asked(given: Assignment) -> Terms:
    """Return the user's request, and those of their decisions that no handoff shows anyway."""
    request = given.stream.header.request
    in_handoffs = {choice for handoff in given.handoffs for choice in handoff.decided}
    decisions = [choice for choice in users_decisions(given.stream) if choice not in in_handoffs]
    return {"request": [request] if request else [], "decisions": list(map(choice_text, decisions))}


def _why_it_is_here(given: Assignment) -> _Paragraphs:
    yield section("Where the work stopped:", given.stopped)
    for refusal in given.refusals:
        yield section(f"{refusal.by} refused the last handoff, and asks:", refusal.questions)
    if given.reversion:
        yield section(f"{given.reversion.by} sent the work back here:", [given.reversion.reason])


def _what_is_handed_over(given: Assignment) -> _Paragraphs:
    """Yield the handoffs, and then what is left to do of them, which they therefore leave out."""
    is_builder = given.session.mode == "execution"
    for handoff in given.handoffs:
        shown = replace(handoff, tasks=()) if is_builder and isinstance(handoff, Plan) else handoff
        yield handoff_lines(shown, with_objections=not given.findings)
    if is_builder:
        yield section(TASKS_LEFT, task_words(given.stream))
    findings = [finding_text(name, finding) for name, finding in given.findings.items()]
    yield section("Findings to answer:", findings)
    if not given.terms:  # A validator's terms hold these already.
        yield section(HEADINGS["checks"], map(check_words, given.checks))
        yield section(HEADINGS["widenings"], map(widening_words, given.widenings))


def _what_was_said_before(workspace: Workspace, given: Assignment) -> _Paragraphs:
    """Yield a validator's own findings, and the questions and answers. An agent validates without either."""
    is_validator, is_agent = given.session.mode == "validation", bool(given.session.contexts)
    if is_validator and is_agent:
        return
    # A person remembers anyway. Under another policy this may be an agent that no tool has reported.
    if is_validator and workspace.policy.fresh_context.validator == "person":
        exchanges = own_exchanges(workspace, given.stream)
        yield section("Your findings so far:", [exchange.words for exchange in exchanges])
    yield section("Asked and answered:", map(message_words, conversation(given.stream)))


def _the_change(workspace: Workspace, given: Assignment) -> _Paragraphs:
    edits = given.change
    if not edits:
        return
    size = f"{count(len(edits), 'file')} and {count(sum(edit.lines for edit in edits), 'line')}"
    files = [_edit_words(edit) for edit in edits[:_FILES_SHOWN]]
    if len(edits) > _FILES_SHOWN:
        files.append(f"and {len(edits) - _FILES_SHOWN:,} more")
    lines = section(f"The change, {size}:", files)
    if given.start:
        lines.append(_diff_command(given.start))
    yield lines
    if given.since:
        yield _since_the_last_validation(workspace, given, given.since)


def _since_the_last_validation(workspace: Workspace, given: Assignment, since: Since) -> list[str]:
    paths_by_label = {"Changed": since.changed, "Added": since.added, "Left out": since.left_out}
    items = [f"{label}: {some_of(paths, _FILES_SHOWN)}" for label, paths in paths_by_label.items() if paths]
    has_changed = bool(items)
    if since.unchanged:
        items.append(f"As it was: {count(since.unchanged, 'file')}")
    lines = section("Since the last validation:", items)
    # After a rebase, a diff from the old commit would show other people's work too.
    if has_changed and since.commit and workspace.repo.is_ancestor(since.commit, "HEAD"):
        lines.append(_diff_command(since.commit))
    elif not given.session.contexts and last_looked_at(workspace, given.stream):
        lines.append("  sessionkit review --template")
    return lines


def _diff_command(start: str) -> str:
    """Return the command for a diff that leaves out the records, since they hold the builder's notes."""
    return f"  git diff {start[:_ID_IN_A_COMMAND]} HEAD -- :/ ':/^{STREAMS}'"


def _edit_words(edit: Fingerprint) -> str:
    if edit.old == ABSENT:
        extent = "new"
    elif edit.new == ABSENT:
        extent = "removed"
    else:
        extent = count(edit.lines, "line")
    return one_line(f"{edit.path} ({extent})")


def _background(given: Assignment) -> _Paragraphs:
    yield section("Do not forget:", given.reminders)
    yield section("Standing rules:", [constraint.text for constraint in given.constraints])
    yield section("Procedures:", map(procedure_words, given.procedures))
    recalled = recalled_words(given.recalled[:_RECALLED_SHOWN])
    if len(given.recalled) > _RECALLED_SHOWN:
        recalled.append(f"{len(given.recalled) - _RECALLED_SHOWN} more: `sessionkit brief --full`")
    yield section("Worth knowing:", recalled)
    if given.session.mode in ("exploration", "planning"):
        yield ["To see what was tried before in a file or a folder: `sessionkit why PATH`"]


def _handoff_data(handoff: Handoff) -> dict[str, Any]:
    typed = {key: value for key, value in codec.encode(handoff).items() if key != "sealed"}
    sealed = handoff.sealed
    return {**typed, "kind": handoff.kind, "by": sealed.by, "at": sealed.at, "file": handoff.file}
