"""Putting a problem with a changed file on a line, since a pull request shows annotations beside its diff."""

import re
from dataclasses import replace

from sessionkit.discipline.problems import Problem
from sessionkit.discipline.verdict import Verdict
from sessionkit.store.git import Repository

_MOST_FILES = 50  # A job shows no more annotations than this.
_HUNK = re.compile(rb"^@@ -\S+ \+(\d+)", re.MULTILINE)


def with_lines(repo: Repository, verdict: Verdict, base: str, head: str) -> Verdict:
    """Each gets the first line that the change touches in its file, as `head` numbers it."""
    changed = set(verdict.case.changed)
    paths = dict.fromkeys(each.path for each in verdict.problems if each.path in changed and not each.line)
    lines = {path: _first_line(repo, base, head, path) for path in list(paths)[:_MOST_FILES] if path}

    def placed(problem: Problem) -> Problem:
        return problem if problem.line else replace(problem, line=lines.get(problem.path or ""))

    return replace(verdict, problems=tuple(map(placed, verdict.problems)))


def _first_line(repo: Repository, base: str, head: str, path: str) -> int | None:
    hunk = _HUNK.search(repo.attempt("diff-tree", "-r", "-U0", "--merge-base", base, head, "--", path).stdout)
    return max(int(hunk[1]), 1) if hunk else None
