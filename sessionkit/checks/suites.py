"""This module finds the commands with which a project tests, builds and lints itself, for `init` and `prove`.

package.json, with the scripts build, lint and test    npm run build && npm test, and npm run lint
backend/pyproject.toml, backend/tests/test_app.py      cd backend && python -m pytest
a CI file with the step `ruff check src`               ruff check src
"""

import posixpath
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from sessionkit.checks.ecosystems import ECOSYSTEMS, Commands, Folder, Kind, by_make, python_prefix

_DEEPEST_PROJECT = 3  # Folders below the top.
_NO_PROJECT_OF_ITS_OWN = (
    r"(?i)(^|/)([._][^/]*|examples?|samples?|demos?|docs?|website|bench\w*|fuzz\w*|tests?|spec|\w*fixtures?"
    r"|testdata|templates?|vendor|third[-_]party|node_modules|scripts?|tools?)(/|$)"
)
_CI_FILE = r"^(\.(github|gitea|forgejo)/workflows/[^/]*|\.gitlab-ci|\.circleci/config|\.travis)\.ya?ml$"
_STEP = re.compile(r"(?m)^[ \t-]*(?:(?:run|command|script): +)?([^\s#][^#$\n{}|;&\\]*?)[ \t\r]*$")
_RUNS_IN_AN_ENVIRONMENT = r"((uv|poetry|pdm|pipenv) run( --\S+)* |python3? -m |bundle exec )?"
# Only these are taken from a CI file, since its other steps may install, publish or deploy.
_LINTERS = {
    "python": r"ruff (check|format .*--check)|flake8|mypy|pyright|pylint|(black|isort) .*--check",
    "rust": r"cargo (clippy|fmt .*--check)",
    "go": r"go vet|golangci-lint run|staticcheck",
    "ruby": r"rubocop|standardrb",
    "php": r"(\./)?vendor/bin/(phpstan|psalm|phpcs)",
    "elixir": r"mix (credo|format .*--check-formatted)",
    "dart": r"(dart|flutter) analyze",
    "swift": r"swiftlint",
    "dotnet": r"dotnet format .*--verify-no-changes",
    "terraform": r"terraform fmt .*-check",
}
_RUNS_TESTS = r"python3? -m unittest|python3? \S*test\S*\.py|(\./|(ba)?sh )\S*test\S*|(rake|just|deno) test"


class Suite(NamedTuple):
    """A command that the project runs on itself, with a name for a checker."""

    name: str
    kind: Kind
    run: str


def find_suites(root: Path, files: set[str]) -> list[Suite]:
    """Return the project's commands, its tests first. `files` are the paths in the work tree at `root`."""
    top = Folder(root, "", frozenset(files))
    steps = _ci_steps(top)
    found: list[tuple[str, Kind, str]] = []  # What a command is about, its kind, and the command.
    for ecosystem in ECOSYSTEMS:
        for folder, commands in _projects_of(ecosystem, top):
            go_there = f"cd {shlex.quote(folder.name)} && " if folder.name else ""
            if not folder.name and "lint" not in commands and (lint := _lint_in_ci(ecosystem, top, steps)):
                commands["lint"] = lint
            found += [(folder.name or ecosystem, kind, go_there + run) for kind, run in commands.items()]
    last_resorts = by_make(top)
    if in_ci := next((step for step in steps if re.match(rf"({_RUNS_TESTS})(\s|$)", step)), None):
        last_resorts.setdefault("tests", in_ci)
    kinds = {kind for _, kind, _ in found}
    found += [("make", kind, run) for kind, run in last_resorts.items() if kind not in kinds]
    return sorted(_named(found), key=lambda suite: suite.kind != "tests")


def _projects_of(ecosystem: str, top: Folder) -> Iterator[tuple[Folder, Commands]]:
    """Yield the ecosystem's folders with their commands. One that has tests stands for those inside it."""
    manifest, commands_in = ECOSYSTEMS[ecosystem]
    names = {posixpath.dirname(path) for path in top.matching(f"(^|/)({manifest})$")}
    names = {name for name in names if name.count("/") < _DEEPEST_PROJECT}
    names = {name for name in names if not re.search(_NO_PROJECT_OF_ITS_OWN, name)}
    if ecosystem == "python" and not names:
        names = _python_without_a_manifest(top)
    tested: list[str] = []
    for name in sorted(names):
        prefix = f"{name}/" if name else ""
        if prefix.startswith(tuple(tested)):
            continue
        inside = frozenset(path.removeprefix(prefix) for path in top.files if path.startswith(prefix))
        folder = Folder(top.root, name, inside)
        commands = commands_in(folder)
        if "tests" in commands:
            tested.append(prefix)
        yield folder, commands


def _python_without_a_manifest(top: Folder) -> set[str]:
    """Return the one folder that holds all the Python, or the top, or none for just some scripts."""
    first_folders = {path.partition("/")[0] if "/" in path else "" for path in top.matching(r"\.py$")}
    if len(first_folders) == 1 and (only := min(first_folders)):
        is_a_package = top.has(f"{only}/__init__.py")
        if only != "src" and not is_a_package and not re.search(_NO_PROJECT_OF_ITS_OWN, only):
            return {only}
    # In a project of another language, a file such as scripts/test_data.py is unlikely to be a test.
    return set() if top.has("package.json", "Cargo.toml", "go.mod", "Gemfile") else {""}


def _ci_steps(top: Folder) -> list[str]:
    """Return the lines of the CI files that are plain commands, in files that run them all at the top."""
    texts = [top.text(path) for path in top.matching(_CI_FILE)]
    steps = (step for text in texts if "working-directory" not in text for step in _STEP.findall(text))
    return list(dict.fromkeys(step for step in steps if "--fix" not in step))


def _lint_in_ci(ecosystem: str, top: Folder, steps: list[str]) -> str:
    if ecosystem not in _LINTERS:
        return ""
    linter = re.compile(
        rf"(?P<environment>{_RUNS_IN_AN_ENVIRONMENT})(?P<tool>{_LINTERS[ecosystem]})(?![\w:=-])"
    )
    by_tool: dict[str, str] = {}
    for step in steps:
        if found := linter.match(step):
            prefix = (
                python_prefix(top) if ecosystem == "python" and " run" not in found["environment"] else ""
            )
            by_tool.setdefault(" ".join(found["tool"].split()[:2]), prefix + step)
    return " && ".join(by_tool.values())


def _named(found: list[tuple[str, Kind, str]]) -> Iterator[Suite]:
    """Yield each as `tests`, `lint` or `build` or, where several are of one kind, as `backend-tests`."""
    taken: set[str] = set()
    for subject, kind, run in found:
        is_the_only = sum(other == kind for _, other, _ in found) == 1
        name = kind if is_the_only else re.sub(r"[^a-z0-9]+", "-", f"{subject.lower()}-{kind}").strip("-")
        while name in taken:
            name = f"more-{name}"
        taken.add(name)
        yield Suite(name, kind, run)
