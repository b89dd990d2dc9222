"""This script runs ruff, mypy, import-linter and the quick tests, in a virtual environment of their own.

With --all, the tests marked `slow` run too. Other arguments go to pytest.
It needs only Python 3.11 or later, git, and a package index.
"""

import os
import shlex
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = ROOT / f".venv-check-{sys.version_info.major}.{sys.version_info.minor}"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")


def main() -> int:
    """Run every check, also after one has failed, and return the exit status."""
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("sessionkit needs Python 3.11 or later.")
    if not PROGRAMS.exists():
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    install = ("python", "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "-e", ".[test]")
    if not passes(*install):
        return 1
    arguments = [word for word in sys.argv[1:] if word != "--all"]
    tier = () if "--all" in sys.argv else ("-m", "not slow")
    checks = [
        ("ruff", "check"),
        ("ruff", "format", "--check"),
        ("mypy",),
        ("lint-imports",),
        ("pytest", "--quiet", "--numprocesses=auto", "--dist=worksteal", *tier, *arguments),
    ]
    failed = [check[0] for check in checks if not passes(*check)]
    print(f"Failed: {', '.join(failed)}" if failed else "All checks passed.")
    return 1 if failed else 0


def passes(program: str, *arguments: str) -> bool:
    """Run one of the environment's programs, and return whether it succeeded."""
    print(f"$ {shlex.join([program, *arguments])}", flush=True)
    return subprocess.run([PROGRAMS / program, *arguments], cwd=ROOT).returncode == 0


if __name__ == "__main__":
    sys.exit(main())
