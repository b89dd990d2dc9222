"""This module writes the workflow steps that give a runner what a project's checkers and contracts need.

They are guessed from the project's Python, Node and Go files, and from the commands in its policy.
"""

import contextlib
import json
import re
import tomllib
from pathlib import Path
from textwrap import indent
from typing import Any

from sessionkit.discipline.policy import Policy

# Only GitHub's own actions are used, each pinned to a commit.
CHECKOUT = "actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2"
_PYTHON = "actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0"
_NODE = "actions/setup-node@6044e13b5dc448c55e2357c09f80417699197238 # v6.2.0"
_GO = "actions/setup-go@7a3fe6cf4cb3a834922a1244abfce67bcef6a0c5 # v6.2.0"
_TEST_GROUPS = ("test", "tests", "testing", "dev", "lint")
_REQUIREMENTS = ("requirements.txt", "requirements-dev.txt", "requirements-test.txt", "dev-requirements.txt")
_PYTHON_MANAGERS = {  # Each has its command that installs a project, and its flag for an extra.
    "uv": ("uv sync", "--extra"),
    "poetry": ("poetry install", "--extras"),
    "pdm": ("pdm install", "--group"),
}
_PYTHON_TOOLS = ("pytest", "ruff", "mypy", "tox", "nox", "flake8", "black", "pre-commit")
_INDENT_OF_STEPS = " " * 6


def job_steps(root: Path, policy: Policy) -> list[str]:
    """Return the steps, as YAML, that check the project out and set it up.

    Where the policy has a `setup`, the gate installs the dependencies by that.
    """
    options = ["persist-credentials: false"]
    if _has(root, ".gitmodules"):
        options.append("submodules: recursive")
    if _has(root, ".gitattributes") and b"filter=lfs" in (root / ".gitattributes").read_bytes():
        options.append("lfs: true")
    checkout = _uses(CHECKOUT, *options)
    return [checkout, *_python_steps(root, policy), *_node_steps(root, policy), *_go_steps(root)]


def as_steps_of_a_job(steps: list[str]) -> str:
    """Return the steps as one text, indented to stand under a job's `steps:`."""
    return indent("".join(steps), _INDENT_OF_STEPS)


def _python_steps(root: Path, policy: Policy) -> list[str]:
    policys_commands = " ".join([policy.setup or "", *(checker.run for checker in policy.checkers)])
    words = set(re.findall(r"[\w-]+", policys_commands))
    manager = next((name for name in _PYTHON_MANAGERS if name in words), None)
    tools = [tool for tool in _PYTHON_TOOLS if tool in words]
    if not manager and not tools and not _has(root, "pyproject.toml", "setup.py", *_REQUIREMENTS):
        return []
    pyproject = _toml(root / "pyproject.toml")
    commands = [f"pipx install {manager}"] if manager else []
    if not policy.setup:
        commands += (
            _install_with(manager, pyproject) if manager else _install_with_pip(root, pyproject, tools)
        )
    return [_uses(_PYTHON, _python_version(root, pyproject)), *map(_run, commands)]


def _python_version(root: Path, pyproject: dict[str, Any]) -> str:
    if _has(root, ".python-version"):
        return "python-version-file: .python-version"
    if "requires-python" in pyproject.get("project", {}):
        return "python-version-file: pyproject.toml"
    return 'python-version: "3.x"'


def _install_with(manager: str, pyproject: dict[str, Any]) -> list[str]:
    """Return the commands with which this manager installs the project and its extras for testing."""
    if not pyproject:
        return []
    install, flag = _PYTHON_MANAGERS[manager]
    return [" ".join([install, *(f"{flag} {extra}" for extra in _test_extras(pyproject))])]


def _install_with_pip(root: Path, pyproject: dict[str, Any], tools: list[str]) -> list[str]:
    """Return the commands with which pip installs the requirements, the project and these tools."""
    arguments = [f"-r {name}" for name in _REQUIREMENTS if _has(root, name)]
    if "project" in pyproject or "build-system" in pyproject or _has(root, "setup.py"):
        extras = ",".join(_test_extras(pyproject))
        arguments.append(f'-e ".[{extras}]"' if extras else "-e .")
    arguments += [
        f"--group {name}" for name in _TEST_GROUPS if name in pyproject.get("dependency-groups", {})
    ]
    arguments += tools
    commands = []
    if "dependency-groups" in pyproject:  # An older pip does not know --group.
        commands.append("python -m pip install --upgrade pip")
    if arguments:
        commands.append(f"python -m pip install {' '.join(arguments)}")
    return commands


def _test_extras(pyproject: dict[str, Any]) -> list[str]:
    offered = pyproject.get("project", {}).get("optional-dependencies", {})
    return [name for name in _TEST_GROUPS if name in offered]


def _node_steps(root: Path, policy: Policy) -> list[str]:
    if not _has(root, "package.json"):
        return []
    version_file = next((name for name in (".nvmrc", ".node-version") if _has(root, name)), None)
    version = f"node-version-file: {version_file}" if version_file else 'node-version: "lts/*"'
    install = _node_install_command(root)
    manager = install.split()[0]
    commands = []
    if manager in ("pnpm", "yarn") and "packageManager" in _json(root / "package.json"):
        commands.append("npm install --global --force corepack && corepack enable")
    elif manager != "npm":
        commands.append(f"npm install --global {manager}")
    if not policy.setup:
        commands.append(install)
    return [_uses(_NODE, version, "package-manager-cache: false"), *map(_run, commands)]


def _node_install_command(root: Path) -> str:
    """Return the command of the package manager whose lock file the project has."""
    if _has(root, "pnpm-lock.yaml"):
        return "pnpm install --frozen-lockfile"
    if _has(root, "yarn.lock"):
        return "yarn install --immutable" if _has(root, ".yarnrc.yml") else "yarn install --frozen-lockfile"
    if _has(root, "bun.lock", "bun.lockb"):
        return "bun install --frozen-lockfile"
    return "npm ci" if _has(root, "package-lock.json") else "npm install --no-package-lock"


def _go_steps(root: Path) -> list[str]:
    return [_uses(_GO, "go-version-file: go.mod")] if _has(root, "go.mod") else []


def _uses(action: str, *inputs: str) -> str:
    return f"- uses: {action}\n  with:\n" + "".join(f"    {line}\n" for line in inputs)


def _run(command: str) -> str:
    return f"- run: {command}\n"


def _has(root: Path, *names: str) -> bool:
    """Return whether the project has any of these files."""
    return any((root / name).is_file() for name in names)


def _toml(path: Path) -> dict[str, Any]:
    with contextlib.suppress(OSError, ValueError):
        return tomllib.loads(path.read_text("utf-8-sig"))
    return {}


def _json(path: Path) -> dict[str, Any]:
    with contextlib.suppress(OSError, ValueError, TypeError):
        return dict(json.loads(path.read_bytes()))
    return {}
