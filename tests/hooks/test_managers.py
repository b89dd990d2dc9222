"""Beside the real pre-commit, prek, lefthook and husky, and inside them by the snippets in examples/hooks."""

import shutil
import sys

import pytest
from ruamel.yaml import YAML

from sessionkit.git.repository import Repository
from sessionkit.hooks.routes import hooks_warning
from sessionkit.version import __version__
from tests.hooks.steps import (
    EXAMPLES,
    PROJECT,
    assert_refused,
    files_in,
    needs,
    path_without_sessionkit,
    push,
    validated,
)
from tests.team import POLICY, Clone

pytestmark = pytest.mark.usefixtures("warm_hooks")

FRAMEWORK = """\
default_install_hook_types: [pre-commit, pre-push]
repos:
  - repo: local
    hooks:
      - {name: it, id: it, language: system, entry: touch ../ran, always_run: true, stages: [pre-push],
         pass_filenames: false}
"""
LEFTHOOK = "pre-push:\n  commands:\n    theirs:\n      run: touch ../ran\n"
MANAGERS = {
    "pre-commit": ({".pre-commit-config.yaml": FRAMEWORK}, "pre-commit install"),
    "prek": ({".pre-commit-config.yaml": FRAMEWORK}, "prek install"),
    "lefthook": ({"lefthook.yml": LEFTHOOK}, "lefthook install"),
    "husky": ({".husky/pre-push": "grep -q refs/heads/main && touch ../ran\n"}, "husky"),
}


def assert_every_ref_is_judged(builder):
    builder.branch("loose", "main").edit("line 20", "loose")
    builder.git("tag", "v1")
    builder.branch("aaa", "main").commit({"docs/other.md": "Exempt.\n"})
    assert_refused(push(builder, "origin", "aaa", "loose:main"), "Push to main refused.")
    builder.git("switch", "-q", "main")
    assert_refused(push(builder, "origin", "v1"), "Push of tag v1 refused.")


def assert_commits_are_judged(builder):
    builder.write({".sessionkit/policy.yaml": "format: 1\nprotekt: [main]\n"})
    assert_refused(builder.shell("git commit -a -m Break"), "invalid-record")
    builder.git("restore", ".sessionkit")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("manager", "is_first"), [*((name, True) for name in MANAGERS), ("lefthook", False), ("husky", False)]
)
def test_init_fits_in_whichever_is_set_up_first(team, manager, is_first):
    needs(manager)
    files, set_up = MANAGERS[manager]
    builder = team.found(None, {**files, "docs/guide.md": "Exempt.\n"})
    if is_first:
        builder.paste(set_up)
    builder.paste(builder.run("init", "--format", "json").json["next"])
    builder.paste(set_up)
    assert not builder.git("status", "--porcelain")
    editor = builder.acting_as(PATH=path_without_sessionkit())
    editor.push()
    assert (team.root / "ran").exists()
    assert builder.run("doctor", "--format", "json").json["healthy"]
    assert_every_ref_is_judged(editor)
    assert_commits_are_judged(editor)
    builder.run("uninstall")
    (team.root / "ran").unlink()
    builder.edit("line 1", "retry")
    builder.push()
    assert (team.root / "ran").exists()


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("manager", MANAGERS)
def test_uninstall_leaves_a_managers_files_as_they_were(team, manager):
    needs(manager)
    files, set_up = MANAGERS[manager]
    builder = team.found(files=files)
    builder.paste(set_up)

    def state():
        folders = [files_in(builder.path / name) for name in (".git/hooks", ".husky")]
        texts = [(builder.path / name).read_text() for name in (".git/config", ".git/info/exclude")]
        return folders, texts, builder.git("status", "--porcelain", "--ignored")

    before = state()
    builder.run("install")
    assert hooks_warning(Repository(builder.path)) is None
    builder.run("uninstall")
    assert state() == before


@pytest.mark.slow
@pytest.mark.parametrize(
    ("manager", "snippets"),
    [
        ("lefthook", {"lefthook.yml": "lefthook.yml"}),
        ("husky", {".husky/pre-commit": "husky/pre-commit", ".husky/pre-push": "husky/pre-push"}),
    ],
)
def test_the_snippet_does_the_work_of_install(team, manager, snippets):
    needs(manager)
    builder = team.found(files={name: (EXAMPLES / source).read_text() for name, source in snippets.items()})
    builder.paste(MANAGERS[manager][1])
    assert_every_ref_is_judged(builder)
    assert_commits_are_judged(builder)
    assert {hook["route"] for hook in builder.run("install", "--format", "json").json["hooks"]} == {"by_hand"}


