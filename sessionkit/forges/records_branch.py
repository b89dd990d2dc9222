"""This module is `sessionkit record`, which writes the streams of merged pull requests to the records branch.

That branch shares no history with the code. It gets one commit for each pull request, and a file for each
protected branch that says up to which commit it has been searched for them. An override that is reviewed
after its pull request was recorded gets that review in a later commit.
"""

import random
import re
import time
from collections.abc import Mapping
from typing import NamedTuple

from msgspec.structs import replace

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import GitError, SessionkitError
from sessionkit.discipline.facts import Facts
from sessionkit.discipline.fingerprints import object_id
from sessionkit.discipline.fold import is_final, position
from sessionkit.discipline.integrity import is_whole
from sessionkit.discipline.layout import CHECKED, POLICY_FILES, RECORD_COMMIT, RECORDS_BRANCH
from sessionkit.discipline.ledger import ASIDE, Merge
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.rules.overrides import awaiting_review
from sessionkit.discipline.stream import Stream
from sessionkit.forges.comment_commands import late_reviews
from sessionkit.forges.committed import taken_at_its_word
from sessionkit.forges.forge import PullRequest
from sessionkit.forges.pull_requests import read_merged
from sessionkit.forges.reading import Reader, Reading
from sessionkit.forges.remote import DEPTH, Remote
from sessionkit.forges.transcripts import short_id
from sessionkit.forges.wording import person
from sessionkit.git.commits import commit_files
from sessionkit.git.history import commit_ids
from sessionkit.git.refs import HEADS, REMOTES
from sessionkit.git.remotes import deepening, fetch, push, refs_on
from sessionkit.git.repository import Repository
from sessionkit.git.trees import differences
from sessionkit.output.terminal import one_line
from sessionkit.store import records
from sessionkit.store.merges import landings_on, searched_up_to
from sessionkit.store.policy import policy_at
from sessionkit.store.streams import folders_holding, record_files, streams_at, streams_with_overrides

_AUTHOR = "sessionkit", "sessionkit@example.invalid"
_MOST_PUSHES = 12  # Someone else may push first.
_LONGEST_PAUSE_SECONDS = 0.5
_COMMITS_SEARCHED_AGAIN = 20  # A forge may take a while to link a commit to its pull request.


class Recorded(NamedTuple):
    """What one run added to the records branch: the addresses of the pull requests, and the files' paths."""

    pulls: list[str]
    files: list[str]

    @property
    def words(self) -> str:
        """The same, as lines for the user."""
        if not self.pulls:
            return "Nothing to record: it is there already, or no stream was needed."
        return "\n".join(one_line(f"Recorded {url} on {RECORDS_BRANCH}.") for url in self.pulls)


def record(remote: Remote, number: int) -> Recorded:
    """Record one pull request unless that has been done, push the branch, and return what was added.

    Raises SessionkitError if it has not been merged, or if reviews did not count when it was.
    """
    pull = remote.forge.pull_request(number)
    if pull.merge is None:
        message = f"{pull.url} has not been merged, so there is nothing to record yet. To judge it:"
        raise SessionkitError(message, Cure("sessionkit gate --pull-request", pull.url))
    with remote.signed_in():
        remote.fetch_branches(pull.target, default=pull.default_branch)
        base = remote.tip_before_merge(pull)
        policy = _policy_with_reviews(remote.repo, base)
        if policy is None:
            raise SessionkitError(
                f"When {pull.url} was merged, the policy on {pull.target} lacked forge.reviews."
            )
        return _publish(remote, [Reader(remote, pull, base, policy).read()], {}, only=pull.url)


def record_missed(remote: Remote) -> Recorded:
    """Record every pull request that is not there yet, push the branch, and return what was added.

    Those are the ones that have landed on a protected branch since the policy began to count reviews.
    """
    with remote.signed_in():
        tips = remote.fetch_branches()
        records_tip = _fetch_records_branch(remote)
        readings = []
        for branch, tip in tips.items():
            readings += _read_unrecorded(remote, branch, tip, records_tip)
        readings.reverse()  # This orders those that were merged within the same second.
        readings.sort(key=lambda reading: reading.pull.merged_at)
        search_marks = {
            f"{CHECKED}/{branch}": f"{tip}\n"
            for branch, tip in tips.items()
            if _policy_with_reviews(remote.repo, tip)
        }
        return _publish(remote, readings, search_marks)


