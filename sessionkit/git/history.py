"""Answers questions about history: the commits of a range, a branch's own line of commits, and where a file
or one of its lines came from.

Where a function takes `under`, only commits and edits at or below those paths count. Where it takes `most`,
-1 means no limit.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct

from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.fingerprints import ABSENT, Fingerprint, is_regular_file
from sessionkit.discipline.layout import POLICY_FILES
from sessionkit.git.process import (
    WITH_PATTERNS,
    as_lines,
    ask,
    attempt,
    config_options,
    decode,
    encode,
    run,
    run_for_text,
)
from sessionkit.git.repository import Repository
from sessionkit.git.trees import RAW_DIFF, edits_by_commit
from sessionkit.local.clock import utc

# Nobody's settings may change what `git log` lists, or how it prints that.
_LOG = (
    *config_options("log.follow=false", "log.showRoot=true", "core.quotePath=false"),
    *("log", "--no-show-signature", "--no-color", "--no-ext-diff", "--no-textconv"),
)
# In a combined diff: lines, a binary file, a whole file or a mode that no parent has.
_NEW_IN_A_MERGE = re.compile(rb"^(@@@|Binary files|new file mode|mode (\d+),\2\.\.)", re.MULTILINE)
_PATHS_PER_CALL = 200  # What any command line holds.

_EditsByCommit = dict[str, list[Fingerprint]]


class Commit(Struct, frozen=True):
    """A commit with its edits. A merge's `edits` are those that no parent has.

    `email`, `name` and `time` are the author's.
    """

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


class Node(Struct, frozen=True, gc=False):
    """A commit without its edits, which is cheap enough to hold for a whole history.

    `author` and `committer` are emails. `time` is the committer's, which a merge, squash or rebase renews.
    """

    id: str
    parents: tuple[str, ...]
    author: str
    committer: str
    time: int
    subject: str


class MainlineMove(NamedTuple):
    """One commit on a branch's own line, as `mainline_of` finds it."""

    commit: Node
    base: str | None  # The commit before it on the line. The first has none.
    brings: tuple[Node, ...]  # For a merge, the other commits that it adds to the branch.


class Touch(Struct, frozen=True):
    """A commit that changed a line. `path` is what the file was then called, and `by` the author's email."""

    commit: str
    path: str
    at: str
    by: str
    subject: str


# The commits of a range.


def commit_ids(
    repo: Repository,
    tips: Iterable[str],
    without: Iterable[str] = (),
    *,
    under: Iterable[str] = (),
    most: int = -1,
    first_parents: bool = False,
) -> list[str]:
    """Return the ids of the commits in the history of `tips` and not of `without`, newest first."""
    options = [f"--max-count={most}"]
    if first_parents:
        options.append("--first-parent")
    revisions = _revision_lines(tips, without)
    return run_for_text(repo, "rev-list", *options, "--stdin", "--", *under, stdin=revisions).split()


def count_commits(repo: Repository, tip: str, without: Iterable[str]) -> int:
    """Return how many commits are in the history of `tip` and not of `without`."""
    return int(run(repo, "rev-list", "--count", "--stdin", stdin=_revision_lines([tip], without)))


def ahead_and_behind(repo: Repository, commit: str, other: str) -> tuple[int, int]:
    """Return how many commits only `commit` has, and how many only `other` has."""
    ahead, behind = run(repo, "rev-list", "--left-right", "--count", f"{commit}...{other}", "--").split()
    return int(ahead), int(behind)


def commits_in(repo: Repository, start: str | None, head: str, *under: str, most: int = -1) -> list[Commit]:
    """Return the commits of `start..head`, oldest first. With no start, that is all of the head's history."""
    revisions = [f"--max-count={most}", head]
    if start:
        revisions.append(f"^{start}")
    return _commits(repo, revisions, under)


def commits_ever(repo: Repository, folder: str) -> list[Commit]:
    """Return all the commits that changed the folder, on any branch or in any reflog, oldest first."""
    return _commits(repo, ["--all", "--reflog", "--full-history"], (folder,))


def descendants_of(repo: Repository, commit: str) -> list[str]:
    """Return the commit, and then its descendants up to HEAD, each after its parents."""
    options = ("--ancestry-path", "--topo-order", "--reverse")
    return [commit, *run_for_text(repo, "rev-list", *options, f"{commit}..HEAD", "--").split()]


