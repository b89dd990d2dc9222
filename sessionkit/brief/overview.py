"""Every stream that this clone can see and what each waits for, without reading those that have landed."""

from collections.abc import Iterable
from difflib import get_close_matches
from functools import cached_property
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from sessionkit.brief.catalogue import Catalogue, is_closed
from sessionkit.brief.lessons import last_handed_off
from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.facts import Facts
from sessionkit.discipline.fold import position, timing_of
from sessionkit.discipline.freshness import may_validate
from sessionkit.discipline.integrity import is_whole
from sessionkit.discipline.layout import STREAMS, folder_of, is_record, name_of
from sessionkit.discipline.ledger import Opening, Override, Schedule
from sessionkit.discipline.rules.overrides import awaiting_review
from sessionkit.discipline.stream import Session, Stream
from sessionkit.gate.evidence import commit_authors
from sessionkit.gate.remnants import is_remnant
from sessionkit.git.history import commit_ids, edits_of_commits
from sessionkit.git.refs import Ref
from sessionkit.git.repository import Repository
from sessionkit.local import pending
from sessionkit.local.cache import Cache
from sessionkit.store.streams import read_streams, record_files, streams_at
from sessionkit.work.workspace import Workspace

Files = dict[str, str]
_Own = tuple[list[str], dict[str, str]]  # A branch's commits of records, and the files of their streams.


class Unlanded(Struct, frozen=True):
    """An unlanded stream. `ref` has its newest records, and is None where what is checked out has them."""

    stream: Stream
    is_here: bool
    ref: Ref | None = None


class Unreviewed(NamedTuple):
    stream: Stream
    override: Override


