"""Redirects search paths and editable installs from other copies of the project to where commands run.

After `pip install -e ~/app`, Python imports from ~/app/src wherever it is started. Tests in a temporary
checkout, or in a second work tree, would then pass or fail on the wrong code. For commands in /tmp/checkout:

    PATH=~/app/bin                    becomes /tmp/checkout/bin, and likewise PYTHONPATH and NODE_PATH
    ~/app/src, from a .pth file       becomes /tmp/checkout/src, by our sitecustomize.py on PYTHONPATH
    node_modules/core -> ~/app/core   cannot always be redirected, so `package_elsewhere` finds it
"""

import contextlib
import json
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from sessionkit.checks.ignored import counterpart, is_virtual_environment, is_within
from sessionkit.local.clone import Clone, locate

_SEARCH_PATHS = ("PATH", "PYTHONPATH", "NODE_PATH")
_STARTUP_VARIABLE = "SESSIONKIT_PYTHON_STARTUP"  # The folder of our sitecustomize.py, and a separator.
_MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py")
_SITE_PACKAGES = ("lib/*/site-packages", "Lib/site-packages")


class _Install(NamedTuple):
    """A Python package that was installed from a folder."""

    name: str
    folder: str
    is_editable: bool


def other_copies(clone: Clone, env: dict[str, str]) -> list[str]:
    """Return the roots of the clone's other work trees, and of other clones that Python has installed."""
    roots = map(os.path.realpath, (*_work_tree_roots(clone), *_installed_clones(clone, env)))
    return [root for root in dict.fromkeys(roots) if root != clone.root]


def redirected_environment(
    env: dict[str, str], folder: str, work_tree: str, others: list[str], scratch: str
) -> dict[str, str]:
    """Return the environment for commands in `folder`, which is the user's `work_tree` or a checkout of it.

    `others` are the roots of the other copies. Python's start-up files are written into `scratch`.
    """
    env = {**env, "PWD": folder}
    for name in _SEARCH_PATHS:
        if env.get(name):
            entries = []
            for entry in env[name].split(os.pathsep):
                entries += _redirected_entry(entry, folder, work_tree, others)
            env[name] = os.pathsep.join(entries)
    startup = _write_python_startup(scratch, [folder, work_tree, *others])
    env["PYTHONPATH"] = f"{startup}{os.pathsep}{env['PYTHONPATH']}" if env.get("PYTHONPATH") else startup
    env[_STARTUP_VARIABLE] = f"{startup}{os.pathsep}"
    return env


def keeping_redirection(script: str, env: dict[str, str]) -> str:
    """Return the shell command, changed so that our start-up folder stays first if it sets PYTHONPATH."""
    if _STARTUP_VARIABLE not in env:
        return script
    return re.sub(r"(?<![\w${])PYTHONPATH=", f"PYTHONPATH=${{{_STARTUP_VARIABLE}}}", script)


def package_elsewhere(folder: str, others: Sequence[str]) -> tuple[str, str] | None:
    """Return a workspace's package that Node in `folder` would take from another copy, and that copy's root.

    Returns None if there is no such package.
    """
    if not others:
        return None
    for link in _linked_node_packages(folder):
        target = os.path.realpath(link)
        root = _innermost_root(target, [folder, *others])
        if root is None or root == folder or "node_modules" in target:
            continue
        if os.path.exists(folder + target.removeprefix(root)):  # This copy has that package too.
            return link.name, root
    return None


def is_installed_as_copy(clone: Clone) -> bool:
    """Return whether Python has a copy of this work tree's project, as after `pip install .` without -e."""
    installs = _installs(clone, dict(os.environ))
    return any(not install.is_editable and is_within(install.folder, clone.root) for install in installs)


