import contextlib
import os
import shutil
import sys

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
            """The options are Gitea's. The stand-in's owner is always like an organisation."""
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


# It stands in for python3, and has every job use the environment that the first one made.
PYTHON_WITH_ONE_VENV = """\
#!/bin/sh
[ "$3" = venv ] || exec "{python}" "$@"
[ -d "{venv}" ] || "{python}" -I -m venv "{venv}"
ln -s "{venv}" "$4"
"""


@pytest.fixture
def one_installation(python_with_one_venv, monkeypatch):
    """Have only the first job under act install the dependencies, which is most of what a job costs."""
    monkeypatch.setenv("PATH", str(python_with_one_venv), prepend=os.pathsep)


@pytest.fixture(scope="session")
def python_with_one_venv(tmp_path_factory):
    folder = tmp_path_factory.mktemp("python")
    (folder / "python3").write_text(PYTHON_WITH_ONE_VENV.format(python=sys.executable, venv=folder / "venv"))
    (folder / "python3").chmod(0o755)
    return folder
