"""Validations that need no draft: `accept`, `finding` and `review`."""

from collections.abc import Sequence

from msgspec.structs import replace

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import Refused
from sessionkit.discipline.freshness import manual_checks
from sessionkit.discipline.handoffs import Finding, Findings
from sessionkit.discipline.ledger import Note
from sessionkit.discipline.problems import Problem
from sessionkit.discipline.stream import Session
from sessionkit.discipline.wording import count
from sessionkit.work.changeset import Changeset, Written
from sessionkit.work.claims import answers_in, scope_for
from sessionkit.work.handoffs import hand_off
from sessionkit.work.sessions import Request, changeset_for, session_for
from sessionkit.work.workspace import Workspace


def validate(
    workspace: Workspace,
    request: Request,
    examined: str = "",
    findings: Sequence[Finding] = (),
    withdraws: Sequence[str] = (),
    questions: Sequence[Note] = (),
) -> Written:
    """Saying what was examined, and finding nothing to fix, confirms the contract's manual checks."""
    draft = Findings(summary="", examined=(), findings=tuple(findings), withdraws=tuple(withdraws))
    changeset, session = opened(workspace, request, parallel=bool(findings or withdraws))
    manual = manual_checks(changeset.stream) if examined and not draft.reopens else []
    alone = findings[0] if len(findings) == 1 else None
    counted = (
        f"{count(len(findings), 'finding')} in the diff."
        if findings
        else f"Withdraws {', '.join(withdraws)}."
    )
    summary = examined or (alone.what if alone else counted)
    for question in questions:
        changeset.log(question)
    draft = replace(
        draft,
        summary=summary,
        examined=(examined or scope_for(workspace.edits(changeset.stream)),),
        confirmed=tuple(check.name for check in manual) or None,
        answers=answers_in(examined or (alone.evidence if alone else summary), changeset.stream, session),
    )
    return hand_off(changeset, session, draft)


def opened(workspace: Workspace, request: Request, *, parallel: bool) -> tuple[Changeset, Session]:
    """The caller's validation. `parallel` lets it go beside findings that wait for their answers."""
    workspace.check_whole()
    if workspace.current is None and workspace.edits():
        advice = "Ask its author to run `sessionkit claim`, or record their commit messages as the claims:"
        fix = workspace.command if workspace.command.subcommand == "review" else Cure("sessionkit claim")
        message = "Nobody has claimed this change, so there is nothing to validate."
        raise Refused([Problem("missing-handoff", message, fix.plus("--from-commits"), advice)])
    changeset = changeset_for(workspace, request)
    return changeset, session_for(changeset, "validation", request, parallel=parallel)
