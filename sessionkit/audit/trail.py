"""The part of a branch's history that an audit reads, loaded in a few calls to git."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import groupby

from msgspec import Struct
from msgspec.structs import replace

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.fingerprints import ABSENT, Fingerprint
from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import Findings, Work
from sessionkit.discipline.integrity import is_whole
from sessionkit.discipline.layout import POLICY_FILES, folder_of, is_record
from sessionkit.discipline.ledger import Override
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.stream import Stream
from sessionkit.gate.change import Change
from sessionkit.git.history import Commit, Node, Step, commit_ids, commits_in, edits_between, trunk_of
from sessionkit.git.refs import full_ref, unambiguous_commit
from sessionkit.git.remotes import fetch_blobs
from sessionkit.git.repository import Repository
from sessionkit.git.trees import applied
from sessionkit.store.branches import Branches
from sessionkit.store.merges import Landed, checked_on, landings_on
from sessionkit.store.policy import PolicyFile, mailmap_at, policy_among
from sessionkit.store.streams import read_streams, record_files

_MARGIN = 250  # Commits read beyond each end of a range.
_CLAIMANTS_SEARCHED = 300
_STREAMS_AT_ONCE = 200


class Link(Struct, frozen=True, eq=False, dict=True):
    """One commit of the branch's line. The policy and the mailmap are those in force just before it."""

    place: int
    commit: Node
    base: str | None
    brings: tuple[Node, ...]
    edits: list[Fingerprint]
    policy_file: PolicyFile | None
    mailmap: dict[str, str]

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
    """`links` are oldest first. They reach past the range, so that a landing which it cuts is seen whole."""

    def __init__(self, repo: Repository, span: str | None) -> None:
        self.repo = repo
        self.branch, self.other_branches, self.tip, start, end = _ends(repo, span)
        steps = trunk_of(repo, self.tip, self.branch)
        if all(step.commit.id != end for step in steps):
            self.tip, steps = end, trunk_of(repo, end, self.branch)
        inside = set(commit_ids(repo, [end], [start] if start else []))
        settings = _settings(repo, steps)
        self.policy_file, self.mailmap = settings[-1]
        first = next((place for place, (policy, _) in enumerate(settings[1:]) if policy), len(steps))
        self._cut_off_at = steps[0].commit.id if first == 0 and _is_cut_off(repo, steps[0].commit) else None
        self.need_history_before(steps[0].commit.id if steps[0].commit.id in inside else None)
        self.has_had_policy = first < len(steps)
        self.before_policy = sum(step.commit.id in inside for step in steps[:first])
        places = [place for place in range(first, len(steps)) if steps[place].commit.id in inside]
        low = max(first, places[0] - _MARGIN) if places else 0
        steps = steps[low : places[-1] + _MARGIN if places else 0]
        edits = edits_between(repo, [(step.base, step.commit.id) for step in steps])
        self.links = [
            Link(place, *step, edits.get(step.commit.id, []), *settings[low + place])
            for place, step in enumerate(steps)
        ]
        self.wanted = range(places[0] - low, places[-1] - low + 1) if places else range(0)
        self.records = Records(repo, steps[0].base if steps else None, [link.edits for link in self.links])

    @cached_property
    def recorded(self) -> dict[str, Landed]:
        """The pull requests on the records branch, by the commit at which each ended."""
        return landings_on(self.repo, self._records_tip)

    def may_be_unrecorded(self, link: Link) -> bool:
        """Whether it looks like a pull request's merge, and nobody has asked the forge about it yet."""
        is_squash = (
            re.search(r"\(#\d+\)$", link.commit.subject) or link.commit.committer == "noreply@github.com"
        )
        is_merge = link.brings and self.is_forge_merge(link)
        if not (link.policy and link.policy.forge.reviews and (is_squash or is_merge)):
            return False
        return link.commit.id not in self.recorded and not self._was_looked_for(link.commit.id)

    @property
    def is_caught_up(self) -> bool:
        return self._was_looked_for(self.links[-1].commit.id)

    def _was_looked_for(self, commit: str) -> bool:
        checked = checked_on(self.repo, self._records_tip, self.branch)
        return bool(checked and self.repo.is_ancestor(commit, checked))

    @cached_property
    def _records_tip(self) -> str | None:
        return Branches(self.repo).records_tip

    def need_history_before(self, commit: str | None) -> None:
        """Raises SessionkitError where a shallow clone ends."""
        if commit and commit == self._cut_off_at:
            message = "This clone is shallow, so part of the history is missing. Fetch it:"
            raise SessionkitError(message, Cure("git fetch --unshallow"))

    def decided(self, link: Link) -> list[Stream]:
        """The streams that this commit claims, validates or overrides, each as it stood then."""
        return self.records.decided_at(link.place)

    def is_forge_merge(self, link: Link) -> bool:
        """Whether a server made this commit to merge a pull request, so that it was a whole update."""
        subject = link.commit.subject
        if link.brings:
            into = re.escape(self.branch)
            forges = rf"Merge pull request |Merged in |Merged PR \d|Merge branch .* into '{into}'$"
            return re.match(forges, subject) is not None
        is_squash = bool(link.governed and self.decided(link) and re.search(r"\(#\d+\)$", subject))
        return is_squash and link.commit.committer == "noreply@github.com"

    def commits(self, nodes: Iterable[Node]) -> list[Commit]:
        """Oldest first, each with its own edits."""
        return [commit for _, commit in sorted(self._commits[node.id] for node in nodes)]

    @cached_property
    def _commits(self) -> dict[str, tuple[int, Commit]]:
        found = commits_in(self.repo, self.links[0].base, self.links[-1].commit.id)
        return {commit.id: (place, commit) for place, commit in enumerate(found)}


