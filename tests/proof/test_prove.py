"""`sessionkit prove`, in a repository that has no policy."""

import shutil
import subprocess

import pytest

from tests.runner import pull_request
from tests.team import POLICY, once

OLD = "def pages(n):\n    return n // 10\n"
NEW = "def pages(n):\n    if n < 0:\n        raise ValueError(n)\n    return (n + 9) // 10\n"
OLD_TEST = "from pages import pages\nassert pages(20) == 2\n"
TEST = "from pages import pages\nassert pages(21) == 3\n"
RUN = ("--run", "for file in tests/*.py; do PYTHONPATH=. python -S $file || exit; done")
UNNOTICED = {"path": "pages.py", "line": 3, "change": "deleted `raise ValueError(n)`"}


@once
def project(team, policy=None):
    files = {"pages.py": OLD, "tests/test_full.py": OLD_TEST, ".gitignore": "__pycache__\ndata/\n"}
    return team.found(policy, files).branch("fix")


def proved(clone, *options):
    outcome = clone.attempt("prove", *RUN, "--format", "json", *options)
    assert outcome.status == (outcome.json["earned"] is False), outcome.text
    return outcome.json


def test_it_gives_the_answer_and_each_unnoticed_line(team):
    builder = project(team)
    builder.commit({"pages.py": NEW, "tests/test_last.py": TEST})
    outcome = builder.run("prove", *RUN)
    assert outcome.out == (
        "Earned. The test command fails without the change, and on a small break in it.\n\n"
        "No test noticed a break on 1 line:\n  pages.py:3  deleted `raise ValueError(n)`\n\n"
        "The tests noticed a break on 2 lines.\n"
    )
    assert "without the code" in outcome.err and "a break in pages.py:2" in outcome.err
    again = proved(builder)
    assert (again["earned"], again["old_tests"], again["unnoticed"]) == (True, "not-run", [UNNOTICED])
    assert again["runs"] == 0


@pytest.mark.parametrize(("check", "earned"), [("| grep -q stranger", True), (">/dev/null", False)])
def test_a_script_with_no_function_is_broken_too(team, check, earned):
    builder = project(team)
    script = 'name=${1:-stranger}\necho "Hello, $name"\n'
    builder.commit({"greet.sh": script, "tests/test_greet.sh": f"sh greet.sh {check}\n"})
    assert proved(builder, "--run", "sh tests/test_greet.sh")["earned"] is earned


def test_a_linters_settings_get_no_breaks(team):
    builder = project(team)
    settings = "export default {\n  'max-params': ['error', 20],\n};\n"
    builder.commit({"pages.py": NEW, "tests/test_last.py": TEST, "eslint.config.mjs": settings})
    assert proved(builder)["unnoticed"] == [UNNOTICED]


def test_uncommitted_work_is_proved_and_left_exactly_as_it_is(team):
    builder = project(team)
    builder.write({"pages.py": NEW, "data/mine": "mine"})
    builder.git("add", "pages.py")
    builder.write({"tests/test_last.py": TEST})

    def state():
        files = [path for path in builder.path.rglob("*") if ".git" not in path.parts and path.is_file()]
        refs = (
            builder.git("for-each-ref"),
            builder.git("ls-files", "--stage"),
            builder.git("worktree", "list"),
        )
        return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}, refs

    before = state()
    assert proved(builder)["unnoticed"] == [UNNOTICED]
    assert state() == before
    assert proved(builder, "--head", "HEAD")["earned"] is None


@pytest.mark.slow_after(2)
@pytest.mark.parametrize(
    ("files", "earned", "reason"),
    [
        ({"pages.py": NEW, "tests/test_last.py": OLD_TEST}, False, "even without"),
        (
            {"pages.py": OLD + NEW.replace("pages", "up"), "tests/test_up.py": "from pages import up\n"},
            False,
            "each",
        ),
        ({"pages.py": OLD.replace("n // 10", "int(n / 10)")}, None, "refactoring"),
        ({"pages.py": OLD + NEW.replace("pages", "up")}, False, "No test changed"),
        ({"pages.py": "# Pages.\n" + OLD, "README.md": "Pages.\n"}, None, "No code changed"),
        ({"tests/test_more.py": OLD_TEST}, None, "No code changed"),
    ],
)
def test_each_kind_of_change_gets_its_answer(team, files, earned, reason):
    builder = project(team)
    builder.commit(files)
    answer = proved(builder)
    assert answer["earned"] is earned and reason in answer["reason"]


def test_a_harmless_break_does_not_outweigh_a_test_that_fails_without_the_change(team):
    builder = project(team)
    builder.commit({"names.py": "NAMES = []\n"})
    test = "from names import NAMES\nassert any(name.endswith('.txt') for name in NAMES)\n"
    builder.commit({"names.py": "NAMES = ['a.txt']\n", "tests/test_names.py": test})
    assert proved(builder, "--base", "HEAD~1")["earned"] is True


def test_a_break_that_crashes_the_import_is_no_evidence(team):
    builder = project(team)
    code = "SIZES = [10]\nSIZE = SIZES[0]\n\ndef up(n):\n    return n + SIZE\n"
    builder.commit({"up.py": code, "tests/test_up.py": "import up\n"})
    assert proved(builder)["earned"] is False


