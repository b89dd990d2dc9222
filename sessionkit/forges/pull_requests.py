"""This module makes pull requests a `Source` for the gate.

A source is a function that takes the facts that git gave, and returns them with the forge's word added.
The reviews become records in memory, so the same fold and the same rules judge them as committed ones.
"""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from sessionkit.discipline.facts import Facts, ForgeFacts
from sessionkit.discipline.integrity import is_whole
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.stream import Stream
from sessionkit.forges.committed import carried_folders, signed_for_this_change, with_validations_believed
from sessionkit.forges.forge import PullRequest
from sessionkit.forges.reading import Reader, Reading
from sessionkit.forges.remote import Remote
from sessionkit.gate.change import Change
from sessionkit.gate.judge import Source
from sessionkit.git.history import commit_ids
from sessionkit.store.branches import Branches
from sessionkit.store.owners import as_its_forge_reads_it

_MOST_COMMITS_LOOKED_UP = 500  # The forge is asked about no more commits of one push.


def source_of(remote: Remote, *pulls: PullRequest, posts_status: bool = False) -> Source:
    """Return the source for a change that consists of these pull requests: one, or a merge queue's."""

    def with_their_records(change: Change, facts: Facts) -> Facts:
        with remote.signed_in():
            facts = _with_its_forges_owners(remote, change, facts)
            readers = [Reader(remote, pull, change.base, facts.policy, change.ruled_by) for pull in pulls]
            facts = _with_readings(facts, [reader.read() for reader in readers])
        return replace(facts, forge=replace(facts.forge, posts_status=posts_status))

    return with_their_records


def source_of_merged(remote: Remote) -> Source:
    """Return the source for a push to a protected branch, whose commits the forge may have merged."""

    def with_their_records(change: Change, facts: Facts) -> Facts:
        if not facts.policy.forge.reviews:
            return facts
        old_tips = [change.base] if change.base else []
        pushed = commit_ids(
            change.repo, [change.head], old_tips, first_parents=True, most=_MOST_COMMITS_LOOKED_UP
        )
        with remote.signed_in():
            readings = read_merged(remote, pushed, facts.policy)
        return _with_readings(_with_its_forges_owners(remote, change, facts), readings) if readings else facts

    return with_their_records


def source_without_a_forge(target: str, *, is_from_a_fork: bool) -> Source:
    """Return a source that knows of a pull request only what git shows.

    That is enough to tell which commands are due, since no review has a say in that. An override can waive a
    command, so an unsigned one is set aside.
    """

    def with_unsigned_overrides_set_aside(change: Change, facts: Facts) -> Facts:
        policy, streams = facts.policy, list(facts.streams)
        other_tips = Branches(change.repo).protected_tips(policy, besides=target)
        if policy.forge.reviews or is_from_a_fork:
            signed = signed_for_this_change(change, policy, facts.active, other_tips)
            for index, stream in enumerate(streams):
                if is_whole(stream):
                    streams[index] = with_validations_believed(stream, policy, signed, lambda _: True)
        carried = carried_folders(change, other_tips)
        if policy.forge.reviews:
            streams = [stream for stream in streams if stream.folder not in carried]
        forge = ForgeFacts(is_pull_request=True, carried=carried, routine=())
        return replace(facts, streams=tuple(streams), forge=forge)

    return with_unsigned_overrides_set_aside


def read_merged(remote: Remote, commits: Iterable[str], policy: Policy) -> list[Reading]:
    """Return a reading of each pull request that landed one of these commits, oldest first.

    The commits are those of a protected branch, newest first.
    """
    readings = []
    explained: set[str] = set()
    for commit in commits:
        if commit in explained:
            continue
        number = remote.forge.landed_by(commit)
        if not number:
            continue
        pull = remote.forge.pull_request(number)
        if pull.merge and policy.protects(pull.target):
            base = remote.tip_before_merge(pull)
            readings.append(Reader(remote, pull, base, policy).read())
            explained.update(commit_ids(remote.repo, [pull.merge], [base]))
    return list(reversed(readings))


def _with_its_forges_owners(remote: Remote, change: Change, facts: Facts) -> Facts:
    policy = as_its_forge_reads_it(remote.repo, change.ruled_by, facts.policy, remote.forge.dialect)
    return replace(facts, policy=policy)


def _with_readings(facts: Facts, readings: Sequence[Reading]) -> Facts:
    """Return the facts with the streams as the readings have them, and with what else the forge says."""
    read_streams: dict[str, Stream] = {}
    for reading in readings:
        read_streams |= {transcript.stream.folder: transcript.stream for transcript in reading.transcripts}
    # A stream that no pull request accounts for may only be dropped or broken, and then it covers nothing.
    inactive = [
        stream for stream in facts.streams if stream not in facts.active and stream.folder not in read_streams
    ]
    landed_folders = {stream.folder for stream in facts.landed}
    streams = [
        stream for stream in (*inactive, *read_streams.values()) if stream.folder not in landed_folders
    ]
    return replace(facts, streams=tuple(streams), forge=_joined([reading.facts for reading in readings]))


def _joined(parts: Sequence[ForgeFacts]) -> ForgeFacts:
    """Return the facts of several pull requests as those of one change."""
    return ForgeFacts(
        is_pull_request=True,
        url=parts[0].url if len(parts) == 1 else "",
        dialect=parts[0].dialect,
        waived=frozenset.intersection(*(part.waived for part in parts)),
        outstanding=next((part for part in parts if part.lacks_approval), parts[-1]).outstanding,
        vouched=frozenset(digest for part in parts for digest in part.vouched),
        objectors=tuple(dict.fromkeys(objector for part in parts for objector in part.objectors)),
        remarks=tuple(remark for part in parts for remark in part.remarks),
        lacks_approval=any(part.lacks_approval for part in parts),
        earlier_heads=tuple(head for part in parts for head in part.earlier_heads),
        own_heads=frozenset(head for part in parts for head in part.own_heads),
        routine=tuple(edit for part in parts for edit in part.routine or ()),
        reuses_validations=any(part.reuses_validations for part in parts),
        carried=frozenset(folder for part in parts for folder in part.carried),
    )
