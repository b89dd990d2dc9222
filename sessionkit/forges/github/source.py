"""Where a workflow gets the Action from. A name that this copy did not come from could be anyone's."""

import io
import json
import re
import zipfile
from base64 import urlsafe_b64encode
from hashlib import sha256
from importlib import metadata
from pathlib import Path

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import SessionkitError
from sessionkit.store.schemas import SUFFIX, schema_folder
from sessionkit.version import __version__

VENDORED = ".github/actions/sessionkit"
_DISTRIBUTION = "git-sessionkit"
# Only what the Action runs. The whole package is near the 500 kB at which a common hook refuses a file.
_SHIPPED = ("discipline", "local", "git", "store", "checks", "gate", "output", "forges")
_REFERENCE = re.compile(r"[\w.-]+/[\w.-]+(/[\w./-]+)?@[\w./+-]+", re.ASCII)
# Not ssh, and no user name: those suggest a private repository, which other repositories cannot use.
_PUBLIC_URL = re.compile(r"https://github\.com/([\w.-]+/[\w.-]+?)(?:\.git)?/?", re.ASCII)


def chosen_action(asked: str | None) -> str:
    """What follows `uses:`. `asked` is OWNER/REPO@REF, `vendored`, or None to work it out."""
    if asked is None:
        return published_action(_distribution().read_text("direct_url.json")) or f"./{VENDORED}"
    if asked == "vendored":
        return f"./{VENDORED}"
    if not _REFERENCE.fullmatch(asked):
        raise SessionkitError(
            f"{asked!r} is not OWNER/REPO@REF. Give that, or copy the Action into this repository:",
            Cure("sessionkit init --github --action vendored"),
        )
    return asked


def published_action(direct_url: str | None) -> str | None:
    """The repository and commit on GitHub that the installer recorded (PEP 610), if that is where it went."""
    try:
        origin = json.loads(direct_url or "{}")
        found = _PUBLIC_URL.fullmatch(origin["url"])
        reference = f"{found[1]}@{origin['vcs_info']['commit_id']}" if found else ""
    except (ValueError, LookupError, TypeError):
        return None
    return reference if _REFERENCE.fullmatch(reference) and not origin.get("subdirectory") else None


def vendor(root: Path) -> list[str]:
    """Copy the Action into a repository, in place of any older copy. Returns the paths that this touched."""
    folder = root / VENDORED
    stem = f"{_DISTRIBUTION.replace('-', '_')}-{__version__}"
    files = {
        "action.yml": _action(),
        f"{stem}-py3-none-any.whl": _wheel(stem),
        ".gitattributes": b"*.whl binary -filter\n",
        ".gitignore": b"!*.whl\n",
    }
    folder.mkdir(parents=True, exist_ok=True)
    older = [path for path in folder.glob("*.whl") if path.name not in files]
    for path in older:
        path.unlink()
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return [f"{VENDORED}/{name}" for name in (*files, *(path.name for path in older))]


def _action() -> bytes:
    """It lies beside the schemas: inside the package in a wheel, and at the top of a checkout."""
    return _unix(Path(schema_folder()).with_name("action.yml"))


def _wheel(stem: str) -> bytes:
    """This very copy, packed again. It needs no network, and the same copy gives the same files."""
    package = Path(__file__).parents[2]
    shipped = [
        package / "__init__.py",
        package / "version.py",
        *(path for name in _SHIPPED for path in (package / name).rglob("*.py")),
    ]
    files = {path.relative_to(package.parent).as_posix(): _unix(path) for path in shipped}
    files |= {
        f"sessionkit/schemas/{path.name}": _unix(path) for path in Path(schema_folder()).glob(f"*{SUFFIX}")
    }
    for name in ("METADATA", "licenses/LICENSE"):
        if content := _distribution().read_text(name):
            files[f"{stem}.dist-info/{name}"] = content.encode()
    files[f"{stem}.dist-info/WHEEL"] = (
        b"Wheel-Version: 1.0\nGenerator: sessionkit\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    )
    record = "".join(f"{name},sha256={_digest(data)},{len(data)}\n" for name, data in sorted(files.items()))
    files[f"{stem}.dist-info/RECORD"] = f"{record}{stem}.dist-info/RECORD,,\n".encode()
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name in sorted(files, key=lambda name: (name.startswith(stem), name)):
            entry = zipfile.ZipInfo(name)  # Dated 1980, whenever it is made.
            entry.create_system, entry.external_attr = 3, 0o100644 << 16
            archive.writestr(entry, files[name], zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def _unix(path: Path) -> bytes:
    return path.read_bytes().replace(b"\r\n", b"\n")


def _digest(data: bytes) -> str:
    return urlsafe_b64encode(sha256(data).digest()).rstrip(b"=").decode()


def _distribution() -> metadata.Distribution:
    try:
        return metadata.distribution(_DISTRIBUTION)
    except metadata.PackageNotFoundError:
        raise SessionkitError(
            "This copy of sessionkit is not installed, so it cannot be packed. In its checkout, run:",
            Cure("python -m pip install ."),
        ) from None
