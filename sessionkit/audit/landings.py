"""This module describes a landing for the audit's readers: what it was, when it came and who brought it."""

from datetime import UTC, datetime
from typing import Literal

from msgspec import Struct

from sessionkit.audit.mainline import MainlineCommit
from sessionkit.audit.rulings import JudgedCommits, Outcome, Ruling
from sessionkit.discipline.facts import Facts
from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import Work, is_a_login
from sessionkit.discipline.layout import is_record
from sessionkit.discipline.stream import Stream
from sessionkit.git.history import Commit, commits_in
from sessionkit.git.repository import Repository

_LAST_SECOND_OF_9999 = 253402300799  # A commit may claim any time, and datetime stops there.

Exemption = Literal["no-policy", "records", "ungoverned"]


class Landing(Struct, frozen=True, kw_only=True):
    """What reached the branch in one push: a merge, a squash, or the commits of a fast-forward."""

    ruling: Ruling
    base: str | None  # The commit that it landed on.
    head: str  # Its last commit.
    places: tuple[int, ...]  # Of its commits on the mainline, oldest first.
    commit_ids: tuple[str, ...]  # Of those commits, each followed by the ones that it merged.
    non_merge_commits: int
    record_commits: int  # How many of those change only records.
    # The names of the streams that it finishes or, against the policy, brings in unfinished.
    landed_streams: tuple[str, ...]
    subject: str
    at: datetime  # The commit time of `head`.
    by: tuple[str, ...]  # Whoever made the merge, or else the authors.
    authors: tuple[str, ...]
    exemption: Exemption | None  # Why the outcome is `exempt`, if it is.
    pull_request: str | None  # Its URL, if the records branch has it.
    opened_by: str | None  # The login of whoever opened that, if its claims came from the forge.

    @property
    def outcome(self) -> Outcome:
        return self.ruling.outcome

    @property
    def is_one_commit(self) -> bool:
        """Whether it is a merge or a squash, so that `at` is when it landed and not when it was written."""
        return len(self.places) == 1


def describe_landing(repo: Repository, facts: Facts, judged: JudgedCommits) -> Landing:
    """Return the landing that these commits are. `facts` has the mailmap by which people are named."""
    commits, ruling = judged
    last = commits[-1]
    merged_by = {commit.place: _commits_merged_by(repo, commit) for commit in commits}
    edits_of_non_merges = [commit.edits for commit in commits if len(commit.node.parents) < 2]
    for merged in merged_by.values():
        edits_of_non_merges += [list(commit.edits) for commit in merged if not commit.is_merge]

    # A reviewer's commit holds only records, and so would name the wrong person.
    with_work = [commit for commit in commits if commit.governed] or commits
    authors = [email for commit in with_work for email in _emails_behind_work(merged_by[commit.place])]
    authors += [commit.node.author for commit in with_work if not commit.merged]

    streams = _streams_advanced_by(commits)
    landed = [stream for stream in streams if position(stream).is_finished or not ruling.is_lawful]
    return Landing(
        ruling=ruling,
        base=commits[0].base,
        head=last.node.id,
        places=tuple(commit.place for commit in commits),
        commit_ids=tuple(node.id for commit in commits for node in (commit.node, *commit.merged)),
        non_merge_commits=len(edits_of_non_merges),
        record_commits=sum(map(_are_only_records, edits_of_non_merges)),
        landed_streams=tuple(stream.name for stream in landed),
        subject=streams[0].header.title if streams and len(commits) > 1 else with_work[-1].node.subject,
        at=datetime.fromtimestamp(min(last.node.time, _LAST_SECOND_OF_9999), UTC),
        by=_distinct_people(facts, [commit.node.author for commit in with_work]),
        authors=_distinct_people(facts, authors),
        exemption=_exemption_of(commits) if ruling.outcome == "exempt" else None,
        pull_request=last.pull_request.merge.url if last.pull_request else None,
        opened_by=_opener_among(streams),
    )


def _commits_merged_by(repo: Repository, merge: MainlineCommit) -> list[Commit]:
    """Return the commits that a merge brings in, oldest first, with their edits. Other commits bring none."""
    if not merge.merged:
        return []
    return [commit for commit in commits_in(repo, merge.base, merge.node.id) if commit.id != merge.node.id]


def _emails_behind_work(commits: list[Commit]) -> list[str]:
    """Return the author of each commit that changes something other than records."""
    return [commit.email for commit in commits if any(not is_record(edit.path) for edit in commit.edits)]


def _streams_advanced_by(commits: list[MainlineCommit]) -> list[Stream]:
    """Return the recorded pull request's streams, or else those that the commits advance, newest first."""
    if pull_request := commits[-1].pull_request:
        return pull_request.streams
    return [stream for commit in reversed(commits) for stream in commit.advanced_streams]


def _opener_among(streams: list[Stream]) -> str | None:
    claimants = (work.sealed.by for stream in streams for work in stream.handoffs_of(Work))
    return next(filter(is_a_login, claimants), None)


def _are_only_records(edits: list[Fingerprint]) -> bool:
    return bool(edits) and all(is_record(edit.path) for edit in edits)


def _distinct_people(facts: Facts, emails: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(facts.person, emails)))


def _exemption_of(commits: list[MainlineCommit]) -> Exemption:
    if commits[0].policy is None:
        return "no-policy"
    edits = [edit for commit in commits for edit in commit.edits]
    return "records" if _are_only_records(edits) else "ungoverned"
