"""What git's trees and the index hold, and how they differ."""

from collections.abc import Collection

from sessionkit.discipline.fingerprints import ABSENT, Fingerprint
from sessionkit.git.repository import Repository, decode, nul_separated

# A change must not be able to hide a submodule from us through its own .gitmodules.
RAW_DIFF = ("-r", "-z", "--raw", "--no-abbrev", "--no-renames", "--ignore-submodules=none")
_PATHS_PER_CALL = 200


def versions(repo: Repository, revision: str, *under: str) -> dict[str, str]:
    """The version of every file at or below these paths, or in the whole tree."""
    found = {}
    for some in in_batches(under):
        listing = repo.run("ls-tree", "-r", "-z", "--full-tree", revision, "--", *some)
        for entry in nul_separated(listing):
            about, _, path = entry.partition("\t")
            mode, _, name = about.split()
            found[path] = f"{mode} {name}"
    return found


def versions_at(repo: Repository, revision: str, paths: Collection[str]) -> dict[str, str]:
    """The version of each path, absent ones too. They may come from a record, and so be anyone's text."""
    plain = [path for path in paths if "\0" not in path and not {"", ".", ".."} & set(path.split("/"))]
    found = versions(repo, revision, *plain) if plain else {}
    return {path: found.get(path, ABSENT) for path in sorted(paths)}


def differences(repo: Repository, old: str | None, new: str, *under: str) -> list[Fingerprint]:
    """The paths that differ, unmeasured. With no `old`, every path is new."""
    return _edits(repo.run("diff-tree", *RAW_DIFF, old or repo.empty_tree(), new, "--", *under))


def staged(repo: Repository, commit: str | None, *under: str) -> list[Fingerprint]:
    """How the index differs from the commit."""
    against = commit or repo.empty_tree()
    return _edits(
        repo.run("diff-index", "--cached", "--ita-invisible-in-index", *RAW_DIFF, against, "--", *under)
    )


def applied(files: dict[str, str], edits: list[Fingerprint]) -> dict[str, str]:
    after = files | {edit.path: edit.new for edit in edits}
    return {path: version for path, version in after.items() if version != ABSENT}


def _edit_from(about: str, path: str) -> Fingerprint:
    """One entry of a raw diff. A merge's has a column for each parent, and the first one counts."""
    words = about.lstrip(":").split()
    columns = len(words) // 2
    old, new = (
        ABSENT if words[place] == "000000" else f"{words[place]} {words[columns + place]}"
        for place in (0, columns - 1)
    )
    return Fingerprint(path, old, new)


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


def in_batches(paths: tuple[str, ...]) -> list[tuple[str, ...]]:
    """Few enough for one command line. No paths are one batch, which git takes to mean all."""
    return [paths[start : start + _PATHS_PER_CALL] for start in range(0, len(paths), _PATHS_PER_CALL)] or [()]


def _edits(output: bytes) -> list[Fingerprint]:
    words = nul_separated(output)
    return [_edit_from(about, path) for about, path in zip(words[::2], words[1::2], strict=True)]
