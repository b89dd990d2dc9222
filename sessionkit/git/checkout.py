"""Writes a commit's files into a temporary folder, and puts them back after a command has changed them.

The checkout is a repository of its own, and no linked work tree. So a `setup` that installs hooks or sets
configuration leaves the real repository alone, and a crash leaves nothing registered there. Its git directory
is written by hand, and borrows from that of the *source*:

    objects/info/alternates    leads to the source's objects, so none is copied
    packed-refs                is a copy of the source's refs, so that `git describe` works
    config                     includes the source's, and then turns off hooks and sparse checkouts
    shallow, info/             are copies
    git-crypt/ and the like    are links, since a filter may keep its keys there
"""

import contextlib
import os
import re
import shutil
from pathlib import Path
from typing import NamedTuple

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import GitError, SessionkitError
from sessionkit.git.config import keys_and_values
from sessionkit.git.inspection import WorkTree, path_list
from sessionkit.git.process import config_options
from sessionkit.local.clone import git_name, system_name
from sessionkit.local.files import remove
from sessionkit.local.turns import remove_folder

# With any of these on, the checkout would lack files, or git would not look at them all.
INDEX_SHORTCUTS = (
    "core.sparseCheckout",
    "index.sparse",
    "core.splitIndex",
    "core.fsmonitor",
    "core.ignoreStat",
)
# How the folders of a git directory begin that are known not to be a filter's.
_UNLINKED_FOLDERS = (
    *("objects", "ref", "logs", "info", "hooks", "worktrees", "modules", "branches", "remotes"),
    *("rebase", "sequencer", "rr-cache", "fsmonitor", "lfs", "sessionkit"),
)
_LARGE_STORES = ("annex", "svn", "media")  # These folders of a git directory are too large to copy.
_COPIED_FILES = ("shallow", "info/exclude", "info/attributes")
_REFUSE_TO_PUSH = b"#!/bin/sh\necho 'This checkout is temporary. Nothing is pushed from it.' >&2\nexit 1\n"


class Copy(NamedTuple):
    """The checkout `tree` of a commit, and the work tree or submodule that it borrows from."""

    source: WorkTree
    tree: WorkTree
    commit: str


def check_out(source: WorkTree, commit: str, folder: str, earlier_index: Path | None = None) -> list[Copy]:
    """Fill the folder with the commit's files. Return that copy, followed by one for each submodule.

    `earlier_index` is the index of what the folder was last filled with, if it still holds that. Raises
    SessionkitError if a filter fails, or a submodule lacks its commit.
    """
    tree = WorkTree(folder, os.path.join(folder, ".git"))
    settings = dict(keys_and_values(source.git_list("config", "--list", "-z")))
    _write_git_directory(source, tree, commit, settings)
    _write_files(source, tree, commit, settings, earlier_index)
    tree.head = commit
    copies = [Copy(source, tree, commit)]
    for path, submodule, pinned in source.submodules(commit):
        if not submodule.git(
            "rev-parse", "--quiet", "--verify", f"{pinned}^{{commit}}", may_find_nothing=True
        ):
            raise SessionkitError(
                f"The submodule {path} lacks commit {pinned[:12]}, so no command can run on it. Fetch it:",
                Cure("git submodule foreach --recursive git fetch"),
            )
        copies += check_out(submodule, pinned, os.path.join(folder, path))
    return copies


