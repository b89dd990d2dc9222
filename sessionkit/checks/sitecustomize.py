"""Redirects Python's editable installs from other copies of the project to the one where commands run.

sessionkit never imports this. `search_paths` puts a copy first on PYTHONPATH, so it runs as the project's own
Python starts, whatever its version, after the .pth files. A file beside the copy, `folders`, names the root
where commands run and then those of the other copies.
"""

import os
import sys


def _redirect_imports(checkout: str, *others: str) -> None:
    # What is installed in Python's own folders stays, unless a copy of the project lies in there.
    prefixes = [os.path.realpath(prefix) for prefix in (sys.prefix, sys.base_prefix)]
    environments = [prefix for prefix in prefixes if not any(_is_within(root, prefix) for root in others)]

    def redirected(path: str) -> str:
        real_path = os.path.realpath(path)
        is_in_environment = any(_is_within(real_path, environment) for environment in environments)
        if is_in_environment or "site-packages" in real_path.split(os.sep) or not os.path.isabs(path):
            return path
        roots = [root for root in (checkout, *others) if _is_within(real_path, root)]
        root = max(roots, key=len, default=checkout)  # One copy may lie inside another.
        return path if root == checkout else checkout + real_path[len(root) :]

    sys.path[:] = [redirected(entry) for entry in sys.path]
    for table in _tables_of_editable_finders():
        table.update({name: redirected(path) for name, path in table.items()})


def _tables_of_editable_finders() -> "list[dict[str, str]]":
    """Return the paths by module name that setuptools' import hook keeps, and that of hatch and pdm."""
    tables = []
    for finder in sys.meta_path:
        module = sys.modules.get(getattr(finder, "__module__", ""))
        if "editable" in getattr(module, "__name__", ""):
            tables += [getattr(module, "MAPPING", None), getattr(finder, "_redirections", None)]
    return [table for table in tables if isinstance(table, dict)]


def _is_within(path: str, root: str) -> bool:
    return (path + os.sep).startswith(root + os.sep)


def _load_the_one_that_this_hides(here: str) -> None:
    """Import the sitecustomize that Python would have found without this one, if there is one."""
    sys.path[:] = [entry for entry in sys.path if entry != here]
    this_module = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = this_module


if __name__ == "sitecustomize":
    _here = os.path.dirname(__file__)
    with open(os.path.join(_here, "folders"), "rb") as _file:
        _redirect_imports(*os.fsdecode(_file.read()).split("\0"))
    _load_the_one_that_this_hides(_here)
