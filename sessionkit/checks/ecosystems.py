"""This module says how a project of each ecosystem is tested, going by the files in its folder.

Each function in `ECOSYSTEMS` returns the folder's commands by their kind, and nothing if it holds no such
project. `suites` decides which folders to ask about.
"""

import json
import os
import re
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, NamedTuple

Kind = Literal["tests", "build", "lint"]
Commands = dict[Kind, str]

PYTHON_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini", "manage.py")
_PYTHON_TEST = r"(^|/)(test_[^/]*|[^/]*_test)\.py$"
_NODE_LOCK_FILES = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
_EDITS_OR_WAITS = r"--fix\b|--write\b|--watch\b"  # Such a script is no check.


class Folder(NamedTuple):
    """A folder of the repository at `root`. `name` is empty for its top, and `files` are from the folder."""

    root: Path
    name: str
    files: frozenset[str]

    def has(self, *names: str) -> bool:
        return not self.files.isdisjoint(names)

    def matching(self, pattern: str) -> list[str]:
        return sorted(path for path in self.files if re.search(pattern, path))

    def text(self, *names: str) -> str:
        """Return the texts of those of these files that exist."""
        paths = (self.root / self.name / name for name in names)
        return "\n".join(path.read_text("utf-8-sig", "replace") for path in paths if path.is_file())

    def data(self, name: str) -> dict[str, Any]:
        """Return the object in a JSON file, which is empty if there is none."""
        try:
            return dict(json.loads((self.root / self.name / name).read_bytes()))
        except (OSError, ValueError, TypeError):
            return {}

    def nearest(self, name: str) -> str | None:
        """Return the way to a file that this folder or the repository's top has, or None if neither does."""
        here = self.root / self.name
        found = (path for path in (here / name, self.root / name) if path.exists())
        return next((Path(os.path.relpath(path, here)).as_posix() for path in found), None)


def python_prefix(folder: Folder) -> str:
    """Return what goes before a Python tool, so that it runs in the project's own environment."""
    for manager in ("uv", "poetry", "pdm"):
        if folder.nearest(f"{manager}.lock") and folder.has("pyproject.toml", f"{manager}.lock"):
            return f"{manager} run "
    if folder.has("Pipfile.lock"):
        return "pipenv run "
    # The command names the environment itself, because an editor pushes with none active.
    for venv in (".venv", "venv"):
        if python := folder.nearest(f"{venv}/bin/python"):
            return f'PATH="$PWD/{python.removesuffix("/python")}:$PATH" '
        if folder.nearest(f"{venv}/Scripts/python.exe"):
            return f'PATH="$PWD/{venv}/Scripts:$PWD/{venv}/bin:$PATH" '
    return ""


def _python(folder: Folder) -> Commands:
    prefix, tests = python_prefix(folder), folder.matching(_PYTHON_TEST)
    python = "python" if prefix or shutil.which("python") else "python3"
    settings = folder.text(*PYTHON_MANIFESTS, *folder.matching(r"^requirements.*\.txt$"))
    if folder.has("manage.py") and "pytest" not in settings and folder.matching(r"(^|/)test[^/]*\.py$"):
        return {"tests": f"{prefix}{python} manage.py test"}
    if not tests:
        return {}
    return {"tests": f"{prefix}pytest" if prefix.endswith("run ") else f"{prefix}{python} -m pytest"}


def _node(folder: Folder) -> Commands:
    package = folder.data("package.json")
    given = package.get("scripts")
    scripts = {
        name: script
        for name, script in (given if isinstance(given, dict) else {}).items()
        if isinstance(script, str) and script.strip() and "no test specified" not in script
    }
    manager = next((name for lock, name in _NODE_LOCK_FILES.items() if folder.nearest(lock)), "npm")
    before_tests = f"{scripts.get('pretest', '')} {scripts.get('test', '')}"

    def own_step(*names: str) -> str | None:
        """Return the command for the first of these scripts, unless the tests run that anyway."""
        name = next((name for name in names if name in scripts), None)
        is_fit = name and not re.search(_EDITS_OR_WAITS, scripts[name]) and name not in before_tests.split()
        return f"{manager} run {name}" if is_fit else None

    commands: Commands = {}
    build, lint = own_step("build"), own_step("lint:check", "lint", "check", "typecheck")
    if "test" in scripts:
        tests = "bun run test" if manager == "bun" else f"{manager} test"
        commands["tests"] = f"{build} && {tests}" if build else tests  # The tests may use what is built.
    elif build and not package.get("workspaces") and not folder.has("pnpm-workspace.yaml"):
        commands["build"] = build
    return commands | ({"lint": lint} if lint else {})


