"""This module traces who wrote what on a pull request.

An edit is written by whoever first pushed it, whatever its commit says. After each push the change is cut
into hunks, and each hunk is attributed to the pushes that made it:

    ann pushes a fix             hunk 1: ann
    bob adds a test              hunk 1: ann         hunk 2: bob
    bob clicks "Update branch"   hunk 1: ann         hunk 2: bob        the content is the same
    ann adds a line to the test  hunk 1: ann         hunk 2: bob, ann   bob's lines are still in it
    bob takes the fix out        (hunk 1: bob)       hunk 2: bob, ann   removing another's edit is an edit

Commits that a protected branch already holds have no author here. Going back to content that the pull request
had before is no edit, and neither is moving it onto a new version of the branch that it is stacked on.

`Authorship` reads the pushes from git and the forge. `attribute_push` is the rule for one push, and is pure.
"""

from collections.abc import Iterable, Iterator, Mapping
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

# A line of a hunk is kept with its sign, as in a diff.
_ADDED, _REMOVED = b"+", b"-"
_BRACKETS = b"()[]{};,"
_ANY_FILE = None


class Place(NamedTuple):
    """A hunk of the change, in its file."""

    path: str
    hunk: Hunk


class Edit(NamedTuple):
    """What one push did in one place. Logins are in lower case."""

    place: Place
    pusher: str | None  # None where the forge cannot tell.
    writers: frozenset[str]  # Everyone who may have written it, and so cannot approve it.
    # The lines that it wrote. It lasts while one of them does or, if there are none, as long as its hunk.
    lines: frozenset[bytes] = frozenset()
    deletions: frozenset[bytes] = frozenset()  # The lines of the base that it took out.


class Attribution(NamedTuple):
    """The edits behind each hunk of one head, and the edits that took someone else's hunk out."""

    hunks: dict[Place, frozenset[Edit]]
    removals: dict[Place, Edit]

    @property
    def edits(self) -> frozenset[Edit]:
        """All of those edits."""
        return frozenset(self.removals.values()).union(*self.hunks.values())


