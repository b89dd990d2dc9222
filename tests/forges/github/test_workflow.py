import json
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.policy import Checker, ForgePolicy, Policy
from sessionkit.forges import results
from sessionkit.forges.github.source import published_action, vendored_in
from sessionkit.forges.github.workflow import (
    workflow_texts,
    workflows_in,
    write_workflows,
)
from sessionkit.git.repository import Repository
from sessionkit.store.schemas import schema_names
from tests.forges.sites import POLICY
from tests.team import Clone

PROJECT = Path(__file__).parents[3]
VENDORED = vendored_in(".github")
COMMANDS, WITNESS, JUDGE = WORKFLOWS = workflows_in(".github")
COMMIT = "1234567890" * 4
PYTEST = Policy(checkers=(Checker("tests", "python -m pytest"),))
REVIEWS = Policy(forge=ForgePolicy(reviews=True))
PYPROJECT = '[project]\nrequires-python = ">=3.9"\n[project.optional-dependencies]\ntest = []\ngpu = []\n'
SETUPS = {
    "nothing": ({}, Policy(), []),
    "pip": (
        {"pyproject.toml": PYPROJECT},
        PYTEST,
        ["actions/setup-python", 'python -m pip install -e ".[test]" pytest'],
    ),
    "requirements": (
        {"requirements.txt": "", "pyproject.toml": "not toml"},
        PYTEST,
        ["actions/setup-python", "python -m pip install -r requirements.txt pytest"],
    ),
    "groups": (
        {"pyproject.toml": "[dependency-groups]\ndev = []\n"},
        Policy(),
        ["actions/setup-python", "python -m pip install --upgrade pip", "python -m pip install --group dev"],
    ),
    "uv": (
        {"pyproject.toml": PYPROJECT},
        Policy(checkers=(Checker("tests", "uv run pytest"),), setup="uv sync"),
        ["actions/setup-python", "pipx install uv"],
    ),
    "poetry": (
        {"pyproject.toml": PYPROJECT},
        Policy(checkers=(Checker("tests", "poetry run pytest"),)),
        ["actions/setup-python", "pipx install poetry", "poetry install --extras test"],
    ),
    "npm": ({"package.json": "{}", "package-lock.json": "{}"}, Policy(), ["actions/setup-node", "npm ci"]),
    "npm with setup": (
        {"package.json": "{}", ".nvmrc": "22"},
        Policy(setup="npm ci"),
        ["actions/setup-node"],
    ),
    "pnpm": (
        {"package.json": "{}", "pnpm-lock.yaml": ""},
        Policy(),
        ["actions/setup-node", "npm install --global pnpm", "pnpm install --frozen-lockfile"],
    ),
    "go": (
        {"go.mod": "", ".gitmodules": "", ".gitattributes": "* filter=lfs"},
        Policy(),
        ["actions/setup-go"],
    ),
}


@pytest.fixture
def project(tmp_path):
    clone = Clone(tmp_path, "builder")
    clone.git("init", "-q")
    return clone


def written(project, policy=PYTEST, action=None):
    return write_workflows(Repository(str(project.path)), policy, action)


def parsed(text):
    return YAML(typ="safe").load(text)


def steps_of(project):
    steps = parsed(project.path / COMMANDS)["jobs"]["commands"]["steps"]
    return [step.get("run") or step["uses"] for step in steps]


@pytest.mark.parametrize("kind", SETUPS)
def test_the_projects_own_set_up_comes_between_checkout_and_the_gate(project, kind):
    files, policy, expected = SETUPS[kind]
    project.write(files)
    written(project, policy, "example/sessionkit@v1")
    assert [step.partition("@")[0] for step in steps_of(project)] == [
        *("actions/checkout", *expected, "example/sessionkit")
    ]
    assert not (project.path / VENDORED).exists()


def test_pushes_to_every_protected_branch_are_recorded(tmp_path):
    policy = Policy(protect=("main", "release/*", "v[0-9].?", "c++", 'a"b'))
    workflow = parsed(workflow_texts(tmp_path, policy, "./x")[JUDGE])
    assert workflow["on"]["push"]["branches"] == ["main", "release/**", "v**.**", "c**", 'a"b']


@pytest.mark.parametrize(
    ("origin", "expected"),
    [
        (
            {"url": "https://github.com/example/kit.git", "vcs_info": {"commit_id": COMMIT}},
            f"example/kit@{COMMIT}",
        ),
        (
            {"url": "https://github.com/example/kit", "vcs_info": {"commit_id": COMMIT}},
            f"example/kit@{COMMIT}",
        ),
        (
            {"url": "https://github.com/example/kit", "vcs_info": {"commit_id": COMMIT}, "subdirectory": "a"},
            None,
        ),
        ({"url": "ssh://git@github.com/example/kit", "vcs_info": {"commit_id": COMMIT}}, None),
        ({"url": "https://git.example.com/example/kit", "vcs_info": {"commit_id": COMMIT}}, None),
        ({"url": "https://github.com/example/kit", "archive_info": {}}, None),
        ({"url": "file:///kit", "dir_info": {}}, None),
        (None, None),
    ],
)
def test_it_names_a_repository_only_when_this_copy_came_from_there(origin, expected):
    assert published_action(json.dumps(origin)) == expected


