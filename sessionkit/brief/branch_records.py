"""The records that local and remote-tracking branches hold and protected branches do not."""

from sessionkit.discipline.frozen import frozen
from sessionkit.discipline.layout import STREAMS, folder_of, is_record
from sessionkit.git.repository import Repository, decode, nul_separated
from sessionkit.local.cache import Cache
from sessionkit.store.streams import record_files

_FIELDS = "%(objectname)%00%(refname)%00%(symref)%00%(worktreepath)%00%00"
_Own = tuple[list[str], dict[str, str]]  # A branch's commits of records, and the files of their streams.


@frozen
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
    """For each commit, the files of every stream that it has changed since it left the `landed` commits."""
    kept = Cache(repo.state_dir, "branches", "2")
    entry: tuple[list[str], dict[str, _Own]] = kept.get("00added") or ([], {})
    before, known = entry
    if known and set(before) != landed:
        known = _still_true(repo, known, set(before), landed)
    found = {commit: known.get(commit) or _own(repo, commit, landed) for commit in commits - landed}
    if entry[0] != sorted(landed) or found.keys() != entry[1].keys():
        kept.put("00added", [sorted(landed), found])
    return {commit: files for commit, (_, files) in found.items()}


def _own(repo: Repository, commit: str, landed: set[str]) -> _Own:
    own = repo.run("rev-list", "--stdin", stdin=_range({commit}, landed))
    if not own:
        return [], {}
    listing = ("diff-tree", "--stdin", "-r", "-z", "--root", "--name-only", "--no-renames")
    words = nul_separated(repo.run(*listing, "--", STREAMS, stdin=own))
    files = record_files(repo, commit, {folder_of(word) for word in words if is_record(word)})
    return [word for word in words if not is_record(word)], files


def _still_true(repo: Repository, known: dict[str, _Own], before: set[str], now: set[str]) -> dict[str, _Own]:
    lost = repo.attempt("rev-list", "--max-count=1", "--stdin", stdin=_range(before, now))
    if lost.returncode != 0 or lost.stdout:
        return {}
    gained = set(decode(repo.run("rev-list", "--stdin", stdin=_range(now, before))).split())
    return {commit: own for commit, own in known.items() if gained.isdisjoint(own[0])}


def _range(tips: set[str], without: set[str]) -> bytes:
    return "".join([*(f"{tip}\n" for tip in tips), *(f"^{tip}\n" for tip in without)]).encode()
