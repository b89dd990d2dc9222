"""Leads editable installs away from other copies of the project, to the one where commands run.

A copy goes first on PYTHONPATH, so this runs in the project's Python, whatever its version,
after the .pth files. The folders are named in a file beside the copy.
"""

import os
import sys


def _redirect(checkout: str, *others: str) -> None:
    def moved(path: str) -> str:
        real = os.path.realpath(path)
        is_installed = (real + os.sep).startswith(environments) or "site-packages" in real.split(os.sep)
        holding = [root for root in (checkout, *others) if (real + os.sep).startswith(root + os.sep)]
        if is_installed or not os.path.isabs(path) or not holding:
            return path
        root = max(holding, key=len)  # One copy may lie inside another.
        return path if root == checkout else checkout + real[len(root) :]

    prefixes = (os.path.realpath(prefix) + os.sep for prefix in (sys.prefix, sys.base_prefix))
    environments = tuple(
        prefix for prefix in prefixes if not any((each + os.sep).startswith(prefix) for each in others)
    )
    sys.path[:] = [moved(entry) for entry in sys.path]
    for finder in sys.meta_path:
        module = sys.modules.get(getattr(finder, "__module__", ""))
        # The tables of setuptools' finder, and of the one that hatch and pdm use.
        for table in (getattr(module, "MAPPING", None), getattr(finder, "_redirections", None)):
            if isinstance(table, dict) and "editable" in getattr(module, "__name__", ""):
                table.update({name: moved(path) for name, path in table.items()})


def _load_the_one_that_this_hides(here: str) -> None:
    sys.path[:] = [entry for entry in sys.path if entry != here]
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = this


if __name__ == "sitecustomize":
    _here = os.path.dirname(__file__)
    with open(os.path.join(_here, "folders"), "rb") as _file:
        _redirect(*os.fsdecode(_file.read()).split("\0"))
    _load_the_one_that_this_hides(_here)
