"""Where the work tree stands."""

from dataclasses import dataclass

from sessionkit.store.git import Repository, decode

# How many fields come before the path in each kind of entry of `git status --porcelain=v2`.
_FIELDS = {"1": 8, "u": 10, "?": 1}


@dataclass(frozen=True)
class Status:
    """`ahead` and `behind` are against the upstream. An untracked folder counts as one uncommitted file."""

    upstream: str | None
    ahead: int
    behind: int
    uncommitted: tuple[str, ...]


def status_of(repo: Repository) -> Status:
    options = (
        "--porcelain=v2",
        "-z",
        "--branch",
        "--ahead-behind",
        "--no-renames",
        "--untracked-files=normal",
    )
    entries = decode(repo.run("status", *options)).split("\0")
    about = dict(entry[2:].split(" ", 1) for entry in entries if entry.startswith("# "))
    ahead, behind = about.get("branch.ab", "0 0").split()
    paths = [entry.split(" ", _FIELDS[entry[0]])[-1] for entry in entries if entry[:1] in _FIELDS]
    upstream = about.get("branch.upstream") if "branch.ab" in about else None
    return Status(upstream, abs(int(ahead)), abs(int(behind)), tuple(paths))


def ahead_and_behind(repo: Repository, commit: str, other: str) -> tuple[int, int]:
    ahead, behind = repo.run("rev-list", "--left-right", "--count", f"{commit}...{other}", "--").split()
    return int(ahead), int(behind)
