"""Lending a work tree's ignored files to a temporary checkout.

Dependencies are linked. The rest is copied where that is cheap, so that a command cannot write over it.
Caches, and build output that may come from uncommitted work, stay behind.
"""

import contextlib
import os
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from sessionkit.discipline.layout import HOME
from sessionkit.git.work_tree import WorkTree

_DEPENDENCIES = {"node_modules", "bower_components", "vendor", "Pods", ".yarn"}
_CACHES = {
    *("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".tox", ".nox"),
    *(".eslintcache", ".turbo", ".parcel-cache", ".vite", ".vite-temp", ".gradle", ".nyc_output"),
}
_CACHE_SUFFIXES = (".pyc", ".tsbuildinfo")
_CACHES_IN_DEPENDENCIES = {".cache", ".tmp", *_CACHES}
_OUTPUT = {"build", "_build", "dist", "out", "obj", "lib", "bin", "target", "coverage", ".next", ".nuxt"}
# Build trees that name the work tree by its absolute path, so that they would build the wrong files.
_BOUND_TO_THEIR_PLACE = ("CACHEDIR.TAG", "CMakeCache.txt", "meson-info")
_OF_TOOLS = (
    r"([-.]local(\.\w+)?|\.(egg-info/|log|iml|bak|orig|sw\w)|~|\btags|Thumbs\.db)$"
    r"|(^|/)\.(DS_Store|env|envrc|direnv|npmrc|\w+-versions?|mise|idea|vs|vscode|zed|husky|sessionkit"
    r"|claude|codex|gemini|cursor|aider|coverage|hypothesis|worktrees)\b"
)
_MOST_FILES, _MOST_BYTES = 2000, 64 * 2**20


def has_ignored_folders(tree: WorkTree) -> bool:
    folders = (path for path in tree.ignored if path.endswith("/") and not path.startswith(f"{HOME}/"))
    return any(not _is_cache(Path(tree.root, path)) for path in folders)


def hidden_sources(tree: WorkTree) -> list[str]:
    """What only this user ignores, and is not plainly a tool's. It may be a file that they forgot to add."""
    suspects = [
        path
        for path in tree.ignored
        if not re.search(_OF_TOOLS, path)
        and not _is_dependencies(Path(tree.root, path))
        and not _is_cache(Path(tree.root, path))
    ]
    return tree.ignored_by_the_user(suspects) if suspects else []


def lend_ignored(source: WorkTree, copy: WorkTree, commit: str) -> list[str]:
    """Returns the build output that was left behind, wholly or in part."""
    if not source.ignored:
        return []
    loan = _Loan(source, copy, commit)
    for path in loan.paths():
        old, new = Path(source.root, path), Path(copy.root, path)
        # A link that the commit tracks could lead anywhere.
        if os.path.realpath(new.parent) == str(new.parent) and not os.path.lexists(new):
            with contextlib.suppress(FileNotFoundError, FileExistsError, NotADirectoryError, PermissionError):
                loan.lend(old, new)
    return sorted(loan.left_behind)


class _Loan:
    def __init__(self, source: WorkTree, copy: WorkTree, commit: str) -> None:
        self.source, self.copy = source, copy
        edited, untracked = source.edited(commit), source.untracked()
        self.rules_differ = any(os.path.basename(path) == ".gitignore" for path in edited + untracked)
        present = (Path(source.root, path) for path in edited)
        self.first_edit = min((path.lstat().st_mtime for path in present if path.exists()), default=None)
        self.untracked_names = {_stem(path) for path in untracked} - {""}
        self.left_behind: set[str] = set()

    def paths(self) -> list[str]:
        hidden = set(hidden_sources(self.source))
        paths = [path for path in self.source.ignored if path not in hidden]
        if not self.rules_differ:
            return paths
        # An uncommitted line in .gitignore must not bring in a file that someone forgot to add.
        agreed = self.copy.would_ignore(paths)
        return [p for p in paths if p in agreed or _is_dependencies(Path(self.source.root, p))]

    def lend(self, old: Path, new: Path) -> None:
        if _is_cache(old):
            return
        if old.is_symlink() or (not _is_dependencies(old) and _is_small(old)):
            self._copy(old, new, old if old.name in _OUTPUT else None)
        elif old.name in _OUTPUT:
            self._leave(old)
        else:
            new.parent.mkdir(parents=True, exist_ok=True)
            self._link(old, new, depth=1)

    def _copy(self, old: Path, new: Path, output: Path | None) -> None:
        if old.is_dir() and not old.is_symlink():
            new.mkdir(parents=True)
            for entry in old.iterdir():
                if _is_dependencies(entry):
                    self._link(entry, new / entry.name, depth=1)
                elif not _is_cache(entry) and not Path(self.copy.root).is_relative_to(entry):
                    self._copy(entry, new / entry.name, output)
        elif output and self._may_be_stale(old):
            self._leave(output)
        else:
            new.parent.mkdir(parents=True, exist_ok=True)
            if old.is_symlink():
                self._link(old, new, depth=0)
            elif old.is_file():
                shutil.copy2(old, new)  # It stays older than the checkout, so that make builds it again.

    def _link(self, old: Path, new: Path, depth: int) -> None:
        """The top is a real folder: `node_modules/` does not ignore a link, and `rm -r` must stop here."""
        if old.is_symlink():
            # A workspace's package, or a program in .bin: lead it to the checkout's own.
            target = os.path.normpath(old.parent / os.readlink(old))
            _make_link(new, counterpart(target, self.source.root, self.copy.root) or target, old.is_dir())
        elif old.is_dir() and (depth or old.name == ".bin" or old.name.startswith("@")):
            new.mkdir()
            for entry in old.iterdir():
                if entry.name not in _CACHES_IN_DEPENDENCIES:
                    self._link(entry, new / entry.name, depth=0)
        elif old.is_file() and old.stat().st_size < 2**20:
            shutil.copy2(old, new)
        elif not (old.is_dir() and "node_modules" in old.parts[-3:] and self._mirrored(old, new)):
            _make_link(new, str(old), old.is_dir())

    def _mirrored(self, old: Path, new: Path) -> bool:
        """Node's tools treat a linked package as the project's own code, so packages get hard links."""
        try:
            self._mirror(str(old), str(new))
        except OSError:  # Another file system, or another owner's files.
            shutil.rmtree(new, ignore_errors=True)
            return False
        return True

    def _mirror(self, old: str, new: str) -> None:
        os.mkdir(new)
        for entry in list(os.scandir(old)):
            place = os.path.join(new, entry.name)
            if entry.is_symlink():
                self._link(Path(entry.path), Path(place), depth=0)
            elif entry.is_dir():
                self._mirror(entry.path, place)
            else:
                os.link(entry.path, place)

    def _may_be_stale(self, built: Path) -> bool:
        is_newer = self.first_edit is not None and built.lstat().st_mtime >= self.first_edit
        return is_newer or _stem(built.name) in self.untracked_names

    def _leave(self, output: Path) -> None:
        self.left_behind.add(output.relative_to(self.source.root).as_posix())


def counterpart(path: str, root: str, checkout: str) -> str | None:
    """The same place in the checkout, for a path in the work tree."""
    return checkout + path[len(root) :] if (path + os.sep).startswith(root + os.sep) else None


def is_virtual_environment(folder: str) -> bool:
    return any(os.path.exists(os.path.join(folder, mark)) for mark in ("pyvenv.cfg", "conda-meta"))


def is_in_a_cache(path: str) -> bool:
    return path.endswith(_CACHE_SUFFIXES) or not _CACHES.isdisjoint(path.split("/"))


def _stem(path: str) -> str:
    return os.path.basename(path).partition(".")[0]


def _make_link(link: Path, target: str, is_folder: bool) -> None:
    if sys.platform != "win32":
        link.symlink_to(target)
    elif is_folder:  # There, a symbolic link takes a privilege.
        import _winapi  # noqa: PLC0415

        _winapi.CreateJunction(target, str(link))
    else:
        shutil.copy2(target, link)


def _is_dependencies(path: Path) -> bool:
    return path.name in _DEPENDENCIES or is_virtual_environment(str(path))


def _is_cache(path: Path) -> bool:
    if path.name in _CACHES or path.name.endswith(_CACHE_SUFFIXES):
        return True
    return not _is_dependencies(path) and any(os.path.exists(path / mark) for mark in _BOUND_TO_THEIR_PLACE)


def _is_small(path: Path) -> bool:
    total = 0
    for number, size in enumerate(_sizes(path)):
        total += size
        if number >= _MOST_FILES or total > _MOST_BYTES:
            return False
    return True


def _sizes(path: Path) -> Iterator[int]:
    yield path.lstat().st_size
    if path.is_dir() and not path.is_symlink() and not _is_dependencies(path):
        for entry in path.iterdir():
            yield from _sizes(entry)
