"""Adds and removes sessionkit's hook as a command in lefthook's settings, and reads those settings.

A hook file of our own would not last, because lefthook writes its hook files again whenever it likes.
So our command goes into its *local* settings, such as lefthook-local.yml, which are kept out of git.
"""

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatch
from glob import glob
from pathlib import Path

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import SessionkitError
from sessionkit.git.repository import Repository
from sessionkit.hooks import scripts
from sessionkit.local import text_files
from sessionkit.local.text_files import TextFile
from sessionkit.store.documents import parse_foreign_settings

# The names that lefthook accepts for its settings. The local ones have "-local" between the two parts.
_STEMS = ("lefthook", ".lefthook", ".config/lefthook")
_SUFFIXES = (".yml", ".yaml", ".toml", ".json", ".jsonc")
_IGNORE_BLOCK = "lefthook"  # The name of our block in .git/info/exclude.

_Settings = dict[str, object]


def wrote(hook: Path) -> bool:
    """Return whether lefthook wrote this hook file."""
    return "call_lefthook" in scripts.read(hook)


def settings_text(repo: Repository) -> str:
    """Return the text of lefthook's settings files, shared and local. It is empty if there are none."""
    return "\n".join(scripts.read(path) for path in _settings_files(repo))


def has_settings_for(repo: Repository, event: str) -> bool:
    """Return whether lefthook has settings for the event, and so will take its hook file when set up."""
    return _has_section(settings_text(repo), event)


def key_that_skips_us(repo: Repository, event: str) -> str | None:
    """Return a key in lefthook's settings, such as `skip`, that can keep it from running our command.

    Returns None if the event has no such key.
    """
    for settings in _parsed_settings(repo):
        hook = _table(settings, event)
        for table in (hook, *_our_commands(hook)):
            for key in ("skip", "only"):
                if table.get(key):
                    return key
        if "sessionkit" in str(hook.get("exclude_tags")):
            return "exclude_tags"
        # lefthook skips a command whose files are all excluded, and ours lists only the local settings file.
        excluded = hook.get("exclude", [])
        patterns = excluded if isinstance(excluded, list) else [excluded]
        if any(fnmatch(_local_file_name(repo), str(pattern)) for pattern in patterns):
            return "exclude"
    return None


def add(repo: Repository, event: str) -> str:
    """Add our command for the event to the local settings, have git ignore that file, and return its name.

    Raises SessionkitError, with the text to merge in by hand, if the file is not YAML or already has
    settings for the event.
    """
    local = TextFile(repo.root, _local_file_name(repo))
    if text_files.has_block(local.text, event):
        return local.name
    section = _our_section(event, local.name)
    if not local.name.endswith((".yml", ".yaml")) or _has_section(local.text, event):
        raise SessionkitError(
            f"{local.name} has settings of its own for this hook, so it was left as it is. "
            f"Merge this into it:\n\n{section}\nThen:",
            Cure("sessionkit install"),
        )
    local.text = text_files.with_final_newline(local.text, local.newline) + text_files.block(
        event, section, local.newline
    )
    local.save()
    _start_ignoring(repo, local.name)
    return local.name


def remove(repo: Repository, event: str) -> bool:
    """Take our command for the event out of the local settings, and return whether it was there."""
    local = TextFile(repo.root, _local_file_name(repo))
    local.text = text_files.without_block(local.text, event)
    was_there = local.save()
    if was_there and text_files.BEGIN not in local.text:  # That was the last of our blocks.
        _stop_ignoring(repo)
    return was_there


def _existing_names(repo: Repository, *, is_local: bool) -> list[str]:
    middle = "-local" if is_local else ""
    names = (f"{stem}{middle}{suffix}" for stem in _STEMS for suffix in _SUFFIXES)
    return [name for name in names if os.path.exists(os.path.join(repo.root, name))]


def _settings_files(repo: Repository) -> list[Path]:
    names = _existing_names(repo, is_local=False) + _existing_names(repo, is_local=True)
    return [Path(repo.root, name) for name in names]


def _local_file_name(repo: Repository) -> str:
    """Return the name of the local settings file. A new one is named after the shared file."""
    if local_names := _existing_names(repo, is_local=True):
        return local_names[0]
    shared_names = _existing_names(repo, is_local=False)
    stem = os.path.splitext(shared_names[0])[0] if shared_names else _STEMS[0]
    return f"{stem}-local.yml"


def _has_section(text: str, event: str) -> bool:
    """Return whether the event is a key in the text, as YAML, JSON or TOML would spell it."""
    return bool(re.search(rf"(?m)^[\s\[\"']*{event}[\"']?\s*[:.\]]", text))


def _parsed_settings(repo: Repository) -> Iterator[_Settings]:
    """Yield the data of each settings file, and of each file that one of them `extends`, once."""
    waiting = _settings_files(repo)
    seen = set(waiting)
    while waiting:
        settings = _parse(waiting.pop(0))
        yield settings
        for pattern in _list(settings, "extends"):
            paths = [Path(repo.root, name) for name in glob(str(pattern), root_dir=repo.root)]
            waiting += [path for path in paths if path not in seen]
            seen.update(paths)


def _parse(path: Path) -> _Settings:
    """Return a file's data. It is empty if nothing there could skip us, or if it cannot be parsed."""
    text = scripts.read(path)
    if not re.search("skip|only|exclude|extends", text):
        return {}  # Every brief asks, and the parser is slow to load.
    try:
        data = parse_foreign_settings(text, is_toml=path.suffix == ".toml")
    except ValueError:
        return {}
    return data if isinstance(data, dict) else {}


def _our_commands(hook: _Settings) -> list[_Settings]:
    """Return the tables that run us in an event's settings: ours under `commands`, and any under `jobs`."""
    jobs = [job for job in _list(hook, "jobs") if isinstance(job, dict)]
    our_jobs = [job for job in jobs if "sessionkit" in str(job.get("run"))]
    return [_table(_table(hook, "commands"), "sessionkit"), *our_jobs]


def _table(settings: _Settings, key: str) -> _Settings:
    value = settings.get(key)
    return value if isinstance(value, dict) else {}


def _list(settings: _Settings, key: str) -> list[object]:
    value = settings.get(key)
    return value if isinstance(value, list) else []


def _our_section(event: str, local_file_name: str) -> str:
    lines = [f"{event}:", "  commands:", "    sessionkit:", "      run: |-"]
    if event == "pre-push":
        lines += [
            f"        {scripts.one_line_call(event)} '{{1}}' # {{files}}",
            "      # lefthook skips a command with no files, as for a tag or a rewind.",
            f"      files: echo {local_file_name}",
            "      use_stdin: true",
        ]
    else:
        lines.append(f"        {scripts.one_line_call(event)}")
    return "\n".join(lines) + "\n"


def _start_ignoring(repo: Repository, file_name: str) -> None:
    exclude = TextFile(repo.common_dir, "info/exclude")
    if not text_files.has_block(exclude.text, _IGNORE_BLOCK):
        block = text_files.block(_IGNORE_BLOCK, f"/{file_name}\n")
        exclude.text = text_files.with_final_newline(exclude.text, "\n") + block
        exclude.save()


def _stop_ignoring(repo: Repository) -> None:
    exclude = TextFile(repo.common_dir, "info/exclude")
    exclude.text = text_files.without_block(exclude.text, _IGNORE_BLOCK)
    exclude.save()
