"""One-line validations."""

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import Refused
from sessionkit.discipline.freshness import manual_checks
from sessionkit.discipline.handoffs import Finding, Findings
from sessionkit.discipline.problems import Problem
from sessionkit.work.changeset import Changeset, Written
from sessionkit.work.claims import answers_in, scope_for
from sessionkit.work.handoffs import hand_off
from sessionkit.work.sessions import Request, changeset_for, session_for
from sessionkit.work.workspace import Workspace


def accept(workspace: Workspace, text: str, request: Request) -> Written:
    """Finding nothing includes the contract's manual checks."""
    changeset = _changeset(workspace, request)
    session = session_for(changeset, "validation", request)
    confirmed = tuple(check.name for check in manual_checks(changeset.stream)) or None
    draft = Findings(
        summary=text,
        examined=(text,),
        findings=(),
        confirmed=confirmed,
        answers=answers_in(text, changeset.stream, session),
    )
    return hand_off(changeset, session, draft)


def record_finding(workspace: Workspace, finding: Finding, request: Request) -> Written:
    changeset = _changeset(workspace, request)
    session = session_for(changeset, "validation", request, parallel=True)
    examined = (scope_for(workspace.edits(changeset.stream)),)
    draft = Findings(
        summary=finding.what,
        examined=examined,
        findings=(finding,),
        answers=answers_in(finding.evidence, changeset.stream, session),
    )
    return hand_off(changeset, session, draft)


def _changeset(workspace: Workspace, request: Request) -> Changeset:
    workspace.check_whole()
    if workspace.current is None and workspace.edits():
        advice = "Ask its author to run `sessionkit claim`, or record their commit messages as the claims:"
        problem = Problem(
            "missing-handoff",
            "Nobody has claimed this change, so there is nothing to validate.",
            Cure("sessionkit claim --from-commits"),
            advice,
        )
        raise Refused([problem])
    return changeset_for(workspace, request)
