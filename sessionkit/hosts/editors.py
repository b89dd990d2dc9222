"""Copies of the schemas in the work tree, so that an editor completes records with no network."""

import contextlib
import json
from pathlib import Path

from sessionkit.discipline.layout import HOME
from sessionkit.store.files import write_whole
from sessionkit.store.git import Repository
from sessionkit.store.schemas import SUFFIX, load_schema, schema_names
from sessionkit.store.transaction import check_inside

SCHEMAS = f"{HOME}/schemas"
# Not .json: `prettier --check .` reads no .gitignore below the top one, and would turn red on these.
_ENDING = ".schema"
POLICY_MODELINE = f"# yaml-language-server: $schema=schemas/policy{_ENDING}"


def write_schemas(repo: Repository) -> None:
    """Git ignores them, so they follow the installed version and never show in a change."""
    check_inside(repo, f"{SCHEMAS}/.gitignore")
    files = {".gitignore": "*\n"}
    for name in schema_names():
        files[name + _ENDING] = json.dumps(load_schema(name), indent=2).replace(f"{SUFFIX}#", f"{_ENDING}#")
    for name, text in files.items():
        write_whole(str(Path(repo.root, SCHEMAS, name)), text.encode(), is_only_writer=True)


def remove_schemas(repo: Repository) -> None:
    folder = Path(repo.root, SCHEMAS)
    if folder.is_dir() and folder.resolve() == folder:
        for name in (".gitignore", *(name + _ENDING for name in schema_names())):
            (folder / name).unlink(missing_ok=True)
        with contextlib.suppress(OSError):
            folder.rmdir()
