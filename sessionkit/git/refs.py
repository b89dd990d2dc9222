"""Lists, resolves and moves branches and other refs."""

import re
from typing import NamedTuple

from sessionkit.discipline.errors import SessionkitError
from sessionkit.git.process import ask, decode, run
from sessionkit.git.repository import Repository

HEADS, REMOTES, TAGS = "refs/heads/", "refs/remotes/", "refs/tags/"
_REF_FIELDS = "%(refname)%00%(objectname)%00%(symref)%00%(upstream)%00%(worktreepath)%00%(HEAD)%00"
_REVISION_SUFFIX = r"[~^:]|@\{"  # What may follow a name, as in main~2 or main@{1}.
_ABBREVIATED_ID = "[0-9a-f]{7,64}"


class Ref(NamedTuple):
    """A local or remote-tracking branch. A text that does not apply to it is empty."""

    full_name: str
    commit: str
    points_to: str  # The ref that a symbolic one, such as origin/HEAD, stands for.
    upstream: str
    work_tree: str  # The folder in which it is checked out.
    is_current: bool

    @property
    def name(self) -> str:
        """The short name, such as `main` or `origin/main`."""
        return self.full_name.split("/", 2)[2]

    @property
    def remote(self) -> str | None:
        """The remote that it tracks a branch of, or None for a local branch."""
        return self.name.partition("/")[0] if self.full_name.startswith(REMOTES) else None

    @property
    def branch(self) -> str:
        """The name without its remote, such as `main`."""
        return self.name.partition("/")[2] if self.remote else self.name


def branch_refs(repo: Repository) -> list[Ref]:
    """Return every local and remote-tracking branch."""
    return _refs_matching(repo, HEADS, REMOTES)


def local_branch(repo: Repository, name: str) -> Ref | None:
    """Return the local branch with this name, or None if there is none."""
    full_name = HEADS + name
    return next((ref for ref in _refs_matching(repo, full_name) if ref.full_name == full_name), None)


def _refs_matching(repo: Repository, *prefixes: str) -> list[Ref]:
    listing = decode(run(repo, "for-each-ref", f"--format={_REF_FIELDS}", *prefixes))
    refs = []
    for row in listing.split("\0\n")[:-1]:
        full_name, commit, points_to, upstream, work_tree, head_mark = row.split("\0")
        refs.append(Ref(full_name, commit, points_to, upstream, work_tree, is_current=head_mark == "*"))
    return refs


def refs_under(repo: Repository, *prefixes: str) -> list[str]:
    """Return the full names of the refs under these prefixes, such as `TAGS`."""
    return decode(run(repo, "for-each-ref", "--format=%(refname)", *prefixes)).split()


def full_ref(repo: Repository, revision: str) -> str:
    """Return the full name of the ref that the revision names, or "" if it is not a ref."""
    return ask(repo, "rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", revision) or ""


def unambiguous_commit(repo: Repository, revision: str) -> str | None:
    """Return the commit for a revision that a person typed, or None if there is none.

    Raises SessionkitError if it could mean several commits, of which git would just pick one.
    """
    name = re.split(_REVISION_SUFFIX, revision)[0]
    meanings = _meanings_of(repo, name)
    if len(set(meanings.values())) > 1:
        raise SessionkitError(
            f"{name} could mean {' or '.join(meanings)}, and they differ. Write out the one that you mean."
        )
    return repo.commit(revision)


def push_destination(repo: Repository, branch: str) -> str:
    """Return the remote-tracking ref that a plain `git push` would update, or "" if there is none."""
    return ask(repo, "for-each-ref", "--format=%(push)", HEADS + branch) or ""


def former_branch_names(repo: Repository, branch: str) -> set[str]:
    """Return the names that the branch had before it was renamed, as far as its reflog tells."""
    log = ask(repo, "log", "--walk-reflogs", "--no-show-signature", "--format=%gs", HEADS + branch, "--")
    return set(re.findall(rf"(?m)^Branch: renamed {HEADS}(\S+) to ", log or ""))


def is_branch_name(repo: Repository, name: str) -> bool:
    """Return whether git would allow a branch of this name. It need not exist."""
    return ask(repo, "check-ref-format", HEADS + name) is not None


def move_ref(
    repo: Repository, ref: str, commit: str | None, why: str = "sessionkit", was: str | None = None
) -> None:
    """Point the ref at the commit, or with no commit delete it. `why` goes into the reflog.

    With `was`, raises GitError unless the ref still points there.
    """
    change = (ref, commit) if commit else ("-d", ref)
    expected = [was] if was else []
    run(repo, "update-ref", "-m", why, *change, *expected)


def switch_to_new(repo: Repository, branch: str) -> None:
    """Make a branch at HEAD, with no upstream, and check it out."""
    run(repo, "switch", "--quiet", "--no-track", "--create", branch)


def set_default_branch(repo: Repository, remote: str, branch: str) -> None:
    """Note in this clone which branch is the remote's default, as `git remote set-head` does."""
    run(repo, "symbolic-ref", f"{REMOTES}{remote}/HEAD", f"{REMOTES}{remote}/{branch}")


def _meanings_of(repo: Repository, name: str) -> dict[str, str]:
    """Return the commit of each ref that the name could be short for, and of each id that competes."""
    if name in ("", "HEAD", "@"):
        return {}
    meanings = {}
    for ref in (f"refs/{name}", TAGS + name, HEADS + name, REMOTES + name, f"{REMOTES}{name}/HEAD"):
        if commit := repo.commit(ref):
            meanings[ref] = commit
    if meanings and re.fullmatch(_ABBREVIATED_ID, name):
        object_ids = (ask(repo, "rev-parse", f"--disambiguate={name}") or "").split()
        meanings |= {object_id: object_id for object_id in object_ids if repo.commit(object_id) == object_id}
    return meanings
