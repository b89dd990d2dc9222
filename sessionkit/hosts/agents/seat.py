"""The session that an agent is sitting in."""

import copy
from collections.abc import Iterator
from typing import NamedTuple

from sessionkit.discipline.errors import Refused
from sessionkit.discipline.fold import position
from sessionkit.discipline.integrity import is_whole
from sessionkit.discipline.ledger import Joining
from sessionkit.discipline.stream import Session
from sessionkit.hosts.agents import identity
from sessionkit.hosts.agents.events import Event
from sessionkit.hosts.agents.place import Place
from sessionkit.store.git import Repository
from sessionkit.store.sessions import local_sessions
from sessionkit.work.contexts import context_of
from sessionkit.work.desk import Desk
from sessionkit.work.writing import Writing


class Seat(NamedTuple):
    desk: Desk
    session: Session


def desk_for(repo: Repository, context: str | None, stream: str | None = None) -> Desk:
    desk = Desk(repo, stream=stream)
    desk.context = context
    return desk


def open_seats(repo: Repository, context: str | None) -> Iterator[Seat]:
    """Every session that was opened in this work tree, is still open, and is on this branch's streams."""
    whole = desk_for(repo, context)
    for stream in whole.streams if local_sessions(repo) else ():
        for session in whole.sessions_here(stream):
            desk = copy.copy(whole)  # With all that it has already read from git.
            desk.named = stream.name
            yield Seat(desk, session)


def seat_of(event: Event, place: Place, *, or_parents: bool = False) -> Seat | None:
    """The caller's own. A main agent that has none joins the one that its user opened."""
    context = identity.context(place.state_dir, event)
    seats = list(open_seats(Repository(place.root), context))
    holders = [context, *([context_of(place.state_dir, event.session)] if or_parents else [])]
    held = next((seat for holder in holders for seat in seats if holder in seat.session.contexts), None)
    return held or (None if event.subagent_id else next(filter(_join, seats), None))


def seat_just_left(event: Event, place: Place) -> Seat | None:
    """The session in which the caller sealed claims that nobody has validated yet."""
    desk = desk_for(Repository(place.root), identity.context(place.state_dir, event))
    for stream in filter(is_whole, desk.streams):
        at = position(stream)
        for session in map(stream.session_of, at.works if at.next == "validation" else ()):
            if desk.context in session.contexts:
                desk.named = stream.name
                return Seat(desk, session)
    return None


def _join(seat: Seat) -> bool:
    desk, session = seat
    if session.contexts or not any(map(desk.is_me, session.people)):
        return False
    writing = Writing(desk, desk.stream)
    writing.log(Joining(), session)
    try:
        writing.check()
    except Refused:  # Joining would spoil the session, as when this context built what it validates.
        return False
    writing.wait()
    return True
