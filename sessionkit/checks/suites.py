"""Guesses from a project's files the commands that run its tests. `init` and `prove` use them."""

import json
import re
import shutil
from pathlib import Path

_NODE_RUNNER_BY_LOCK_FILE = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun run",
    "bun.lockb": "bun run",
}
_GRADLE_FILES = {"build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"}
_PYTHON_TEST_FILE = re.compile(r"(^|/)(test_[^/]*|[^/]*_test)\.py$")


def find_suites(root: Path, files: set[str]) -> dict[str, str]:
    """Return the shell command for each test suite that the project seems to have: {"go": "go test ./..."}.

    `files` are the paths in the work tree at `root`. A Makefile counts only if no other suite is found.
    """
    commands = {
        "python": _python_command(root, files),
        "node": _node_command(root, files),
        "rust": _rust_command(root, files),
        "go": _go_command(files),
        "maven": _maven_command(files),
        "gradle": _gradle_command(files),
    }
    if not any(commands.values()):
        commands["make"] = _make_command(root)
    return {name: command for name, command in commands.items() if command}


def _python_command(root: Path, files: set[str]) -> str | None:
    if not _has_python_suite(root, files):
        return None
    for manager in ("uv", "poetry", "pdm"):
        if f"{manager}.lock" in files:
            return f"{manager} run pytest"
    # The command names the environment itself, because an editor pushes with none active.
    for venv in (".venv", "venv"):
        if (root / venv / "bin/python").exists():
            return f'PATH="$PWD/{venv}/bin:$PATH" python -m pytest'
        if (root / venv / "Scripts/python.exe").exists():
            return f'PATH="$PWD/{venv}/Scripts:$PWD/{venv}/bin:$PATH" python -m pytest'
    python = "python" if shutil.which("python") else "python3"
    return f"{python} -m pytest"


def _has_python_suite(root: Path, files: set[str]) -> bool:
    if not any(_PYTHON_TEST_FILE.search(path) for path in files):
        return False  # pytest fails when it finds no tests.
    if files & {"pyproject.toml", "setup.py", "pytest.ini"}:
        return True
    if any("pytest" in _read(root / name) for name in ("pyproject.toml", "setup.cfg", "tox.ini")):
        return True
    # In a project of another language, a file such as scripts/test_data.py is unlikely to be a test.
    return not files & {"package.json", "Cargo.toml", "go.mod"}


def _node_command(root: Path, files: set[str]) -> str | None:
    if not _has_test_script(root / "package.json"):
        return None
    for lock_file, runner in _NODE_RUNNER_BY_LOCK_FILE.items():
        if lock_file in files:
            return f"{runner} test"
    return "npm test"


def _has_test_script(package_json: Path) -> bool:
    try:
        script = json.loads(package_json.read_bytes())["scripts"]["test"]
    except (OSError, ValueError, LookupError, TypeError):
        return False
    if not isinstance(script, str) or not script.strip():
        return False
    return "no test specified" not in script  # That is the placeholder which `npm init` writes.


def _rust_command(root: Path, files: set[str]) -> str | None:
    if "Cargo.toml" not in files:
        return None
    return "cargo test --workspace" if "[workspace" in _read(root / "Cargo.toml") else "cargo test"


def _go_command(files: set[str]) -> str | None:
    if "go.work" in files:  # `./...` stops at a module's edge.
        return "go list -f '{{.Dir}}/...' -m | xargs go test"
    return "go test ./..." if "go.mod" in files else None


def _maven_command(files: set[str]) -> str | None:
    if "pom.xml" not in files:
        return None
    return "./mvnw --batch-mode test" if "mvnw" in files else "mvn --batch-mode test"


def _gradle_command(files: set[str]) -> str | None:
    if not files & _GRADLE_FILES:
        return None
    return "./gradlew test" if "gradlew" in files else "gradle test"


def _make_command(root: Path) -> str | None:
    makefiles = "\n".join(_read(root / name) for name in ("GNUmakefile", "Makefile", "makefile"))
    for target in ("test", "check"):
        if re.search(rf"(?m)^{target}\s*:(?!=)", makefiles):  # `test := 1` is a variable, not a target.
            return f"make {target}"
    return None


def _read(path: Path) -> str:
    return path.read_text("utf-8-sig", "replace") if path.is_file() else ""