@pytest.mark.slow
def test_a_vendored_copy_is_small_stands_alone_and_is_the_same_each_time(project):
    paths = written(project, action="vendored").paths
    assert steps_of(project)[-1] == f"./{VENDORED}"
    (wheel,) = (project.path / VENDORED).glob("*.whl")
    assert wheel.stat().st_size < 500_000  # From there on, pre-commit's check for large files refuses it.
    shutil.unpack_archive(wheel, project.path / "unpacked", "zip")
    modules = [path.relative_to(project.path / "unpacked") for path in project.path.glob("unpacked/**/*.py")]
    names = [".".join(path.with_suffix("").parts) for path in modules if not path.stem.startswith("__")]
    probe = (
        f"import {', '.join(names)};"
        "import sessionkit.forges.github.action as action, sessionkit.store.schemas as schemas;"
        "print(action.__file__, schemas.schema_folder(), schemas.schema_names())"
    )
    loaded = Clone(project.path / "unpacked", "runner").shell([sys.executable, "-c", probe])
    assert loaded.out.count("unpacked") == 2 and str(schema_names()) in loaded.out, loaded.text

    project.write({".gitignore": "*.whl\n", ".gitattributes": "* text eol=lf\n"})
    project.git("add", *paths)
    assert project.git("rev-parse", f":{VENDORED}/{wheel.name}") == project.git(
        "hash-object", "--no-filters", wheel
    )
    written(project)
    assert project.git("diff", "--name-only") == ""


def test_a_vendored_copy_has_every_module_that_its_modules_import_and_the_same_code_on_each_line(project):
    written(project, action="vendored")
    (wheel,) = (project.path / VENDORED).glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        sources = {name: archive.read(name).decode() for name in archive.namelist() if name.endswith(".py")}
    del sources["sessionkit/__init__.py"]  # It loads the public functions only when one is used.
    for name, source in sources.items():
        for module in re.findall(r"(?m)^ *(?:from|import) (sessionkit\.[\w.]+)", source):
            path = module.replace(".", "/")
            assert f"{path}.py" in sources or f"{path}/__init__.py" in sources, (name, module)
        lines = zip(source.split("\n"), (PROJECT / name).read_text("utf-8").split("\n"), strict=True)
        assert all(shipped == line or shipped.strip() in ('""', "") for shipped, line in lines), name


def test_a_second_run_keeps_the_workflow_and_replaces_an_older_copy(project):
    written(project, action="vendored")
    edited = (project.path / COMMANDS).read_text() + "# Ours.\n"
    older = f"{VENDORED}/git_sessionkit-0.0.1-py3-none-any.whl"
    project.write({COMMANDS: edited, older: ""})
    assert older in written(project).paths
    assert (project.path / COMMANDS).read_text() == edited
    assert not (project.path / older).exists()
    assert "`uses: example/kit@v2`" in " ".join(written(project, action="example/kit@v2").notes)


@pytest.mark.parametrize("enforce", ["refuse", "warn"])
def test_it_says_when_open_pull_requests_will_turn_red(project, enforce):
    notes = written(project, Policy(enforce=enforce), "example/kit@v1").notes
    assert any("turn red" in note for note in notes) == (enforce == "refuse")


def test_no_job_that_may_write_sees_a_pull_requests_code_and_none_is_named_as_the_status(project):
    installed = written(project, REVIEWS, "example/kit@v1")
    assert installed.paths == list(WORKFLOWS)
    assert all(words in "\n".join(installed.notes) for words in ("Dismiss stale", "with one approval"))
    for path in WORKFLOWS:
        workflow = parsed(project.path / path)
        for name, job in workflow["jobs"].items():
            may_write = "write" in (workflow["permissions"] | job.get("permissions", {})).values()
            assert may_write != any(event.startswith("pull_request") for event in workflow["on"])
            assert "sessionkit" not in (name, job["name"])


def test_the_judge_wakes_after_the_other_two_and_a_review_starts_no_commands(tmp_path):
    commands, witness, judge = map(parsed, workflow_texts(tmp_path, REVIEWS, "./x").values())
    assert judge["on"]["workflow_run"]["workflows"] == [commands["name"], witness["name"]]
    assert commands["on"].keys() == {"pull_request", "merge_group"}
    assert commands["jobs"]["commands"]["name"] == results.RESULT_NAME
    assert "dismissed" in witness["on"]["pull_request_review"]["types"]


