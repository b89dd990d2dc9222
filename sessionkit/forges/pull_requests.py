"""Pull requests as one more source of records, built in memory for the same fold and the same rules."""

import re
from collections.abc import Iterable, Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.facts import Coverage, Facts, ForgeFacts
from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.fold import on_top, position, under_way
from sessionkit.discipline.integrity import is_whole
from sessionkit.discipline.next_steps import next_step
from sessionkit.discipline.scope import claimed
from sessionkit.discipline.stream import Header, Stream
from sessionkit.forges.api import credentials
from sessionkit.forges.forge import Forge, PullRequest, Review
from sessionkit.forges.rounds import Reviews, Rounds
from sessionkit.forges.transcripts import Transcript, short_id
from sessionkit.forges.wording import person, title_of
from sessionkit.gate import reverts
from sessionkit.gate.backports import fitting
from sessionkit.gate.change import Change
from sessionkit.gate.coverage import cover
from sessionkit.gate.judge import Source
from sessionkit.gate.landed import is_taken_back
from sessionkit.gate.records import touched_by
from sessionkit.gate.routine import Routines
from sessionkit.git.history import commit_ids, commits_in, landings_after, origins_named
from sessionkit.git.remotes import fetch, merge_base
from sessionkit.git.repository import Repository
from sessionkit.store.branches import Branches

DEPTH = (
    1000  # For a shallow clone. The gate deepens further by itself when a branch left its base before that.
)
_MOST_COMMITS = 500  # Of another protected branch, or of one push, that are looked up.


class Reading(Struct):
    """One pull request. `carried` have landed on another protected branch, and it brings or undoes them."""

    pull: PullRequest
    own: list[Transcript]
    carried: list[Transcript]
    undone: list[Transcript]
    objectors: list[str]
    remarks: list[str]


class PullRequests:
    """Those of one repository, which `remote` leads to."""

    def __init__(self, repo: Repository, forge: Forge, remote: str) -> None:
        self.repo, self.forge, self.remote = repo, forge, remote
        self._merged: dict[int, Reading] = {}

    def source(self, *pulls: PullRequest) -> Source:
        """For a change that consists of these. With none, for one whose commits the forge has merged."""

        def with_their_records(change: Change, facts: Facts) -> Facts:
            with credentials(self.forge.api.server, self.forge.api.token):
                if pulls:
                    readings = [self.read(pull, change.base, facts) for pull in pulls]
                else:
                    readings = self.merged_among(_own_line(change, change.head), facts)
            return _with_readings(facts, readings, pulls[0].url if len(pulls) == 1 else "")

        return with_their_records

    def read(self, pull: PullRequest, base: str | None, facts: Facts) -> Reading:
        """Under the policy in `facts`, and against `base`, unless it has been merged."""
        self.need_head(pull)
        return _Reader(
            self, pull, Change(self.repo, self.before(pull) if pull.merge else base, pull.head), facts
        ).read()

    def merged_among(self, commits: Iterable[str], facts: Facts) -> list[Reading]:
        """The pull requests that landed these commits of a protected branch, which come newest first."""
        readings, explained = [], set[str]()
        for commit in commits:
            number = None if commit in explained else self.forge.landed_by(commit)
            pull = self.forge.pull_request(number) if number else None
            if pull and pull.merge and facts.policy.protects(pull.target):
                if pull.number not in self._merged:
                    self._merged[pull.number] = Reading(
                        pull, [], [], [], [], []
                    )  # Against a circle of picks.
                    self._merged[pull.number] = self.read(pull, None, facts)
                readings.append(self._merged[pull.number])
                explained.update(commit_ids(self.repo, [pull.merge], [self.before(pull)]))
        return readings[::-1]

    def before(self, pull: PullRequest) -> str:
        """The target, just before a merge, a squash, a rebase or a fast-forward landed the pull request."""
        repo, merge = self.repo, str(pull.merge)
        self.need_head(pull)
        if not self._has(merge):
            raise SessionkitError(
                f"The merge of {pull.url} could not be fetched from {self.remote}. Try again."
            )
        if merge == pull.head:
            return (self._has(pull.left_at) and merge_base(repo, pull.left_at, merge)) or merge
        parent = repo.commit(f"{merge}^") or merge
        if repo.commit(f"{merge}^2"):
            return parent
        own = [each for each in Change(repo, parent, pull.head).commits if not each.is_merge]
        copies = {(each.time, each.email, each.subject) for each in own}
        # A rebase keeps each commit's author and time, and may add to the last one's message.
        line = commits_in(repo, pull.left_at if self._has(pull.left_at) else None, parent, most=len(own))
        for commit in reversed(line):
            if (
                commit.id != parent
                or (commit.time, commit.email, commit.subject) not in copies
                or not commit.parents
            ):
                break
            parent = commit.parents[0]
        return parent

    def seen_by(self, review: Review, base: str | None) -> Change | None:
        return Change(self.repo, base, review.seen) if review.seen and self._has(review.seen) else None

    def need_head(self, pull: PullRequest) -> None:
        if not self._has(pull.head, self.forge.head_ref(pull.number)):
            raise SessionkitError(
                f"The head of {pull.url} could not be fetched from {self.remote}. Try again."
            )

    def _has(self, commit: str, *refs: str) -> bool:
        for wanted in (commit, *refs):
            if self.repo.commit(commit) is None:
                fetch(self.repo, self.remote, [wanted], DEPTH)
        return self.repo.commit(commit) is not None


