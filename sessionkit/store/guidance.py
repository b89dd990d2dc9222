"""This module reads the guidance that a brief shows beside the records.

There are three kinds: the team's constraints.yaml, the team's procedures/, and the reader's own profile,
which is outside the repository. No verdict depends on them.
"""

import os
from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.layout import HOME
from sessionkit.discipline.modes import Mode
from sessionkit.discipline.patterns import matches, overlap
from sessionkit.discipline.problems import Problem
from sessionkit.git.repository import Repository
from sessionkit.local.clone import git_name
from sessionkit.store.documents import Document, read_document, read_up_to_limit

_CONSTRAINTS_FILES = (f"{HOME}/constraints.yaml", f"{HOME}/constraints.yml")
_PROCEDURES_FOLDER = f"{HOME}/procedures"
_YAML_ENDINGS = (".yaml", ".yml")


class Advice(Struct, frozen=True, kw_only=True):
    """This is a constraint of the team's, or a preference of the reader's, from the file `source`.

    With no `modes` it is for every mode, and with no `paths` for every path.
    """

    text: str
    source: str
    why: str | None = None
    modes: tuple[Mode, ...] = ()
    paths: tuple[str, ...] = ()

    def applies(self, mode: Mode | None, files: Sequence[str], patterns: Sequence[str]) -> bool:
        """Return whether this concerns work in `mode` that has changed `files`, and may change `patterns`."""
        if self.modes and mode not in self.modes:
            return False
        if not self.paths or any(matches(self.paths, path) for path in files):
            return True
        return any(overlap(self.paths, pattern) for pattern in patterns)


class Step(Struct, frozen=True):
    """This is one step of a procedure, perhaps with a command to run."""

    text: str
    run: str | None = None


class Procedure(Advice, frozen=True, kw_only=True):
    """A procedure gives the steps for one kind of job. `text` is its title."""

    steps: tuple[Step, ...]
    needs: tuple[str, ...] = ()


class Guidance(Struct, frozen=True):
    """This is all the guidance that could be read. An invalid file adds only its `problems`."""

    constraints: tuple[Advice, ...] = ()
    procedures: tuple[Procedure, ...] = ()
    preferences: tuple[Advice, ...] = ()
    problems: tuple[Problem, ...] = ()


def guidance_in_work_tree(repo: Repository) -> Guidance:
    """Return the constraints and procedures in the work tree, and the preferences in the user's profile."""
    documents = {path: _read_team_file(repo, path) for path in _team_files(repo)}
    profile = _profile_path()
    if os.path.isfile(profile):
        documents[profile] = _read(profile, profile, "profile")

    constraints: list[Advice] = []
    procedures: list[Procedure] = []
    preferences: list[Advice] = []
    problems: list[Problem] = []
    for path, document in documents.items():
        problems += document.problems
        data = document.data or {}
        constraints += [_advice(item, path) for item in data.get("constraints", ())]
        preferences += [_advice(item, path) for item in data.get("preferences", ())]
        if "steps" in data:
            procedures.append(_procedure(data, path))
    return Guidance(tuple(constraints), tuple(procedures), tuple(preferences), tuple(problems))


def guidance_problems(repo: Repository) -> list[Problem]:
    """Return the problems of the work tree's constraints and procedures. The user's profile is left out."""
    return [problem for path in _team_files(repo) for problem in _read_team_file(repo, path).problems]


def guidance_schema(path: str) -> str | None:
    """Return the name of the schema for a file of guidance, or None if the path is not that of one."""
    if path in _CONSTRAINTS_FILES:
        return "constraints"
    if path.startswith(f"{_PROCEDURES_FOLDER}/") and path.endswith(_YAML_ENDINGS):
        return "procedure"
    return "profile" if os.path.abspath(path) == _profile_path() else None


def _profile_path() -> str:
    if named := os.environ.get("SESSIONKIT_PROFILE"):
        return os.path.abspath(os.path.expanduser(named))
    settings = os.environ.get("XDG_CONFIG_HOME") or os.path.join(os.path.expanduser("~"), ".config")
    as_yaml, as_yml = (os.path.join(settings, "sessionkit", f"profile{ending}") for ending in _YAML_ENDINGS)
    return as_yml if os.path.isfile(as_yml) and not os.path.isfile(as_yaml) else as_yaml


def _team_files(repo: Repository) -> list[str]:
    """Return the paths, from the root, of the constraints and procedures in the work tree."""
    paths = [path for path in _CONSTRAINTS_FILES if os.path.lexists(repo.file(path))]
    for folder, _, names in os.walk(repo.file(_PROCEDURES_FOLDER)):
        folder_from_root = git_name(os.path.relpath(folder, repo.root)).replace(os.sep, "/")
        paths += [f"{folder_from_root}/{git_name(name)}" for name in names if name.endswith(_YAML_ENDINGS)]
    return sorted(paths)


def _read_team_file(repo: Repository, path: str) -> Document:
    file = repo.file(path)
    # A link could make a brief, or an error message, quote any file on this machine.
    if os.path.realpath(file) != file or not os.path.isfile(file):
        return _unreadable(path, "It must be a regular file, with no symbolic link on the way to it.")
    return _read(file, path, "constraints" if path in _CONSTRAINTS_FILES else "procedure", repo)


def _read(file: str, shown_path: str, schema: str, repo: Repository | None = None) -> Document:
    try:
        return read_document(read_up_to_limit(file), shown_path, schema, repo)
    except OSError as error:
        return _unreadable(shown_path, f"It cannot be read: {error.strerror}.")


def _unreadable(path: str, message: str) -> Document:
    advice = "Correct that, then check again:"
    return Document(None, (Problem("invalid-record", message, Cure("sessionkit check"), advice, path=path),))


def _advice(data: dict[str, Any], source: str) -> Advice:
    return Advice(
        text=data["text"],
        source=source,
        why=data.get("why"),
        modes=tuple(data.get("modes", ())),
        paths=tuple(data.get("paths", ())),
    )


def _procedure(data: dict[str, Any], source: str) -> Procedure:
    return Procedure(
        text=data["title"],
        source=source,
        modes=tuple(data.get("modes", ())),
        paths=tuple(data.get("paths", ())),
        needs=tuple(data.get("needs", ())),
        steps=tuple(Step(step["text"], step.get("run")) for step in data["steps"]),
    )
