"""Our hook as an entry in the repository's git configuration. Git runs these from version 2.54."""

from sessionkit.git.config import remove_section, set_setting, settings_matching
from sessionkit.git.repository import Repository
from sessionkit.hooks import scripts


def name_for(event: str) -> str:
    return f"sessionkit-{event}"


def add(repo: Repository, event: str) -> None:
    remove(repo, event)
    set_setting(repo, f"hook.{name_for(event)}.command", scripts.one_line_call(event))
    set_setting(repo, f"hook.{name_for(event)}.event", event)


def remove(repo: Repository, event: str) -> bool:
    section = f"hook.{name_for(event)}"
    if not settings_matching(repo, f"^{section}\\.", is_local=True):
        return False
    remove_section(repo, section)
    return True
