"""A handoff's template, filled in with all that the tool knows. People replace the TODOs."""

import re
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from sessionkit.discipline.fold import position
from sessionkit.discipline.freshness import manual_checks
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
from sessionkit.discipline.modes import MODES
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
from sessionkit.work.handoffs import answerable

_HINTS = {
    "tensions": "What pulls in different directions.",
    "unknowns": "What you could not find out.",
    "frames": "Competing ways to see the problem.",
    "assumptions": "What you take to be true and have not checked.",
    "deferred": "What is left for later work.",
    "invalid_if": "What would show that this plan is wrong.",
    "done_when": "Commands that fail now and pass when it is done. Each may have `timeout`, and `pins`:\n"
    "files that the builder may not alter. `manual` in place of `run` is for the validator to check.",
    "does_not": "What a reader might expect of this change, and it does not do.",
    "findings": 'Each is {what: "...", evidence: "...", disposition: fix}. The others are pivot and accept.',
    "items": "For each finding, `changed`, or `not_changed` with the reason.",
    "answers": "The last one was refused with these questions.",
}


def template_for(changeset: Changeset, session: Session) -> str:
    stream = changeset.stream
    notes = _notes(stream, session)
    draft = _replaced(stream, session) or _blank(changeset, session, notes)
    draft = replace(
        draft,
        decided=tuple(dict.fromkeys((*draft.decided, *_choices(notes, "decision")))),
        rejected=tuple(dict.fromkeys((*draft.rejected, *_choices(notes, "rejected")))),
        tentative=(*draft.tentative, *_unsettled(draft, notes)),
        answers=tuple(Answer(question, "TODO: your answer") for question in questions_for(stream, session)),
    )
    hints = dict(_HINTS)
    hints["deferred"] += " For long work, also add `tasks`: its steps, in order."
    if manual := manual_checks(stream):
        hints["confirmed"] = "List the manual checks that hold:\n" + "\n".join(
            f"  {each.name}: {each.manual}" for each in manual
        )
    for fix in answerable(changeset) if "items" in codec.encode(draft) else ():
        hints["items"] += f"\n  {short_name(stream, fix.reference)}: {fix.finding.what}"
        hints["items"] += f"\n    {fix.finding.at} | {fix.finding.quote or ''}" if fix.finding.at else ""
    return rendered(draft, f"The {draft.kind} of: {stream.header.title}", hints)


def rendered(draft: Handoff, heading: str, hints: dict[str, str] | None = None) -> str:
    """Hints are comments, and are not kept."""
    data = {key: value for key, value in codec.encode(draft).items() if key not in ("kind", "sealed")}
    guide = 'Replace each TODO. [] says "none" on purpose. Keep text in quotes or under |.'
    parts = [
        _comment(
            f"{heading}\n{guide}\nYou may add: decided and rejected (each {{what, why}}), tentative, context."
        )
    ]
    for key, value in data.items():
        body = to_yaml({key: value}).decode().partition("---\n")[2]
        parts += [
            _comment((hints or {}).get(key, "")),
            re.sub(r'\Asummary: "(TODO: .*)"', r"summary: |\n  \1", body),
        ]
    return "".join(parts)


def _comment(text: str) -> str:
    return "".join(
        line + "\n"
        for line in to_yaml({}, text).decode().splitlines()
        if line.startswith("#") and "yamllint disable" not in line
    )


def _blank(changeset: Changeset, session: Session, notes: list[Note]) -> Handoff:
    stream, workspace = changeset.stream, changeset.workspace
    if session.mode == "exploration":
        return Synthesis(
            summary="TODO: what you learned",
            possibilities=("TODO: a way to do it",),
            tensions=(),
            unknowns=_texts(notes, "question"),
            frames=(),
            tentative=_texts(notes, "assumption"),
        )
    if session.mode == "validation":
        return Findings(
            summary="TODO: your conclusion",
            examined=("TODO: what you read or ran",),
            findings=(),
            confirmed=() if manual_checks(stream) else None,
        )
    if session.mode == "planning":
        return _blank_plan(changeset, session, notes)
    items = tuple(
        Item(short_name(stream, fix.reference), changed="TODO: what you changed")
        for fix in answerable(changeset)
    )
    if session.mode == "resolution":
        return Remediation(summary="TODO: what you did about the findings", items=items)
    plan = position(stream).plan
    return Claims(
        summary="TODO: what the change is",
        does=("TODO: what it does now",),
        does_not=plan.scope.out if plan else (),
        scope=scope_for(workspace.edits(stream)),
        items=items,
    )