def subjects_besides(repo: Repository, start: str, head: str, folder: str) -> list[str]:
    """Return the subjects of the commits of `start..head` that change anything outside the folder.

    The newest comes first.
    """
    args = ("--no-commit-header", "--format=%s", f"{start}..{head}", "--", ".", f":(exclude){folder}")
    return decode(run(repo, "rev-list", *args, env=WITH_PATTERNS)).splitlines()


def last_subject(repo: Repository) -> str | None:
    """Return the subject of HEAD, or None before the first commit."""
    return ask(repo, *_LOG, "-1", "--format=%s")


def mainline_of(repo: Repository, tip: str, branch: str) -> list[MainlineMove]:
    """Return the commits that the branch itself has pointed at, oldest first.

    That line follows first parents, except at a merge of the branch into something else. After `git pull`
    or a forge's "update branch", and then a fast-forward, the branch's earlier life is the second parent:

        main:  A --- B
        work:  A --- C --- M ("Merge branch 'main' into work"), to which main is then fast-forwarded

    The line is A, B, M, and M brings C. First parents alone would give A, C, M.
    """
    nodes = _nodes(repo, tip)
    back_merges = _merges_of_branch(repo, nodes.values(), branch)
    line: list[tuple[Node, str | None]] = []
    commit: str | None = tip
    while commit:
        node = nodes[commit]
        if node.id in back_merges:
            commit = node.parents[1]
        elif node.parents:
            commit = node.parents[0]
        else:
            commit = None
        line.append((node, commit))
    steps = []
    for node, base in reversed(line):
        _itself, *brought = _pop_with_ancestors(nodes, node.id)
        steps.append(MainlineMove(node, base, tuple(brought)))
    return steps


# Who made commits.


def co_authors_of(repo: Repository, commit: str) -> list[str]:
    """Return the emails in the commit's `Co-authored-by` lines."""
    message = decode(repo.content(commit) or b"")
    return re.findall(r"(?im)^co-authored-by:[^<\n]*<([^<>\n]+)>", message)


def last_commit_by(repo: Repository, email: str, tips: Iterable[str]) -> str | None:
    """Return the newest commit in the history of the tips whose author has this email, if there is one."""
    options = ("--max-count=1", "--fixed-strings", "--regexp-ignore-case", f"--author=<{email}>")
    return run_for_text(repo, "rev-list", *options, "--stdin", stdin=as_lines(tips)) or None


def latest_authors(repo: Repository, commits: int) -> list[tuple[str, str]]:
    """Return the author's email and name, after the mailmap, for so many of HEAD's newest commits."""
    log = ask(repo, *_LOG, f"-{commits}", "--format=%aE%x00%aN", "HEAD", "--")
    if not log:
        return []
    parts = (line.partition("\0") for line in log.split("\n"))
    return [(email, name) for email, _, name in parts]


# What commits changed.


def edits_of_commits(repo: Repository, names: list[str], under: tuple[str, ...]) -> _EditsByCommit:
    """Return the edits of each commit that has any. A merge has the edits that no parent has."""
    if not names:
        return {}
    output = run(repo, "diff-tree", "--stdin", "--root", "-c", *RAW_DIFF, "--", *under, stdin=as_lines(names))
    return edits_by_commit(output)


def edits_between(repo: Repository, pairs: Sequence[tuple[str | None, str]], *under: str) -> _EditsByCommit:
    """Return, for each (base, commit), how the commit differs from the base. An equal one is left out."""
    lines = as_lines(f"{commit} {base}" if base else commit for base, commit in pairs)
    return edits_by_commit(run(repo, "diff-tree", "--stdin", "--root", *RAW_DIFF, "--", *under, stdin=lines))


def hand_edited(repo: Repository, merge: Commit) -> list[str]:
    """Return the paths where a merge holds something that git would not have merged by itself."""
    paths = []
    for edit in merge.edits:
        patch = run(repo, "diff-tree", "--cc", "-U0", "--no-commit-id", merge.id, "--", edit.path)
        if not is_regular_file(edit.new) or _NEW_IN_A_MERGE.search(patch):
            paths.append(edit.path)
    return paths


