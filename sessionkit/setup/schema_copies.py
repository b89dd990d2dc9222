"""Copies the JSON schemas to .sessionkit/schemas, where an editor finds them to complete a policy offline.

Git ignores the copies, so they follow the installed version and never show in a change.
"""

import contextlib
import json
from pathlib import Path

from sessionkit.discipline.layout import HOME
from sessionkit.git.repository import Repository
from sessionkit.local.files import write_whole
from sessionkit.store.schemas import SUFFIX, load_schema, schema_names
from sessionkit.store.transaction import check_inside

_FOLDER = f"{HOME}/schemas"
# Not .json: `prettier --check .` reads no .gitignore below the top one, and would turn red on these.
_COPY_SUFFIX = ".schema"


def write_schema_copies(repo: Repository) -> None:
    """Write the copies and their .gitignore. Raises SessionkitError if a link leads the folder elsewhere."""
    check_inside(repo, f"{_FOLDER}/.gitignore")
    texts = {".gitignore": "*\n"}
    for name in schema_names():
        text = json.dumps(load_schema(name), indent=2)
        # A `$ref` to another schema must name that schema's copy.
        texts[name + _COPY_SUFFIX] = text.replace(f"{SUFFIX}#", f"{_COPY_SUFFIX}#")
    for file_name, text in texts.items():
        write_whole(str(Path(repo.root, _FOLDER, file_name)), text.encode(), is_only_writer=True)


def remove_schema_copies(repo: Repository) -> None:
    """Delete the copies, and their folder if nothing else is in it. A folder behind a link is left alone."""
    folder = Path(repo.root, _FOLDER)
    if not folder.is_dir() or folder.resolve() != folder:
        return
    (folder / ".gitignore").unlink(missing_ok=True)
    for name in schema_names():
        (folder / (name + _COPY_SUFFIX)).unlink(missing_ok=True)
    with contextlib.suppress(OSError):
        folder.rmdir()
