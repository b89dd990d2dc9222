"""This module records the validations that need no typed draft: those of `accept`, `finding` and `review`."""

from collections.abc import Sequence

from msgspec.structs import replace

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import Refused
from sessionkit.discipline.handoffs import Finding, Findings
from sessionkit.discipline.ledger import Note
from sessionkit.discipline.lenses import manual_checks
from sessionkit.discipline.problems import Problem
from sessionkit.discipline.stream import Session
from sessionkit.discipline.wording import count
from sessionkit.work.changeset import Changeset, Written
from sessionkit.work.claims import answer_to_sole_question, scope_for
from sessionkit.work.handoffs import hand_off
from sessionkit.work.sessions import Request, changeset_for, session_for
from sessionkit.work.workspace import Workspace

HOW_TO_GET_CLAIMS = "Ask its author to run `sessionkit claim`, or record their commit messages as the claims:"


def validate(
    workspace: Workspace,
    request: Request,
    examined: str = "",
    findings: Sequence[Finding] = (),
    withdraws: Sequence[str] = (),
    questions: Sequence[Note] = (),
) -> Written:
    """Commit the caller's findings on the standing claims. With nothing to fix, that accepts the work.

    An acceptance that says what was `examined` also confirms the contract's manual checks. `withdraws` names
    earlier findings of the caller's, and `questions` are logged for the author.
    """
    changeset, session = open_validation(workspace, request, parallel=bool(findings or withdraws))
    for question in questions:
        changeset.log(question)
    summary = examined or _summary_of(findings, withdraws)
    answer = findings[0].evidence if len(findings) == 1 and not examined else summary
    draft = Findings(
        summary=summary,
        examined=(examined or scope_for(workspace.edits(changeset.stream)),),
        findings=tuple(findings),
        withdraws=tuple(withdraws),
        answers=answer_to_sole_question(answer, changeset.stream, session),
    )
    if examined and not draft.may_join_open_findings and (checks := manual_checks(changeset.stream)):
        draft = replace(draft, confirmed=tuple(check.name for check in checks))
    return hand_off(changeset, session, draft)


def open_validation(workspace: Workspace, request: Request, *, parallel: bool) -> tuple[Changeset, Session]:
    """Return a changeset, and the caller's validation session in it. Nothing is stored yet.

    `parallel` lets it go beside findings that wait for their answers. Raises Refused if nothing is claimed,
    or if the caller may not validate.
    """
    workspace.check_whole()
    if workspace.current is None and workspace.edits():
        command = workspace.command if workspace.command.subcommand == "review" else Cure("sessionkit claim")
        message = "Nobody has claimed this change, so there is nothing to validate."
        fix = command.plus("--from-commits")
        raise Refused([Problem("missing-handoff", message, fix, HOW_TO_GET_CLAIMS)])
    changeset = changeset_for(workspace, request)
    return changeset, session_for(changeset, "validation", request, parallel=parallel)


def _summary_of(findings: Sequence[Finding], withdraws: Sequence[str]) -> str:
    if len(findings) == 1:
        return findings[0].what
    if findings:
        return f"{count(len(findings), 'finding')} in the diff."
    return f"Withdraws {', '.join(withdraws)}."
