"""Putting a problem with a changed file on a line, since a pull request shows annotations beside its diff."""

import re
from dataclasses import replace

from sessionkit.discipline.fingerprints import is_regular_file, object_id
from sessionkit.discipline.problems import Problem
from sessionkit.discipline.verdict import Verdict
from sessionkit.store.git import Repository

_MOST_PROBLEMS = 50  # A job shows no more annotations than this.
_HUNK = re.compile(rb"^@@ -\S+ \+(\d+)", re.MULTILINE)


def with_lines(repo: Repository, verdict: Verdict, base: str, head: str) -> Verdict:
    """Each gets the first line of the edit that it is about, as `head` numbers it."""
    changed = set(verdict.case.changed)
    unplaced = [each for each in verdict.problems if each.path in changed and not each.line]
    lines = {each: _first_line(_patch(repo, verdict, each, base, head)) for each in unplaced[:_MOST_PROBLEMS]}
    placed = (replace(each, line=lines.get(each, each.line)) for each in verdict.problems)
    return replace(verdict, problems=tuple(placed))


def _patch(repo: Repository, verdict: Verdict, problem: Problem, base: str, head: str) -> bytes:
    path = problem.path or ""
    if problem.rule != "stale-validation":
        return repo.attempt("diff-tree", "-r", "-U0", "--merge-base", base, head, "--", path).stdout
    # Only what came after the validation, and only if the trial merge left the file as the head has it.
    edit = next((each for each in verdict.case.coverage.loose if each.path == path), None)
    if (
        not edit
        or not is_regular_file(edit.old)
        or repo.ask("rev-parse", f"{head}:{path}") != object_id(edit.new)
    ):
        return b""
    plain = ("--no-ext-diff", "--no-textconv", "--no-color", "-U0")
    return repo.attempt("diff", *plain, object_id(edit.old), object_id(edit.new)).stdout


def _first_line(patch: bytes) -> int | None:
    hunk = _HUNK.search(patch)
    return max(int(hunk[1]), 1) if hunk else None
