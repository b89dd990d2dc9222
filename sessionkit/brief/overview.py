"""Looks up any stream that this clone can see, and what each waits for.

Unlanded streams are all read, from whichever branch has them. A landed one is read only when it is asked for.
"""

from collections.abc import Iterable
from difflib import get_close_matches
from functools import cached_property
from typing import NamedTuple

from sessionkit.brief.branch_records import FilesByFolder, records_added
from sessionkit.brief.catalogue import Catalogue, is_closed
from sessionkit.brief.reader import Reader
from sessionkit.brief.unlanded import Unlanded, UnlandedSearch
from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.facts import Facts
from sessionkit.discipline.fold import position
from sessionkit.discipline.layout import name_of
from sessionkit.discipline.ledger import Override
from sessionkit.discipline.rules.overrides import awaiting_review
from sessionkit.discipline.schedules import timing_of
from sessionkit.discipline.stream import Session, Stream
from sessionkit.git.refs import Ref
from sessionkit.local import pending
from sessionkit.store.streams import read_streams
from sessionkit.work.workspace import Workspace

# For a name that fits no one stream.
_MOST_MATCHES_NAMED = 5
_MOST_GUESSES = 3
_LANDED_NAMES_COMPARED = 500


class Unreviewed(NamedTuple):
    """An override that no second person has reviewed yet."""

    stream: Stream
    override: Override


class Overview:
    """All of a clone's streams, as one reader sees them. Each part is worked out when it is first asked for.

    `written` is a stream as a command has just left it, which the workspace does not know yet.
    """

    def __init__(
        self, workspace: Workspace, written: Stream | None = None, *, is_orchestrator: bool = False
    ) -> None:
        self.workspace = workspace
        self.repo = workspace.repo
        self.reader = Reader(workspace, is_orchestrator=is_orchestrator)
        self._written = written

    @cached_property
    def catalogue(self) -> Catalogue:
        """The index of the streams on the branch that this work is meant for."""
        branches, target = self.workspace.branches, self.workspace.target
        return Catalogue(self.repo, target, branches.tip(target), branches.records_tip)

    @cached_property
    def refs(self) -> list[Ref]:
        """Every local and remote branch."""
        return [ref for ref in self.workspace.branches.refs if ref.branch and not ref.points_to]

    @cached_property
    def unlanded(self) -> dict[str, Unlanded]:
        """The unlanded streams by name. A finished or dropped one counts until a protected branch has it."""
        return UnlandedSearch(self.workspace, self.catalogue, self.refs, self._added).streams(self._written)

    @property
    def streams(self) -> list[Stream]:
        """The unlanded streams."""
        return [unlanded.stream for unlanded in self.unlanded.values()]

    @cached_property
    def current(self) -> Stream | None:
        """The stream that a command would pick here. It is None also where the command would ask which."""
        try:
            return self.workspace.current
        except SessionkitError:
            return None

    @cached_property
    def landed_from_here(self) -> list[Stream]:
        """The streams of this branch that its target has taken in under other commits, as a squash does."""
        return self.catalogue.streams(self._landed_among(self._added_here))

    def is_current(self, stream: Stream) -> bool:
        """Return whether a command would pick this stream here."""
        return self.current is not None and self.current.name == stream.name

    def is_on_this_branch(self, stream: Stream) -> bool:
        """Return whether the checked-out branch has added records to this stream."""
        return any(own.name == stream.name for own in self.workspace.streams)

    def validation_of(self, stream: Stream) -> Session | None:
        """Return the reader's open validation of the stream, or None.

        While there is one, they must not see the stream's notes or its earlier findings.
        """
        session = self.reader.session_on(stream) if stream.name in self.unlanded else None
        return session if session and session.mode == "validation" else None

    def landed(self, folders: Iterable[str]) -> list[Stream]:
        """Return the landed streams among these, in order, with whatever this clone has logged on them."""
        streams = []
        for stream in self.catalogue.streams(self._landed_among(folders)):
            if files_here := self._added_here.get(stream.folder):
                [stream] = read_streams(self.repo, files_here | self.catalogue.files([stream.folder]))
            streams.append(self.workspace.with_pending(stream))
        return streams

    def landed_with_new_lines(self) -> list[Stream]:
        """Return the landed streams that this clone has logged lines on since."""
        names = [*map(name_of, self._added_here), *pending.streams_with_pending_lines(self.repo)]
        return self.landed(folder for name in names for folder in self.catalogue.folders(f"name:{name}"))

    def named(self, name: str) -> Stream | None:
        """Return the stream, landed or not, that has exactly this name, or None."""
        if name in self.unlanded:
            return self.unlanded[name].stream
        landed = self.landed(self.catalogue.folders(f"name:{name}"))
        return landed[0] if landed else None

    def full_name(self, word: str) -> str:
        """Return the name of the one stream that is called this, or whose name begins with it.

        For an unlanded stream the random ending will do too. Raises SessionkitError unless just one fits.
        """
        if self.named(word):
            return word
        landed = [name_of(folder) for folder in self.catalogue.folders("all")]
        fitting = [name for name in self.unlanded if name.startswith(word) or name.endswith(f"-{word}")]
        if not fitting:
            fitting = [name for name in landed if name.startswith(word)]
        if word and len(fitting) == 1:
            return fitting[0]
        names = [*self.unlanded, *landed[:_LANDED_NAMES_COMPARED]]
        guesses = fitting[:_MOST_MATCHES_NAMED] or get_close_matches(word, names, _MOST_GUESSES)
        hint = f" Did you mean {' or '.join(guesses)}?" if guesses else ""
        raise SessionkitError(f"No stream is called {word}.{hint}", Cure("sessionkit brief --all"))

    def unreviewed(self, at_most: int | None = None) -> tuple[list[Unreviewed], int]:
        """Return the newest overrides that await review, landed or not, and how many there are in all."""
        entries = self.catalogue.entries("unreviewed")
        landed = [entry for entry in entries if name_of(entry.folder) not in self.unlanded]
        newest = landed[:at_most]
        only_counted = sum(int(entry.detail) for entry in landed[len(newest) :])

        streams = [stream for stream in self.streams if stream.lines_of(Override)]
        streams += self.landed([*(entry.folder for entry in newest), *self._perhaps_self_reviewed()])
        if not streams:
            return [], 0
        facts = Facts(policy=self.workspace.policy, mailmap=self.workspace.mailmap)
        waiting = [Unreviewed(stream, line) for stream in streams for line in awaiting_review(facts, stream)]
        waiting.sort(key=lambda item: (item.override.at, item.override.id), reverse=True)
        return waiting[:at_most], len(waiting) + only_counted

    def _perhaps_self_reviewed(self) -> list[str]:
        """Return the folders with a reviewed override, if the mailmap shows two of its people to be one."""
        if not self.workspace.mailmap:
            return []
        folders = []
        for entry in self.catalogue.entries("reviewed"):
            emails = set(entry.detail.casefold().split())
            if len(set(map(self.workspace.person, emails))) < len(emails):
                folders.append(entry.folder)
        return folders

    def _landed_among(self, folders: Iterable[str]) -> list[str]:
        return [folder for folder in folders if name_of(folder) not in self.unlanded]

    @cached_property
    def _added(self) -> dict[str, FilesByFolder]:
        """The streams that each branch, and HEAD, has added records to, by its commit."""
        branches = self.workspace.branches
        protected_tips = {branches.tip(name) for name in branches.protected(self.workspace.policy)}
        landed = {tip for tip in (*protected_tips, self.catalogue.commit) if tip}
        return records_added(self.repo, {self.workspace.head, *(ref.commit for ref in self.refs)}, landed)

    @property
    def _added_here(self) -> FilesByFolder:
        return self._added.get(self.workspace.head, {})


