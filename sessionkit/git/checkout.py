"""A commit's files in a temporary folder.

It is a repository of its own that borrows objects, not a linked work tree. So a `setup` that installs hooks
or sets configuration leaves the real repository alone, and a crash leaves nothing registered there.
"""

import contextlib
import os
import re
import shutil
from pathlib import Path

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import GitError, SessionkitError
from sessionkit.git.process import run_in
from sessionkit.git.work_tree import WorkTree
from sessionkit.local.clone import git_name, system_name
from sessionkit.local.files import remove
from sessionkit.local.turns import remove_folder

_PLAIN_INDEX = ("core.sparseCheckout", "index.sparse", "core.splitIndex", "core.fsmonitor", "core.ignoreStat")
_NOT_A_FILTERS = (
    *("objects", "ref", "logs", "info", "hooks", "worktrees", "modules", "branches", "remotes"),
    *("rebase", "sequencer", "rr-cache", "fsmonitor", "lfs", "sessionkit"),
)
_BORROWED_FILES = ("shallow", "info/exclude", "info/attributes")


# So that git sees every change that a command made to a file, whatever the user has set.
_WATCHFUL = ("core.trustCtime=true", "core.checkStat=default", *["core.fileMode=true"] * (os.name != "nt"))
_Made = list[tuple[WorkTree, WorkTree, str]]


def check_out_again(source: WorkTree, commit: str, folder: str, scratch: str) -> _Made:
    """As `check_out`. Where `scratch` still holds an earlier checkout, only what differs is written."""
    index, stamp, made = Path(scratch, "index"), Path(scratch, "stamp"), None
    rules = Path(source.root, run_in(source, "rev-parse", "--git-path", "info/attributes")[:-1])
    settings = run_in(source, "config", "--get-regexp", r"^(core|filter|lfs)\.", fine=1)
    shape = ascii((settings, rules.is_file() and rules.read_bytes()))
    with contextlib.suppress(GitError, OSError):
        before, _, same = stamp.read_text().partition(" ")
        stamp.unlink()
        shaping = (":(glob)**/.gitattributes", ".gitmodules")
        if same == shape and not run_in(source, "diff-tree", "-r", before, commit, "--", *shaping):
            remove_folder(os.path.join(folder, ".git"))
            made = check_out(source, commit, folder, index)
    if made is None:
        remove_folder(folder)
        made = check_out(source, commit, folder)
    # Another filter may give something else each time.
    if len(made) == 1 and not re.search(r"(?m)^filter\.(?!lfs\.)", settings):
        shutil.copy2(os.path.join(folder, ".git", "index"), index)
        stamp.write_text(f"{commit} {shape}")
    return made


def check_out(source: WorkTree, commit: str, folder: str, earlier: Path | None = None) -> _Made:
    """Fill the folder. Returns the source, the copy and the commit, for it and for each submodule.

    `earlier` is the index of what the folder was last filled with.
    """
    copy = WorkTree(folder, os.path.join(folder, ".git"))
    keys = run_in(source, "config", "--name-only", "--list", "-z").split("\0")
    off = [*_PLAIN_INDEX, *(f"{key[:-6]}.enabled" for key in keys if _names_a_hook(key))]
    _borrow_history(source, copy, commit, off)
    settings = [f"core.hooksPath={os.path.join(copy.git_dir, 'hooks')}", *(f"{key}=false" for key in off)]
    index = os.path.join(copy.git_dir, "index")
    if earlier:
        settings += _WATCHFUL
        shutil.copy2(earlier, index)
        run_in(copy, "clean", "-qffdx")
    named = {key.rpartition(".")[0] for key in keys if key.startswith("filter.")}
    filters = [
        each for each in named if f"{each}.process" in keys or {f"{each}.smudge", f"{each}.clean"} <= {*keys}
    ]

    def write(is_strict: bool) -> None:
        """The source does it, since it has the filters and can fetch what a partial clone lacks."""
        required = [f"{each}.required={is_strict}" for each in filters]
        run_in(
            WorkTree(folder, source.git_dir),
            *(word for setting in (*settings, *required) for word in ("-c", git_name(setting))),
            *("read-tree", "--reset", "-u", "--no-recurse-submodules", commit),
            env={"GIT_INDEX_FILE": index, "GIT_LFS_SKIP_SMUDGE": "0"},
        )

    try:
        write(is_strict=True)
    except GitError:  # A filter may be a script of the project's own, which was not there yet.
        for is_strict in (False, True):
            remove(index)
            write(is_strict)
    copy.head, made = commit, [(source, copy, commit)]
    for path, inner, pinned in source.submodules(commit):
        if not run_in(inner, "rev-parse", "--quiet", "--verify", f"{pinned}^{{commit}}", fine=1):
            raise SessionkitError(
                f"The submodule {path} lacks commit {pinned[:12]}, so no command can run on it. Fetch it:",
                Cure("git submodule foreach --recursive git fetch"),
            )
        made += check_out(inner, pinned, os.path.join(folder, path))
    return made


def lend_branch(copy: WorkTree, branch: str) -> None:
    """Put the copy on its own twin of the branch that it was made from. It cannot push."""
    Path(copy.git_dir, "HEAD").write_bytes(os.fsencode(system_name(f"ref: refs/heads/{branch}\n")))
    hook = Path(copy.git_dir, "hooks", "pre-push")
    hook.write_bytes(
        b"#!/bin/sh\necho 'This checkout is temporary. Nothing is pushed from it.' >&2\nexit 1\n"
    )
    hook.chmod(0o755)


def put_back(copy: WorkTree, touched: list[str], added: list[str]) -> None:
    for path in (os.path.join(copy.root, each) for each in (*added, *touched)):
        shutil.rmtree(path) if os.path.isdir(path) and not os.path.islink(path) else remove(path)
        with contextlib.suppress(OSError):
            os.removedirs(os.path.dirname(path))
    for tree, prefix in copy.with_submodules:
        if any(path.startswith(prefix) for path in touched):
            # From the commit, since the command may have staged its edits.
            own = (
                path.removeprefix(prefix) for path in set(touched) & {prefix + each for each in tree.tracked}
            )
            run_in(tree, "read-tree", tree.head)
            run_in(
                tree,
                "checkout-index",
                "-u",
                "-z",
                "--stdin",
                stdin=os.fsencode("".join(f"{p}\0" for p in own)),
            )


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
    for entry in theirs.iterdir():  # Where a filter such as git-crypt keeps its keys.
        if entry.is_dir() and not entry.name.startswith(_NOT_A_FILTERS):
            with contextlib.suppress(OSError):
                (ours / entry.name).symlink_to(entry.resolve(), target_is_directory=True)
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
