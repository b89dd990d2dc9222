"""Commits: those of a range, a branch's own line of them, and where a file or a line came from."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct

from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.fingerprints import ABSENT, Fingerprint, is_regular_file
from sessionkit.discipline.layout import POLICY_FILES
from sessionkit.git.process import ask, attempt, decode, encode, run
from sessionkit.git.repository import Repository
from sessionkit.git.trees import RAW_DIFF, edits_by_commit
from sessionkit.local.clock import utc

# In a combined diff: lines, a binary file, a whole file or a mode that no parent has.
_NEW_IN_A_MERGE = re.compile(rb"^(@@@|Binary files|new file mode|mode (\d+),\2\.\.)", re.M)
# Nobody's settings may change what `git log` lists, or how it prints that.
_SETTINGS = ("-c", "log.follow=false", "-c", "log.showRoot=true", "-c", "core.quotePath=false")
_LOG = (*_SETTINGS, "log", "--no-show-signature", "--no-color", "--no-ext-diff", "--no-textconv")

_PATHS_PER_CALL = 200  # What any command line holds.
_Edits = dict[str, list[Fingerprint]]  # By commit.


class Commit(Struct, frozen=True):
    """`email`, `name` and `time` are the author's. A merge's `edits` are those that no parent has."""

    id: str
    parents: tuple[str, ...]
    email: str
    name: str
    time: int
    subject: str
    edits: tuple[Fingerprint, ...]

    @property
    def is_merge(self) -> bool:
        return len(self.parents) > 1


def commit_ids(
    repo: Repository,
    tips: Iterable[str],
    without: Iterable[str] = (),
    *,
    under: Iterable[str] = (),
    most: int = -1,
    first_parents: bool = False,
) -> list[str]:
    """Newest first. With `under`, only those that change something there."""
    options = (f"--max-count={most}", *["--first-parent"] * first_parents)
    return decode(
        run(repo, "rev-list", *options, "--stdin", "--", *under, stdin=_range(tips, without))
    ).split()


def count_commits(repo: Repository, tip: str, without: Iterable[str]) -> int:
    return int(run(repo, "rev-list", "--count", "--stdin", stdin=_range([tip], without)))


def ahead_and_behind(repo: Repository, commit: str, other: str) -> tuple[int, int]:
    ahead, behind = run(repo, "rev-list", "--left-right", "--count", f"{commit}...{other}", "--").split()
    return int(ahead), int(behind)


def commits_in(
    repo: Repository, start: str | None, head: str, *under: str, most: int = -1, known: _Edits | None = None
) -> list[Commit]:
    """Oldest first. With `under`, only those that change something there, and only those edits.

    Git is not asked again for the edits that are `known`.
    """
    revisions = (f"--max-count={most}", head, *([f"^{start}"] if start else []))
    return _commits(repo, *revisions, under=under, known=known or {})


def commits_ever(repo: Repository, folder: str) -> list[Commit]:
    """All that changed the folder, on any branch or in any reflog, oldest first."""
    return _commits(repo, "--all", "--reflog", "--full-history", under=(folder,), known={})


def subjects_besides(repo: Repository, start: str, head: str, folder: str) -> list[str]:
    """Of the commits that change anything outside the folder, newest first."""
    words = ("--no-commit-header", "--format=%s", f"{start}..{head}", "--", ".", f":(exclude){folder}")
    return decode(run(repo, "rev-list", *words, env={"GIT_LITERAL_PATHSPECS": "0"})).splitlines()


def last_subject(repo: Repository) -> str | None:
    return ask(repo, *_LOG, "-1", "--format=%s")


def co_authors_of(repo: Repository, commit: str) -> list[str]:
    """Return the emails in the commit's `Co-authored-by` lines."""
    message = decode(repo.content(commit) or b"")
    return re.findall(r"(?im)^co-authored-by:[^<\n]*<([^<>\n]+)>", message)


def last_commit_by(repo: Repository, email: str, tips: Iterable[str]) -> str | None:
    """Return the newest commit in the history of the tips whose author has this email."""
    options = ("--max-count=1", "--fixed-strings", "--regexp-ignore-case", f"--author=<{email}>")
    return decode(run(repo, "rev-list", *options, "--stdin", stdin=_range(tips, ()))).strip() or None


def latest_authors(repo: Repository, commits: int) -> list[tuple[str, str]]:
    """The email and name on each of HEAD's newest commits, after the mailmap."""
    log = ask(repo, *_LOG, f"-{commits}", "--format=%aE%x00%aN", "HEAD", "--")
    return [line.partition("\0")[::2] for line in log.split("\n")] if log else []


