"""What whoever takes up a stream must bring back first, and must not forget."""

from collections.abc import Iterator
from datetime import date

from msgspec import Struct

from sessionkit.brief.visibility import lines_in_hand
from sessionkit.discipline.fold import position
from sessionkit.discipline.freshness import accepted_works
from sessionkit.discipline.handoffs import Findings, Work
from sessionkit.discipline.ledger import ANSWER_THIS, Ending, Note
from sessionkit.discipline.modes import Mode
from sessionkit.discipline.scope import claimed, open_questions
from sessionkit.discipline.stream import Session, Stream
from sessionkit.local.clock import today
from sessionkit.work.workspace import Workspace

POC_DAYS = 14
POC_LINES = 500


class Since(Struct, frozen=True):
    """How the claimed change differs from the one that was last validated."""

    changed: tuple[str, ...]
    added: tuple[str, ...]
    left_out: tuple[str, ...]
    unchanged: int
    commit: str | None  # Where the earlier claims were sealed. A rebase may have removed it.


def where_it_stopped(stream: Stream, mode: Mode | None, session: Session | None) -> list[str]:
    """What the sessions that this one carries on left behind: the newest word of each kind."""
    said: dict[str, str] = {}
    for line in lines_in_hand(stream, mode, session):
        if isinstance(line, Ending) and (line.next or "").startswith(ANSWER_THIS):
            said = (
                {"next": f"An agent stopped with a question. {line.next}"} if open_questions(stream) else {}
            )
        elif isinstance(line, Ending) and line.cushion:
            said["cushion"] = f"{line.by} broke off. {line.cushion}"
        elif isinstance(line, Ending):
            step = f"and left this as the next step: {line.next}" if line.next else "and named no next step."
            said = {"next": f"{line.by} stopped on {line.at[:10]} {step}"}
        elif isinstance(line, Note) and line.kind in ("checkpoint", "stopped-red"):
            label = "Last checkpoint" if line.kind == "checkpoint" else "An agent stopped with a red contract"
            said[line.kind] = f"{label}: {line.text}"
    return [said[kind] for kind in ("next", "cushion", "stopped-red", "checkpoint") if kind in said]


def since_last_validation(stream: Stream) -> Since | None:
    claims = position(stream).claims
    validated = {digest for findings in stream.handoffs_of(Findings) for digest in findings.sealed.receives}
    earlier = [
        work
        for work in stream.handoffs_of(Work)
        if claims and work.digest in validated and stream.history.follows(claims.digest, work.digest)
    ]
    if not earlier:
        return None
    before, now = {each.path: each for each in stream.changes_of(earlier[-1])}, claimed(stream)
    changed = tuple(path for path in now if path in before and not now[path].is_same_edit(before[path]))
    added = tuple(path for path in now if path not in before)
    left_out = tuple(path for path in before if path not in now)
    return Since(
        changed, added, left_out, len(now) - len(changed) - len(added), sealed_at(stream, earlier[-1])
    )


def last_looked_at(workspace: Workspace, stream: Stream) -> Work | None:
    """The newest earlier claims that the reader has validated, or wrote and had accepted."""
    is_mine = workspace.actor.goes_by
    own = [each for each in stream.handoffs_of(Findings) if is_mine(each.sealed.by)]
    seen = {
        digest
        for each in own
        if not stream.session_of(each).opening.fan_in
        for digest in each.sealed.receives
    }
    seen |= {work.digest for work in accepted_works(stream) if is_mine(work.sealed.by)}
    earlier = [work for work in stream.handoffs_of(Work) if work.digest in seen]
    return earlier[-1] if earlier and earlier[-1] not in position(stream).works else None


def sealed_at(stream: Stream, work: Work) -> str | None:
    """The commit that was checked out when the claims were sealed."""
    session = stream.session(work.sealed.session)
    heads: list[str | None] = [getattr(line, "head", None) for line in (session.lines if session else ())]
    return next(filter(None, reversed(heads)), None)


def poc_warnings(stream: Stream, lines: int | None = None) -> Iterator[str]:
    """`lines` is its size as committed, where that is known. Otherwise its claims give one."""
    if not stream.header.poc or position(stream).drop:
        return
    age = (today() - date.fromisoformat(stream.header.at[:10])).days
    size = max(lines or 0, sum(change.lines for change in claimed(stream).values()))
    grown = [f"is {age} days old"] * (age > POC_DAYS) + [f"changes {size:,} lines"] * (size > POC_LINES)
    if grown:
        yield (
            f"The proof of concept {stream.name} {' and '.join(grown)}. "
            f"Promote it with `sessionkit start --from {stream.name}`, or drop it."
        )
