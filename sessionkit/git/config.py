"""Who is who."""

import os
import re

from sessionkit.discipline.errors import SessionkitError
from sessionkit.git.repository import Repository, decode


def identity(repo: Repository) -> str:
    """The email that git would put on a commit as its author's. One that git only guesses does not count."""
    known = repo.attempt("-c", "user.useConfigOnly=true", "var", "GIT_AUTHOR_IDENT")
    found = re.search("<(.+)>", decode(known.stdout)) or _from_email_variable(repo)
    if not found:
        raise SessionkitError(
            "Every record names its author, and git does not know you. Tell it, with your own details:",
            'git config user.name "Your Name" && git config user.email you@example.com',
        )
    return found[1].strip().lower()


def mailmap_at(repo: Repository, revision: str | None) -> dict[str, str]:
    """Each other email's proper one, in lower case. Only the committed file counts, not settings."""
    name = f"{revision}:.mailmap"
    text = decode(repo.objects([name]).get(name, b"")) if revision else ""
    entries = (
        re.findall("<([^<>]*)>", line)
        for line in text.casefold().splitlines()
        if not line.lstrip().startswith("#")
    )
    return {emails[1].strip(): emails[0].strip() for emails in entries if len(emails) > 1}


def _from_email_variable(repo: Repository) -> re.Match[str] | None:

    return re.search("<(.+)>", repo.ask("var", "GIT_AUTHOR_IDENT") or "") if os.environ.get("EMAIL") else None
