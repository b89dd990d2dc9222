"""The records that local and remote-tracking branches hold and protected branches do not."""

from dataclasses import dataclass

from sessionkit.discipline.layout import STREAMS, folder_of, is_record
from sessionkit.store.cache import Cache
from sessionkit.store.git import Repository, decode
from sessionkit.store.streams import record_files

_FIELDS = "%(objectname)%00%(refname)%00%(symref)%00%(worktreepath)%00%00"


@dataclass(frozen=True)
class Ref:
    """`branch` is the name without its remote. `work_tree` is where it is checked out."""

    commit: str
    branch: str
    remote: str | None
    work_tree: str | None

    @property
    def name(self) -> str:
        return f"{self.remote}/{self.branch}" if self.remote else self.branch


def branch_refs(repo: Repository) -> list[Ref]:
    listing = decode(repo.run("for-each-ref", f"--format={_FIELDS}", "refs/heads", "refs/remotes"))
    refs = []
    for entry in listing.split("\0\0\n")[:-1]:
        commit, name, points_at, work_tree = entry.split("\0")
        _, space, branch = name.split("/", 2)
        remote, _, rest = branch.partition("/") if space == "remotes" else ("", "", branch)
        if rest and not points_at:
            refs.append(Ref(commit, rest, remote or None, work_tree or None))
    return refs


def records_added(repo: Repository, commits: set[str], landed: set[str]) -> dict[str, dict[str, str]]:
    """For each commit, the files of every stream that it has changed since it left the `landed` commits.

    The answer may also hold folders that have landed since it was worked out.
    """
    kept = Cache(repo.state_dir, "branches", "1")
    entry: tuple[list[str], dict[str, dict[str, str]]] = kept.get("00added") or ([], {})
    before, known = entry
    if set(before) - landed and not _have_only_advanced(repo, set(before), landed):
        known.clear()
    found = {
        commit: known[commit] if commit in known else _added(repo, commit, landed)
        for commit in commits - landed
    }
    if (before, known) != (sorted(landed), found):
        kept.put("00added", [sorted(landed), found])
    return found


def _added(repo: Repository, commit: str, landed: set[str]) -> dict[str, str]:
    own = repo.run("rev-list", "--stdin", stdin=_range({commit}, landed))
    if not own:
        return {}
    listing = ("diff-tree", "--stdin", "-r", "-z", "--root", "--no-commit-id", "--name-only", "--no-renames")
    paths = decode(repo.run(*listing, "--", STREAMS, stdin=own)).split("\0")
    return record_files(repo, commit, {folder_of(path) for path in paths if is_record(path)})


def _have_only_advanced(repo: Repository, before: set[str], now: set[str]) -> bool:
    lost = repo.attempt("rev-list", "--max-count=1", "--stdin", stdin=_range(before, now))
    return lost.returncode == 0 and not lost.stdout


def _range(tips: set[str], without: set[str]) -> bytes:
    return "".join([*(f"{tip}\n" for tip in tips), *(f"^{tip}\n" for tip in without)]).encode()
