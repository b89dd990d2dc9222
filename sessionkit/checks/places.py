"""Prepares the place where commands run: the user's work tree, or a temporary checkout of a commit.

A command needs more than the commit's files: it needs its dependencies too. Where they come from:

    place                 with a `setup` in the policy                      with none
    the work tree         `setup` runs in CI or a fresh clone, else not     what is there
    temporary checkout    `setup` runs, with just what `borrow` names       borrowed ignored files (`ignored`)

In either place, search paths that name another copy of the project are redirected (`search_paths`).
"""

import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from sessionkit.checks.ignored import Borrow, has_ignored_folders, hidden_sources, lend_borrowed, lend_ignored
from sessionkit.checks.search_paths import other_copies, package_elsewhere, redirected_environment
from sessionkit.discipline.cures import NO_COMMAND, Cure
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.wording import some_of
from sessionkit.git.checkout import Copy, check_out, check_out_again
from sessionkit.git.environment import users_environment
from sessionkit.git.inspection import WorkTree
from sessionkit.git.repository import Repository
from sessionkit.git.work_tree import is_large
from sessionkit.local.turns import TURN_VARIABLE, scratch_folder

_MOST_NAMED_PATHS = 5


class Place(Struct, frozen=True):
    """A work tree in which commands can run, and the environment that they get there."""

    tree: WorkTree
    env: dict[str, str]
    setup: str | None = None  # A command that must run first.
    caveat: str = ""  # Sentences that may explain a red result here.
    lacks: str = ""  # The part of those that says which ignored files were left out.
    # The roots of the project's other copies. No package may come from them.
    other_copies: Sequence[str] = ()
    is_checked_out: bool = True  # Whether the user's work tree is at the commit.


def is_ci() -> bool:
    return os.environ.get("CI", "").lower() not in ("", "0", "false")


def can_run_in_place(tree: WorkTree, commit: str, borrow: Borrow) -> bool:
    """Return whether the work tree is that commit as a new clone would have it, but for what may be lent."""
    return (
        tree.is_exactly(commit)
        and not tree.lfs_pointers()
        and not hidden_sources(tree, _all_in_ci(borrow))
        and not tree.differs_unseen()
    )


@contextlib.contextmanager
def in_place(repo: Repository, tree: WorkTree, setup: str | None) -> Iterator[Place]:
    """Give the user's work tree as a place. It gets `setup` only in CI, or with no ignored folder yet."""
    env = _environment(repo)
    others = other_copies(repo, env)
    if setup and not is_ci() and has_ignored_folders(tree):
        setup = None
    with contextlib.ExitStack() as stack:
        if others:
            scratch = stack.enter_context(scratch_folder(repo))
            env = redirected_environment(env, repo.root, repo.root, others, scratch)
        yield Place(tree, env, setup, other_copies=others)


@contextlib.contextmanager
def in_checkout(
    repo: Repository, tree: WorkTree, commit: str, setup: str | None, borrow: Borrow
) -> Iterator[Place]:
    """Give a temporary checkout of the commit as a place. A large repository keeps it for the next time."""
    is_kept = is_large(repo) and not is_ci()
    to_lend = borrow if setup else _all_in_ci(borrow)
    with scratch_folder(repo, is_kept=is_kept) as scratch:
        place = checked_out(repo, tree, commit, scratch, _environment(repo), setup, to_lend, is_kept=is_kept)
        yield replace(place, is_checked_out=tree.head == commit)


def checked_out(
    repo: Repository,
    tree: WorkTree,
    commit: str,
    scratch: str,
    env: dict[str, str],
    setup: str | None = None,
    borrow: Borrow = None,
    *,
    is_kept: bool = False,
    lends_copies: bool = False,
) -> Place:
    """Check the commit out inside the caller's folder `scratch`, and return it as a place.

    `tree` is the user's work tree, and `env` the environment that programs would get there. With `is_kept`,
    the folder may hold an earlier checkout to start from. `lends_copies` is as for `lend_ignored`. Raises
    SessionkitError if it cannot be written.
    """
    folder = checkout_in(scratch, tree.root)
    try:
        copies = (
            check_out_again(tree, commit, folder, scratch) if is_kept else check_out(tree, commit, folder)
        )
        others = other_copies(repo, env)
        env = redirected_environment(env, folder, tree.root, others, scratch)
        place = Place(copies[0].tree, env, setup, caveat=_why_not_in_place(tree, commit, borrow))
        if setup:
            for copy in copies:
                lend_borrowed(copy.source, copy.tree, copy.commit, borrow)
            return place
        return _with_borrowed_files(replace(place, other_copies=others), copies, borrow, lends_copies)
    except OSError as error:
        raise SessionkitError(
            f"Could not make a temporary checkout in {scratch}: {error}. Make room there, or set TMPDIR."
        ) from error


