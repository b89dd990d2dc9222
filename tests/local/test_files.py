import contextlib
import os
from unittest.mock import patch

import pytest

from sessionkit.local.files import move_over


@pytest.mark.parametrize(("system", "is_moved"), [("nt", True), ("posix", False)])
def test_only_windows_waits_for_a_reader_to_close_the_file(tmp_path, system, is_moved):
    draft, path = tmp_path / "draft", tmp_path / "file"
    draft.write_text("new")
    names, refusals, replace = (str(draft), str(path)), [PermissionError()] * 2, os.replace

    def as_windows_would(*given):
        if refusals:
            raise refusals.pop()
        replace(*given)

    with (
        patch("os.replace", as_windows_would),
        patch("os.name", system),
        contextlib.suppress(PermissionError),
    ):
        move_over(*names)
    assert path.exists() == is_moved
