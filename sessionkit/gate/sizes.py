"""This module says which files count toward no change's size, because nobody reads them line by line.

Those are tests, lock files, and what the base's `.gitattributes` marks as generated or vendored. They need a
review like any other file. They only never make a change so large that it needs a plan.
"""

import re
from collections.abc import Iterable

from sessionkit.discipline.policy import Policy
from sessionkit.git.attributes import marked_with
from sessionkit.git.repository import Repository

_ATTRIBUTES = ("linguist-generated", "linguist-vendored", "gitlab-generated")
_LOCK_FILE = (
    r"(^|/)([^/]*\.(lock|lockb|lockfile|lock\.json|lock\.hcl)|[^/]*-lock\.(json|yaml|yml)|pylock\.([^/.]+\.)?toml"
    r"|npm-shrinkwrap\.json|go(\.work)?\.sum|Package\.resolved|Cartfile\.resolved|cabal\.project\.freeze)$"
)


def uncounted_among(
    repo: Repository, base: str | None, policy: Policy, paths: Iterable[str]
) -> frozenset[str]:
    """Return those of the paths that count toward no size. The gate's own files always count.

    The attributes are those of `base`, so that a change cannot mark its own files.
    """
    candidates = {path for path in paths if not policy.is_gate_file(path)}
    by_name = {path for path in candidates if policy.is_test(path) or re.search(_LOCK_FILE, path)}
    by_attribute = marked_with(repo, base, candidates - by_name, _ATTRIBUTES) if base else set()
    return frozenset(by_name | by_attribute)