class Overview:
    """`written` is a stream as the command has just left it, which the workspace does not know yet.

    An orchestrator is the agent that the user talks to. It takes no role itself.
    """

    def __init__(
        self, workspace: Workspace, written: Stream | None = None, *, is_orchestrator: bool = False
    ) -> None:
        self.is_orchestrator = is_orchestrator
        self._written = [written] if written else []
        self.workspace = workspace
        self.repo = workspace.repo
        self.branches = workspace.branches

    @cached_property
    def me(self) -> str:
        """Empty for a reader whom git does not know."""
        try:
            return self.person(self.workspace.actor.email)
        except SessionkitError:
            return ""

    @cached_property
    def current(self) -> Stream | None:
        """The stream that a command would pick here. None also where it would ask which."""
        try:
            return self.workspace.current
        except SessionkitError:
            return None

    def session_on(self, stream: Stream) -> Session | None:
        """The reader's open session."""
        return next(reversed(self.workspace.actor.sessions_on(stream)), None) if self.me else None

    def validation_of(self, stream: Stream) -> Session | None:
        """The reader's open session, if it must not see the stream's notes or earlier findings."""
        session = self.session_on(stream) if stream.name in self.unlanded else None
        return session if session and session.mode == "validation" else None

    def person(self, email: str) -> str:
        return self.workspace.person(email)

    def may_validate(self, stream: Stream, email: str | None = None) -> bool:
        """The reader, in their context. Or else another person."""
        context = None if email else self.workspace.actor.context
        return may_validate(self._facts, stream, email or self.me, context)

    @cached_property
    def catalogue(self) -> Catalogue:
        """The streams on the branch that this work is meant for."""
        target = self.workspace.target
        return Catalogue(self.repo, target, self.branches.tip(target), self.branches.records_tip)

    @cached_property
    def refs(self) -> list[Ref]:
        return [ref for ref in self.branches.refs if ref.branch and not ref.points_to]

    @cached_property
    def unlanded(self) -> dict[str, Unlanded]:
        """By name. Finished and dropped streams are among them until a protected branch has that."""
        here = {stream.folder: stream for stream in (*self.workspace.streams, *self._written)}
        still_open = set(self.catalogue.folders("open"))
        candidates = {folder for files in self._added.values() for folder in files} | still_open
        folders = {each for each in candidates if each in still_open or not self._is_on_target(each)}
        on_target = _by_folder(record_files(self.repo, self.catalogue.commit, still_open))
        on_head = _by_folder(record_files(self.repo, self.workspace.head, folders))
        newest = {each: self._newest(each, on_target.get(each, {}), on_head.get(each)) for each in folders}
        files = {path: version for copy, _ in newest.values() for path, version in copy.items()}
        found = {folder: Unlanded(stream, True) for folder, stream in here.items()}
        for stream in read_streams(self.repo, files):
            refs = newest[stream.folder][1]
            ref = min(refs, key=lambda ref: _preference(stream, ref), default=None)
            if stream.folder in here:
                # `review` pushes past the checkout, so this very branch is often newer on its remote.
                is_behind = ref and ref.branch == self.workspace.branch and not self._written
                newest_copy = self.workspace.with_pending(stream) if is_behind else here[stream.folder]
                found[stream.folder] = Unlanded(newest_copy, True, ref)
            elif stream.header.file and not (
                self._has_landed_elsewhere(stream)
                or self._was_reverted(stream, ref)
                or self._is_remnant(stream)
            ):
                found[stream.folder] = Unlanded(self.workspace.with_pending(stream), ref is None, ref)
        return {name_of(folder): found[folder] for folder in sorted(found)}

    @property
    def streams(self) -> list[Stream]:
        """The unlanded ones."""
        return [each.stream for each in self.unlanded.values()]

    @cached_property
    def landed_from_here(self) -> list[Stream]:
        """The streams of this branch that its target has taken in under other commits, as a squash does."""
        own = self._added.get(self.workspace.head, {})
        return self.catalogue.streams(folder for folder in own if name_of(folder) not in self.unlanded)

    def landed(self, folders: Iterable[str]) -> list[Stream]:
        """In the order given, with whatever this clone has logged on them since."""
        own = self._added.get(self.workspace.head, {})
        streams = []
        for stream in self.catalogue.streams(each for each in folders if name_of(each) not in self.unlanded):
            if stream.folder in own:
                files = own[stream.folder] | self.catalogue.files([stream.folder])
                stream = read_streams(self.repo, files)[0]
            streams.append(self.workspace.with_pending(stream))
        return streams

    def annotated(self) -> list[Stream]:
        """The landed streams that this clone has logged lines on since."""
        names = [
            *map(name_of, self._added.get(self.workspace.head, {})),
            *pending.streams_with_pending_lines(self.repo),
        ]
        return self.landed(folder for name in names for folder in self.catalogue.folders(f"name:{name}"))

    def named(self, name: str) -> Stream | None:
        if name in self.unlanded:
            return self.unlanded[name].stream
        return next(iter(self.landed(self.catalogue.folders(f"name:{name}"))), None)

    def full_name(self, word: str) -> str:
        """The name of the one stream that is called this, or whose name begins with it. Raises otherwise."""
        if self.named(word):
            return word
        names = [name for name in self.unlanded if name.startswith(word) or name.endswith(f"-{word}")]
        landed = [name_of(folder) for folder in self.catalogue.folders("all")]
        names = names or [name for name in landed if name.startswith(word)]
        if len(names) == 1 and word:
            return names[0]
        near = names[:5] or get_close_matches(word, [*self.unlanded, *landed[:500]], 3)
        hint = f" Did you mean {' or '.join(near)}?" if near else ""
        raise SessionkitError(f"No stream is called {word}.{hint}", Cure("sessionkit brief --all"))

    def unreviewed(self, at_most: int | None = None) -> tuple[list[Unreviewed], int]:
        """The newest overrides that await review, on any branch and after landing, and how many there are."""
        listed = [
            entry
            for entry in self.catalogue.entries("unreviewed")
            if name_of(entry.folder) not in self.unlanded
        ]
        read, unread = listed[:at_most], listed[at_most:] if at_most else []
        for entry in self.catalogue.entries("reviewed") if self.workspace.mailmap else ():
            people = set(entry.detail.casefold().split())
            read += [entry] if len(set(map(self.person, people))) < len(people) else []
        streams = [stream for stream in self.streams if stream.lines_of(Override)]
        streams += self.landed(entry.folder for entry in read)
        if not streams:
            return [], 0
        facts = Facts(policy=self.workspace.policy, mailmap=self.workspace.mailmap)
        found = [Unreviewed(stream, line) for stream in streams for line in awaiting_review(facts, stream)]
        found.sort(key=lambda each: (each.override.at, each.override.id), reverse=True)
        return found[:at_most], len(found) + sum(int(entry.detail) for entry in unread)

    @cached_property
    def _facts(self) -> Facts:
        """As the gate would have them. Of a stream on another branch, only the claims say who wrote it."""
        workspace = self.workspace
        facts = Facts(policy=workspace.policy, mailmap=workspace.mailmap, streams=workspace.streams)
        return replace(facts, authors=commit_authors(workspace.change, facts))

    @cached_property
    def _added(self) -> dict[str, dict[str, Files]]:
        """By commit, then by folder."""
        protected = {self.branches.tip(name) for name in self.branches.protected(self.workspace.policy)}
        landed = {tip for tip in (*protected, self.catalogue.commit) if tip}
        commits = {ref.commit for ref in self.refs} | {self.workspace.head}
        return {
            commit: _by_folder(files) for commit, files in _records_added(self.repo, commits, landed).items()
        }

    def _newest(self, folder: str, on_target: Files, on_head: Files | None) -> tuple[Files, list[Ref]]:
        """The fullest copy of a stream, and the branches that have it. None are named if HEAD has it."""
        copies = {
            ref: self._added[ref.commit][folder] | on_target
            for ref in self.refs
            if folder in self._added.get(ref.commit, {})
        }
        copies = {ref: files for ref, files in copies.items() if files.keys() - on_target.keys()}
        if on_target:
            copies |= {ref: on_target for ref in self.refs if self._is_target(ref) and ref not in copies}
        fullest = max(copies.values(), key=lambda files: (len(files), sorted(files)), default=on_target)
        if on_head and (fullest.keys() <= on_head.keys() or len(on_head) > len(fullest)):
            return on_head, []
        return fullest, [ref for ref, files in copies.items() if files.keys() == fullest.keys()]

    def _is_target(self, ref: Ref) -> bool:
        return (ref.branch, ref.commit) == (self.workspace.target, self.catalogue.commit)

    def _is_on_target(self, folder: str) -> bool:
        return folder in self.catalogue.folders(f"name:{name_of(folder)}")

    def _has_landed_elsewhere(self, stream: Stream) -> bool:
        target = stream.header.target
        tip = (
            target != self.workspace.target
            and self.workspace.policy.protects(target)
            and self.branches.tip(target)
        )
        return any(map(is_closed, streams_at(self.repo, tip, [stream.folder]))) if tip else False

    def _was_reverted(self, stream: Stream, ref: Ref | None) -> bool:
        """Reverting a squash removes the records from the target, and the old branch still has them."""
        tip = self.catalogue.commit
        if not (ref and tip and position(stream).is_finished) or self._is_on_target(stream.folder):
            return False
        return bool(commit_ids(self.repo, [tip], [ref.commit], under=[stream.folder], most=1))

    def _is_remnant(self, stream: Stream) -> bool:
        tip = self.catalogue.commit
        return bool(
            tip and not is_whole(stream) and is_remnant(self.branches, self.workspace.policy, tip, stream)
        )


