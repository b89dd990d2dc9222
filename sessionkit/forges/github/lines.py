"""Where in a change's files its problems are, and what has changed there since it was reviewed."""

from msgspec.structs import replace

from sessionkit.discipline.facts import Facts
from sessionkit.discipline.fingerprints import is_regular_file, object_id
from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import Findings, Work
from sessionkit.discipline.problems import Problem
from sessionkit.discipline.scope import claimed
from sessionkit.discipline.verdict import Verdict
from sessionkit.gate.updates import Update
from sessionkit.git.repository import Repository
from sessionkit.git.trees import first_changed_line, first_different_line
from sessionkit.output.diff import diff_rows

_MOST_PROBLEMS = 50  # A job shows no more annotations than this.
_MOST_ROWS, _WIDEST = 500, 300


def with_lines(repo: Repository, verdict: Verdict, update: Update) -> Verdict:
    """Give each problem the first line of the edit that it is about, as the head numbers it."""
    base, head = update.base, update.head
    if base is None:
        return verdict
    changed = set(verdict.facts.changed)
    unplaced = [each for each in verdict.problems if each.path in changed and not each.line]
    lines = {each: _line_of(repo, verdict, each, base, head) for each in unplaced[:_MOST_PROBLEMS]}
    placed = (replace(each, line=lines.get(each, each.line)) for each in verdict.problems)
    return replace(verdict, problems=tuple(placed))


def since_reviewed(repo: Repository, update: Update, facts: Facts) -> str:
    """Return a diff for whoever looked at an earlier version, or nothing."""
    change, rows = update.change(repo), list[str]()
    for stream in facts.active:
        seen = {digest for review in stream.handoffs_of(Findings) for digest in review.sealed.receives}
        reviewed = [work for work in stream.handoffs_of(Work) if work.digest in seen]
        loose = {edit.path for edit in facts.loose_of(stream)} | {
            path for name, path in facts.coverage.left_out if name == stream.name
        }
        if reviewed and (loose or reviewed[-1] is not position(stream).claims):
            edits = [edit for path, edit in change.edits.items() if path in loose or path in claimed(stream)]
            rows += [row.text[:_WIDEST] for row in diff_rows(change, edits, stream.changes_of(reviewed[-1]))]
    more = [f"And {len(rows) - _MOST_ROWS:,} more lines."] if rows[_MOST_ROWS:] else []
    return "\n".join(rows[:_MOST_ROWS] + more)


def _line_of(repo: Repository, verdict: Verdict, problem: Problem, base: str, head: str) -> int | None:
    path = problem.path or ""
    if problem.rule != "stale-validation":
        return first_changed_line(repo, base, head, path)
    # Only what came after the validation, and only if the head has the file as it was judged.
    edit = next((each for each in verdict.facts.coverage.loose if each.path == path), None)
    if not edit or not is_regular_file(edit.old) or repo.object_id(f"{head}:{path}") != object_id(edit.new):
        return None
    return first_different_line(repo, object_id(edit.old), object_id(edit.new))
