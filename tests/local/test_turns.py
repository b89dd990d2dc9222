"""Taking turns, and the temporary folders of a run."""

import os

import pytest

from sessionkit.local.clone import Clone
from sessionkit.local.turns import (
    holding_lock,
    new_folder,
    remove_abandoned_folders,
    scratch_folder,
    turn_to_run,
)


@pytest.fixture
def clone(tmp_path):
    return Clone(*[str(tmp_path)] * 3)


def test_a_folder_is_cleared_up_only_once_its_run_has_lost_the_turn(clone):
    with turn_to_run(clone):
        folder = new_folder(clone, "scratch")
        with holding_lock(clone, "turn", waits=False) as is_ours:
            assert not is_ours
        remove_abandoned_folders(clone)
        assert os.path.exists(folder)
    remove_abandoned_folders(clone)
    assert not os.path.exists(folder)


def test_a_kept_folder_comes_back_unless_its_run_was_cut_short(clone):
    with scratch_folder(clone, is_kept=True) as first:
        pass
    with pytest.raises(KeyboardInterrupt), scratch_folder(clone, is_kept=True) as second:
        raise KeyboardInterrupt
    assert first == second and not os.path.exists(first)
