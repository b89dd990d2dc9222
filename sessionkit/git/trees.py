"""Says what git's trees and the index hold, and how they differ.

A *version* is a path's file mode and object id, as in "100644 e69de29...", or `ABSENT`. An edit comes as a
`Fingerprint` that has only its path and its two versions: `store.patches` measures it.
"""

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
from sessionkit.git.process import attempt, decode, nul_separated, run, run_for_text
from sessionkit.git.repository import Repository

# A change must not be able to hide a submodule from us through its own .gitmodules.
RAW_DIFF = ("-r", "-z", "--raw", "--no-abbrev", "--no-renames", "--ignore-submodules=none")
_PLAIN_PATCH = ("--no-ext-diff", "--no-textconv", "--no-color", "-U0")
# @@ -OLD_START,REMOVED +NEW_START,ADDED @@, where a count of 1 is left out.
_HUNK_HEADER = re.compile(rb"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)
_WORDS_PER_SEARCH = 50

_NO_FILE, _FOLDER, _FILE, _EXECUTABLE = "000000", "040000", "100644", "100755"
_LINK, SUBMODULE_MODE = "120000", "160000"

_Entry = tuple[str, str, bytes]  # One entry of a tree: a name, a mode and an object id.


def versions(repo: Repository, revision: str, *under: str) -> dict[str, str]:
    """Return the version of every file at or below these paths, or in the whole tree, sorted by path.

    It starts no git process, and reads only the trees on the way. Raises GitError if one cannot be had.
    """
    wanted = set(under)
    on_the_way = {folder for path in under for folder in path_and_parents(path)}
    files = {}
    # The folders of one depth, each as its path with a slash, its tree, and whether all in it is wanted.
    level = [("", f"{revision}^{{tree}}", not under)]
    while level:
        entries = _read_trees(repo, [tree for _, tree, _ in level])
        next_level = []
        for folder, tree, is_all_wanted in level:
            for name, mode, object_id in entries[tree]:
                path = folder + name
                is_wanted = is_all_wanted or path in wanted
                if mode == _FOLDER:
                    if is_wanted or path in on_the_way:
                        next_level.append((f"{path}/", object_id.hex(), is_wanted))
                elif is_wanted:
                    files[path] = f"{mode} {object_id.hex()}"
        level = next_level
    return dict(sorted(files.items()))


def all_versions(repo: Repository, revision: str, folder: str) -> dict[str, str]:
    """Return what `versions` does, by a way that is quicker for a folder with a hundred thousand files."""
    files = {}
    for entry in nul_separated(run(repo, "ls-tree", "-r", "-z", revision, "--", folder)):
        mode_kind_and_id, _, path = entry.partition("\t")
        mode, _kind, object_id = mode_kind_and_id.split()
        files[path] = f"{mode} {object_id}"
    return files


def versions_at(repo: Repository, revision: str, paths: Collection[str]) -> dict[str, str]:
    """Return the version of each of these paths, which is `ABSENT` where the revision has no such file."""
    present = versions(repo, revision, *paths) if paths else {}
    return {path: present.get(path, ABSENT) for path in sorted(paths)}


def entries_of(repo: Repository, revision: str, folder: str = "") -> dict[str, str]:
    """Return the version of each file and folder that lies directly in the folder, if there is such a one."""
    return {
        posixpath.join(folder, name): f"{mode} {object_id.hex()}"
        for _, tree in repo.reader.read([f"{revision}:{folder}"])
        for name, mode, object_id in _entries_in(tree)
    }


def subfolders(repo: Repository, revision: str, folder: str) -> list[str]:
    """Return the paths of the folders that lie directly in the folder."""
    entries = entries_of(repo, revision, folder)
    return [path for path, version in entries.items() if file_mode(version) == _FOLDER]


def files_holding(repo: Repository, revision: str, words: list[str], under: str) -> set[str]:
    """Return the paths of the files in the folder `under` that contain one of these exact texts."""
    paths: set[str] = set()
    for start in range(0, len(words), _WORDS_PER_SEARCH):
        patterns = [f"-e{word}" for word in words[start : start + _WORDS_PER_SEARCH]]
        git = attempt(repo, "grep", "-l", "-z", "-F", "--no-color", *patterns, revision, "--", under)
        paths.update(name.removeprefix(f"{revision}:") for name in nul_separated(git.stdout))
    return paths


def differences(repo: Repository, old: str | None, new: str, *under: str) -> list[Fingerprint]:
    """Return the edits that lead from one revision to another. With no `old`, every path is new."""
    return _edits_in(run(repo, "diff-tree", *RAW_DIFF, old or _empty_tree(repo), new, "--", *under))


def whole_change(repo: Repository, start: str | None, head: str) -> list[Fingerprint]:
    """Return the `differences` between two commits, which must be given by their ids.

    The last answer is kept, since finding a branch's target and judging the branch ask for the same one.
    """
    if (start, head) not in repo.last_change:
        repo.last_change = {(start, head): differences(repo, start, head)}
    return repo.last_change[start, head]


def staged(repo: Repository, commit: str | None, *under: str) -> list[Fingerprint]:
    """Return the edits that lead from the commit to the index. With no commit, every path is new."""
    options = ("--cached", "--ita-invisible-in-index", *RAW_DIFF)  # `git add -N` stages nothing.
    return _edits_in(run(repo, "diff-index", *options, commit or _empty_tree(repo), "--", *under))


def applied(files: dict[str, str], edits: list[Fingerprint]) -> dict[str, str]:
    """Return the versions by path that the files have after the edits. Removed files are left out."""
    after = files | {edit.path: edit.new for edit in edits}
    return {path: version for path, version in after.items() if version != ABSENT}


def edits_by_commit(output: bytes) -> dict[str, list[Fingerprint]]:
    """Return each commit's edits, from the output of `git diff-tree --stdin`. One with none has no entry."""
    edits: dict[str, list[Fingerprint]] = {}
    commit = ""
    words = iter(decode(output).split("\0"))
    for word in words:
        if word.startswith(":"):
            edits.setdefault(commit, []).append(_edit_from(word, path=next(words)))
        else:
            commit = word.strip()
    return edits


def first_changed_line(repo: Repository, base: str, head: str, path: str) -> int | None:
    """Return the first line that `head` has changed in the file since it parted from `base`, if any.

    It is numbered as in `head`.
    """
    git = attempt(repo, "diff-tree", "-r", "-U0", "--merge-base", base, head, "--", path)
    return _first_new_line(git.stdout)


def first_different_line(repo: Repository, old_blob: str, new_blob: str) -> int | None:
    """Return the number of the new blob's first line that differs, or None if git shows no lines."""
    return _first_new_line(attempt(repo, "diff", *_PLAIN_PATCH, old_blob, new_blob).stdout)


def spans_between(repo: Repository, old_blob: str, new_blob: str) -> list[tuple[int, int, int]]:
    """Return each hunk's first old line, and how many lines it removes and adds, as git's merges see them.

    A hunk that only adds has the number of the old line that it goes before.
    """
    options = (*_PLAIN_PATCH, "--text", "--inter-hunk-context=0", "--histogram")
    patch = run(repo, "diff", *options, old_blob, new_blob, env={"GIT_DIFF_OPTS": "-u0"})
    spans = []
    for old_start, removed, _, added in _HUNK_HEADER.findall(patch):
        # Where nothing is removed, git gives the line before.
        first_line = int(old_start) + 1 if removed == b"0" else int(old_start)
        spans.append((first_line, int(removed or 1), int(added or 1)))
    return spans


def _edits_in(raw_diff: bytes) -> list[Fingerprint]:
    words = nul_separated(raw_diff)
    return [_edit_from(header, path) for header, path in zip(words[::2], words[1::2], strict=True)]


def _edit_from(header: str, path: str) -> Fingerprint:
    """Read one entry of a raw diff, whose header is `:OLD_MODE NEW_MODE OLD_ID NEW_ID STATUS`.

    A merge's has an old mode and an old id for each parent, and the first parent's count.
    """
    *columns, _status = header.lstrip(":").split()
    half = len(columns) // 2
    modes, ids = columns[:half], columns[half:]
    old = ABSENT if modes[0] == _NO_FILE else f"{modes[0]} {ids[0]}"
    new = ABSENT if modes[-1] == _NO_FILE else f"{modes[-1]} {ids[-1]}"
    return Fingerprint(path, old, new)


def _first_new_line(patch: bytes) -> int | None:
    hunk = _HUNK_HEADER.search(patch)
    if not hunk:
        return None
    return max(int(hunk[3]), 1)  # Git says 0 where the first lines are removed.


def _empty_tree(repo: Repository) -> str:
    return run_for_text(repo, "hash-object", "-t", "tree", "--stdin")


def _read_trees(repo: Repository, names: list[str]) -> dict[str, list[_Entry]]:
    trees = {name: _entries_in(tree) for name, tree in repo.reader.read(names)}
    if missing := [name for name in names if name not in trees]:
        raise GitError(
            f"git cannot supply {missing[0]}. The clone is damaged, or is partial and offline.",
            Cure("git fsck"),
        )
    return trees


def _entries_in(tree: GitObject) -> list[_Entry]:
    if tree.kind != "tree":
        return []
    return _parse_tree(tree.content or b"", id_bytes=len(tree.id) // 2)


@lru_cache(16)  # Streams that are read one at a time share their month's tree.
def _parse_tree(content: bytes, id_bytes: int) -> list[_Entry]:
    """Read a tree as git stores it: for each entry a mode, a space, a name, a NUL and the raw id."""
    entries = re.findall(rb"(?s)([0-7]+) ([^\0]+)\0(.{%d})" % id_bytes, content)
    return [(decode(name), _usual_mode(mode), object_id) for mode, name, object_id in entries]


@cache
def _usual_mode(stored: bytes) -> str:
    """Return the mode as git's diffs give it. Old trees hold others, such as 100664."""
    mode = int(stored, 8)
    if stat.S_ISREG(mode):
        return _EXECUTABLE if mode & stat.S_IXUSR else _FILE
    if stat.S_ISDIR(mode):
        return _FOLDER
    return _LINK if stat.S_ISLNK(mode) else SUBMODULE_MODE