def test_it_shows_how_the_old_tests_fail(team):
    builder = project(team)
    builder.commit({"pages.py": OLD.replace("10", "5"), "tests/test_full.py": OLD_TEST.replace("= 2", "= 4")})
    assert proved(builder)["old_tests"] == "failed"
    assert "assert pages(20) == 2" in builder.run("prove", *RUN).out


def test_the_placeholder_stands_for_the_changes_test_files(team):
    builder = project(team)
    builder.commit({"pages.py": NEW, "tests/test it's last.py": TEST, "tests/rows.csv": ""})
    builder.run("prove", "--run", 'set -- {tests}; test $# = 1 && PYTHONPATH=. python -S "$1"')


@pytest.mark.slow
def test_a_break_that_loops_for_ever_is_noticed_and_leaves_no_process(team):
    builder = project(team)
    code = "def pages(n):\n  count = 0\n  while n > 0:\n    n -= 10\n    count += 1\n  return count\n"
    builder.commit({"pages.py": code, "tests/test_endless.py": TEST})
    answer = proved(builder)
    assert answer["earned"] and answer["unnoticed"] == [] and answer["noticed_lines"] == 5
    assert "tests/test_endless.py" not in subprocess.check_output(["ps", "-A", "-o", "args"], text=True)


@pytest.mark.slow
def test_the_budget_bounds_it_and_it_says_what_it_did_not_get_to(team):
    builder = project(team)
    steps = "".join(f"    step{number} = n + {number}\n" for number in range(40))
    builder.commit({"pages.py": NEW.replace("    return", f"{steps}    return"), "tests/test_last.py": TEST})
    assert (
        "more lines: give a larger --budget"
        in builder.run("prove", "--run", f"sleep 0.1; {RUN[1]}", "--budget", "3s").out
    )
    too_slow = builder.attempt("prove", "--run", "sleep 60", "--budget", "1")
    assert too_slow.status == 2 and "larger --budget" in too_slow.err


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ((), "sessionkit prove --run"),
        (
            ("--run", "echo no rows; test -e data/rows"),
            "no rows\n  | It ran without data, which git ignores.",
        ),
        ((*RUN, "--budget", "soon"), "45s"),
        ((*RUN, "--base", "nowhere"), "nowhere"),
    ],
)
def test_where_it_cannot_tell_it_says_what_to_pass(team, options, said):
    builder = team.found(None, {"pages.py": OLD, ".gitignore": "data/\n"}).branch("fix")
    builder.commit({"pages.py": NEW})
    builder.write({"data/rows": ""})
    outcome = builder.attempt("prove", *options)
    assert outcome.status == 2 and said in outcome.err


def test_borrowed_files_are_seen_and_builds_stay_warm(team):
    builder, builds = project(team), team.root / "builds"
    builder.commit({"pages.py": NEW, "tests/test_last.py": TEST})
    builder.write({"data/rows": ""})
    build = f"test -e data/rows || exit; test -e data/built || echo >> {builds}; touch data/built; {RUN[1]}"
    assert proved(builder, "--run", build, "--borrow", "data/**")["runs"] > 3
    assert builds.read_text() == "\n" and not (builder.path / "data/built").exists()


@pytest.mark.slow
def test_with_no_command_it_runs_what_init_would_propose(team, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    files = {"pages.py": OLD, "pyproject.toml": "[tool.pytest.ini_options]\npythonpath = ['.']\n"}
    builder = team.found(None, files).branch("fix")
    builder.commit({"pages.py": NEW, "tests/test_last.py": TEST.replace("assert", "def test_it(): assert")})
    assert builder.run("prove", "--format", "json").json["unnoticed"] == [UNNOTICED]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("cc"), reason="cc is not on PATH")
@pytest.mark.parametrize("is_real", [False, True])
def test_in_a_compiled_language_a_break_that_does_not_build_is_no_evidence(team, is_real):
    builder = project(team)
    code = "int pages(int n) {\n    int full = n / 10;\n    full += n % 10 > 0;\n    return full;\n}\n"
    check = "return pages(21) != 3;" if is_real else "return 0;"
    builder.commit({"pages.c": code, "tests/test.c": f'#include "../pages.c"\nint main() {{ {check} }}\n'})
    assert (
        proved(builder, "--run", "mkdir -p data && cc tests/test.c -o data/t && data/t")["earned"] is is_real
    )


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("test", [TEST, OLD_TEST])
def test_the_action_proves_a_pull_request_with_no_policy(team, test):
    builder = project(team)
    builder.commit({"pages.py": NEW, "tests/test_last.py": test})
    builder.push()
    ran = pull_request(team, "fix").run("prove", SESSIONKIT_RUN=RUN[1])
    assert ran.status == (test != TEST) and ("Earned" if test == TEST else "Not earned") in ran.headline
    assert any("file=pages.py" in line and "line=3" in line for line in ran.commands)
    assert "raise ValueError(n)" in ran.summary


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("test", [TEST, OLD_TEST])
def test_on_a_pull_request_with_no_contract_it_informs_and_refuses_nothing(team, test):
    builder = project(team, f"{POLICY}checkers: [{{name: tests, run: '{RUN[1]}', tests: true}}]\n")
    builder.commit({"pages.py": NEW, "tests/test_last.py": test})
    builder.push()
    ran = pull_request(team, "fix").run("commands")
    assert ran.status == 0 and "raise ValueError(n)" in ran.summary
    assert any("file=pages.py" in line and "line=3" in line for line in ran.commands)
