"""Recording merged pull requests on a branch of their own, which shares no history with the code."""

import random
import time
from collections.abc import Mapping
from typing import NamedTuple

from msgspec.structs import replace

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import GitError, SessionkitError
from sessionkit.discipline.fingerprints import object_id
from sessionkit.discipline.fold import is_final, position
from sessionkit.discipline.layout import CHECKED, POLICY_FILES, RECORD_COMMIT, RECORDS_BRANCH
from sessionkit.discipline.ledger import ASIDE, Merge
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.stream import Stream
from sessionkit.forges.pull_requests import merged_among
from sessionkit.forges.reading import Reader, Reading
from sessionkit.forges.remote import DEPTH, Remote
from sessionkit.forges.transcripts import short_id
from sessionkit.forges.wording import person
from sessionkit.git.commits import commit_files
from sessionkit.git.history import commit_ids
from sessionkit.git.refs import HEADS, REMOTES
from sessionkit.git.remotes import deepening, fetch, push, refs_on, remote_names
from sessionkit.git.repository import Repository
from sessionkit.git.trees import differences
from sessionkit.output.terminal import one_line
from sessionkit.store import records
from sessionkit.store.merges import landings_on, searched_up_to
from sessionkit.store.policy import policy_at
from sessionkit.store.streams import folders_holding, record_files, streams_at

_AUTHOR = "sessionkit", "sessionkit@example.invalid"
_TRIES = 12  # Someone else may push first.
_LOOKED_AT_AGAIN = 20  # A forge may take a while to link a commit to its pull request.


class Recorded(NamedTuple):
    pulls: list[str]  # The addresses of those that were new.
    files: list[str]

    @property
    def words(self) -> str:
        said = (one_line(f"Recorded {url} on {RECORDS_BRANCH}.") for url in self.pulls)
        return "\n".join(said) or "Nothing to record: it is there already, or no stream was needed."


def record(remote: Remote, number: int) -> Recorded:
    pull = remote.forge.pull_request(number)
    if pull.merge is None:
        message = f"{pull.url} has not been merged, so there is nothing to record yet. To judge it:"
        raise SessionkitError(message, Cure("sessionkit gate --pull-request", pull.url))
    with remote.signed_in():
        remote.fetch_branches(pull.target, default=pull.default_branch)
        policy = _policy_with_reviews(remote.repo, remote.before(pull))
        if policy is None:
            raise SessionkitError(
                f"When {pull.url} was merged, the policy on {pull.target} lacked forge.reviews."
            )
        return _publish(remote, [Reader(remote, pull, remote.before(pull), policy).read()], {})


def record_missed(remote: Remote) -> Recorded:
    """All that have landed on a protected branch since the policy began to count reviews."""
    repo, readings = remote.repo, list[Reading]()
    with remote.signed_in():
        tips, tip = remote.fetch_branches(), _fetched_tip(remote)
        for branch, head in tips.items():
            explained: set[str] = set()  # For each branch: a release holds pull requests of another.
            unchecked = list(_unchecked(repo, head, searched_up_to(repo, tip, branch)))
            recorded = landings_on(repo, tip, folders_holding(repo, tip, unchecked) if tip else ())
            for commit in unchecked:
                policy = (
                    None if commit in explained else _policy_with_reviews(repo, repo.commit(f"{commit}^"))
                )
                if commit in recorded:
                    explained.update(commit_ids(repo, [commit], [recorded[commit].merge.base]))
                elif policy and any(
                    policy.governs(each.path) for each in differences(repo, f"{commit}^", commit)
                ):
                    for reading in merged_among(remote, [commit], policy):
                        readings.insert(0, reading)
                        explained.update(commit_ids(repo, [commit], [remote.before(reading.pull)]))
        marks = {
            f"{CHECKED}/{branch}": f"{head}\n"
            for branch, head in tips.items()
            if _policy_with_reviews(repo, head)
        }
        return _publish(remote, sorted(readings, key=lambda each: each.pull.merged_at), marks)


