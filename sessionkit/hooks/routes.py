"""Whether git would run our hooks, and by what route."""

import os
import re
from enum import Enum
from pathlib import Path

from sessionkit.git.config import configured_hooks, hooks_folder, setting
from sessionkit.git.repository import Repository
from sessionkit.hooks import config_hooks, hook_files, husky, lefthook, scripts

_FRAMEWORK_IDS = {"pre-commit": "sessionkit-check", "pre-push": "sessionkit-gate"}
_FRAMEWORK_SETTINGS = (".pre-commit-config.yaml", ".pre-commit-config.yml", "prek.toml")


class Route(Enum):
    CONFIG = "from git's configuration"
    FILE = "from its hook file"
    HUSKY = "through husky"
    LEFTHOOK = "through lefthook"
    BY_HAND = "from a call that this project wrote"
    FRAMEWORK = "through pre-commit or prek"


def warning(repo: Repository, events: tuple[str, ...] = scripts.CLIENT_EVENTS) -> str | None:
    """Says so when git would not run our hooks."""
    routes = {event: route_of(repo, event) for event in events}
    if missing := [event for event in events if routes[event] is None]:
        hooks = f"{' and '.join(missing)} hook{'s' if len(missing) > 1 else ''}"
        return f"Git would not run sessionkit's {hooks} in this clone. To change that:\n  sessionkit install"
    return next(filter(None, (turned_off(repo, event, route) for event, route in routes.items())), None)


def lapsed(repo: Repository) -> str | None:
    """For everyday commands. Whoever never installed the hooks is not told each time."""
    return warning(repo, ("pre-push",)) if not repo.is_bare and scripts.runner_path(repo).is_file() else None


def turned_off(repo: Repository, event: str, route: Route | None) -> str | None:
    """What keeps the hook's manager from running it, always or at times."""
    variables = {
        Route.HUSKY: {"HUSKY": {"0"}},
        Route.LEFTHOOK: {"LEFTHOOK": {"0", "false"}, "LEFTHOOK_EXCLUDE": {"sessionkit"}},
        Route.FRAMEWORK: {name: {_FRAMEWORK_IDS.get(event, "")} for name in ("SKIP", "PREK_SKIP")},
    }
    for name, values in variables.get(route, {}).items() if route else ():
        if values & {each.strip() for each in os.environ.get(name, "").split(",") if each}:
            return f"{name}={os.environ[name]} turns sessionkit's {event} hook off."
    start_up = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "husky/init.sh")
    if route is Route.HUSKY and re.search(r"(?m)^(export )?HUSKY=['\"]?0", scripts.read(start_up)):
        return f"HUSKY=0 in {start_up} turns sessionkit's {event} hook off."
    if route is Route.LEFTHOOK and (key := lefthook.skipping(repo, event)):
        return f"lefthook's `{key}` under {event} can skip sessionkit's hook. Put it on your own commands."
    return None


def route_of(repo: Repository, event: str) -> Route | None:
    folder = hooks_folder(repo)
    has_runner = scripts.runner_path(repo).is_file()
    for route, text in _what_git_reaches(repo, folder, event).items():
        code = _without_comments(text)
        if has_runner and scripts.RUNNER in code and re.search(rf'sessionkit_run\\?" {event}\b', code):
            return route
        if re.search(rf"sessionkit['\"]? hook {event}\b", code):
            return Route.BY_HAND
    configured = configured_hooks(repo, event) or []
    if has_runner and config_hooks.name_for(event) in configured:
        return Route.CONFIG
    return Route.FRAMEWORK if _framework_runs_us(repo, folder / event, configured) else None


def _what_git_reaches(repo: Repository, folder: Path, event: str) -> dict[Route, str]:
    hook = folder / event
    if not scripts.is_executable(hook):
        return {}
    legacy, husky_folder = folder / (event + hook_files.LEGACY), husky.scripts_folder(repo, folder)
    if husky_folder in (folder, folder.parent):
        return {Route.HUSKY: scripts.read(husky_folder / event)} if husky_folder else {}
    if lefthook.wrote(hook):
        settings = lefthook.settings(repo)
        # Without use_stdin the hook is shown no refs, and would pass every push.
        return {Route.LEFTHOOK: settings} if event != "pre-push" or "use_stdin" in settings else {}
    if hook_files.framework_of(hook) and scripts.is_executable(legacy):
        return {Route.FILE: scripts.read(legacy)}
    return {Route.FILE: scripts.read(hook)}


def _framework_runs_us(repo: Repository, hook: Path, configured: list[str]) -> bool:
    settings = "\n".join(scripts.read(Path(repo.root, name)) for name in _FRAMEWORK_SETTINGS)
    if hook.name not in _FRAMEWORK_IDS or _FRAMEWORK_IDS[hook.name] not in _without_comments(settings):
        return False
    if scripts.is_executable(hook) and hook_files.framework_of(hook):
        return True
    return any("hook-impl" in (setting(repo, f"hook.{name}.command") or "") for name in configured)


def _without_comments(text: str) -> str:
    return re.sub(r"(?m)^\s*#.*", "", text)
