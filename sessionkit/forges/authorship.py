"""Who wrote what on a pull request. An edit is written by whoever first pushed it, whatever its commit says.

After each push the change is cut into hunks, and each hunk is traced to the pushes that made it:

    ann pushes a fix             hunk 1: ann
    bob adds a test              hunk 1: ann         hunk 2: bob
    bob clicks "Update branch"   hunk 1: ann         hunk 2: bob        the content is the same
    ann adds a line to the test  hunk 1: ann         hunk 2: bob, ann   bob's lines are still in it
    bob takes the fix out        (hunk 1: bob)       hunk 2: bob, ann   removing another's edit is an edit

Commits that a protected branch already holds have no author here. Going back to content that the pull request
had before is no edit, and neither is moving it onto a new version of the branch that it is stacked on.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from sessionkit.discipline.fingerprints import ABSENT, Fingerprint, file_mode, is_regular_file, object_id
from sessionkit.forges.forge import Push
from sessionkit.forges.history import History
from sessionkit.gate.change import Change
from sessionkit.gate.coverage import changed_since
from sessionkit.git.history import co_authors_of
from sessionkit.store.hunks import Hunk, is_binary, lines_of
from sessionkit.store.patches import contents_of, hunks_in

_ADDED, _REMOVED = b"+", b"-"


class Place(NamedTuple):
    """A hunk of the change, in its file."""

    path: str
    hunk: Hunk


class Edit(NamedTuple):
    """What one push did in one place. Logins are in lower case."""

    place: Place
    pusher: str | None  # None where the forge cannot tell.
    writers: frozenset[str]  # Everyone who may have written it, and so cannot approve it.
    lines: frozenset[bytes] = frozenset()  # It lasts while one of these does. With none, as long as its hunk.
    deletions: frozenset[bytes] = frozenset()  # Lines of the base that it took out.


class _State(NamedTuple):
    """The edits behind each hunk of one head, and those that took a hunk out."""

    hunks: dict[Place, frozenset[Edit]]
    removals: dict[Place, Edit]

    @property
    def edits(self) -> frozenset[Edit]:
        return frozenset(self.removals.values()).union(*self.hunks.values())


class Authorship:
    def __init__(self, history: History) -> None:
        self._history = history
        self._hunks: dict[Fingerprint, list[Hunk]] = {}

    @property
    def edits(self) -> frozenset[Edit]:
        """The edits that make up the head."""
        state = self._states.get(self._history.pull.head)
        return state.edits if state else frozenset()

    def edits_in(self, shown: Change) -> frozenset[Edit]:
        """Return the edits in a change that a reviewer was shown. There are none if its head is unknown."""
        state = self._states.get(shown.head)
        if state is None:
            return frozenset()
        if not shown.is_direct:
            return state.edits
        # Its target held a part of the head, as the lower one of a stack does.
        places = self._places_of(self._history.edits_in(shown))
        return frozenset(edit for place in places for edit in state.hunks.get(place, ()))

    def may_have_written(self, login: str) -> bool:
        """Return False where the log alone shows that they wrote nothing, which spares tracing the hunks."""
        return self._history.pull.is_by_a_bot or any(
            _pusher_of(push) in (None, login.casefold()) for push in self._history.pushes
        )

    def is_all_by(self, login: str) -> bool:
        """Return whether the forge can tell that nobody else has pushed an edit."""
        if all(_pusher_of(push) == login.casefold() for push in self._history.pushes):
            return True
        return all(edit.pusher == login.casefold() for edit in self.edits)

    @cached_property
    def _states(self) -> dict[str, _State]:
        history, states = self._history, dict[str, _State]()
        by_content: dict[frozenset[Place], _State] = {}
        first_pushed: dict[Place, frozenset[Edit]] = {}
        state, earlier, earlier_edits = _State({}, {}), None, tuple[Fingerprint, ...]()
        pushes: list[Push] = []  # With those before it whose heads are gone, and so cannot be told from it.
        for push in history.pushes:
            pushes.append(push)
            if push.head not in history.heads:
                continue
            change = Change(history.repo, history.change.base, push.head).beyond(history.other_tips)
            edits = history.edits_in(change)
            places = self._places_of(edits)
            if places not in by_content:
                if earlier and (upper := self._upper_part(earlier, change)):
                    earlier, earlier_edits = upper, history.edits_in(upper)
                edited = self._paths_edited(earlier, earlier_edits, change, edits)
                writers = self._writers_by_path(pushes, earlier, change, edited)
                by_content[places] = _after_push(state, places, first_pushed, _sole_pusher(pushes), writers)
            states[push.head] = state = by_content[places]
            first_pushed = state.hunks | first_pushed
            earlier, earlier_edits, pushes = change, edits, []
        return states

    def _upper_part(self, earlier: Change, change: Change) -> Change | None:
        """Return the earlier change without its lower branch's commits, if the push has left those behind."""
        repo = self._history.repo
        if repo.is_ancestor(earlier.head, change.head):
            return None
        upper = earlier.beyond(self._history.lower_tips)
        is_restacked = upper is not earlier and not repo.is_ancestor(str(upper.start), change.head)
        return upper if is_restacked else None

    def _places_of(self, edits: Iterable[Fingerprint]) -> frozenset[Place]:
        return frozenset(Place(edit.path, hunk) for edit in edits for hunk in self._hunks_of(edit))

    def _paths_edited(
        self,
        earlier: Change | None,
        earlier_edits: tuple[Fingerprint, ...],
        change: Change,
        edits: tuple[Fingerprint, ...],
    ) -> set[str]:
        if earlier is None or earlier.start == change.start:
            return {edit.path for edit in set(edits).symmetric_difference(earlier_edits)}
        return changed_since(change, self._history.policy, earlier_edits)

    def _writers_by_path(
        self, pushes: list[Push], earlier: Change | None, change: Change, paths: set[str]
    ) -> dict[str, frozenset[str]]:
        """Return who may have written what these pushes did to each of the paths."""
        history = self._history
        pushers = {push.by.casefold() for push in pushes if push.by}
        is_certain = all(push.is_certain for push in pushes)
        known = {commit.id for commit in earlier.commits} if earlier else set()
        writers = {}
        for path in paths:
            new = [commit for commit, _ in change.steps(path) if commit.id not in known]
            emails = set() if is_certain else {commit.email for commit in new}
            if history.pull.is_by_a_bot:  # A coding agent names whoever asked for the change as a co-author.
                emails.update(email for commit in new for email in co_authors_of(history.repo, commit.id))
            logins = filter(None, map(history.login_behind, sorted(emails)))
            writers[path] = frozenset(pushers.union(map(str.casefold, logins)))
        return writers

    def _hunks_of(self, edit: Fingerprint) -> list[Hunk]:
        if edit not in self._hunks:
            self._hunks[edit] = list(self._cut(edit))
        return self._hunks[edit]

    def _cut(self, edit: Fingerprint) -> Iterator[Hunk]:
        """Yield an edit's hunks. A new file is one, and so is a mode, a deletion, or a binary file."""
        repo = self._history.repo
        if file_mode(edit.old) != file_mode(edit.new):
            yield _stand_in(file_mode(edit.new))
        if edit.new == ABSENT or object_id(edit.old) == object_id(edit.new):
            return
        if is_regular_file(edit.new) and not is_regular_file(edit.old):
            content = contents_of(repo, [object_id(edit.new)])[object_id(edit.new)]
            yield _stand_in(edit.new) if is_binary(content) else Hunk((), (), tuple(lines_of(content)), ())
        else:
            yield from hunks_in(repo, [edit]).get(edit) or [_stand_in(edit.new)]


