"""This module installs each measured tool in a virtual environment of its own, since their pins conflict."""

import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
PEERS = {"gitlint": "gitlint==0.19.1", "check-jsonschema": "check-jsonschema==0.40.0"}


def install_tools(folder: Path) -> dict[str, Path]:
    """Return each tool's program, by name. sessionkit is always installed afresh from this checkout."""
    programs = {}
    for name, requirement in {**PEERS, "sessionkit": str(CHECKOUT)}.items():
        environment = folder / name
        programs[name] = environment / "bin" / name
        if not programs[name].exists():
            subprocess.run([sys.executable, "-m", "venv", environment], check=True)
            _pip_install(environment, requirement)
        elif name == "sessionkit":
            _pip_install(environment, "--force-reinstall", "--no-deps", requirement)
    return programs


def _pip_install(environment: Path, *arguments: str) -> None:
    quiet = ("--quiet", "--disable-pip-version-check")
    subprocess.run([environment / "bin/python", "-m", "pip", "install", *quiet, *arguments], check=True)
