"""A first policy that fits the repository, and its text."""

import json
import math
import re
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from sessionkit.discipline.policy import Checker, FreshContext, Policy, Routine
from sessionkit.git.history import landed_sizes, latest_authors
from sessionkit.git.repository import Repository
from sessionkit.git.work_tree import present_files
from sessionkit.store.branches import Branches
from sessionkit.store.yaml_limits import Unreadable
from sessionkit.store.yaml_reader import Node, parse
from sessionkit.store.yaml_writer import scalar

_SMALL_CHANGE = 30
_RECENT_COMMITS = 200
_FEWEST_CHANGES = 10
_NOT_A_PERSON = re.compile(r"\[bot\]|(^|[-_. <])bot\b|^(action|noreply|no-reply)@", re.IGNORECASE)
_NODE_RUNNERS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun run", "bun.lockb": "bun run"}
_USUAL_DOCUMENT = re.compile(
    r"(README|CHANGELOG|CHANGES|HISTORY|NEWS|CONTRIBUTING|AUTHORS|CODE_OF_CONDUCT)(\.(md|rst|adoc|txt))?",
    re.IGNORECASE,
)
_TEXT_AND_PICTURES = (".md", ".rst", ".adoc", ".txt", ".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg")
_PYTEST_SETTINGS = ("pyproject.toml", "setup.cfg", "tox.ini")
_MODELINE = "# yaml-language-server: $schema=schemas/policy.schema"
# Its login on a pull request, and its email on the commits.
_DEPENDABOT = ("dependabot[bot]", "49699333+dependabot[bot]@users.noreply.github.com")
_PYTHON_FILES = ("pyproject.toml", "*requirements*.txt", "*requirements*.in", "requirements/*")
_FILES_OF_ECOSYSTEM = {
    "bun": ("package.json", "bun.lock"),
    "bundler": ("Gemfile", "Gemfile.lock", "*.gemspec"),
    "cargo": ("Cargo.toml", "Cargo.lock"),
    "composer": ("composer.json", "composer.lock"),
    "devcontainers": ("devcontainer.json", "devcontainer-lock.json"),
    "docker": ("*Dockerfile*",),
    "docker-compose": ("*compose*.yml", "*compose*.yaml"),
    "github-actions": (".github/workflows/*", "action.yml", "action.yaml"),
    "gomod": ("go.mod", "go.sum"),
    "gradle": ("*.gradle", "*.gradle.kts", "libs.versions.toml"),
    "maven": ("pom.xml",),
    "mix": ("mix.exs", "mix.lock"),
    "npm": ("package.json", "package-lock.json", "yarn.lock", "pnpm-lock.yaml"),
    "nuget": ("*.csproj", "Directory.Packages.props", "packages.lock.json"),
    "pip": (*_PYTHON_FILES, "setup.py", "setup.cfg", "Pipfile", "Pipfile.lock", "poetry.lock"),
    "pre-commit": (".pre-commit-config.yaml",),
    "pub": ("pubspec.yaml", "pubspec.lock"),
    "swift": ("Package.swift", "Package.resolved"),
    "terraform": ("*.tf", ".terraform.lock.hcl"),
    "uv": (*_PYTHON_FILES, "uv.lock"),
}


def propose(
    repo: Repository, branch: str, operators: Iterable[str], sizes: list[int], *, is_team: bool
) -> Policy:
    root = Path(repo.root)
    files = set(present_files(repo))
    suites = dict(_suites(root, files)) or dict(_make(root))
    return Policy(
        format=2,
        protect=(branch,),
        wip=("*",),
        exempt=tuple(_docs(files)),
        checkers=tuple(
            Checker(f"{name}-tests" if len(suites) > 1 else "tests", run, when=("merge",))
            for name, run in suites.items()
        ),
        small_change=math.ceil(sizes[math.ceil(len(sizes) * 4 / 5) - 1] / 10) * 10
        if sizes
        else _SMALL_CHANGE,
        fresh_context=FreshContext("person" if is_team else "session"),
        operators=tuple(dict.fromkeys(operators)),
        routine=_dependabot_routine(root),
    )


