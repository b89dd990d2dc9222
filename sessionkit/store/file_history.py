"""Where a file, or one line of it, came from."""

import re

from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.fingerprints import ABSENT
from sessionkit.discipline.frozen import frozen
from sessionkit.store.clock import utc
from sessionkit.store.git import Repository, decode
from sessionkit.store.trees import in_batches

# Nobody's settings may change what `git log` lists, or how it prints that.
_SETTINGS = ("-c", "log.follow=false", "-c", "log.showRoot=true", "-c", "core.quotePath=false")
_LOG = (*_SETTINGS, "log", "--no-show-signature", "--no-color", "--no-ext-diff", "--no-textconv")


@frozen
class Touch:
    """A commit that changed the line, in the file as it was then called."""

    commit: str
    path: str
    at: str
    by: str
    subject: str


def former_names(repo: Repository, path: str) -> dict[str, str]:
    """Each name that the file had before, with the time when it lost it."""
    listing = repo.run(
        *_LOG, "--follow", "-M", "--diff-filter=R", "--name-status", "-z", "--format=%ct", "--", path
    )
    names: dict[str, str] = {}
    for time, old in re.findall(r"(\d+)\0\nR\d*\0([^\0]*)\0[^\0]*\0", decode(listing)):
        names.setdefault(old, utc(int(time)))
    names.pop(path, None)
    return names


def line_history(repo: Repository, path: str, line: int) -> list[Touch]:
    """Newest first, for the line as the work tree numbers it. Empty where it is not committed."""
    options = ("--porcelain", "--no-textconv", "--ignore-revs-file=", f"-L{line},{line}")
    blamed = repo.attempt("-c", "core.quotePath=false", "blame", *options, "--", path)
    if blamed.returncode != 0:
        complaint = decode(blamed.stderr).strip().removeprefix("fatal: ")
        raise SessionkitError(f"git cannot trace line {line} of {path}: {complaint}")
    text = decode(blamed.stdout)
    commit, number = text.split()[:2]
    if not commit.strip("0"):
        return []
    name = _unquoted(re.findall("^filename (.*)", text, re.M)[0])
    shape = ("--format=%x00%H %ct %ae %s", "--src-prefix=a/", "--dst-prefix=b/")
    entries = decode(repo.run(*_LOG, "-M", *shape, f"-L{number},{number}:{name}", commit)).split("\n\0")
    touches = []
    for entry in entries:
        header = re.match(r"\0?([0-9a-f]{40,}) (\d+) (\S*) ?(.*)", entry)
        named = re.search(r"^\+\+\+ (.*)", entry, re.M)
        if header:
            name = _unquoted(named[1].rstrip("\t")).removeprefix("b/") if named else name
            touches.append(Touch(header[1], name, utc(int(header[2])), header[3], header[4]))
    return touches


def adding_commits(repo: Repository, files: list[str]) -> dict[str, str]:
    """The commit of HEAD's history that brought each file."""
    found = {}
    for some in in_batches(tuple(files)) if files else ():
        options = ("--no-renames", "--diff-filter=A", "--name-only", "-z", "--format=%H")
        commit = ""
        for word in decode(repo.run(*_LOG, *options, "--", *some)).replace("\0\n", "\0").split("\0"):
            if word in some:
                found[word] = commit
            else:
                commit = word
    return found


def since(repo: Repository, commit: str) -> list[str]:
    """The commit, and then its descendants up to HEAD, each after its parents."""
    later = repo.run("rev-list", "--ancestry-path", "--topo-order", "--reverse", f"{commit}..HEAD", "--")
    return [commit, *decode(later).split()]


def versions_before(repo: Repository, commit: str, path: str, most: int) -> list[tuple[str, str]]:
    """The commits up to this one that changed the file, newest first, each with the blob that it left."""
    commits = decode(repo.run("rev-list", "--topo-order", f"--max-count={most}", commit, "--", path)).split()
    if "\n" in path:
        return []
    names = "".join(f"{each}:{path}\n" for each in commits).encode("utf-8", "surrogateescape")
    answers = decode(repo.run("cat-file", "--batch-check", stdin=names)).split("\n")
    return [
        (each, ABSENT if answer.endswith(" missing") else answer.split()[0])
        for each, answer in zip(commits, answers, strict=False)
    ]


def _unquoted(name: str) -> str:
    if not name.startswith('"'):
        return name
    raw = name[1:-1].encode("utf-8", "surrogateescape").decode("unicode_escape")
    return decode(raw.encode("latin-1"))
