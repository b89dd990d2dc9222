"""Each tool in a virtual environment of its own, since their pins conflict."""

import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
PEERS = {"gitlint": "gitlint==0.19.1", "check-jsonschema": "check-jsonschema==0.40.0"}


def installed(folder: Path) -> dict[str, Path]:
    """Each tool's program. sessionkit is installed afresh from this checkout, as a wheel."""
    for name, requirement in {**PEERS, "sessionkit": str(CHECKOUT)}.items():
        if not (folder / name / "bin" / name).exists():
            subprocess.run([sys.executable, "-m", "venv", folder / name], check=True)
            _pip(folder / name, requirement)
        elif name == "sessionkit":
            _pip(folder / name, "--force-reinstall", "--no-deps", requirement)
    return {name: folder / name / "bin" / name for name in (*PEERS, "sessionkit")}


def _pip(environment: Path, *words: str) -> None:
    quiet = ("--quiet", "--disable-pip-version-check")
    subprocess.run([environment / "bin/python", "-m", "pip", "install", *quiet, *words], check=True)
