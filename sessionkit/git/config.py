"""Reads and writes git's settings, and what follows from them: the user's identity, editor and hooks."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from sessionkit.discipline.cures import Cure, Phrase
from sessionkit.discipline.errors import SessionkitError
from sessionkit.git.process import ask, attempt, decode, nul_separated, run, start, wait_for
from sessionkit.git.repository import Repository
from sessionkit.local.clone import git_name

_EMAIL = "<(.+)>"
_NO_HOOKS = 1  # The exit status of `git hook list` for an event that has none.


def identity(repo: Repository) -> str:
    """Return, in lower case, the email that git would put on a commit as its author's.

    Raises SessionkitError if git has none, or could only guess one from the machine's name.
    """
    configured = attempt(repo, "-c", "user.useConfigOnly=true", "var", "GIT_AUTHOR_IDENT")
    email = re.search(_EMAIL, decode(configured.stdout))
    if not email and os.environ.get("EMAIL"):  # Under useConfigOnly, git takes this variable for a guess.
        email = re.search(_EMAIL, ask(repo, "var", "GIT_AUTHOR_IDENT") or "")
    if not email:
        raise SessionkitError(
            "Every record names its author, and git does not know you. Tell it, with your own details:",
            Cure("git config user.name", Phrase("Your Name")).then(
                Cure("git config user.email you@example.com")
            ),
        )
    return email[1].strip().lower()


def setting(repo: Repository, key: str) -> str | None:
    """Return the key's value, or None if it is not set."""
    return ask(repo, "config", "--get", key)


def is_on(repo: Repository, key: str) -> bool:
    """Return whether the key is set to anything that git takes for true."""
    return ask(repo, "config", "--type=bool", key) == "true"


def path_settings(repo: Repository, key: str) -> list[str]:
    """Return every value of a key that names a path, with `~` expanded. The last is the one that counts."""
    listing = attempt(repo, "config", "-z", "--path", "--get-all", key).stdout
    return os.fsdecode(listing).split("\0")[:-1]


def settings_matching(repo: Repository, pattern: str, *, is_local: bool = False) -> list[tuple[str, str]]:
    """Return each key that matches the regular expression, with its value. A key may come several times.

    With `is_local`, only the repository's own file is read.
    """
    scope = ["--local"] if is_local else []
    listing = attempt(repo, "config", *scope, "-z", "--get-regexp", pattern).stdout
    return keys_and_values(nul_separated(listing))


def http_settings(url: str) -> dict[str, str]:
    """Return the `http.*` settings, by their lower-case keys, with which git would reach this address."""
    git = start(".", ("config", "-z", "--get-urlmatch", "http", url), dict(os.environ))
    return dict(keys_and_values(nul_separated(wait_for(git).stdout)))


def keys_and_values(entries: Iterable[str]) -> list[tuple[str, str]]:
    """Return the key and the value of each entry that `git config -z` has listed."""
    parts = (entry.partition("\n") for entry in entries)
    return [(key, value) for key, _, value in parts]


def set_setting(repo: Repository, key: str, value: str, file: Path | None = None) -> None:
    """Set a key in the repository's own file, or in `file`. Key and value may hold paths of this system."""
    where = ("--file", file) if file else ("--local",)
    run(repo, "config", *where, git_name(key), git_name(value))


def unset_setting(repo: Repository, key: str, value_pattern: str) -> None:
    """Remove from the repository's own file each of the key's values that matches the regular expression."""
    run(repo, "config", "--local", "--unset-all", key, value_pattern)


def remove_section(repo: Repository, section: str) -> None:
    """Remove a whole section from the repository's own file."""
    run(repo, "config", "--local", "--remove-section", section)


def editor_command(repo: Repository) -> str | None:
    """Return the shell command with which git would open an editor, or None if it has none."""
    return os.fsdecode(attempt(repo, "var", "GIT_EDITOR").stdout).rstrip("\n") or None


def hooks_folder(repo: Repository) -> Path:
    """Return the folder in which git looks for hook files."""
    folder = os.fsdecode(run(repo, "rev-parse", "--git-path", "hooks")).rstrip("\n")
    return Path(repo.root, folder)


def configured_hooks(repo: Repository, event: str) -> list[str] | None:
    """Return the hooks that git would run for the event, or None if it is too old to have any in settings."""
    git = attempt(repo, "hook", "list", event)
    if git.returncode not in (0, _NO_HOOKS) or b"is not a git command" in git.stderr:
        return None
    # A tab sets off the mark on a hook that is disabled.
    return [line for line in decode(git.stdout).split("\n") if line and "\t" not in line]
