import json
import re

import pytest
from cmarkgfm import Options, github_flavored_markdown_to_html

from sessionkit.discipline.facts import Facts
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.problems import Problem
from sessionkit.discipline.verdict import Verdict
from sessionkit.gate.judge import judge
from sessionkit.gate.updates import for_head
from sessionkit.git.repository import Repository
from sessionkit.output.summary import summary
from tests.team import PLAN, POLICY, once

LOOKED = "Read the diff and ran the upload."


def summary_of(clone):
    repo = Repository(str(clone.path))
    return summary(judge(repo, for_head(repo, "merge")))


@once
def built(team, plan=PLAN, policy=POLICY):
    builder = team.found(policy).branch("retry")
    builder.plan(plan)
    builder.edit("line 7", "retry")
    builder.run("claim", "Retry a failed upload three times.")
    return builder


def test_a_review_round_reads_as_its_story(team):
    builder = built(team)
    reviewer = builder.acting_as("reviewer")
    reviewer.run("finding", "The retries have no cap.", "--evidence", "It looped for an hour on a 503.")
    page = summary_of(builder)
    assert page.startswith("## ❌ Something that a reviewer found has no answer yet.")
    assert "| It looped for an hour on a 503. | reviewer@example.com | fix | **open** |" in page

    builder.edit("line 8", "cap")
    builder.run("claim", "Capped the retries at three.")
    assert summary_of(builder).startswith("## ⏳ Waiting for a reviewer.\n")

    reviewer.run("accept", LOOKED)
    page = summary_of(builder)
    assert page.startswith("## ✅ Passed: validated by reviewer@example.com\n")
    for expected in (
        "- Skipped exploration: The cause is known.",
        "### Retry uploads",
        "- Out of scope: Resuming a partial upload",
        "builder@example.com: Retry a failed upload three times.",
        f"| reviewer@example.com | the current claims | {LOOKED} |",
        "| fix | Changed: Capped the retries at three. |",
        "| retries | <code>grep -q retry src/app.txt</code> | red | ✅ passed in ",
    ):
        assert expected in page
    assert "[!WARNING]" not in page
    assert re.findall(r'\["(\w+)', page) == [
        *("planning", "execution", "validation", "resolution", "validation", "finished")
    ]
    assert re.findall(r"\w+ --> \w+", page) == [
        "s0 --> s1",
        "s1 --> s2",
        "s2 --> s3",
        "s3 --> s4",
        "s4 --> now",
    ]


@pytest.mark.slow
def test_what_is_unusual_comes_straight_after_the_first_line(team):
    builder = built(team)
    builder.run("back", "planning", "--reason", "The check was stricter than the need.")
    builder.hand_off(PLAN.replace("{name: retries, run: grep -q retry", "{name: exists, run: test -f"))
    builder.commit({"lib/extra.txt": "more\n"})
    builder.run("widen", "lib/**", "--reason", "The client lives in lib.")
    builder.run("claim", "Retry in the client too.")
    builder.run("accept", LOOKED, "--self", "Everyone else is on holiday.")
    first, unusual, *_ = summary_of(builder).split("\n\n")
    assert first == "## ✅ Passed: validated by builder@example.com; self-validated"
    assert re.findall(r"^> (?:- \*\*)?([^*\n]+)", unusual, re.MULTILINE) == [
        *("[!WARNING]", "Self-validation", "Weaker contract", "Wider scope")
    ]
    assert all(words in unusual for words in ("on holiday", "retries was dropped", "lives in lib"))


@pytest.mark.slow
def test_an_override_is_in_the_first_line_with_its_reason_and_risks_below(team):
    builder = built(team)
    reason, risk = (
        "Uploads have been failing in production since noon.",
        "A retry storm could overload storage.",
    )
    builder.acting_as("operator").run(
        "override", "--collapse", "execution:validation", "--reason", reason, "--risk", risk
    )
    first, unusual, *rest = summary_of(builder).split("\n\n")
    assert first == "## ✅ Passed: with an override"
    assert reason in unusual and risk in unusual
    assert 'now(["finished<br>by override"])' in "".join(rest)


@pytest.mark.slow
def test_a_red_contract_is_broken_before_anyone_reviews_it(team):
    builder = built(team, PLAN.replace("grep -q retry src/app.txt", "test ! -e docs/broken"))
    builder.commit({"docs/broken": ""})
    page = summary_of(builder)
    assert page.startswith("## ❌ The check retries failed.")
    assert "| ❌ failed with exit status 1 |" in page


@pytest.mark.slow
def test_text_from_records_adds_no_markup(team):
    def tags(words):
        builder = founder.branch(f"b{len(words)}", "main")
        plan = re.sub(r"Retrying on timeouts|Retry failed .*", lambda _: json.dumps(words), PLAN)
        builder.plan(plan, title=words.replace("\n", " "))
        builder.edit("line 7", "retry")
        builder.run("widen", "lib/**", "--reason", words)
        builder.run("claim", words)
        builder.acting_as("reviewer").run("finding", words, "--evidence", f"Seen: {words}", "--lens", words)
        page = summary_of(builder)
        (chart,) = re.findall(r"```mermaid\n(.*?)```", page, re.DOTALL)
        assert not re.search(r"[^\w\s,()#;]", re.sub(r'\(?\["|"\]\)?|<br>|-[-.]+>|…', "", chart))
        html = github_flavored_markdown_to_html(page, Options.CMARK_OPT_UNSAFE)
        return [tag for tag in re.findall(r"<(/?\w+)", html) if tag != "br"]

    founder = team.found()
    hostile = '"] <img src=x> [a](b) | `c` **d** %%{init}%%\n\n# e\n``` </details>'
    assert tags(hostile) == tags("The upload retries on a slow disk.")


def test_a_summary_stays_under_githubs_limit():
    problems = tuple(Problem("checker-red", "Red.", f"check {n}", output="é" * 16000) for n in range(100))
    page = summary(Verdict(facts=Facts(policy=Policy()), problems=problems, would_refuse=True))
    assert len(page.encode()) < 2**20
    assert page.startswith("## ❌ A check failed.") and "did not fit" in page
