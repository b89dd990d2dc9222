"""A branch's history as an audit reads it: a stretch at a time, so that memory does not grow with it."""

import re
import sys
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable
from functools import cached_property, lru_cache, partial
from itertools import chain

from msgspec import Struct
from msgspec.structs import replace

from sessionkit.brief.catalogue import Catalogue
from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.fingerprints import ABSENT, Fingerprint
from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import Findings, Work
from sessionkit.discipline.integrity import is_whole
from sessionkit.discipline.layout import POLICY_FILES, folder_of, is_record
from sessionkit.discipline.ledger import Override
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.pull_requests import is_forge_merge, signs_of_a_squash
from sessionkit.discipline.scope import claimed
from sessionkit.discipline.stream import Stream
from sessionkit.gate.change import Change
from sessionkit.git.history import Commit, Node, Step, commit_ids, commits_in, edits_between, trunk_of
from sessionkit.git.refs import full_ref, unambiguous_commit
from sessionkit.git.remotes import fetch_blobs
from sessionkit.git.repository import Repository
from sessionkit.git.trees import applied
from sessionkit.store.branches import Branches
from sessionkit.store.merges import Landed, checked_on, landings_on
from sessionkit.store.policy import PolicyFile, mailmap_at, policy_at
from sessionkit.store.streams import read_streams, record_files, streams_at

_MARGIN = 250  # Commits read beyond each end of a range.
_CLAIMANTS_SEARCHED = 300
_STRETCH = 120  # Commits.
_LAST_STRETCH = 20  # Of each part. Whoever goes on from an earlier audit or another part reads little else.
_PARTS = 16  # Enough to keep every core busy to the end.
_STRETCHES_KEPT = 3
_Edits = dict[str, list[tuple[int, Fingerprint]]]  # By folder, each with its place. What was there has -1.


class Link(Struct, frozen=True, dict=True):
    """One commit of the branch's line. The policy and the mailmap are those in force just before it."""

    place: int
    commit: Node
    base: str | None
    brings: tuple[Node, ...]
    edits: list[Fingerprint]
    policy_file: PolicyFile | None
    mailmap: dict[str, str]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Link) and self.place == other.place

    def __hash__(self) -> int:
        return self.place

    @property
    def policy(self) -> Policy | None:
        return self.policy_file.policy if self.policy_file else None

    @cached_property
    def folders(self) -> frozenset[str]:
        return frozenset(folder_of(edit.path) for edit in self.edits if is_record(edit.path))

    @cached_property
    def governed(self) -> frozenset[str]:
        return frozenset(edit.path for edit in self.edits if self.policy and self.policy.governs(edit.path))