def _redirected_entry(entry: str, folder: str, work_tree: str, others: list[str]) -> list[str]:
    """Return the entries that take the place of this one in a search path."""
    if not os.path.isabs(entry):
        return [entry]
    real_entry = os.path.realpath(entry)
    root = _innermost_root(real_entry, [work_tree, *others])
    if root is None or root == folder:
        return [entry]
    redirected = folder + real_entry.removeprefix(root)
    # The tools of a virtual environment, or of another copy, still serve where this one has none.
    if is_virtual_environment(os.path.dirname(entry)) or (
        root != work_tree and not os.path.exists(redirected)
    ):
        return [redirected, entry]
    return [redirected]


def _innermost_root(path: str, roots: list[str]) -> str | None:
    """Return the root of the copy that holds the path, if any does. One copy may lie inside another."""
    return max((root for root in roots if is_within(path, root)), key=len, default=None)


def _write_python_startup(scratch: str, roots: list[str]) -> str:
    """Write a folder with sitecustomize.py and the roots that it reads, and return its path."""
    startup = Path(scratch, "python")
    shutil.rmtree(startup, ignore_errors=True)
    startup.mkdir()
    shutil.copy(Path(__file__).with_name("sitecustomize.py"), startup)
    (startup / "folders").write_bytes(os.fsencode("\0".join(roots)))
    return str(startup)


def _linked_node_packages(folder: str) -> list[Path]:
    """Return the links in the node_modules that Node would find first, going up from the folder."""
    for parent in (Path(folder), *Path(folder).parents):
        modules = parent / "node_modules"
        if modules.is_dir():
            return [
                package for package in (*modules.glob("*"), *modules.glob("@*/*")) if package.is_symlink()
            ]
    return []


def _work_tree_roots(clone: Clone) -> Iterator[str]:
    common_dir = Path(clone.common_dir)
    for file in common_dir.glob("worktrees/*/gitdir"):  # It names a linked work tree's .git, maybe from here.
        yield os.path.dirname(file.parent / os.fsdecode(file.read_bytes()).strip())
    if common_dir.name == ".git":
        yield str(common_dir.parent)


def _installed_clones(clone: Clone, env: dict[str, str]) -> Iterator[str]:
    """Yield the root of each clone with an editable install of a package that this one has in that place."""
    for install in _installs(clone, env):
        other = locate(install.folder) if install.is_editable else None
        if other is None:
            continue
        folder_here = counterpart(install.folder, other.root, clone.root)
        if folder_here and _is_package_called(Path(folder_here), install.name):
            yield other.root


def _installs(clone: Clone, env: dict[str, str]) -> Iterator[_Install]:
    """Yield what was installed from folders into the clone's .venv, and into the Python on the PATH."""
    prefixes = {Path(clone.root, ".venv")}
    python = shutil.which("python", path=env.get("PATH")) or shutil.which("python3", path=env.get("PATH"))
    if python:
        prefixes.add(Path(python).parent.parent)
    for prefix in prefixes:
        for site_packages in _SITE_PACKAGES:
            for file in prefix.glob(f"{site_packages}/*/direct_url.json"):
                with contextlib.suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
                    yield _read_install(file)


def _read_install(direct_url: Path) -> _Install:
    """Read the file NAME-VERSION.dist-info/direct_url.json, which says where a package came from."""
    origin = json.loads(direct_url.read_bytes())
    path = unquote(urlsplit(origin["url"]).path)
    path = re.sub(r"^/(?=\w:)", "", path)  # On Windows the address is file:///C:/...
    name = direct_url.parent.name.partition("-")[0]
    return _Install(name, os.path.realpath(path), bool(origin["dir_info"].get("editable")))


def _is_package_called(folder: Path, name: str) -> bool:
    """Return whether a manifest in the folder gives the package this name, in any of its spellings."""
    spellings = "[-_.]+".join(map(re.escape, name.split("_")))
    naming = rf"""(?im)(^|\()\s*name\s*=\s*["']?{spellings}(["']|\s*$)"""
    manifests = (folder / file_name for file_name in _MANIFESTS)
    return any(re.search(naming, file.read_text("utf-8", "replace")) for file in manifests if file.is_file())