def landed_sizes(repo: Repository, tip: str, most: int) -> Iterator[tuple[str, dict[str, int]]]:
    """Yield the author's email, and the lines changed in each file, for the branch's newest landings.

    A merge is one landing, with all that it brings. A binary or merely renamed file counts as one line.
    """
    options = ("--first-parent", "--min-parents=1", "-m", "-M", "--numstat", "-z", f"--max-count={most}")
    listing = decode(attempt(repo, *_LOG, *options, "--format=%x00%x00%aE", tip, "--").stdout)
    # Lines added, lines removed, the old path if it was renamed, and the path. A binary file counts "-".
    file_row = r"([\d-]+)\t([\d-]+)\t(?:\0[^\0]+\0)?([^\0]+)\0"
    for landing in re.finditer(rf"\0\0(?P<author>[^\0]*)\0\n(?P<rows>(?:{file_row})+)", listing):
        sizes = {}
        for added, removed, path in re.findall(file_row, landing["rows"]):
            sizes[path] = 1 if added == "-" else max(1, int(added) + int(removed))
        yield landing["author"], sizes


# Where a file or a line came from.


def first_changed_at(repo: Repository, start: str, tip: str, path: str) -> str:
    """Return when a branch first changed the file after the commit `start`, or nothing if it never did."""
    rows = _rev_list(repo, "%H %ct", "--first-parent", tip, f"^{start}", "--", path)
    return utc(int(rows[-1][1])) if rows else ""


def former_names(repo: Repository, path: str, tip: str = "HEAD") -> dict[str, str]:
    """Return each name that the file had before, with the time when it last lost that name."""
    options = ("--follow", "-M", "--diff-filter=R", "--name-status", "-z", "--format=%ct")
    listing = decode(run(repo, *_LOG, *options, tip, "--", path))
    names: dict[str, str] = {}
    for seconds, old_path in re.findall(r"(\d+)\0\nR\d*\0([^\0]*)\0[^\0]*\0", listing):
        names.setdefault(old_path, utc(int(seconds)))
    names.pop(path, None)
    return names


def line_history(repo: Repository, path: str, line: int) -> list[Touch]:
    """Return the commits that changed a line, newest first, or none if the line is not committed.

    The line is numbered as in the work tree. Raises SessionkitError if git cannot trace it.
    """
    origin = _blame(repo, path, line)
    if origin is None:
        return []
    commit, path, line = origin
    options = ("-M", "--format=%x00%H %ct %ae %s", "--src-prefix=a/", "--dst-prefix=b/")
    log = decode(run(repo, *_LOG, *options, f"-L{line},{line}:{path}", commit))
    touches = []
    for entry in log.split("\n\0"):
        header = re.match(r"\0?([0-9a-f]{40,}) (\d+) (\S*) ?(.*)", entry)
        if not header:
            continue
        if patched_file := re.search(r"^\+\+\+ (.*)", entry, re.MULTILINE):
            path = _unquoted(patched_file[1].rstrip("\t")).removeprefix("b/")
        commit, seconds, email, subject = header.groups()
        touches.append(Touch(commit, path, utc(int(seconds)), email, subject))
    return touches


def adding_commits(repo: Repository, files: list[str]) -> dict[str, str]:
    """Return the commit of HEAD's history that first added each file. One that none added is left out."""
    options = ("--no-renames", "--diff-filter=A", "--name-only", "-z", "--format=%H")
    commits = {}
    for start in range(0, len(files), _PATHS_PER_CALL):
        paths = files[start : start + _PATHS_PER_CALL]
        listing = decode(run(repo, *_LOG, *options, "--", *paths))
        commit = ""
        for word in listing.replace("\0\n", "\0").split("\0"):  # Each commit's id, and then its paths.
            if word in paths:
                commits[word] = commit
            else:
                commit = word
    return commits


def blobs_before(repo: Repository, commit: str, path: str, most: int) -> list[tuple[str, str]]:
    """Return the commits up to this one that changed the file, newest first, each with the blob that it left.

    The blob is an object id, or `ABSENT` where the commit removed the file.
    """
    if "\n" in path:  # `git cat-file` takes one name from each line.
        return []
    options = ("--topo-order", f"--max-count={most}")
    changers = run_for_text(repo, "rev-list", *options, commit, "--", path).split()
    names = as_lines(f"{changer}:{path}" for changer in changers)
    answers = decode(run(repo, "cat-file", "--batch-check", stdin=names)).split("\n")
    return [
        (changer, ABSENT if answer.endswith(" missing") else answer.split()[0])
        for changer, answer in zip(changers, answers, strict=False)
    ]