def _after_push(
    before: _State,
    places: frozenset[Place],
    first_pushed: dict[Place, frozenset[Edit]],
    pusher: str | None,
    writers: dict[str, frozenset[str]],
) -> _State:
    """Return the state that a push leaves. `writers` has just the paths whose content it changed."""
    gone = [place for place in before.hunks if place not in places]
    paths = {place.path for place in places}
    # A hunk goes on in one that shares a line with it: in its own file or, after a rename, in any.
    holders: dict[tuple[str | None, bytes], set[Place]] = {}
    for place in gone:
        for line in _lines_in(place.hunk):
            holders.setdefault((place.path if place.path in paths else None, line), set()).add(place)

    hunks, succeeded = dict[Place, frozenset[Edit]](), set[Place]()
    for place in places:
        if place in before.hunks:
            hunks[place] = before.hunks[place]
            continue
        lines = _lines_in(place.hunk)
        sources = {
            old for line in lines for path in (place.path, None) for old in holders.get((path, line), ())
        }
        succeeded |= sources
        lines_before = frozenset[bytes]().union(*(_lines_in(old.hunk) for old in sources))
        edits = {edit for old in sources for edit in before.hunks[old] if _lasts(edit, lines_before, lines)}
        if place.path in writers:
            deletions = frozenset(line for line in lines - lines_before if line.startswith(_REMOVED))
            edits.add(Edit(place, pusher, writers[place.path], _own_lines(lines_before, lines), deletions))
        hunks[place] = first_pushed.get(place, frozenset(edits))

    removals = {place: edit for place, edit in before.removals.items() if place not in places}
    for place in gone:
        is_their_own = pusher is not None and all(edit.pusher == pusher for edit in before.hunks[place])
        if place.path in writers and place not in succeeded and not is_their_own:
            removals[place] = Edit(place, pusher, writers[place.path])
    return _State(hunks, removals)


def _lasts(edit: Edit, before: frozenset[bytes], lines: frozenset[bytes]) -> bool:
    """Return whether something of an edit is left in a hunk that had the lines `before`, and now `lines`."""
    if not edit.lines or edit.lines & lines:
        return True
    # Whoever writes other lines in place of its own takes its deletions over too.
    is_replaced = edit.lines & before and any(line.startswith(_ADDED) for line in lines - before)
    return bool(edit.deletions & lines) and not is_replaced


def _own_lines(before: frozenset[bytes], lines: frozenset[bytes]) -> frozenset[bytes]:
    """Return the lines that a push wrote into a hunk, or none if it mostly took lines out or moved them."""
    gained, lost = lines - before, before - lines
    written = frozenset(line for line in gained if line.startswith(_ADDED))
    taken_out = len(gained - written) + sum(line.startswith(_ADDED) for line in lost)
    return written if len(written) >= taken_out else frozenset()


def _lines_in(hunk: Hunk) -> frozenset[bytes]:
    """Return a hunk's lines with their signs, without bare brackets and blanks if it has any others."""
    lines = {
        *(_ADDED + line.strip() for line in hunk.added),
        *(_REMOVED + line.strip() for line in hunk.removed),
    }
    return frozenset({line for line in lines if line[1:].strip(b"()[]{};,")} or lines)


def _stand_in(word: str) -> Hunk:
    return Hunk((), (), (b"\0" + word.encode(),), ())


def _pusher_of(push: Push) -> str | None:
    return push.by.casefold() if push.by and push.is_certain else None


def _sole_pusher(pushes: list[Push]) -> str | None:
    pushers = set(map(_pusher_of, pushes))
    return pushers.pop() if len(pushers) == 1 else None