def _read_unrecorded(remote: Remote, branch: str, tip: str, records_tip: str | None) -> list[Reading]:
    """Read the pull requests that have landed on one branch and are not recorded, newest first."""
    repo = remote.repo
    commits = _commits_to_search(repo, tip, searched_up_to(repo, records_tip, branch))
    folders = folders_holding(repo, records_tip, commits) if records_tip else ()
    recorded = landings_on(repo, records_tip, folders)
    readings = []
    explained: set[str] = set()  # This is for one branch alone: a release holds pull requests of another.
    for commit in commits:
        if commit in recorded:
            explained.update(commit_ids(repo, [commit], [recorded[commit].merge.base]))
        if commit in recorded or commit in explained:
            continue
        parent = f"{commit}^"
        policy = _policy_with_reviews(repo, repo.commit(parent))
        if policy and any(policy.governs(edit.path) for edit in differences(repo, parent, commit)):
            for reading in read_merged(remote, [commit], policy):
                readings.append(reading)
                explained.update(commit_ids(repo, [commit], [remote.tip_before_merge(reading.pull)]))
    return readings


def _commits_to_search(repo: Repository, tip: str, last_searched: str | None) -> list[str]:
    """Return a branch's commits since the last search or its first policy, and a few more, newest first."""
    commits: list[str] = []
    for edge in deepening(repo, tip):
        start = repo.commit(last_searched) if last_searched else None
        if start is None:
            policy_changes = commit_ids(repo, [tip], under=POLICY_FILES, first_parents=True)
            start = policy_changes[-1] if policy_changes else None
        new_commits = commit_ids(repo, [tip], [start] if start else [], first_parents=True)
        commits = commit_ids(repo, [tip], first_parents=True, most=len(new_commits) + _COMMITS_SEARCHED_AGAIN)
        if edge.isdisjoint(commits):
            break  # The clone is deep enough.
    return commits


def _policy_with_reviews(repo: Repository, commit: str | None) -> Policy | None:
    """Return the commit's policy, or None where reviews did not count."""
    policy_file = policy_at(repo, commit)
    return policy_file.policy if policy_file and policy_file.policy.forge.reviews else None


def _publish(
    remote: Remote, readings: list[Reading], search_marks: Mapping[str, str], only: str | None = None
) -> Recorded:
    """Commit what is new on top of the records branch, and push. Start again if someone else was quicker.

    Late reviews of overrides are looked for on every recorded pull request, or `only` on the one at that
    address.
    """
    pushes = 0
    while True:
        old_tip = _fetch_records_branch(remote)
        new_tip, recorded = _commit_all(remote, old_tip, readings, search_marks)
        new_tip = _commit_late_reviews(remote, new_tip, recorded, only)
        if new_tip is None or new_tip == old_tip:
            return recorded
        try:
            pushes += 1
            push(remote.repo, remote.name, new_tip, RECORDS_BRANCH, with_hooks=False)
            return recorded
        except GitError as error:
            _check_the_name_is_free(remote)
            if pushes == _MOST_PUSHES or not _has_lost_a_race(remote, old_tip, error):
                message = f"{error.message}\nIt takes write access, and no rule on {RECORDS_BRANCH}."
                raise SessionkitError(remote.forge.api.without_token(message)) from error
            time.sleep(random.uniform(0, _LONGEST_PAUSE_SECONDS))


def _check_the_name_is_free(remote: Remote) -> None:
    """Raise SessionkitError if the remote has a branch `sessionkit`, since then it can have none under it."""
    name = RECORDS_BRANCH.partition("/")[0]
    if tip := refs_on(remote.repo, remote.name, HEADS + name).get(HEADS + name):
        message = f"The branch {name} leaves git no room for one called {RECORDS_BRANCH}. Rename it:"
        renaming = Cure("git push --atomic", remote.name, f"{tip}:{HEADS}{name}-work", f":{name}")
        raise SessionkitError(message, Cure("git fetch", remote.name, name).then(renaming))


def _has_lost_a_race(remote: Remote, old_tip: str | None, failed_push: GitError) -> bool:
    return _fetch_records_branch(remote) != old_tip or "lock" in failed_push.message


def _commit_all(
    remote: Remote, tip: str | None, readings: list[Reading], search_marks: Mapping[str, str]
) -> tuple[str | None, Recorded]:
    """Commit whatever `tip` lacks on top of it. Return the new tip, and what was added."""
    repo = remote.repo
    recorded = Recorded([], [])
    for reading in readings:
        pull = reading.pull
        if files := _files_to_add(remote, reading, tip):
            message = f"{RECORD_COMMIT}record pull request {pull.number}\n\n{pull.url}"
            tip = commit_files(repo, tip, files, message, _AUTHOR)
            recorded.pulls.append(pull.url)
            recorded.files.extend(files)
    if any(not tip or repo.content(f"{tip}:{path}") != text.encode() for path, text in search_marks.items()):
        tip = commit_files(repo, tip, search_marks, f"{RECORD_COMMIT}catch up", _AUTHOR)
    return tip, recorded


