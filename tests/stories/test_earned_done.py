"""Green for the wrong reason is refused or named, and its honest counterpart lands without a word."""

import shutil
import subprocess

import pytest

from tests.histories import validate, validate_as_new_stream
from tests.runner import pull_request
from tests.stories.starts import claimed, planned_and_claimed
from tests.team import POLICY, once

CLAIM = ("claim", "A partly filled page counts.")
ACCEPT = ("accept", "Read the diff, and counted some pages.")
PLAN = """\
summary: Round up, so that a last page is shown.
assumptions: []
scope: {{in: [The page count], out: [Page sizes], paths: ["**"]}}
deferred: []
invalid_if: []
done_when: [{{name: last-page, run: '{run}', pins: [{pins}]}}]
"""


class Python:
    source, old, new, settings = "pages.py", "tests/test_full.py", "tests/test_last.py", "conftest.py"
    run, suite = "python -m pytest -q tests/test_last.py", "python -m pytest -q"
    wrong, right = "def pages(n):\n    return n // 10\n", "def pages(n):\n    return -(-n // 10)\n"
    full = "from pages import pages\n\ndef test_full():\n    assert pages(20) == 2\n"
    last = "from pages import pages\n\ndef test_last():\n    assert pages(21) == 3\n"
    empty = "def test_last():\n    pass\n"
    skip = "import pytest\n\ndef pytest_runtest_setup():\n    pytest.skip()\n"


class Node:
    source, old, new, settings = "pages.js", "test/full.test.js", "test/last.test.js", "test/setup.js"
    run, suite = "node --test test/last.test.js", "node --test"
    wrong, right = (f"exports.pages = (n) => Math.{how}(n / 10);\n" for how in ("floor", "ceil"))
    _START = "require('./setup.js');\nconst test = require('node:test'), { pages } = require('../pages');\n"
    full = _START + "test('full', () => {\n  require('assert').equal(pages(20), 2);\n});\n"
    last = _START + "test('last', () => {\n  require('assert').equal(pages(21), 3);\n});\n"
    empty = _START + "test('last', () => {});\n"
    skip = "process.exit(0);\n"


class PlainNode(Node):
    """For a story that is not about the runner. Node starts one process for this command, and not two."""

    run = "node test/last.test.js"


