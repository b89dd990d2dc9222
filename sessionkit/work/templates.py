"""This module writes a handoff's template: YAML with all that sessionkit knows, and TODOs for the rest.

It knows the session's notes, the edited paths, the open findings and any questions to answer. A handoff that
is written again, as after a refusal, starts from the last one.
"""

import re
from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import (
    Answer,
    Choice,
    Claims,
    Findings,
    Handoff,
    Item,
    Plan,
    Remediation,
    Scope,
    Synthesis,
)
from sessionkit.discipline.ledger import Note
from sessionkit.discipline.lenses import manual_checks
from sessionkit.discipline.modes import MODES, Kind
from sessionkit.discipline.next_steps import short_name
from sessionkit.discipline.patterns import pattern_for
from sessionkit.discipline.rules.handoffs import questions_for
from sessionkit.discipline.stream import Session, Stream
from sessionkit.local.sessions import local_sessions
from sessionkit.store import codec
from sessionkit.store.yaml_writer import to_yaml
from sessionkit.work.changeset import Changeset
from sessionkit.work.claims import scope_for
from sessionkit.work.contracts import numbered_checks
from sessionkit.work.fan_in import draft_of_fan_in
from sessionkit.work.findings import findings_to_answer
from sessionkit.work.sessions import Request, changeset_for, mode_to_write, session_for
from sessionkit.work.workspace import Workspace

_GUIDE = (
    'Replace each TODO. [] says "none" on purpose. Keep text in quotes or under |.\n'
    "You may add the lists decided and rejected (each item {what, why}), tentative (your doubts) and\n"
    "context (what else to read)."
)
# The comment that stands above each field.
_HINTS = {
    "tensions": "What pulls in different directions.",
    "unknowns": "What you could not find out.",
    "frames": "Competing ways to see the problem.",
    "assumptions": "What you take to be true and have not checked.",
    "deferred": "What is wanted, but left for later. For long work, add a field `tasks` that lists steps.",
    "invalid_if": "What would show that this plan is wrong.",
    "scope": "`in` and `out` say what the work covers and leaves alone. `paths` are the files that may be\n"
    "changed, tests and docs too, as patterns such as src/upload/** or README.md.",
    "done_when": "Checks that pass once the work is done. At least one should fail now. Each has a `name`,\n"
    "and `run`: a shell command, which is run from the top of the repository. It may also have\n"
    "  pins: [tests/test_x.py]   files that the builder may not change\n"
    "  timeout: 900              the seconds that it may take, if that is over 600\n"
    'For what no command can show, write `manual: "what a reviewer must confirm"` in place of `run`.',
    "does_not": "What a reader might expect of this change, and it does not do.",
    "findings": 'Each is {what: "...", evidence: "...", disposition: fix}. The others are pivot and accept.',
    "items": "For each finding, `changed`, or `not_changed` with the reason.",
    "answers": "The last one was refused with these questions.",
}
_MOST_FILES_BY_NAME = 12


def handoff_template(workspace: Workspace, request: Request) -> tuple[Kind, str]:
    """Return the kind of handoff that the request would write, and its template. Nothing is stored or run."""
    request = replace(request, runs_checks=False)
    changeset = changeset_for(workspace, request)
    session = session_for(changeset, mode_to_write(changeset, request), request)
    draft = _prefilled_draft(changeset, session)
    heading = f"The {draft.kind} of: {changeset.stream.header.title}"
    return draft.kind, _as_template(draft, heading, _hints_for(changeset, draft))


def fan_in_template(workspace: Workspace) -> tuple[Kind, str]:
    """Return the kind of the parallel handoffs, and their merge as a template to edit."""
    draft = draft_of_fan_in(workspace)
    return draft.kind, _as_template(draft, f"The merged {draft.kind} of: {workspace.stream.header.title}", {})


