"""The command line that starts this copy of sessionkit from a hook."""

import os
import shlex
import sys


def launcher_words() -> list[str]:
    """It needs no active environment, and nothing in the current folder can stand in for a module."""
    # -P keeps the current folder off sys.path. -E ignores the project's PYTHONPATH and PYTHONHOME.
    # Unlike -I, they leave the user's site-packages, where `pip install --user` puts us.
    return [sys.executable.replace(os.sep, "/"), "-EP", "-m", "sessionkit"]


def launcher() -> str:
    """The same, quoted for a POSIX shell."""
    return shlex.join(launcher_words())
