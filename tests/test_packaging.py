"""What is built here installs and runs somewhere else. These tests reach the package index."""

import os
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from sessionkit.store.schemas import SUFFIX, schema_names
from tests.team import Clone

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The wheel is built from the sdist, so whatever that lacks is missed."""
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run(
        [sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT],
        check=True,
        capture_output=True,
    )
    return {"wheel": next(folder.glob("*.whl")), "sdist": next(folder.glob("*.tar.gz"))}


def test_the_wheel_holds_the_package_the_schemas_and_the_action(built):
    held = set(zipfile.ZipFile(built["wheel"]).namelist())
    source = {
        path.relative_to(ROOT).as_posix()
        for path in ROOT.glob("sessionkit/**/*.*")
        if "__pycache__" not in path.parts
    }
    shipped = {f"sessionkit/schemas/{name}{SUFFIX}" for name in schema_names()} | {"sessionkit/action.yml"}

    assert {name for name in held if ".dist-info/" not in name} == source | shipped
    assert any(name.endswith("licenses/LICENSE") for name in held)


def source_of(kind, built, folder):
    if kind != "git":
        return str(built[kind])
    with tarfile.open(built["sdist"]) as sdist:
        sdist.extractall(folder, **({"filter": "data"} if hasattr(tarfile, "data_filter") else {}))
    origin = Clone(next(folder.iterdir()), "builder")
    for command in (("init", "-q"), ("add", "."), ("commit", "-qm", "Release")):
        origin.git(*command)
    return f"git+{origin.path.as_uri()}"


@pytest.mark.parametrize("kind", ["wheel", "sdist", "git"])
@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_it_installs_and_runs_outside_the_checkout(built, tmp_path, installer, kind):
    if (installer, kind) != ("pip", "wheel") and "SESSIONKIT_TEST_INSTALLERS" not in os.environ:
        pytest.skip("set SESSIONKIT_TEST_INSTALLERS to try every way")
    source, programs = source_of(kind, built, tmp_path / "origin"), tmp_path / "env" / "bin"
    user = Clone(
        tmp_path, "someone", {"UV_TOOL_DIR": str(tmp_path / "tools"), "UV_TOOL_BIN_DIR": str(programs)}
    )
    if installer == "pip":
        user.shell([sys.executable, "-m", "venv", "--without-pip", "env"])
        installed = user.shell(
            [sys.executable, "-m", "pip", "--python", programs / "python", "install", "--no-compile", source]
        )
    else:
        installed = user.shell(["uv", "tool", "install", "--python", sys.executable, source])
    assert installed.status == 0, installed.text

    user.env["PATH"] = os.pathsep.join([str(programs), os.path.dirname(shutil.which("git")), os.defpath])
    assert user.shell("command -v sessionkit").out.strip() == str(programs / "sessionkit")
    assert user.shell(["git", "sessionkit", "--version"]).out.startswith("sessionkit ")
    demo = user.shell(["sessionkit", "demo"])
    assert (demo.status, "HEAD -> main" in demo.out) == (0, True), demo.text