def blockers_of(overview: Overview, stream: Stream) -> tuple[str, ...]:
    """Return what the stream still waits for.

    Another stream blocks it until that lands or is dropped. Anything else does until someone says otherwise.
    """
    return tuple(thing for thing in timing_of(stream).waits_for if not _is_a_closed_stream(overview, thing))


def thing_to_wait_for(overview: Overview, stream: Stream, word: str) -> str:
    """Return what the stream is to wait for, when someone has typed this word for it.

    That is the word itself, or a stream's whole name where the word lacks only its random ending. Raises
    SessionkitError if the stream would then wait for itself, however indirectly.
    """
    fitting = [name for name in overview.unlanded if name.rpartition("-")[0] == word]
    thing = fitting[0] if len(fitting) == 1 and not overview.named(word) else word
    if thing == stream.name:
        raise SessionkitError(f"{stream.name} cannot wait for itself.")
    if stream.name in _all_blockers_of(overview, thing):
        raise SessionkitError(f"{stream.name} cannot wait for {thing}, which waits for it.")
    return thing


def _all_blockers_of(overview: Overview, thing: str) -> set[str]:
    """Return all that the thing waits for, directly or through other streams."""
    blockers: set[str] = set()
    to_visit = [thing]
    while to_visit:
        if unlanded := overview.unlanded.get(to_visit.pop()):
            new = set(blockers_of(overview, unlanded.stream)) - blockers
            blockers |= new
            to_visit += new
    return blockers


def _is_a_closed_stream(overview: Overview, thing: str) -> bool:
    stream = overview.named(thing)
    if stream is None:
        return False
    return position(stream).drop is not None if thing in overview.unlanded else is_closed(stream)