class Authorship:
    """Tells who wrote the edits of one pull request. The hunks are traced only when that is needed."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._hunks: dict[Fingerprint, list[Hunk]] = {}
        # Each head in turn, with who may have written each path that its push changed. Tracing fills it.
        self._writers_of_pushes: list[tuple[str, dict[str, frozenset[str]]]] = []

    @property
    def edits(self) -> frozenset[Edit]:
        """The edits that make up the head."""
        attribution = self._attributions.get(self._history.pull.head)
        return attribution.edits if attribution else frozenset()

    def edits_in(self, shown: Change) -> frozenset[Edit]:
        """Return the edits in a change that a reviewer was shown. There are none if its head is unknown."""
        attribution = self._attributions.get(shown.head)
        if attribution is None:
            return frozenset()
        if not shown.is_direct:
            return attribution.edits
        # Its target held a part of the head, as the lower one of a stack does.
        places = self._places_of(self._history.edits_in(shown))
        return frozenset(edit for place in places for edit in attribution.hunks.get(place, ()))

    def may_have_written(self, login: str) -> bool:
        """Return False where the log of pushes alone shows that they wrote nothing, and else True."""
        if self._history.pull.is_by_a_bot:  # Whoever asked the bot for the change has written it too.
            return True
        return any(_pusher_of(push) in (None, login.casefold()) for push in self._history.pushes)

    def is_all_by(self, login: str) -> bool:
        """Return whether the forge can tell that nobody else has pushed an edit."""
        if all(_pusher_of(push) == login.casefold() for push in self._history.pushes):
            return True
        return all(edit.pusher == login.casefold() for edit in self.edits)

    def paths_changed_by(self, login: str, *, since: str | None) -> set[str]:
        """Return the paths in which they may have changed anything since that head, or with None, ever."""
        paths: set[str] = set()
        if not self._attributions:
            return paths
        for head, writers in reversed(self._writers_of_pushes):
            if head == since:
                break
            paths.update(path for path in writers if login.casefold() in writers[path])
        return paths

    @cached_property
    def _attributions(self) -> dict[str, Attribution]:
        """The attribution at each head that the pull request has had, by that commit."""
        history = self._history
        by_head: dict[str, Attribution] = {}
        by_content: dict[frozenset[Place], Attribution] = {}
        first_pushed: dict[Place, frozenset[Edit]] = {}
        attribution = Attribution({}, {})
        earlier: _Content | None = None
        for pushes in self._pushes_by_known_head():
            head = pushes[-1].head
            change = history.change_at(head).beyond(history.other_tips)
            content = _Content(change, history.edits_in(change))
            places = self._places_of(content.edits)
            is_new_content = places not in by_content
            is_changed = is_new_content or by_content[places] is not attribution
            writers = self._writers_by_path(pushes, earlier, content) if is_changed else {}
            self._writers_of_pushes.append((head, writers))
            if is_new_content:
                pusher = _sole_pusher(pushes)
                by_content[places] = attribute_push(attribution, places, first_pushed, pusher, writers)
            attribution = by_head[head] = by_content[places]
            first_pushed = attribution.hunks | first_pushed
            earlier = content
        return by_head

    def _pushes_by_known_head(self) -> Iterator[list[Push]]:
        """Yield each push whose head can still be read, after any just before it whose heads are gone.

        What the pushes of such a group did cannot be told apart.
        """
        group: list[Push] = []
        for push in self._history.pushes:
            group.append(push)
            if push.head in self._history.heads:
                yield group
                group = []

    def _writers_by_path(
        self, pushes: list[Push], earlier: "_Content | None", content: "_Content"
    ) -> dict[str, frozenset[str]]:
        """Return, for each path whose content these pushes changed, who may have written that."""
        history = self._history
        if earlier:
            earlier = self._without_old_lower_branch(earlier, content.change)
        edited_paths = self._paths_edited(earlier, content)
        pushers = frozenset(push.by.casefold() for push in pushes if push.by)
        is_certain = all(push.is_certain for push in pushes)
        old_commits = {commit.id for commit in earlier.change.commits} if earlier else set()
        writers = {}
        for path in edited_paths:
            new_commits = [commit for commit, _ in content.change.steps(path) if commit.id not in old_commits]
            emails = set() if is_certain else {commit.email for commit in new_commits}
            if history.pull.is_by_a_bot:  # A coding agent names whoever asked for the change as a co-author.
                for commit in new_commits:
                    emails.update(co_authors_of(history.repo, commit.id))
            logins = [history.login_behind(email) for email in sorted(emails)]
            writers[path] = pushers | {login.casefold() for login in logins if login}
        return writers

    def _without_old_lower_branch(self, earlier: "_Content", change: Change) -> "_Content":
        """Return the earlier content, less its lower branch's commits if the push left those behind."""
        history = self._history
        if history.repo.is_ancestor(earlier.change.head, change.head):
            return earlier
        upper_part = earlier.change.beyond(history.lower_tips)
        if upper_part is earlier.change or history.repo.is_ancestor(str(upper_part.start), change.head):
            return earlier
        return _Content(upper_part, history.edits_in(upper_part))

    def _paths_edited(self, earlier: "_Content | None", content: "_Content") -> set[str]:
        if earlier is None:
            return {edit.path for edit in content.edits}
        if earlier.change.start == content.change.start:
            return {edit.path for edit in set(content.edits) ^ set(earlier.edits)}
        return changed_since(content.change, self._history.policy, earlier.edits)  # It was rebased.

    def _places_of(self, edits: Iterable[Fingerprint]) -> frozenset[Place]:
        return frozenset(Place(edit.path, hunk) for edit in edits for hunk in self._hunks_of(edit))

    def _hunks_of(self, edit: Fingerprint) -> list[Hunk]:
        if edit not in self._hunks:
            self._hunks[edit] = list(self._cut_into_hunks(edit))
        return self._hunks[edit]

    def _cut_into_hunks(self, edit: Fingerprint) -> Iterator[Hunk]:
        """Yield a file's hunks. A new file is one, and so is a mode, a deletion, or a binary file."""
        repo = self._history.repo
        if file_mode(edit.old) != file_mode(edit.new):
            yield _placeholder_hunk(file_mode(edit.new))
        if edit.new == ABSENT or object_id(edit.old) == object_id(edit.new):
            return
        if is_regular_file(edit.new) and not is_regular_file(edit.old):
            blob = object_id(edit.new)
            text = contents_of(repo, [blob])[blob]
            yield _placeholder_hunk(edit.new) if is_binary(text) else _hunk_adding(lines_of(text))
        else:
            yield from hunks_in(repo, [edit]).get(edit) or [_placeholder_hunk(edit.new)]


def attribute_push(
    before: Attribution,
    places: frozenset[Place],
    first_pushed: Mapping[Place, frozenset[Edit]],
    pusher: str | None,
    writers: Mapping[str, frozenset[str]],
) -> Attribution:
    """Return the attribution after a push that leaves the hunks in `places`.

    `first_pushed` has the edits behind every hunk that the pull request has ever had, as when it was new.
    `writers` has just the paths whose content the push changed, each with who may have written that.
    """
    vanished = [place for place in before.hunks if place not in places]
    predecessors_of = _predecessors(places - before.hunks.keys(), vanished, {place.path for place in places})

    hunks: dict[Place, frozenset[Edit]] = {}
    for place in places:
        if place in before.hunks:
            hunks[place] = before.hunks[place]
        elif place in first_pushed:
            hunks[place] = first_pushed[place]
        else:
            inherited = {old: before.hunks[old] for old in predecessors_of[place]}
            hunks[place] = _edits_behind(place, inherited, pusher, writers.get(place.path))

    continued = {old for predecessors in predecessors_of.values() for old in predecessors}
    removals = {place: edit for place, edit in before.removals.items() if place not in places}
    for place in vanished:
        was_their_own = pusher is not None and all(edit.pusher == pusher for edit in before.hunks[place])
        if place.path in writers and place not in continued and not was_their_own:
            removals[place] = Edit(place, pusher, writers[place.path])
    return Attribution(hunks, removals)