def recent_authors(repo: Repository) -> list[str]:
    """One email for each person, the latest first. Commits that share a name or an email are one person's."""
    people, seen = [], set[str]()
    for author in latest_authors(repo, _RECENT_COMMITS):
        email, name = map(str.casefold, author)
        if not seen & {email, name} and not any(map(_NOT_A_PERSON.search, (email, name))):
            people.append(email)
        seen |= {email, name}
    return people


def recent_sizes(repo: Repository) -> list[int]:
    """The governed lines of each change that people lately landed, smallest first. Too few tell nothing."""
    branches, exempt = Branches(repo), tuple(_docs(set(present_files(repo))))
    tip = branches.tip(branches.default)
    sizes = [
        sum(lines for path, lines in files.items() if Policy(exempt=exempt).governs(path))
        for author, files in (landed_sizes(repo, tip, _RECENT_COMMITS) if tip else ())
        if not _NOT_A_PERSON.search(author)
    ]
    sizes = sorted(filter(None, sizes))
    return sizes if len(sizes) >= _FEWEST_CHANGES else []


def policy_text(policy: Policy) -> str:
    """In a form that yamllint and prettier leave alone."""
    lines = [
        _MODELINE,
        "---",
        f"format: {policy.format}",
        "",
        "# warn reports the same problems and blocks nobody.",
        f"enforce: {policy.enforce}",
        "",
        "# Only validated work reaches these branches.",
        *_listed("protect", policy.protect),
        "",
        "# Unfinished work may be pushed to these, unless they are protected.",
        *_listed("wip", policy.wip),
        "",
        "# These files need no stream and run no checker.",
        *_listed("exempt", policy.exempt),
        "",
        "# Commands that all work keeps green. Give a quick one `when: [push, merge]`.",
        *_checkers(policy.checkers),
        "",
        "# A change of at most this many lines needs no plan.",
        f"small_change: {policy.small_change}",
        "",
        "# person: nobody validates their own work. session: they may, if they say so.",
        "fresh_context:",
        f"  validator: {policy.fresh_context.validator}",
        "",
        "# Who may override the gate in an emergency.",
        *_listed("operators", policy.operators),
    ]
    if policy.forge.reviews:
        lines += [
            "",
            "# A pull request is the claims, and an approval is the validation.",
            "forge:",
            "  reviews: true",
        ]
    if policy.routine:
        lines += ["", "# These changes need green checkers and no stream.", "routine:"]
    for routine in policy.routine:
        first, *rest = [*_listed("by", routine.by), *_listed("paths", routine.paths)]
        lines += [f"  - {first}", *(f"    {line}" for line in rest)]
    return "\n".join([*lines, ""])


def _listed(key: str, values: tuple[str, ...]) -> list[str]:
    short = f"{key}: [{', '.join(scalar(value, in_brackets=True) for value in values)}]"
    return [short] if len(short) <= 76 else [f"{key}:", *(f"  - {scalar(value)}" for value in values)]


def _checkers(checkers: tuple[Checker, ...]) -> Iterator[str]:
    if not checkers:
        yield "# For example: [{name: tests, run: make test, when: [merge]}]"
    yield "checkers:" if checkers else "checkers: []"
    for checker in checkers:
        yield f"  - name: {checker.name}"
        yield f"    run: {scalar(checker.run)}"
        yield f"    when: [{', '.join(checker.when)}]"


def _docs(files: set[str]) -> Iterator[str]:
    """Yield patterns for what people only read: the usual documents, and text and pictures in the manual."""
    yield from (f"/{path}" for path in sorted(files) if _USUAL_DOCUMENT.fullmatch(path))
    for folder in ("docs", "doc"):
        endings = {Path(path).suffix for path in files if path.startswith(f"{folder}/")}
        yield from (f"{folder}/**/*{ending}" for ending in _TEXT_AND_PICTURES if ending in endings)


