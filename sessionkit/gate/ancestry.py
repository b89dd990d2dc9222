"""Where a change starts."""

from sessionkit.discipline.errors import SessionkitError
from sessionkit.gate.fetching import merge_bases
from sessionkit.store.git import Repository, decode

# Fixed, so that every clone makes the same commit.
_SIGNATURE = {
    f"GIT_{who}_{field}": value
    for who in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "sessionkit"), ("EMAIL", ""), ("DATE", "@0 +0000"))
}


def starting_point(repo: Repository, base: str, head: str) -> str | None:
    """The merge base. Where there are several, git merges from their own merge, and so does the gate.

    Any one of them alone would blame the change for landed work, or hide that it takes such work out.
    """
    first, *others = sorted(merge_bases(repo, base, head)) or [""]
    for other in others:
        merged = repo.attempt("merge-tree", "--write-tree", "--allow-unrelated-histories", first, other)
        if merged.returncode not in (0, 1) or not merged.stdout:  # 1 is a conflict, which git keeps too.
            raise SessionkitError(
                "This change has several merge bases, and git before 2.38 cannot combine them. "
                "Merge its target into it:",
                f"git merge {base[:12]}",
            )
        tree = decode(merged.stdout).split()[0]
        made = repo.run("commit-tree", "--no-gpg-sign", "-p", first, "-p", other, tree, env=_SIGNATURE)
        first = decode(made).strip()
    return first or None
