"""The manual says what the product does."""

import re
import runpy
import shlex
import sys
from itertools import pairwise
from pathlib import Path

import pytest

from sessionkit.cli.commands import ALIASES, COMMANDS, parser_for
from tests.team import Clone, editor_typing

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("examples/**/*.md"))]


def blocks(page):
    """Each fenced block's language and text, with the prose just before it."""
    found = re.finditer(r"([^\n]*)\n*```(\w*)\n(.*?)```", (ROOT / page).read_text(), re.S)
    return [(each[2], each[3], each[1]) for each in found]


def typed_in(page):
    """What a page of `review` shows as typed: above the diff, and under each line."""
    lines = [(before, line) for before, line in pairwise(["", *page.splitlines()]) if line[0] not in "#+- @"]
    return dict(lines).get("", ""), {before: line for before, line in lines if before}


@pytest.mark.slow
def test_the_tutorial_runs_as_written(tmp_path):
    reader, steps = Clone(tmp_path, "nobody"), blocks("docs/tutorial.md")
    reader.env = {}
    for (language, text, before), (following, expected, _) in zip(
        steps, [*steps[1:], ("", "", "")], strict=True
    ):
        if language == "yaml":
            reader.write({re.search("`([^`]*)`:", before)[1]: text})
        elif language == "sh":
            reader.env = (
                {"GIT_EDITOR": editor_typing(tmp_path, *typed_in(expected))} if following == "diff" else {}
            )
            outcome = reader.shell(
                [
                    "sh",
                    "-ec",
                    f"trap 'pwd > {shlex.quote(str(tmp_path))}/where' EXIT\n{text.replace(' && ', '; ')}",
                ]
            )
            reader.path = Path((tmp_path / "where").read_text().strip())
            is_refusal = following == "text" and "uncovered-change" in expected
            assert outcome.status == is_refusal, text + outcome.text
            assert following != "text" or expected.strip() in outcome.text
            assert "warning: thin" not in outcome.text
    assert ":-stranger" in reader.git("show", "origin/main:greet.sh")
    assert "bypassed" not in reader.run("audit").out


def test_the_readme_takes_a_repository_to_a_gated_fix(team):
    adopt, claim, review = [text for language, text, _ in blocks("README.md") if language == "sh"][3:6]
    builder = team.found(policy=None)
    assert builder.shell(["sh", "-ec", adopt]).status == 0
    builder.branch("empty-list").edit("line 3", "three")
    builder.paste(claim)
    reviewer = team.clone("reviewer")
    reviewer.run("install")
    assert reviewer.shell("git push origin origin/empty-list:main").status == 1

    reviewer.review(*shlex.split(review)[2:], above="Read the diff, and tried an empty list.")
    reviewer.push("origin", "origin/empty-list:main")


def test_the_python_example_runs(team):
    builder = team.found().branch("work")
    builder.edit("line 3", "three")
    builder.run("claim", "It is spelled out.")
    [example] = [text for language, text, _ in blocks("docs/commands.md") if language == "python"]

    printed = builder.shell([sys.executable, "-c", example]).text
    assert "It is spelled out. open validation" in printed
    assert "error unfinished-stream" in printed


def test_the_reference_is_up_to_date():
    written = runpy.run_path(str(ROOT / "scripts/reference.py"))["pages"]()
    assert [name for name, text in written.items() if (ROOT / "docs" / name).read_text() != text] == []


def test_the_policy_in_the_reference_is_valid(tmp_path):
    anyone = Clone(tmp_path, "builder")
    anyone.write({"policy.yaml": blocks("docs/policy.md")[0][1]})
    anyone.run("check", "policy.yaml")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere_and_commands_and_flags_exist(page):
    text = page.read_text()
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []

    for name, rest in re.findall(
        r"(?m)(?:`|^)sessionkit ([a-z]+)( [^`\n#&|]*)?",
        re.sub(r"(?m)^sessionkit [^\n]*[a-z][,.] [^\n]*$", "", text),
    ):
        flags = re.findall(r" (--[a-z-]+)", re.sub(r"\"[^\"]*\"|'[^']*'", "", rest))
        name = ALIASES.get(name, name)
        is_parsed_by_hand = name == "hook"
        assert (
            not flags
            or is_parsed_by_hand
            or (name in COMMANDS and set(flags) <= parser_for(name)._option_string_actions.keys())
        ), (name, flags)
