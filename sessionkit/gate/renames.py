"""This module rewrites claimed edits, so that they still fit after git has carried them across a rename.

A claim names a path and its two versions. A claimed rename is two edits: it removes one path, and adds
another. A rebase or a merge can change all of those, in three ways:

                                claimed                 the base then           so the link becomes
    the base renames the file   a.py  A --> B           renames a.py to b.py    b.py  A --> B

    the change renames it       a.py  A --> absent      edits a.py to A2        a.py  A2 --> absent
                                b.py  absent --> B                              b.py  absent --> B2

    both rename it              a.py  A --> absent      renames a.py to b.py    unchanged, and has landed
                                b.py  absent --> B                              b.py  A --> B

In the last two, the edit that comes with the rename must be the one that was claimed.
"""

import posixpath
from collections import Counter
from collections.abc import Callable, Collection, Iterator

from msgspec.structs import replace

from sessionkit.discipline.fingerprints import ABSENT, Fingerprint, file_mode, is_regular_file, object_id
from sessionkit.discipline.patterns import path_and_parents
from sessionkit.gate.chains import Link
from sessionkit.gate.change import Change
from sessionkit.git.history import commit_ids
from sessionkit.git.remotes import deepening, past_blob
from sessionkit.git.renames import renames_among, renames_in
from sessionkit.git.trees import entries_of, versions_at
from sessionkit.store.patches import hunks_in, is_in_same_place, replayed

_COMMITS_SEARCHED = 4  # The base may have taken this many to move one file or folder.
# Git may have carried a move and an edit one after the other, so the two files can be very unlike.
_LEAST_PERCENT_ALIKE = 1

_NewEdits = dict[Link, Fingerprint]  # The edit to put in each link that has to change.


def across_renames(change: Change, links: list[Link]) -> list[Link]:
    """Return the links in the same order, with the paths and versions that renames have given them."""
    if change.start is None:
        return links
    for carry in (_renamed_by_the_base, _renamed_by_the_change, _renamed_by_both):
        new_edits = carry(change, change.start, links)
        links = [link._replace(edit=new_edits.get(link, link.edit)) for link in links]
    return links


def moved_along(change: Change, claims: Collection[Fingerprint], is_new: Callable[[str], bool]) -> list[Link]:
    """Return links for the files that git has moved, unedited, along with a folder that the claims rename.

    `is_new` says whether the base got a file after the claims. One that was there was left out on purpose.
    """
    removed = {edit.path for edit in claims if edit.new == ABSENT}
    added = {edit.path for edit in claims if edit.old == ABSENT}
    if not removed or not added or change.start is None:
        return []
    strays = [edit for path, edit in change.edits.items() if edit.new == ABSENT and path not in removed]
    links = []
    for stray in strays:
        for folder in path_and_parents(stray.path)[1:-1]:
            tails = [path.removeprefix(folder) for path in sorted(removed) if path.startswith(f"{folder}/")]
            if not tails:
                continue
            if entries_of(change.repo, change.head, folder):
                break
            for new_folder in {path.removesuffix(tails[0]) for path in added if path.endswith(tails[0])}:
                arrival = Fingerprint(new_folder + stray.path.removeprefix(folder), ABSENT, stray.old)
                has_moved = 2 * sum(new_folder + tail in added for tail in tails) > len(tails)
                if has_moved and change.edits.get(arrival.path) == arrival and is_new(stray.path):
                    links += [Link("landed", "", stray), Link("landed", "", arrival)]
    return links


def _renamed_by_the_base(change: Change, start: str, links: list[Link]) -> _NewEdits:
    """Carry the edits to a file that the base has renamed, and the new files in a folder that it has."""
    missing = [link for link in links if link.edit.path not in change.edits]
    forwards = [link for link in missing if link.kind != "revert"]
    added = {link.edit.path for link in forwards if link.edit.old == ABSENT}
    removed = {link.edit.path for link in forwards if link.edit.new == ABSENT}
    at_start = versions_at(change.repo, start, {link.edit.path for link in missing})

    on_base = _RenamesOnBase(change, start)
    new_paths = {}
    for path, version in sorted(at_start.items()):
        if version != ABSENT or path in removed:
            continue
        new_path = on_base.place_for_new_file(path) if path in added else on_base.new_path_of(path)
        if new_path and new_path in change.edits:
            new_paths[path] = new_path
    return {
        link: replace(link.edit, path=new_paths[link.edit.path])
        for link in missing
        if link.edit.path in new_paths
    }


