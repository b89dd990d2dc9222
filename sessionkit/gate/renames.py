"""Claims that git has carried across a rename, made on the base or in the change itself."""

import posixpath
from collections import Counter
from collections.abc import Iterator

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

_MOST_STEPS = 4  # In which the base may have moved one file or folder.


def across_renames(change: Change, links: list[Link]) -> list[Link]:
    """The links as they read on the change's own start."""
    if change.start is None:
        return links
    for carry in (_renamed_by_the_base, _renamed_here, _renamed_by_both):
        carried = carry(change, change.start, links)
        links = [link._replace(edit=carried.get(link, link.edit)) for link in links]
    return links


def _renamed_by_the_base(change: Change, start: str, links: list[Link]) -> dict[Link, Fingerprint]:
    """Edits to a file that now goes by another name, and new files in a folder that does."""
    unplaced = [link for link in links if link.edit.path not in change.edits]
    now = versions_at(change.repo, start, {link.edit.path for link in unplaced})
    added = {link.edit.path for link in unplaced if link.edit.old == ABSENT}
    removed = {link.edit.path for link in unplaced if link.edit.new == ABSENT}
    gone = {path for path in now if now[path] == ABSENT} - removed
    names = _Names(change, start)
    found = {path: names.of_new_file(path) if path in added else names.of_file(path) for path in sorted(gone)}
    return {
        link: replace(link.edit, path=name)
        for link in unplaced
        if (name := found.get(link.edit.path)) and name in change.edits
    }


class _Names:
    """What things are called on the base now. One commit often renames many, and is asked about once."""

    def __init__(self, change: Change, start: str) -> None:
        self._change, self._start = change, start
        self._between: dict[tuple[str, ...], dict[str, str]] = {}
        self._files: dict[str, str] = {}
        self._folders: dict[str, str | None] = {}

    def of_file(self, path: str) -> str | None:
        seen = {path}
        while name := self._files.get(path) or next(
            (each[path] for each in self._renames(path) if path in each), None
        ):
            if name in self._change.edits and self._change.edits[name].old != ABSENT:
                return name
            if name in seen:
                break
            seen.add(path := name)
        return None

    def of_new_file(self, path: str) -> str | None:
        """Git moves it along with the nearest folder of which nothing is left."""
        for folder in path_and_parents(path)[1:-1]:
            if (moved := self._of_folder(folder)) is not None:
                return posixpath.join(moved, path[len(folder) + 1 :])
        return None

    def _of_folder(self, folder: str) -> str | None:
        if folder not in self._folders:
            self._folders[folder] = None
            is_gone = folder and not entries_of(self._change.repo, self._start, folder)
            for renames in self._renames(folder) if is_gone else ():
                places = Counter(
                    f"/{new}".removesuffix(old[len(folder) :])[1:]
                    for old, new in renames.items()
                    if old.startswith(f"{folder}/") and f"/{new}".endswith(old[len(folder) :])
                )
                for moved, _ in places.most_common(1):
                    further = self._of_folder(moved)
                    self._folders[folder] = moved if further is None else further
                    return self._folders[folder]
        return self._folders[folder]

    def _renames(self, path: str) -> Iterator[dict[str, str]]:
        """Those of the commit that last changed the path, and then those since each change before it."""
        repo, commits = self._change.repo, list[str]()
        for _ in deepening(repo, self._start):
            if commits := commit_ids(repo, [self._start], under=[path], most=_MOST_STEPS):
                break
        for ends in [(each,) for each in commits[:1]] + [(each, self._start) for each in commits[1:]]:
            if ends not in self._between:
                self._between[ends] = renames_in(repo, *ends)
                self._files = self._between[ends] | self._files
            yield self._between[ends]


def _renamed_here(change: Change, start: str, links: list[Link]) -> dict[Link, Fingerprint]:
    """The two halves of a claimed rename, where the base has edited the file and git has moved that along."""
    moved = [
        (link, edit)
        for link in links
        for edit in [change.edits.get(link.edit.path)]
        if link.kind == "claim" and edit and (edit.old, edit.new) != (link.edit.old, link.edit.new)
    ]
    sources = {edit.path: link for link, edit in moved if link.edit.new == edit.new == ABSENT}
    targets = {edit.path: link for link, edit in moved if link.edit.old == edit.old == ABSENT}
    claims = Counter(link.edit.path for link in links)

    def own_step(path: str, end: str) -> Fingerprint:
        """Without what other streams in a stack did to the file, before or after."""
        steps = (
            [step for _, step in change.steps(path) if getattr(step, end) == ABSENT]
            if claims[path] > 1
            else []
        )
        return steps[-1] if steps else change.edits[path]

    olds = {path: own_step(path, "new").old for path in sources}
    news = {path: own_step(path, "old").new for path in targets}
    carried: dict[Link, Fingerprint] = {}
    # However unlike: git may have carried a move and an edit one after the other, and each pair is checked.
    for old, new in renames_among(change.repo, olds, news, percent=1).items():
        source, target = sources[old], targets[new]
        was, now = Fingerprint(new, source.edit.old, target.edit.new), Fingerprint(new, olds[old], news[new])
        if source.owner == target.owner and _is_same(change, start, was, now):
            carried[source] = replace(source.edit, old=now.old)
            carried[target] = replace(target.edit, new=now.new)
    return carried


def _renamed_by_both(change: Change, start: str, links: list[Link]) -> dict[Link, Fingerprint]:
    """Of a claimed rename that the base has made too, only the edit is left."""
    targets = {
        link.edit.path: link
        for link in links
        if link.kind == "claim" and link.edit.old == ABSENT
        if link.edit.path in change.edits and change.edits[link.edit.path].old != ABSENT
    }
    names, carried = _Names(change, start), {}
    for source in links if targets else ():
        is_gone = source.edit.new == ABSENT and source.edit.path not in change.edits
        target = targets.get(names.of_file(source.edit.path) or "") if is_gone else None
        if target and target.owner == source.owner:
            now = change.edits[target.edit.path]
            if _is_same(change, start, Fingerprint(now.path, source.edit.old, target.edit.new), now):
                carried[target] = replace(target.edit, old=now.old, new=now.new)
    return carried


def _is_same(change: Change, start: str, was: Fingerprint, now: Fingerprint) -> bool:
    if object_id(was.old) == object_id(was.new):
        return object_id(now.old) == object_id(now.new) and file_mode(now.new) == file_mode(was.new)
    hunks = hunks_in(change.repo, [now]).get(now) if is_regular_file(was.old) else None
    content = None if hunks is None else past_blob(change.repo, object_id(was.old), start)
    is_same_edit = content is not None and replayed(now, hunks or (), was.old, content) == was.new
    return is_same_edit and is_in_same_place(change.repo, start, was.old, now)