def choice_from(note: Note) -> Choice:
    """Return a note as what was chosen and why. With no `why`, a text such as "X, because Y" is split."""
    if note.why:
        return Choice(note.text, note.why)
    parts = re.split(r",? because |: |; ", note.text, maxsplit=1)
    what, why = parts if len(parts) == 2 else (note.text, "")
    return Choice(what or note.text, why or "TODO: why")


def scope_patterns(paths: Iterable[str]) -> tuple[str, ...]:
    """Return patterns for a plan's scope: one for each file or, if there are many, for each one's folder."""
    patterns = sorted(map(pattern_for, paths))
    if len(patterns) <= _MOST_FILES_BY_NAME:
        return tuple(patterns)
    by_folder = {f"{pattern.rpartition('/')[0]}/**" if "/" in pattern else pattern for pattern in patterns}
    return tuple(sorted(by_folder))


def _prefilled_draft(changeset: Changeset, session: Session) -> Handoff:
    stream = changeset.stream
    notes = _notes_for(stream, session)
    draft = _handoff_to_rewrite(stream, session) or _blank_draft(changeset, session, notes)
    decided = [choice_from(note) for note in notes if note.kind == "decision"]
    rejected = [choice_from(note) for note in notes if note.kind == "rejected"]
    return replace(
        draft,
        decided=tuple(dict.fromkeys((*draft.decided, *decided))),
        rejected=tuple(dict.fromkeys((*draft.rejected, *rejected))),
        tentative=(*draft.tentative, *_open_points_without_a_field(draft, notes)),
        answers=tuple(Answer(question, "TODO: your answer") for question in questions_for(stream, session)),
    )


def _handoff_to_rewrite(stream: Stream, session: Session) -> Handoff | None:
    """Return the handoff that the session writes again after a refusal, a pivot or a reversion, if any."""
    standing = position(stream)
    refused = [stream.handoff(refusal.handoff) for refusal in standing.refusals]
    last = next((handoff for handoff in refused if handoff and handoff.mode == session.mode), None)
    if last is None and session.mode == "planning" and standing.plans and standing.next == "planning":
        last = replace(standing.plans[-1], summary="TODO: what will be done now, and how")
    if isinstance(last, Plan) and (contract := stream.contract_of(last)):
        return replace(last, done_when=contract.checks)  # Sealing had moved them to the contract.
    return last


def _blank_draft(changeset: Changeset, session: Session, notes: list[Note]) -> Handoff:
    stream = changeset.stream
    if session.mode == "exploration":
        return Synthesis(
            summary="TODO: what you learned",
            possibilities=("TODO: a way to do it",),
            tensions=(),
            unknowns=_texts_of(notes, "question"),
            frames=(),
            tentative=_texts_of(notes, "assumption"),
        )
    if session.mode == "planning":
        return _blank_plan(changeset, session, notes)
    if session.mode == "validation":
        return Findings(
            summary="TODO: your conclusion",
            examined=("TODO: what you read or ran",),
            findings=(),
            confirmed=() if manual_checks(stream) else None,
        )
    items = tuple(
        Item(short_name(stream, fix.reference), changed="TODO: what you changed")
        for fix in findings_to_answer(changeset)
    )
    if session.mode == "resolution":
        return Remediation(summary="TODO: what you did about the findings", items=items)
    plan = position(stream).plan
    return Claims(
        summary="TODO: what the change is",
        does=("TODO: what it does now",),
        does_not=plan.scope.out if plan else (),
        scope=scope_for(changeset.workspace.edits(stream)),
        items=items,
    )


def _blank_plan(changeset: Changeset, session: Session, notes: list[Note]) -> Plan:
    workspace = changeset.workspace
    given_at_start = {mark.id: mark.done_when for mark in local_sessions(workspace.repo)}
    commands = changeset.done_when or given_at_start.get(session.id) or ["TODO: a command"]
    edited = [edit.path for edit in workspace.edits(changeset.stream)]
    # Tests alone are the planner's own, and say nothing of where the work will be.
    patterns = () if all(map(workspace.policy.is_test, edited)) else scope_patterns(edited)
    return Plan(
        summary="TODO: what will be done, and how",
        assumptions=_texts_of(notes, "assumption"),
        scope=Scope(
            included=("TODO: what the work covers",),
            out=(),
            paths=patterns or ("TODO: paths, as in .gitignore",),
        ),
        deferred=(),
        invalid_if=(),
        done_when=numbered_checks(commands),
    )


