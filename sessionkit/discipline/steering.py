"""This module recognises the files that steer tests, builds, agents or the gate.

Such a file is never mere prose, so a broad pattern in the policy does not exempt it from validation.
"""

import re

from sessionkit.discipline.layout import HOME
from sessionkit.discipline.patterns import fixed_part, is_named_by, matches

# A forge runs what is here, and that includes the workflows and the Action which call the gate.
WORKFLOWS = (
    *(f".{forge}/{kind}/" for forge in ("github", "gitea", "forgejo") for kind in ("workflows", "actions")),
    ".gitlab-ci.yml",
)

# Each of these is a regular expression for the whole name of a file, in any folder.
_TEST_SETTINGS = (
    r"conftest\.py|\.?pytest\.(ini|toml)|tox\.(ini|toml)|noxfile\.py|\.coveragerc|(site|user)customize\.py"
    r"|\.mocharc\.\w+|\.nycrc(\.\w+)?|\.rspec|phpunit\.xml(\.dist)?|\.?(ruff|mypy)\.(toml|ini)"
)
_BUILD_SETTINGS = (
    r"conf\.py|setup\.(py|cfg)|pyproject\.toml|.*(requirements|constraints).*\.(txt|in)|Pipfile|.*\.lock"
    r"|package(-lock)?\.json|pnpm-.*\.yaml|\.(npm|yarn|babel)rc(\.\w+)?|tsconfig.*\.json"
    r"|.*\.(config|workspace)\.[cm]?[jt]s|(GNUm|M|m)akefile|[Jj]ustfile|CMakeLists\.txt|meson\.build"
    r"|Cargo\.toml|build\.rs|go\.(mod|sum|work)|pom\.xml|.*\.gradle(\.kts)?|Gemfile|Rakefile"
    r"|Dockerfile.*|Jenkinsfile|mkdocs\.ya?ml|book\.toml|\.readthedocs\.ya?ml"
)
_AGENT_INSTRUCTIONS = (
    r"(AGENTS?|CLAUDE|GEMINI|SKILL)(\.\w+)?\.md|copilot-instructions\.md|.*\.(instructions|prompt|agent)\.md"
    r"|\.(cursor|windsurf|cline)rules|\.mcp\.json"
)
_GATE_SETTINGS = r"CODEOWNERS|\.git(attributes|modules)|\.pre-commit-config\.yaml|\.?lefthook.*\.ya?ml"
_FOLDERS = r"\.(claude|codex|cursor|gemini|agents|windsurf|clinerules|husky|circleci)|prompts"
_STEERS = (
    rf"(?s)(^|/)({_TEST_SETTINGS}|{_BUILD_SETTINGS}|{_AGENT_INSTRUCTIONS}|{_GATE_SETTINGS})$"
    rf"|(^|/)({_FOLDERS})/|^{re.escape(HOME)}/|^\.github/agents/"
    # Where file names ignore case, an agent reads these too. Further down they are usually a manual's pages.
    r"|^(?i:agents|claude|gemini)\.md$"
)
# A test runner finds and runs these wherever they are.
_FOUND_BY_A_RUNNER = r"(?s)(^|/)test_[^/]*\.py$|_test\.(py|go)$|\.(test|spec)\.[cm]?[jt]sx?$"
_SCRIPT_ENDINGS = (".sh", ".bash", ".ps1", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".go")


def is_workflow(path: str) -> bool:
    """Return whether the path is part of a forge's workflows or actions."""
    return path.startswith(WORKFLOWS)


def steers(path: str) -> bool:
    """Return whether the path's name shows that a test runner, a build, an agent or a hook obeys it."""
    return re.search(_STEERS, path) is not None


def is_run_as_a_test(path: str) -> bool:
    """Return whether a test runner would find and run the file by its name, in any folder."""
    return re.search(_FOUND_BY_A_RUNNER, path) is not None


def is_script_of(commands: list[str], path: str) -> bool:
    """Return whether one of the commands runs the file. A linter that is given README.md only reads it."""
    if path.endswith(_SCRIPT_ENDINGS):
        return is_named_by(commands, path)
    as_a_program = rf"(^|[;&|\n]|\b(ba)?sh )\s*(\./)?{re.escape(path)}($|[\s;&|])"
    return any(path in command and re.search(as_a_program, command) for command in commands)


def names_the_file(patterns: tuple[str, ...], path: str) -> bool:
    """Return whether a pattern spells out the file's name, as `docs/conf.py` does and `docs/**` does not."""
    name = path.rpartition("/")[2]
    return any(
        fixed_part(pattern.rpartition("/")[2]) == name and matches((pattern,), path) for pattern in patterns
    )


def names_the_workflow(patterns: tuple[str, ...], path: str) -> bool:
    """Return whether a pattern spells out the workflow's name, or the folder that workflows are in."""
    narrow = tuple(pattern for pattern in patterns if is_workflow(f"{fixed_part(pattern)}/"))
    return names_the_file(patterns, path) or matches(narrow, path)