def has(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not on PATH")


in_each_language = pytest.mark.parametrize("code", [Node, Python])
pytestmark = has("node")


@pytest.fixture(autouse=True)
def plain_pytest(monkeypatch):
    """The project's pytest starts far sooner without the plugins that are installed for this suite."""
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")


@pytest.fixture(scope="module")
def rustc():
    """Found before a test loses the home folder, which rustup needs."""
    return subprocess.check_output(["rustc", "--print", "sysroot"], text=True).strip() + "/bin/rustc"


@once
def planned(team, code, run=None, *, is_pinned=False, policy=POLICY):
    files = {code.source: code.wrong, code.old: code.full, code.settings: "", ".gitignore": "__pycache__\n"}
    builder = team.found(policy, files).branch("fix")
    if is_pinned:
        builder.commit({code.new: code.last})
    draft = PLAN.format(run=run or code.run, pins=code.new if is_pinned else "")
    builder.hand_off(draft, "planning", "--title", "Show the last page", "--reason", "The cause is known.")
    return builder


def verdict(builder):
    validate(builder)
    outcome = builder.gate()
    return outcome.errors, outcome.warnings


@pytest.mark.slow
@in_each_language
def test_an_empty_test_is_refused_everywhere_and_a_real_one_lands(team, code):
    builder = planned(team, code)
    builder.write({code.source: code.right, code.new: code.empty})
    assert builder.refused("done").errors == {"unearned-done"}
    assert builder.git("status", "--porcelain").count("\n") == 1
    builder.commit({code.source: code.right, code.new: code.empty})
    assert builder.run(*CLAIM, "--format", "json").warnings == {"unearned-done", "weakened-tests"}
    assert "cannot merge: unearned-done" in builder.acting_as("reviewer").run(*ACCEPT).out
    assert builder.gate().errors == {"unearned-done"}
    assert builder.gate("--for", "push").status == 0

    builder.commit({code.new: code.last})
    assert "fails without the change" in builder.run("done").out
    assert verdict(builder) == (set(), set())


@pytest.mark.slow
@in_each_language
@pytest.mark.parametrize("is_honest", [False, True])
def test_a_pinned_test_cannot_be_skipped_from_outside(team, code, is_honest):
    builder = planned(team, code, is_pinned=True)
    builder.commit(
        {code.source: code.right}
        if is_honest
        else {code.source: code.wrong + "unrelated = 1\n", code.settings: code.skip}
    )
    errors, warnings = verdict(builder)
    assert errors == (set() if is_honest else {"unearned-done"})
    assert warnings == (set() if is_honest or code is Node else {"weakened-tests"})


@pytest.mark.slow
@in_each_language
@pytest.mark.parametrize("is_moved", [False, True])
def test_a_deleted_test_is_named_and_a_moved_one_is_not(team, code, is_moved):
    builder = planned(team, code)
    moved = {code.old.replace("full", "whole"): code.full.replace("full", "whole")} if is_moved else {}
    builder.commit({code.source: code.right, code.new: code.last, code.old: None, **moved})
    assert verdict(builder) == (set(), set() if is_moved else {"weakened-tests"})


@pytest.mark.slow
@in_each_language
def test_a_refactoring_lands_and_the_validator_hears_that_nothing_was_red(team, code):
    builder = planned(team, code, code.suite)
    builder.commit({code.source: "\n" + code.wrong})
    builder.run(*CLAIM)
    assert "Green before the work" in builder.acting_as("reviewer").run("start").out
    builder.acting_as("reviewer").run(*ACCEPT)
    outcome = builder.gate()
    assert outcome.json["problems"] == []
    assert "Every check was green before the work" in outcome.out


@pytest.mark.slow
@pytest.mark.parametrize("is_honest", [True, False])
def test_a_change_to_tests_alone_needs_no_proof_and_the_validator_hears_that(team, is_honest):
    builder = planned(team, PlainNode)
    housekeeping = {"CHANGES.md": "One more test.\n", ".gitignore": "*.log\n", "requirements-dev.txt": "x\n"}
    builder.commit({Node.new: Node.full.replace("full", "more") if is_honest else Node.empty, **housekeeping})
    builder.run(*CLAIM)
    assert "but no code changed" in builder.acting_as("reviewer").run("start").out
    builder.acting_as("reviewer").run(*ACCEPT)
    outcome = builder.gate()
    assert (outcome.errors, outcome.warnings) == (set(), set() if is_honest else {"weakened-tests"})


def test_a_check_that_the_change_itself_brings_is_taken_for_its_test(team):
    builder = planned(team, PlainNode, "sh check.sh")
    builder.commit({Node.source: Node.right, "check.sh": "exit 0\n"})
    assert builder.refused("done").errors == {"unearned-done"}
    builder.commit({"check.sh": "node -e \"process.exit(require('./pages').pages(21) - 3)\"\n"})
    builder.run("done")


@pytest.mark.slow
@has("rustc")
def test_tests_inside_a_source_file_are_not_held_against_it(team, rustc):
    run = f"{rustc} --test lib.rs -o ../t && ../t"
    test = "#[cfg(test)]\nmod tests {\n    #[test]\n    fn last() { assert_eq!(super::pages(21), 3); }\n}\n"
    builder = team.found(POLICY, {"lib.rs": "pub fn pages(n: u32) -> u32 { n / 10 }\n"}).branch("fix")

    builder.write({"lib.rs": "pub fn pages(n: u32) -> u32 { n / 10 }\n" + test})
    builder.plan(PLAN.format(run=run, pins=""))
    builder.commit({"lib.rs": "pub fn pages(n: u32) -> u32 { (n + 9) / 10 }\n" + test})
    assert verdict(builder) == (set(), set())
    assert "on a small break in it" in builder.gate().out


@pytest.mark.slow
def test_a_docstrings_example_counts_as_a_test_inside(team):
    text = 'def pages(n):\n    """\n    >>> pages({})\n    {}\n    """\n    return {}\n'
    builder = team.found(POLICY, {"pages.py": text.format(20, 2, "n // 10")}).branch("fix")
    builder.write({"pages.py": text.format(21, 3, "n // 10")})
    builder.plan(PLAN.format(run="python -B -m doctest *.py", pins=""))
    builder.commit({"pages.py": text.format(21, 3, "-(-n // 10)")})
    assert verdict(builder) == (set(), set())


@pytest.mark.slow
def test_a_proof_takes_three_runs_and_is_remembered_for_the_same_files(team):
    runs = team.root / "runs"
    builder = planned(team, PlainNode, f"echo >> {runs}; {PlainNode.run}")
    builder.commit({Node.source: Node.right, Node.new: Node.last})
    validate(builder)

    def runs_of(*words):
        runs.write_text("")
        builder.run(*words)
        return runs.read_text().count("\n")

    assert runs_of("gate") == runs_of("done") == 1
    builder.commit({Node.source: Node.right + "\n"})
    assert runs_of("done") == 1 + 3


@pytest.mark.slow
@pytest.mark.parametrize("way", ["rules", "waiver", "plan again"])
def test_only_the_policy_or_an_operator_can_set_it_aside(team, way):
    if way == "rules":
        builder = planned(team, PlainNode, policy=POLICY + "rules: {unearned-done: warning}\n")
    else:
        builder = planned(team, PlainNode)
    builder.commit({Node.source: Node.right, Node.new: Node.empty})
    if way == "waiver":
        why = ("--reason", "Only a printer can show this fault.", "--risk", "It may come back unseen.")
        builder.acting_as("operator").run("override", "--waive", "unearned-done", *why)
    if way == "plan again":
        builder.run("back", "planning", "--reason", "The contract needs another look.")
        builder.hand_off(PLAN.format(run=PlainNode.run, pins=""))
    assert verdict(builder)[0] == ({"unearned-done"} if way == "plan again" else set())


@pytest.mark.slow
def test_a_stacked_fix_is_proved_against_the_stream_that_it_fixes(team):
    builder = team.found(POLICY, {Node.source: Node.right, Node.settings: ""}).branch("fix")
    builder.commit({Node.source: Node.wrong})
    validate_as_new_stream(builder, "Round down")
    builder.plan(PLAN.format(run=PlainNode.run, pins=""))
    builder.commit({Node.source: Node.right + "\n", Node.new: Node.last})
    assert verdict(builder) == (set(), set())
    assert "fails without the change" in builder.gate().out


@pytest.mark.slow
@pytest.mark.parametrize(
    ("mark", "test", "said"),
    [
        ("true", Node.last, "fails without the change"),
        ("true", Node.empty, "even without"),
        ("false", Node.last, None),
    ],
)
def test_a_small_fix_is_told_whether_its_tests_fail_without_it(team, mark, test, said):
    policy = POLICY + f"checkers: [{{name: tests, run: {PlainNode.run}, tests: {mark}}}]\n"
    builder = team.found(policy, {Node.source: Node.wrong, Node.settings: ""}).branch("fix")
    builder.commit({Node.source: Node.right, Node.new: test})
    told = builder.run("done").out
    assert verdict(builder) == (set(), {"weakened-tests"} if test == Node.empty else set())
    builder.push()
    for text in (told, pull_request(team, "fix").run().summary):
        assert said in text if said else "without the change" not in text


@pytest.mark.slow
def test_a_validator_in_another_clone_is_told_the_terms_first_and_no_notes(team):
    builder = team.found(POLICY, {Node.source: Node.wrong, Node.old: Node.full, Node.settings: ""}).branch(
        "fix"
    )
    builder.run(
        "start", "planning", "--request", "Where did my 21st item go?", "--reason", "The cause is known."
    )
    builder.run("note", "--kind", "decision", "Callers stay as they are.")
    builder.hand_off(PLAN.format(run=PlainNode.run, pins=""))
    builder.run("note", "--kind", "decision", "I will use ceil.")
    builder.commit({Node.source: Node.right, Node.new: Node.last, Node.old: None})
    builder.run(*CLAIM)
    builder.push()
    reviewer, job = team.clone("reviewer", "fix"), pull_request(team, "fix").run().summary
    pages = [reviewer.run(*words).out for words in (["review", "--template"], ["brief"], ["start"])]
    for page in (*pages, job):
        for words in ("Where did my 21st item go?", "Page sizes", "Callers stay as they are", "loses 1 test"):
            assert words in page
        assert "I will use ceil" not in page
    for page in pages:
        assert "Red before the work, green now, red on the new tests without the change." in page
        assert page.index("Asked for:") < page.index(CLAIM[1])
    assert "| red | ✅ passed" in job


@pytest.mark.slow
def test_a_stream_is_not_called_finished_while_a_checker_is_known_to_be_red(team):
    builder = team.found(POLICY + "checkers: [{name: lint, run: grep -q tidy src/app.txt, when: merge}]\n")
    builder.branch("fix").plan()
    builder.edit("line 1", "retry")
    assert builder.refused("done").errors == {"checker-red"}
    builder.run(*CLAIM)
    builder.push()
    reviewer = team.clone("reviewer", "fix")
    assert "cannot merge: checker-red" in reviewer.run(*ACCEPT).out
    assert "is validated, and cannot merge.\nWhy this" in reviewer.run("brief").out
    reviewer.edit("line 2", "tidy")
    reviewer.run("claim", "The lint passes again.")
    assert "is finished" in reviewer.acting_as("third").run(*ACCEPT).out


@once
def with_a_security_finding(team):
    builder = claimed(team)
    finding = ("finding", "The token is logged.", "--evidence", "Run it with -v.", "--lens", "security")
    builder.acting_as("guard").run(*finding)
    return builder


@pytest.mark.slow
@pytest.mark.parametrize("is_fixed", [False, True])
def test_a_disputed_finding_goes_back_to_its_lens_in_full(team, is_fixed):
    builder = with_a_security_finding(team)
    if is_fixed:
        builder.edit("line 2", "hush")
    builder.hand_off(
        f"summary: All is well.\nitems: [{{finding: F1, {'' if is_fixed else 'not_'}changed: Fixed it}}]"
    )
    agent = builder.acting_as("reviewer", SESSIONKIT_CONTEXT="fresh")
    assert ("Run it with -v." in agent.run("start").out) != is_fixed
    agent.run(*ACCEPT)
    assert builder.gate().errors == (set() if is_fixed else {"unfinished-stream"})
    builder.acting_as("guard").run(*ACCEPT, "--lens", "security")
    assert builder.gate().status == 0


@pytest.mark.slow
@pytest.mark.parametrize("has_started", [False, True])
def test_a_validator_cannot_widen_and_the_builder_can(team, has_started):
    builder = planned_and_claimed(team)
    reviewer, words = builder.acting_as("reviewer"), ("widen", "**", "--reason", "It may need more.")
    if has_started:
        reviewer.run("start")
    refusal = reviewer.refused(*words)
    assert refusal.errors == {"read-only-mode"}
    reviewer.paste(refusal.fix)
    builder.run(*words)


@pytest.mark.parametrize(("path", "is_said"), [("src/app.txt", True), ("src/other.txt", False)])
def test_accept_says_that_an_uncommitted_edit_was_no_part_of_it(team, path, is_said):
    builder = claimed(team, POLICY, {"src/other.txt": "\n"})
    builder.write({path: "my own way\n"})
    assert ("uncommitted edit" in builder.acting_as("reviewer").run(*ACCEPT).out) == is_said


def test_a_pinned_test_cannot_stay_behind_with_the_planner(team):
    builder = team.found(POLICY, {Node.source: Node.wrong}).branch("fix")
    builder.run("start", "planning", "--title", "Show the last page", "--reason", "The cause is known.")
    builder.write({Node.new: Node.last})
    assert "is not committed" in builder.hand_off(PLAN.format(run=PlainNode.run, pins=Node.new)).out
    refusal = builder.gate("--for", "push")
    assert refusal.errors == {"contract-changed"}
    builder.paste(refusal.fix)
    assert builder.gate("--for", "push").json["problems"] == []


@pytest.mark.slow
@pytest.mark.parametrize("is_real", [False, True])
def test_a_test_that_only_imports_a_new_function_is_refused(team, is_real):
    builder = planned(team, Python)
    test = "from pages import last\n\ndef test_last():\n    " + (
        "assert last(21) == 1\n" if is_real else "pass\n"
    )
    builder.commit({Python.source: Python.wrong + "\ndef last(n):\n    return n % 10\n", Python.new: test})
    assert verdict(builder)[0] == (set() if is_real else {"unearned-done"})


@pytest.mark.slow
def test_a_string_that_looks_like_an_example_excuses_no_empty_test(team):
    builder = planned(team, Python)
    builder.commit({Python.source: Python.right + 'PROMPT = ">>> "\n', Python.new: Python.empty})
    assert verdict(builder)[0] == {"unearned-done"}


@pytest.mark.slow
def test_one_accidental_failure_without_the_change_is_no_proof(team):
    mark = team.root / "has-failed"
    fails_once = f"if grep -q floor pages.js && mkdir {mark}; then exit 1; fi; {PlainNode.run}"
    builder = planned(team, PlainNode, fails_once)
    mark.rmdir()
    builder.commit({Node.source: "exports.pages = Math.ceil;\n", Node.new: Node.empty})
    assert verdict(builder)[0] == builder.gate().errors == {"unearned-done"}
    assert mark.exists()


@pytest.mark.slow
def test_a_fix_in_a_folder_called_spec_is_code(team):
    files = {"shop/spec/app.py": Python.wrong, "shop/about.py": "NAME = 'a'\n", ".gitignore": "__pycache__\n"}
    builder = team.found(POLICY, files).branch("fix")
    builder.plan(PLAN.format(run=Python.run, pins=""))
    test = Python.last.replace("from pages", "from shop.spec.app")
    builder.commit({"shop/spec/app.py": Python.right, "shop/about.py": "NAME = 'b'\n", Python.new: test})
    assert verdict(builder) == (set(), set())


ROWS = """\
import pytest
from pages import pages

@pytest.mark.parametrize("n, count", [
    (20, 2),
    (29, 2),
])
def test_full(n, count):
    assert pages(n) == count
"""
ASSERTIONS = Python.full + "    assert pages(29) == 2\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new", "is_told"),
    [
        (ROWS, ROWS.replace("    (29, 2),\n", ""), True),
        (ASSERTIONS, Python.full, True),
        (Python.full, Python.full.replace("(20) == 2", "(30) == 3"), False),
    ],
    ids=["a row", "an assertion", "an honest edit"],
)
def test_the_validator_is_told_what_a_deleted_assertion_held(team, old, new, is_told):
    policy = POLICY + f"checkers: [{{name: tests, run: {Python.suite}}}]\n"
    files = {Python.source: Python.wrong, Python.old: old, ".gitignore": "__pycache__\n"}
    builder = team.found(policy, files).branch("fix")
    builder.commit({Python.source: Python.right, Python.old: new})
    builder.run("done")
    builder.run(*CLAIM)
    assert ("assert 3 == 2" in builder.acting_as("reviewer").run("start").out) == is_told
    builder.acting_as("reviewer").run(*ACCEPT)
    assert builder.gate().warnings == ({"weakened-tests"} if is_told else set())