def _rust(folder: Folder) -> Commands:
    return {"tests": "cargo test --workspace" if "[workspace" in folder.text("Cargo.toml") else "cargo test"}


def _go(folder: Folder) -> Commands:
    if folder.has("go.work"):  # `./...` stops at a module's edge.
        return {"tests": "go list -f '{{.Dir}}/...' -m | xargs go test"}
    return {"tests": "go test ./..."}


def _maven(folder: Folder) -> Commands:
    return {"tests": f"{'./mvnw' if folder.has('mvnw') else 'mvn'} --batch-mode test"}


def _gradle(folder: Folder) -> Commands:
    return {"tests": "./gradlew test" if folder.has("gradlew") else "gradle test"}


def _ruby(folder: Folder) -> Commands:
    prefix, rakefile = "bundle exec " if folder.has("Gemfile") else "", folder.text("Rakefile")
    if folder.matching(r"^spec/.*_spec\.rb$"):
        return {"tests": f"{prefix}rspec"}
    if folder.has("bin/rails"):
        return {"tests": "bin/rails test"}
    if re.search(r"TestTask|task\W+test\b", rakefile):
        return {"tests": f"{prefix}rake test"}
    return {}


def _php(folder: Folder) -> Commands:
    scripts = folder.data("composer.json").get("scripts")
    named = scripts if isinstance(scripts, dict) else {}
    commands: Commands = {"lint": "composer lint"} if "lint" in named else {}
    if "test" in named:
        commands["tests"] = "composer test"
    elif folder.matching(r"^phpunit(\.dist)?\.xml(\.dist)?$"):
        commands["tests"] = "vendor/bin/pest" if folder.has("tests/Pest.php") else "vendor/bin/phpunit"
    return commands


def _dart(folder: Folder) -> Commands:
    program = "flutter" if "sdk: flutter" in folder.text("pubspec.yaml") else "dart"
    return {"tests": f"{program} test"} if folder.matching(r"^test/.*_test\.dart$") else {}


def _dotnet(folder: Folder) -> Commands:
    solutions = folder.matching(r"^[^/ ]*\.slnx?$")
    return {"tests": f"dotnet test {solutions[0]}" if solutions else "dotnet test"}


def _terraform(folder: Folder) -> Commands:
    prepare = "terraform init -backend=false -input=false"
    if folder.matching(r"\.tftest\.hcl$"):
        return {"tests": f"{prepare} && terraform test"}
    return {"lint": f"{prepare} && terraform validate"}


def by_make(folder: Folder) -> Commands:
    """Return the Makefile's targets for tests and lint."""
    # `test := 1` is a variable, and no target.
    targets = re.findall(r"(?m)^([\w-]+)\s*:(?!=)", folder.text("GNUmakefile", "Makefile", "makefile"))
    commands: Commands = {"lint": "make lint"} if "lint" in targets else {}
    if tests := next((target for target in ("test", "tests", "check") if target in targets), None):
        commands["tests"] = f"make {tests}"
    return commands


class Ecosystem(NamedTuple):
    manifest: str  # A regular expression for the name of a file that marks a project's folder.
    commands_in: Callable[[Folder], Commands]


ECOSYSTEMS = {
    "python": Ecosystem("|".join(map(re.escape, PYTHON_MANIFESTS)), _python),
    "node": Ecosystem(r"package\.json", _node),
    "rust": Ecosystem(r"Cargo\.toml", _rust),
    "go": Ecosystem(r"go\.(mod|work)", _go),
    "maven": Ecosystem(r"pom\.xml", _maven),
    "gradle": Ecosystem(r"(build|settings)\.gradle(\.kts)?", _gradle),
    "ruby": Ecosystem(r"Gemfile|Rakefile|\.rspec|.*\.gemspec", _ruby),
    "php": Ecosystem(r"composer\.json", _php),
    "elixir": Ecosystem(r"mix\.exs", lambda _: {"tests": "mix test"}),
    "dart": Ecosystem(r"pubspec\.yaml", _dart),
    "swift": Ecosystem(r"Package\.swift", lambda _: {"tests": "swift test"}),
    "dotnet": Ecosystem(r".*\.slnx?|.*[Tt]est.*\.(cs|fs|vb)proj", _dotnet),
    "terraform": Ecosystem(r"main\.tf", _terraform),
}
