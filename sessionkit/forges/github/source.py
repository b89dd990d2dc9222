"""This module decides where a workflow gets the Action from, and can copy the Action into a repository.

sessionkit has no published home, and a guessed name could be anyone's. So a workflow names the repository
that this copy was installed from, or one that the user gives, or else a *vendored* copy: action.yml and a
wheel, committed to the user's repository.
"""

import ast
import functools
import io
import json
import os
import re
import zipfile
import zlib
from base64 import urlsafe_b64encode
from collections.abc import Iterator
from hashlib import sha256
from importlib import metadata
from pathlib import Path

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import SessionkitError
from sessionkit.store.schemas import SUFFIX, schema_folder
from sessionkit.version import __version__

GITHUBS_HOME = ".github"  # The *home* is the folder in which a forge looks for `workflows`.
_DISTRIBUTION = "git-sessionkit"
_PACKAGE = Path(__file__).parents[2]
_ENTRY_POINT = "sessionkit.forges.github.__main__"
_WHEEL_METADATA = b"Wheel-Version: 1.0\nGenerator: sessionkit\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
_MADE_ON_UNIX = 3
_PLAIN_FILE = 0o100644 << 16  # A zip entry keeps its mode in the upper half of this field.
_REFERENCE = re.compile(r"[\w.-]+/[\w.-]+(/[\w./-]+)?@[\w./+-]+", re.ASCII)
# An address with ssh or a user name suggests a private repository, which other repositories cannot use.
_PUBLIC_URL = re.compile(r"https://github\.com/([\w.-]+/[\w.-]+?)(?:\.git)?/?", re.ASCII)


def vendored_in(home: str) -> str:
    """Return the folder that holds a vendored Action."""
    return f"{home}/actions/sessionkit"


def chosen_action(asked: str | None, home: str = GITHUBS_HOME) -> str:
    """Return what follows `uses:` in a workflow.

    `asked` is OWNER/REPO@REF, `vendored`, or None to work it out. Raises SessionkitError for anything else.
    """
    if asked is None:
        return published_action(_distribution().read_text("direct_url.json")) or f"./{vendored_in(home)}"
    if asked == "vendored":
        return f"./{vendored_in(home)}"
    if not _REFERENCE.fullmatch(asked):
        raise SessionkitError(
            f"{asked!r} is not OWNER/REPO@REF. Give that, or copy the Action into this repository:",
            Cure("sessionkit init --action vendored"),
        )
    return asked


def published_action(direct_url: str | None) -> str | None:
    """Return OWNER/REPO@COMMIT if this copy was installed from a public repository on GitHub, and else None.

    `direct_url` is the installer's record of where it went (PEP 610).
    """
    try:
        origin = json.loads(direct_url or "{}")
        repository = _PUBLIC_URL.fullmatch(origin["url"])
        if not repository or origin.get("subdirectory"):
            return None
        reference = f"{repository[1]}@{origin['vcs_info']['commit_id']}"
    except (ValueError, LookupError, TypeError):
        return None
    return reference if _REFERENCE.fullmatch(reference) else None


def vendor(root: Path, home: str = GITHUBS_HOME) -> list[str]:
    """Copy the Action into a repository, in place of any older copy. Return the paths written or removed."""
    folder = root / vendored_in(home)
    stem = f"{_DISTRIBUTION.replace('-', '_')}-{__version__}"
    files = {
        # It lies beside the schemas: inside the package in a wheel, and at the top of a checkout.
        "action.yml": _with_unix_newlines(Path(schema_folder()).with_name("action.yml")),
        f"{stem}-py3-none-any.whl": _wheel(f"{stem}.dist-info"),
        ".gitattributes": b"*.whl binary -filter\n",
        ".gitignore": b"!*.whl\n",
    }
    folder.mkdir(parents=True, exist_ok=True)
    older_wheels = [path.name for path in folder.glob("*.whl") if path.name not in files]
    for name in older_wheels:
        (folder / name).unlink()
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return [f"{vendored_in(home)}/{name}" for name in (*files, *older_wheels)]