def blockers_of(overview: Overview, stream: Stream) -> tuple[str, ...]:
    """A stream blocks until it lands or is dropped. Anything else blocks until someone says otherwise."""
    return tuple(thing for thing in timing_of(stream).waits_for if not _is_over(overview, thing))


def lately_cleared(overview: Overview, stream: Stream) -> tuple[str, ...]:
    """For a stream that nothing blocks: what it waited for, where no session has opened since."""
    lines, standing = stream.lines_of(Schedule), timing_of(stream).waits_for
    cleared: dict[str, str] = {}
    for thing in (thing for line in lines for thing in line.waits_for):
        named_at = max(line.at for line in lines if thing in line.waits_for)
        other = overview.named(thing) if thing in standing else None
        without = [line.at for line in lines if thing not in line.waits_for and line.at >= named_at]
        cleared[thing] = max(named_at, last_handed_off(other) if other else min(without, default=""))
    worked_at = max((line.at for line in stream.lines_of(Opening)), default="")
    return tuple(thing for thing, at in cleared.items() if at >= worked_at)


def thing_called(overview: Overview, stream: Stream, word: str) -> str:
    """A stream's whole name where the word lacks only its random ending. Raises for a circle of waits."""
    near = [name for name in overview.unlanded if name.rpartition("-")[0] == word]
    thing = near[0] if len(near) == 1 and not overview.named(word) else word
    ahead = [thing]
    for name in ahead:
        if name == stream.name:
            whom = "itself" if thing == name else f"{thing}, which waits for it"
            raise SessionkitError(f"{stream.name} cannot wait for {whom}.")
        if name in overview.unlanded:
            ahead += [
                each for each in blockers_of(overview, overview.unlanded[name].stream) if each not in ahead
            ]
    return thing


def _preference(stream: Stream, ref: Ref) -> tuple[bool, str, bool, str]:
    """A branch that is stacked on the stream's own has all its records too."""
    own = {line.branch for line in stream.lines_of(Opening)}
    return ref.branch not in own, ref.branch, ref.remote is not None, ref.name


def _by_folder(files: Files) -> dict[str, Files]:
    grouped: dict[str, Files] = {}
    for path, version in files.items():
        grouped.setdefault(folder_of(path), {})[path] = version
    return grouped


def _is_over(overview: Overview, thing: str) -> bool:
    other = overview.named(thing)
    return other is not None and bool(
        position(other).drop if thing in overview.unlanded else is_closed(other)
    )


def _records_added(repo: Repository, commits: set[str], landed: set[str]) -> dict[str, dict[str, str]]:
    """For each commit, the files of every stream that it has changed since it left the `landed` commits."""
    kept = Cache(repo, "branches", "2")
    entry: tuple[list[str], dict[str, _Own]] = kept.get("00added") or ([], {})
    before, known = entry
    if known and set(before) != landed:
        known = _still_true(repo, known, set(before), landed)
    found = {commit: known.get(commit) or _own_records(repo, commit, landed) for commit in commits - landed}
    if entry[0] != sorted(landed) or found.keys() != entry[1].keys():
        kept.put("00added", [sorted(landed), found])
    return {commit: files for commit, (_, files) in found.items()}


def _own_records(repo: Repository, commit: str, landed: set[str]) -> _Own:
    edits = edits_of_commits(repo, commit_ids(repo, [commit], landed), (STREAMS,))
    folders = {folder_of(edit.path) for each in edits.values() for edit in each if is_record(edit.path)}
    return list(edits), record_files(repo, commit, folders)


def _still_true(repo: Repository, known: dict[str, _Own], before: set[str], now: set[str]) -> dict[str, _Own]:
    if not all(map(repo.commit, before)) or commit_ids(repo, before, now, most=1):
        return {}
    gained = set(commit_ids(repo, now, before))
    return {commit: own for commit, own in known.items() if gained.isdisjoint(own[0])}
