from sessionkit.discipline.modes import MODES
from sessionkit.local.clone import locate
from sessionkit.local.sessions import READ_ONLY_MODES


def test_linked_work_trees_share_pending_lines_and_not_sessions(team):
    builder = team.found()
    builder.git("worktree", "add", "-q", str(team.root / "other"))
    first, other = locate(str(builder.path / "src/not/yet")), locate(str(team.root / "other"))
    assert first.state("waiting") == other.state("waiting") == str(builder.path / ".git/sessionkit/waiting")
    assert other.state("sessions") == str(builder.path / ".git/worktrees/other/sessionkit/sessions")


def test_the_hooks_own_list_of_read_only_modes_is_the_mode_tables():
    assert tuple(mode for mode, row in MODES.items() if row.read_only) == READ_ONLY_MODES
