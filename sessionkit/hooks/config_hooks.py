"""Our hook as an entry in the repository's git configuration. Git runs these from version 2.54."""

from sessionkit.git.repository import Repository, decode, nul_separated
from sessionkit.hooks import scripts


def listed(repo: Repository, event: str) -> list[str] | None:
    """The hooks that git would run for the event, or None when it is too old to have any."""
    done = repo.attempt("hook", "list", event)
    if done.returncode not in (0, 1) or b"is not a git command" in done.stderr:
        return None
    return [line for line in decode(done.stdout).split("\n") if line and "\t" not in line]


def has_others(repo: Repository, events: tuple[str, ...]) -> bool:
    """Whether any hook but ours is configured for one of the events, even one that is turned off."""
    found = nul_separated(repo.attempt("config", "-z", "--get-regexp", r"^hook\..*\.event$").stdout)
    settings = (entry.partition("\n") for entry in found)
    return any(event in events and key != f"hook.{name_for(event)}.event" for key, _, event in settings)


def name_for(event: str) -> str:
    return f"sessionkit-{event}"


def add(repo: Repository, event: str) -> None:
    remove(repo, event)
    repo.run("config", "--local", f"hook.{name_for(event)}.command", scripts.one_line_call(event))
    repo.run("config", "--local", f"hook.{name_for(event)}.event", event)


def remove(repo: Repository, event: str) -> bool:
    section = f"hook.{name_for(event)}"
    if not repo.ask("config", "--local", "--get-regexp", f"^{section}\\."):
        return False
    repo.run("config", "--local", "--remove-section", section)
    return True
