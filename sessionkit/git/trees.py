"""What git's trees and the index hold, and how they differ."""

import posixpath
import re
import stat
from collections.abc import Collection
from functools import cache, lru_cache

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import GitError
from sessionkit.discipline.fingerprints import ABSENT, Fingerprint, file_mode
from sessionkit.discipline.patterns import path_and_parents
from sessionkit.git.objects import GitObject
from sessionkit.git.process import attempt, decode, nul_separated, run
from sessionkit.git.repository import Repository

# A change must not be able to hide a submodule from us through its own .gitmodules.
RAW_DIFF = ("-r", "-z", "--raw", "--no-abbrev", "--no-renames", "--ignore-submodules=none")
_WORDS_PER_SEARCH = 50
_FOLDER = "040000"
_MODES = {stat.S_IFDIR: _FOLDER, stat.S_IFLNK: "120000", stat.S_IFREG: "100644"}
_FIRST_HUNK = re.compile(rb"^@@ -\S+ \+(\d+)", re.MULTILINE)
_Entry = tuple[str, str, bytes]  # A name, a mode and an object id.


def versions(repo: Repository, revision: str, *under: str) -> dict[str, str]:
    """The version of every file at or below these paths, or in the whole tree."""
    wanted = set(under)
    ways = {folder for path in under for folder in path_and_parents(path)}
    found, level = {}, [("", f"{revision}^{{tree}}", not under)]
    while level:
        trees, deeper = _read_trees(repo, [tree for _, tree, _ in level]), []
        for folder, tree, is_inside in level:
            for name, mode, object_id in trees[tree]:
                path = folder + name
                if mode != _FOLDER and (is_inside or path in wanted):
                    found[path] = f"{mode} {object_id.hex()}"
                elif mode == _FOLDER and (is_inside or path in ways):
                    deeper.append((f"{path}/", object_id.hex(), is_inside or path in wanted))
        level = deeper
    return dict(sorted(found.items()))


def all_versions(repo: Repository, revision: str, folder: str) -> dict[str, str]:
    """As `versions`, for a folder that may hold a hundred thousand."""
    rows = (
        each.partition("\t")
        for each in nul_separated(run(repo, "ls-tree", "-r", "-z", revision, "--", folder))
    )
    return {path: about[:7] + about.rpartition(" ")[2] for about, _, path in rows}


def entries_of(repo: Repository, revision: str, folder: str = "") -> dict[str, str]:
    """The version of each file and folder that lies directly in the folder. Empty where it is none."""
    return {
        posixpath.join(folder, name): f"{mode} {object_id.hex()}"
        for _, tree in repo.reader.read([f"{revision}:{folder}"])
        for name, mode, object_id in _entries(tree)
    }


def subfolders(repo: Repository, revision: str, folder: str) -> list[str]:
    return [
        path for path, version in entries_of(repo, revision, folder).items() if file_mode(version) == _FOLDER
    ]


def files_holding(repo: Repository, revision: str, words: list[str], under: str) -> set[str]:
    """The files with one of these exact texts."""
    found: set[str] = set()
    for start in range(0, len(words), _WORDS_PER_SEARCH):
        patterns = [f"-e{word}" for word in words[start : start + _WORDS_PER_SEARCH]]
        listing = attempt(repo, "grep", "-l", "-z", "-F", "--no-color", *patterns, revision, "--", under)
        found.update(name.removeprefix(f"{revision}:") for name in nul_separated(listing.stdout))
    return found


def versions_at(repo: Repository, revision: str, paths: Collection[str]) -> dict[str, str]:
    """The version of each path, absent ones too."""
    found = versions(repo, revision, *paths) if paths else {}
    return {path: found.get(path, ABSENT) for path in sorted(paths)}


def differences(repo: Repository, old: str | None, new: str, *under: str) -> list[Fingerprint]:
    """The paths that differ, unmeasured. With no `old`, every path is new."""
    return _edits(run(repo, "diff-tree", *RAW_DIFF, old or _empty_tree(repo), new, "--", *under))


def whole_change(repo: Repository, start: str | None, head: str) -> list[Fingerprint]:
    """As `differences`, for commits' ids. Finding a branch's target and judging it ask for the same one."""
    if (start, head) not in repo.last_diff:
        repo.last_diff = {(start, head): differences(repo, start, head)}
    return repo.last_diff[start, head]


