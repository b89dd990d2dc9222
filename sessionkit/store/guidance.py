"""What a brief carries besides the records: constraints.yaml, procedures/ and the personal profile."""

import os
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.layout import HOME
from sessionkit.discipline.modes import Mode
from sessionkit.discipline.patterns import matches, overlap
from sessionkit.discipline.problems import Problem
from sessionkit.git.repository import Repository
from sessionkit.local.clone import git_name
from sessionkit.store.documents import Document, read_document
from sessionkit.store.yaml_limits import MAX_BYTES

CONSTRAINTS_FILES = (f"{HOME}/constraints.yaml", f"{HOME}/constraints.yml")
PROCEDURES = f"{HOME}/procedures"
_ENDINGS = (".yaml", ".yml")


class Advice(Struct, frozen=True, kw_only=True):
    """With no `modes` it is for every mode, and with no `paths` for every path."""

    text: str
    source: str
    why: str | None = None
    modes: tuple[Mode, ...] = ()
    paths: tuple[str, ...] = ()

    def applies(self, mode: Mode | None, files: Sequence[str], patterns: Sequence[str]) -> bool:
        """`files` are those that the work has changed, and `patterns` those that it may go on to change."""
        if self.modes and mode not in self.modes:
            return False
        if not self.paths or any(matches(self.paths, path) for path in files):
            return True
        return any(overlap(self.paths, pattern) for pattern in patterns)


class Step(Struct, frozen=True):
    text: str
    run: str | None = None


class Procedure(Advice, frozen=True, kw_only=True):
    """`text` is its title."""

    steps: tuple[Step, ...]
    needs: tuple[str, ...] = ()


class Guidance(Struct, frozen=True):
    """A file with `problems` adds nothing to the rest."""

    constraints: tuple[Advice, ...] = ()
    procedures: tuple[Procedure, ...] = ()
    preferences: tuple[Advice, ...] = ()
    problems: tuple[Problem, ...] = ()


def guidance_in_work_tree(repo: Repository) -> Guidance:
    """With the caller's profile."""
    documents = {path: _read_own(repo, path) for path in _own_files(repo)}
    profile = profile_path()
    if os.path.isfile(profile):
        documents[profile] = _read(profile, profile, "profile")
    valid = {path: document.data for path, document in documents.items() if document.data}
    return Guidance(
        tuple(each for path, data in valid.items() for each in _advice(data.get("constraints", ()), path)),
        tuple(_procedure(data, path) for path, data in valid.items() if "steps" in data),
        tuple(each for path, data in valid.items() for each in _advice(data.get("preferences", ()), path)),
        tuple(problem for document in documents.values() for problem in document.problems),
    )


def guidance_problems(repo: Repository) -> list[Problem]:
    """What is wrong in the work tree's constraints and procedures."""
    return [problem for path in _own_files(repo) for problem in _read_own(repo, path).problems]


def guidance_schema(path: str) -> str | None:
    """The schema of a file, given from the root, or None if it holds no guidance."""
    if path in CONSTRAINTS_FILES:
        return "constraints"
    if path.startswith(f"{PROCEDURES}/") and path.endswith(_ENDINGS):
        return "procedure"
    return "profile" if os.path.abspath(path) == profile_path() else None


def profile_path() -> str:
    named = os.environ.get("SESSIONKIT_PROFILE")
    if named:
        return os.path.abspath(os.path.expanduser(named))
    settings = os.environ.get("XDG_CONFIG_HOME") or os.path.join(os.path.expanduser("~"), ".config")
    usual, short = (os.path.join(settings, "sessionkit", f"profile{ending}") for ending in _ENDINGS)
    return short if os.path.isfile(short) and not os.path.isfile(usual) else usual


def _own_files(repo: Repository) -> list[str]:
    found = [path for path in CONSTRAINTS_FILES if os.path.lexists(repo.file(path))]
    for folder, _, names in os.walk(repo.file(PROCEDURES)):
        inside = git_name(os.path.relpath(folder, repo.root)).replace(os.sep, "/")
        found += [f"{inside}/{git_name(name)}" for name in names if name.endswith(_ENDINGS)]
    return sorted(found)


def _read_own(repo: Repository, path: str) -> Document:
    file = repo.file(path)
    # A link could make a brief, or an error message, quote any file on this machine.
    if os.path.realpath(file) != file or not os.path.isfile(file):
        return _unreadable(path, "It must be a regular file, with no symbolic link on the way to it.")
    return _read(file, path, guidance_schema(path) or "procedure", repo)


def _read(file: str, path: str, schema: str, repo: Repository | None = None) -> Document:
    try:
        with open(file, "rb") as source:
            return read_document(source.read(MAX_BYTES + 1), path, schema, repo)
    except OSError as error:
        return _unreadable(path, f"It cannot be read: {error.strerror}.")


def _unreadable(path: str, message: str) -> Document:
    advice = "Correct that, then check again:"
    return Document(None, (Problem("invalid-record", message, Cure("sessionkit check"), advice, path=path),))


def _advice(items: list[Any], source: str) -> Iterator[Advice]:
    for item in items:
        modes, paths = tuple(item.get("modes", ())), tuple(item.get("paths", ()))
        yield Advice(text=item["text"], why=item.get("why"), modes=modes, paths=paths, source=source)


def _procedure(data: dict[str, Any], source: str) -> Procedure:
    return Procedure(
        text=data["title"],
        source=source,
        modes=tuple(data.get("modes", ())),
        paths=tuple(data.get("paths", ())),
        needs=tuple(data.get("needs", ())),
        steps=tuple(Step(step["text"], step.get("run")) for step in data["steps"]),
    )
