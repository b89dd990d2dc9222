"""Adds and removes sessionkit's hook as a marked block in a project's husky scripts, such as .husky/pre-push.

A hook file of our own would not last, because husky sets core.hooksPath again on every `npm install`.
The scripts are tracked files, so the block is written to do nothing in a clone that has not installed us.
"""

import os
import re
from pathlib import Path

from sessionkit.git.repository import Repository
from sessionkit.hooks import scripts
from sessionkit.local import text_files
from sessionkit.local.text_files import TextFile

_SHEBANG = "#!/usr/bin/env sh\n"
# Until version 9 a script began by sourcing husky.sh, which starts the script over. Our block follows that.
_PREAMBLE = re.compile(r"(#!.*\n)?(\s*\..*husky\.sh.*\n)?")


def scripts_folder(repo: Repository, hooks_folder: Path) -> Path | None:
    """Return the folder of the project's husky scripts, or None if the work tree has none.

    `hooks_folder` is where git looks for hooks. Husky 9 points git at `_` inside the scripts' folder, and
    older versions at the folder itself. Before husky is set up in a clone, the folder is taken to be .husky.
    """
    is_huskys_subfolder = hooks_folder.name == "_" and (
        hooks_folder.parent.name == ".husky" or (hooks_folder / "husky.sh").exists()
    )
    if is_huskys_subfolder:
        folder = hooks_folder.parent
    elif hooks_folder.name == ".husky":
        folder = hooks_folder
    else:
        folder = Path(repo.root, ".husky")
    return folder if folder.is_dir() and folder.resolve().is_relative_to(repo.root) else None


def is_set_up(folder: Path, hooks_folder: Path) -> bool:
    """Return whether git, which looks for hooks in `hooks_folder`, reaches the husky scripts in `folder`."""
    return folder in (hooks_folder, hooks_folder.parent)


def start_up_file() -> Path:
    """Return the path of the user's own script that husky runs before every hook. It may not exist."""
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "husky/init.sh")


def add(repo: Repository, folder: Path, event: str) -> str | None:
    """Put our block at the top of the event's script in `folder`, and create the script if there is none.

    Returns the script's path within the repository, or None if it had the block already.
    """
    script = _script_file(repo, folder, event)
    if text_files.has_block(script.text, event):
        return None
    is_new = not script.path.exists()
    text = _SHEBANG if is_new else script.text
    preamble = _PREAMBLE.match(text)
    start = preamble.end() if preamble else 0
    script.text = text[:start] + text_files.block(event, _block_body(event), script.newline) + text[start:]
    script.save()
    if is_new:
        script.path.chmod(scripts.EXECUTABLE_MODE)
    return script.name


def remove(repo: Repository, folder: Path, event: str) -> bool:
    """Take our block out of the event's script, and return whether that changed the file.

    A block that has been committed belongs to the team, and stays.
    """
    script = _script_file(repo, folder, event)
    if not text_files.has_block(script.text, event):
        return False
    committed = repo.content(f"HEAD:{script.name}")
    if committed is not None and text_files.has_block(os.fsdecode(committed), event):
        return False
    script.text = text_files.without_block(script.text, event)
    if committed is None and script.text == _SHEBANG:
        script.text = ""  # We created the script. Saving it empty deletes it.
    return script.save()


def _script_file(repo: Repository, folder: Path, event: str) -> TextFile:
    return TextFile(repo.root, Path(os.path.relpath(folder / event, repo.root)).as_posix())


def _block_body(event: str) -> str:
    lines = ["# This does nothing until `sessionkit install` has run in the clone.", scripts.FIND_RUNNER]
    call = f'sh "$sessionkit_run" {event} "$@" || exit'
    if event == "pre-commit":
        lines.append(f'[ ! -f "$sessionkit_run" ] || {call}')
    else:
        lines += [
            'if [ -f "$sessionkit_run" ]; then',
            "  sessionkit_refs=$(cat)",
            f'  printf %s "$sessionkit_refs" | {call}',
            "  # Hand the refs on to the rest of this script.",
            '  [ -z "$sessionkit_refs" ] || exec <<REFS\n$sessionkit_refs\nREFS',
            "fi",
        ]
    return "\n".join(lines) + "\n"
