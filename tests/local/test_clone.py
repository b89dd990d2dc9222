import re
from pathlib import Path

from sessionkit.discipline.modes import MODES
from sessionkit.local.clone import STATE, locate
from sessionkit.local.sessions import READ_ONLY_MODES

ARCHITECTURE = Path(__file__).parents[2] / "docs/architecture.md"


def test_the_manual_lists_all_that_a_clone_keeps():
    table = ARCHITECTURE.read_text().partition("| name | holds |")[2].partition("\n\n")[0]
    assert re.findall(r"(?m)^\| `(.+?)`", table) == list(STATE)


def test_linked_work_trees_share_pending_lines_and_not_sessions(team):
    builder = team.found()
    builder.git("worktree", "add", "-q", str(team.root / "other"))
    first, other = locate(str(builder.path / "src/not/yet")), locate(str(team.root / "other"))
    assert first.state("waiting") == other.state("waiting") == str(builder.path / ".git/sessionkit/waiting")
    assert other.state("sessions") == str(builder.path / ".git/worktrees/other/sessionkit/sessions")


def test_the_hooks_own_list_of_read_only_modes_is_the_mode_tables():
    assert tuple(mode for mode, row in MODES.items() if row.read_only) == READ_ONLY_MODES
