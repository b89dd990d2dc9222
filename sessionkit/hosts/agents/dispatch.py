"""What each event other than a tool call does. Those with nothing to do decide so before any heavy import."""

from __future__ import annotations

import time

from sessionkit.hosts.agents import events, identity
from sessionkit.hosts.agents.events import Event, Reply
from sessionkit.hosts.agents.place import Place
from sessionkit.hosts.agents.presence import Presence
from sessionkit.hosts.agents.tools import TOOLS
from sessionkit.store.contexts import Shelf, Tickets, forget_old


def session_start(event: Event, place: Place) -> Reply:
    identity.note_start(place.state_dir, event)
    Presence(place.state_dir).arrive(event)
    forget_old(place.state_dir)
    from sessionkit.hosts.agents import lifecycle

    return lifecycle.begin(event, place)


def stop(event: Event, place: Place) -> Reply:
    Tickets(place.state_dir).withdraw(event.caller)
    claimed = Shelf(place.state_dir, "claimed")
    has_claimed = bool(claimed.get(event.caller))
    if not event.claims_done or not (has_claimed or place.has_session("execution", "resolution")):
        return Reply()
    from sessionkit.hosts.agents import stopping

    reply = stopping.judge_stop(event, place, has_claimed=has_claimed)
    if not reply.objection:
        claimed.remove(event.caller)
    return reply


def subagent_stop(event: Event, place: Place) -> Reply:
    if event.subagent is None:
        return Reply()
    # Where the tool gives a subagent no id, a session cannot be told to be that subagent's.
    reply = stop(event, place) if event.subagent_id else Reply()
    if not reply.objection:  # Else it works on, and stops again later.
        from sessionkit.hosts.agents import receipts

        receipts.settle(event, place, event.subagent)
    return reply


def pre_compact(event: Event, place: Place) -> Reply:
    if (pause := TOOLS[event.tool].compaction_pause) and event.cause != "manual":
        heard = Shelf(place.state_dir, "compacting")
        if time.time() - (heard.get(event.caller) or 0) < pause:
            return Reply()
        heard.put(event.caller, time.time())
    if events.POST_COMPACT in dict(TOOLS[event.tool].hooks):
        Shelf(place.state_dir, "compacted").put(event.caller, True)
    if place.has_session():
        from sessionkit.hosts.agents import lifecycle

        lifecycle.bank(event, place)
    return Reply()


def post_compact(event: Event, place: Place) -> Reply:
    if not Shelf(place.state_dir, "compacted").remove(event.caller):
        return Reply()
    from sessionkit.hosts.agents import lifecycle

    return Reply(brief=lifecycle.brief(event, place))


def session_end(event: Event, place: Place) -> Reply:
    # First, because the tool may end this process before the line is written. The next start then writes it.
    Presence(place.state_dir).leave(event)
    Tickets(place.state_dir).withdraw(event.caller)
    if place.has_session():
        from sessionkit.hosts.agents import lifecycle
        from sessionkit.store.git import Repository

        lifecycle.cushion_the_absent(Repository(place.root))
    return Reply()


HANDLERS = {
    events.SESSION_START: session_start,
    events.STOP: stop,
    events.SUBAGENT_STOP: subagent_stop,
    events.PRE_COMPACT: pre_compact,
    events.POST_COMPACT: post_compact,
    events.SESSION_END: session_end,
}
