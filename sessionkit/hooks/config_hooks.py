"""Adds and removes sessionkit's hook as an entry in the repository's git configuration.

From version 2.54 git runs such entries as well as the hook file, so that file can be left to its owner.
"""

from sessionkit.git.config import remove_section, set_setting, settings_matching
from sessionkit.git.repository import Repository
from sessionkit.hooks import scripts


def entry_name(event: str) -> str:
    """Return the name under which `git hook list` shows our entry for the event."""
    return f"sessionkit-{event}"


def add(repo: Repository, event: str) -> None:
    """Write our entry for the event, in place of any earlier one."""
    remove(repo, event)
    set_setting(repo, f"hook.{entry_name(event)}.command", scripts.one_line_call(event))
    set_setting(repo, f"hook.{entry_name(event)}.event", event)


def remove(repo: Repository, event: str) -> bool:
    """Remove our entry for the event, and return whether there was one."""
    section = f"hook.{entry_name(event)}"
    if not settings_matching(repo, f"^{section}\\.", is_local=True):
        return False
    remove_section(repo, section)
    return True