def landed_sizes(repo: Repository, tip: str, most: int) -> Iterator[tuple[str, dict[str, int]]]:
    """The author, and the lines changed in each file, of the branch's newest commits and whole merges."""
    options = ("--first-parent", "--min-parents=1", "-m", "-M", "--numstat", "-z", f"--max-count={most}")
    listing = decode(attempt(repo, *_LOG, *options, "--format=%x00%x00%aE", tip, "--").stdout)
    for author, files in re.findall(
        r"\0\0([^\0]*)\0\n((?:[\d-]+\t[\d-]+\t(?:\0[^\0]+\0)?[^\0]+\0)+)", listing
    ):
        rows = re.findall(r"([\d-]+)\t([\d-]+)\t(?:\0[^\0]+\0)?([^\0]+)\0", files)
        yield author, {path: 1 if new == "-" else max(1, int(new) + int(old)) for new, old, path in rows}


def _commits(repo: Repository, *revisions: str, under: tuple[str, ...], known: _Edits) -> list[Commit]:
    """The commits that these arguments of `git rev-list` select, oldest first."""
    fields = "--format=%H%x00%P%x00%ae%x00%an%x00%at%x00%s"
    listing = run(
        repo, "rev-list", "--reverse", "--topo-order", "--encoding=UTF-8", fields, *revisions, "--", *under
    )
    rows = [line.split("\0", 5) for line in decode(listing).split("\n") if "\0" in line]
    edits = known | edits_of_commits(repo, [row[0] for row in rows if row[0] not in known], under)
    return [
        Commit(
            name, tuple(parents.split()), email, author, int(time or 0), subject, tuple(edits.get(name, ()))
        )
        for name, parents, email, author, time, subject in rows
    ]


def hand_edited(repo: Repository, merge: Commit) -> list[str]:
    """The paths where a merge holds something that git would not have merged by itself."""
    return [
        edit.path
        for edit in merge.edits
        for patch in [run(repo, "diff-tree", "--cc", "-U0", "--no-commit-id", merge.id, "--", edit.path)]
        if not is_regular_file(edit.new) or _NEW_IN_A_MERGE.search(patch)
    ]


class Node(Struct, frozen=True, gc=False):
    """`time` is the committer's, which a merge, a squash and a rebase all renew."""

    id: str
    parents: tuple[str, ...]
    author: str
    committer: str
    time: int
    subject: str


class Step(NamedTuple):
    """`base` is the commit before this one on the line. `brings` are the commits that a merge adds to it."""

    commit: Node
    base: str | None
    brings: tuple[Node, ...]


def trunk_of(repo: Repository, tip: str, branch: str) -> list[Step]:
    """Oldest first. The line follows first parents, except where the branch itself was what got merged.

    After `git pull` or "update branch" and a fast-forward, the branch's earlier life is the second parent.
    """
    nodes = _nodes(repo, tip)
    turned = _back_merges(repo, nodes.values(), branch)
    line: list[tuple[Node, str | None]] = []
    name: str | None = tip
    while name:
        node = nodes[name]
        name = node.parents[node.id in turned] if node.parents else None
        line.append((node, name))
    return [Step(node, base, _take(nodes, node.id)[1:]) for node, base in reversed(line)]


def edits_between(
    repo: Repository, pairs: Sequence[tuple[str | None, str]], *under: str
) -> dict[str, list[Fingerprint]]:
    """For each (base, commit), in one call, how the commit differs from the base. No difference, no entry."""
    lines = "".join(f"{commit} {base}\n" if base else f"{commit}\n" for base, commit in pairs)
    output = run(repo, "diff-tree", "--stdin", "--root", *RAW_DIFF, "--", *under, stdin=lines.encode())
    return edits_by_commit(output)


class Touch(Struct, frozen=True):
    """A commit that changed the line, in the file as it was then called."""

    commit: str
    path: str
    at: str
    by: str
    subject: str


def former_names(repo: Repository, path: str) -> dict[str, str]:
    """Each name that the file had before, with the time when it lost it."""
    listing = run(
        repo, *_LOG, "--follow", "-M", "--diff-filter=R", "--name-status", "-z", "--format=%ct", "--", path
    )
    names: dict[str, str] = {}
    for time, old in re.findall(r"(\d+)\0\nR\d*\0([^\0]*)\0[^\0]*\0", decode(listing)):
        names.setdefault(old, utc(int(time)))
    names.pop(path, None)
    return names


