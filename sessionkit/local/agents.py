"""Keeps what agents' hooks must remember between calls, in the git directory."""

from __future__ import annotations

import contextlib
import json
import os
import time

from sessionkit.local.clone import Clone
from sessionkit.local.files import move_over

TYPE_CHECKING = False  # Hooks import this module, and `typing` is slow to load.
if TYPE_CHECKING:
    from typing import Any

UNKNOWN_TO_HOOK = (
    "\0"  # In a word of a command, this stands for a part that only running the shell would tell.
)
_DAY_SECONDS = 24 * 3600
_MONTH_SECONDS = 30 * _DAY_SECONDS
_NEVER_FORGOTTEN = ("origins", "settled", "granted")  # Where contexts came from, and what `install` allowed.
_LONGEST_FILE_NAME = 200


class KeyedFiles:
    """A named store of small JSON values by key. Each has a file, so hooks that fire at once need no lock."""

    def __init__(self, clone: Clone, name: str) -> None:
        self.folder = clone.state("agents", name)

    def get(self, key: str) -> Any:
        """Return the value, or None when there is none or it cannot be read."""
        try:
            with open(self._path(key), encoding="utf-8") as file:
                return json.load(file)
        except (OSError, ValueError):
            return None

    def put(self, key: str, value: object) -> None:
        """Keep the value in place of any other. A reader gets the old one or the new, never a part."""
        os.makedirs(self.folder, exist_ok=True)
        draft = os.path.join(self.folder, f".{os.urandom(8).hex()}")
        with open(draft, "w", encoding="utf-8") as file:
            json.dump(value, file)
        move_over(draft, self._path(key))

    def put_if_absent(self, key: str, value: object = True) -> bool:
        """Keep the value unless the key has one, and return whether it was kept.

        Of several processes that try at once, exactly one succeeds.
        """
        os.makedirs(self.folder, exist_ok=True)
        try:
            with open(self._path(key), "x", encoding="utf-8") as file:
                json.dump(value, file)
        except FileExistsError:
            return False
        return True

    def remove(self, key: str) -> bool:
        """Remove the key's value, and return whether it had one."""
        try:
            os.unlink(self._path(key))
        except FileNotFoundError:
            return False
        return True

    def values(self) -> list[Any]:
        """Return every value that can be read, in no particular order."""
        if not os.path.isdir(self.folder):
            return []
        values = (self.get(name) for name in os.listdir(self.folder) if not name.startswith("."))
        return [value for value in values if value is not None]

    def _path(self, key: str) -> str:
        # Keys come from a tool's payload, and must not name another folder.
        name = "".join(char if char.isascii() and (char.isalnum() or char == "-") else "_" for char in key)
        return os.path.join(self.folder, name[-_LONGEST_FILE_NAME:])


class Tickets:
    """Tells a sessionkit command which agent is running it.

    A subagent's shell looks exactly like its parent's, and some tools put no id in the shell at all. The hook
    that runs before the shell does know who is calling, so it leaves a *ticket* for the command to pick up:

        the hook:     leave("helper-7", shells=["session-1"], commands=[["accept", "Read it."]], at=...)
        the command:  redeem(shells=["session-1"], argv=["accept", "Read it."])    returns "helper-7"
    """

    def __init__(self, clone: Clone) -> None:
        self._by_caller = KeyedFiles(clone, "tickets")

    def leave(self, caller: str, shells: list[str], commands: list[list[str]], at: float) -> None:
        """Note the commands that the caller is about to run, in place of its last ticket.

        `shells` holds the ids that the caller's shell may give for itself.
        """
        self._by_caller.put(caller, {"caller": caller, "shells": shells, "commands": commands, "at": at})

    def withdraw(self, caller: str) -> None:
        """Remove the caller's ticket, if it has one."""
        self._by_caller.remove(caller)

    def is_contested(self, caller: str, commands: list[list[str]]) -> bool:
        """Return whether another caller is about to run the very same command as one of these."""
        others = (ticket for ticket in self._by_caller.values() if ticket["caller"] != caller)
        return any(command in ticket["commands"] for ticket in others for command in commands)

    def redeem(self, shells: list[str], argv: list[str]) -> str | None:
        """Return the caller who said that it would run this command in one of these shells, if any did.

        The oldest ticket with exactly this command wins, and the command is struck off it. Failing that, the
        newest wins that has a command which the shell could have expanded to this one.
        """
        tickets = [ticket for ticket in self._by_caller.values() if set(ticket["shells"]) & set(shells)]
        tickets.sort(key=lambda ticket: ticket["at"])
        for ticket in tickets:
            if argv in ticket["commands"]:
                ticket["commands"].remove(argv)
                self._by_caller.put(ticket["caller"], ticket)
                return str(ticket["caller"])
        for ticket in reversed(tickets):
            if any(_could_expand_to(command, argv) for command in ticket["commands"]):
                return str(ticket["caller"])
        return None


def forget_old(clone: Clone) -> None:
    """Remove the values that have lain untouched for a month. This does its work only once in a day."""
    now = time.time()
    today = str(int(now // _DAY_SECONDS))
    if not KeyedFiles(clone, "swept").put_if_absent(today):
        return
    for folder, _, names in os.walk(clone.state("agents")):
        if os.path.basename(folder) in _NEVER_FORGOTTEN:
            continue
        for name in names:
            path = os.path.join(folder, name)
            with contextlib.suppress(OSError):
                if now - os.path.getmtime(path) > _MONTH_SECONDS:
                    os.unlink(path)


def _could_expand_to(command: list[str], argv: list[str]) -> bool:
    """Return whether the command has a word that the shell expands, and agrees with `argv` up to there."""
    for position, word in enumerate(command):
        if UNKNOWN_TO_HOOK in word or word.startswith("~"):
            return command[:position] == argv[:position]
    return False