class Records:
    """`steps` are the edits of each commit after `base`, and a place counts them from 0.

    `streams` are by folder. One that a revert removed is still there, and a damaged one is as written.
    """

    def __init__(self, repo: Repository, base: str | None, steps: list[list[Fingerprint]]) -> None:
        self._repo, self._base = repo, base
        self._edits: dict[str, list[tuple[int, Fingerprint]]] = {}
        for place, edits in enumerate(steps):
            for edit in edits:
                if is_record(edit.path):
                    self._edits.setdefault(folder_of(edit.path), []).append((place, edit))
        for path, version in record_files(repo, base, self._edits).items():
            self._edits[folder_of(path)].insert(0, (-1, Fingerprint(path, ABSENT, version)))
        written = [each for edits in self._edits.values() for each in edits if each[1].new != ABSENT]
        first = {edit.path: edit.new for _, edit in reversed(written)}
        last = {edit.path: edit.new for _, edit in written}
        self.streams = {stream.folder: stream for stream in _each_stream(repo, last)}
        edited = {folder_of(path) for path in last if last[path] != first[path]}
        originals = _each_stream(repo, {path: first[path] for path in first if folder_of(path) in edited})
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

    def files_before(self, place: int, folders: Iterable[str]) -> dict[str, str]:
        return applied({}, [edit for each in folders for at, edit in self._edits[each] if at < place])

    def claimants_before(self, place: int, paths: Iterable[str]) -> list[Stream]:
        """The newest streams that had claimed one of the paths."""
        paths = list(paths)
        found: set[tuple[int, str]] = set()
        for claims in (self._claims.get(path, []) for path in paths):
            end = bisect_left(claims, (place, ""))
            found.update(claims[max(0, end - _CLAIMANTS_SEARCHED) : end])
        streams = [self._before(place, folder) for _, folder in sorted(found)[-_CLAIMANTS_SEARCHED:]]
        older = Change(self._repo, self._base, self._base or "", is_direct=True).claimants(paths)
        return [each for each in older if each.folder not in self.streams] + streams

    @cached_property
    def _claims(self) -> dict[str, list[tuple[int, str]]]:
        claims: dict[str, list[tuple[int, str]]] = {}
        for folder in sorted(self.streams, key=lambda folder: (self._edits[folder][0][0], folder)):
            stream = self.streams[folder]
            for path in {edit.path for work in stream.handoffs_of(Work) for edit in stream.changes_of(work)}:
                claims.setdefault(path, []).append((self._edits[folder][0][0], folder))
        return claims

    def _before(self, place: int, folder: str) -> Stream:
        stream, edits = self.streams[folder], self._edits[folder]
        if edits[-1][0] < place and all(edit.new != ABSENT for _, edit in edits):
            return stream
        files = self.files_before(place, [folder])
        handoffs = tuple(each for each in stream.handoffs if each.file in files)
        return replace(
            stream, handoffs=handoffs, lines=tuple(each for each in stream.lines if each.file in files)
        )


class PastChange(Change):
    """`links` are consecutive."""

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
        return self._trail.commits(node for link in self._links for node in (link.commit, *link.brings))

    def base_policy(self) -> PolicyFile | None:
        return self._links[0].policy_file

    def base_mailmap(self) -> dict[str, str]:
        return self._links[0].mailmap

    def base_records(self) -> dict[str, str]:
        folders = {folder_of(edit.path) for edit in self.record_edits}
        return self._trail.records.files_before(self._links[0].place, folders)

    def claimants(self, paths: Iterable[str]) -> list[Stream]:
        return self._trail.records.claimants_before(self._links[0].place, paths)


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


def _settings(repo: Repository, steps: list[Step]) -> list[tuple[PolicyFile | None, dict[str, str]]]:
    """The policy and the mailmap before each step, and then after the last."""
    changes = edits_between(repo, [(step.base, step.commit.id) for step in steps], *POLICY_FILES, ".mailmap")
    settings: list[tuple[PolicyFile | None, dict[str, str]]] = [(None, {})]
    files: dict[str, str] = {}
    for step in steps:
        if step.commit.id in changes:
            files = applied(files, changes[step.commit.id])
            settings.append((policy_among(repo, files), mailmap_at(repo, step.commit.id)))
        else:
            settings.append(settings[-1])
    return settings


def _is_cut_off(repo: Repository, oldest: Node) -> bool:
    """A shallow clone shows its oldest commit without parents, but the object still names them."""
    return b"\nparent " in repo.objects([oldest.id])[oldest.id].partition(b"\n\n")[0]


def _each_stream(repo: Repository, files: dict[str, str]) -> Iterator[Stream]:
    """A few at a time, since a parsed file is much larger than the records made of it."""
    folders = [list(paths) for _, paths in groupby(sorted(files), key=folder_of)]
    for start in range(0, len(folders), _STREAMS_AT_ONCE):
        some = folders[start : start + _STREAMS_AT_ONCE]
        yield from read_streams(repo, {path: files[path] for paths in some for path in paths})
