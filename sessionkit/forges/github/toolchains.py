"""The steps that give a runner what the project's checkers and contracts need."""

import contextlib
import json
import re
import tomllib
from pathlib import Path
from typing import Any

from sessionkit.discipline.policy import Policy

# Only GitHub's own actions, each at a commit.
CHECKOUT = "actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2"
_PYTHON = "actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0"
_NODE = "actions/setup-node@6044e13b5dc448c55e2357c09f80417699197238 # v6.2.0"
_GO = "actions/setup-go@7a3fe6cf4cb3a834922a1244abfce67bcef6a0c5 # v6.2.0"
_TEST_GROUPS = ("test", "tests", "testing", "dev", "lint")
_REQUIREMENTS = ("requirements.txt", "requirements-dev.txt", "requirements-test.txt", "dev-requirements.txt")
_PYTHON_MANAGERS = {  # How each installs a project, and an extra.
    "uv": ("uv sync", "--extra"),
    "poetry": ("poetry install", "--extras"),
    "pdm": ("pdm install", "--group"),
}
_PYTHON_TOOLS = ("pytest", "ruff", "mypy", "tox", "nox", "flake8", "black", "pre-commit")


def job_steps(root: Path, policy: Policy) -> list[str]:
    """Return the steps, as YAML, that check the project out and set it up.

    Where the policy has a `setup`, the gate installs the dependencies by that.
    """
    options = ["persist-credentials: false"]
    if _first(root, ".gitmodules"):
        options.append("submodules: recursive")
    if _first(root, ".gitattributes") and b"filter=lfs" in (root / ".gitattributes").read_bytes():
        options.append("lfs: true")
    return [_uses(CHECKOUT, *options), *_python(root, policy), *_node(root, policy), *_go(root)]


def _python(root: Path, policy: Policy) -> list[str]:
    commands = " ".join([policy.setup or "", *(checker.run for checker in policy.checkers)])
    words = set(re.findall(r"[\w-]+", commands))
    is_project = _first(root, "pyproject.toml", "setup.py", *_REQUIREMENTS)
    if not is_project and not words & {*_PYTHON_MANAGERS, *_PYTHON_TOOLS}:
        return []
    project = _toml(root / "pyproject.toml")
    is_bounded = "requires-python" in project.get("project", {})
    pinned = _first(root, ".python-version") or (is_bounded and "pyproject.toml")
    steps = [_uses(_PYTHON, f"python-version-file: {pinned}" if pinned else 'python-version: "3.x"')]
    manager = next((name for name in _PYTHON_MANAGERS if name in words), None)
    steps += _run(f"pipx install {manager}" if manager else "")
    if policy.setup:
        return steps
    offered = project.get("project", {}).get("optional-dependencies", {})
    extras = [name for name in _TEST_GROUPS if name in offered]
    if manager:
        install, flag = _PYTHON_MANAGERS[manager]
        return steps + _run(" ".join([install, *(f"{flag} {name}" for name in extras)]) if project else "")
    wanted = [f"-r {name}" for name in _REQUIREMENTS if (root / name).is_file()]
    if "project" in project or "build-system" in project or _first(root, "setup.py"):
        wanted.append(f'-e ".[{",".join(extras)}]"' if extras else "-e .")
    wanted += [f"--group {name}" for name in _TEST_GROUPS if name in project.get("dependency-groups", {})]
    wanted += [tool for tool in _PYTHON_TOOLS if tool in words]
    upgrade = "python -m pip install --upgrade pip" if "dependency-groups" in project else ""
    return [*steps, *_run(upgrade), *_run(f"python -m pip install {' '.join(wanted)}" if wanted else "")]


def _node(root: Path, policy: Policy) -> list[str]:
    if not _first(root, "package.json"):
        return []
    pinned = _first(root, ".nvmrc", ".node-version")
    version = f"node-version-file: {pinned}" if pinned else 'node-version: "lts/*"'
    steps = [_uses(_NODE, version, "package-manager-cache: false")]
    installs = {
        "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
        "yarn.lock": f"yarn install {'--immutable' if _first(root, '.yarnrc.yml') else '--frozen-lockfile'}",
        "bun.lock": "bun install --frozen-lockfile",
        "bun.lockb": "bun install --frozen-lockfile",
        "package-lock.json": "npm ci",
    }
    install = installs.get(_first(root, *installs) or "", "npm install --no-package-lock")
    manager = install.split()[0]
    if manager in ("pnpm", "yarn") and "packageManager" in _json(root / "package.json"):
        steps += _run("npm install --global --force corepack && corepack enable")
    elif manager != "npm":
        steps += _run(f"npm install --global {manager}")
    return steps + _run("" if policy.setup else install)


def _go(root: Path) -> list[str]:
    return [_uses(_GO, "go-version-file: go.mod")] if _first(root, "go.mod") else []


def _uses(action: str, *inputs: str) -> str:
    return f"- uses: {action}\n  with:\n" + "".join(f"    {line}\n" for line in inputs)


def _run(command: str) -> list[str]:
    return [f"- run: {command}\n"] if command else []


def _first(root: Path, *names: str) -> str | None:
    return next((name for name in names if (root / name).is_file()), None)


def _toml(path: Path) -> dict[str, Any]:
    with contextlib.suppress(OSError, ValueError):
        return tomllib.loads(path.read_text("utf-8-sig"))
    return {}


def _json(path: Path) -> dict[str, Any]:
    with contextlib.suppress(OSError, ValueError, TypeError):
        return dict(json.loads(path.read_bytes()))
    return {}
