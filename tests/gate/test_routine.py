"""Bots and releases need no stream, within their paths."""

import json
import shutil

import pytest

from tests.histories import built, move, refusals, resolve, text_of, validate
from tests.team import APP, POLICY, Clone

UNCOVERED = {"uncovered-change"}
BOT = "dependabot[bot]"
ROUTINE = f"""{POLICY}
routine:
  - {{by: ["{BOT}"], paths: [deps.lock, .sessionkit/**]}}
  - {{by: [builder@example.com], paths: [package.json, package-lock.json]}}
checkers:
  - {{name: calm, run: "! grep -q alarm deps.lock"}}
"""


def founded(team):
    package = json.dumps({"name": "uploader", "version": "1.0.0"}, indent=2) + "\n"
    team.found(ROUTINE, {"deps.lock": APP, "package.json": package}).branch("update")


@pytest.fixture
def builder(team):
    return built(team, founded)


@pytest.fixture
def bot(builder):
    return as_bot(builder)


def as_bot(clone):
    return clone.acting_as("bot", GIT_AUTHOR_EMAIL=f"49699333+{BOT}@users.noreply.github.com")


def test_an_update_passes_and_is_said_to_be_routine(bot):
    bot.edit("line 5", "newer", "deps.lock")
    outcome = bot.gate()
    assert outcome.json["problems"] == []
    assert [notice["kind"] for notice in outcome.json["notices"]] == ["routine"]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"src/app.txt": "more\n"}, UNCOVERED),
        ({".sessionkit/policy.yaml": POLICY}, UNCOVERED),
        ({"deps.lock": "alarm\n"}, {"checker-red"}),
    ],
)
def test_it_has_limits(bot, files, expected):
    bot.commit(files)
    assert refusals(bot) == expected


@pytest.mark.slow
def test_someone_elses_edit_to_the_same_file_needs_a_stream(builder, bot):
    bot.edit("line 5", "newer", "deps.lock")
    builder.edit("line 20", "by hand", "deps.lock")
    assert refusals(builder) == UNCOVERED
    validate(builder)
    bot.edit("line 30", "newer too", "deps.lock")
    assert refusals(builder) == set()


HIDDEN = {
    "nothing": "true",
    "a line": "echo more >> deps.lock",
    "a mode": "chmod +x deps.lock",
    "a deletion": "rm deps.lock",
    "what main did": "git checkout HEAD -- deps.lock",
}


def with_update_and_main_moved(team):
    bot = as_bot(built(team, founded))
    bot.edit("line 5", "newer", "deps.lock")
    move(bot, "line 30", "newer too", path="deps.lock")


@pytest.mark.parametrize("hidden", HIDDEN)
@pytest.mark.slow_after(2)
def test_anyone_may_update_the_branch_and_hide_nothing_in_the_merge(team, hidden):
    builder = built(team, with_update_and_main_moved)
    merge = f"git merge --no-commit origin/main && {HIDDEN[hidden]} && git commit -a --no-edit"
    assert builder.shell(merge).status == 0
    assert refusals(builder) == (set() if hidden == "nothing" else UNCOVERED)


@pytest.mark.parametrize(("is_bot", "expected"), [(True, set()), (False, UNCOVERED)])
def test_only_a_routine_author_may_resolve_a_conflict(builder, bot, is_bot, expected):
    bot.edit("line 5", "newer", "deps.lock")
    move(bot, "line 5", "other", path="deps.lock")
    resolved = text_of(bot, "deps.lock").replace("newer", "newest")
    resolve(bot if is_bot else builder, {"deps.lock": resolved}, "merge", "origin/main")
    assert refusals(builder) == expected


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
def test_npm_version_and_a_push_with_its_tag(team, builder):
    builder.git("switch", "-q", "main")
    builder.run("install")
    Clone(team.remote, "operator").run("install", "--server")
    release = "npm --offline --no-update-notifier version patch && git push --follow-tags"
    outcome = builder.shell(release)
    assert outcome.status == 0, outcome.text
    outcome = builder.acting_as("stranger").shell(release)
    assert outcome.status == 1
    assert "uncovered-change" in outcome.text
    assert Clone(team.remote, "operator").git("tag") == "v1.0.1"
