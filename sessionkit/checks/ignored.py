"""This module lends some of a work tree's ignored files, such as dependencies, to a temporary checkout.

A command gets dependency folders, tools' own settings, and what the policy's `borrow` names. Any other
ignored file is left out, since a new clone would lack it. What is lent should come to no harm:

    .env               a tool's settings          copied
    .venv/, vendor/    dependencies               a real folder, with links to what is in the original
    node_modules/      dependencies               the same, but each package is a folder of hard links
    __pycache__/       a cache                    left behind
    data/              borrowed, and small        copied
    models/            borrowed, and large        real folders, with a link for each file
    dist/              borrowed build output      copied if small, unless built from uncommitted work

A link into the work tree, such as node_modules/@app/core, is made to lead to the same place in the checkout.
"""

import contextlib
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from sessionkit.discipline.layout import HOME
from sessionkit.discipline.patterns import matches
from sessionkit.git.inspection import WorkTree

_DEPENDENCIES = {
    "node_modules",
    "bower_components",
    "vendor",
    "Pods",
    ".yarn",
    ".bundle",
    ".dart_tool",
    "elm-stuff",
}
# The patterns of the ignored files to lend. None stands for all that the repository's .gitignore files name.
Borrow = tuple[str, ...] | None
_CACHES = {
    *("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".tox", ".nox"),
    *(".eslintcache", ".turbo", ".parcel-cache", ".vite", ".vite-temp", ".gradle", ".nyc_output"),
}
_CACHE_SUFFIXES = (".pyc", ".tsbuildinfo")
_CACHES_IN_DEPENDENCIES = {".cache", ".tmp", *_CACHES}
_BUILD_OUTPUT = {
    "build",
    "_build",
    "dist",
    "out",
    "obj",
    "lib",
    "bin",
    "target",
    "coverage",
    ".next",
    ".nuxt",
}
# These mark build trees that name the work tree by its absolute path, and so would build the wrong files.
_CACHE_MARKS = ("CACHEDIR.TAG", "CMakeCache.txt", "meson-info")
# What editors, agents and other tools leave in a work tree, and people often ignore in their own settings.
_TOOL_FILE = (
    r"([-.]local(\.(json|ya?ml|toml|ini|md))?|\.(egg-info/|log|iml|bak|orig|sw\w|lock)|~|\btags|Thumbs\.db)$"
    r"|(^|/)(package-lock\.json|\.pnp\..*|_version\.py|htmlcov/|coverage/|coverage\.xml|junit\.xml)$"
    r"|(^|/)\.(DS_Store|env|envrc|direnv|npmrc|\w+-versions?|mise|idea|vs|vscode|zed|husky|sessionkit"
    r"|claude|codex|gemini|cursor|aider|coverage|hypothesis|worktrees)\b"
)
_MOST_COPIED_FILES, _MOST_COPIED_BYTES = 2000, 64 * 2**20  # For each ignored path.
_MOST_COPIED_DEPENDENCY_BYTES = 2**20  # For each file.


def lend_ignored(
    source: WorkTree, checkout: WorkTree, commit: str, borrow: Borrow, *, lends_copies: bool = False
) -> list[str]:
    """Give the commit's checkout those of the source's ignored files that it may see. Return the others.

    With `lends_copies`, as for an agent, which may write anywhere, only a dependency's large files are
    linked.
    """
    if not source.ignored:
        return []
    lender = _Lender(source, checkout, commit, lends_copies)
    lender.lend_all(lender.lendable_paths(borrow))
    return sorted(lender.left_behind)


def lend_borrowed(source: WorkTree, checkout: WorkTree, commit: str, borrow: Borrow) -> None:
    """Give the commit's checkout just the ignored files that `borrow` names. `setup` makes the rest."""
    if borrow and source.ignored:
        lender = _Lender(source, checkout, commit, lends_copies=False)
        lender.lend_all([path for path in lender.lendable_paths(borrow) if _is_borrowed(path, borrow)])


def has_ignored_folders(tree: WorkTree) -> bool:
    """Return whether the work tree has an ignored folder that is no cache, as one that is set up would."""
    folders = (path for path in tree.ignored if path.endswith("/") and not path.startswith(f"{HOME}/"))
    return any(not _is_cache(Path(tree.root, folder)) for folder in folders)


def hidden_sources(tree: WorkTree, borrow: Borrow) -> list[str]:
    """Return the ignored paths that no command may see: they are not plainly a tool's, and not borrowed.

    One of them may be a file that the code needs, and that a new clone would lack.
    """
    suspects = [
        path
        for path in tree.ignored
        if not re.search(_TOOL_FILE, path)
        and not _is_dependencies(Path(tree.root, path))
        and not _is_cache(Path(tree.root, path))
    ]
    if borrow is None:
        return tree.ignored_by_the_user(suspects) if suspects else []
    return [path for path in suspects if not _is_borrowed(path, borrow)]


def _is_borrowed(path: str, borrow: tuple[str, ...]) -> bool:
    """Return whether a pattern names the file, or takes in whatever may be in the folder."""
    return matches(borrow, f"{path}any" if path.endswith("/") else path)


def is_in_a_cache(path: str) -> bool:
    """Return whether a path from the root is, going by its name alone, in some tool's cache."""
    return path.endswith(_CACHE_SUFFIXES) or not _CACHES.isdisjoint(path.split("/"))


def is_virtual_environment(folder: str) -> bool:
    return any(os.path.exists(os.path.join(folder, mark)) for mark in ("pyvenv.cfg", "conda-meta"))


def is_within(path: str, root: str) -> bool:
    """Return whether the path is the folder `root`, or lies below it. No link is followed."""
    return (path + os.sep).startswith(root + os.sep)


def counterpart(path: str, root: str, other_root: str) -> str | None:
    """Return the same place under `other_root` for a path within `root`, and None for any other path."""
    return other_root + path.removeprefix(root) if is_within(path, root) else None


class _Lender:
    """Lends the ignored files of one work tree or submodule."""

    def __init__(self, source: WorkTree, checkout: WorkTree, commit: str, lends_copies: bool) -> None:
        self._lends_copies = lends_copies
        self._source = source
        self._checkout = checkout
        edited, untracked = source.edited(commit), source.untracked()
        self._has_uncommitted_rules = any(
            os.path.basename(path) == ".gitignore" for path in edited + untracked
        )
        edited_files = (Path(source.root, path) for path in edited)
        self._first_edit_time = min(
            (file.lstat().st_mtime for file in edited_files if file.exists()), default=None
        )
        self._untracked_stems = {_stem(path) for path in untracked} - {""}
        self.left_behind: set[str] = set()  # What was not lent, wholly or in part, caches apart.

    def lendable_paths(self, borrow: Borrow) -> list[str]:
        hidden = set(hidden_sources(self._source, borrow))
        self.left_behind.update(path.removesuffix("/") for path in hidden)
        paths = [path for path in self._source.ignored if path not in hidden]
        if not self._has_uncommitted_rules:
            return paths
        # An uncommitted line in .gitignore must not bring in a file that someone forgot to add.
        ignored_by_commit = self._checkout.would_ignore(paths)
        return [
            path
            for path in paths
            if path in ignored_by_commit or _is_dependencies(Path(self._source.root, path))
        ]

    def lend_all(self, paths: list[str]) -> None:
        """Lend each path, unless the checkout has something there already."""
        for path in paths:
            original, destination = Path(self._source.root, path), Path(self._checkout.root, path)
            # It may lead anywhere.
            is_behind_link = os.path.realpath(destination.parent) != str(destination.parent)
            if is_behind_link or os.path.lexists(destination):
                continue
            with contextlib.suppress(FileNotFoundError, FileExistsError, NotADirectoryError, PermissionError):
                self.lend(original, destination)

    def lend(self, original: Path, destination: Path) -> None:
        """Copy, link or leave behind one ignored file or folder."""
        if _is_cache(original) or _is_another_work_tree(original):
            return
        is_build_output = original.name in _BUILD_OUTPUT
        if original.is_symlink() or (not _is_dependencies(original) and _is_small(original)):
            self._copy(original, destination, build_output=original if is_build_output else None)
        elif is_build_output:
            self._leave_behind(original)
        else:
            destination.parent.mkdir(parents=True, exist_ok=True)
            if _is_dependencies(original):
                self._lend_dependencies(original, destination)
            else:
                self._mirror(
                    str(original), str(destination), shutil.copy2 if self._lends_copies else _link_file
                )

    def _lend_dependencies(self, original: Path, destination: Path) -> None:
        if self._lends_copies and not original.is_symlink():
            self._mirror(str(original), str(destination), _copy_unless_large)
        else:
            self._link(original, destination, is_top=True)

    def _copy(self, original: Path, destination: Path, build_output: Path | None) -> None:
        """Copy a file or a folder. `build_output` is the ignored path that holds it, if that is such."""
        if _is_real_folder(original):
            destination.mkdir(parents=True)
            for entry in original.iterdir():
                holds_checkout = Path(self._checkout.root).is_relative_to(entry)  # TMPDIR may be in here.
                if _is_dependencies(entry):
                    self._lend_dependencies(entry, destination / entry.name)
                elif not _is_cache(entry) and not holds_checkout and not _is_another_work_tree(entry):
                    self._copy(entry, destination / entry.name, build_output)
        elif build_output and self._may_be_built_from_uncommitted_work(original):
            self._leave_behind(build_output)
        else:
            destination.parent.mkdir(parents=True, exist_ok=True)
            if original.is_symlink():
                self._copy_symlink(original, destination)
            elif original.is_file():
                # It stays older than the checkout, so make builds it again.
                shutil.copy2(original, destination)

    def _link(self, original: Path, destination: Path, *, is_top: bool = False) -> None:
        """Lend something that is too large to copy.

        Its top is a real folder, since `node_modules/` does not ignore a link and `rm -r` must stop there.
        So are .bin and a scope such as @app, which hold links that may have to lead elsewhere.
        """
        if original.is_symlink():
            self._copy_symlink(original, destination)
        elif original.is_dir() and (is_top or original.name == ".bin" or original.name.startswith("@")):
            destination.mkdir()
            for entry in original.iterdir():
                if entry.name not in _CACHES_IN_DEPENDENCIES:
                    self._link(entry, destination / entry.name)
        elif original.is_file() and original.stat().st_size < _MOST_COPIED_DEPENDENCY_BYTES:
            shutil.copy2(original, destination)
        elif _is_node_package(original):
            self._link_node_package(original, destination)
        else:
            _make_link(destination, str(original), original.is_dir())

    def _link_node_package(self, original: Path, destination: Path) -> None:
        """Use hard links if possible, since Node's tools treat a linked package as the project's own code."""
        try:
            self._mirror(str(original), str(destination), os.link)
        except OSError:  # It is on another file system, or has another owner.
            shutil.rmtree(destination, ignore_errors=True)
            _make_link(destination, str(original), is_folder=True)

    def _mirror(self, original: str, destination: str, lend_file: Callable[[str, str], object]) -> None:
        """Lend a file or a folder through real folders, so that removing any part of it harms nothing."""
        if not os.path.isdir(original):
            lend_file(original, destination)
            return
        os.mkdir(destination)
        for entry in list(os.scandir(original)):
            new_path = os.path.join(destination, entry.name)
            if entry.is_symlink():
                self._copy_symlink(Path(entry.path), Path(new_path))
            elif entry.is_file():
                lend_file(entry.path, new_path)
            elif entry.is_dir() and entry.name != ".cache" and not _is_another_work_tree(entry.path):
                self._mirror(entry.path, new_path, lend_file)

    def _copy_symlink(self, original: Path, destination: Path) -> None:
        """Copy a link. One into the work tree, as to a workspace's package, now leads into the checkout."""
        target = os.path.normpath(original.parent / os.readlink(original))
        target = counterpart(target, self._source.root, self._checkout.root) or target
        _make_link(destination, target, original.is_dir())

    def _may_be_built_from_uncommitted_work(self, built: Path) -> bool:
        """Return whether the file is newer than an uncommitted edit, or is named like an untracked file."""
        is_newer = self._first_edit_time is not None and built.lstat().st_mtime >= self._first_edit_time
        return is_newer or _stem(built.name) in self._untracked_stems

    def _leave_behind(self, build_output: Path) -> None:
        self.left_behind.add(build_output.relative_to(self._source.root).as_posix())


def _link_file(original: str, destination: str) -> None:
    try:
        os.link(original, destination)
    except OSError:  # It is on another file system, or has another owner.
        _make_link(Path(destination), original, is_folder=False)


def _copy_unless_large(original: str, destination: str) -> None:
    if os.path.getsize(original) < _MOST_COPIED_DEPENDENCY_BYTES:
        shutil.copy2(original, destination)
    else:
        _link_file(original, destination)


def _is_another_work_tree(path: Path | str) -> bool:
    """Return whether git, if it ran in a copy of this folder, would act on the original's repository."""
    return os.path.isfile(os.path.join(path, ".git"))


def _stem(path: str) -> str:
    return os.path.basename(path).partition(".")[0]


def _make_link(link: Path, target: str, is_folder: bool) -> None:
    if sys.platform != "win32":
        link.symlink_to(target)
    elif is_folder:  # On Windows a symbolic link takes a privilege, and a junction does not.
        import _winapi  # noqa: PLC0415

        _winapi.CreateJunction(target, str(link))
    else:
        shutil.copy2(target, link)


def _is_real_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _is_dependencies(path: Path) -> bool:
    return path.name in _DEPENDENCIES or is_virtual_environment(str(path))


def _is_node_package(path: Path) -> bool:
    """Return whether it is a folder such as node_modules/left-pad or node_modules/@app/core."""
    return path.is_dir() and "node_modules" in (path.name, path.parent.name, path.parent.parent.name)


def _is_cache(path: Path) -> bool:
    if path.name in _CACHES or path.name.endswith(_CACHE_SUFFIXES):
        return True
    return not _is_dependencies(path) and any(os.path.exists(path / mark) for mark in _CACHE_MARKS)


def _is_small(path: Path) -> bool:
    """Return whether the path is cheap to copy. Dependencies in it do not count, since they are linked."""
    total_bytes = 0
    for count, size in enumerate(_sizes(path), start=1):
        total_bytes += size
        if count > _MOST_COPIED_FILES or total_bytes > _MOST_COPIED_BYTES:
            return False
    return True


def _sizes(path: Path) -> Iterator[int]:
    yield path.lstat().st_size
    if _is_real_folder(path) and not _is_dependencies(path):
        for entry in path.iterdir():
            yield from _sizes(entry)
