"""This module reads the policy file from a commit or from the work tree, and a commit's .mailmap.

`branches.Branches.policy_in_force` decides which commit's policy judges a change.
"""

import os
import re
from collections import Counter
from typing import NamedTuple

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.fingerprints import is_regular_file, object_id
from sessionkit.discipline.layout import POLICY_FILES
from sessionkit.discipline.modes import MODES
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.problems import Problem
from sessionkit.git.repository import Repository
from sessionkit.git.trees import versions
from sessionkit.store import codec
from sessionkit.store.documents import Document, read_blobs, read_document, read_up_to_limit
from sessionkit.store.owners import with_owners

_NOT_A_REGULAR_FILE = "The policy must be a regular file, not a link or a folder."


class PolicyFile(NamedTuple):
    """This is a policy file as it was read. If it has `problems`, then `policy` holds the defaults."""

    policy: Policy
    problems: tuple[Problem, ...]
    path: str


def policy_at(repo: Repository, revision: str | None) -> PolicyFile | None:
    """Return the policy file in a commit, with its owners, or None if it has none or `revision` is None."""
    if not revision:
        return None
    policy_file = policy_among(repo, versions(repo, revision, *POLICY_FILES))
    return policy_file and policy_file._replace(policy=with_owners(repo, revision, policy_file.policy))


def policy_among(repo: Repository, files: dict[str, str]) -> PolicyFile | None:
    """Return the policy file among `files`, which gives versions by path, or None if there is none."""
    paths = [path for path in POLICY_FILES if path in files]
    if not paths:
        return None
    if len(paths) > 1:
        return _two_policies()
    [path] = paths
    if not is_regular_file(files[path]):
        return _invalid(path, _NOT_A_REGULAR_FILE)
    documents = read_blobs(repo, {path: (object_id(files[path]), "policy")})
    return policy_from(documents[path], path)


def policy_in_work_tree(repo: Repository) -> PolicyFile | None:
    """Return the policy file as it is on disk, or None if there is none."""
    paths = [path for path in POLICY_FILES if os.path.lexists(repo.file(path))]
    if not paths:
        return None
    if len(paths) > 1:
        return _two_policies()
    [path] = paths
    file = repo.file(path)
    if os.path.islink(file) or not os.path.isfile(file):
        return _invalid(path, _NOT_A_REGULAR_FILE)
    return policy_from(read_document(read_up_to_limit(file), path, "policy", repo), path)


def policy_from(document: Document, path: str) -> PolicyFile:
    """Return the policy file for a document that was read by the policy's schema."""
    if document.data is None:
        return PolicyFile(Policy(), document.problems, path)
    policy = codec.decode(Policy, document.data)
    # The schema cannot see that two modes have one name.
    uses = Counter(word.casefold() for mode in MODES for word in {mode, policy.word_for(mode)})
    clashes = [word for word, count in uses.items() if count > 1]
    if clashes:
        return _invalid(
            path, *(f"mode_names: {word} names two modes. Choose another word." for word in clashes)
        )
    return PolicyFile(policy, (), path)


def mailmap_at(repo: Repository, revision: str | None) -> dict[str, str]:
    """Return the proper email for each other email in a commit's .mailmap, all in lower case.

    Only the committed file counts. Git's settings could name another, which a user can change.
    """
    content = repo.content(f"{revision}:.mailmap") if revision else None
    proper_emails = {}
    for line in (content or b"").decode(errors="surrogateescape").casefold().splitlines():
        emails = re.findall("<([^<>]*)>", line)
        if len(emails) > 1 and not line.lstrip().startswith("#"):
            proper_emails[emails[1].strip()] = emails[0].strip()
    return proper_emails


def _two_policies() -> PolicyFile:
    usual_path, other_path = POLICY_FILES
    return _invalid(other_path, f"There is also {usual_path}. Keep only one of the two.")


def _invalid(path: str, *messages: str) -> PolicyFile:
    fix, advice = Cure("sessionkit check"), "Correct it, then check it again:"
    problems = (Problem("invalid-record", message, fix, advice, path=path) for message in messages)
    return PolicyFile(Policy(), tuple(problems), path)
