"""Reads .github/dependabot.yml, so that a first policy can let Dependabot's updates through as routine.

{package-ecosystem: gomod, directory: /tools}    gives the paths    tools/**/go.mod, tools/**/go.sum
"""

from pathlib import Path

from sessionkit.discipline.policy import Routine
from sessionkit.store.yaml_limits import Unreadable
from sessionkit.store.yaml_reader import Node, parse

# Its login on a pull request, and its email on the commits.
_DEPENDABOT = ("dependabot[bot]", "49699333+dependabot[bot]@users.noreply.github.com")
_PYTHON_FILES = (
    "pyproject.toml",
    "*requirements*.txt",
    "*requirements*.in",
    "*constraints*.txt",
    "requirements/*",
)
_FILES_OF_ECOSYSTEM = {
    "bun": ("package.json", "bun.lock"),
    "bundler": ("Gemfile", "Gemfile.lock", "gems.rb", "gems.locked", "*.gemspec", "vendor/cache/**"),
    "cargo": ("Cargo.toml", "Cargo.lock"),
    "composer": ("composer.json", "composer.lock"),
    "devcontainers": ("devcontainer.json", "devcontainer-lock.json"),
    "docker": ("*Dockerfile*", "*Containerfile*"),
    "docker-compose": ("*compose*.yml", "*compose*.yaml"),
    "dotnet-sdk": ("global.json",),
    "github-actions": (".github/workflows/*", "action.yml", "action.yaml"),
    "gomod": ("go.mod", "go.sum", "go.work", "go.work.sum", "vendor/**"),
    "gradle": (
        *("*.gradle", "*.gradle.kts", "*.versions.toml", "gradle.properties", "*gradle.lockfile"),
        *("gradle/wrapper/*", "gradlew", "gradlew.bat"),
    ),
    "helm": ("Chart.yaml", "Chart.lock", "values*.yaml"),
    "maven": ("pom.xml", ".mvn/extensions.xml"),
    "mix": ("mix.exs", "mix.lock"),
    "npm": (
        *(
            "package.json",
            "package-lock.json",
            "npm-shrinkwrap.json",
            "pnpm-lock.yaml",
            "pnpm-workspace.yaml",
        ),
        *("yarn.lock", ".yarn/cache/*", ".pnp.cjs", ".pnp.loader.mjs"),
    ),
    "nuget": (
        "*.csproj",
        "Directory.Packages.props",
        "packages.lock.json",
        "packages.config",
        "dotnet-tools.json",
    ),
    "pip": (*_PYTHON_FILES, "setup.py", "setup.cfg", "Pipfile", "Pipfile.lock", "poetry.lock", "pdm.lock"),
    "pre-commit": (".pre-commit-config.yaml",),
    "pub": ("pubspec.yaml", "pubspec.lock"),
    "rust-toolchain": ("rust-toolchain", "rust-toolchain.toml"),
    "swift": ("Package.swift", "Package.resolved"),
    "terraform": ("*.tf", ".terraform.lock.hcl"),
    "uv": (*_PYTHON_FILES, "uv.lock"),
}


def dependabot_routine(root: Path) -> Routine | None:
    """Return a policy's `routine` entry for the files that Dependabot updates in the work tree at `root`.

    Returns None if its settings are absent or unreadable, or name no ecosystem that is known here.
    """
    files = [root / ".github" / name for name in ("dependabot.yml", "dependabot.yaml")]
    try:
        documents = [parse(file.read_bytes()).root for file in files if file.is_file()]
    except Unreadable:
        return None
    patterns = []
    for document in documents:
        for update in _values_of(document, "updates"):
            patterns += _path_patterns(update)
    if not patterns:
        return None
    return Routine(_DEPENDABOT, tuple(dict.fromkeys(patterns)))


def _path_patterns(update: Node) -> list[str]:
    """Return patterns for the manifests and lock files that one item of `updates` covers."""
    directories = _values_of(update, "directory") + _values_of(update, "directories")
    folders = [str(directory.value).removeprefix("./").strip("/") for directory in directories]
    # A workspace's members have manifests of their own, so a file's name counts at any depth.
    prefixes = [f"{folder}/**/" if folder else "" for folder in folders] or [""]
    file_names: list[str] = []
    for ecosystem in _values_of(update, "package-ecosystem"):
        file_names += _FILES_OF_ECOSYSTEM.get(str(ecosystem.value), ())
    return [prefix + file_name for file_name in file_names for prefix in prefixes]


def _values_of(mapping: Node, key: str) -> list[Node]:
    """Return the items of the list under the key, or its one value. There are none if it is no mapping."""
    if not isinstance(mapping.value, dict) or key not in mapping.value:
        return []
    node = mapping.value[key]
    return node.value if isinstance(node.value, list) else [node]
