"""Makes the text that a hook gives a model or writes in the ledger. Credentials are taken out of it."""

import io
import os
from collections.abc import Sequence

from sessionkit.discipline.problems import Problem
from sessionkit.discipline.secrets import redact
from sessionkit.discipline.wording import some_of
from sessionkit.git.history import last_subject
from sessionkit.git.repository import Repository
from sessionkit.git.work_tree import uncommitted_paths
from sessionkit.output.terminal import one_line
from sessionkit.output.verdict import problems_text

_MOST_PATHS_NAMED = 10
_LONGEST_SUBJECT = 200


def problems_message(headline: str, problems: Sequence[Problem]) -> str:
    """Return the headline and the problems as the gate would print them, without colour."""
    return redact(f"{headline}\n\n{problems_text(problems, io.StringIO())}".rstrip())


def safe_to_record(text: str) -> str:
    """Return the text without credentials or the home folder, and without anything that UTF-8 cannot hold."""
    redacted = redact(text, os.path.expanduser("~"))
    return redacted.encode(errors="replace").decode()  # JSON can carry half of a character.


def uncommitted_sentence(repo: Repository) -> str:
    """Return a sentence that names the uncommitted files. It is empty when there are none."""
    paths = uncommitted_paths(repo, "all")
    if not paths:
        return ""
    return safe_to_record(one_line(f"Uncommitted: {some_of(paths, _MOST_PATHS_NAMED)}."))


def last_commit_sentence(repo: Repository) -> str:
    """Return a sentence that gives the subject of the last commit."""
    subject = safe_to_record(one_line(last_subject(repo) or "none"))
    return f"Last commit: {subject[:_LONGEST_SUBJECT]}"