def _suites(root: Path, files: set[str]) -> Iterator[tuple[str, str]]:
    if python := _python(root, files):
        yield "python", python
    if _has_test_script(root / "package.json"):
        yield "node", f"{next((run for lock, run in _NODE_RUNNERS.items() if lock in files), 'npm')} test"
    if "Cargo.toml" in files:
        yield "rust", "cargo test --workspace" if "[workspace" in _text(root / "Cargo.toml") else "cargo test"
    if "go.work" in files:  # `./...` stops at a module's edge.
        yield "go", "go list -f '{{.Dir}}/...' -m | xargs go test"
    elif "go.mod" in files:
        yield "go", "go test ./..."
    if "pom.xml" in files:
        yield "maven", f"{'./mvnw' if 'mvnw' in files else 'mvn'} --batch-mode test"
    if files & {f"{name}.gradle{kind}" for name in ("build", "settings") for kind in ("", ".kts")}:
        yield "gradle", f"{'./gradlew' if 'gradlew' in files else 'gradle'} test"


def _python(root: Path, files: set[str]) -> str | None:
    """None without a test file: pytest fails when it finds no tests."""
    tests = [path for path in files if re.search(r"(^|/)(test_[^/]*|[^/]*_test)\.py$", path)]
    is_set_up = "pytest.ini" in files or any("pytest" in _text(root / name) for name in _PYTEST_SETTINGS)
    is_other = files & {"package.json", "Cargo.toml", "go.mod"} and not files & {"pyproject.toml", "setup.py"}
    if not tests or (is_other and not is_set_up):
        return None
    if manager := next((name for name in ("uv", "poetry", "pdm") if f"{name}.lock" in files), None):
        return f"{manager} run pytest"
    # An editor pushes with no environment active.
    for venv in (".venv", "venv"):
        if (root / venv / "bin/python").exists():
            return f'PATH="$PWD/{venv}/bin:$PATH" python -m pytest'
        if (root / venv / "Scripts/python.exe").exists():
            return f'PATH="$PWD/{venv}/Scripts:$PWD/{venv}/bin:$PATH" python -m pytest'
    return f"{'python' if shutil.which('python') else 'python3'} -m pytest"


def _has_test_script(manifest: Path) -> bool:
    try:
        script = json.loads(manifest.read_bytes())["scripts"]["test"]
    except (OSError, ValueError, LookupError, TypeError):
        return False
    return isinstance(script, str) and bool(script.strip()) and "no test specified" not in script


def _make(root: Path) -> Iterator[tuple[str, str]]:
    rules = "\n".join(_text(root / name) for name in ("GNUmakefile", "Makefile", "makefile"))
    for target in ("test", "check"):
        if re.search(rf"(?m)^{target}\s*:(?!=)", rules):
            yield "make", f"make {target}"
            return


def _text(path: Path) -> str:
    return path.read_text("utf-8-sig", "replace") if path.is_file() else ""


def _dependabot_routine(root: Path) -> tuple[Routine, ...]:
    """Nothing, for a file that is absent or that Dependabot could not read either."""
    files = [root / ".github" / name for name in ("dependabot.yml", "dependabot.yaml")]
    try:
        trees = [parse(file.read_bytes()).root for file in files if file.is_file()]
    except Unreadable:
        return ()
    updates = (update for tree in trees for update in _under(tree, "updates"))
    paths = tuple(dict.fromkeys(path for update in updates for path in _updated_paths(update)))
    return (Routine(_DEPENDABOT, paths),) if paths else ()


def _updated_paths(update: Node) -> Iterator[str]:
    folders = [
        str(node.value).removeprefix("./").strip("/")
        for key in ("directory", "directories")
        for node in _under(update, key)
    ]
    for ecosystem in _under(update, "package-ecosystem"):
        for name in _FILES_OF_ECOSYSTEM.get(str(ecosystem.value), ()):
            # A workspace's members have manifests of their own, so a name counts at any depth.
            yield from (f"{folder}/**/{name}" if folder else name for folder in folders or [""])


def _under(node: Node, key: str) -> list[Node]:
    found = node.value.get(key) if isinstance(node.value, dict) else None
    if found is None:
        return []
    return found.value if isinstance(found.value, list) else [found]
