"""The histories that the benchmark makes up are ones that the gate would have let in."""

import shutil
from pathlib import Path

import pytest

from benchmarks.repositories import Repository
from benchmarks.shapes import LAYOUTS, Shape
from tests.audit.landings import Audited
from tests.team import Clone


@pytest.mark.slow
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_made_up_stream_is_gated(tmp_path, layout):
    repo = Repository(tmp_path / "repo", Path(shutil.which("sessionkit")))
    repo.import_history(Shape(finished_streams=4, source_files=5, changed_files=0), layout)

    audit = Audited(Clone(repo.path, "reader"))

    assert audit.outcomes == ["gated"] * 4
    assert bool(audit.landings[0]["pull_request"]) == (layout == "records-branch")
