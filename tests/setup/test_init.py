import json
import os
import re
import subprocess
import sys

import pytest

from sessionkit.git.repository import Repository
from sessionkit.setup.dependabot import dependabot_routine
from sessionkit.setup.proposal import propose_policy, small_change_limit
from sessionkit.store.policy import policy_in_work_tree
from tests.hooks.steps import assert_refused, cure_in, push
from tests.team import Clone

NPM = '{"scripts": {"test": "node --test"}}'
MAKE = {"Makefile": "test:\n\t@true\n"}
DEPENDABOT = """\
version: 2
updates:
  - {package-ecosystem: npm, directory: "/", schedule: {interval: weekly}}
  - {package-ecosystem: gomod, directories: [/tools], schedule: {interval: weekly}}
  - {package-ecosystem: github-actions, directory: /, schedule: {interval: weekly}}
"""


@pytest.fixture
def fresh(tmp_path):
    """A repository with no commits and no remote."""
    subprocess.run(["git", "init", "-q", tmp_path / "fresh"], check=True)
    return Clone(tmp_path / "fresh", "builder")


def proposed(clone, *args):
    clone.run("init", "--no-hooks", *args)
    return written(clone)


def written(clone):
    file = policy_in_work_tree(Repository(clone.path))
    assert not file.problems
    return file.policy


def assert_nothing_written(clone, outcome, status=2):
    assert outcome.status == status, outcome.text
    assert not (clone.path / ".sessionkit").exists()
    assert not (clone.path / ".git/hooks/pre-push").exists()


@pytest.mark.usefixtures("warm_hooks")
def test_from_init_to_a_refused_push(team):
    builder = team.found(None, {"README.md": "Hello.\n", **MAKE})
    outcome = builder.run("init")
    assert outcome.out == (
        "Wrote .sessionkit/policy.yaml:\n"
        "  protects   main\n"
        "  plans      for changes of over 30 lines\n"
        "  checks     make test (at merge)\n"
        "  exempts    /README.md\n"
        "  validator  anyone; you too, if you say so\n"
        "  operators  builder@example.com\n"
        "  tried      `make test` passes.\n"
        "\n"
        "The pre-commit hook runs from its hook file.\n"
        "The pre-push hook runs from its hook file.\n"
        "\n"
        "Look it over, commit it and push it. Each other clone then runs `sessionkit install`.\n"
        '  git commit -m "chore: add a sessionkit policy"\n'
    )
    builder.paste(cure_in(outcome))
    assert not builder.git("status", "--porcelain")
    builder.push()
    builder.edit("line 1", "retry")
    assert_refused(push(builder))


@pytest.mark.parametrize(
    ("files", "runs"),
    [
        ({"tests/test_app.py": "", "pyproject.toml": ""}, ["python -m pytest"]),
        ({"tests/test_app.py": "", "uv.lock": ""}, ["uv run pytest"]),
        ({"test_app.py": "", ".venv/bin/python": ""}, ['PATH="$PWD/.venv/bin:$PATH" python -m pytest']),
        ({"pyproject.toml": "[tool.pytest.ini_options]\n"}, []),
        ({"package.json": NPM, "scripts/test_data.py": ""}, ["npm test"]),
        ({"package.json": NPM.encode("utf-16"), "pnpm-lock.yaml": ""}, ["pnpm test"]),
        ({"package.json": '{"scripts": {"test": "echo Error: no test specified && exit 1"}}'}, []),
        ({"package.json": "[1,"}, []),
        ({"Cargo.toml": "", "go.mod": "", "Makefile": "test:\n"}, ["cargo test", "go test ./..."]),
        ({"Makefile": "all: app\r\ncheck: all\r\n"}, ["make check"]),
        ({"Makefile": "test := 1\n"}, []),
        ({"Cargo.toml": '[workspace]\nmembers = ["a"]\n'}, ["cargo test --workspace"]),
        ({"pom.xml": "", "mvnw": ""}, ["./mvnw --batch-mode test"]),
        ({"settings.gradle.kts": "", "gradlew": ""}, ["./gradlew test"]),
    ],
)
def test_the_test_command_fits_and_runs_only_at_merge(fresh, files, runs):
    fresh.write(files)
    checkers = propose_policy(Repository(fresh.path), "main", [], [], is_team=False).checkers
    assert [(checker.run, checker.when) for checker in checkers] == [(run, ("merge",)) for run in runs]


