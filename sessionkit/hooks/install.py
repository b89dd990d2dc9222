"""Gets git to run sessionkit's hooks beside whatever it runs already, and undoes that.

For each event that git would not yet bring to us, the first of these that applies is used:

1. The hook file is free, and no hook manager will want it: write it (`hook_files`).
2. Git is 2.54 or later: add an entry to its configuration (`config_hooks`).
3. The project uses lefthook or husky: add our call to its files (`lefthook`, `husky`). If the manager has not
   been set up in this clone yet, git does not reach those, so go on as well.
4. The hooks folder is in the git directory: move their hook aside, and run it first (`hook_files`).
5. The hooks folder is shared or tracked: point git at a folder of ours that forwards to it (`shared_folder`).
"""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import SessionkitError
from sessionkit.git.config import configured_hooks, hooks_folder
from sessionkit.git.repository import Repository
from sessionkit.hooks import config_hooks, hook_files, husky, lefthook, scripts, shared_folder
from sessionkit.hooks.routes import Route, route_of

_ROUTES_THAT_INSTALL_ADDS = (Route.CONFIG, Route.FILE, Route.HUSKY, Route.LEFTHOOK)


class InstalledHook(Struct, frozen=True):
    """How git runs one of our hooks once `install_hooks` is done."""

    event: str
    route: Route
    remark: str = ""  # A sentence for the user on where it went, or on the hook that was there.
    edited_file: str | None = None  # A tracked file that now calls us, and so needs committing.


class _Addition(NamedTuple):
    """What the user must be told about a hook that was just added. The fields are as in `InstalledHook`."""

    remark: str = ""
    edited_file: str | None = None


def install_hooks(repo: Repository) -> list[InstalledHook]:
    """Install the commit and push hooks, or the server's hook in a bare repository, and return how each runs.

    It is safe to repeat. Raises SessionkitError if a file cannot be written, or if git would still not run
    one of the hooks.
    """
    with _explaining_file_errors(retry=install_command(repo)):
        scripts.write(scripts.runner_path(repo), scripts.runner_script())
        # The user may have added hooks since the last time.
        hook_files.link_neighbours(shared_folder.users_folder(repo))
        if shared_folder.unforwarded_events(repo):
            shared_folder.add(repo)
        return [_install_hook(repo, event) for event in scripts.events_of(repo)]


def uninstall_hooks(repo: Repository) -> list[str]:
    """Undo `install_hooks`, and return the events whose hook was removed.

    Raises SessionkitError if a file cannot be changed.
    """
    with _explaining_file_errors(retry=Cure("sessionkit uninstall")):
        events = scripts.events_of(repo)
        # Deleting the runner stops these, even where the call to it has to stay.
        were_running = {event for event in events if route_of(repo, event) in _ROUTES_THAT_INSTALL_ADDS}
        shared_folder.remove(repo)
        were_removed = {event for event in events if _remove_hook(repo, event)}
        runner = scripts.runner_path(repo)
        runner.unlink(missing_ok=True)
        with contextlib.suppress(OSError):
            runner.parent.rmdir()
        return [event for event in events if event in were_running or event in were_removed]


def install_command(repo: Repository) -> Cure:
    """Return the command that installs this repository's hooks."""
    return Cure("sessionkit install --server" if repo.is_bare else "sessionkit install")


def hooks_added_since_install(repo: Repository) -> list[str]:
    """Return the names of the user's hooks, and folders of hooks, that need another `install` to run."""
    folder = shared_folder.users_folder(repo)
    new_subfolders = [name for name in hook_files.unlinked_neighbours(folder) if (folder / name).is_dir()]
    return new_subfolders + shared_folder.unforwarded_events(repo)


def _install_hook(repo: Repository, event: str) -> InstalledHook:
    route = route_of(repo, event)
    # pre-commit and prek show their hooks one ref of a push, so ours is worth having beside them.
    sees_one_ref = route is Route.FRAMEWORK and event == "pre-push"
    if route is not None and not sees_one_ref:
        return InstalledHook(event, route)
    addition = _add_hook(repo, event)
    route = route_of(repo, event)
    if route is None:
        raise _why_git_still_skips(repo, event)
    return InstalledHook(event, route, addition.remark, addition.edited_file)


def _add_hook(repo: Repository, event: str) -> _Addition:
    """Add the hook in the first way that applies, as the top of this module lists them."""
    folder = shared_folder.users_folder(repo)
    hook = folder / event
    is_private = hook_files.is_private(repo, folder)
    is_free = is_private and (not os.path.lexists(hook) or scripts.is_ours(hook))
    husky_folder = husky.scripts_folder(repo, folder)
    uses_lefthook = lefthook.wrote(hook) or (is_free and lefthook.has_settings_for(repo, event))

    if is_free and not husky_folder and not uses_lefthook:
        return _Addition(hook_files.add(repo, folder, event))
    if configured_hooks(repo, event) is not None:
        config_hooks.add(repo, event)
        return _Addition()

    addition = _Addition()
    if uses_lefthook:
        addition = _Addition(f"Its entry is in {lefthook.add(repo, event)}.")
    elif husky_folder:
        addition = _Addition(edited_file=husky.add(repo, husky_folder, event))
    if lefthook.wrote(hook) or (husky_folder and husky.is_set_up(husky_folder, folder)):
        return addition

    if is_private:
        remark = hook_files.add(repo, folder, event) or addition.remark
    else:
        shared_folder.add(repo)
        remark = f"The hooks in {folder} are untouched, and still run."
    return _Addition(remark, addition.edited_file)


def _remove_hook(repo: Repository, event: str) -> bool:
    """Remove the hook from every place where it may have been added, and return whether it was in any."""
    users_folder = shared_folder.users_folder(repo)
    default_folder = Path(repo.common_dir, "hooks")  # core.hooksPath may have been set after `install`.
    removals = [
        hook_files.remove(repo, folder, event)
        for folder in (users_folder, default_folder)
        if hook_files.is_private(repo, folder)
    ]
    removals.append(config_hooks.remove(repo, event))
    removals.append(lefthook.remove(repo, event))
    if husky_folder := husky.scripts_folder(repo, users_folder):
        removals.append(husky.remove(repo, husky_folder, event))
    return any(removals)


def _why_git_still_skips(repo: Repository, event: str) -> SessionkitError:
    folder = hooks_folder(repo)
    hook = folder / event
    headline = f"Git would still not run the {event} hook"
    if hook.exists() and not scripts.is_executable(hook):
        return SessionkitError(
            f"{headline}, because {hook} is not executable.",
            Cure("chmod +x", str(hook)).then(install_command(repo)),
        )
    if husky.scripts_folder(repo, folder) == folder.parent:  # Git points at .husky/_, which is not tracked.
        return SessionkitError(
            f"{headline}: husky is not set up in this work tree.",
            Cure("npx husky").then(install_command(repo)),
        )
    return SessionkitError(
        f"{headline}: a setting that outranks this repository's turns it off. See where that is:",
        Cure("git config --show-origin --get-regexp", "^(core.hookspath|hook\\.)"),
    )


@contextlib.contextmanager
def _explaining_file_errors(retry: Cure) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = f"Could not change {error.filename or 'the hooks'}: {error.strerror}. Put that right, then:"
        raise SessionkitError(message, retry) from error