def line_history(repo: Repository, path: str, line: int) -> list[Touch]:
    """Newest first, for the line as the work tree numbers it. Empty where it is not committed."""
    options = ("--porcelain", "--no-textconv", "--ignore-revs-file=", f"-L{line},{line}")
    blamed = attempt(repo, "-c", "core.quotePath=false", "blame", *options, "--", path)
    if blamed.returncode != 0:
        complaint = decode(blamed.stderr).strip().removeprefix("fatal: ")
        raise SessionkitError(f"git cannot trace line {line} of {path}: {complaint}")
    text = decode(blamed.stdout)
    commit, number = text.split()[:2]
    if not commit.strip("0"):
        return []
    name = _unquoted(re.findall("^filename (.*)", text, re.M)[0])
    shape = ("--format=%x00%H %ct %ae %s", "--src-prefix=a/", "--dst-prefix=b/")
    entries = decode(run(repo, *_LOG, "-M", *shape, f"-L{number},{number}:{name}", commit)).split("\n\0")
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
    for some in (files[at : at + _PATHS_PER_CALL] for at in range(0, len(files), _PATHS_PER_CALL)):
        options = ("--no-renames", "--diff-filter=A", "--name-only", "-z", "--format=%H")
        commit = ""
        for word in decode(run(repo, *_LOG, *options, "--", *some)).replace("\0\n", "\0").split("\0"):
            if word in some:
                found[word] = commit
            else:
                commit = word
    return found


def descendants_of(repo: Repository, commit: str) -> list[str]:
    """The commit, and then its descendants up to HEAD, each after its parents."""
    later = run(repo, "rev-list", "--ancestry-path", "--topo-order", "--reverse", f"{commit}..HEAD", "--")
    return [commit, *decode(later).split()]


def versions_before(repo: Repository, commit: str, path: str, most: int) -> list[tuple[str, str]]:
    """The commits up to this one that changed the file, newest first, each with the blob that it left."""
    commits = decode(run(repo, "rev-list", "--topo-order", f"--max-count={most}", commit, "--", path)).split()
    if "\n" in path:
        return []
    names = encode("".join(f"{each}:{path}\n" for each in commits))
    answers = decode(run(repo, "cat-file", "--batch-check", stdin=names)).split("\n")
    return [
        (each, ABSENT if answer.endswith(" missing") else answer.split()[0])
        for each, answer in zip(commits, answers, strict=False)
    ]


def edits_of_commits(
    repo: Repository, names: list[str], under: tuple[str, ...]
) -> dict[str, list[Fingerprint]]:
    """A commit that changed nothing there has no entry. A merge has the edits that no parent has."""
    if not names:
        return {}
    listing = "\n".join([*names, ""]).encode()
    output = run(repo, "diff-tree", "--stdin", "--root", "-c", *RAW_DIFF, "--", *under, stdin=listing)
    return edits_by_commit(output)


def _nodes(repo: Repository, tip: str) -> dict[str, Node]:
    fields = "--format=%H%x00%P%x00%ae%x00%ce%x00%ct%x00%s"
    listing = decode(run(repo, "rev-list", "--no-commit-header", "--encoding=UTF-8", fields, tip, "--"))
    rows = (line.split("\0", 5) for line in listing.split("\n") if "\0" in line)
    return {
        name: Node(name, tuple(parents.split()), author, committer, int(time or 0), subject)
        for name, parents, author, committer, time, subject in rows
    }


def _back_merges(repo: Repository, nodes: Iterable[Node], branch: str) -> set[str]:
    own = re.escape(branch)
    says_so = re.compile(
        rf"Merge (branch '(origin/)?{own}'|remote-tracking branch '(refs/remotes/)?[^'/]+/{own}')"
        rf"(?! into '{own}')"
        rf"|(?i:merged?|sync with) (origin/)?{own}( into |$)"
    )
    merges = [node for node in nodes if len(node.parents) == 2 and says_so.match(node.subject)]
    found = repo.objects(
        f"{each}:{path}" for node in merges for each in node.parents for path in POLICY_FILES
    )
    gated = {name.partition(":")[0] for name in found}
    # A fork that merges its upstream's branch of the same name must not lose its own history that way.
    return {node.id for node in merges if node.parents[1] in gated or node.parents[0] not in gated}


def _take(nodes: dict[str, Node], name: str) -> tuple[Node, ...]:
    """Remove and return a commit and those of its ancestors that are still there."""
    taken, waiting = [], [name]
    while waiting:
        if node := nodes.pop(waiting.pop(), None):
            taken.append(node)
            waiting += node.parents
    return tuple(taken)


def _unquoted(name: str) -> str:
    if not name.startswith('"'):
        return name
    raw = encode(name[1:-1]).decode("unicode_escape")
    return decode(raw.encode("latin-1"))


def _range(tips: Iterable[str], without: Iterable[str]) -> bytes:
    return encode("".join([*(f"{tip}\n" for tip in tips), *(f"^{tip}\n" for tip in without)]))
