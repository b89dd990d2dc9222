"""Reading the policy."""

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
from sessionkit.store.documents import Document, read_blobs, read_document
from sessionkit.store.yaml_limits import MAX_BYTES


class PolicyFile(NamedTuple):
    """With any problem, `policy` holds the defaults."""

    policy: Policy
    problems: tuple[Problem, ...]
    path: str


def policy_at(repo: Repository, revision: str | None) -> PolicyFile | None:
    return policy_among(repo, versions(repo, revision, *POLICY_FILES)) if revision else None


def policy_among(repo: Repository, files: dict[str, str]) -> PolicyFile | None:
    """`files` gives versions by path."""
    paths = [path for path in POLICY_FILES if path in files]
    if len(paths) != 1:
        return _twice() if paths else None
    path, version = paths[0], files[paths[0]]
    if not is_regular_file(version):
        return _linked(path)
    return policy_from(read_blobs(repo, {path: (object_id(version), "policy")})[path], path)


def policy_in_work_tree(repo: Repository) -> PolicyFile | None:
    paths = [path for path in POLICY_FILES if os.path.lexists(os.path.join(repo.root, path))]
    if len(paths) != 1:
        return _twice() if paths else None
    place = os.path.join(repo.root, paths[0])
    if os.path.islink(place) or not os.path.isfile(place):
        return _linked(paths[0])
    with open(place, "rb") as file:
        return policy_from(read_document(file.read(MAX_BYTES + 1), paths[0], "policy", repo), paths[0])


def policy_from(document: Document, path: str) -> PolicyFile:
    if document.data is None:
        return PolicyFile(Policy(), document.problems, path)
    policy = codec.decode(Policy, document.data)
    checkers = Counter(checker.name for checker in policy.checkers)
    words = Counter(word.casefold() for mode in MODES for word in {mode, policy.word_for(mode)})
    faults = [f"checkers: two are named {name}. Rename one." for name in checkers if checkers[name] > 1]
    faults += [
        f"mode_names: {word} names two modes. Choose another word." for word in words if words[word] > 1
    ]
    return _invalid(path, *faults) if faults else PolicyFile(policy, (), path)


def mailmap_at(repo: Repository, revision: str | None) -> dict[str, str]:
    """Each other email's proper one, in lower case. Only the committed file counts, not settings."""
    text = (repo.content(f"{revision}:.mailmap") or b"").decode(errors="surrogateescape") if revision else ""
    entries = (
        re.findall("<([^<>]*)>", line)
        for line in text.casefold().splitlines()
        if not line.lstrip().startswith("#")
    )
    return {emails[1].strip(): emails[0].strip() for emails in entries if len(emails) > 1}


def _twice() -> PolicyFile:
    return _invalid(POLICY_FILES[1], f"There is also {POLICY_FILES[0]}. Keep only one of the two.")


def _linked(path: str) -> PolicyFile:
    return _invalid(path, "The policy must be a regular file, not a link or a folder.")


def _invalid(path: str, *messages: str) -> PolicyFile:
    advice = "Correct it, then check it again:"
    problems = (
        Problem("invalid-record", text, Cure("sessionkit check"), advice, path=path) for text in messages
    )
    return PolicyFile(Policy(), tuple(problems), path)