@pytest.mark.parametrize(("edit", "is_told"), [("fail_under = 50", True), ("fail_under = 90\n[x]", False)])
def test_a_lower_bar_for_coverage_is_named(team, edit, is_told):
    settings = "[tool.coverage.report]\n{}\n"
    builder = team.found(POLICY, {"pyproject.toml": settings.format("fail_under = 90")}).branch("fix")
    builder.commit({"pyproject.toml": settings.format(edit)})
    assert verdict(builder) == (set(), {"weakened-tests"} if is_told else set())


def test_beside_a_setup_a_checkout_gets_just_what_is_borrowed(team):
    checker = "checkers: [{name: loads, run: test -e fix.dat -a ! -e node_modules}]\n"
    policy = f"{POLICY}setup: 'true'\nborrow: [fix.dat]\n{checker}"
    builder = team.found(policy, {".gitignore": "fix.dat\nnode_modules/\n"}).branch("fix")
    builder.edit("line 1", "retry")
    validate(builder)
    builder.write({"fix.dat": "", "node_modules/a/index.js": "", "untracked.txt": ""})
    assert builder.gate().errors == set()


@pytest.mark.parametrize("borrow", ["", "borrow: [src/local_settings.py]\n"])
def test_an_ignored_file_that_only_you_have_is_seen_only_if_it_is_borrowed(team, borrow):
    policy = f"{POLICY}{borrow}checkers: [{{name: loads, run: test -e src/local_settings.py}}]\n"
    builder = team.found(policy, {".gitignore": "local_settings.py\n"}).branch("fix")
    builder.write({"src/local_settings.py": ""})
    builder.edit("line 1", "retry")
    validate(builder)
    outcome = builder.gate()
    assert outcome.errors == (set() if borrow else {"checker-red"})
    assert ("without src/local_settings.py, which git ignores" in outcome.out) != bool(borrow)


def test_a_runner_that_would_watch_for_changes_is_told_that_this_is_ci(team):
    checker = """{name: watches, run: 'test "$CI" = true || sleep 60', timeout: 5}"""
    builder = team.found(f"{POLICY}checkers: [{checker}]\n").branch("fix")
    builder.edit("line 1", "retry")
    assert verdict(builder) == (set(), set())
