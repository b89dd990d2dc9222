"""Proposes a first policy that fits a repository, from its files and its recent history."""

import math
import re
from collections.abc import Iterable
from pathlib import Path

from sessionkit.checks.suites import find_suites
from sessionkit.discipline.policy import Checker, FreshContext, Policy
from sessionkit.gate.sizes import uncounted_among
from sessionkit.git.history import landed_sizes, latest_authors
from sessionkit.git.repository import Repository
from sessionkit.git.work_tree import present_files
from sessionkit.setup.dependabot import dependabot_routine
from sessionkit.store.branches import Branches

_RECENT_COMMITS = 200
_FEWEST_CHANGES_TO_LEARN_FROM = 10
_DEFAULT_SMALL_CHANGE = 30
_PERCENT_OF_CHANGES_THAT_ARE_SMALL = 80
_ROUND_UP_TO = 10

_BOT = re.compile(r"\[bot\]|(^|[-_. <])bot\b|^(action|noreply|no-reply)@", re.IGNORECASE)
_USUAL_DOCUMENT = re.compile(
    r"(README|CHANGELOG|CHANGES|HISTORY|NEWS|CONTRIBUTING|AUTHORS|CODE_OF_CONDUCT)(\.(md|rst|adoc|txt))?",
    re.IGNORECASE,
)
_TEXT_AND_PICTURES = (".md", ".rst", ".adoc", ".txt", ".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg")


def propose_policy(
    repo: Repository, default_branch: str, operators: Iterable[str], change_sizes: list[int], *, is_team: bool
) -> Policy:
    """Return a policy that protects the default branch, runs the project's checks and exempts its prose.

    `change_sizes` is from `recent_change_sizes`. In a team, nobody may validate their own work.
    """
    root = Path(repo.root)
    files = set(present_files(repo))
    routine = dependabot_routine(root)
    return Policy(
        format=2,
        protect=(default_branch,),
        wip=("*",),
        exempt=_document_patterns(files),
        checkers=tuple(Checker(suite.name, suite.run, when=("merge",)) for suite in find_suites(root, files)),
        small_change=small_change_limit(change_sizes),
        fresh_context=FreshContext("person" if is_team else "session"),
        operators=tuple(dict.fromkeys(operators)),
        routine=(routine,) if routine else (),
    )


def recent_authors(repo: Repository) -> list[str]:
    """Return one email for each person who wrote a recent commit, the latest first. Bots are left out.

    Commits that share a name or an email count as one person's.
    """
    emails = []
    seen_emails_and_names: set[str] = set()
    for email, name in latest_authors(repo, _RECENT_COMMITS):
        email_and_name = {email.casefold(), name.casefold()}
        is_bot = any(_BOT.search(text) for text in email_and_name)
        if not is_bot and seen_emails_and_names.isdisjoint(email_and_name):
            emails.append(email.casefold())
        seen_emails_and_names |= email_and_name
    return emails


def recent_change_sizes(repo: Repository) -> list[int]:
    """Return the size of each change that a person lately landed on the default branch, as the gate counts.

    The list is empty if there are too few changes to learn from.
    """
    branches = Branches(repo)
    tip = branches.tip(branches.default)
    if tip is None:
        return []
    policy = Policy(exempt=_document_patterns(set(present_files(repo))))
    landings = list(landed_sizes(repo, tip, _RECENT_COMMITS))
    governed = {path for _, lines_by_path in landings for path in lines_by_path if policy.governs(path)}
    counted = governed - uncounted_among(repo, tip, policy, governed)
    sizes = []
    for author, lines_by_path in landings:
        size = sum(lines for path, lines in lines_by_path.items() if path in counted)
        if size > 0 and not _BOT.search(author):
            sizes.append(size)
    return sizes if len(sizes) >= _FEWEST_CHANGES_TO_LEARN_FROM else []


def small_change_limit(change_sizes: list[int]) -> int:
    """Return the number of lines that four in five of these changes fit in, rounded up to tens.

    For the sizes 3, 8, 15, 42 and 900 that is 50. With no sizes it is 30.
    """
    if not change_sizes:
        return _DEFAULT_SMALL_CHANGE
    small_count = math.ceil(len(change_sizes) * _PERCENT_OF_CHANGES_THAT_ARE_SMALL / 100)
    largest_small = sorted(change_sizes)[small_count - 1]
    return math.ceil(largest_small / _ROUND_UP_TO) * _ROUND_UP_TO


def _document_patterns(files: set[str]) -> tuple[str, ...]:
    """Return patterns for what people only read: the usual documents, and text and pictures in the manual."""
    patterns = [f"/{path}" for path in sorted(files) if _USUAL_DOCUMENT.fullmatch(path)]
    for folder in ("docs", "doc"):
        suffixes = {Path(path).suffix for path in files if path.startswith(f"{folder}/")}
        patterns += [f"{folder}/**/*{suffix}" for suffix in _TEXT_AND_PICTURES if suffix in suffixes]
    return tuple(patterns)