def staged(repo: Repository, commit: str | None, *under: str) -> list[Fingerprint]:
    """How the index differs from the commit."""
    against = commit or _empty_tree(repo)
    return _edits(
        run(repo, "diff-index", "--cached", "--ita-invisible-in-index", *RAW_DIFF, against, "--", *under)
    )


def applied(files: dict[str, str], edits: list[Fingerprint]) -> dict[str, str]:
    after = files | {edit.path: edit.new for edit in edits}
    return {path: version for path, version in after.items() if version != ABSENT}


def edits_by_commit(output: bytes) -> dict[str, list[Fingerprint]]:
    """From `git diff-tree --stdin`. A commit that changed nothing has no entry."""
    edits: dict[str, list[Fingerprint]] = {}
    words, current = iter(decode(output).split("\0")), ""
    for word in words:
        if word.startswith(":"):
            edits.setdefault(current, []).append(_edit_from(word, next(words)))
        else:
            current = word.strip()
    return edits


def first_changed_line(repo: Repository, base: str, head: str, path: str) -> int | None:
    """Of the file's change since the two commits parted, as `head` numbers it."""
    return _first_line(attempt(repo, "diff-tree", "-r", "-U0", "--merge-base", base, head, "--", path).stdout)


def first_different_line(repo: Repository, old_blob: str, new_blob: str) -> int | None:
    plain = ("--no-ext-diff", "--no-textconv", "--no-color", "-U0")
    return _first_line(attempt(repo, "diff", *plain, old_blob, new_blob).stdout)


def spans_between(repo: Repository, old_blob: str, new_blob: str) -> list[tuple[int, int, int]]:
    """As git's merges align two texts: each hunk's first old line, and how many it removes and adds."""
    plain = ("--no-ext-diff", "--no-textconv", "--no-color", "--text", "--inter-hunk-context=0", "-U0")
    patch = run(repo, "diff", *plain, "--histogram", old_blob, new_blob, env={"GIT_DIFF_OPTS": "-u0"})
    found = re.findall(rb"(?m)^@@ -(\d+)(?:,(\d+))? \+\d+(?:,(\d+))? @@", patch)
    return [(int(first) + (old == b"0"), int(old or 1), int(new or 1)) for first, old, new in found]


def _edit_from(about: str, path: str) -> Fingerprint:
    """One entry of a raw diff. A merge's has a column for each parent, and the first one counts."""
    words = about.lstrip(":").split()
    columns = len(words) // 2
    old, new = (
        ABSENT if words[place] == "000000" else f"{words[place]} {words[columns + place]}"
        for place in (0, columns - 1)
    )
    return Fingerprint(path, old, new)


def _edits(output: bytes) -> list[Fingerprint]:
    words = nul_separated(output)
    return [_edit_from(about, path) for about, path in zip(words[::2], words[1::2], strict=True)]


def _first_line(patch: bytes) -> int | None:
    hunk = _FIRST_HUNK.search(patch)
    return max(int(hunk[1]), 1) if hunk else None


def _empty_tree(repo: Repository) -> str:
    return decode(run(repo, "hash-object", "-t", "tree", "--stdin")).strip()


def _read_trees(repo: Repository, names: list[str]) -> dict[str, list[_Entry]]:
    trees = {name: _entries(tree) for name, tree in repo.reader.read(names)}
    if missing := [name for name in names if name not in trees]:
        raise GitError(
            f"git cannot supply {missing[0]}. The clone is damaged, or is partial and offline.",
            Cure("git fsck"),
        )
    return trees


def _entries(tree: GitObject) -> list[_Entry]:
    return _parsed(tree.content or b"", len(tree.id) // 2) if tree.kind == "tree" else []


@lru_cache(16)  # Streams that are read one at a time share their month's tree.
def _parsed(content: bytes, id_bytes: int) -> list[_Entry]:
    found = re.findall(rb"(?s)([0-7]+) ([^\0]+)\0(.{%d})" % id_bytes, content)
    return [(decode(name), _mode(mode), object_id) for mode, name, object_id in found]


@cache
def _mode(stored: bytes) -> str:
    """As git's diffs give it. Old trees hold modes such as 100664."""
    mode = int(stored, 8)
    return "100755" if stat.S_ISREG(mode) and mode & stat.S_IXUSR else _MODES.get(stat.S_IFMT(mode), "160000")