class Trail:
    """`steps` are oldest first. They reach past the range, so that a landing which it cuts is seen whole."""

    def __init__(self, repo: Repository, span: str | None) -> None:
        self.repo = repo
        self.branch, self.other_branches, self.tip, start, end = _ends(repo, span)
        steps = trunk_of(repo, self.tip, self.branch)
        if all(step.commit.id != end for step in steps):
            self.tip, steps = end, trunk_of(repo, end, self.branch)
        is_whole_line = start is None and end == self.tip
        inside = (
            {step.commit.id for step in steps}
            if is_whole_line
            else set(commit_ids(repo, [end], filter(None, [start])))
        )
        self.policy_file, self.mailmap = policy_at(repo, self.tip), mailmap_at(repo, self.tip)
        first = _first_with_a_policy(repo, steps)
        self._cut_off_at = steps[0].commit.id if first == 0 and _is_cut_off(repo, steps[0].commit) else None
        self.need_history_before(steps[0].commit.id if steps[0].commit.id in inside else None)
        self.has_had_policy = first < len(steps)
        self.before_policy = sum(step.commit.id in inside for step in steps[:first])
        places = [place for place in range(first, len(steps)) if steps[place].commit.id in inside]
        low = max(first, places[0] - _MARGIN) if places else 0
        self.steps = steps[low : places[-1] + _MARGIN if places else 0]
        self.wanted = range(places[0] - low, places[-1] - low + 1) if places else range(0)
        self.records_tip = Branches(repo).records_tip
        self.catalogue = Catalogue(repo, self.branch, self.tip, self.records_tip)
        length = max(2 * _STRETCH, len(self.steps) // _PARTS)
        self.parts = [range(max(0, stop - length), stop) for stop in range(len(self.steps), 0, -length)]
        starts = (range(part.stop - _LAST_STRETCH, part.start, -_STRETCH) for part in self.parts)
        self._bounds = sorted(chain(*starts, (part.start for part in self.parts), [len(self.steps)]))
        self._stretch = lru_cache(_STRETCHES_KEPT)(partial(Stretch, self))

    def prepare_to_fork(self) -> None:
        """Another process must share neither the index nor the pipe to git."""
        _ = self.merges
        self.repo.reader.close()

    def link(self, place: int) -> Link:
        stretch = self.stretch_at(place)
        return stretch.links[place - stretch.start]

    def links(self, first: int, last: int) -> list[Link]:
        return [self.link(place) for place in range(first, last + 1)]

    def stretch_at(self, place: int) -> "Stretch":
        number = bisect_right(self._bounds, place)
        return self._stretch(self._bounds[number - 1], self._bounds[number])

    def recorded(self, link: Link) -> Landed | None:
        """The pull request on the records branch that ended with this commit."""
        return self.stretch_at(link.place).recorded.get(link.commit.id) if self.merges else None

    @cached_property
    def merges(self) -> dict[str, list[str]]:
        return self.catalogue.merges()

    def may_be_unrecorded(self, link: Link) -> bool:
        """Whether it looks like a pull request's merge, and nobody has asked the forge about it yet."""
        is_squash = any(signs_of_a_squash(link.commit.subject, link.commit.committer))
        is_merge = link.brings and self.is_forge_merge(link)
        if not (link.policy and link.policy.forge.reviews and (is_squash or is_merge)):
            return False
        return not self.recorded(link) and not self._was_looked_for(link.commit.id)

    @property
    def is_caught_up(self) -> bool:
        return self._was_looked_for(self.steps[-1].commit.id)

    def _was_looked_for(self, commit: str) -> bool:
        checked = checked_on(self.repo, self.records_tip, self.branch)
        return bool(checked and self.repo.is_ancestor(commit, checked))

    def need_history_before(self, commit: str | None) -> None:
        """Raises SessionkitError where a shallow clone ends."""
        if commit and commit == self._cut_off_at:
            message = "This clone is shallow, so part of the history is missing. Fetch it:"
            raise SessionkitError(message, Cure("git fetch --unshallow"))

    def decided(self, link: Link) -> list[Stream]:
        """The streams that this commit claims, validates or overrides, each as it stood then."""
        return self.stretch_at(link.place).records.decided_at(link.place)

    def is_forge_merge(self, link: Link) -> bool:
        """Whether a server made this commit to merge a pull request, so that it was a whole update."""
        if link.brings:
            return is_forge_merge(link.commit.subject, self.branch)
        signs = signs_of_a_squash(link.commit.subject, link.commit.committer)
        return all(signs) and bool(link.governed and self.decided(link))

    def commits(self, links: Iterable[Link]) -> list[Commit]:
        """All that they are or bring, oldest first, each with its own edits."""
        return [commit for link in links for commit in self.stretch_at(link.place).commits(link)]

    def claimants_before(self, place: int, paths: Collection[str], changed: Collection[str]) -> list[Stream]:
        """The newest streams that had claimed one of the paths, and no other that the change leaves alone."""
        policy, base, found = (
            self.link(place).policy or Policy(),
            self.steps[place].base,
            set[tuple[int, str]](),
        )
        for claims in (self._claims.get(path, []) for path in paths):
            end = bisect_left(claims, (place, ""))
            found.update(
                (at, folder)
                for at, folder, own in claims[max(0, end - _CLAIMANTS_SEARCHED) : end]
                if all(each in changed or not policy.governs(each) for each in own)
            )
        oldest = self.steps[0].base
        older = (
            Change(self.repo, oldest, oldest or "", is_direct=True).claimants(paths)
            if self.wanted.start
            else []
        )
        return (
            streams_at(self.repo, base, [*(each.folder for each in older), *(folder for _, folder in found)])
            if base
            else []
        )

    @cached_property
    def _claims(self) -> dict[str, list[tuple[int, str, tuple[str, ...]]]]:
        """By path, where each stream claimed it, with all that it claimed then."""
        claims: dict[str, list[tuple[int, str, tuple[str, ...]]]] = {}
        for place in range(len(self.steps)):
            for stream in self.decided(self.link(place)):
                own = tuple(map(sys.intern, claimed(stream)))
                for path in own:
                    claims.setdefault(path, []).append((place, stream.folder, own))
        return claims


class Stretch:
    """Consecutive commits. Each part is read when it is first needed."""

    def __init__(self, trail: Trail, start: int, stop: int) -> None:
        self._trail, self._repo, self.start = trail, trail.repo, start
        steps, repo = trail.steps[start:stop], trail.repo
        edits = edits_between(repo, [(step.base, step.commit.id) for step in steps])
        policy, mailmap = policy_at(repo, steps[0].base), mailmap_at(repo, steps[0].base)
        self.links: list[Link] = []
        for place, step in enumerate(steps, start):
            self.links.append(Link(place, *step, edits.get(step.commit.id, []), policy, mailmap))
            if any(edit.path in (*POLICY_FILES, ".mailmap") for edit in self.links[-1].edits):
                policy, mailmap = policy_at(repo, step.commit.id), mailmap_at(repo, step.commit.id)

    @cached_property
    def records(self) -> "Records":
        found: _Edits = {}
        for link in self.links:
            for edit in link.edits:
                if is_record(edit.path):
                    found.setdefault(folder_of(edit.path), []).append((link.place, edit))
        for path, version in record_files(self._repo, self.links[0].base, found).items():
            found[folder_of(path)].insert(0, (-1, Fingerprint(path, ABSENT, version)))
        return Records(self._repo, self.links, found)

    @cached_property
    def recorded(self) -> dict[str, Landed]:
        folders = (each for link in self.links for each in self._trail.merges.get(link.commit.id, ()))
        return landings_on(self._repo, self._trail.records_tip, folders)

    def commits(self, link: Link) -> list[Commit]:
        return [
            commit for _, commit in sorted(self._commits[node.id] for node in (link.commit, *link.brings))
        ]

    @cached_property
    def _commits(self) -> dict[str, tuple[int, Commit]]:
        known = {link.commit.id: link.edits for link in self.links if len(link.commit.parents) < 2}
        found = commits_in(self._repo, self.links[0].base, self.links[-1].commit.id, known=known)
        return {commit.id: (place, commit) for place, commit in enumerate(found)}


class Records:
    """`streams` are by folder. One that a revert removed is still there, and a damaged one is as written."""

    def __init__(self, repo: Repository, links: list[Link], edits: _Edits) -> None:
        self._repo, self._links, self._edits = repo, links, edits
        last = _last_written(edits)
        first = _last_written({folder: each[::-1] for folder, each in edits.items()})
        self.streams = {stream.folder: stream for stream in read_streams(repo, last)}
        edited = {folder_of(path) for path in last if last[path] != first[path]}
        originals = read_streams(repo, {path: first[path] for path in first if folder_of(path) in edited})
        self.streams |= {stream.folder: stream for stream in originals if is_whole(stream)}
        self._decided: dict[int, list[Stream]] = {}
        self._deciding: dict[int, set[str]] = {}
        for stream in self.streams.values():
            files = [each.file for each in stream.handoffs if isinstance(each, Work | Findings)]
            files += [line.file for line in stream.lines_of(Override) if line.file]
            for place, edit in self._edits[stream.folder]:
                if edit.old == ABSENT and edit.path in files:
                    self._deciding.setdefault(place, set()).add(stream.folder)

    def decided_at(self, place: int) -> list[Stream]:
        """The streams that this commit claims, validates or overrides, each as it then stood."""
        if place not in self._decided:
            streams = (self._before(place + 1, folder) for folder in sorted(self._deciding.get(place, ())))
            self._decided[place] = [
                each
                for each in streams
                if is_whole(each) and position(each).claims and not position(each).drop
            ]
        return self._decided[place]

    def files_before(self, place: int, folders: Collection[str]) -> dict[str, str]:
        untouched = record_files(
            self._repo, self._links[0].base, (each for each in folders if each not in self._edits)
        )
        return applied(
            untouched, [edit for each in folders for at, edit in self._edits.get(each, ()) if at < place]
        )

    def _before(self, place: int, folder: str) -> Stream:
        stream, edits = self.streams[folder], self._edits[folder]
        if edits[-1][0] < place and all(edit.new != ABSENT for _, edit in edits):
            return stream
        files = self.files_before(place, [folder])
        handoffs = tuple(each for each in stream.handoffs if each.file in files)
        return replace(
            stream, handoffs=handoffs, lines=tuple(each for each in stream.lines if each.file in files)
        )


def _last_written(edits: _Edits) -> dict[str, str]:
    return {edit.path: edit.new for own in edits.values() for _, edit in own if edit.new != ABSENT}


class PastChange(Change):
    """`links` are consecutive."""

    is_past = True

    def __init__(self, trail: Trail, links: list[Link]) -> None:
        super().__init__(trail.repo, links[0].base, links[-1].commit.id, is_direct=True)
        self._trail, self._links = trail, links

    @cached_property
    def is_rewind(self) -> bool:
        return False

    @cached_property
    def differences(self) -> list[Fingerprint]:
        fetch_blobs(self.repo, self.start, self.head)
        net: dict[str, Fingerprint] = {}
        for edit in (edit for link in self._links for edit in link.edits):
            net[edit.path] = Fingerprint(edit.path, net.get(edit.path, edit).old, edit.new)
        return [net[path] for path in sorted(net) if net[path].old != net[path].new]

    @cached_property
    def commits(self) -> list[Commit]:
        return self._trail.commits(self._links)

    def base_policy(self) -> PolicyFile | None:
        return self._links[0].policy_file

    def base_mailmap(self) -> dict[str, str]:
        return self._links[0].mailmap

    def base_records(self) -> dict[str, str]:
        folders = {folder_of(edit.path) for edit in self.record_edits}
        return self._trail.stretch_at(self._links[0].place).records.files_before(
            self._links[0].place, folders
        )

    def claimants(self, paths: Iterable[str]) -> list[Stream]:
        return self._trail.claimants_before(self._links[0].place, list(paths), self.edits)


def _ends(repo: Repository, span: str | None) -> tuple[str, list[str], str, str | None, str]:
    """The branch, the other protected ones, its tip, the commit before the range, and the range's last."""
    start, dots, end = (span or "").rpartition("..")
    if start.endswith("."):
        raise SessionkitError(f"{span} has three dots. A range is REV, or FROM..TO with two.")
    branches = Branches(repo)
    in_force = branches.policy_in_force()
    protected = branches.protected(in_force.policy) if in_force else []
    branch = branches.default if branches.default in protected or not protected else protected[0]
    if end in protected and not repo.commit(end):  # A new clone has it only as origin/NAME.
        branch, end = end, ""
    if end:
        named = re.fullmatch("refs/(?:heads|remotes/[^/]+)/(.+)", full_ref(repo, end))
        branch = named[1] if named and named[1] in protected else branch
    tip = branches.tip(branch)
    if not end and not tip:
        raise SessionkitError(f"{branch} has no commits in this clone, so nothing has landed on it.")
    last = _commit(repo, end) if end else tip
    assert last
    others = [name for name in protected if name != branch]
    return branch, others, tip or last, _commit(repo, start) if start and dots else None, last


def _commit(repo: Repository, revision: str) -> str:
    found = unambiguous_commit(repo, revision)
    if found is None:
        raise SessionkitError(f"{revision} names no commit in this clone. A range is REV, or FROM..TO.")
    return found


def _first_with_a_policy(repo: Repository, steps: list[Step]) -> int:
    start, size = 0, _STRETCH
    while some := steps[start : start + size]:
        changes = edits_between(repo, [(step.base, step.commit.id) for step in some], *POLICY_FILES)
        if changes:
            return start + next(place for place, step in enumerate(some) if step.commit.id in changes)
        start, size = start + size, size * 4
    return len(steps)


def _is_cut_off(repo: Repository, oldest: Node) -> bool:
    """A shallow clone shows its oldest commit without parents, but the object still names them."""
    return b"\nparent " in repo.objects([oldest.id])[oldest.id].partition(b"\n\n")[0]