class _Reader:
    def __init__(self, pulls: PullRequests, pull: PullRequest, change: Change, facts: Facts) -> None:
        self._pulls, self._pull, self._change, self._facts = pulls, pull, change, facts
        self._repo, self._policy = pulls.repo, facts.policy
        self._branches = Branches(self._repo)
        touched = touched_by(self._repo, change.base, change.start, change.record_edits)
        streams = under_way(filter(is_whole, touched.streams))
        self._own = {each.folder: Transcript(pull.url, each) for each in streams}
        self._carried: dict[str, Transcript] = {}
        self._undone: list[Transcript] = []

    def read(self) -> Reading:
        pull, change = self._pull, self._change
        reviews = Reviews(self._policy, pull, self._pulls.forge.reviews(pull))
        if self._cover(change, [each for each in self._streams if position(each).is_finished]).loose:
            self._find_landed_work()
        owner = self._owner()
        for transcript in sorted(self._own.values(), key=lambda each: each is not owner):
            stream, at = transcript.stream, position(transcript.stream)
            rounds = Rounds(
                transcript, reviews, lambda each: self._pulls.seen_by(each, change.base), self._logins
            )
            if at.is_held_up:
                reviews.remarks[stream.name] = (
                    f"No approval counts while {stream.name} {next_step(self._policy, stream).state}."
                )
            elif transcript is owner:
                others = [each for each in self._streams if each is not stream]
                rounds.as_claims(change, partial(self._edits_beyond, others))
            elif at.claims and not self._has_landed_elsewhere(stream):
                rounds.on_own_claims(change, self._is_claimed)
        own, carried = list(self._own.values()), list(self._carried.values())
        return Reading(pull, own, carried, self._undone, reviews.objectors, list(reviews.remarks.values()))

    @property
    def _streams(self) -> list[Stream]:
        return [each.stream for each in (self._own | self._carried).values()]

    def _owner(self) -> Transcript | None:
        """The stream that answers for whatever no claims describe. It is a new one, if there is none."""
        coverage = self._cover(self._change, self._streams)
        own = [each.stream for each in self._own.values() if not self._has_landed_elsewhere(each.stream)]
        lacking = [each for each in own if each.name in dict(coverage.left_out)]
        if not coverage.loose and not lacking:
            return None
        if likeliest := sorted(lacking or on_top(own), key=lambda each: position(each).is_finished):
            return self._own[likeliest[0].folder]
        pull = self._pull
        name = f"pull-request-{pull.number}-{short_id(self._pulls.forge.name.lower(), pull.opened_at)[:6]}"
        header = Header(
            stream=name, title=title_of(pull), by=person(pull.author), at=pull.opened_at, target=pull.target
        )
        transcript = Transcript.beginning(pull.url, header)
        return self._own.setdefault(transcript.stream.folder, transcript)

    def _find_landed_work(self) -> None:
        """Pull requests that it brings from another protected branch, picks from one, or reverts."""
        change, repo = self._change, self._repo
        tips = self._branches.protected_tips(self._policy, besides=self._pull.target)
        named = origins_named(repo, change.start, change.head)
        picked = [each for each in named["picked"] if any(repo.is_ancestor(each, tip) for tip in tips)]
        brought = [each for tip in tips for each in _own_line(change, tip)]
        found = self._finished_in([*brought, *self._landings_of(picked, tips)])
        if picked:
            found = [
                each
                for each in found
                if not any(
                    is_taken_back(repo, tip, edit)
                    for tip in tips
                    if self._holds(tip, each)
                    for edit in claimed(each.stream).values()
                )
            ]
        by_folder = {each.stream.folder: each for each in found}
        rest = [each for each in self._streams if each.folder not in by_folder]
        held = fitting(
            [each.stream for each in by_folder.values()], lambda some: self._cover(change, [*rest, *some])
        )
        self._carried = {each.folder: by_folder[each.folder] for each in held}
        self._own = {folder: each for folder, each in self._own.items() if folder not in self._carried}
        reverted = [
            each for each in named["reverted"] if change.start and repo.is_ancestor(each, change.start)
        ]
        self._undone = self._finished_in(self._landings_of(reverted, [str(change.start)]))
        exact = self._cover(change, self._streams).reverted
        self._undone = [each for each in self._undone if each.stream.name in exact]

    def _finished_in(self, commits: list[str]) -> list[Transcript]:
        readings = self._pulls.merged_among(commits, self._facts)
        return [
            each
            for reading in readings
            if not reading.objectors
            for each in (*reading.own, *reading.carried)
            if position(each.stream).is_finished
        ]

    def _landings_of(self, commits: list[str], tips: list[str]) -> list[str]:
        """Where the pull request of each may have ended: a rebase merge does so some commits later."""
        return [
            each for tip in tips for commit in commits for each in landings_after(self._repo, commit, tip)
        ]

    def _holds(self, tip: str, transcript: Transcript) -> bool:
        return self._branches.shared_tip(transcript.stream.header.target) == tip

    def _has_landed_elsewhere(self, stream: Stream) -> bool:
        target = stream.header.target
        return target != self._pull.target and self._policy.protects(target) and position(stream).is_finished

    def _cover(self, change: Change, streams: Sequence[Stream]) -> Coverage:
        policy, tips = self._policy, partial(self._branches.protected_tips, self._policy)
        routines = (
            Routines(change, policy, self._facts.mailmap, self._pull.author, tips) if policy.routine else None
        )
        undone = [*reverts.with_records_removed(change), *(each.stream for each in self._undone)]
        coverage = cover(
            change,
            policy,
            streams,
            undone=list({each.name: each for each in undone}.values()),
            routines=routines,
        )
        if (
            kept := reverts.with_records_kept(change, policy, [edit.path for edit in coverage.loose])
            if coverage.loose
            else []
        ):
            return cover(change, policy, streams, undone=[*undone, *kept], routines=routines)
        return coverage

    def _edits_beyond(self, others: Sequence[Stream], change: Change) -> tuple[Fingerprint, ...]:
        return tuple(sorted(self._cover(change, others).loose, key=lambda edit: edit.path))

    def _is_claimed(self, change: Change) -> bool:
        coverage = self._cover(change, self._streams)
        return not coverage.loose and not coverage.left_out

    def _logins(self, emails: Iterable[str]) -> set[str]:
        """By the forge's own matching of the pull request's commits, and by its addresses for privacy."""
        people = self._facts.people(emails)
        authors = self._pulls.forge.commits(self._pull).values()
        private = (re.fullmatch(r"(?:\d+\+)?([^@]+)@(?:users\.)?noreply\..+", each) for each in people)
        known = {login.casefold() for email, login in authors if self._facts.person(email) in people}
        return known | {each[1] for each in private if each}


def _own_line(change: Change, tip: str) -> list[str]:
    """The commits of the change that lie on a branch's own line, newest first."""
    held = {commit.id for commit in change.commits}
    line = commit_ids(change.repo, [tip], filter(None, [change.base]), first_parents=True)
    return [commit for commit in line if commit in held][:_MOST_COMMITS]


def _with_readings(facts: Facts, readings: Sequence[Reading], url: str) -> Facts:
    transcripts = [each for reading in readings for each in (*reading.carried, *reading.own)]
    streams = {each.folder: each for each in facts.streams} | {
        each.stream.folder: each.stream for each in transcripts
    }
    landed = {each.folder for each in facts.landed}
    forge = ForgeFacts(
        was_asked=True,
        url=url,
        vouched=frozenset(digest for each in transcripts for digest in each.vouched),
        undone=tuple(each.stream for reading in readings for each in reading.undone),
        objectors=tuple(dict.fromkeys(person(login) for reading in readings for login in reading.objectors)),
        remarks=tuple(remark for reading in readings for remark in reading.remarks),
    )
    return replace(
        facts, streams=tuple(each for each in streams.values() if each.folder not in landed), forge=forge
    )
