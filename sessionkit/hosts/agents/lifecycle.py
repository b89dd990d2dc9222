"""The start, compaction and end of an agent's conversation."""

from sessionkit.discipline.errors import Refused, SessionkitError
from sessionkit.discipline.fold import position
from sessionkit.discipline.ledger import Note
from sessionkit.hosts.agents import identity
from sessionkit.hosts.agents.events import Event, Reply
from sessionkit.hosts.agents.open_lanes import remember_lanes
from sessionkit.hosts.agents.place import Place
from sessionkit.hosts.agents.presence import Presence
from sessionkit.hosts.agents.seat import Seat, desk_for, open_seats, seat_of
from sessionkit.hosts.agents.work_tree import last_commit_said, uncommitted_said
from sessionkit.store.contexts import Shelf
from sessionkit.store.git import Repository
from sessionkit.work import ending
from sessionkit.work.contexts import acting_as
from sessionkit.work.desk import Desk, locked
from sessionkit.work.notes import log_line


def begin(event: Event, place: Place) -> Reply:
    notice = ""
    try:
        repo = Repository(place.root)
        remember_lanes(event, place, desk_for(repo, None).policy.lanes)
        cushion_the_absent(repo)
        if not identity.is_in_doubt(place.state_dir, event) and not seat_of(event, place):
            _resume(event, place)
    except SessionkitError as error:  # The brief is worth having all the same.
        notice = (
            f"sessionkit could not bind this agent to a session: {error.message} {error.fix or ''}".strip()
        )
    return Reply(brief=brief(event, place), notice=notice)


def brief(event: Event, place: Place) -> str:
    # Not at the top: the end of a session has no time to spare.
    from sessionkit.views.brief import brief_text

    with acting_as(identity.likely_context(place.state_dir, event)):
        return f"This repository uses sessionkit. Its brief:\n\n{brief_text(Repository(place.root))}"


def bank(event: Event, place: Place) -> None:
    """The model gets no turn before compaction, so the hook writes down what it can see."""
    if seat := seat_of(event, place):
        repo = seat.desk.repo
        text = " ".join(filter(None, ("Before compaction.", uncommitted_said(repo), last_commit_said(repo))))
        if not any(isinstance(line, Note) and line.text == text for line in seat.session.lines[-1:]):
            log_line(seat.desk, Note(kind="checkpoint", text=text), seat.session)


def cushion_the_absent(repo: Repository) -> None:
    """End each session here whose agents have all gone."""
    presence = Presence(repo.state_dir)
    for seat in open_seats(repo, None):
        absences = [presence.absence(context) for context in sorted(seat.session.contexts)]
        if absences and all(absences):
            cushion(seat, str(absences[0]))


def cushion(seat: Seat, why: str) -> None:
    desk, session = seat
    ending.cushion(desk, session, f"{why} {uncommitted_said(desk.repo)}".strip())
    left = {"stream": desk.stream.name, "mode": session.mode, "lens": session.opening.lens}
    for context in session.contexts:
        Shelf(desk.repo.state_dir, "cushioned").put(context, left)


def _resume(event: Event, place: Place) -> None:
    """A conversation that comes back takes up the mode that its leaving ended, if that still comes next."""
    from sessionkit.work.opening import Request, start

    context, cushioned = identity.context(place.state_dir, event), Shelf(place.state_dir, "cushioned")
    left = cushioned.get(context)
    if not left:
        return
    repo = Repository(place.root)
    stream = desk_for(repo, context).current
    if stream is None or (stream.name, position(stream).next) != (left["stream"], left["mode"]):
        return
    cushioned.remove(context)
    if not any(session.is_open for session in stream.sessions):
        try:
            with acting_as(context), locked(Desk(repo, stream=stream.name)) as desk:
                start(desk, Request(mode=left["mode"], lens=left["lens"]))
        except Refused:
            return  # The brief says what comes next.