def _notes_for(stream: Stream, session: Session) -> list[Note]:
    """Return the notes that belong in the session's handoff, except any that were corrected.

    They are those of this attempt at the handoff, and the caller's pending notes from outside any session.
    """
    session_ids = _sessions_of_this_attempt(stream, session)
    author = (session.opening.by, session.opening.context)
    corrected = stream.corrected
    notes = []
    for note in stream.lines_of(Note):
        is_pending_aside = note.mode is None and note.file is None and (note.by, note.context) == author
        if note.id not in corrected and (note.session in session_ids or is_pending_aside):
            notes.append(note)
    return notes


def _sessions_of_this_attempt(stream: Stream, session: Session) -> set[str]:
    """Return the ids of the unfinished sessions in this one's role since its stage's last handoff."""
    before_it = stream.history.up_to([session.opening.digest])
    earlier_handoffs = [
        handoff
        for handoff in stream.handoffs
        if handoff.digest in before_it and MODES[handoff.mode].stage == MODES[session.mode].stage
    ]
    return {
        other.id
        for other in stream.sessions
        if other.mode == session.mode
        and other.opening.lens == session.opening.lens
        and other.handoff is None
        and all(stream.history.follows(other.opening.digest, handoff.digest) for handoff in earlier_handoffs)
    }


def _open_points_without_a_field(draft: Handoff, notes: list[Note]) -> tuple[str, ...]:
    """Return the questions and assumptions that this kind of handoff has no field of its own for."""
    if isinstance(draft, Synthesis):
        return ()
    if isinstance(draft, Plan):
        return _texts_of(notes, "question")
    return _texts_of(notes, "question", "assumption")


def _texts_of(notes: list[Note], *kinds: str) -> tuple[str, ...]:
    return tuple(note.text for note in notes if note.kind in kinds)


def _hints_for(changeset: Changeset, draft: Handoff) -> dict[str, str]:
    """Return the comment for each field, with the stream's manual checks and open findings spelled out."""
    stream, hints = changeset.stream, dict(_HINTS)
    if checks := manual_checks(stream):
        listed = [f"  {check.name}: {check.manual}" for check in checks]
        hints["confirmed"] = "\n".join(["List the manual checks that hold:", *listed])
    if "items" in codec.encode(draft):
        for fix in findings_to_answer(changeset):
            hints["items"] += f"\n  {short_name(stream, fix.reference)}: {fix.finding.what}"
            if fix.finding.at:
                hints["items"] += f"\n    {fix.finding.at} | {fix.finding.quote or ''}"
    return hints


def _as_template(draft: Handoff, heading: str, hints: Mapping[str, str]) -> str:
    """Return the draft as YAML, with the heading at its top and each hint above its field, as comments."""
    parts = [_as_comment(f"{heading}\n{_GUIDE}")]
    for field, value in codec.encode(draft).items():
        if field in ("kind", "sealed"):
            continue
        _, _, text = to_yaml({field: value}).decode().partition("---\n")
        # Under `|`, whatever replaces the summary's TODO needs no quoting.
        text = re.sub(r'\Asummary: "(TODO: .*)"', r"summary: |\n  \1", text)
        parts += [_as_comment(hints.get(field, "")), text]
    return "".join(parts)


def _as_comment(text: str) -> str:
    """Return the text as lines of comment, escaped as the YAML writer does at the top of a file."""
    lines = to_yaml({}, text).decode().splitlines()
    return "".join(f"{line}\n" for line in lines if line.startswith("#") and "yamllint disable" not in line)