def _renamed_by_the_change(change: Change, start: str, links: list[Link]) -> _NewEdits:
    """Carry both halves of a claimed rename, where the base has edited the file and git moved that along."""
    removals: dict[str, Link] = {}
    additions: dict[str, Link] = {}
    for link in links:
        claim, edit = link.edit, change.edits.get(link.edit.path)
        if link.kind != "claim" or edit is None or (edit.old, edit.new) == (claim.old, claim.new):
            continue
        if claim.new == edit.new == ABSENT:
            removals[edit.path] = link
        if claim.old == edit.old == ABSENT:
            additions[edit.path] = link

    # In a stack, other streams may have edited the file before or after the rename.
    links_per_path = Counter(link.edit.path for link in links)
    shared_paths = {path for path, count in links_per_path.items() if count > 1}
    removed_versions = {path: _version_removed(change, path, path in shared_paths) for path in removals}
    added_versions = {path: _version_added(change, path, path in shared_paths) for path in additions}

    new_edits: _NewEdits = {}
    renames = renames_among(change.repo, removed_versions, added_versions, percent=_LEAST_PERCENT_ALIKE)
    for old_path, new_path in renames.items():
        removal, addition = removals[old_path], additions[new_path]
        claimed = Fingerprint(new_path, removal.edit.old, addition.edit.new)
        actual = Fingerprint(new_path, removed_versions[old_path], added_versions[new_path])
        if removal.owner == addition.owner and _is_same_edit(change, start, claimed, actual):
            new_edits[removal] = replace(removal.edit, old=actual.old)
            new_edits[addition] = replace(addition.edit, new=actual.new)
    return new_edits


def _version_removed(change: Change, path: str, is_shared: bool) -> str:
    """Return the file's version at the start or, if several links share it, when it was last removed."""
    if is_shared:
        for edit in reversed(change.commit_edits(path)):
            if edit.new == ABSENT:
                return edit.old
    return change.edits[path].old


def _version_added(change: Change, path: str, is_shared: bool) -> str:
    """Return the file's version at the head or, if several links share it, when it was last added."""
    if is_shared:
        for edit in reversed(change.commit_edits(path)):
            if edit.old == ABSENT:
                return edit.new
    return change.edits[path].new


def _renamed_by_both(change: Change, start: str, links: list[Link]) -> _NewEdits:
    """Carry a claimed rename that the base has made too, so that only the edit to the file is left."""
    additions = {
        link.edit.path: link
        for link in links
        if link.kind == "claim" and link.edit.old == ABSENT and _edits_existing_file(change, link.edit.path)
    }
    if not additions:
        return {}
    on_base = _RenamesOnBase(change, start)
    new_edits: _NewEdits = {}
    for removal in links:
        if removal.edit.new != ABSENT or removal.edit.path in change.edits:
            continue
        new_path = on_base.new_path_of(removal.edit.path)
        if new_path not in additions or additions[new_path].owner != removal.owner:
            continue
        addition, actual = additions[new_path], change.edits[new_path]
        claimed = Fingerprint(new_path, removal.edit.old, addition.edit.new)
        if _is_same_edit(change, start, claimed, actual):
            new_edits[addition] = replace(addition.edit, old=actual.old, new=actual.new)
    return new_edits


def _edits_existing_file(change: Change, path: str) -> bool:
    return path in change.edits and change.edits[path].old != ABSENT


