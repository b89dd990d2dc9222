"""Before a tool runs. This fires for every shell command, so it imports a guard only when one is needed."""

from __future__ import annotations

import os

from sessionkit.agents import identity
from sessionkit.agents.events import Event, Reply, Subagent
from sessionkit.agents.place import Place, locate
from sessionkit.discipline.layout import is_record
from sessionkit.local.agents import Shelf, Tickets

TYPE_CHECKING = False  # Hooks import this module, and `typing` is slow to load.
if TYPE_CHECKING:
    from sessionkit.discipline.policy import Lanes


def before_tool(event: Event, home: Place | None, *, guards_edits: bool) -> Reply:
    if event.command:
        return _before_command(event, home)
    if event.subagent and home:
        return _before_subagent(event, home, event.subagent)
    replies = (_before_edit(event, path) for path in event.edits if guards_edits)
    return next(filter(None, replies), Reply())


def remember_lanes(event: Event, place: Place, lanes: Lanes | None) -> None:
    known = {"mark": place.policy_mark(), "models": lanes.models if lanes else None}
    Shelf(place.state_dir, "lanes").put(event.session, known)


def is_plainly_lawful(event: Event, place: Place, subagent: Subagent) -> bool:
    known = Shelf(place.state_dir, "lanes").get(event.session)
    if not known or known["mark"] != place.policy_mark():
        return False
    return known["models"] is None or (subagent.model in known["models"] and not subagent.is_fork)


def _before_command(event: Event, home: Place | None) -> Reply:
    if home:
        Tickets(home.state_dir).withdraw(event.caller)
    unquoted = event.command.translate(dict.fromkeys(b"\"'\\\n"))
    if "git" not in unquoted and "sessionkit" not in unquoted:
        return Reply()
    from sessionkit.agents.calls import calls_in, sends_commits, skips_hooks

    reply = Reply()
    ours: dict[str, list[list[str]]] = {}
    for number, call in enumerate(calls_in(event.command, event.command_cwd)):
        if call.program not in ("git", "sessionkit"):
            continue
        place = locate(call.cwd) if call.cwd else home
        if place is None or not place.has_policy:
            continue
        if call.program == "sessionkit":
            ours.setdefault(place.state_dir, []).append(call.args)
        elif skips_hooks(call) and not reply.objection:
            from sessionkit.agents import guards

            reply = guards.skipped_hooks(place)
        elif sends_commits(call) and call.cwd and not reply.objection:
            from sessionkit.agents import guards

            # This runs before the user is asked for permission, so never another repository's commands.
            is_home = home is not None and home.state_dir == place.state_dir
            reply = guards.push(place, call, runs_commands=is_home, is_first=number == 0)
    if not reply.objection:
        for state_dir, commands in ours.items():
            _announce(event, state_dir, commands)
    return reply


def _announce(event: Event, state_dir: str, commands: list[list[str]]) -> None:
    identity.announce(state_dir, event, commands)
    if any(args[:1] in (["claim"], ["handoff"]) for args in commands):
        # That ends the caller's session, and its stop must be judged all the same.
        Shelf(state_dir, "claimed").put(event.caller, True)


def _before_subagent(event: Event, place: Place, subagent: Subagent) -> Reply:
    if subagent.is_fork:
        identity.note_fork_request(place.state_dir, event)
    if is_plainly_lawful(event, place, subagent):
        return Reply()
    from sessionkit.agents import guards

    return guards.lane(place, event, subagent)


def _before_edit(event: Event, file: str) -> Reply | None:
    place = locate(file)
    if place is None or not place.has_policy:
        return None
    path = os.path.relpath(os.path.realpath(file), place.root).replace(os.sep, "/")
    sessions = place.session_names()
    if not sessions and not is_record(path):
        return None
    # A session's rights only grow, so a file that it may edit once needs no second look.
    editable = Shelf(place.state_dir, "editable")
    known = editable.get(event.caller) or {}
    paths = known.get("paths", []) if known.get("sessions") == sessions else []
    if path in paths:
        return None
    from sessionkit.agents import guards

    reply = guards.edit(place, event, path)
    if reply is None:
        editable.put(event.caller, {"sessions": sessions, "paths": [*paths, path]})
    return reply
