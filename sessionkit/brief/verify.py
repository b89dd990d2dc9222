"""Serves `brief --verify`: it says how the repository differs from where the records last saw it."""

from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct

from sessionkit.brief.frame import Frame
from sessionkit.brief.git_position import SHORT_ID, GitPosition
from sessionkit.brief.overview import Overview
from sessionkit.brief.visibility import in_order
from sessionkit.discipline.cures import Cure
from sessionkit.discipline.layout import STREAMS, is_record
from sessionkit.discipline.ledger import Ending, Opening, Seal
from sessionkit.discipline.problems import Problem, errors_in
from sessionkit.discipline.stream import Stream
from sessionkit.discipline.wording import count, some_of
from sessionkit.git.history import subjects_besides
from sessionkit.git.repository import Repository
from sessionkit.git.trees import differences
from sessionkit.output.terminal import clipped, section

_ERRORS_SHOWN = 5
_FILES_NAMED = 10
_COMMITS_NAMED = 3
_SUBJECT_WIDTH = 60

# What became of the recorded commit. It is `unknown` where this clone lacks it.
_History = Literal["same", "advanced", "rewritten", "unknown"]


class Drift(Struct, frozen=True, kw_only=True):
    """How a stream's branch has moved since the last ledger line that recorded its commit."""

    recorded_at: str
    recorded_head: str
    recorded_branch: str | None
    branch: str | None
    history: _History
    commits: tuple[str, ...]  # The subjects of those since, other than commits of records alone.
    files: tuple[str, ...]  # Those that differ from the recorded commit.
    unclaimed: tuple[str, ...]  # Those whose change is not what the claims describe.


def drift(overview: Overview, brief: Frame) -> Drift | None:
    """Return how the branch of the stream in focus has moved. It is None if no stream recorded a commit."""
    card, workspace = brief.focus, overview.workspace
    recorded = _last_line_with_a_commit(card.stream) if card else None
    if not (card and recorded and recorded.head):
        return None
    elsewhere = None if card.is_here else card.ref
    head = elsewhere.commit if elsewhere else workspace.head
    history, commits = _history_since(overview.repo, recorded.head, head)
    edits = [] if history == "unknown" else differences(overview.repo, recorded.head, head)
    return Drift(
        recorded_at=recorded.at,
        recorded_head=recorded.head,
        recorded_branch=recorded.branch,
        branch=elsewhere.branch if elsewhere else workspace.branch,
        history=history,
        commits=tuple(commits),
        files=tuple(edit.path for edit in edits if not is_record(edit.path)),
        unclaimed=tuple(workspace.stale_paths_of(card.stream)) if overview.current is card.stream else (),
    )


def what_has_moved(drifted: Drift | None, git: GitPosition) -> list[str]:
    """Return a sentence for each thing that has moved: the stream's branch, other branches, and files."""
    sentences = list(_drift_sentences(drifted)) if drifted else []
    status = git.status
    if status.behind:
        sentences.append(f"{status.upstream} has {count(status.behind, 'commit')} that this branch lacks.")
    if git.behind and git.branch != git.target:
        sentences.append(f"{git.target} has {count(git.behind, 'commit')} that this branch lacks.")
    if status.uncommitted:
        sentences.append(f"Uncommitted, so in no record: {some_of(status.uncommitted, _FILES_NAMED)}.")
    return sentences


def verify_lines(
    faults: Sequence[tuple[str, Cure | None]],
    problems: Sequence[Problem],
    drifted: Drift | None,
    git: GitPosition,
) -> list[str]:
    """Return the lines that report on the installation, on the records, and on what has moved.

    `faults` are the installation's, each with its cure. `problems` are the records'.
    """
    return [*_installation_lines(faults), *_records_lines(problems), *_movement_lines(drifted, git)]


def _last_line_with_a_commit(stream: Stream) -> Opening | Seal | Ending | None:
    for _, line in reversed(in_order(stream)):
        if isinstance(line, Opening | Seal | Ending) and line.head:
            return line
    return None


def _history_since(repo: Repository, recorded: str, head: str) -> tuple[_History, list[str]]:
    """Return what became of the recorded commit, and the subjects of the commits of work on top of it."""
    if repo.commit(recorded) is None:
        return "unknown", []
    if not repo.is_ancestor(recorded, head):
        return "rewritten", []
    subjects = subjects_besides(repo, recorded, head, STREAMS)
    return ("advanced" if subjects else "same"), subjects


def _drift_sentences(drifted: Drift) -> Iterator[str]:
    commit = drifted.recorded_head[:SHORT_ID]
    if drifted.recorded_branch and drifted.recorded_branch != drifted.branch:
        yield f"It was recorded on {drifted.recorded_branch}, and is now on {drifted.branch or 'no branch'}."
    if drifted.history == "advanced":
        subjects = [f'"{clipped(subject, _SUBJECT_WIDTH)}"' for subject in drifted.commits]
        named = some_of(subjects, _COMMITS_NAMED)
        yield f"{count(len(subjects), 'commit')} since the last record, at {commit}: {named}."
    elif drifted.history == "rewritten":
        yield f"The last record was made at {commit}, which has since been rebased or amended away."
    elif drifted.history == "unknown":
        yield f"The last record was made at {commit}, which this clone lacks. It may have been rebased."
    if drifted.files:
        yield f"Different since then: {some_of(drifted.files, _FILES_NAMED)}."
    if drifted.unclaimed:
        yield f"No longer as the claims describe: {some_of(drifted.unclaimed, _FILES_NAMED)}."


def _installation_lines(faults: Sequence[tuple[str, Cure | None]]) -> list[str]:
    if not faults:
        return ["The installation works."]
    return section("The installation:", [f"{text}\n{cure}" if cure else text for text, cure in faults])


def _records_lines(problems: Sequence[Problem]) -> list[str]:
    errors = errors_in(problems)
    if not errors:
        warnings = f" `sessionkit check` has {count(len(problems), 'warning')}." if problems else ""
        return [f"The records break no law.{warnings}"]
    items = []
    for error in errors[:_ERRORS_SHOWN]:
        label = f"{error.rule} {error.path}" if error.path else error.rule
        items.append(f"{label}: {error.message}\n{error.fix}")
    return section(f"The records have {count(len(errors), 'error')}, which `sessionkit check` lists:", items)


def _movement_lines(drifted: Drift | None, git: GitPosition) -> list[str]:
    if sentences := what_has_moved(drifted, git):
        return section("What has moved:", sentences)
    if drifted:
        return ["Nothing has moved since the last record."]
    return ["No stream is in hand, so nothing has moved."]
