"""Says where the user's work tree stands and what is uncommitted in it, and stores its files as blobs."""

import contextlib
import hashlib
import os
import shutil
import tempfile
from typing import Literal, NamedTuple

from sessionkit.discipline.layout import HOME, STREAMS
from sessionkit.git.inspection import WorkTree
from sessionkit.git.process import (
    WITH_PATTERNS,
    as_lines,
    as_nul_separated,
    attempt,
    nul_separated,
    run,
    run_for_text,
)
from sessionkit.git.repository import Repository
from sessionkit.git.trees import entries_of
from sessionkit.local.clone import git_name

# How many fields come before the path in `git status --porcelain=v2`: changed, unmerged and untracked.
_FIELDS_BEFORE_PATH = {"1": 8, "u": 10, "?": 1}
_NOT_IGNORED = 1  # The exit status of `git check-ignore`.
_MOST_PATHS = 300  # What any command line holds.
_LARGE_INDEX_BYTES = 1_000_000  # Some thousands of files.
_MOST_HASHED_BYTES = 2**20


class Status(NamedTuple):
    """Where the checked-out branch stands. `ahead` and `behind` count commits against its upstream."""

    upstream: str | None
    ahead: int
    behind: int
    uncommitted: tuple[str, ...]  # An untracked folder is one path.


def status_of(repo: Repository) -> Status:
    """Return what `git status` says. In a very large work tree, uncommitted records are left out."""
    options = ("--porcelain=v2", "-z", "--branch", "--ahead-behind", "--no-renames")
    listing = run(repo, "status", *options, "--untracked-files=normal", "--", *paths_outside_records(repo))
    headers, paths = {}, []
    for entry in nul_separated(listing):
        kind, _, rest = entry.partition(" ")
        if kind == "#":
            name, _, value = rest.partition(" ")
            headers[name] = value
        elif kind in _FIELDS_BEFORE_PATH:
            paths.append(entry.split(" ", _FIELDS_BEFORE_PATH[kind])[-1])
    if "branch.ab" not in headers:  # There is no upstream, or it is gone.
        return Status(None, 0, 0, tuple(paths))
    ahead, behind = headers["branch.ab"].split()  # As in "+2 -1".
    return Status(headers.get("branch.upstream"), abs(int(ahead)), abs(int(behind)), tuple(paths))


def uncommitted_paths(
    repo: Repository, untracked: Literal["no", "normal", "all"], under: tuple[str, ...] = ()
) -> list[str]:
    """Return the paths that `git status` lists: all, or those at or below `under`.

    `untracked` is as for `git status --untracked-files`.
    """
    options = ("--porcelain", "-z", "--no-renames", f"--untracked-files={untracked}")
    entries = nul_separated(run(repo, "status", *options, "--", *under))
    return [entry[3:] for entry in entries]  # Two letters of state and a space come first.


def present_files(repo: Repository) -> list[str]:
    """Return every file that is tracked, or is new and not ignored."""
    return nul_separated(run(repo, "ls-files", "-z", "--cached", "--others", "--exclude-standard"))


def unstaged_files(repo: Repository, folder: str) -> list[str]:
    """Return the folder's files that differ from the index: edited, removed, or new and not ignored."""
    listing = run(repo, "ls-files", "-z", "--modified", "--others", "--exclude-standard", "--", folder)
    return list(dict.fromkeys(nul_separated(listing)))


def untracked_among(repo: Repository, *paths: str) -> list[str]:
    """Return the untracked files at or below these paths, ignored ones too."""
    return nul_separated(run(repo, "ls-files", "-z", "--others", "--", *paths))


def is_unignored(repo: Repository, path: str) -> bool:
    """Return whether git says that it does not ignore the path. If git cannot tell, that is False."""
    # check-ignore rejects the literal pathspecs that our plumbing asks for.
    return attempt(repo, "check-ignore", "--quiet", path, env=WITH_PATTERNS).returncode == _NOT_IGNORED


