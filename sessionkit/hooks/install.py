"""Getting git to run our hooks beside whatever it runs already, and undoing that."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import SessionkitError
from sessionkit.git.config import configured_hooks, hooks_folder
from sessionkit.git.repository import Repository
from sessionkit.hooks import config_hooks, hook_files, husky, lefthook, scripts, shared_folder
from sessionkit.hooks.routes import Route, route_of


class Installed(Struct, frozen=True):
    event: str
    route: Route
    remark: str = ""
    edited: str | None = None  # A tracked file that now calls us.


def install(repo: Repository) -> list[Installed]:
    """The server's hook in a bare repository, and else the commit and push hooks."""
    with _writing(install_command(repo)):
        scripts.write(scripts.runner_path(repo), scripts.runner())
        hook_files.link_neighbours(shared_folder.other_folder(repo))
        if shared_folder.unforwarded(repo):
            shared_folder.add(repo)
        return [_install(repo, event) for event in scripts.events_of(repo)]


def uninstall(repo: Repository) -> list[str]:
    """Returns the events whose hook it removed."""
    with _writing(Cure("sessionkit uninstall")):
        events = scripts.events_of(repo)
        had = {
            event for event in events if route_of(repo, event) not in (None, Route.BY_HAND, Route.FRAMEWORK)
        }
        shared_folder.remove(repo)
        had |= {event for event in events if _remove(repo, event)}
        scripts.runner_path(repo).unlink(missing_ok=True)
        with contextlib.suppress(OSError):
            scripts.runner_path(repo).parent.rmdir()
        return [event for event in events if event in had]


def install_command(repo: Repository) -> Cure:
    return Cure("sessionkit install --server" if repo.is_bare else "sessionkit install")


def cut_off(repo: Repository) -> list[str]:
    """The user's hooks, and folders of them, that came after ours and wait for another `install`."""
    theirs = shared_folder.other_folder(repo)
    folders = [name for name in hook_files.unlinked_neighbours(theirs) if (theirs / name).is_dir()]
    return folders + shared_folder.unforwarded(repo)


def _install(repo: Repository, event: str) -> Installed:
    route = route_of(repo, event)
    # pre-commit and prek show their hooks one ref of a push, so ours is worth having beside them.
    if route and (route, event) != (Route.FRAMEWORK, "pre-push"):
        return Installed(event, route)
    remark, edited = _add(repo, event)
    route = route_of(repo, event)
    if route is None:
        raise _still_not_run(repo, event)
    return Installed(event, route, remark, edited)


def _add(repo: Repository, event: str) -> tuple[str, str | None]:
    folder = shared_folder.other_folder(repo)
    hook, is_private = folder / event, hook_files.is_private(repo, folder)
    is_free = is_private and (not os.path.lexists(hook) or hook_files.is_ours(hook))
    husky_folder = husky.scripts_folder(repo, folder)
    is_lefthooks = lefthook.wrote(hook) or (is_free and lefthook.claims(repo, event))
    if is_free and not husky_folder and not is_lefthooks:
        return hook_files.add(repo, folder, event), None
    if configured_hooks(repo, event) is not None:
        config_hooks.add(repo, event)
        return "", None
    remark, edited = "", None
    if is_lefthooks:
        remark = f"Its entry is in {lefthook.add(repo, event)}."
    elif husky_folder:
        edited = husky.add(repo, husky_folder, event)
    if lefthook.wrote(hook) or husky_folder in (folder, folder.parent):
        return remark, edited
    # Until a hook manager has been set up in this clone, git needs a hook file.
    if is_private:
        return hook_files.add(repo, folder, event) or remark, edited
    shared_folder.add(repo)
    return f"The hooks in {folder} are untouched, and still run.", edited


def _remove(repo: Repository, event: str) -> bool:
    folder = shared_folder.other_folder(repo)
    husky_folder = husky.scripts_folder(repo, folder)
    folders = [each for each in (folder, Path(repo.common_dir, "hooks")) if hook_files.is_private(repo, each)]
    removed = [hook_files.remove(repo, each, event) for each in folders]
    removed += [config_hooks.remove(repo, event), lefthook.remove(repo, event)]
    if husky_folder:
        removed.append(husky.remove(repo, husky_folder, event))
    return any(removed)


def _still_not_run(repo: Repository, event: str) -> SessionkitError:
    hook = hooks_folder(repo) / event
    cause = f"Git would still not run the {event} hook"
    if hook.exists() and not scripts.is_executable(hook):
        fix = Cure("chmod +x", str(hook)).then(Cure("sessionkit install"))
        return SessionkitError(f"{cause}, because {hook} is not executable.", fix)
    if husky.scripts_folder(repo, hook.parent) == hook.parent.parent:
        return SessionkitError(
            f"{cause}: husky is not set up in this work tree.",
            Cure("npx husky").then(Cure("sessionkit install")),
        )
    return SessionkitError(
        f"{cause}: a setting that outranks this repository's turns it off. See where that is:",
        Cure("git config --show-origin --get-regexp", "^(core.hookspath|hook\\.)"),
    )


@contextlib.contextmanager
def _writing(command: Cure) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = f"Could not change {error.filename or 'the hooks'}: {error.strerror}. Put that right, then:"
        raise SessionkitError(cause, command) from error
