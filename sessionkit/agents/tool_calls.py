"""Before a tool runs. This fires for every shell command, so it imports a guard only when one is needed."""

from __future__ import annotations

import os

from sessionkit.agents import identity
from sessionkit.agents.events import Event, Reply, Subagent
from sessionkit.discipline.layout import POLICY_FILES, is_record
from sessionkit.local.agents import Shelf, Tickets
from sessionkit.local.clone import Clone, git_name, locate
from sessionkit.local.sessions import session_marks

TYPE_CHECKING = False  # Hooks import this module, and `typing` is slow to load.
if TYPE_CHECKING:
    from sessionkit.discipline.policy import Lanes


def before_tool(event: Event, home: Clone | None, *, guards_edits: bool) -> Reply:
    if event.command:
        return _before_command(event, home)
    if event.subagent and home:
        return _before_subagent(event, home, event.subagent)
    replies = (_before_edit(event, path) for path in event.edits if guards_edits)
    return next(filter(None, replies), Reply())


def remember_lanes(event: Event, clone: Clone, lanes: Lanes | None) -> None:
    known = {"mark": _policy_mark(clone), "models": lanes.models if lanes else None}
    Shelf(clone, "lanes").put(event.session, known)


def is_plainly_lawful(event: Event, clone: Clone, subagent: Subagent) -> bool:
    known = Shelf(clone, "lanes").get(event.session)
    if not known or known["mark"] != _policy_mark(clone):
        return False
    return known["models"] is None or (subagent.model in known["models"] and not subagent.is_fork)


def _before_command(event: Event, home: Clone | None) -> Reply:
    if home:
        Tickets(home).withdraw(event.caller)
    unquoted = event.command.translate(dict.fromkeys(b"\"'\\\n"))
    if "git" not in unquoted and "sessionkit" not in unquoted:
        return Reply()
    from sessionkit.agents.calls import calls_in, sends_commits, skips_hooks

    reply = Reply()
    ours: dict[str, tuple[Clone, list[list[str]]]] = {}
    for number, call in enumerate(calls_in(event.command, event.command_cwd)):
        if call.program not in ("git", "sessionkit"):
            continue
        clone = locate(call.cwd) if call.cwd else home
        if clone is None or not clone.has_policy:
            continue
        if call.program == "sessionkit":
            ours.setdefault(clone.common_dir, (clone, []))[1].append(call.args)
        elif skips_hooks(call) and not reply.objection:
            from sessionkit.agents import guards

            reply = guards.skipped_hooks(clone)
        elif sends_commits(call) and call.cwd and not reply.objection:
            from sessionkit.agents import guards

            # This runs before the user is asked for permission, so never another repository's commands.
            is_home = home is not None and home.common_dir == clone.common_dir
            reply = guards.push(clone, call, runs_commands=is_home, is_first=number == 0)
    if not reply.objection:
        for clone, commands in ours.values():
            _announce(event, clone, commands)
    return reply


def _announce(event: Event, clone: Clone, commands: list[list[str]]) -> None:
    identity.announce(clone, event, commands)
    if any(args[:1] in (["claim"], ["handoff"]) for args in commands):
        # That ends the caller's session, and its stop must be judged all the same.
        Shelf(clone, "claimed").put(event.caller, True)


def _before_subagent(event: Event, clone: Clone, subagent: Subagent) -> Reply:
    if subagent.is_fork:
        identity.note_fork_request(clone, event)
    if is_plainly_lawful(event, clone, subagent):
        return Reply()
    from sessionkit.agents import guards

    return guards.lane(clone, event, subagent)


def _before_edit(event: Event, file: str) -> Reply | None:
    clone = locate(file)
    if clone is None or not clone.has_policy:
        return None
    path = git_name(os.path.relpath(os.path.realpath(file), clone.root)).replace(os.sep, "/")
    sessions = session_marks(clone)
    if not sessions and not is_record(path):
        return None
    # A session's rights only grow, so a file that it may edit once needs no second look.
    editable = Shelf(clone, "editable")
    known = editable.get(event.caller) or {}
    paths = known.get("paths", []) if known.get("sessions") == sessions else []
    if path in paths:
        return None
    from sessionkit.agents import guards

    reply = guards.edit(clone, event, path)
    if reply is None:
        editable.put(event.caller, {"sessions": sessions, "paths": [*paths, path]})
    return reply


def _policy_mark(clone: Clone) -> str:
    """Changes when the work tree's policy does."""
    paths = filter(os.path.isfile, map(clone.file, POLICY_FILES))
    return " ".join(f"{about.st_size}:{about.st_mtime_ns}" for about in map(os.stat, paths))