def _unchecked(repo: Repository, head: str, checked: str | None) -> list[str]:
    """Newest first."""
    found: list[str] = []
    for edge in deepening(repo, head):
        known = checked and repo.commit(checked)
        since = [known] if known else commit_ids(repo, [head], under=POLICY_FILES, first_parents=True)[-1:]
        unseen = commit_ids(repo, [head], since, first_parents=True)
        found = commit_ids(repo, [head], first_parents=True, most=len(unseen) + _LOOKED_AT_AGAIN)
        if edge.isdisjoint(found):
            break
    return found


def _policy_with_reviews(repo: Repository, commit: str | None) -> Policy | None:
    """Return the commit's policy, or None where reviews did not count."""
    found = policy_at(repo, commit)
    return found.policy if found and found.policy.forge.reviews else None


def _publish(remote: Remote, readings: list[Reading], marks: Mapping[str, str]) -> Recorded:
    repo = remote.repo
    for tries_left in reversed(range(_TRIES)):
        commit = tip = _fetched_tip(remote)
        recorded = Recorded([], [])
        for reading in readings:
            if files := _files_of(remote, reading, commit):
                subject = f"{RECORD_COMMIT}record pull request {reading.pull.number}"
                commit = commit_files(repo, commit, files, f"{subject}\n\n{reading.pull.url}", _AUTHOR)
                recorded = Recorded([*recorded.pulls, reading.pull.url], [*recorded.files, *files])
        if any(
            not commit or repo.content(f"{commit}:{path}") != text.encode() for path, text in marks.items()
        ):
            commit = commit_files(repo, commit, marks, f"{RECORD_COMMIT}catch up", _AUTHOR)
        if commit is None or commit == tip:
            break
        try:
            push(repo, remote.name, commit, RECORDS_BRANCH, with_hooks=False)
            break
        except GitError as error:
            if not tries_left or (_fetched_tip(remote) == tip and "lock" not in error.message):
                message = f"{error.message}\nIt takes write access, and no rule on {RECORDS_BRANCH}."
                raise SessionkitError(remote.forge.api.without_token(message)) from error
            time.sleep(random.random() / 2)
    return recorded


def _files_of(remote: Remote, reading: Reading, tip: str | None) -> dict[str, str]:
    """Each stream whole, with its committed records too, and a line that says where it landed."""
    repo, pull, files = remote.repo, reading.pull, dict[str, str]()
    for transcript in reading.transcripts:
        stream = transcript.stream
        known = next(iter(streams_at(repo, tip, [stream.folder])), None) if tip else None
        if not position(stream).claims or (
            known and any(each.commit == pull.merge for each in known.lines_of(Merge))
        ):
            continue
        if known is None or not (is_final(known) or known.digests >= stream.digests):
            committed = record_files(repo, pull.head, [stream.folder])
            files |= {
                path: (repo.content(object_id(version)) or b"").decode(errors="replace")
                for path, version in committed.items()
            }
            files |= transcript.files()
        merge = Merge(
            id=short_id(pull.url, stream.name),
            session=ASIDE,
            at=pull.merged_at,
            by=person(pull.merged_by),
            url=pull.url,
            commit=str(pull.merge),
            base=remote.before(pull),
            unproven=_merged_on_nothing_else(stream),
        )
        line = records.unchecked_line(stream.name, merge)
        files |= records.new_files(replace(stream, lines=(*(known or stream).lines, line)), [], [line])
    return files


def _merged_on_nothing_else(stream: Stream) -> tuple[str, ...]:
    """Return the unproven records that would make an audit take an unapproved merge for a validated one."""
    believed = replace(stream, unproven=frozenset())
    is_misleading = position(believed).is_finished and not position(stream).is_finished
    return tuple(sorted(stream.unproven)) if is_misleading else ()


def _fetched_tip(remote: Remote) -> str | None:
    repo, name, ref = remote.repo, remote.name, HEADS + RECORDS_BRANCH
    tip = refs_on(repo, name, ref).get(ref)
    wanted = f"+{ref}:{REMOTES}{name}/{RECORDS_BRANCH}" if name in remote_names(repo) else ref
    if complaint := fetch(repo, name, [wanted], DEPTH) if tip else None:
        raise GitError(f"git could not fetch {RECORDS_BRANCH} from {name}. It said:\n{complaint}")
    return tip
