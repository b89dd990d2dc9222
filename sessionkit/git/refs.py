"""Branches and other refs."""

import re
from typing import NamedTuple

from sessionkit.discipline.errors import SessionkitError
from sessionkit.git.process import ask, decode, run
from sessionkit.git.repository import Repository

HEADS, REMOTES, TAGS = "refs/heads/", "refs/remotes/", "refs/tags/"
_FIELDS = "%(refname)%00%(objectname)%00%(symref)%00%(upstream)%00%(worktreepath)%00%(HEAD)%00"


class Ref(NamedTuple):
    """A local or remote-tracking branch. `work_tree` is where it is checked out."""

    full_name: str
    commit: str
    points_to: str
    upstream: str
    work_tree: str
    is_current: bool

    @property
    def name(self) -> str:
        return self.full_name.split("/", 2)[2]

    @property
    def remote(self) -> str | None:
        return self.name.partition("/")[0] if self.full_name.startswith(REMOTES) else None

    @property
    def branch(self) -> str:
        """The name without its remote."""
        return self.name.partition("/")[2] if self.remote else self.name


def branch_refs(repo: Repository) -> list[Ref]:
    listing = decode(run(repo, "for-each-ref", f"--format={_FIELDS}", HEADS, REMOTES))
    rows = (entry.split("\0") for entry in listing.split("\0\n")[:-1])
    return [
        Ref(name, commit, to, upstream, tree, mark == "*") for name, commit, to, upstream, tree, mark in rows
    ]


def refs_under(repo: Repository, *prefixes: str) -> list[str]:
    return decode(run(repo, "for-each-ref", "--format=%(refname)", *prefixes)).split()


def full_ref(repo: Repository, revision: str) -> str:
    """Empty where the revision is not a ref."""
    return ask(repo, "rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", revision) or ""


def unambiguous_commit(repo: Repository, revision: str) -> str | None:
    """For a name that a person typed. Of several commits that it could mean, git would just pick one."""
    name = re.split(r"[~^:]|@\{", revision)[0]
    spellings = [f"refs/{name}", TAGS + name, HEADS + name, REMOTES + name, f"{REMOTES}{name}/HEAD"]
    meanings = {each: repo.commit(each) for each in spellings} if name not in ("", "HEAD", "@") else {}
    found = {each: commit for each, commit in meanings.items() if commit}
    if found and re.fullmatch("[0-9a-f]{7,64}", name):
        objects = (ask(repo, "rev-parse", f"--disambiguate={name}") or "").split()
        found |= {each: each for each in objects if repo.commit(each) == each}
    if len(set(found.values())) > 1:
        raise SessionkitError(
            f"{name} could mean {' or '.join(found)}, and they differ. Write out the one that you mean."
        )
    return repo.commit(revision)


def push_destination(repo: Repository, branch: str) -> str:
    """The remote-tracking ref that a plain `git push` would update. Empty where there is none."""
    return ask(repo, "for-each-ref", "--format=%(push)", HEADS + branch) or ""


def former_branch_names(repo: Repository, branch: str) -> set[str]:
    """As far as its reflog tells."""
    log = ask(repo, "log", "--walk-reflogs", "--no-show-signature", "--format=%gs", HEADS + branch, "--")
    return set(re.findall(rf"(?m)^Branch: renamed {HEADS}(\S+) to ", log or ""))


def is_branch_name(repo: Repository, name: str) -> bool:
    return ask(repo, "check-ref-format", HEADS + name) is not None


def move_ref(
    repo: Repository, ref: str, commit: str | None, why: str = "sessionkit", was: str | None = None
) -> None:
    """With no commit, the ref is deleted. With `was`, it must still be there."""
    run(repo, "update-ref", "-m", why, *((ref, commit) if commit else ("-d", ref)), *filter(None, [was]))


def switch_to_new(repo: Repository, branch: str) -> None:
    run(repo, "switch", "--quiet", "--no-track", "--create", branch)


def set_default_branch(repo: Repository, remote: str, branch: str) -> None:
    run(repo, "symbolic-ref", f"{REMOTES}{remote}/HEAD", f"{REMOTES}{remote}/{branch}")
