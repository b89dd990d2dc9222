"""Editing someone else's file so that what we do not change stays byte for byte."""

import codecs
import re
from pathlib import Path

_ENCODINGS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
BEGIN, _END = "# sessionkit: begin", "# sessionkit: end"


class TextFile:
    """A file that is written back with the encoding and line endings that it had."""

    def __init__(self, root: str, name: str) -> None:
        self.name = name
        self.path = Path(root, name)
        raw = self.path.read_bytes() if self.path.exists() else b""
        self._mark = next((mark for mark in _ENCODINGS if raw.startswith(mark)), b"")
        self._encoding = _ENCODINGS.get(self._mark, "utf-8")
        self._errors = "surrogateescape" if self._encoding == "utf-8" else "replace"
        self.text = self._saved = raw.removeprefix(self._mark).decode(self._encoding, self._errors)
        self.newline = "\r\n" if "\r\n" in self.text else "\n"

    def save(self) -> bool:
        """Write it if it changed, or remove it if nothing is left. Returns whether it did either."""
        if self.text == self._saved:
            return False
        target = self.path.resolve()  # A link, as from CLAUDE.md to AGENTS.md, stays a link.
        if not self.text and not self.path.is_symlink():
            target.unlink()
            return True
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{target.name}.sessionkit")
        draft.write_bytes(self._mark + self.text.encode(self._encoding, self._errors))
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
        return True


def block(name: str, lines: str, newline: str = "\n") -> str:
    return f"{BEGIN} {name}\n{lines}{_END} {name}\n".replace("\n", newline)


def has_block(text: str, name: str) -> bool:
    return without_block(text, name) != text


def without_block(text: str, name: str) -> str:
    return re.sub(rf"(?ms)^{BEGIN} {name}\r?\n.*?^{_END} {name}(\r?\n|\Z)", "", text)


def ended(text: str, newline: str) -> str:
    return text if not text or text.endswith("\n") else text + newline