def check_out_again(source: WorkTree, commit: str, folder: str, scratch: str) -> list[Copy]:
    """Do as `check_out`, but where the folder still holds an earlier checkout, write only what differs.

    For that it keeps two files in `scratch`: the checkout's index, and a stamp that says how it was made.
    """
    index, stamp = Path(scratch, "index"), Path(scratch, "stamp")
    settings = source.git("config", "--get-regexp", r"^(core|filter|lfs)\.", may_find_nothing=True)
    attributes = Path(
        source.root, source.git("rev-parse", "--git-path", "info/attributes").removesuffix("\n")
    )
    conditions = ascii((settings, attributes.read_bytes() if attributes.is_file() else False))
    copies = None
    with contextlib.suppress(GitError, OSError):
        earlier_commit, _, earlier_conditions = stamp.read_text().partition(" ")
        stamp.unlink()  # From here on, a crash leaves a folder that is not to be trusted.
        if earlier_conditions == conditions and _are_checked_out_alike(source, earlier_commit, commit):
            remove_folder(os.path.join(folder, ".git"))
            copies = check_out(source, commit, folder, index)
    if copies is None:
        remove_folder(folder)
        copies = check_out(source, commit, folder)
    has_submodules = len(copies) > 1
    # Any but LFS may give something new each time.
    has_filter = re.search(r"(?m)^filter\.(?!lfs\.)", settings)
    if not has_submodules and not has_filter:
        shutil.copy2(os.path.join(folder, ".git", "index"), index)
        stamp.write_text(f"{commit} {conditions}")
    return copies


def move_checkout(source: WorkTree, checkout: WorkTree, commit: str) -> None:
    """Give a checkout another commit's files, also where a command has changed one. Submodules stay."""
    settings = dict(keys_and_values(source.git_list("config", "--list", "-z")))
    _write_files(source, checkout, commit, settings, earlier_index=None)
    Path(checkout.git_dir, "HEAD").write_text(f"{commit}\n")
    checkout.head = commit


def lend_branch(copy: WorkTree, branch: str, commit: str) -> None:
    """Put a checkout on a branch of its own, and cut the ways by which its user could harm the source."""
    git_dir, ref = Path(copy.git_dir), os.fsencode(system_name(f"refs/heads/{branch}"))
    (git_dir / "HEAD").write_bytes(b"ref: %s\n" % ref)
    others = [
        line
        for line in (git_dir / "packed-refs").read_bytes().splitlines(keepends=True)
        if not line.endswith((b" %s\n" % ref, b" refs/stash\n"))
    ]
    (git_dir / "packed-refs").write_bytes(b"".join([*others, b"%s %s\n" % (commit.encode(), ref)]))
    for link in filter(Path.is_symlink, git_dir.iterdir()):
        original = link.resolve()
        link.unlink()
        if original.name not in _LARGE_STORES:
            shutil.copytree(original, link, symlinks=True)
    hook = git_dir / "hooks" / "pre-push"
    hook.write_bytes(_REFUSE_TO_PUSH)
    hook.chmod(0o755)
    with (git_dir / "config").open("a") as config:  # This holds under --no-verify too.
        config.write('[url "/nothing-is-pushed-from-here/"]\n\tpushInsteadOf = ""\n')


def put_back(checkout: WorkTree, touched: list[str], added: list[str]) -> None:
    """Undo what a command did to a checkout: remove the `added` files, and write the `touched` ones anew."""
    for path in (*added, *touched):
        _remove_with_empty_parents(os.path.join(checkout.root, path))
    for tree, prefix in checkout.with_submodules:
        touched_here = {path.removeprefix(prefix) for path in touched if path.startswith(prefix)}
        if touched_here:
            tree.git("read-tree", tree.head)  # The command may have staged its edits.
            listing = path_list(touched_here.intersection(tree.tracked))
            tree.git("checkout-index", "-u", "-z", "--stdin", stdin=listing)


def _write_git_directory(source: WorkTree, tree: WorkTree, commit: str, settings: dict[str, str]) -> None:
    """Write it by hand, because `git init` and `git update-ref` would fire the user's global hooks."""
    answer = source.git("rev-parse", "--show-object-format", "--git-common-dir").removesuffix("\n")
    object_format, _, common_dir = answer.partition("\n")
    source_dir, git_dir = Path(source.root, common_dir), Path(tree.git_dir)
    for name in ("objects/info", "refs", "info", "hooks"):
        (git_dir / name).mkdir(parents=True)
    for name in _COPIED_FILES:
        if (source_dir / name).exists():
            shutil.copyfile(source_dir / name, git_dir / name)
    for entry in source_dir.iterdir():
        if entry.is_dir() and not entry.name.startswith(_UNLINKED_FOLDERS):
            with contextlib.suppress(OSError):
                (git_dir / entry.name).symlink_to(entry.resolve(), target_is_directory=True)
    files = {
        "HEAD": f"{commit}\n",
        "objects/info/alternates": f"{_quoted(str(source_dir / 'objects'))}\n",
        "packed-refs": source.git("for-each-ref", "--format=%(objectname) %(refname)"),
        "config": _config_text(source_dir, git_dir, object_format, settings),
    }
    for name, text in files.items():
        (git_dir / name).write_bytes(os.fsencode(text))


