"""Makes merges that are only to be looked at. They touch no branch, index or work tree of the user's.

A change is measured from its merge base with its target. After each side has merged the other there are two:

    target:  A --- B --- M1 (merges C)
    change:  A --- C --- M2 (merges B)

B and C are both merge bases of M1 and M2, and neither will do alone. Measured from B, the change would seem
to add C's work, which has landed. And if it took C's work out again, that would not show at all.
So `starting_point` merges B and C, and the change is measured from that. Git's own merges do the same.
"""

import os
import tempfile

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import GitError, SessionkitError
from sessionkit.git.commits import authored_by
from sessionkit.git.process import attempt, config_options, decode, run, run_for_text
from sessionkit.git.remotes import merge_bases
from sessionkit.git.repository import Repository

_CONFLICT = 1  # The exit status of git's merges.
# Fixed, so that every clone makes the same commit.
_SIGNATURE = authored_by("sessionkit", "") | {"GIT_AUTHOR_DATE": "@0 +0000", "GIT_COMMITTER_DATE": "@0 +0000"}
_PLAIN_INDEX = config_options("core.splitIndex=false", "core.sparseCheckout=false", "core.fsmonitor=false")


def starting_point(repo: Repository, base: str, head: str, *more_bases: str) -> str | None:
    """Return the commit to measure the head's change from, or None if it shares no history with the base.

    That is their merge base, or a merge of them where there are several. `more_bases` count as if they had
    been merged into the base. Raises SessionkitError if git is too old to make that merge.
    """
    ancestors = sorted(merge_bases(repo, base, head, *more_bases))
    if not ancestors:
        return None
    combined, *others = ancestors
    for other in others:
        git = attempt(repo, "merge-tree", "--write-tree", "--allow-unrelated-histories", combined, other)
        # A conflict is no obstacle. Its markers stay in the files, as they do in git's own merge of bases.
        if git.returncode not in (0, _CONFLICT) or not git.stdout:
            raise SessionkitError(
                "This change has several merge bases, and git before 2.38 cannot combine them. "
                "Merge its target into it:",
                Cure("git merge", base[:12]),
            )
        tree = decode(git.stdout).split()[0]
        combined = _merge_commit(repo, tree, combined, other)
    return combined


def trial_merge(repo: Repository, base: str, head: str) -> str | None:
    """Return a commit with the files that merging the head would give the base, or None if they conflict."""
    ancestors = merge_bases(repo, base, head)
    if ancestors == [base]:
        return head
    # `git merge-tree` would do, but only from git 2.38 on. This needs an index, and a folder to write in.
    with tempfile.TemporaryDirectory() as folder:
        work_tree = os.path.join(folder, "files")
        os.mkdir(work_tree)
        env = {"GIT_DIR": repo.git_dir, "GIT_WORK_TREE": work_tree, "GIT_INDEX_FILE": f"{folder}/index"}
        options = ("-C", work_tree, *_PLAIN_INDEX)
        run(repo, *options, "read-tree", base, env=env)
        git = attempt(repo, *options, "merge-recursive", *ancestors, "--", base, head, env=env)
        if git.returncode == _CONFLICT:
            return None
        if git.returncode != 0:
            raise GitError(f"git could not try the merge: {decode(git.stderr).strip()}")
        tree = run_for_text(repo, *options, "write-tree", env=env)
    return _merge_commit(repo, tree, base, head)


def _merge_commit(repo: Repository, tree: str, first_parent: str, second_parent: str) -> str:
    parents = ("-p", first_parent, "-p", second_parent)
    return run_for_text(repo, "commit-tree", "--no-gpg-sign", *parents, tree, env=_SIGNATURE)
