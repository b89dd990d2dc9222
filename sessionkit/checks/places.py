"""Where commands run so that they see exactly one commit: in the work tree, or in a temporary checkout."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from sessionkit.checks.ignored import has_ignored_folders, hidden_sources, lend_ignored
from sessionkit.checks.search_paths import led_to, other_copies, package_elsewhere
from sessionkit.discipline.cures import NO_COMMAND, Cure
from sessionkit.discipline.errors import SessionkitError
from sessionkit.git.checkout import check_out, check_out_again
from sessionkit.git.environment import users_environment
from sessionkit.git.repository import Repository
from sessionkit.git.work_tree import WorkTree, is_large
from sessionkit.local.turns import INSIDE, scratch_folder


class Place(Struct, frozen=True):
    tree: WorkTree
    env: dict[str, str]
    setup: str | None = None  # What is still to prepare it.
    caveat: str = ""  # What may explain a red result here.
    others: Sequence[str] = ()  # The roots of other copies of the project.
    is_checked_out: bool = True  # Whether the user's work tree is at the commit.


def is_ci() -> bool:
    return os.environ.get("CI", "").lower() not in ("", "0", "false")


def is_fit(tree: WorkTree, commit: str) -> bool:
    """Whether the work tree is that commit as a new clone would have it, apart from what everyone ignores."""
    return tree.is_exactly(commit) and not (
        tree.lfs_pointers() or hidden_sources(tree) or tree.differs_unseen()
    )


@contextlib.contextmanager
def in_place(repo: Repository, tree: WorkTree, setup: str | None) -> Iterator[Place]:
    """`setup` is only for a work tree that is in CI, or has no ignored folder yet."""
    env = _environment(repo)
    with contextlib.ExitStack() as stack:
        if others := other_copies(repo, env):
            env = led_to(repo.root, repo.root, others, env, stack.enter_context(scratch_folder(repo)))
        yield Place(
            tree, env, setup if setup and (is_ci() or not has_ignored_folders(tree)) else None, "", others
        )


@contextlib.contextmanager
def elsewhere(repo: Repository, tree: WorkTree, commit: str, setup: str | None) -> Iterator[Place]:
    """Without `setup`, the checkout borrows the work tree's ignored files."""
    is_kept = is_large(repo) and not is_ci()
    with scratch_folder(repo, is_kept=is_kept) as scratch:
        place = checked_out(repo, tree, commit, scratch, _environment(repo), setup, is_kept=is_kept)
        yield replace(place, is_checked_out=tree.head == commit)


def checked_out(
    repo: Repository,
    tree: WorkTree,
    commit: str,
    scratch: str,
    env: dict[str, str],
    setup: str | None = None,
    *,
    is_kept: bool = False,
) -> Place:
    """The same in a folder of the caller's, for programs that would get this environment."""
    try:
        return _temporary(repo, tree, commit, setup, scratch, env, is_kept)
    except OSError as error:
        raise SessionkitError(
            f"Could not make a temporary checkout in {scratch}: {error}. Make room there, or set TMPDIR."
        ) from error


def checkout_in(scratch: str, root: str) -> str:
    # Some tools take the project's name from its folder.
    return os.path.join(scratch, "checkout", os.path.basename(root) or "root")


def check_whole(place: Place, commit: str) -> None:
    """A command would pass on an empty folder, a pointer or another copy what it fails on the files."""
    tree = place.tree
    if found := package_elsewhere(tree.root, list(place.others)):
        raise SessionkitError(
            f"Node would take {found[0]} from {found[1]}, which is another copy of this project. "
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
    return {**users_environment(), "PWD": repo.root, INSIDE: repo.git_dir}


def _temporary(
    repo: Repository,
    tree: WorkTree,
    commit: str,
    setup: str | None,
    scratch: str,
    env: dict[str, str],
    is_kept: bool,
) -> Place:
    folder = checkout_in(scratch, tree.root)
    made = check_out_again(tree, commit, folder, scratch) if is_kept else check_out(tree, commit, folder)
    others = other_copies(repo, env)
    copy, env = made[0][1], led_to(folder, tree.root, others, env, scratch)
    caveat = _why_elsewhere(tree, commit)
    if setup:
        return Place(copy, env, setup, caveat)
    left = [path for source, inner, pinned in made for path in lend_ignored(source, inner, pinned)]
    lacking = f", without the build output in {', '.join(left)}" if left else ""
    if tree.ignored:
        caveat += f" It ran on borrowed ignored files{lacking}: the policy's `setup` can make them afresh."
    # Left to sync, `uv run` would install the checkout into the user's linked .venv.
    return Place(copy, {**env, "UV_NO_SYNC": "1"} if _has_venv(folder) else env, None, caveat, others)


def _why_elsewhere(tree: WorkTree, commit: str) -> str:
    lead = "This ran in a temporary checkout, because"
    if tree.is_bare or tree.head != commit:
        return f"{lead} {commit[:12]} is not checked out here."
    if loose := sorted({*tree.edited(commit), *tree.untracked()} - set(tree.unwatched)):
        others = f" and {len(loose) - 1:,} more are" if len(loose) > 1 else " is"
        return f"{lead} {loose[0]}{others} not committed. After `git stash -u` it runs in place."
    if hidden := hidden_sources(tree):
        return f"{lead} only your own settings ignore {hidden[0]}, which a new clone would lack."
    if tree.unwatched:
        return f"{lead} the work tree is sparse or has files that git does not watch."
    return f"{lead} the work tree could not be relied on to be that commit."


def _has_venv(folder: str) -> bool:
    return any(Path(folder).glob("*/pyvenv.cfg")) or any(Path(folder).glob("*/.venv/pyvenv.cfg"))
