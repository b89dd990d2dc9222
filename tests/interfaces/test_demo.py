import os
import sys
from pathlib import Path

import pytest

from tests.interfaces.recordings import assert_text, without_days, without_ids
from tests.team import Clone


@pytest.mark.slow
def test_the_demo_lands_a_fix_and_neither_reads_nor_writes_the_users_settings(request, tmp_path):
    home = Path(os.environ["HOME"])
    (home / ".gitconfig").write_text("[commit]\ngpgSign = true\n[core]\nhooksPath = /nowhere\n")
    user = Clone(tmp_path, "someone", {"CLAUDECODE": "1", "SESSIONKIT_CONTEXT": "mine"})

    shown = user.run("demo", "--keep", "kept").out

    assert [rule for rule in ("missing-handoff", "checker-red", "stale-validation") if rule in shown] == [
        "missing-handoff",
        "checker-red",
        "stale-validation",
    ]
    assert "ValueError" in user.git("-C", "kept/remote.git", "show", "main:pages.py")
    assert [path.name for path in home.iterdir()] == [".gitconfig"]
    shown = shown.replace(f"{Path(sys.executable).name} -B", "python -B")
    assert_text(
        request, "demo.txt", without_days(without_ids(shown, Clone(tmp_path / "kept/builder", "builder")))
    )


def test_the_demo_leaves_a_folder_that_is_in_use_alone(tmp_path):
    (tmp_path / "mine").touch()
    assert Clone(tmp_path, "someone").attempt("demo", "--keep", ".").status == 2
    assert [path.name for path in tmp_path.iterdir()] == ["mine"]
