import os
import sys
from collections import Counter

import pytest

from tests.stand_in import model  # noqa: F401
from tests.team import Team

_KEPT = ("PATH", "SYSTEMROOT", "TMPDIR", "TEMP", "TMP")
# Tests that install packages need to reach the same index as the test command did.
_KEPT_PREFIXES = ("PIP_", "UV_", "SSL_", "REQUESTS_", "NODE_EXTRA_", "PYTEST_", "SESSIONKIT_TEST_")


def pytest_addoption(parser):
    parser.addoption("--record", action="store_true", help="write tests/interfaces/recorded/ anew")


@pytest.hookimpl(tryfirst=True)  # Before -m selects.
def pytest_collection_modifyitems(items):
    cases = Counter()
    for item in items:
        if mark := item.get_closest_marker("slow_after"):
            cases[item.function] += 1
            if cases[item.function] > mark.args[0]:
                item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def git_settings(tmp_path_factory):
    """Git does less that no test looks at: it copies no sample hooks, and neither packs nor syncs."""
    template = tmp_path_factory.mktemp("template")
    for folder in ("hooks", "info"):
        (template / folder).mkdir()
    (template / "info/exclude").write_text("# Patterns that only this clone ignores.\n")
    return (
        f'[init]\ndefaultBranch = main\ntemplateDir = "{template.as_posix()}"\n'
        "[core]\nfsync = none\n[gc]\nauto = 0\n[maintenance]\nauto = false\n"
        "[receive]\nautogc = false\n[pack]\nthreads = 1\n"
    )


@pytest.fixture(autouse=True)
def isolated(tmp_path_factory, monkeypatch, git_settings):
    """No test sees the user's git configuration, home or environment."""
    for name in list(os.environ):
        if name not in _KEPT and not name.startswith(_KEPT_PREFIXES) and not name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    home = tmp_path_factory.mktemp("home")
    (home / ".gitconfig").write_text(git_settings)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path_factory.getbasetemp()))
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"])


@pytest.fixture
def team(tmp_path):
    return Team(tmp_path)
