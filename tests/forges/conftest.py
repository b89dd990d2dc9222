import contextlib
import shutil

import pytest

from tests.forges.gitea import Gitea, OnGitea
from tests.forges.github.stand_in import OnGitHub
from tests.forges.sites import POLICY


@pytest.fixture(scope="session")
def gitea():
    if not shutil.which("gitea"):
        pytest.skip("gitea is not on PATH")
    with Gitea.running() as server:
        yield server


@pytest.fixture
def found(request, team):
    """Found a team on GitHub's stand-in, or on Gitea where the test's parameter says so."""
    with contextlib.ExitStack() as stack:
        stand_ins = []

        def founding(policy=POLICY, files=None, **options):
            builder = team.found(policy, files)
            if getattr(request, "param", "github") == "gitea":
                site = OnGitea(request.getfixturevalue("gitea"), team, **options)
            else:
                stand_ins.append(site := stack.enter_context(OnGitHub(team)))
                stack.callback(site.shutdown)
            site.builder = builder
            return site

        yield founding
    assert not [fault for each in stand_ins for fault in each.faults], stand_ins[0].faults[0]