def _revision_lines(tips: Iterable[str], without: Iterable[str]) -> bytes:
    return as_lines(tips) + as_lines(f"^{tip}" for tip in without)


def _commits(repo: Repository, revisions: list[str], under: tuple[str, ...]) -> list[Commit]:
    """Return the commits that these arguments of `git rev-list` select, oldest first."""
    rows = _rev_list(repo, "%H %P %ae %an %at %s", "--reverse", "--topo-order", *revisions, "--", *under)
    edits = edits_of_commits(repo, [commit for commit, *_ in rows], under)
    return [
        Commit(
            commit, tuple(parents.split()), email, name, int(time or 0), subject, tuple(edits.get(commit, ()))
        )
        for commit, parents, email, name, time, subject in rows
    ]


def _nodes(repo: Repository, tip: str) -> dict[str, Node]:
    rows = _rev_list(repo, "%H %P %ae %ce %ct %s", tip, "--")
    return {
        commit: Node(commit, tuple(parents.split()), author, committer, int(time or 0), subject)
        for commit, parents, author, committer, time, subject in rows
    }


def _rev_list(repo: Repository, placeholders: str, *args: str) -> list[list[str]]:
    """Return, for each commit that the arguments select, what git makes of each of the placeholders."""
    fields = placeholders.split()
    options = ("--no-commit-header", "--encoding=UTF-8", f"--format={'%x00'.join(fields)}")
    listing = decode(run(repo, "rev-list", *options, *args))
    return [line.split("\0", len(fields) - 1) for line in listing.split("\n") if "\0" in line]


def _merges_of_branch(repo: Repository, nodes: Iterable[Node], branch: str) -> set[str]:
    """Return the merges whose subject says that their second parent is the branch."""
    name = re.escape(branch)
    subject = re.compile(
        rf"Merge (branch '(origin/)?{name}'|remote-tracking branch '(refs/remotes/)?[^'/]+/{name}')"
        rf"(?! into '{name}')"
        rf"|(?i:merged?|sync with) (origin/)?{name}( into |$)"
    )
    merges = [node for node in nodes if len(node.parents) == 2 and subject.match(node.subject)]
    policies = repo.objects(
        f"{parent}:{path}" for merge in merges for parent in merge.parents for path in POLICY_FILES
    )
    with_policy = {policy.partition(":")[0] for policy in policies}
    # A fork that merges its upstream's branch of the same name must not lose its own history that way.
    return {
        merge.id for merge in merges if merge.parents[1] in with_policy or merge.parents[0] not in with_policy
    }


def _pop_with_ancestors(nodes: dict[str, Node], commit: str) -> list[Node]:
    """Remove and return the commit, followed by those of its ancestors that are still there."""
    popped, waiting = [], [commit]
    while waiting:
        if node := nodes.pop(waiting.pop(), None):
            popped.append(node)
            waiting += node.parents
    return popped


def _blame(repo: Repository, path: str, line: int) -> tuple[str, str, int] | None:
    """Return the commit that last changed the line, with its path and number there. None if none has it."""
    options = ("--porcelain", "--no-textconv", "--ignore-revs-file=", f"-L{line},{line}")
    git = attempt(repo, "-c", "core.quotePath=false", "blame", *options, "--", path)
    if git.returncode != 0:
        complaint = decode(git.stderr).strip().removeprefix("fatal: ")
        raise SessionkitError(f"git cannot trace line {line} of {path}: {complaint}")
    text = decode(git.stdout)
    commit, line_then, *_ = text.split()
    if set(commit) == {"0"}:
        return None
    path_then = _unquoted(re.findall("^filename (.*)", text, re.MULTILINE)[0])
    return commit, path_then, int(line_then)


def _unquoted(name: str) -> str:
    """Return the path for a name that git may have put in quotes, with C's escapes for its odd bytes."""
    if not name.startswith('"'):
        return name
    one_character_per_byte = encode(name[1:-1]).decode("unicode_escape")
    return decode(one_character_per_byte.encode("latin-1"))
