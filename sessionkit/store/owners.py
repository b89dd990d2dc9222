"""This module finds a commit's CODEOWNERS file, and reads it for a policy that has `codeowners: true`."""

from functools import lru_cache

from msgspec.structs import replace

from sessionkit.discipline.fingerprints import is_regular_file, object_id
from sessionkit.discipline.owners import OWNERS_FILES, Dialect, Owners, UnreadableLine
from sessionkit.discipline.policy import Policy
from sessionkit.git.repository import Repository
from sessionkit.git.trees import versions_at

_MOST_BYTES = 3_000_000  # GitHub reads no larger file.


def with_owners(repo: Repository, commit: str, policy: Policy, dialect: Dialect | None = None) -> Policy:
    """Return the policy with the commit's owners in it, or as it is if it does not ask for them.

    With git alone no forge gives the `dialect`. It is then Gitea's if the commit has a folder .gitea or
    .forgejo and no .github/CODEOWNERS, and else GitHub's.
    """
    if not policy.codeowners:
        return policy
    return replace(policy, owners=_owners_at(repo, commit, dialect or _likely_dialect(repo, commit)))


def as_its_forge_reads_it(repo: Repository, commit: str | None, policy: Policy, dialect: Dialect) -> Policy:
    """Return a commit's policy with its owners read anew, if git alone guessed the other dialect."""
    is_misread = policy.owners is not None and policy.owners.dialect != dialect
    return with_owners(repo, commit, policy, dialect) if commit and is_misread else policy


def _owners_at(repo: Repository, commit: str, dialect: Dialect) -> Owners:
    """Return the commit's owners. A missing or oversized file gives none, and counts as unreadable."""
    places = OWNERS_FILES[dialect]
    versions = versions_at(repo, commit, places)
    path = next((path for path in places if is_regular_file(versions[path])), None)
    if path is None:
        cause = f"The policy has `codeowners: true`, and there is no such file. Add {' or '.join(places)}."
        return _without_rules(places[0], dialect, cause)
    content = repo.content(object_id(versions[path])) or b""
    if len(content) > _MOST_BYTES:
        return _without_rules(path, dialect, "It is over 3 MB. Use patterns for whole folders.")
    return _parsed(path, content, dialect)


def _likely_dialect(repo: Repository, commit: str) -> Dialect:
    has_a_gitea_folder = any(repo.object_id(f"{commit}:{folder}") for folder in (".gitea", ".forgejo"))
    return "gitea" if has_a_gitea_folder and not repo.object_id(f"{commit}:.github/CODEOWNERS") else "github"


@lru_cache(4)  # An audit meets the same file at every landing.
def _parsed(path: str, content: bytes, dialect: Dialect) -> Owners:
    return Owners(path, content.decode("utf-8-sig", "surrogateescape"), dialect)


def _without_rules(path: str, dialect: Dialect, cause: str) -> Owners:
    owners = Owners(path, "", dialect)
    owners.unreadable.append(UnreadableLine(None, cause))
    return owners
