"""One-line validations."""

from sessionkit.discipline.errors import Refused
from sessionkit.discipline.freshness import manual_checks
from sessionkit.discipline.handoffs import Finding, Findings
from sessionkit.discipline.problems import Problem
from sessionkit.work.changeset import Writing, Written
from sessionkit.work.claims import answers_in, scope_of
from sessionkit.work.handoffs import hand_off
from sessionkit.work.sessions import Request, session_for, writing_for
from sessionkit.work.workspace import Desk


def accept(desk: Desk, text: str, request: Request) -> Written:
    """Finding nothing includes the contract's manual checks."""
    writing = _writing(desk, request)
    session = session_for(writing, "validation", request)
    confirmed = tuple(check.name for check in manual_checks(writing.stream)) or None
    draft = Findings(
        summary=text,
        examined=(text,),
        findings=(),
        confirmed=confirmed,
        answers=answers_in(text, writing.stream, session),
    )
    return hand_off(writing, session, draft)


def record_finding(desk: Desk, finding: Finding, request: Request) -> Written:
    writing = _writing(desk, request)
    session = session_for(writing, "validation", request, parallel=True)
    examined = (scope_of(desk.edits(writing.stream)),)
    draft = Findings(
        summary=finding.what,
        examined=examined,
        findings=(finding,),
        answers=answers_in(finding.evidence, writing.stream, session),
    )
    return hand_off(writing, session, draft)


def _writing(desk: Desk, request: Request) -> Writing:
    desk.check_whole()
    if desk.current is None and desk.edits():
        advice = "Ask its author to run `sessionkit claim`, or record their commit messages as the claims:"
        problem = Problem(
            "missing-handoff",
            "Nobody has claimed this change, so there is nothing to validate.",
            "sessionkit claim --from-commits",
            advice,
        )
        raise Refused([problem])
    return writing_for(desk, request)
