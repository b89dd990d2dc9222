"""`brief --verify`: how the repository differs from where the records last saw it."""

from collections.abc import Sequence

from msgspec import Struct

from sessionkit.brief.frame import Frame, GitPosition
from sessionkit.brief.overview import Overview
from sessionkit.brief.visibility import in_order
from sessionkit.discipline.cures import Cure
from sessionkit.discipline.layout import STREAMS, is_record
from sessionkit.discipline.ledger import Ending, Opening, Seal
from sessionkit.discipline.problems import Problem, errors_in
from sessionkit.discipline.wording import count, some_of
from sessionkit.git.history import subjects_besides
from sessionkit.git.trees import differences
from sessionkit.output.terminal import clipped, section


class Drift(Struct, frozen=True, kw_only=True):
    """`history` is same, advanced, rewritten, or unknown where this clone lacks the recorded commit."""

    recorded_at: str
    recorded_head: str
    recorded_branch: str | None
    branch: str | None
    history: str
    commits: tuple[str, ...]  # The subjects of those since, other than commits of records alone.
    files: tuple[str, ...]  # Those that differ from the recorded commit.
    unclaimed: tuple[str, ...]  # Those whose change is not what the claims describe.


def verify_lines(
    faults: Sequence[tuple[str, Cure | None]],
    problems: Sequence[Problem],
    found: Drift | None,
    git: GitPosition,
) -> list[str]:
    """`faults` are the installation's, each with its cure."""
    errors = errors_in(problems)
    broken = [
        f"{each.rule} {each.path or ''}".rstrip() + f": {each.message}\n{each.fix}" for each in errors[:5]
    ]
    warned = f" `sessionkit check` has {count(len(problems), 'warning')}." if problems else ""
    still = (
        "Nothing has moved since the last record." if found else "No stream is in hand, so nothing has moved."
    )
    return [
        *(
            section("The installation:", [f"{text}\n{fix}" if fix else text for text, fix in faults])
            or ["The installation works."]
        ),
        *(
            section(
                f"The records have {count(len(errors), 'error')}, which `sessionkit check` lists:", broken
            )
            or [f"The records break no law.{warned}"]
        ),
        *(section("What has moved:", moves(found, git)) or [still]),
    ]


def moves(found: Drift | None, git: GitPosition) -> list[str]:
    said = list(_recorded(found)) if found else []
    if git.status.behind:
        said.append(f"{git.status.upstream} has {count(git.status.behind, 'commit')} that this branch lacks.")
    if git.behind and git.branch != git.target:
        said.append(f"{git.target} has {count(git.behind, 'commit')} that this branch lacks.")
    if files := git.status.uncommitted:
        said.append(f"Uncommitted, so in no record: {some_of(files, 10)}.")
    return said


def drift(overview: Overview, found: Frame) -> Drift | None:
    """For the stream in focus, on the branch that holds it. None where no position is recorded."""
    card, repo = found.focus, overview.repo
    lines = [line for _, line in in_order(card.stream)] if card else []
    last = next(
        (line for line in reversed(lines) if isinstance(line, Opening | Seal | Ending) and line.head), None
    )
    if not (card and last and last.head):
        return None
    elsewhere = None if card.is_here else card.ref
    head = elsewhere.commit if elsewhere else overview.workspace.head
    is_known = repo.commit(last.head) is not None
    is_linear = is_known and repo.is_ancestor(last.head, head)
    edits = differences(repo, last.head, head) if is_known else []
    commits = subjects_besides(repo, last.head, head, STREAMS) if is_linear else []
    history = "rewritten" if is_known else "unknown"
    if is_linear:
        history = "advanced" if commits else "same"
    stale = overview.workspace.stale_paths_of(card.stream) if overview.current is card.stream else []
    return Drift(
        recorded_at=last.at,
        recorded_head=last.head,
        recorded_branch=last.branch,
        branch=elsewhere.branch if elsewhere else overview.workspace.branch,
        history=history,
        commits=tuple(commits),
        files=tuple(edit.path for edit in edits if not is_record(edit.path)),
        unclaimed=tuple(stale),
    )


def _recorded(found: Drift) -> list[str]:
    said, commit = [], found.recorded_head[:7]
    if found.recorded_branch and found.recorded_branch != found.branch:
        said.append(
            f"It was recorded on {found.recorded_branch}, and is now on {found.branch or 'no branch'}."
        )
    if found.history == "advanced":
        subjects = some_of([f'"{clipped(subject, 60)}"' for subject in found.commits], 3)
        said.append(f"{count(len(found.commits), 'commit')} since the last record, at {commit}: {subjects}.")
    elif found.history == "rewritten":
        said.append(f"The last record was made at {commit}, which has since been rebased or amended away.")
    elif found.history == "unknown":
        said.append(
            f"The last record was made at {commit}, which this clone lacks. It may have been rebased."
        )
    if found.files:
        said.append(f"Different since then: {some_of(found.files, 10)}.")
    if found.unclaimed:
        said.append(f"No longer as the claims describe: {some_of(found.unclaimed, 10)}.")
    return said