def store_files(repo: Repository, paths: list[str]) -> list[str]:
    """Store each file as it is, with no filter, and return the blobs' ids. No path may hold a newline."""
    options = ("-w", "--no-filters", "--stdin-paths")
    return run_for_text(repo, "hash-object", *options, stdin=as_lines(paths)).split()


def store_content(repo: Repository, content: bytes) -> str:
    """Store the bytes as a blob, and return its id."""
    return run_for_text(repo, "hash-object", "-w", "--no-filters", "--stdin", stdin=content)


def versions_as_committed(repo: Repository, paths: list[str]) -> dict[str, str]:
    """Return the version that each file would have if it were committed now, after git's filters.

    The files are staged in a copy of the index, so that the user's is left alone.
    """
    with tempfile.TemporaryDirectory() as folder:
        env = {"GIT_INDEX_FILE": shutil.copy2(os.path.join(repo.git_dir, "index"), folder)}
        args = ("-c", "core.safecrlf=false", "update-index", "--add", "-z", "--stdin")
        run(repo, *args, stdin=as_nul_separated(paths), env=env)
        entries = nul_separated(run(repo, "ls-files", "-z", "--stage", env=env))
    wanted, versions = set(paths), {}
    for entry in entries:
        version_and_stage, _, path = entry.partition("\t")
        if path in wanted:
            versions[path] = version_and_stage.rpartition(" ")[0]
    return versions


def is_large(repo: Repository) -> bool:
    """Return whether the work tree has some thousands of files or more, going by the size of its index."""
    index = os.path.join(repo.git_dir, "index")
    return os.path.exists(index) and os.path.getsize(index) > _LARGE_INDEX_BYTES


def paths_outside_records(repo: Repository) -> tuple[str, ...]:
    """Return paths that cover all of a very large work tree but its records, which may be most of its files.

    For any other work tree it returns none, which to git means everything. Git walks into a folder that a
    pathspec only excludes, so everything else is named instead.
    """
    if not is_large(repo):
        return ()
    paths = {*entries_of(repo, "HEAD"), *entries_of(repo, "HEAD", HOME)}
    paths.update(git_name(name) for name in os.listdir(repo.root))
    with contextlib.suppress(OSError):
        paths.update(f"{HOME}/{git_name(name)}" for name in os.listdir(repo.file(HOME)))
    paths -= {".git", HOME, STREAMS}
    return tuple(paths) if len(paths) <= _MOST_PATHS else ()


def work_tree_of(repo: Repository) -> WorkTree:
    """Return the repository's work tree as it is now, to be inspected before commands run in it."""
    tree = WorkTree(repo.root, repo.git_dir, repo.is_bare, paths_outside_records(repo))
    tree.head = repo.commit("HEAD") or ""  # The open reader knows it, which saves starting git.
    return tree


def work_tree_digest(repo: Repository) -> str:
    """Return a digest that changes when HEAD does, or any file that is not ignored."""
    digest = hashlib.sha256((repo.commit("HEAD") or "").encode())
    for path in uncommitted_paths(repo, "all", paths_outside_records(repo)):
        digest.update(ascii(path).encode())
        with contextlib.suppress(OSError):
            digest.update(content_mark(repo.file(path)))
    return digest.hexdigest()


def content_mark(path: str) -> bytes:
    """Return bytes that change when what is at this path of the system does. Raises OSError if nothing is.

    A small file is read. For a large one, its size and time stand in.
    """
    status = os.lstat(path)
    if os.path.isdir(path) and not os.path.islink(path):  # A submodule, or a repository of its own.
        return (
            work_tree_digest(Repository(path)).encode() if os.path.exists(os.path.join(path, ".git")) else b""
        )
    if not os.path.isfile(path) or status.st_size > _MOST_HASHED_BYTES:
        return f"{status.st_size} {status.st_mtime_ns}".encode()
    with open(path, "rb") as file:
        return f"{status.st_mode} {status.st_size} ".encode() + file.read()
