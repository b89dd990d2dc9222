"""Whether git would run our hooks, and by what route."""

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


def warning(repo: Repository) -> str | None:
    """For `start`: says so when git would not run our hooks."""
    missing = [event for event in scripts.CLIENT_EVENTS if route_of(repo, event) is None]
    if not missing:
        return None
    hooks = f"{' and '.join(missing)} hook{'s' if len(missing) > 1 else ''}"
    return f"Git would not run sessionkit's {hooks} in this clone. To change that:\n  sessionkit install"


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
