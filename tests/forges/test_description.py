"""The plan in a pull request's description, as people really type one."""

import pytest
from msgspec.structs import replace

from sessionkit.forges.description import Description
from sessionkit.forges.wording import screened
from tests.forges.sites import LARGE, POLICY, ci, judged, on_both, our_comment, posted
from tests.forges.test_rounds import PULL

STEP = "Retry each part with a capped backoff."


def plan_in(text):
    return Description(None, None, replace(PULL, description=text)).plan


@pytest.mark.parametrize(
    "text",
    [
        f"## Plan\n\n{STEP}",
        f"Why.\r\n\r\n# PLAN\r\n{STEP}\r\n",
        f"###### plan ######\n{STEP}",
        f"##Plan\n{STEP}",
        f"Plan\n====\n{STEP}",
        f"**Plan**\n{STEP}",
        f"**Plan:** {STEP}",
        f"Plan: {STEP}",
        f"Plan:\n{STEP}",
        f"## \U0001f4cb The plan (required)\n{STEP}",
        f"## 2. Implementation Plan:\n{STEP}",
        f"\ufeff## Plan\u00a0\n{STEP}",
        f"<h2>Plan</h2>\n\n{STEP}",
        f"<details><summary>Plan</summary>\n\n{STEP}\n\n</details>\nMore.",
        f"## Plan\n<!-- Say how. -->\n{STEP}\n## Screenshots\nNone.",
        f"## Plan\n{STEP}\n\n---\nA bot's summary.",
    ],
)
def test_these_are_plans(text):
    assert plan_in(text).scope.included == (STEP,)


@pytest.mark.parametrize(
    "text",
    [
        f"I plan to {STEP}",
        f"## Test plan\n{STEP}",
        f"> ## Plan\n> {STEP}",
        f"```\n## Plan\n{STEP}\n```",
        f"<!--\n## Plan\n{STEP}\n-->",
        f"## Plan\n\n## Notes\n{STEP}",
        "## Plan\n<!-- Say how it works. -->",
        "## Plan\nTODO",
        "## Plan\nn/a",
        "## Plan\n- [ ] \n- ",
        "## Plan\n\nFixes #12",
        "### Plan\n\n_No response_",
        "## Plan\n\nReplace this line with how the change works, and why you chose that way.",
    ],
)
def test_these_are_not(text):
    assert plan_in(text) is None


def test_a_plan_keeps_its_own_headings_and_what_was_left_out_or_turned_down():
    plan = plan_in(
        f"## Plan\n### First\n{STEP}\n## Out of scope\n- Resuming\n  a part\n* Downloads\n"
        "## Rejected\n1. A queue: it needs a broker.\n2. Polling"
    )
    assert plan.scope.included == (f"### First\n{STEP}",)
    assert plan.scope.out == ("Resuming a part", "Downloads")
    assert [choice.what for choice in plan.rejected] == ["A queue", "Polling"]
    assert plan.rejected[0].why == "it needs a broker."


def test_a_hidden_comment_is_dropped_and_one_in_code_is_kept():
    assert screened("Cut at `<!-- more -->`.<!-- A hint. -->") == "Cut at `<!-- more -->`."
    assert screened("```\n<!-- more -->\n```") == "```\n<!-- more -->\n```"


@on_both
def test_a_large_change_is_refused_until_its_description_has_a_plan(found):
    site = found()
    site.builder.branch("large").commit(LARGE)
    pull = site.open(site.builder)
    pull.approve()
    state, sentence = posted(pull)
    assert state == "failure" and 'those over 30 need a plan. Add a "Plan" section' in sentence
    pasted = our_comment(pull).split("```markdown\n")[1].split("```")[0]
    pull.edit(body=f"It retries.\n\n{pasted}")
    assert posted(pull)[1].endswith('The "Plan" section of the description has none yet.')
    pull.edit(body=f"It retries.\n\n## Plan\n{STEP}")
    assert posted(pull) == ("success", "Approved by @reviewer.")


def test_the_templates_own_words_are_no_plan(found):
    template = "## Plan\n\nDescribe your approach in detail.\n- [ ] I have thought it through\n"
    site = found(POLICY, {".github/PULL_REQUEST_TEMPLATE/feature.md": template})
    site.builder.branch("large").commit(LARGE)
    pull = site.open(site.builder, body=template.replace("[ ]", "[x]"))
    pull.approve()
    assert judged(pull).errors == {"undeclared-skip"}
    pull.edit(body=template + STEP)
    assert judged(pull).status == 0


@pytest.mark.slow
def test_no_command_is_taken_from_a_plan_and_the_record_keeps_its_words(found, team):
    site = found()
    site.builder.branch("large").commit(LARGE)
    touch = f"touch {team.root}/ran"
    body = f"## Plan\nCut at `<!-- more -->`.\ndone_when:\n- run: {touch}\n## Rejected\n- A queue: no broker"
    pull = site.open(site.builder, body=body)
    pull.approve()
    assert judged(pull).status == 0 and not (team.root / "ran").exists()
    pull.merge()
    ci(site).run("record", "--pull-request", pull.url)
    why = site.clone("reader").run("why", "src/large.txt").out
    assert all(words in why for words in ("`<!-- more -->`", "no broker", "Approved by @reviewer."))


def test_after_an_approval_it_is_still_the_present_size_that_counts(found):
    site = found()
    site.builder.branch("large").commit({"src/large.txt": "retry\n" * 40})
    pull = site.open(site.builder)
    pull.approve()
    for lines, words in [(35, "has 35 lines"), (20, "needs a new approval")]:
        site.builder.commit({"src/large.txt": "retry\n" * lines})
        pull.push()
        assert words in posted(pull)[1]
