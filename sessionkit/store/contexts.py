"""What this clone remembers about agents' contexts. It lives in the git directory and is never committed."""

from __future__ import annotations

import os


def recall(state_dir: str, shelf: str, key: str) -> str | None:
    try:
        with open(_path(state_dir, shelf, key), encoding="utf-8") as file:
            return file.read() or None
    except (OSError, ValueError):
        return None


def _path(state_dir: str, shelf: str, key: str) -> str:
    # Keys come from a tool's payload, so they are spelled out and cannot name another folder.
    name = "".join(char if char.isascii() and (char.isalnum() or char == "-") else "_" for char in key)
    return os.path.join(state_dir, "agents", shelf, name[-200:])