def _blank_plan(changeset: Changeset, session: Session, notes: list[Note]) -> Plan:
    kept = (each.done_when for each in local_sessions(changeset.workspace.repo) if each.id == session.id)
    commands = changeset.done_when or next(kept, []) or ["TODO: a command"]
    paths = _patterns(edit.path for edit in changeset.workspace.edits(changeset.stream))
    return Plan(
        summary="TODO: what will be done, and how",
        assumptions=_texts(notes, "assumption"),
        scope=Scope(("TODO: what the work covers",), (), paths or ("TODO: paths, as in .gitignore",)),
        deferred=(),
        invalid_if=(),
        done_when=numbered_checks(commands),
    )


def _replaced(stream: Stream, session: Session) -> Handoff | None:
    """A handoff that is written again, after a refusal, a pivot or a reversion, starts from the last one."""
    at = position(stream)
    refused = [stream.handoff(line.handoff) for line in at.refusals]
    last = next((each for each in refused if each and each.mode == session.mode), None)
    if last is None and session.mode == "planning" and at.plans and at.next == "planning":
        last = replace(at.plans[-1], summary="TODO: what will be done now, and how")
    contract = stream.contract_of(
        next((plan for plan in at.plans if last and plan.digest == last.digest), None)
    )
    return replace(last, done_when=contract.checks) if isinstance(last, Plan) and contract else last


def _notes(stream: Stream, session: Session) -> list[Note]:
    """This session's, and those of the sessions that it carries on. A corrected note is left out."""
    seen = stream.history.up_to([session.opening.digest])
    done = [
        each
        for each in stream.handoffs
        if each.digest in seen and MODES[each.mode].stage == MODES[session.mode].stage
    ]
    sessions = {
        other.id
        for other in stream.sessions
        if other.mode == session.mode and other.handoff is None and other.opening.lens == session.opening.lens
        if all(stream.history.follows(other.opening.digest, each.digest) for each in done)
    }
    corrected = {line.corrects for line in stream.lines_of(Note)}
    author = session.opening.by, session.opening.context

    def is_own_aside(note: Note) -> bool:
        return note.mode is None and note.file is None and (note.by, note.context) == author

    notes = (note for note in stream.lines_of(Note) if note.id not in corrected)
    return [note for note in notes if note.session in sessions or is_own_aside(note)]


def _unsettled(draft: Handoff, notes: list[Note]) -> tuple[str, ...]:
    """The questions and assumptions that this kind of handoff has no field of its own for."""
    if isinstance(draft, Synthesis):
        return ()
    return _texts(notes, "question") if isinstance(draft, Plan) else _texts(notes, "question", "assumption")


def _texts(notes: list[Note], *kinds: str) -> tuple[str, ...]:
    return tuple(note.text for note in notes if note.kind in kinds)


def _choices(notes: list[Note], kind: str) -> Iterator[Choice]:
    for note in (note for note in notes if note.kind == kind):
        if note.why:
            yield Choice(note.text, note.why)
        else:
            what, why, *_ = [*re.split(r",? because |: |; ", note.text, maxsplit=1), ""]
            yield Choice(what or note.text, why or "TODO: why")


def _patterns(paths: Iterable[str]) -> tuple[str, ...]:
    """Each file by name or, for many, their folders."""
    patterns = sorted(map(pattern_for, paths))
    if len(patterns) > 12:
        patterns = sorted({f"{each.rpartition('/')[0]}/**" if "/" in each else each for each in patterns})
    return tuple(patterns)
