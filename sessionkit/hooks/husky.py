"""husky sets core.hooksPath again on every `npm install`, so our call goes into its scripts."""

import os
import re
from pathlib import Path

from sessionkit.git.repository import Repository
from sessionkit.hooks import scripts
from sessionkit.local import text_files
from sessionkit.local.text_files import TextFile

_SHEBANG = "#!/usr/bin/env sh\n"
# Until version 9 a script began by sourcing husky.sh, which starts the script over.
_PREAMBLE = re.compile(r"(#!.*\n)?(\s*\..*husky\.sh.*\n)?")


def scripts_folder(repo: Repository, hooks: Path) -> Path | None:
    """Where the project keeps its husky scripts, if it uses husky."""
    if hooks.name == "_" and (hooks.parent.name == ".husky" or (hooks / "husky.sh").exists()):
        folder = hooks.parent
    else:
        folder = hooks if hooks.name == ".husky" else Path(repo.root, ".husky")
    return folder if folder.is_dir() and folder.resolve().is_relative_to(repo.root) else None


def add(repo: Repository, folder: Path, event: str) -> str | None:
    """Returns the script's name, if it changed."""
    file = TextFile(repo.root, _name(repo, folder, event))
    if text_files.has_block(file.text, event):
        return None
    is_new = not file.path.exists()
    text = _SHEBANG if is_new else file.text
    preamble = _PREAMBLE.match(text)
    place = preamble.end() if preamble else 0
    file.text = text[:place] + text_files.block(event, _call(event), file.newline) + text[place:]
    file.save()
    if is_new:
        file.path.chmod(0o755)
    return file.name


def remove(repo: Repository, folder: Path, event: str) -> bool:
    """Once committed, the block is the team's. It does nothing in a clone with no runner."""
    file = TextFile(repo.root, _name(repo, folder, event))
    committed = repo.content(f"HEAD:{file.name}")
    if not text_files.has_block(file.text, event) or text_files.has_block(
        os.fsdecode(committed or b""), event
    ):
        return False
    rest = text_files.without_block(file.text, event)
    file.text = "" if rest == _SHEBANG and committed is None else rest
    return file.save()


def _name(repo: Repository, folder: Path, event: str) -> str:
    return Path(os.path.relpath(folder / event, repo.root)).as_posix()


def _call(event: str) -> str:
    lines = ["# This does nothing until `sessionkit install` has run in the clone.", scripts.FIND_RUNNER]
    call = f'sh "$sessionkit_run" {event} "$@" || exit'
    if event == "pre-commit":
        lines += [f'[ ! -f "$sessionkit_run" ] || {call}']
    else:
        lines += [
            'if [ -f "$sessionkit_run" ]; then',
            "  sessionkit_refs=$(cat)",
            f'  printf %s "$sessionkit_refs" | {call}',
            "  # Hand the refs on to the rest of this script.",
            '  [ -z "$sessionkit_refs" ] || exec <<REFS\n$sessionkit_refs\nREFS',
            "fi",
        ]
    return "\n".join([*lines, ""])