def snippet_for_a_release(team):
    """Make a tagged repository of this project, and return the example's settings with its address."""
    source = Clone(team.root / "source", "maintainer")
    shutil.copytree(PROJECT / "sessionkit", source.path / "sessionkit", ignore=lambda *_: ["__pycache__"])
    shutil.copytree(PROJECT / "schemas", source.path / "schemas")
    for name in (
        ".gitignore",
        ".pre-commit-hooks.yaml",
        "LICENSE",
        "README.md",
        "action.yml",
        "pyproject.toml",
    ):
        shutil.copy(PROJECT / name, source.path)
    source.paste(f"git init -q && git add -A && git commit -q -m Release && git tag v{__version__}")
    snippet = (EXAMPLES / "pre-commit-config.yaml").read_text()
    return snippet.replace("https://git.example.com/sessionkit.git", source.path.as_uri())


@pytest.mark.slow
def test_the_prove_hook_refuses_a_push_whose_test_only_imports(team, monkeypatch):
    needs("prek")
    config = snippet_for_a_release(team).partition("      - id:")[0]
    config += "      - {id: sessionkit-prove, args: [--run, 'PYTHONPATH=. python tests/test_up.py']}\n"
    builder = team.found(None, {".pre-commit-config.yaml": config, ".gitignore": "__pycache__\n"})
    monkeypatch.setenv("UV_PYTHON", sys.executable)
    builder.paste("prek install")
    code, test = "def up(n):\n    return n + 1\n", "from up import up\n"
    builder.branch("up").commit({"up.py": code, "tests/test_up.py": test})
    refused = push(builder)
    assert refused.status == 1 and "Not earned" in refused.text
    builder.commit({"tests/test_up.py": f"{test}assert up(1) == 2\n"})
    passed = push(builder)
    assert passed.status == 0 and "Earned" in passed.text


@pytest.mark.slow
@pytest.mark.parametrize("manager", ["pre-commit", "prek"])
def test_the_hook_ids_installed_from_a_git_url(team, monkeypatch, manager):
    needs(manager)
    config = snippet_for_a_release(team)
    seen = team.root / "python"
    checker = f"checkers:\n  - name: which\n    run: python -c 'import sys; print(sys.prefix)' > {seen}\n"
    builder = team.found(POLICY + checker, {".pre-commit-config.yaml": config})
    monkeypatch.setenv("UV_PYTHON", sys.executable)
    monkeypatch.setenv("PIP_COMPILE", "false")  # Most of what pip installs is never loaded.
    builder.paste(f"{manager} install")

    assert_commits_are_judged(builder)
    builder.branch("work").edit("line 1", "retry")
    assert_refused(push(builder))
    builder.run("claim", "Retries a failed upload once.")
    assert "Judged only refs/heads/work." in push(builder).text
    assert seen.read_text().strip() == sys.prefix
    builder.commit({"docs/guide.md": "Exempt.\n"})
    assert_refused(push(builder, "origin", "HEAD:main"), "unfinished-stream")
    builder.acting_as("reviewer").run("accept", "Read the change and tried a failed upload.")
    builder.push("origin", "HEAD:main")

    builder.git("switch", "-q", "main")
    builder.pull()
    checks = builder.run("doctor", "--format", "json").json["checks"]
    builder.paste(next(check["fix"] for check in checks if check["name"] == "pre-push"))
    assert_every_ref_is_judged(builder)

    builder.paste(f"{manager} run --all-files")
    builder.write({".sessionkit/policy.yaml": "format: 1\nprotekt: [main]\n"})
    assert_refused(builder.shell(f"{manager} run --all-files"), "invalid-record")


@pytest.mark.slow
@pytest.mark.parametrize("project", ["remote", "fork"])
def test_the_gitlab_job_gates_a_merge_request(team, project):
    builder = team.found().branch("work")
    job = YAML(typ="safe").load(EXAMPLES / "gitlab-ci.yml")["sessionkit"]
    url = (team.root / f"{project}.git").as_uri()
    if project == "fork":
        builder.git("clone", "-q", "--bare", str(team.remote), str(team.root / "fork.git"))
        builder.branch("lax").commit({".sessionkit/policy.yaml": "format: 1\nexempt: ['**']\n"})
        builder.push(url, "lax:main")
        builder.git("switch", "-q", "work")
    env = {"CI_PROJECT_PATH": project, "CI_MERGE_REQUEST_PROJECT_PATH": "remote", "tools": sys.prefix}

    def pipeline(name):
        builder.push(url, "work")
        builder.git("clone", "-q", "--single-branch", "-b", "work", url, str(team.root / name))
        runner = Clone(
            team.root / name, name, {"CI": "true", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main", **env}
        )
        runner.git("switch", "-q", "--detach")
        return runner.shell(["sh", "-ec", "\n".join(job["script"])])

    builder.edit("line 1", "retry")
    assert_refused(pipeline("first"))
    validated(builder)
    assert pipeline("second").status == 0
