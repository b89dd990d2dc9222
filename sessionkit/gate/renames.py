"""Claims that git has carried across a rename, made on the base or in the change itself."""

from msgspec.structs import replace

from sessionkit.discipline.fingerprints import ABSENT, Fingerprint, file_mode, is_regular_file, object_id
from sessionkit.gate.chains import Link
from sessionkit.gate.change import Change
from sessionkit.git.history import commit_ids, renames_in
from sessionkit.git.remotes import deepening, past_blob
from sessionkit.git.trees import versions_at
from sessionkit.store.patches import hunks_in, replayed

_MOST_RENAMES = 5
_MOST_PAIRS = 400


def across_renames(change: Change, links: list[Link]) -> list[Link]:
    """The links as they read on the change's own start."""
    if change.start is None:
        return links
    carried = _renamed_by_the_base(change, change.start, links) | _renamed_here(change, change.start, links)
    return [link._replace(edit=carried.get(link, link.edit)) for link in links]


def _renamed_by_the_base(change: Change, start: str, links: list[Link]) -> dict[Link, Fingerprint]:
    """Edits to a file that now goes by another name."""
    unplaced = [link for link in links if link.edit.path not in change.edits]
    now = versions_at(change.repo, start, {link.edit.path for link in unplaced})
    gone = {path for path in now if now[path] == ABSENT} - {
        link.edit.path for link in unplaced if ABSENT in (link.edit.old, link.edit.new)
    }
    names = {path: _name_now(change, start, path) for path in gone}
    return {
        link: replace(link.edit, path=name)
        for link in unplaced
        if (name := names.get(link.edit.path)) and name in change.edits
    }


def _name_now(change: Change, start: str, path: str) -> str | None:
    for _ in range(_MOST_RENAMES):
        removals: list[str] = []
        for _ in deepening(change.repo, start):
            if removals := commit_ids(change.repo, [start], under=[path], most=1):
                break
        path = renames_in(change.repo, removals[0]).get(path, "") if removals else ""
        if not path or versions_at(change.repo, start, [path])[path] != ABSENT:
            return path or None
    return None


def _renamed_here(change: Change, start: str, links: list[Link]) -> dict[Link, Fingerprint]:
    """The two halves of a claimed rename, where the base has edited the file and git has moved that along."""
    moved = [
        (link, edit)
        for link in links
        for edit in [change.edits.get(link.edit.path)]
        if link.kind == "claim" and edit and (edit.old, edit.new) != (link.edit.old, link.edit.new)
    ]
    sources = [(link, edit) for link, edit in moved if link.edit.new == edit.new == ABSENT]
    targets = [(link, edit) for link, edit in moved if link.edit.old == edit.old == ABSENT]
    carried: dict[Link, Fingerprint] = {}
    for source, removal in sources if len(sources) * len(targets) <= _MOST_PAIRS else ():
        for target, addition in targets:
            was = Fingerprint(addition.path, source.edit.old, target.edit.new)
            now = Fingerprint(addition.path, removal.old, addition.new)
            if source.owner == target.owner and target not in carried and _is_same(change, start, was, now):
                carried[source] = replace(source.edit, old=removal.old)
                carried[target] = replace(target.edit, new=addition.new)
                break
    return carried


def _is_same(change: Change, start: str, was: Fingerprint, now: Fingerprint) -> bool:
    if was.old == was.new:
        return now.old == now.new and file_mode(now.new) == file_mode(was.new)
    hunks = hunks_in(change.repo, [now]).get(now) if is_regular_file(was.old) else None
    content = None if hunks is None else past_blob(change.repo, object_id(was.old), start)
    return content is not None and replayed(now, hunks or (), was.old, content) == was.new
