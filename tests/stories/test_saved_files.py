"""Policies and drafts as people really save them, and records as their formatters leave them."""

import json
import shutil
import sys

import pytest
import yaml

from sessionkit.git.repository import Repository
from sessionkit.store.drafts import kind_of
from sessionkit.store.streams import streams_at
from tests.team import PLAN

POLICY = "format: 1\nexempt:\n  - docs/**\nx-owner: the team\n"
SAVINGS = {
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "a BOM": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "no final newline": lambda text: text.rstrip("\n"),
    "markers": lambda text: f"---\n{text}...\n",
    "comments": lambda text: "# About this file\n" + text.replace("\n", "  # A remark.\n"),
    "anchors": lambda text: "<<: &all\n" + "".join(f"  {line}\n" for line in text.splitlines()),
    "flow style": lambda text: yaml.safe_dump(yaml.safe_load(text), default_flow_style=True),
    "JSON": lambda text: json.dumps(yaml.safe_load(text), indent="\t"),
    "a leading ./": lambda text: text.replace("src/**", "./src/**").replace("docs/**", "./docs/**"),
}
# What is added to the file, the line of it that is named, and the cause.
SLIPS = {
    "tab": ("x-list:\n\t- one\n", 2, "tab"),
    "duplicate key": ("x-a: 1\nx-a: 2\n", 2, "x-a"),
    "second document": ("---\nx-a: 1\n", 1, "second document"),
    "conflict": ("<<<<<<< HEAD\nx-a: 1\n=======\nx-a: 2\n>>>>>>> topic\n", 1, "conflict markers"),
    "no-break space": ("x-a:\xa01\nx-b: 2\n", 1, "no-break space"),
    "colon": ("LIST:\n  - Note: it is slow\n", 2, "`: `"),
    "hash": ("LIST:\n  - It fixes #12\n", 2, "` #`"),
    "negation": ("CHECKS:\n  - name: tidy\n    run: ! grep TODO src/app.txt\n", 3, "`!`"),
    "object": ("x-a: !!python/object/apply:os.mkdir [built]\n", 1, "tag"),
    "size": ("#" * 2**20, None, "1 MiB"),
    "depth": ("x-a: " + "[" * 100_000, 1, "32 levels"),
    "alias bomb": (
        "x-a: [&n0 ha, " + "".join(f"&n{n + 1} [{f'*n{n}, ' * 9}], " for n in range(30)) + "]\n",
        1,
        "100,000 nodes",
    ),
}


def streams_of(clone):
    return streams_at(Repository(str(clone.path)), "HEAD")


@pytest.mark.slow_after(2)
@pytest.mark.parametrize("saving", SAVINGS)
def test_however_they_are_saved_a_policy_and_a_plan_mean_the_same(team, saving):
    save = SAVINGS[saving]
    builder = team.found(save(POLICY)).branch("retry")
    builder.commit({"docs/guide.md": "Exempt.\n"})
    builder.run("gate")
    builder.write({"../plan.yaml": save(PLAN)})
    builder.run("check", "../plan.yaml", ".sessionkit/policy.yaml")
    builder.run("handoff", "--file", "../plan.yaml", "--reason", "The cause is known.")
    [stream] = streams_of(builder)
    [plan], [contract] = stream.handoffs, stream.contracts
    assert plan.summary == "Retry failed uploads with a capped backoff."
    assert (plan.scope.paths, plan.invalid_if) == (("src/**",), ("A repeated PUT is billed twice.",))
    assert [check.run for check in contract.checks] == ["grep -q retry src/app.txt"]


def test_the_kind_of_a_draft_is_told_by_its_keys_and_not_by_its_prose():
    prose = b"context: |\n  assumptions: none\n  deferred: the cap\n  invalid_if: it is slow\n"
    assert kind_of(b"summary: Retries.\ndoes: Retry\ndoes_not: []\n" + prose) == "claims"


def test_policy_yml_is_the_policy(team):
    builder = team.found(None, {".sessionkit/policy.yml": POLICY}).branch("retry")
    builder.commit({"docs/guide.md": "Exempt.\n"})
    builder.run("check")
    builder.run("gate")
    builder.edit("line 1", "retry")
    assert builder.gate().errors == {"uncovered-change"}


@pytest.mark.slow
def test_a_disposition_may_have_a_capital(team):
    builder = team.found().branch("retry")
    builder.edit("line 1", "retry")
    builder.run("claim", "Uploads are retried.")
    builder.acting_as("reviewer").hand_off(
        "summary: One thing to put right.\nexamined: The diff\n"
        "findings:\n  - {what: It never stops., evidence: Line 1 has no cap., disposition: Fix}\n"
    )
    assert builder.gate().errors == {"unanswered-finding", "unfinished-stream"}