@pytest.mark.parametrize(
    ("recipe", "report"),
    [
        ("echo 3 passed", "passes."),
        ("exit 1", "failed with exit status 2, and would refuse every merge"),
        ("echo Ran 0 tests", "runs no test"),
        ("echo running 0 tests; echo running 2 tests", "passes."),
    ],
)
def test_the_checker_is_tried(fresh, recipe, report):
    fresh.write({"Makefile": f"test:\n\t@{recipe}\n"})
    assert f"`make test` {report}" in fresh.run("init", "--no-hooks").out


def test_dependabots_files_are_routine_for_dependabot_alone(fresh):
    fresh.write({".github/dependabot.yml": DEPENDABOT, "docs/guide.md": ""})
    policy = proposed(fresh)
    for path in ("package-lock.json", "packages/a/package.json", "tools/go.sum", ".github/workflows/ci.yml"):
        assert policy.is_routine("dependabot[bot]", path)
        assert not policy.is_routine("builder@example.com", path)
    assert not any(policy.is_routine("dependabot[bot]", path) for path in ("go.sum", "src/app.js"))
    assert not policy.governs("docs/guide.md")
    lines = (fresh.path / ".sessionkit/policy.yaml").read_text().splitlines()
    assert max(map(len, lines)) <= 80


def test_what_dependabot_vendors_is_routine_too(fresh):
    fresh.write({".github/dependabot.yml": "updates: [{package-ecosystem: gomod, directory: /}]\n"})
    policy = proposed(fresh)
    assert policy.is_routine("dependabot[bot]", "vendor/example.com/lib/lib.go")
    assert not policy.is_routine("dependabot[bot]", "src/vendor.go")


def test_a_command_that_runs_no_test_is_left_out(fresh):
    fresh.write({"Makefile": "test:\n\t@echo Ran 0 tests\n"})
    fresh.run("init", "--no-hooks")
    assert "checkers: []" in (fresh.path / ".sessionkit/policy.yaml").read_text()


def test_only_what_people_read_is_exempt(fresh):
    read = ["README.md", "CHANGELOG.rst", "docs/guide.md", "docs/img/flow.png"]
    obeyed = ["docs/conftest.py", "docs/conf.py", "docs/build.sh", "docs/requirements.txt", "docs/page.mdx"]
    obeyed += ["AGENTS.md", "docs/CLAUDE.md", ".claude/agents/reviewer.md", "src/system.md", "src/README.md"]
    fresh.write(dict.fromkeys(read + obeyed, ""))
    assert list(filter(proposed(fresh).governs, read + obeyed)) == obeyed


@pytest.mark.parametrize("text", ["", "updates: [", "updates: 3", "- a", "updates: [{directory: {a: b}}]"])
def test_a_dependabot_file_that_says_nothing_adds_nothing(tmp_path, text):
    Clone(tmp_path, "builder").write({".github/dependabot.yml": text})
    assert dependabot_routine(tmp_path) is None


def test_with_an_unreadable_dependabot_file_nothing_is_routine(fresh):
    fresh.write({".github/dependabot.yml": "updates: ["})
    assert proposed(fresh).routine == ()


@pytest.mark.parametrize(
    ("author", "validator"),
    [
        ("reviewer <reviewer@example.com>", "person"),
        ("builder <at-home@example.com>", "session"),
        ("renovate[bot] <renovate@example.com>", "session"),
    ],
)
def test_several_people_in_history_means_a_second_person_validates(fresh, author, validator):
    fresh.commit({"one": ""})
    fresh.git("commit", "-q", "--allow-empty", "-m", "Two", "--author", author)
    policy = proposed(fresh)
    assert (policy.fresh_context.validator, policy.operators) == (validator, ("builder@example.com",))


