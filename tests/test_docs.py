"""The manual says what the product does."""

import re
import runpy
import shlex
import sys
from collections import Counter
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


def anchors_in(page):
    """Return the anchors that GitHub gives a page's headings. A repeated one gains -1, then -2."""
    prose = re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text())
    anchors, seen = set(), Counter()
    for heading in re.findall(r"(?m)^#{1,6} +(.*)", prose):
        words = re.sub(r"\]\([^)]*\)", "", heading).strip().lower()
        anchor = re.sub(r"[^\w -]", "", words).replace(" ", "-")
        anchors.add(f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor)
        seen[anchor] += 1
    return anchors


def broken_links_in(page):
    """Return the page's links to a file of the project, or to a heading in one, that does not exist."""
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text()):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_in(target)):
            broken.append(link)
    return broken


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


@pytest.mark.slow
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


@pytest.mark.parametrize("is_checked_out", [True, False])
def test_someone_who_works_alone_can_merge_what_they_have_reviewed(team, is_checked_out):
    builder = team.found().branch("empty-list")
    builder.edit("line 3", "three")
    builder.run("claim", "An empty list has no pages.")
    builder.push("origin", "empty-list")
    builder.write({"notes.txt": "Mine.\n"})
    if not is_checked_out:
        builder.git("switch", "-q", "main")
    builder.review("empty-list", "--self", "I work alone.", above="Read the diff.")
    builder.paste("git switch -q main && git merge -q empty-list")
    builder.push("origin", "main")
    assert builder.git("status", "--porcelain") == "?? notes.txt"
    for reading in (["why", "src/app.txt:3"], ["audit"]):
        assert "pproved by builder@example.com (an author)" in builder.run(*reading).out


@pytest.mark.parametrize("page", ["README.md", "docs/prove.md"])
def test_the_proof_that_is_shown_is_what_it_prints(team, page):
    [shown] = [text for language, text, _ in blocks(page) if language == "console"]
    old = "def first_page(items, size):\n    return items[:size]\n"
    new = '\n\ndef page_count(items, size):\n    if size < 1:\n        raise ValueError("size")\n'
    new += "    return (len(items) + size - 1) // size\n"
    test = "from pages import page_count\nassert page_count([1, 2, 3], 2) == 2\n"
    builder = team.found(None, {"pages.py": old}).branch("count")
    builder.commit({"pages.py": old + new, "tests/test_count.py": test})
    assert builder.run("prove", "--run", "PYTHONPATH=. python -BS {tests}").out == shown.partition("\n")[2]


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
def test_links_lead_to_a_file_and_a_heading_that_exist(page):
    assert broken_links_in(page) == []


def test_a_link_to_a_missing_file_or_heading_is_found(tmp_path):
    sound = ["#what-gitx-holds", "a.md#twice-1", "a.md", "https://example.com/#nothing"]
    broken = ["#a-comment", "a.md#twice-2", "b.md"]
    headings = "# What `.git/x` holds\n## Twice\n## Twice\n```sh\n# a comment\n```\n"
    (tmp_path / "a.md").write_text(headings + " ".join(f"[it]({link})" for link in sound + broken))
    assert broken_links_in(tmp_path / "a.md") == broken


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_commands_and_flags_exist(page):
    text = page.read_text()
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
