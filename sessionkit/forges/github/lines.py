"""This module finds the lines of a change that the Action points a reader to.

Those are the line where each problem is annotated, and the diff of what has changed since the last review.
"""

from msgspec.structs import replace

from sessionkit.discipline.facts import Facts
from sessionkit.discipline.fingerprints import is_regular_file, object_id
from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import Findings, Work
from sessionkit.discipline.problems import Problem
from sessionkit.discipline.scope import claimed
from sessionkit.discipline.stream import Stream
from sessionkit.discipline.verdict import Verdict
from sessionkit.gate.updates import Update
from sessionkit.git.repository import Repository
from sessionkit.git.trees import first_changed_line, first_different_line
from sessionkit.output.diff import Row, diff_rows, short_diff

_MOST_PROBLEMS = 50  # A job shows no more annotations than this.
_MOST_ROWS = 500


def with_line_numbers(repo: Repository, verdict: Verdict, update: Update) -> Verdict:
    """Return the verdict with each problem at the first line of its edit, as the head numbers it."""
    base, head = update.base, update.head
    if base is None:
        return verdict
    changed_paths = set(verdict.facts.changed)
    without_a_line = [
        problem for problem in verdict.problems if problem.path in changed_paths and not problem.line
    ]
    lines = {
        problem: _line_of(repo, verdict, problem, base, head) for problem in without_a_line[:_MOST_PROBLEMS]
    }
    problems = [replace(problem, line=lines.get(problem, problem.line)) for problem in verdict.problems]
    return replace(verdict, problems=tuple(problems))


def diff_since_review(repo: Repository, update: Update, facts: Facts) -> str:
    """Return a diff from what was last reviewed to the head. It is empty with no review, or no edit since."""
    change = update.change(repo)
    rows: list[Row] = []
    for stream in facts.active:
        reviewed = _last_reviewed_work(stream)
        if reviewed is None:
            continue
        not_as_claimed = {edit.path for edit in facts.loose_of(stream)}
        not_as_claimed |= {path for name, path in facts.coverage.left_out if name == stream.name}
        if not_as_claimed or reviewed is not position(stream).claims:
            paths = not_as_claimed.union(claimed(stream))
            edits = [edit for path, edit in change.edits.items() if path in paths]
            rows += diff_rows(change, edits, stream.changes_of(reviewed))
    return short_diff(rows, _MOST_ROWS)


def _last_reviewed_work(stream: Stream) -> Work | None:
    reviewed_digests = {
        digest for review in stream.handoffs_of(Findings) for digest in review.sealed.receives
    }
    reviewed = [work for work in stream.handoffs_of(Work) if work.digest in reviewed_digests]
    return reviewed[-1] if reviewed else None


def _line_of(repo: Repository, verdict: Verdict, problem: Problem, base: str, head: str) -> int | None:
    path = problem.path or ""
    if problem.rule != "stale-validation":
        return first_changed_line(repo, base, head, path)
    # This one goes to the edit that came after the validation, if the head has the file as it was judged.
    edit = next((loose for loose in verdict.facts.coverage.loose if loose.path == path), None)
    if not edit or not is_regular_file(edit.old) or repo.object_id(f"{head}:{path}") != object_id(edit.new):
        return None
    return first_different_line(repo, object_id(edit.old), object_id(edit.new))
