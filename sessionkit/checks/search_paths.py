"""Leading search paths and editable installs away from other copies of the project, to where commands run."""

import contextlib
import json
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

from sessionkit.checks.ignored import counterpart, is_virtual_environment
from sessionkit.local.clone import Clone, locate

_SEARCH_PATHS = ("PATH", "PYTHONPATH", "NODE_PATH")
_STARTUP = "SESSIONKIT_PYTHON_STARTUP"
_MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py")


def other_copies(clone: Clone, env: dict[str, str]) -> list[str]:
    """The roots of its other work trees, and of any other clone that Python has installed in its place."""
    common = Path(clone.common_dir)
    links = (os.fsdecode(each.read_bytes()).strip() for each in common.glob("worktrees/*/gitdir"))
    roots = [os.path.dirname(common / "worktrees/any" / link) for link in links]
    roots += [str(common.parent)] if common.name == ".git" else []
    found = map(os.path.realpath, (*roots, *_installed_copies(clone, env)))
    return [root for root in dict.fromkeys(found) if root != clone.root]


def led_to(folder: str, own: str, others: list[str], env: dict[str, str], scratch: str) -> dict[str, str]:
    """For commands in `folder`, which is the work tree `own` or a checkout that stands for it."""
    moved = {**env, "PWD": folder}
    for name in _SEARCH_PATHS:
        if env.get(name):
            entries = (new for old in env[name].split(os.pathsep) for new in _moved(old, own, others, folder))
            moved[name] = os.pathsep.join(entries)
    startup = Path(scratch, "python")
    shutil.rmtree(startup, ignore_errors=True)
    startup.mkdir()
    shutil.copy(Path(__file__).with_name("sitecustomize.py"), startup)
    (startup / "folders").write_bytes(os.fsencode("\0".join([folder, own, *others])))
    python_path = os.pathsep.join(filter(None, (str(startup), moved.get("PYTHONPATH"))))
    return {**moved, "PYTHONPATH": python_path, _STARTUP: f"{startup}{os.pathsep}"}


def still_led(script: str, env: dict[str, str]) -> str:
    """The same shell command, where it cannot undo that by setting PYTHONPATH."""
    return re.sub(r"(?<![\w${])PYTHONPATH=", rf"\g<0>${{{_STARTUP}}}", script) if _STARTUP in env else script


def package_elsewhere(folder: str, others: list[str]) -> tuple[str, str] | None:
    """A package of a workspace that Node would take from another copy, and that copy."""
    modules = (each / "node_modules" for each in (Path(folder), *Path(folder).parents))
    nearest = next((each for each in modules if each.is_dir()), None) if others else None
    for link in (*nearest.glob("*"), *nearest.glob("@*/*")) if nearest else ():
        real = os.path.realpath(link) if link.is_symlink() else ""
        root = max(
            (each for each in (folder, *others) if counterpart(real, each, "")), key=len, default=folder
        )
        if (
            root != folder
            and "node_modules" not in real
            and os.path.exists(counterpart(real, root, folder) or "")
        ):
            return link.name, root
    return None


def _moved(entry: str, own: str, others: list[str], folder: str) -> list[str]:
    real = os.path.realpath(entry) if os.path.isabs(entry) else ""
    root = max((each for each in (own, *others) if counterpart(real, each, folder)), key=len, default=folder)
    new = counterpart(real, root, folder)
    if new is None or root == folder:
        return [entry]
    # The tools of a virtual environment, or of another copy, still serve where this one has none.
    is_tools = is_virtual_environment(os.path.dirname(entry)) or (root != own and not os.path.exists(new))
    return [new, entry] if is_tools else [new]


def is_installed_whole(clone: Clone) -> bool:
    """Whether Python has a copy of this work tree's project, as after `pip install .`."""
    found = _installed_folders(clone, dict(os.environ))
    return any(not is_editable and counterpart(folder, clone.root, "x") for _, folder, is_editable in found)


def _installed_copies(clone: Clone, env: dict[str, str]) -> Iterator[str]:
    for name, project, is_editable in _installed_folders(clone, env):
        other = locate(project) if is_editable else None
        ours = other and counterpart(project, other.root, clone.root)
        if other and ours and _is_called(Path(ours), name):
            yield other.root


def _installed_folders(clone: Clone, env: dict[str, str]) -> Iterator[tuple[str, str, bool]]:
    """The name and folder of each package that was installed from one, and whether it is editable."""
    python = shutil.which("python", path=env.get("PATH")) or shutil.which("python3", path=env.get("PATH"))
    prefixes = {Path(clone.root, ".venv"), *([Path(python).parent.parent] if python else [])}
    places = ("lib/*/site-packages", "Lib/site-packages")
    for origin in (
        each for prefix in prefixes for at in places for each in prefix.glob(f"{at}/*/direct_url.json")
    ):
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
            about = json.loads(origin.read_bytes())
            project = os.path.realpath(re.sub(r"^/(?=\w:)", "", unquote(urlsplit(about["url"]).path)))
            yield origin.parent.name.partition("-")[0], project, bool(about["dir_info"].get("editable"))


def _is_called(project: Path, name: str) -> bool:
    spelled = "[-_.]+".join(map(re.escape, name.split("_")))
    files = (project / each for each in _MANIFESTS if (project / each).is_file())
    pattern = rf"""(?im)(^|\()\s*name\s*=\s*["']?{spelled}(["']|\s*$)"""
    return any(re.search(pattern, each.read_text("utf-8", "replace")) for each in files)
