"""Merges that are made only to be looked at. They touch no branch, index or work tree of the user's."""

import os
import tempfile

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import GitError, SessionkitError
from sessionkit.git.process import attempt, decode, run
from sessionkit.git.remotes import merge_bases
from sessionkit.git.repository import Repository

_CONFLICT = 1  # The exit status of git's merges.
# Fixed, so that every clone makes the same commit.
_SIGNATURE = {
    f"GIT_{who}_{field}": value
    for who in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "sessionkit"), ("EMAIL", ""), ("DATE", "@0 +0000"))
}


def starting_point(repo: Repository, base: str, head: str, *more_bases: str) -> str | None:
    """Return the merge base. Where there are several, git merges from their own merge, and so does the gate.

    Any one of them alone would blame the change for landed work, or hide that it takes such work out.
    """
    first, *others = sorted(merge_bases(repo, base, head, *more_bases)) or [""]
    for other in others:
        merged = attempt(repo, "merge-tree", "--write-tree", "--allow-unrelated-histories", first, other)
        if merged.returncode not in (0, _CONFLICT) or not merged.stdout:  # Git keeps a conflict too.
            raise SessionkitError(
                "This change has several merge bases, and git before 2.38 cannot combine them. "
                "Merge its target into it:",
                Cure("git merge", base[:12]),
            )
        first = _merge_commit(repo, decode(merged.stdout).split()[0], first, other)
    return first or None


def trial_merge(repo: Repository, base: str, head: str) -> str | None:
    """Return a commit with the files that merging the head would give the base, or None if they conflict."""
    ancestors = merge_bases(repo, base, head)
    if ancestors == [base]:
        return head
    # `git merge-tree` would do, but only from git 2.38 on. This needs an index, and a folder to write in.
    with tempfile.TemporaryDirectory() as folder:
        os.mkdir(work_tree := os.path.join(folder, "files"))
        env = {"GIT_DIR": repo.git_dir, "GIT_WORK_TREE": work_tree, "GIT_INDEX_FILE": f"{folder}/index"}
        settings = ("core.splitIndex", "core.sparseCheckout", "core.fsmonitor")
        plain = ("-C", work_tree, *(word for name in settings for word in ("-c", f"{name}=false")))
        run(repo, *plain, "read-tree", base, env=env)
        merged = attempt(repo, *plain, "merge-recursive", *ancestors, "--", base, head, env=env)
        if merged.returncode == _CONFLICT:
            return None
        if merged.returncode != 0:
            raise GitError(f"git could not try the merge: {decode(merged.stderr).strip()}")
        tree = decode(run(repo, *plain, "write-tree", env=env)).strip()
    return _merge_commit(repo, tree, base, head)


def _merge_commit(repo: Repository, tree: str, first: str, second: str) -> str:
    made = run(repo, "commit-tree", "--no-gpg-sign", "-p", first, "-p", second, tree, env=_SIGNATURE)
    return decode(made).strip()