def test_a_missing_workflow_is_written_with_the_action_of_the_others(project):
    written(project, REVIEWS, "example/kit@v1")
    project.write({JUDGE: None, WITNESS: None})
    assert written(project, REVIEWS).paths == [WITNESS, JUDGE]
    assert "uses: example/kit@v1" in (project.path / JUDGE).read_text()


def with_the_older_workflows(team, edit=lambda name, text: text):
    files = {
        f".github/workflows/{path.name}": edit(path.name, path.read_text())
        for path in (PROJECT / "tests/fixtures/workflows-0.2.0").iterdir()
    }
    return team.found(POLICY, files)


def diagnosis(clone):
    checks = clone.attempt("doctor", "--format", "json").json["checks"]
    return next(check for check in checks if check["name"] == "workflow")


@pytest.mark.slow_after(1)
@pytest.mark.parametrize(
    "as_saved",
    [
        lambda text: text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace(f"./{VENDORED}", f"example/kit@{COMMIT}").replace('"main"', '"trunk"'),
    ],
    ids=["as written", "on Windows", "another Action and branch"],
)
def test_the_workflows_of_0_2_0_are_replaced(team, as_saved):
    builder = with_the_older_workflows(team, lambda _, text: as_saved(text))
    before = diagnosis(builder)
    assert "from an older release" in before["message"]
    assert "An administrator has to merge" in builder.paste(before["fix"]).out
    assert builder.git("ls-files", ".github/workflows").split() == sorted(WORKFLOWS)
    assert diagnosis(builder)["level"] == "ok"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("sessionkit.yml", "      - uses: ./", "      - run: make setup\n      - uses: ./"),
        ("sessionkit.yml", "ubuntu-latest", "self-hosted"),
        ("sessionkit-record.yml", "ubuntu-latest", "self-hosted"),
    ],
)
def test_unless_they_were_edited(team, name, old, new):
    builder = with_the_older_workflows(
        team, lambda file, text: text.replace(old, new) if file == name else text
    )
    path = f".github/workflows/{name}"
    assert f"Kept {path}, since it was edited" in builder.run("init", "--github").out
    assert builder.git("ls-files", ".github/workflows").split() == sorted([*WORKFLOWS, path])
    assert new in (builder.path / path).read_text()
    builder.paste(diagnosis(builder)["fix"])
    assert diagnosis(builder)["level"] == "ok"


@pytest.mark.parametrize("action", ["sessionkit", "example/kit", "example/kit@v1\n- run: x", ""])
def test_a_bad_reference_writes_nothing(project, action):
    with pytest.raises(SessionkitError, match="OWNER/REPO@REF"):
        written(project, action=action)
    assert not (project.path / ".github").exists()


def test_the_examples_first_steps_are_the_written_ones(tmp_path):
    checkout = parsed(workflow_texts(tmp_path, Policy(), "./x")[COMMANDS])["jobs"]["commands"]["steps"][0]
    for example in (PROJECT / "examples/github").glob("*.yml"):
        assert [job["steps"][0] for job in parsed(example)["jobs"].values()] == [checkout]


@pytest.mark.slow
@pytest.mark.parametrize(
    "linter",
    [("actionlint",), ("zizmor", "--offline", "--strict-collection", "--no-progress", ".")],
    ids=lambda linter: linter[0],
)
def test_linters_pass_the_action_and_every_workflow(project, linter):
    if not shutil.which(linter[0]):
        pytest.skip(f"{linter[0]} is not on PATH")
    written(project, REVIEWS, "vendored")
    folder = (project.path / COMMANDS).parent
    for number, (files, policy, _) in enumerate(SETUPS.values()):
        other = Clone(project.path / f"kind-{number}", "builder")
        other.write(files)
        (folder / f"{number}.yml").write_text(workflow_texts(other.path, policy, f"./{VENDORED}")[COMMANDS])
    for path, text in workflow_texts(project.path, REVIEWS, f"./{VENDORED}", "gitea").items():
        (folder / f"gitea-{Path(path).name}").write_text(text)
    for path in (*(PROJECT / ".github/workflows").iterdir(), *(PROJECT / "examples/github").glob("*.yml")):
        shutil.copy(path, folder)

    def lint():
        return subprocess.run(linter, cwd=project.path, capture_output=True, text=True)

    clean = lint()
    assert clean.returncode == 0, clean.stdout + clean.stderr
    # Each linter does read the Action: zizmor its scripts, and actionlint its metadata.
    action = project.path / VENDORED / "action.yml"
    broken = action.read_text().replace("github fetch", "github ${{ github.head_ref }}")
    action.write_text(broken.replace("icon: check-circle", "icon: none"))
    assert lint().returncode != 0