def _commit_late_reviews(remote: Remote, tip: str | None, recorded: Recorded, only: str | None) -> str | None:
    """Commit each `/sessionkit reviewed` that `tip` lacks, and add that to `recorded`. Return the new tip."""
    forge = remote.forge
    address = re.compile(rf"{re.escape(f'{forge.api.server}/{forge.name}')}/pulls?/([0-9]{{1,9}})", re.I)
    for stream in streams_with_overrides(remote.repo, tip) if tip else []:
        urls = [merge.url for merge in stream.lines_of(Merge) if only in (None, merge.url)]
        pull = next(filter(None, map(address.fullmatch, urls)), None)
        if not pull or not is_whole(stream) or not awaiting_review(Facts(policy=Policy()), stream):
            continue
        lines = [
            records.unchecked_line(stream.name, line) for line in late_reviews(forge, int(pull[1]), stream)
        ]
        if lines:
            files = records.new_files(stream, [], lines)
            message = f"{RECORD_COMMIT}review the override of pull request {pull[1]}\n\n{pull[0]}"
            tip = commit_files(remote.repo, tip, files, message, _AUTHOR)
            recorded.files.extend(files)
            if pull[0] not in recorded.pulls:
                recorded.pulls.append(pull[0])
    return tip


def _files_to_add(remote: Remote, reading: Reading, records_tip: str | None) -> dict[str, str]:
    """Return the files that the records branch lacks of a pull request, with the text of each by its path.

    Each stream goes there whole, with its committed records too, and with a line that says where it landed.
    """
    repo, pull = remote.repo, reading.pull
    files: dict[str, str] = {}
    for transcript in reading.transcripts:
        stream = transcript.stream
        stored = _stored_stream(repo, records_tip, stream.folder)
        if not position(stream).claims:
            continue
        if stored and any(merge.commit == pull.merge for merge in stored.lines_of(Merge)):
            continue
        if stored is None or not (is_final(stored) or stored.digests >= stream.digests):
            files |= _committed_files(repo, pull.head, stream.folder)
            files |= transcript.files()
        line = records.unchecked_line(stream.name, _merge_line(remote, pull, stream))
        earlier_lines = (stored or stream).lines
        files |= records.new_files(replace(stream, lines=(*earlier_lines, line)), [], [line])
    return files


def _stored_stream(repo: Repository, records_tip: str | None, folder: str) -> Stream | None:
    streams = streams_at(repo, records_tip, [folder]) if records_tip else []
    return streams[0] if streams else None


def _committed_files(repo: Repository, commit: str, folder: str) -> dict[str, str]:
    files = {}
    for path, version in record_files(repo, commit, [folder]).items():
        content = repo.content(object_id(version)) or b""
        files[path] = content.decode(errors="replace")
    return files


def _merge_line(remote: Remote, pull: PullRequest, stream: Stream) -> Merge:
    """Return the ledger line that says where the stream landed."""
    # Unless the unproven records are named, an audit would take an unapproved merge for a validated one.
    only_seems_finished = position(taken_at_its_word(stream)).is_finished and not position(stream).is_finished
    return Merge(
        id=short_id(pull.url, stream.name),
        session=ASIDE,
        at=pull.merged_at,
        by=person(pull.merged_by),
        url=pull.url,
        commit=str(pull.merge),
        base=remote.tip_before_merge(pull),
        unproven=tuple(sorted(stream.unproven)) if only_seems_finished else (),
    )


def _fetch_records_branch(remote: Remote) -> str | None:
    """Fetch the records branch and return its tip, or None if the forge has no such branch yet."""
    ref = HEADS + RECORDS_BRANCH
    tip = refs_on(remote.repo, remote.name, ref).get(ref)
    if tip is None:
        return None
    refspec = f"+{ref}:{REMOTES}{remote.name}/{RECORDS_BRANCH}" if remote.is_named else ref
    if complaint := fetch(remote.repo, remote.name, [refspec], DEPTH):
        raise GitError(f"git could not fetch {RECORDS_BRANCH} from {remote.name}. It said:\n{complaint}")
    return tip
