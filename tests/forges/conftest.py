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
def host(request, team):
    """Give a function that hosts the team's remote on GitHub's stand-in or, by a parameter, on Gitea."""
    stand_ins = []
    with contextlib.ExitStack() as stack:

        def hosting(**options):
            if getattr(request, "param", "github") == "gitea":
                return OnGitea(request.getfixturevalue("gitea"), team, **options)
            site = stack.enter_context(OnGitHub(team))
            stack.callback(site.shutdown)
            stand_ins.append(site)
            return site

        yield hosting
    faults = [fault for stand_in in stand_ins for fault in stand_in.faults]
    assert not faults, faults[0]


@pytest.fixture
def found(team, host):
    """Give a function that founds a team on a forge. It returns the site, which has the `builder`'s clone."""

    def founding(policy=POLICY, files=None, **options):
        builder = team.found(policy, files)
        site = host(**options)
        site.builder = builder
        return site

    return founding