def _wheel(info_folder: str) -> bytes:
    """Return this very copy, packed again. That needs no network, and the same copy gives the same bytes."""
    files = dict(_modules_of_the_action())
    for path in Path(schema_folder()).glob(f"*{SUFFIX}"):
        files[f"sessionkit/schemas/{path.name}"] = _with_unix_newlines(path)
    for name in ("METADATA", "licenses/LICENSE"):
        if text := _distribution().read_text(name):
            files[f"{info_folder}/{name}"] = text.encode()
    files[f"{info_folder}/WHEEL"] = _WHEEL_METADATA
    rows = [f"{name},sha256={_digest(content)},{len(content)}\n" for name, content in sorted(files.items())]
    files[f"{info_folder}/RECORD"] = "".join([*rows, f"{info_folder}/RECORD,,\n"]).encode()

    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        metadata_last = sorted(files, key=lambda name: (name.startswith(info_folder), name))
        for name in metadata_last:
            entry = zipfile.ZipInfo(name)  # It is dated 1980, whenever it is made.
            entry.create_system, entry.external_attr = _MADE_ON_UNIX, _PLAIN_FILE
            archive.writestr(entry, files[name], zipfile.ZIP_DEFLATED, zlib.Z_BEST_COMPRESSION)
    return packed.getvalue()


@functools.cache
def _modules_of_the_action() -> dict[str, bytes]:
    """Return the source of each module that the Action imports, directly or not, by its path in the wheel.

    A common hook refuses to commit a file over 500 kB. So the other modules are left out, as are docstrings.
    """
    sources: dict[str, bytes] = {}
    wanted = [_ENTRY_POINT]
    while wanted:
        module = wanted.pop()
        path = _path_of(module)
        if path is None or path in sources:
            continue
        source = _with_unix_newlines(_PACKAGE.parent / path)
        statements = list(_statements_in(ast.parse(source)))
        sources[path] = _without_docstrings(source, statements)
        if module != _PACKAGE.name:  # The top names the public functions, which load only on first use.
            wanted += _names_imported_by(statements)
            wanted.append(module.rpartition(".")[0])
    return sources


def _path_of(name: str) -> str | None:
    """Return the file of one of sessionkit's modules or packages, or None if the name is anything else."""
    parts = name.split(".")
    if parts[0] != _PACKAGE.name:
        return None
    stem = "/".join(parts)
    for path in (f"{stem}/__init__.py", f"{stem}.py"):
        file = _PACKAGE.parent / path
        # The folder is listed, since some file systems would take the class `Policy` for policy.py.
        if file.is_file() and file.name in os.listdir(file.parent):
            return path
    return None


def _statements_in(node: ast.AST) -> Iterator[ast.AST]:
    """Yield the statements at every depth, with their clauses. Expressions hold none, and are passed over."""
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield child
            yield from _statements_in(child)


def _names_imported_by(statements: list[ast.AST]) -> Iterator[str]:
    """Yield the dotted name of each module, function, class or constant that is imported."""
    for statement in statements:
        if isinstance(statement, ast.Import):
            yield from (alias.name for alias in statement.names)
        elif isinstance(statement, ast.ImportFrom) and statement.module:
            yield statement.module
            yield from (f"{statement.module}.{alias.name}" for alias in statement.names)


def _without_docstrings(source: bytes, statements: list[ast.AST]) -> bytes:
    """Return the source with each docstring emptied. The lines keep their numbers, for tracebacks."""
    lines = source.split(b"\n")
    for statement in statements:
        match statement:
            case ast.Expr(value=ast.Constant(value=str()), lineno=first, end_lineno=int(last)):
                indent = lines[first - 1][: statement.col_offset]
                lines[first - 1 : last] = [indent + b'""'] + [b""] * (last - first)
    return b"\n".join(lines)


def _with_unix_newlines(path: Path) -> bytes:
    return path.read_bytes().replace(b"\r\n", b"\n")


def _digest(content: bytes) -> str:
    """Return a file's digest as a wheel's RECORD spells it."""
    return urlsafe_b64encode(sha256(content).digest()).rstrip(b"=").decode()


def _distribution() -> metadata.Distribution:
    try:
        return metadata.distribution(_DISTRIBUTION)
    except metadata.PackageNotFoundError:
        raise SessionkitError(
            "This copy of sessionkit is not installed, so it cannot be packed. In its checkout, run:",
            Cure("python -m pip install ."),
        ) from None