def checkout_in(scratch: str, root: str) -> str:
    """Return where in the folder `scratch` the checkout for the work tree at `root` goes."""
    # Some tools take the project's name from its folder.
    return os.path.join(scratch, "checkout", os.path.basename(root) or "root")


def check_whole(place: Place, commit: str) -> None:
    """Raise SessionkitError if a command would not see the whole commit here.

    It could pass on another copy's package, an empty submodule or an LFS pointer, and fail on the real files.
    """
    tree = place.tree
    if stray := package_elsewhere(tree.root, place.other_copies):
        package, other_copy = stray
        raise SessionkitError(
            f"Node would take {package} from {other_copy}, which is another copy of this project. "
            "Give this one a node_modules of its own, for example with:",
            Cure("rm -f node_modules").then(Cure("npm install")),
        )
    switch = NO_COMMAND if place.is_checked_out else Cure("git switch --detach", commit[:12])
    if missing := tree.missing_submodules(commit):
        raise SessionkitError(
            f"The submodule {missing[0]} is not checked out, so no command can see the whole commit. "
            "If none needs it, give it `update = none` in .gitmodules. Otherwise:",
            switch.then(Cure("git submodule update --init --recursive")),
        )
    if pointers := tree.lfs_pointers():
        raise SessionkitError(
            f"{pointers[0]} is only a Git LFS pointer here, so no command can see the whole commit. Get it:",
            switch.then(Cure("git lfs install --skip-repo")).then(Cure("git lfs pull --exclude", "")),
        )


def _environment(repo: Repository) -> dict[str, str]:
    # Without CI, some test runners wait for changes, and others write the snapshots that they lack.
    return {**users_environment(), "CI": "true", "PWD": repo.root, TURN_VARIABLE: repo.git_dir}


def _all_in_ci(borrow: Borrow) -> Borrow:
    """Return what to lend. In CI, an ignored file is what the job's earlier steps made from the commit."""
    return None if is_ci() else borrow


def _with_borrowed_files(place: Place, copies: list[Copy], borrow: Borrow, lends_copies: bool) -> Place:
    """Lend the checkout and its submodules the user's ignored files, and say which were left out."""
    left_out = [
        path
        for copy in copies
        for path in lend_ignored(copy.source, copy.tree, copy.commit, borrow, lends_copies=lends_copies)
    ]
    if left_out:
        lacks = (
            f"It ran without {some_of(left_out, _MOST_NAMED_PATHS)}, which git ignores. "
            "The policy's `borrow` can lend that, and its `setup` can make it afresh."
        )
        place = replace(place, caveat=f"{place.caveat} {lacks}", lacks=lacks)
    if _has_venv(place.tree.root):
        # Left to sync, `uv run` would install the checkout into the user's linked .venv.
        place = replace(place, env={**place.env, "UV_NO_SYNC": "1"})
    return place


def _why_not_in_place(tree: WorkTree, commit: str, borrow: Borrow) -> str:
    lead = "This ran in a temporary checkout, because"
    if tree.is_bare or tree.head != commit:
        return f"{lead} {commit[:12]} is not checked out here."
    if uncommitted := sorted({*tree.edited(commit), *tree.untracked()} - set(tree.unwatched)):
        first, *more = uncommitted
        subject = f"{first} and {len(more):,} more are" if more else f"{first} is"
        return f"{lead} {subject} not committed. After `git stash -u` it runs in place."
    if hidden := hidden_sources(tree, borrow):
        return f"{lead} a new clone would lack {hidden[0]}."
    if tree.unwatched:
        return f"{lead} the work tree is sparse or has files that git does not watch."
    return f"{lead} the work tree could not be relied on to be that commit."


def _has_venv(folder: str) -> bool:
    return any(Path(folder).glob("*/pyvenv.cfg")) or any(Path(folder).glob("*/.venv/pyvenv.cfg"))
