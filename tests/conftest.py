"""What every test gets: folders and an environment of its own, and a team."""

import os
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

import pytest

from tests.browser import browser  # noqa: F401
from tests.stand_in import model  # noqa: F401
from tests.team import Team, is_copied_from

_KEPT = ("PATH", "SYSTEMROOT", "TMPDIR", "TEMP", "TMP")
# Tests that install packages need to reach the same index as the test command did.
_KEPT_PREFIXES = ("PIP_", "UV_", "SSL_", "REQUESTS_", "NODE_EXTRA_", "PYTEST_", "SESSIONKIT_TEST_")
_IN_MEMORY = "/dev/shm"
_ROOM_NEEDED = 4 * 2**30
_HAS_FAILED = pytest.StashKey[bool]()


def pytest_addoption(parser):
    parser.addoption("--record", action="store_true", help="write tests/interfaces/recorded/ anew")


def pytest_configure():
    """Keep temporary files in memory, which saves a quarter of the time. TMPDIR puts them elsewhere."""
    if "TMPDIR" not in os.environ and _can_hold_tests(_IN_MEMORY):
        os.environ["TMPDIR"] = tempfile.tempdir = _IN_MEMORY


def _can_hold_tests(folder):
    """A container's is often tiny, or forbids running the hooks that tests write."""
    if sys.platform != "linux" or not os.access(folder, os.W_OK):
        return False
    return shutil.disk_usage(folder).free > _ROOM_NEEDED and not os.statvfs(folder).f_flag & os.ST_NOEXEC


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.failed:
        item.stash[_HAS_FAILED] = True
    return report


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
    """Git does less that no test looks at: no sample hooks, packing, compressing or syncing."""
    template = tmp_path_factory.mktemp("template")
    for folder in ("hooks", "info"):
        (template / folder).mkdir()
    (template / "info/exclude").write_text("# Patterns that only this clone ignores.\n")
    return (
        f'[init]\ndefaultBranch = main\ntemplateDir = "{template.as_posix()}"\n'
        "[core]\nfsync = none\ncompression = 0\n[gc]\nauto = 0\n[maintenance]\nauto = false\n"
        "[receive]\nautogc = false\n[pack]\nthreads = 1\n"
    )


@pytest.fixture(scope="session")
def homes(tmp_path_factory):
    """They have a folder to themselves, since `mktemp` slows down with each folder that it has made."""
    return tmp_path_factory.mktemp("homes")


@pytest.fixture(autouse=True)
def isolated(request, tmp_path_factory, monkeypatch, git_settings, homes):
    """No test sees the user's git configuration, home or environment. Only a failure leaves its files."""
    for name in list(os.environ):
        if name not in _KEPT and not name.startswith(_KEPT_PREFIXES) and not name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    home = Path(tempfile.mkdtemp(prefix="home", dir=homes))
    (home / ".gitconfig").write_text(git_settings)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path_factory.getbasetemp()))
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"])
    folder = request.getfixturevalue("tmp_path") if "tmp_path" in request.fixturenames else None
    yield
    if _HAS_FAILED in request.node.stash or (folder and is_copied_from(folder)):
        return
    monkeypatch.undo()  # The test may have replaced something that removing a folder needs.
    shutil.rmtree(home, ignore_errors=True)
    if folder:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(exist_ok=True)  # So that no later test is given the same path.


@pytest.fixture
def team(tmp_path):
    return Team(tmp_path)
