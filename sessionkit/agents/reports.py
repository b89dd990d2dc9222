"""What a hook says to a model or writes in the ledger. Neither may be given a credential."""

import contextlib
import hashlib
import io
import os
from collections.abc import Sequence

from sessionkit.discipline.problems import Problem
from sessionkit.discipline.secrets import redact
from sessionkit.discipline.wording import some_of
from sessionkit.git.history import last_subject
from sessionkit.git.repository import Repository
from sessionkit.git.work_tree import content_mark, uncommitted_paths
from sessionkit.output.terminal import one_line
from sessionkit.output.verdict import problems_text
from sessionkit.work.workspace import Workspace

_MOST_NAMED = 10


def problems_said(headline: str, problems: Sequence[Problem]) -> str:
    return redact(f"{headline}\n\n{problems_text(problems, io.StringIO())}".rstrip())


def for_the_record(text: str) -> str:
    """Also without the home folder, or any half of a character that JSON can carry and UTF-8 cannot."""
    return redact(text, os.path.expanduser("~")).encode(errors="replace").decode()


def uncommitted_said(repo: Repository) -> str:
    """A sentence for whoever picks the work up. Empty when everything is committed."""
    paths = uncommitted_paths(repo, "all")
    return for_the_record(one_line(f"Uncommitted: {some_of(paths, _MOST_NAMED)}.")) if paths else ""


def last_commit_said(repo: Repository) -> str:
    subject = last_subject(repo) or "none"
    return f"Last commit: {for_the_record(one_line(subject))[:200]}"


def unclaimed_files(workspace: Workspace) -> dict[str, str]:
    """The governed files whose change no claims describe, each with a digest of its content."""
    repo, loose = workspace.repo, workspace.coverage_of(None).loose
    marks = dict.fromkeys(
        [*(edit.path for edit in loose), *filter(workspace.policy.governs, uncommitted_paths(repo, "all"))],
        "",
    )
    for path in marks:
        with contextlib.suppress(OSError):
            marks[path] = hashlib.sha256(content_mark(repo.file(path))).hexdigest()
    return marks
