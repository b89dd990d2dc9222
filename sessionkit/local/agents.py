"""What this clone remembers about agents' contexts. It lives in the git directory and is never committed."""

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

UNKNOWN = "\0"  # In a word of a command: a part that only running the shell would tell.
_DAY = 24 * 3600
_KEPT = ("origins", "settled", "granted")


class Shelf:
    """Small values by key, a file each, so that hooks that fire at once need no lock."""

    def __init__(self, clone: Clone, name: str) -> None:
        self.folder = clone.state("agents", name)

    def get(self, key: str) -> Any:
        """The value, or None when there is none or it cannot be read."""
        try:
            with open(self._path(key), encoding="utf-8") as file:
                return json.load(file)
        except (OSError, ValueError):
            return None

    def put(self, key: str, value: object) -> None:
        move_over(self._draft(value), self._path(key))

    def claim(self, key: str, value: object = True) -> bool:
        """Put the value unless the key is taken. Of several processes that try, exactly one succeeds."""
        os.makedirs(self.folder, exist_ok=True)
        try:
            with open(self._path(key), "x", encoding="utf-8") as file:
                json.dump(value, file)
        except FileExistsError:
            return False
        return True

    def remove(self, key: str) -> bool:
        """Whether there was something to remove."""
        try:
            os.unlink(self._path(key))
        except FileNotFoundError:
            return False
        return True

    def values(self) -> list[Any]:
        names = os.listdir(self.folder) if os.path.isdir(self.folder) else []
        values = (self.get(name) for name in names if not name.startswith("."))
        return [value for value in values if value is not None]

    def _draft(self, value: object) -> str:
        os.makedirs(self.folder, exist_ok=True)
        path = os.path.join(self.folder, f".{os.urandom(8).hex()}")
        with open(path, "w", encoding="utf-8") as file:
            json.dump(value, file)
        return path

    def _path(self, key: str) -> str:
        # Keys come from a tool's payload, and must not name another folder.
        name = "".join(char if char.isascii() and (char.isalnum() or char == "-") else "_" for char in key)
        return os.path.join(self.folder, name[-200:])


def forget_old(clone: Clone) -> None:
    """Once a day, remove what has lain untouched for a month. Where contexts came from is kept for good."""
    now = time.time()
    if not Shelf(clone, "swept").claim(str(int(now // _DAY))):
        return
    for folder, _, names in os.walk(clone.state("agents")):
        for name in () if os.path.basename(folder) in _KEPT else names:
            with contextlib.suppress(OSError):
                if now - os.path.getmtime(path := os.path.join(folder, name)) > 30 * _DAY:
                    os.unlink(path)


class Tickets:
    """The sessionkit commands that each context is about to run.

    A subagent's shell looks exactly like its parent's, and some tools put no id in the shell at all. The hook
    that runs before the shell does know who is calling, so it leaves a ticket for the command to pick up.
    """

    def __init__(self, clone: Clone) -> None:
        self._shelf = Shelf(clone, "tickets")

    def leave(self, caller: str, shells: list[str], commands: list[list[str]], at: float) -> None:
        """`shells` holds what the caller's shell may say about itself. A new ticket replaces its last."""
        self._shelf.put(caller, {"caller": caller, "shells": shells, "commands": commands, "at": at})

    def withdraw(self, caller: str) -> None:
        self._shelf.remove(caller)

    def is_contested(self, caller: str, commands: list[list[str]]) -> bool:
        """Whether someone else is about to run the very same command."""
        others = (ticket for ticket in self._shelf.values() if ticket["caller"] != caller)
        return any(command in ticket["commands"] for ticket in others for command in commands)

    def redeem(self, shells: list[str], argv: list[str]) -> str | None:
        """Who said that they would run this command, in one of these shells."""
        tickets = [ticket for ticket in self._shelf.values() if set(ticket["shells"]) & set(shells)]
        tickets.sort(key=lambda ticket: ticket["at"])
        for ticket in tickets:
            if argv in ticket["commands"]:
                ticket["commands"].remove(argv)
                self._shelf.put(ticket["caller"], ticket)
                return str(ticket["caller"])
        for ticket in reversed(tickets):
            if any(_could_become(command, argv) for command in ticket["commands"]):
                return str(ticket["caller"])
        return None


def _could_become(command: list[str], argv: list[str]) -> bool:
    for place, word in enumerate(command):
        if UNKNOWN in word or word.startswith("~"):
            return command[:place] == argv[:place]
    return False
