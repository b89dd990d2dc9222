"""Text that leaves a hook, for a model or for the ledger. Neither may be given a credential."""

import io
import os
from collections.abc import Sequence

from sessionkit.discipline.problems import Problem
from sessionkit.discipline.secrets import redact
from sessionkit.views.verdict import problems_text


def problems_said(headline: str, problems: Sequence[Problem]) -> str:
    return redact(f"{headline}\n\n{problems_text(problems, io.StringIO())}".rstrip())


def for_the_record(text: str) -> str:
    """Also without the home folder, or any half of a character that JSON can carry and UTF-8 cannot."""
    return redact(text, os.path.expanduser("~")).encode(errors="replace").decode()
