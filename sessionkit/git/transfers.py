"""This module moves work between the user's repository and a checkout that was made from it.

No function here lets a ref, a setting or a hook of the checkout come along.
"""

import os
import re
from collections.abc import Collection, Sequence

from sessionkit.discipline.errors import GitError
from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.git.checkout import INDEX_SHORTCUTS
from sessionkit.git.commits import commit_tree, tree_with
from sessionkit.git.history import Commit
from sessionkit.git.index import wait_for_index
from sessionkit.git.inspection import WorkTree
from sessionkit.git.process import as_lines, config_options, decode, run, start
from sessionkit.git.repository import Repository
from sessionkit.git.trees import differences, versions_at

_ONLY_FAST_FORWARD = ("--ff-only", "--no-autostash", "--no-overwrite-ignore", "--no-verify-signatures")


def copy_commits(source: Repository, target: Repository, head: str, known: str) -> None:
    """Give the target all that the commit `head` has, beyond what the commit `known` does."""
    revisions = as_lines([head, f"^{known}"])
    pack = run(source, "pack-objects", "--quiet", "--revs", "--local", "--stdout", stdin=revisions)
    run(target, "unpack-objects", "-q", stdin=pack)


def edits_in_folder(repo: Repository, folder: str, commit: str, index: str) -> list[Fingerprint]:
    """Store the files of a folder that are not ignored, and return how they differ from the commit.

    The folder's own git directory is not used. `index` is a file that git may keep their times in.
    """
    tree, env = WorkTree(folder, repo.git_dir), {"GIT_INDEX_FILE": index}
    options = config_options("core.safecrlf=false", *(f"{key}=false" for key in INDEX_SHORTCUTS))
    tree.git(*options, "read-tree", "--reset", commit, env=env)
    tree.git(*options, "add", "--all", "--ignore-errors", env=env, may_find_nothing=True)
    return differences(repo, commit, tree.git(*options, "write-tree", "--missing-ok", env=env).strip())


def apply_uncommitted(checkout: WorkTree, commit: str) -> None:
    """Make the commit's edits in a checkout, and leave them unstaged. A conflict is marked in its file."""
    checkout.git("cherry-pick", "--no-commit", commit, may_find_nothing=True)
    checkout.git("reset", "--quiet")


def without_paths(repo: Repository, base: str, commits: Sequence[Commit], paths: Collection[str]) -> str:
    """Return the last of the commits, made again so that the paths stay as `base` has them.

    `commits` come oldest first. One that needs no change keeps its id, and one that has nothing left goes.
    """
    kept = versions_at(repo, base, paths)
    remade: dict[str, str] = {}
    head = base
    for commit in commits:
        parents = tuple(remade.get(parent, parent) for parent in commit.parents)
        if parents == commit.parents and versions_at(repo, commit.id, paths) == kept:
            head = commit.id
            continue
        tree = tree_with(repo, commit.id, kept)
        is_empty = len(parents) == 1 and tree == repo.object_id(f"{parents[0]}^{{tree}}")
        head = remade[commit.id] = parents[0] if is_empty else _like(repo, commit.id, tree, parents)
    return head


def fast_forward(work_tree: Repository, branch: str, commit: str) -> None:
    """Move the branch that is checked out, and its files. Raises GitError if that would overwrite any."""
    wait_for_index(work_tree)
    words = ("-c", f"branch.{branch}.mergeOptions=", "merge", "--quiet", *_ONLY_FAST_FORWARD, commit)
    # It has a session of its own, so that whatever ends us does not leave the files half written.
    git = start(work_tree.root, words, dict(os.environ), has_own_session=True)
    _, complaint = git.communicate()
    if git.returncode != 0:
        raise GitError(decode(complaint).strip())


def _like(repo: Repository, commit: str, tree: str, parents: Sequence[str]) -> str:
    """Make a commit with another's message, people and times."""
    headers, _, message = decode(repo.content(commit) or b"").partition("\n\n")
    env: dict[str, str] = {}
    for who, name, email, date in re.findall(r"(?m)^(author|committer) (.*) <(.*)> (\d+ \S+)$", headers):
        prefix = f"GIT_{who.upper()}"
        env |= {f"{prefix}_NAME": name, f"{prefix}_EMAIL": email, f"{prefix}_DATE": f"@{date}"}
    return commit_tree(repo, tree, parents, message.removesuffix("\n"), env)
