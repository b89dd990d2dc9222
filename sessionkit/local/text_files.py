"""Edits someone else's file, so that what we do not change stays byte for byte.

What sessionkit adds to such a file is a named *block*, which it can find and take out again:

    # sessionkit: begin pre-push
    ...
    # sessionkit: end pre-push
"""

import codecs
import re
from pathlib import Path

BEGIN, _END = "# sessionkit: begin", "# sessionkit: end"
_ENCODINGS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


class TextFile:
    """A file whose `text` can be changed, and then saved in the encoding that it had.

    A missing file has an empty text. The text keeps its line endings, and `newline` is the one to add.
    """

    def __init__(self, root: str, name: str) -> None:
        self.name = name
        self.path = Path(root, name)
        content = self.path.read_bytes() if self.path.exists() else b""
        self._byte_order_mark = next((mark for mark in _ENCODINGS if content.startswith(mark)), b"")
        self._encoding = _ENCODINGS.get(self._byte_order_mark, "utf-8")
        self._errors = "surrogateescape" if self._encoding == "utf-8" else "replace"
        self._original = content.removeprefix(self._byte_order_mark).decode(self._encoding, self._errors)
        self.text = self._original
        self.newline = "\r\n" if "\r\n" in self.text else "\n"

    def save(self) -> bool:
        """Write the file if its text has changed, or remove it if none is left. Return whether it changed."""
        if self.text == self._original:
            return False
        target = self.path.resolve()  # A link, as from CLAUDE.md to AGENTS.md, stays a link.
        if not self.text and not self.path.is_symlink():
            target.unlink()
            return True
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{target.name}.sessionkit")
        draft.write_bytes(self._byte_order_mark + self.text.encode(self._encoding, self._errors))
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
        return True


def block(name: str, lines: str, newline: str = "\n") -> str:
    """Return a block of this name around the lines, which must end with a newline."""
    return f"{BEGIN} {name}\n{lines}{_END} {name}\n".replace("\n", newline)


def has_block(text: str, name: str) -> bool:
    return without_block(text, name) != text


def without_block(text: str, name: str) -> str:
    """Return the text without any block of this name."""
    return re.sub(rf"(?ms)^{BEGIN} {name}\r?\n.*?^{_END} {name}(\r?\n|\Z)", "", text)


def with_final_newline(text: str, newline: str) -> str:
    """Return the text with its last line ended, so that more can be added. An empty text stays empty."""
    return text if not text or text.endswith("\n") else text + newline