def test_a_team_at_a_terminal_is_asked_for_its_operators(fresh):
    pty = pytest.importorskip("pty")
    fresh.commit({"one": ""})
    fresh.acting_as("reviewer").commit({"two": ""})
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"nobody\nOperator@example.com, reviewer@example.com\n")
    command, env = [sys.executable, "-m", "sessionkit", "init"], {**os.environ, **fresh.env}
    subprocess.run(command, cwd=fresh.path, env=env, stdin=terminal, stdout=terminal, check=True, timeout=60)
    os.close(keyboard)
    os.close(terminal)
    assert written(fresh).operators == ("operator@example.com", "reviewer@example.com")


def test_operators_can_be_given_and_must_be_emails(fresh):
    assert_nothing_written(fresh, fresh.attempt("init", "--operator", "nobody"))
    assert proposed(fresh, "--operator", "operator@example.com").operators == ("operator@example.com",)


@pytest.mark.parametrize("leave", ["git switch -q -c work", "git switch -q --detach"])
def test_the_default_branch_is_protected_wherever_head_is(team, leave):
    team.found(None).push("origin", "main:1.10")
    Clone(team.remote, "operator").git("symbolic-ref", "HEAD", "refs/heads/1.10")
    other = team.clone("other", "1.10")
    other.paste(leave)
    assert proposed(other).protect == ("1.10",)


def test_editors_find_the_schemas_and_ledgers_are_collapsed(fresh):
    fresh.run("init")
    home = fresh.path / ".sessionkit"
    schema = home / re.search(r"\$schema=(.*)", (home / "policy.yaml").read_text())[1]
    assert json.loads(schema.read_text())["title"] == "Policy"
    others = set(re.findall(r'"\$ref": "([^"#]+)', schema.read_text()))
    assert others
    assert all((schema.parent / name).is_file() for name in others)
    names = ("ledger/01-session-a", "changes/01", "stream", "ledger/02-notes-a", "handoffs/01")
    paths = [f".sessionkit/streams/2026-12/a-k3x9/{name}.yaml" for name in names]
    answers = fresh.git("check-attr", "linguist-generated", *paths).splitlines()
    assert [line.split()[-1] for line in answers] == ["set", "set", "set", "unset", "unspecified"]


@pytest.mark.parametrize(
    ("sizes", "limit"), [([], 30), ([900, 3, 42, 15, 8], 50), ([40] * 8 + [41] * 2, 40), ([1], 10)]
)
def test_four_in_five_changes_fit_the_small_change(sizes, limit):
    assert small_change_limit(sizes) == limit


@pytest.mark.parametrize(("changes", "limit"), [(9, 30), (10, 80)])
def test_the_small_change_is_learnt_from_ten_changes_that_people_made_to_code(fresh, changes, limit):
    for number in range(changes + 1):  # The first commit is no change.
        fresh.commit({f"src/{number}": "line\n" * (10 * number - 3), f"docs/{number}.md": "line\n" * 500})
    fresh.acting_as("ci-bot").commit({"src/lock": "line\n" * 900})
    report = fresh.run("init").out
    assert ("8 of the last 10 changes" in report) == (changes == 10)
    policy = proposed(fresh)
    assert (policy.small_change, policy.format, policy.wip) == (limit, 2, ("*",))


@pytest.mark.usefixtures("warm_hooks")
def test_the_users_staged_work_stays_out_of_the_first_commit(fresh):
    fresh.write({"src/app.txt": ""})
    fresh.git("add", "src")
    below = Clone(fresh.path / "src", "builder")
    below.paste(cure_in(below.run("init")))
    assert fresh.git("status", "--porcelain") == "A  src/app.txt"


def test_a_second_init_keeps_the_policy_and_can_add_the_workflow(team):
    builder = team.found()
    before = written(builder)
    outcome = builder.run("init", "--github", "--action", "example/sessionkit@v1")
    assert written(builder) == before
    assert "Open pull requests will turn red" in outcome.out
    assert builder.git("status", "--porcelain").split("\n") == [
        f"A  .github/workflows/sessionkit-{name}.yml" for name in ("commands", "judge", "witness")
    ]