class _Content(NamedTuple):
    """The change at one head, and the files in it that the policy governs."""

    change: Change
    edits: tuple[Fingerprint, ...]


def _predecessors(
    new_places: Iterable[Place], vanished: Iterable[Place], present_paths: set[str]
) -> dict[Place, set[Place]]:
    """Return, for each new hunk, the vanished ones that go on in it because they share a line with it.

    A hunk goes on in its own file. If that has left the change, as in a rename, it may go on in any.
    """
    vanished_with: dict[tuple[str | None, bytes], set[Place]] = {}
    for old in vanished:
        path = old.path if old.path in present_paths else _ANY_FILE
        for line in _telling_lines(old.hunk):
            vanished_with.setdefault((path, line), set()).add(old)
    predecessors: dict[Place, set[Place]] = {}
    for place in new_places:
        predecessors[place] = set()
        for line in _telling_lines(place.hunk):
            predecessors[place].update(vanished_with.get((place.path, line), ()))
            predecessors[place].update(vanished_with.get((_ANY_FILE, line), ()))
    return predecessors


def _edits_behind(
    place: Place, inherited: dict[Place, frozenset[Edit]], pusher: str | None, writers: frozenset[str] | None
) -> frozenset[Edit]:
    """Return the edits behind a new hunk: what is left of its predecessors' edits, and that of this push.

    `writers` is None where the push wrote nothing in that file, as when a rebase only moved the hunk.
    """
    lines = _telling_lines(place.hunk)
    old_lines = frozenset(line for old in inherited for line in _telling_lines(old.hunk))
    edits = {edit for old_edits in inherited.values() for edit in old_edits if _lasts(edit, old_lines, lines)}
    if writers is not None:
        deletions = frozenset(line for line in lines - old_lines if line.startswith(_REMOVED))
        edits.add(Edit(place, pusher, writers, _lines_written(old_lines, lines), deletions))
    return frozenset(edits)


def _lasts(edit: Edit, old_lines: frozenset[bytes], lines: frozenset[bytes]) -> bool:
    """Return whether something of an edit is left in a hunk that had `old_lines`, and now has `lines`."""
    if not edit.lines or edit.lines & lines:
        return True
    # Whoever writes other lines in place of its own takes its deletions over too.
    has_other_lines = any(line.startswith(_ADDED) for line in lines - old_lines)
    if edit.lines & old_lines and has_other_lines:
        return False
    return bool(edit.deletions & lines)


def _lines_written(old_lines: frozenset[bytes], lines: frozenset[bytes]) -> frozenset[bytes]:
    """Return the lines that a push wrote into a hunk, or none if it mostly took lines out or moved them."""
    written = frozenset(line for line in lines - old_lines if line.startswith(_ADDED))
    taken_from_the_base = lines - old_lines - written
    taken_from_the_hunk = [line for line in old_lines - lines if line.startswith(_ADDED)]
    if len(written) < len(taken_from_the_base) + len(taken_from_the_hunk):
        return frozenset()
    return written


def _telling_lines(hunk: Hunk) -> frozenset[bytes]:
    """Return a hunk's lines with their signs, without bare brackets and blanks if it has any others."""
    signed = [(_ADDED, line.strip()) for line in hunk.added]
    signed += [(_REMOVED, line.strip()) for line in hunk.removed]
    telling = [(sign, line) for sign, line in signed if line.strip(_BRACKETS)]
    return frozenset(sign + line for sign, line in telling or signed)


def _hunk_adding(lines: Iterable[bytes]) -> Hunk:
    return Hunk((), (), tuple(lines), ())


def _placeholder_hunk(word: str) -> Hunk:
    """Return a hunk that stands for what has no lines, such as a mode. No text file has its NUL."""
    return _hunk_adding([b"\0" + word.encode()])


def _pusher_of(push: Push) -> str | None:
    """Return the pusher's login in lower case, or None if the forge cannot tell it for certain."""
    return push.by.casefold() if push.by and push.is_certain else None


def _sole_pusher(pushes: list[Push]) -> str | None:
    pushers = set(map(_pusher_of, pushes))
    return pushers.pop() if len(pushers) == 1 else None
