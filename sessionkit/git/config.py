"""Git's settings, and what follows from them: who the user is, their editor and their hooks."""

import os
import re
from pathlib import Path

from sessionkit.discipline.cures import Cure, Phrase
from sessionkit.discipline.errors import SessionkitError
from sessionkit.git.process import ask, attempt, decode, finished, nul_separated, run, start
from sessionkit.git.repository import Repository
from sessionkit.local.clone import git_name


def identity(repo: Repository) -> str:
    """The email that git would put on a commit as its author's. One that git only guesses does not count."""
    known = attempt(repo, "-c", "user.useConfigOnly=true", "var", "GIT_AUTHOR_IDENT")
    found = re.search("<(.+)>", decode(known.stdout)) or _from_email_variable(repo)
    if not found:
        raise SessionkitError(
            "Every record names its author, and git does not know you. Tell it, with your own details:",
            Cure("git config user.name", Phrase("Your Name")).then(
                Cure("git config user.email you@example.com")
            ),
        )
    return found[1].strip().lower()


def setting(repo: Repository, key: str) -> str | None:
    return ask(repo, "config", "--get", key)


def is_on(repo: Repository, key: str) -> bool:
    return ask(repo, "config", "--type=bool", key) == "true"


def path_settings(repo: Repository, key: str) -> list[str]:
    """Every value of the key, the one that counts last."""
    return os.fsdecode(attempt(repo, "config", "-z", "--path", "--get-all", key).stdout).split("\0")[:-1]


def settings_matching(repo: Repository, pattern: str, *, is_local: bool = False) -> list[tuple[str, str]]:
    """Each key with a value. With `is_local`, only those of the repository's own file."""
    listing = attempt(repo, "config", *["--local"] * is_local, "-z", "--get-regexp", pattern).stdout
    return [entry.partition("\n")[::2] for entry in nul_separated(listing)]


def http_settings(url: str) -> dict[str, str]:
    """Return the `http.*` settings, by their lower-case keys, with which git would reach this address."""
    asked = start(".", ("config", "-z", "--get-urlmatch", "http", url), dict(os.environ))
    entries = nul_separated(finished(asked, b"").stdout)
    return dict(entry.partition("\n")[::2] for entry in entries)


def set_setting(repo: Repository, key: str, value: str, file: Path | None = None) -> None:
    """In the repository's own file, unless another is given. Both may hold paths of this system."""
    where = ("--file", file) if file else ("--local",)
    run(repo, "config", *where, git_name(key), git_name(value))


def unset_setting(repo: Repository, key: str, value_pattern: str) -> None:
    run(repo, "config", "--local", "--unset-all", key, value_pattern)


def remove_section(repo: Repository, section: str) -> None:
    run(repo, "config", "--local", "--remove-section", section)


def editor_command(repo: Repository) -> str | None:
    return os.fsdecode(attempt(repo, "var", "GIT_EDITOR").stdout).rstrip("\n") or None


def hooks_folder(repo: Repository) -> Path:
    """Where git looks for hook files."""
    return Path(repo.root, os.fsdecode(run(repo, "rev-parse", "--git-path", "hooks")).rstrip("\n"))


def configured_hooks(repo: Repository, event: str) -> list[str] | None:
    """The hooks that git would run for the event, or None when it is too old to have any in its settings."""
    done = attempt(repo, "hook", "list", event)
    if done.returncode not in (0, 1) or b"is not a git command" in done.stderr:
        return None
    return [line for line in decode(done.stdout).split("\n") if line and "\t" not in line]


def _from_email_variable(repo: Repository) -> re.Match[str] | None:

    return (
        re.search("<(.+)>", ask(repo, "var", "GIT_AUTHOR_IDENT") or "") if os.environ.get("EMAIL") else None
    )
