"""Recording merged pull requests on a branch of their own, which shares no history with the code."""

import random
import time
from collections.abc import Mapping
from typing import NamedTuple

from msgspec.structs import replace

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import GitError, SessionkitError
from sessionkit.discipline.facts import Facts
from sessionkit.discipline.fingerprints import object_id
from sessionkit.discipline.fold import is_final, position
from sessionkit.discipline.layout import CHECKED, POLICY_FILES, RECORD_COMMIT, RECORDS_BRANCH
from sessionkit.discipline.ledger import ASIDE, Merge
from sessionkit.forges.api import credentials
from sessionkit.forges.pull_requests import DEPTH, PullRequests, Reading
from sessionkit.forges.statuses import fetch_protected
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
from sessionkit.store.merges import checked_on, landings_on
from sessionkit.store.policy import mailmap_at, policy_at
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


def record(pulls: PullRequests, number: int) -> Recorded:
    pull = pulls.forge.pull_request(number)
    if pull.merge is None:
        message = f"{pull.url} has not been merged, so there is nothing to record yet. To judge it:"
        raise SessionkitError(message, Cure("sessionkit gate --pull-request", pull.url))
    with credentials(pulls.forge.api.server, pulls.forge.api.token):
        fetch_protected(pulls.repo, pulls.remote, pull.target)
        facts = _facts_at(pulls.repo, pulls.before(pull))
        if facts is None:
            raise SessionkitError(
                f"When {pull.url} was merged, the policy on {pull.target} lacked forge.reviews."
            )
        return _publish(pulls, [pulls.read(pull, None, facts)], {})


def record_missed(pulls: PullRequests) -> Recorded:
    """All that have landed on a protected branch since the policy began to count reviews."""
    repo, readings = pulls.repo, list[Reading]()
    with credentials(pulls.forge.api.server, pulls.forge.api.token):
        tips, tip = fetch_protected(repo, pulls.remote, None), _fetched_tip(pulls)
        for branch, head in tips.items():
            explained: set[str] = set()  # For each branch: a release holds pull requests of another.
            unchecked = list(_unchecked(repo, head, checked_on(repo, tip, branch)))
            recorded = landings_on(repo, tip, folders_holding(repo, tip, unchecked) if tip else ())
            for commit in unchecked:
                facts = None if commit in explained else _facts_at(repo, repo.commit(f"{commit}^"))
                if commit in recorded:
                    explained.update(commit_ids(repo, [commit], [recorded[commit].merge.base]))
                elif facts and any(
                    facts.policy.governs(each.path) for each in differences(repo, f"{commit}^", commit)
                ):
                    for reading in pulls.merged_among([commit], facts):
                        readings.insert(0, reading)
                        explained.update(commit_ids(repo, [commit], [pulls.before(reading.pull)]))
        marks = {f"{CHECKED}/{branch}": f"{head}\n" for branch, head in tips.items() if _facts_at(repo, head)}
        return _publish(pulls, sorted(readings, key=lambda each: each.pull.merged_at), marks)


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


def _facts_at(repo: Repository, commit: str | None) -> Facts | None:
    """None where reviews did not count."""
    found = policy_at(repo, commit)
    if found is None or not found.policy.forge.reviews:
        return None
    return Facts(policy=found.policy, mailmap=mailmap_at(repo, commit))


def _publish(pulls: PullRequests, readings: list[Reading], marks: Mapping[str, str]) -> Recorded:
    repo = pulls.repo
    for tries_left in reversed(range(_TRIES)):
        commit = tip = _fetched_tip(pulls)
        recorded = Recorded([], [])
        for reading in readings:
            if files := _files_of(pulls, reading, commit):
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
            push(repo, pulls.remote, commit, RECORDS_BRANCH, with_hooks=False)
            break
        except GitError as error:
            if not tries_left or (_fetched_tip(pulls) == tip and "lock" not in error.message):
                message = f"{error.message}\nIt takes write access, and no rule on {RECORDS_BRANCH}."
                raise SessionkitError(pulls.forge.api.without_token(message)) from error
            time.sleep(random.random() / 2)
    return recorded


def _files_of(pulls: PullRequests, reading: Reading, tip: str | None) -> dict[str, str]:
    """Each stream whole, with its committed records too, and a line that says where it landed."""
    repo, pull, files = pulls.repo, reading.pull, dict[str, str]()
    for transcript in (*reading.own, *reading.carried, *reading.undone):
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
            base=pulls.before(pull),
            undoes=transcript in reading.undone,
        )
        line = records.unchecked_line(stream.name, merge)
        files |= records.new_files(replace(stream, lines=(*(known or stream).lines, line)), [], [line], 2)
    return files


def _fetched_tip(pulls: PullRequests) -> str | None:
    repo, remote, ref = pulls.repo, pulls.remote, HEADS + RECORDS_BRANCH
    tip = refs_on(repo, remote, ref).get(ref)
    wanted = f"+{ref}:{REMOTES}{remote}/{RECORDS_BRANCH}" if remote in remote_names(repo) else ref
    if complaint := fetch(repo, remote, [wanted], DEPTH) if tip else None:
        raise GitError(f"git could not fetch {RECORDS_BRANCH} from {remote}. It said:\n{complaint}")
    return tip