def _config_text(source_dir: Path, git_dir: Path, object_format: str, settings: dict[str, str]) -> str:
    """Return the checkout's configuration file. `settings` are those of the source."""
    values = {
        "include.path": str(source_dir / "config"),
        "core.repositoryFormatVersion": "1",
        "extensions.objectFormat": object_format,
        "core.bare": "false",
        "lfs.storage": settings.get("lfs.storage", "").strip() or str(source_dir / "lfs"),
        **dict.fromkeys(_keys_to_turn_off(settings), "false"),
    }
    if "core.hookspath" in settings:  # Set needlessly, it stops `pre-commit install`.
        values["core.hooksPath"] = str(git_dir / "hooks")
    text = ""
    for key, value in values.items():
        section, _, rest = key.partition(".")
        subsection, _, name = rest.rpartition(".")
        header = f"{section} {_quoted(subsection)}" if subsection else section
        text += f"[{header}]\n\t{name} = {_quoted(value)}\n"
    return text


def _write_files(
    source: WorkTree, tree: WorkTree, commit: str, settings: dict[str, str], earlier_index: Path | None
) -> None:
    index = os.path.join(tree.git_dir, "index")
    overrides = [f"core.hooksPath={os.path.join(tree.git_dir, 'hooks')}"]
    overrides += [f"{key}=false" for key in _keys_to_turn_off(settings)]
    if earlier_index:
        # So that git sees every change that a command made to a file, whatever the user has set.
        overrides += ["core.trustCtime=true", "core.checkStat=default"]
        if os.name != "nt":
            overrides.append("core.fileMode=true")
        shutil.copy2(earlier_index, index)
        tree.git("clean", "-qffdx")
    # With the source's git directory, which has the filters and can fetch what a partial clone lacks.
    writer = WorkTree(tree.root, source.git_dir)

    def write(*, filters_must_work: bool) -> None:
        required = [f"{section}.required={filters_must_work}" for section in _two_way_filters(settings)]
        options = config_options(*map(git_name, overrides + required))
        env = {"GIT_INDEX_FILE": index, "GIT_LFS_SKIP_SMUDGE": "0"}
        writer.git(*options, "read-tree", "--reset", "-u", "--no-recurse-submodules", commit, env=env)

    try:
        write(filters_must_work=True)
    except GitError:  # A filter may be a script of the project's own, which was not there yet.
        remove(index)
        write(filters_must_work=False)
        remove(index)
        write(filters_must_work=True)


def _keys_to_turn_off(settings: dict[str, str]) -> list[str]:
    hooks = (
        key.removesuffix(".event") for key in settings if key.startswith("hook.") and key.endswith(".event")
    )
    return [*INDEX_SHORTCUTS, *(f"{hook}.enabled" for hook in hooks)]


def _two_way_filters(settings: dict[str, str]) -> list[str]:
    """Return the section, such as `filter.lfs`, of each filter that both cleans and smudges."""
    sections = {key.rpartition(".")[0] for key in settings if key.startswith("filter.")}
    return [
        section
        for section in sections
        if f"{section}.process" in settings
        or (f"{section}.smudge" in settings and f"{section}.clean" in settings)
    ]


def _are_checked_out_alike(source: WorkTree, commit: str, other: str) -> bool:
    """Return whether two commits have the same attributes and submodules."""
    return not source.git("diff-tree", "-r", commit, other, "--", ":(glob)**/.gitattributes", ".gitmodules")


def _remove_with_empty_parents(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path)
    else:
        remove(path)
    with contextlib.suppress(OSError):
        os.removedirs(os.path.dirname(path))


def _quoted(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{escaped}"'
