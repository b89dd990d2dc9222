"""A validation is bound to the claims that it received, and to the change that they describe."""

from sessionkit.discipline.errors import Refused
from sessionkit.discipline.fold import position
from sessionkit.discipline.problems import Problem
from sessionkit.discipline.stream import Session
from sessionkit.gate import reverts
from sessionkit.gate.coverage import cover
from sessionkit.gate.routine import Routines
from sessionkit.work.writing import Writing


def compare_with_claims(writing: Writing) -> None:
    """Let the rules see how the committed change differs from what was claimed."""
    desk, stream = writing.desk, writing.stream
    others = desk.streams_besides(stream)
    change = desk.change_of(stream)
    streams = desk.case(*others, stream).active if change is desk.change else (stream,)
    routines = Routines(change, desk.policy, desk.mailmap, None, list) if desk.policy.routine else None
    undone = reverts.with_records_removed(change)
    writing.coverage = cover(change, desk.policy, streams, undone=undone, routines=routines, is_wary=True)


def check_claims_stand(writing: Writing, session: Session) -> None:
    claims = position(writing.stream).claims
    if claims and claims.digest not in session.opening.receives:
        message = f"{claims.sealed.by} replaced the claims after this validation opened."
        problem = Problem(
            "stale-validation",
            message,
            "sessionkit start validation",
            "See what changed:",
            stream=writing.stream.name,
        )
        raise Refused([problem])
