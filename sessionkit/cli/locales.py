"""Working in a locale that is not UTF-8.

A file's name must be the same text in git's output, in a record and in a call to the system. That holds only
in Python's UTF-8 mode, so the process starts again in it. The terminal keeps its own encoding.
"""

import os
import sys

_OPTION = "sessionkit_terminal"


def restart_in_utf8_mode() -> None:
    """Returns only where there is no need."""
    if (own := sys.getfilesystemencoding()) != "utf-8" and not terminal_encoding():
        os.execv(sys.executable, [sys.executable, "-Xutf8", f"-X{_OPTION}={own}", *sys.orig_argv[1:]])


def terminal_encoding() -> str | None:
    """None where Python's own choice will do."""
    encoding: str | None = sys._xoptions.get(_OPTION)
    if encoding is None and sys.flags.utf8_mode and os.name == "posix":  # The default from Python 3.15.
        import codecs
        import locale

        own = codecs.lookup(locale.getencoding()).name
        return None if own in ("ascii", "utf-8") else own
    return encoding


def as_text(typed: str) -> str:
    """An argument that is not a file's name. Bytes that mean nothing are spelled out."""
    content = typed.encode("utf-8", "surrogateescape")
    try:
        return content.decode()
    except UnicodeDecodeError:
        return content.decode(terminal_encoding() or "utf-8", "backslashreplace")