@pytest.mark.slow_after(2)
@pytest.mark.parametrize("slip", SLIPS)
def test_a_slip_is_named_with_its_line_by_every_command_that_reads_the_file(team, slip):
    added, line, cause = SLIPS[slip]
    builder = team.found(POLICY).branch("retry")
    plan = PLAN.partition("done_when")[0] if "CHECKS" in added else PLAN
    builder.write({"../plan.yaml": plan + added.replace("LIST", "context").replace("CHECKS", "done_when")})
    policy = POLICY + added.replace("LIST:\n  -", "lanes:\n  models:").replace("CHECKS", "checkers")
    builder.commit({".sessionkit/policy.yaml": policy})
    for before, words in (
        (plan, ["check", "../plan.yaml"]),
        (plan, ["handoff", "--file", "../plan.yaml", "--reason", "The cause is known."]),
        (POLICY, ["check"]),
        (POLICY, ["gate"]),
    ):
        [problem] = [
            each for each in builder.refused(*words).json["problems"] if each["rule"] == "invalid-record"
        ]
        assert cause in problem["message"]
        assert problem["line"] == (before.count("\n") + line if line else 1)
    assert not (builder.path / "built").exists()


AWKWARD = [
    "no",
    "1.10",
    "2026-01-02",
    'Note: it\'s "slow" #12',
    "two  spaces \n\n\n  and lines\n",
    "é🙂 " * 40,
]
FIXERS = ("trailing_whitespace_fixer", "end_of_file_fixer", "mixed_line_ending", "fix_byte_order_marker")


def write_every_kind_of_record(builder):
    reviewer, extra = builder.acting_as("reviewer"), f"context: {json.dumps(AWKWARD)}\n"
    builder.run("start", "exploration", "--title", AWKWARD[3])
    for text in AWKWARD:
        builder.run("note", text)
    lists = "".join(
        f"{key}: [A queue, A loop]\n" for key in ("possibilities", "tensions", "unknowns", "frames")
    )
    builder.hand_off(f"summary: Uploads fail on timeouts.\n{lists}{extra}")
    builder.hand_off(PLAN + extra)
    builder.commit({"src/app.txt": "retry\n", "src/a b, [c]: é.txt": "new\n"})
    builder.run("widen", "*.md", "--reason", AWKWARD[4])
    builder.run("claim", AWKWARD[5])
    reviewer.run("finding", AWKWARD[3], "--evidence", AWKWARD[4])
    builder.run("claim", "The caller sets the cap.")
    reviewer.run("accept", "Read the diff, and the caller.")


def digests(clone):
    [stream] = streams_of(clone)
    return [record.digest for record in (stream.header, *stream.handoffs, *stream.contracts, *stream.lines)]


@pytest.mark.slow
def test_records_pass_yamllint_and_give_pre_commits_fixers_nothing_to_do(team):
    builder = team.found(None)
    builder.run("init", "--no-hooks")
    builder.git("commit", "-q", "-m", "Add a policy")
    builder.push()
    write_every_kind_of_record(builder.branch("retry"))
    files = builder.git("ls-files", ".sessionkit").split("\n")
    commands = [["yamllint", "--strict", "."], *([f"pre_commit_hooks.{name}", *files] for name in FIXERS)]
    for command in (*commands, ["pre_commit_hooks.check_yaml", *map(str, builder.records())]):
        outcome = builder.shell([sys.executable, "-m", *command])
        assert (outcome.status, outcome.text) == (0, "")
    assert builder.git("status", "--porcelain") == ""


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("prettier"), reason="needs prettier")
def test_prettier_accepts_records_and_may_reformat_those_that_have_landed(team):
    options = "--single-quote --print-width 40 --prose-wrap always --end-of-line crlf"
    builder = team.found().branch("retry")
    write_every_kind_of_record(builder)
    builder.push("origin", "HEAD:main")
    before = digests(builder)
    builder.paste("prettier --check .sessionkit/streams")
    builder.paste(f"prettier --write {options} .sessionkit/streams")
    builder.run("check")
    builder.git("commit", "-q", "-a", "-m", "Format")
    assert digests(builder) == before
    builder.run("gate")


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("prettier"), reason="needs prettier")
def test_formatters_may_run_under_pre_commit_while_the_records_are_committed(team):
    entries = {name: f"{sys.executable} -m pre_commit_hooks.{name}" for name in FIXERS[:2]}
    entries["prettier"] = "prettier --write --ignore-unknown --single-quote"
    hooks = [
        {"id": name, "name": name, "entry": entry, "language": "system"} for name, entry in entries.items()
    ]
    config = json.dumps({"repos": [{"repo": "local", "hooks": hooks}]})
    builder = team.found(files={".pre-commit-config.yaml": config}).branch("retry")
    builder.paste("pre-commit install")
    builder.run("install")
    builder.edit("line 1", "retry")
    builder.write({"src/app.txt": "Work that is not staged.\n"})
    builder.run("claim", AWKWARD[5])
    builder.acting_as("reviewer").run("accept", AWKWARD[3])
    assert "at: '" in builder.records("*-claims-*")[0].read_text()
    assert builder.git("status", "--porcelain") == "M src/app.txt"
    builder.run("gate")
