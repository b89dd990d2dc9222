"""How the repository differs from where the records last saw it."""

from sessionkit.discipline.fold import position
from sessionkit.discipline.frozen import frozen
from sessionkit.discipline.layout import STREAMS, is_record
from sessionkit.discipline.ledger import Ending, Opening, Seal
from sessionkit.discipline.scope import claimed
from sessionkit.insight.frame import Frame
from sessionkit.insight.resuming import unclaimed
from sessionkit.insight.survey import Survey
from sessionkit.insight.visibility import in_order
from sessionkit.store.git import decode
from sessionkit.store.trees import differences


@frozen(kw_only=True)
class Drift:
    """`history` is same, advanced, rewritten, or unknown where this clone lacks the recorded commit."""

    recorded_at: str
    recorded_head: str
    recorded_branch: str | None
    branch: str | None
    history: str
    commits: tuple[str, ...]  # The subjects of those since, other than commits of records alone.
    files: tuple[str, ...]  # Those that differ from the recorded commit.
    unclaimed: tuple[str, ...]  # Those whose change is not what the claims describe.


def drift(survey: Survey, found: Frame) -> Drift | None:
    """For the stream in focus, on the branch that holds it. None where no position is recorded."""
    card, repo = found.focus, survey.repo
    lines = [line for _, line in in_order(card.stream)] if card else []
    last = next(
        (line for line in reversed(lines) if isinstance(line, Opening | Seal | Ending) and line.head), None
    )
    if not (card and last and last.head):
        return None
    elsewhere = None if card.is_here else card.ref
    head = elsewhere.commit if elsewhere else survey.desk.head
    is_known = repo.commit(last.head) is not None
    is_linear = is_known and repo.is_ancestor(last.head, head)
    edits = differences(repo, last.head, head) if is_known else []
    commits = _subjects(survey, f"{last.head}..{head}") if is_linear else []
    history = "rewritten" if is_known else "unknown"
    if is_linear:
        history = "advanced" if commits else "same"
    stale: list[str] = []
    if survey.current is card.stream and position(card.stream).claims:
        changed = survey.desk.edits()
        stale = unclaimed(card.stream, changed)
        stale += sorted(claimed(card.stream).keys() - {edit.path for edit in changed})
    return Drift(
        recorded_at=last.at,
        recorded_head=last.head,
        recorded_branch=last.branch,
        branch=elsewhere.branch if elsewhere else survey.desk.branch,
        history=history,
        commits=tuple(commits),
        files=tuple(edit.path for edit in edits if not is_record(edit.path)),
        unclaimed=tuple(stale),
    )


def _subjects(survey: Survey, commits: str) -> list[str]:
    listing = survey.repo.run(
        *("rev-list", "--no-commit-header", "--format=%s", commits, "--", ".", f":(exclude){STREAMS}"),
        env={"GIT_LITERAL_PATHSPECS": "0"},
    )
    return decode(listing).splitlines()