def _is_same_edit(change: Change, start: str, claimed: Fingerprint, actual: Fingerprint) -> bool:
    """Return whether a file was edited while it was renamed just as was claimed, or in neither case."""
    if object_id(claimed.old) == object_id(claimed.new):
        has_same_content = object_id(actual.old) == object_id(actual.new)
        return has_same_content and file_mode(actual.new) == file_mode(claimed.new)
    if not is_regular_file(claimed.old):
        return False
    hunks = hunks_in(change.repo, [actual]).get(actual)
    if hunks is None:
        return False
    old_text = past_blob(change.repo, object_id(claimed.old), start)
    if old_text is None or replayed(actual, hunks, claimed.old, old_text) != claimed.new:
        return False
    return is_in_same_place(change.repo, start, claimed.old, actual)


class _RenamesOnBase:
    """This finds what files and folders are called at the start of the change.

    One commit often renames many of them, so git is asked about each commit only once.
    """

    def __init__(self, change: Change, start: str) -> None:
        self._change = change
        self._start = start
        self._renames_by_commits: dict[tuple[str, ...], dict[str, str]] = {}
        self._new_paths: dict[str, str] = {}  # Every rename that has been seen so far.
        self._new_folders: dict[str, str | None] = {}

    def new_path_of(self, path: str) -> str | None:
        """Follow a file's renames to a path that the change edits. Return None if they lead to none."""
        seen = {path}
        while new_path := self._next_path_of(path):
            if _edits_existing_file(self._change, new_path):
                return new_path
            if new_path in seen:
                break
            seen.add(new_path)
            path = new_path
        return None

    def place_for_new_file(self, path: str) -> str | None:
        """Return where git moves a new file: along with its nearest folder that was renamed, if any was."""
        _itself, *folders, _root = path_and_parents(path)
        for folder in folders:
            new_folder = self._new_folder_of(folder)
            if new_folder is not None:
                return posixpath.join(new_folder, path.removeprefix(f"{folder}/"))
        return None

    def _next_path_of(self, path: str) -> str | None:
        if path in self._new_paths:
            return self._new_paths[path]
        for renames in self._renames_around(path):
            if path in renames:
                return renames[path]
        return None

    def _new_folder_of(self, folder: str) -> str | None:
        """Return a folder's name after all its renames, which is empty for the root, or None."""
        if folder not in self._new_folders:
            self._new_folders[folder] = None  # This ends the search if the renames go in a circle.
            next_name = self._next_folder_of(folder)
            if next_name is not None:
                last_name = self._new_folder_of(next_name)
                self._new_folders[folder] = next_name if last_name is None else last_name
        return self._new_folders[folder]

    def _next_folder_of(self, folder: str) -> str | None:
        """Return where most of a folder's files went. As in git, it has moved only if nothing is left."""
        if not folder or entries_of(self._change.repo, self._start, folder):
            return None
        for renames in self._renames_around(folder):
            destinations: Counter[str] = Counter()
            for old_path, new_path in renames.items():
                tail = old_path.removeprefix(folder)  # Such as "/sub/a.py".
                if old_path.startswith(f"{folder}/") and f"/{new_path}".endswith(tail):
                    destinations[f"/{new_path}".removesuffix(tail).removeprefix("/")] += 1
            if destinations:
                [(commonest, _)] = destinations.most_common(1)
                return commonest
        return None

    def _renames_around(self, path: str) -> Iterator[dict[str, str]]:
        """Yield the renames in the commit that last changed the path, and then since each earlier one."""
        commits = self._commits_changing(path)
        if not commits:
            return
        newest, *earlier = commits
        yield self._renames_in(newest)
        for commit in earlier:
            yield self._renames_in(commit, self._start)

    def _commits_changing(self, path: str) -> list[str]:
        repo = self._change.repo
        for _ in deepening(repo, self._start):
            if commits := commit_ids(repo, [self._start], under=[path], most=_COMMITS_SEARCHED):
                return commits
        return []

    def _renames_in(self, *commits: str) -> dict[str, str]:
        """Return the new paths by the old, in one commit or between two."""
        if commits not in self._renames_by_commits:
            renames = renames_in(self._change.repo, *commits)
            self._renames_by_commits[commits] = renames
            self._new_paths = renames | self._new_paths  # What was found first stands.
        return self._renames_by_commits[commits]
