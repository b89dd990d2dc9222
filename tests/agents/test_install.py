import codecs
import json
import re

import pytest

from tests.coding_agent import SETTINGS

THEIRS = {
    "permissions": {"deny": ["Read(.env)"]},
    "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say fini"}]}], "Notification": []},
    "model": "naïve",
}
CLEAN = json.dumps(THEIRS, indent=2, ensure_ascii=False) + "\n"


@pytest.mark.parametrize("tool", SETTINGS)
def test_install_is_idempotent_and_uninstall_leaves_nothing(team, tool):
    builder = team.found()
    builder.run("install", "--agent", tool, "--instructions")
    settings = (builder.path / SETTINGS[tool]).read_text()
    assert f"sessionkit hook stop --agent {tool}" in settings
    assert str(team.root) not in settings

    assert "Nothing needed changing" in builder.run("install", "--agent", tool, "--instructions").out
    assert (builder.path / SETTINGS[tool]).read_text() == settings

    builder.run("uninstall", "--agent", tool)
    assert sorted(path.name for path in builder.path.iterdir()) == [".git", ".sessionkit", "src"]


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode(),
        CLEAN.rstrip().encode(),
        codecs.BOM_UTF8 + CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.encode("utf-16"),
        json.dumps(THEIRS, indent="\t").encode(),
        b'{"model": "a", "list": [1, 2]}\n',
        b'// Ours.\n{\n    /* why */\n    "url": "http://example.com" // keep\n}\n',
        b'{\n  "model": "a",\n}\n',
    ],
)
def test_settings_come_back_byte_for_byte(team, saved):
    builder = team.found()
    builder.write({".gemini/settings.json": saved})
    builder.run("install", "--agent", "gemini")
    assert (builder.path / ".gemini/settings.json").read_bytes() != saved
    builder.run("uninstall", "--agent", "gemini")
    assert (builder.path / ".gemini/settings.json").read_bytes() == saved


def test_other_hooks_stay_even_in_a_group_of_ours(team):
    builder = team.found(files={".claude/settings.json": CLEAN})
    file = builder.path / ".claude/settings.json"
    builder.run("install", "--agent", "claude")
    settings = json.loads(file.read_text())
    assert settings["hooks"]["Stop"][0] == THEIRS["hooks"]["Stop"][0]
    lint = {"type": "command", "command": "sessionkit check"}
    settings["hooks"]["PreToolUse"][0]["hooks"].append(lint)
    file.write_text(json.dumps(settings))

    builder.run("uninstall")

    left = json.loads(file.read_text())
    assert [group["hooks"] for group in left["hooks"].pop("PreToolUse")] == [[lint]]
    assert left == THEIRS


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        ('{\n"a": 1\n"b": 2}', "line 3 is not valid JSON"),
        ("[]", "does not hold a JSON object"),
        ('{"hooks": [1]}', '"hooks" is not an object'),
        ('{"hooks": {"Stop": "x"}}', '"hooks.Stop" is not a list'),
        ('{"hooks": {}, "hooks": {}}', 'the key "hooks" twice'),
        ('{"hooks": {/* later */}}', "would be lost"),
    ],
)
def test_settings_that_cannot_be_merged_are_left_alone(team, saved, cause):
    builder = team.found()
    builder.write({".claude/settings.json": saved})
    outcome = builder.attempt("install", "--agent", "claude", "--instructions")
    assert outcome.status == 2
    assert ".claude/settings.json" in outcome.err and cause in outcome.err
    assert builder.git("status", "--porcelain", "-uall") == "?? .claude/settings.json"
    assert (builder.path / ".claude/settings.json").read_text() == saved


def test_edit_guards_stay_until_they_are_switched_off(team):
    builder = team.found()

    def matchers(*flags):
        builder.run("install", "--agent", "claude", *flags)
        groups = json.loads((builder.path / ".claude/settings.json").read_text())["hooks"]["PreToolUse"]
        return [group["matcher"] for group in groups]

    assert matchers() == ["Bash|PowerShell|Monitor|Agent|Task"]
    assert (
        matchers("--guard-edits")
        == matchers()
        == ["Bash|PowerShell|Monitor|Agent|Task|Edit|MultiEdit|Write|NotebookEdit"]
    )
    assert matchers("--no-guard-edits") == ["Bash|PowerShell|Monitor|Agent|Task"]


def test_a_role_that_the_team_made_its_own_is_kept(team):
    builder = team.found()
    builder.run("install", "--agent", "claude")
    assert len(list((builder.path / ".claude/agents").iterdir())) == 5
    builder.write({".claude/agents/sessionkit-validator.md": "Our own.\n"})

    builder.run("install", "--agent", "claude")
    builder.run("uninstall", "--agent", "claude")

    assert [path.read_text() for path in (builder.path / ".claude/agents").iterdir()] == ["Our own.\n"]


def test_permissions_are_offered_then_kept_out_of_git_and_only_ours_are_taken_back(team):
    builder = team.found()
    mine = {"permissions": {"allow": ["Bash(git add:*)"]}}
    builder.write({".claude/settings.local.json": json.dumps(mine)})
    assert "--allow" in builder.run("install", "--agent", "claude").out
    assert json.loads((builder.path / ".claude/settings.local.json").read_text()) == mine

    builder.run("install", "--agent", "claude", "--allow")
    allowed = (builder.path / ".claude/settings.local.json").read_text()
    assert "Bash(sessionkit handoff:*)" in allowed and "override" not in allowed
    assert "settings.local" not in builder.git("status", "--porcelain", "-uall")

    builder.run("uninstall", "--agent", "claude")
    assert json.loads((builder.path / ".claude/settings.local.json").read_text()) == mine


def test_a_shared_instructions_file_keeps_its_block_until_the_last_tool_leaves(team):
    builder = team.found(files={"AGENTS.md": "# Ours\r\n\r\nBe brief.\r\n"})
    (builder.path / "CLAUDE.md").symlink_to("AGENTS.md")
    for tool in ("claude", "codex"):
        builder.run("install", "--agent", tool, "--instructions")
    builder.run("uninstall", "--agent", "claude")
    assert (builder.path / "CLAUDE.md").is_symlink()
    assert (builder.path / "AGENTS.md").read_text().count("## sessionkit") == 1

    builder.run("uninstall", "--agent", "codex")
    assert (builder.path / "AGENTS.md").read_bytes() == b"# Ours\r\n\r\nBe brief.\r\n"


def test_every_command_that_agents_are_taught_exists(team):
    builder = team.found()
    builder.run("install", "--agent", "claude", "--instructions")
    files = [builder.path / "CLAUDE.md", *(builder.path / ".claude/agents").iterdir()]
    taught = {found for file in files for found in re.findall(r"`sessionkit (\w+)([^`]*)`", file.read_text())}
    assert len(taught) > 10
    for command, rest in taught:
        usage = builder.run(command, "--help").out
        assert [flag for flag in re.findall(r"--[\w-]+", rest) if flag not in usage] == []
