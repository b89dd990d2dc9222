"""Each tool in a virtual environment of its own, since their pins conflict."""

import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
RELEASE = f"git+{CHECKOUT.as_uri()}@2977b8504ccd9b80f23895c9f56534e7276d3717"  # 0.1.0
PEERS = {"gitlint": "gitlint==0.19.1", "check-jsonschema": "check-jsonschema==0.40.0"}


def installed(folder: Path) -> dict[str, Path]:
    """Each tool's program. sessionkit is installed afresh from this checkout, as a wheel."""
    if (folder / "sessionkit/bin/sessionkit").exists():
        _pip(folder / "sessionkit", "--force-reinstall", "--no-deps", str(CHECKOUT))
    wanted = {**PEERS, "sessionkit": str(CHECKOUT)}
    return {name: program(folder / name, name, requirement) for name, requirement in wanted.items()}


def program(environment: Path, name: str, requirement: str) -> Path:
    if not (environment / "bin" / name).exists():
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        _pip(environment, requirement)
    return environment / "bin" / name


def _pip(environment: Path, *words: str) -> None:
    quiet = ("--quiet", "--disable-pip-version-check")
    subprocess.run([environment / "bin/python", "-m", "pip", "install", *quiet, *words], check=True)
