"""Pull requests as one more source of records, built in memory for the same fold and the same rules."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from sessionkit.discipline.facts import Facts, ForgeFacts
from sessionkit.discipline.integrity import is_whole
from sessionkit.discipline.policy import Policy
from sessionkit.forges.committed import carried_folders, signed_for_this_change, with_unproven_set_aside
from sessionkit.forges.forge import PullRequest
from sessionkit.forges.reading import Reader, Reading
from sessionkit.forges.remote import Remote
from sessionkit.gate.change import Change
from sessionkit.gate.judge import Source
from sessionkit.git.history import commit_ids
from sessionkit.store.branches import Branches

_MOST_COMMITS = 500  # Of one push, that are looked up.


def source_of(remote: Remote, *pulls: PullRequest, posts_status: bool = False) -> Source:
    """Return the source for a change that consists of these pull requests: one, or a merge queue's."""

    def with_their_records(change: Change, facts: Facts) -> Facts:
        with remote.signed_in():
            readers = [Reader(remote, pull, change.base, facts.policy, change.ruled_by) for pull in pulls]
            facts = _with_readings(facts, [reader.read() for reader in readers])
        return replace(facts, forge=replace(facts.forge, posts_status=posts_status))

    return with_their_records


def source_of_merged(remote: Remote) -> Source:
    """Return the source for a push to a protected branch, whose commits the forge may have merged."""

    def with_their_records(change: Change, facts: Facts) -> Facts:
        if not facts.policy.forge.reviews:
            return facts
        pushed = commit_ids(
            change.repo, [change.head], filter(None, [change.base]), first_parents=True, most=_MOST_COMMITS
        )
        with remote.signed_in():
            readings = merged_among(remote, pushed, facts.policy)
        return _with_readings(facts, readings) if readings else facts

    return with_their_records


def source_without_a_forge(target: str, *, is_from_a_fork: bool) -> Source:
    """Return a source that knows of a pull request only what git shows.

    That is enough to tell which commands are due, since no review has a say in that.
    """

    def with_unsigned_overrides_set_aside(change: Change, facts: Facts) -> Facts:
        policy, streams = facts.policy, facts.streams
        other_tips = Branches(change.repo).protected_tips(policy, besides=target)
        if policy.forge.reviews or is_from_a_fork:
            signed = signed_for_this_change(change, policy, facts.active, other_tips)
            streams = tuple(
                with_unproven_set_aside(stream, policy, signed, lambda _: True)
                if is_whole(stream)
                else stream
                for stream in streams
            )
        carried = carried_folders(change, other_tips)
        if policy.forge.reviews:
            streams = tuple(stream for stream in streams if stream.folder not in carried)
        return replace(
            facts, streams=streams, forge=ForgeFacts(is_pull_request=True, carried=carried, routine=())
        )

    return with_unsigned_overrides_set_aside


def merged_among(remote: Remote, commits: Iterable[str], policy: Policy) -> list[Reading]:
    """Read the pull requests that landed these commits of a protected branch, which come newest first."""
    readings, explained = [], set[str]()
    for commit in commits:
        number = None if commit in explained else remote.forge.landed_by(commit)
        pull = remote.forge.pull_request(number) if number else None
        if pull and pull.merge and policy.protects(pull.target):
            before = remote.before(pull)
            readings.append(Reader(remote, pull, before, policy).read())
            explained.update(commit_ids(remote.repo, [pull.merge], [before]))
    return readings[::-1]


def _with_readings(facts: Facts, readings: Sequence[Reading]) -> Facts:
    said = [reading.facts for reading in readings]
    forge = ForgeFacts(
        is_pull_request=True,
        url=said[0].url if len(said) == 1 else "",
        vouched=frozenset(digest for each in said for digest in each.vouched),
        objectors=tuple(dict.fromkeys(objector for each in said for objector in each.objectors)),
        remarks=tuple(remark for each in said for remark in each.remarks),
        lacks_approval=any(each.lacks_approval for each in said),
        earlier_heads=tuple(head for each in said for head in each.earlier_heads),
        own_heads=frozenset(head for each in said for head in each.own_heads),
        routine=tuple(edit for each in said for edit in each.routine or ()),
        reuses_validations=any(each.reuses_validations for each in said),
        carried=frozenset(folder for each in said for folder in each.carried),
    )
    read = {each.stream.folder: each.stream for reading in readings for each in reading.transcripts}
    # A stream that no pull request accounts for may only be dropped or broken, and then it covers nothing.
    rest = [stream for stream in facts.streams if stream not in facts.active and stream.folder not in read]
    landed = {stream.folder for stream in facts.landed}
    streams = tuple(stream for stream in (*rest, *read.values()) if stream.folder not in landed)
    return replace(facts, streams=streams, forge=forge)
