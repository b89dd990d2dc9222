"""Answers the hook that fires before an agent runs a shell line, starts a subagent or edits a file.

That is very often, and there is seldom anything to object to. So this module does only what is cheap, and
imports the shell parser, or `guards` and the gate behind it, when a call needs them.
"""

from __future__ import annotations

import os

from sessionkit.agents import identity, memory
from sessionkit.agents.events import Event, Reply, Subagent
from sessionkit.discipline.layout import is_record
from sessionkit.local.agents import KeyedFiles, Tickets
from sessionkit.local.clone import Clone, git_name, locate
from sessionkit.local.sessions import session_marks

TYPE_CHECKING = False  # Hooks import this module, and `typing` is slow to load.
if TYPE_CHECKING:
    from sessionkit.agents.calls import Call

_WITHOUT_QUOTING = str.maketrans("", "", "\"'\\\n")


def before_tool(event: Event, home: Clone | None, *, guards_edits: bool) -> Reply:
    """Return the reply to a tool call. `home` is the agent's own clone, or None if that has no policy."""
    if event.command:
        return _before_command(event, home)
    if event.subagent and home:
        return _before_subagent(event, home, event.subagent)
    if guards_edits:
        for file in event.edits:
            if reply := _before_edit(event, file):
                return reply
    return Reply()


def _before_command(event: Event, home: Clone | None) -> Reply:
    """Judge the line's calls of git. If those may run, leave word of who is behind its sessionkit calls."""
    if home:
        Tickets(home).withdraw(event.caller)
    unquoted = event.command.translate(_WITHOUT_QUOTING)
    if "git" not in unquoted and "sessionkit" not in unquoted:
        return Reply()
    from sessionkit.agents.calls import calls_in

    # For each repository: a work tree of it, and the arguments of each sessionkit command that runs there.
    sessionkit_commands: dict[str, tuple[Clone, list[list[str]]]] = {}
    for position, call in enumerate(calls_in(event.command, event.command_cwd)):
        if call.program not in ("git", "sessionkit"):
            continue
        clone = locate(call.cwd) if call.cwd else home
        if clone is None or not clone.has_policy:
            continue
        if call.program == "sessionkit":
            _, commands = sessionkit_commands.setdefault(clone.common_dir, (clone, []))
            commands.append(call.args)
            continue
        reply = _before_git(call, clone, home, is_first_on_line=position == 0)
        if reply.objection:
            return reply
    for clone, commands in sessionkit_commands.values():
        _before_sessionkit(event, clone, commands)
    return Reply()


def _before_git(call: Call, clone: Clone, home: Clone | None, *, is_first_on_line: bool) -> Reply:
    from sessionkit.agents.calls import sends_commits, skips_hooks

    if skips_hooks(call):
        from sessionkit.agents.guards import judge_skipping_hooks

        return judge_skipping_hooks(clone)
    if sends_commits(call) and call.cwd:
        from sessionkit.agents.guards import judge_push

        # The user has not been asked for permission yet, so another repository's commands must not run.
        is_home = home is not None and home.common_dir == clone.common_dir
        return judge_push(clone, call, runs_commands=is_home, is_first_on_line=is_first_on_line)
    return Reply()


def _before_sessionkit(event: Event, clone: Clone, commands: list[list[str]]) -> None:
    identity.announce_commands(clone, event, commands)
    subcommands = {arguments[0] for arguments in commands if arguments}
    if subcommands & {"claim", "handoff"}:
        # That ends the caller's session, and its stop must be judged all the same.
        KeyedFiles(clone, memory.CLAIMED).put(event.caller, True)


def _before_subagent(event: Event, clone: Clone, subagent: Subagent) -> Reply:
    from sessionkit.agents.lanes import is_in_a_remembered_lane

    if subagent.is_fork:
        identity.note_fork_request(clone, event)
    if is_in_a_remembered_lane(event, clone, subagent):
        return Reply()
    from sessionkit.agents.guards import judge_subagent

    return judge_subagent(clone, event, subagent)


def _before_edit(event: Event, file: str) -> Reply | None:
    """Return an objection or a warning, or None if the caller may edit the file."""
    clone = locate(file)
    if clone is None or not clone.has_policy:
        return None
    path = git_name(os.path.relpath(os.path.realpath(file), clone.root)).replace(os.sep, "/")
    sessions = session_marks(clone)
    if not sessions and not is_record(path):
        return None
    # A session's rights only grow, so a file that it may edit once needs no second look.
    editable = KeyedFiles(clone, memory.EDITABLE)
    remembered = editable.get(event.caller) or {}
    allowed_paths = remembered.get("paths", []) if remembered.get("sessions") == sessions else []
    if path in allowed_paths:
        return None
    from sessionkit.agents.guards import judge_edit

    reply = judge_edit(clone, event, path)
    if reply is None:
        editable.put(event.caller, {"sessions": sessions, "paths": [*allowed_paths, path]})
    return reply
