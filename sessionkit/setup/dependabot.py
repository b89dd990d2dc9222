"""The routine changes that a repository's dependabot.yml announces."""

from collections.abc import Iterator
from pathlib import Path

from sessionkit.discipline.policy import Routine
from sessionkit.store.yaml_limits import Unreadable
from sessionkit.store.yaml_reader import Node, parse

# Its login on a pull request, and its email on the commits.
_DEPENDABOT = ("dependabot[bot]", "49699333+dependabot[bot]@users.noreply.github.com")
_PYTHON = ("pyproject.toml", "*requirements*.txt", "*requirements*.in", "requirements/*")
_FILES = {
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
    "pip": (*_PYTHON, "setup.py", "setup.cfg", "Pipfile", "Pipfile.lock", "poetry.lock"),
    "pre-commit": (".pre-commit-config.yaml",),
    "pub": ("pubspec.yaml", "pubspec.lock"),
    "swift": ("Package.swift", "Package.resolved"),
    "terraform": ("*.tf", ".terraform.lock.hcl"),
    "uv": (*_PYTHON, "uv.lock"),
}


def dependabot_routine(root: Path) -> tuple[Routine, ...]:
    """Nothing, for a file that is absent or that Dependabot could not read either."""
    files = [root / ".github" / name for name in ("dependabot.yml", "dependabot.yaml")]
    try:
        trees = [parse(file.read_bytes()).root for file in files if file.is_file()]
    except Unreadable:
        return ()
    updates = (update for tree in trees for update in _under(tree, "updates"))
    paths = tuple(dict.fromkeys(path for update in updates for path in _paths(update)))
    return (Routine(_DEPENDABOT, paths),) if paths else ()


def _paths(update: Node) -> Iterator[str]:
    folders = [
        str(node.value).removeprefix("./").strip("/")
        for key in ("directory", "directories")
        for node in _under(update, key)
    ]
    for ecosystem in _under(update, "package-ecosystem"):
        for name in _FILES.get(str(ecosystem.value), ()):
            # A workspace's members have manifests of their own, so a name counts at any depth.
            yield from (f"{folder}/**/{name}" if folder else name for folder in folders or [""])


def _under(node: Node, key: str) -> list[Node]:
    found = node.value.get(key) if isinstance(node.value, dict) else None
    if found is None:
        return []
    return found.value if isinstance(found.value, list) else [found]
