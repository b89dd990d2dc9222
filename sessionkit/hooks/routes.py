"""Tells whether git would run sessionkit's hooks, and by what route. It reads files and runs no hook.

Other tools rewrite hooks at any time, so nothing is remembered from `install`. Each answer follows the path
that git would take today.
"""

import os
import re
from enum import Enum
from pathlib import Path
from typing import NamedTuple

from sessionkit.discipline.cures import Cure, Shell
from sessionkit.git.config import configured_hooks, hooks_folder
from sessionkit.git.repository import Repository
from sessionkit.hooks import config_hooks, frameworks, husky, lefthook, scripts


class Route(Enum):
    """A way from git to one of our hooks. Each value completes the sentence "The hook runs ..."."""

    CONFIG = "from git's configuration"
    FILE = "from its hook file"
    HUSKY = "through husky"
    LEFTHOOK = "through lefthook"
    BY_HAND = "from a call that this project wrote"
    FRAMEWORK = "through pre-commit or prek"


class SkipSetting(NamedTuple):
    """A setting that makes a hook manager skip our hook, although the hook is installed."""

    message: str
    cure: Cure
    always_skips: bool = True  # If not, it depends on something such as the branch.


def route_of(repo: Repository, event: str) -> Route | None:
    """Return the route by which git would run our hook for the event, or None if it would not run it."""
    hook = hooks_folder(repo) / event
    has_runner = scripts.runner_path(repo).is_file()
    route, text = _what_the_hook_file_runs(repo, hook)
    code = scripts.without_comments(text)
    if has_runner and scripts.calls_runner(code, event):
        return route
    if re.search(rf"sessionkit['\"]? hook {event}\b", code):
        return Route.BY_HAND
    configured = configured_hooks(repo, event) or []
    if has_runner and config_hooks.entry_name(event) in configured:
        return Route.CONFIG
    if frameworks.runs_our_hook_id(repo, hook, configured):
        return Route.FRAMEWORK
    return None


def skip_setting(repo: Repository, event: str, route: Route) -> SkipSetting | None:
    """Return the setting that makes the hook manager on this route skip our hook, or None if none does."""
    for variable, skipping_values in _skipping_variables(event, route).items():
        value = os.environ.get(variable, "")
        if any(item.strip() in skipping_values for item in value.split(",")):
            message = f"{variable}={value} turns sessionkit's {event} hook off."
            return SkipSetting(message, Cure("unset", variable))
    if route is Route.HUSKY:
        start_up_file = husky.start_up_file()
        if re.search(r"(?m)^(export )?HUSKY=['\"]?0", scripts.read(start_up_file)):
            message = f"HUSKY=0 in {start_up_file} turns sessionkit's {event} hook off."
            open_in_editor = Cure("sh -c", Shell(r'"$(git var GIT_EDITOR) \"\$0\""'), str(start_up_file))
            return SkipSetting(message, open_in_editor)
    if route is Route.LEFTHOOK and (key := lefthook.key_that_skips_us(repo, event)):
        message = f"lefthook's `{key}` under {event} can skip sessionkit's hook. Put it on your own commands."
        return SkipSetting(message, Cure("lefthook dump"), always_skips=False)
    return None


def hooks_warning(repo: Repository, events: tuple[str, ...] = scripts.CLIENT_EVENTS) -> str | None:
    """Return a warning that our hook for one of these events would not run, or None if they all would."""
    routes = {event: route for event in events if (route := route_of(repo, event))}
    if missing := [event for event in events if event not in routes]:
        noun = "hooks" if len(missing) > 1 else "hook"
        return (
            f"Git would not run sessionkit's {' and '.join(missing)} {noun} in this clone. To change that:\n"
            "  sessionkit install"
        )
    for event, route in routes.items():
        if setting := skip_setting(repo, event, route):
            return setting.message
    return None


def push_hook_warning(repo: Repository) -> str | None:
    """Return a warning that the push hook was installed in this clone and would no longer run, or else None.

    Everyday commands print it. It is None where the hooks were never installed, so that nobody is nagged.
    """
    if repo.is_bare or not scripts.runner_path(repo).is_file():
        return None
    return hooks_warning(repo, ("pre-push",))


def _what_the_hook_file_runs(repo: Repository, hook: Path) -> tuple[Route, str]:
    """Return the route that starts at git's hook file, and the text in which a call to us must be."""
    if not scripts.is_executable(hook):
        return Route.FILE, ""
    event = hook.name
    husky_folder = husky.scripts_folder(repo, hook.parent)
    if husky_folder and husky.is_set_up(husky_folder, hook.parent):
        return Route.HUSKY, scripts.read(husky_folder / event)
    if lefthook.wrote(hook):
        settings = lefthook.settings_text(repo)
        if event == "pre-push" and "use_stdin" not in settings:
            return Route.LEFTHOOK, ""  # Our hook would be shown no refs, and would pass every push.
        return Route.LEFTHOOK, settings
    legacy_hook = frameworks.legacy_hook(hook)
    if frameworks.author_of(hook) and scripts.is_executable(legacy_hook):
        return Route.FILE, scripts.read(legacy_hook)
    return Route.FILE, scripts.read(hook)


def _skipping_variables(event: str, route: Route) -> dict[str, set[str]]:
    """Return the environment variables that the route's manager obeys, each with the values that skip us."""
    if route is Route.HUSKY:
        return {"HUSKY": {"0"}}
    if route is Route.LEFTHOOK:
        return {"LEFTHOOK": {"0", "false"}, "LEFTHOOK_EXCLUDE": {"sessionkit"}}
    if route is Route.FRAMEWORK:
        hook_id = frameworks.HOOK_IDS[event]
        return {"SKIP": {hook_id}, "PREK_SKIP": {hook_id}}
    return {}