@pytest.mark.parametrize(
    ("existing", "home"),
    [(None, ".gitea"), (".github/workflows/ci.yml", ".github"), (".forgejo/workflows/ci.yml", ".forgejo")],
)
def test_on_gitea_the_workflows_go_where_they_hide_no_others(team, existing, home):
    builder = team.found(None, {existing: "on: push\n"} if existing else {})
    builder.run("init", "--gitea", "--no-hooks", "--action", "example/kit@v1", "--operator", "@Org/On-Call")
    staged = builder.git("diff", "--cached", "--name-only", "--", home).split()
    names = ("commands", "judge", "witness")
    assert staged == [
        f"{home}/pull_request_template.md",
        *(f"{home}/workflows/sessionkit-{n}.yml" for n in names),
    ]
    assert "uses: https://github.com/example/kit@v1" in (builder.path / staged[1]).read_text()
    assert written(builder).forge.reviews and written(builder).operators == ("@org/on-call",)
    assert builder.run("init", "--gitea", "--no-hooks", "--format", "json").json["staged"] == []


def test_a_template_that_is_there_is_kept(team):
    builder = team.found(None, {"docs/PULL_REQUEST_TEMPLATE.md": "Say why.\n"})
    outcome = builder.run("init", "--github", "--no-hooks", "--action", "example/kit@v1")
    assert "Kept docs/PULL_REQUEST_TEMPLATE.md" in outcome.out and "template" not in builder.git(
        "status", "-s"
    )


def test_a_wrong_action_writes_nothing(fresh):
    assert_nothing_written(fresh, fresh.attempt("init", "--action", "nowhere"))


def test_with_no_identity_nothing_is_written(fresh):
    fresh.env.clear()
    outcome = fresh.attempt("init")
    assert_nothing_written(fresh, outcome)
    fresh.paste(cure_in(outcome))
    fresh.run("init")


def test_mid_rebase_nothing_is_written(fresh):
    fresh.commit({"one": ""})
    fresh.shell("git rebase --root --exec false")
    outcome = fresh.attempt("init")
    assert_nothing_written(fresh, outcome)
    fresh.paste(cure_in(outcome))
    fresh.run("init")


def test_with_the_index_locked_nothing_is_written(fresh):
    fresh.write({".git/index.lock": ""})
    assert_nothing_written(fresh, fresh.attempt("init"))


@pytest.mark.parametrize("text", ["format: 3\n", "<<<<<<< ours\nformat: 1\n=======\n>>>>>>> theirs\n"])
def test_an_invalid_policy_is_reported_and_never_replaced(fresh, text):
    fresh.write({".sessionkit/policy.yml": text})
    assert fresh.refused("init").errors == {"invalid-record"}
    assert os.listdir(fresh.path / ".sessionkit") == ["policy.yml"]


def test_a_branch_from_before_the_policy_gets_no_second_one(team):
    builder = team.found(None)
    builder.git("branch", "old")
    builder.paste(cure_in(builder.run("init", "--no-hooks")))
    builder.push()
    builder.git("rm", "-q", ".sessionkit/policy.yaml")
    builder.paste(cure_in(builder.attempt("init")))
    assert not builder.git("status", "--porcelain")
    builder.git("switch", "-q", "old")
    outcome = builder.attempt("init")
    assert (outcome.status, cure_in(outcome)) == (2, "sessionkit install")


@pytest.mark.parametrize("edited", ["", "*.png binary\n"])
def test_init_again_updates_the_first_releases_attributes_unless_they_were_edited(team, edited):
    old = (
        "# Collapsed in the diffs of pull requests, so that reviewers read the handoffs.\n"
        f"streams/**/ledger/* linguist-generated gitlab-generated\n{edited}"
    )
    builder = team.found(files={".sessionkit/.gitattributes": old})
    builder.run("init", "--no-hooks")
    assert ("-notes-" in builder.git("show", ":.sessionkit/.gitattributes")) == (not edited)
