"""Adds and removes sessionkit's hook as a file in the repository's own hooks folder.

A hook that is there already is *displaced*: it moves to a folder beside that one, and ours runs it first.

    before                  after
    hooks/pre-push          hooks/pre-push                       ours
                            hooks.before-sessionkit/pre-push     theirs
    hooks/helper.sh         hooks/helper.sh                      untouched
                            hooks.before-sessionkit/helper.sh    a link to ../hooks/helper.sh

Many hooks act on their own name, or load a *neighbour* such as helper.sh by a path from their own folder.
This layout keeps the name, the depth of the folder and the neighbours as they were.
"""

import contextlib
import os
import shlex
from pathlib import Path

from sessionkit.git.repository import Repository
from sessionkit.hooks import frameworks, scripts

_DISPLACED_FOLDER_SUFFIX = ".before-sessionkit"
_LEFTHOOK_BACKUP_SUFFIX = ".old"  # lefthook adds this to the name of a hook file that it replaces.


def is_private(repo: Repository, folder: Path) -> bool:
    """Return whether the folder is inside the git directory, where no commit or other repository sees it."""
    return Path(repo.common_dir).resolve() in Path(os.path.realpath(folder)).parents


def add(repo: Repository, folder: Path, event: str) -> str:
    """Put our hook for the event in the folder.

    Returns a sentence for the user about the hook that was there, or "" if there is nothing new to say.
    """
    hook = folder / event
    framework = frameworks.author_of(hook)
    target = frameworks.legacy_hook(hook) if framework else hook
    if scripts.is_ours(target):
        target.chmod(scripts.EXECUTABLE_MODE)
        return ""
    remark = f"{framework} runs it before its own hooks." if framework else ""
    if os.path.lexists(target):
        displaced = displaced_hook(folder, event)
        _displace(target, displaced)
        remark = f"The hook that was there still runs, from {os.path.relpath(displaced, repo.root)}."
    scripts.write(target, _our_script(repo, folder, event))
    return remark


def remove(repo: Repository, folder: Path, event: str) -> bool:
    """Remove our hook for the event, put back the one that it displaced, and return whether ours was there.

    A file of ours that someone has added lines to stays. With the runner gone, it runs only their lines.
    """
    hook, displaced = folder / event, displaced_hook(folder, event)
    script = _our_script(repo, folder, event)
    unedited_texts = (script, script.removesuffix(scripts.RESTORE_INPUT))  # Release 0.1.0 wrote the second.
    # A hook manager that was set up after us has renamed our file.
    places = (hook, frameworks.legacy_hook(hook), folder / (event + _LEFTHOOK_BACKUP_SUFFIX))
    our_files = [path for path in places if scripts.read(path) in unedited_texts]
    for path in our_files:
        if os.path.lexists(displaced):
            displaced.replace(path)
        else:
            path.unlink()
    if os.path.lexists(displaced) and not os.path.lexists(hook):  # Someone had deleted ours.
        displaced.replace(hook)
    _remove_displaced_folder_if_unused(folder)
    return bool(our_files)


def displaced_hook(folder: Path, event: str) -> Path:
    """Return the path to which the folder's own hook for the event is moved. There may be nothing there."""
    return _displaced_folder(folder) / event


def unlinked_neighbours(folder: Path) -> list[str]:
    """Return the names in the hooks folder that a displaced hook would not find beside itself."""
    displaced_folder = _displaced_folder(folder)
    if not displaced_folder.is_dir() or not folder.is_dir():
        return []
    return [
        path.name
        for path in folder.iterdir()
        if _is_neighbour(path.name) and not os.path.lexists(displaced_folder / path.name)
    ]


def link_neighbours(folder: Path) -> None:
    """Put a link beside the displaced hooks to each of the `unlinked_neighbours`."""
    for name in unlinked_neighbours(folder):
        with contextlib.suppress(OSError):  # Windows may not allow links.
            (_displaced_folder(folder) / name).symlink_to(_link_target(folder, name))


def _our_script(repo: Repository, folder: Path, event: str) -> str:
    to_displaced_hook = shlex.quote(f"../{_displaced_folder(folder).name}/{event}")
    to_git_dir = os.path.relpath(os.path.realpath(repo.common_dir), os.path.realpath(folder))
    return scripts.hook_script(event, f'earlier="$here"/{to_displaced_hook}', Path(to_git_dir).as_posix())


def _displaced_folder(folder: Path) -> Path:
    real_folder = Path(os.path.realpath(folder))
    return real_folder.with_name(real_folder.name + _DISPLACED_FOLDER_SUFFIX)


def _is_neighbour(name: str) -> bool:
    """Return whether a name in the hooks folder is neither git's sample nor one that our hook may take."""
    event = name.removesuffix(frameworks.LEGACY_SUFFIX).removesuffix(_LEFTHOOK_BACKUP_SUFFIX)
    return event not in (*scripts.CLIENT_EVENTS, *scripts.SERVER_EVENTS) and not name.endswith(".sample")


def _displace(hook: Path, displaced: Path) -> None:
    displaced.parent.mkdir(exist_ok=True)
    if os.path.lexists(displaced):
        # `hook` was written over ours, and so was meant to replace the one that we displaced before.
        displaced.replace(_unused_backup_path(displaced))
    hook.replace(displaced)
    link_neighbours(hook.parent)


def _unused_backup_path(path: Path) -> Path:
    number = 1
    while os.path.lexists(f"{path}.replaced-{number}"):
        number += 1
    return Path(f"{path}.replaced-{number}")


def _link_target(folder: Path, name: str) -> str:
    return os.path.join(os.pardir, os.path.basename(os.path.realpath(folder)), name)


def _remove_displaced_folder_if_unused(folder: Path) -> None:
    """Remove the folder of displaced hooks if it holds nothing but our links to neighbours."""
    displaced_folder = _displaced_folder(folder)
    if not displaced_folder.is_dir():
        return
    entries = list(displaced_folder.iterdir())
    if all(path.is_symlink() and os.readlink(path) == _link_target(folder, path.name) for path in entries):
        for link in entries:
            link.unlink()
        with contextlib.suppress(OSError):
            displaced_folder.rmdir()
