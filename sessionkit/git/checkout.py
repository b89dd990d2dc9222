"""A commit's files in a temporary folder.

It is a repository of its own that borrows objects, not a linked work tree. So a `setup` that installs hooks
or sets configuration leaves the real repository alone, and a crash leaves nothing registered there.
"""

import contextlib
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from pathlib import Path

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import SessionkitError
from sessionkit.git.process import run_in
from sessionkit.git.work_tree import WorkTree
from sessionkit.local.clone import git_name

_PLAIN_INDEX = ("core.sparseCheckout", "index.sparse", "core.splitIndex", "core.fsmonitor", "core.ignoreStat")
_BORROWED_FILES = ("shallow", "info/exclude", "info/attributes")


@contextlib.contextmanager
def scratch_folder() -> Iterator[str]:
    folder = os.path.realpath(tempfile.mkdtemp(prefix="sessionkit-"))
    try:
        yield folder
    finally:
        _remove(folder)


def check_out(source: WorkTree, commit: str, folder: str) -> list[tuple[WorkTree, WorkTree, str]]:
    """Fill the folder. Returns the source, the copy and the commit, for it and for each submodule."""
    copy = WorkTree(folder, os.path.join(folder, ".git"))
    hooks = run_in(source, "config", "--name-only", "--list", "-z").split("\0")
    off = [*_PLAIN_INDEX, *(f"{key[:-6]}.enabled" for key in hooks if _names_a_hook(key))]
    _borrow_history(source, copy, commit, off)
    settings = [f"core.hooksPath={os.path.join(copy.git_dir, 'hooks')}", *(f"{key}=false" for key in off)]
    # The source writes the files, since it has the filters and can fetch what a partial clone lacks.
    run_in(
        WorkTree(folder, source.git_dir),
        *(word for setting in settings for word in ("-c", git_name(setting))),
        *("read-tree", "--reset", "-u", "--no-recurse-submodules", commit),
        env={"GIT_INDEX_FILE": os.path.join(copy.git_dir, "index")},
    )
    made = [(source, copy, commit)]
    for path, inner, pinned in source.submodules(commit):
        if not run_in(inner, "rev-parse", "--quiet", "--verify", f"{pinned}^{{commit}}", fine=1):
            raise SessionkitError(
                f"The submodule {path} lacks commit {pinned[:12]}, so no command can run on it. Fetch it:",
                Cure("git submodule foreach --recursive git fetch"),
            )
        made += check_out(inner, pinned, os.path.join(folder, path))
    return made


def _names_a_hook(key: str) -> bool:
    return key.startswith("hook.") and key.endswith(".event")


def _borrow_history(source: WorkTree, copy: WorkTree, commit: str, off: list[str]) -> None:
    hashing, common = run_in(source, "rev-parse", "--show-object-format", "--git-common-dir")[:-1].split(
        "\n", 1
    )
    theirs, ours = Path(source.root, common), Path(copy.git_dir)
    for name in ("objects/info", "refs", "info", "hooks"):
        (ours / name).mkdir(parents=True)
    for name in _BORROWED_FILES:
        if (theirs / name).exists():
            shutil.copyfile(theirs / name, ours / name)
    # Written by hand, because `git init` and `git update-ref` would fire the user's global hooks.
    files = {
        "HEAD": f"{commit}\n",
        "objects/info/alternates": f"{_quoted(str(theirs / 'objects'))}\n",
        "packed-refs": run_in(source, "for-each-ref", "--format=%(objectname) %(refname)"),
        "config": _config(source, theirs, ours, hashing, off),
    }
    for name, text in files.items():
        (ours / name).write_bytes(os.fsencode(text))


def _config(source: WorkTree, theirs: Path, ours: Path, hashing: str, off: list[str]) -> str:
    settings = [
        ("include.path", str(theirs / "config")),
        ("core.repositoryFormatVersion", "1"),
        ("extensions.objectFormat", hashing),
        ("core.bare", "false"),
        ("lfs.storage", run_in(source, "config", "lfs.storage", fine=1).strip() or str(theirs / "lfs")),
        *((key, "false") for key in off),
    ]
    if run_in(source, "config", "core.hooksPath", fine=1):  # Set needlessly, it stops `pre-commit install`.
        settings.append(("core.hooksPath", str(ours / "hooks")))
    lines = []
    for key, value in settings:
        section, _, rest = key.partition(".")
        subsection, _, name = rest.rpartition(".")
        header = f"{section} {_quoted(subsection)}" if subsection else section
        lines.append(f"[{header}]\n\t{name} = {_quoted(value)}\n")
    return "".join(lines)


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def _remove(folder: str) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    # What is left is read-only, as Go's module cache is. Links are not followed: they lead to the work tree.
    for parent, folders, files in os.walk(folder):
        for path in (os.path.join(parent, name) for name in folders + (files if os.name == "nt" else [])):
            if not os.path.islink(path):
                with contextlib.suppress(OSError):
                    os.chmod(path, stat.S_IRWXU)
    shutil.rmtree(folder, ignore_errors=True)
