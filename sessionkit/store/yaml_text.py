"""From a file's bytes to its text, however an editor saved it."""

import codecs
import re
from itertools import islice

from sessionkit.store.yaml_limits import MAX_FAULTS, Fault, Unreadable

# UTF-32 comes first, because its little-endian mark begins like UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
# What YAML forbids, and the three characters that end a line in YAML 1.1 but not in 1.2.
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]")


def text_of(content: bytes) -> str:
    """The text, with LF line ends and no byte order mark. Raises Unreadable."""
    text = _unix(_decoded(content)).lstrip("\ufeff")
    if "<<<<<<<" in text or ">>>>>>>" in text:
        _refuse_conflicts(text)
    if _CONTROL.search(text):
        raise Unreadable(*_control_characters(text))
    return text


def _decoded(content: bytes) -> str:
    encoding = _encoding(content)
    try:
        return content.decode(encoding)
    except UnicodeDecodeError as error:
        line = _unix(content[: error.start].decode(encoding, "replace")).count("\n") + 1
        cause = (
            f"The byte 0x{content[error.start]:02X} is not UTF-8; the file may be in Latin-1 or Windows-1252."
            if encoding == "utf-8"
            else f"The file begins as {encoding[:6].upper()} but does not go on that way."
        )
        raise Unreadable((line, f"{cause} Save it as UTF-8.")) from None


def _encoding(content: bytes) -> str:
    for mark, encoding in _MARKS:
        if content.startswith(mark):
            return encoding
    # With no mark, YAML tells UTF-16 by the zero half of the first character.
    if content[:2].count(0) == 1:
        return "utf-16-le" if content[0] else "utf-16-be"
    return "utf-8"


def _unix(text: str) -> str:
    # CR CR LF is what a second conversion to CRLF leaves.
    return re.sub("\r\r?\n|\r", "\n", text) if "\r" in text else text


def _refuse_conflicts(text: str) -> None:
    lines = text.split("\n")
    for marker in (r"<{7}( |$)", r">{7}( |$)"):
        found = [number for number, line in enumerate(lines, 1) if re.match(marker, line)]
        if found:
            message = "A merge left conflict markers here. Keep the lines you want, and delete the markers."
            raise Unreadable(*((number, message) for number in found[:MAX_FAULTS]))


def _control_characters(text: str) -> list[Fault]:
    hits = ((number, _CONTROL.search(line)) for number, line in enumerate(text.split("\n"), 1))
    codes = ((number, ord(hit[0])) for number, hit in hits if hit)
    return [
        (
            number,
            f"The line holds the control character U+{code:04X}. "
            f"Delete it, or write it as \\u{code:04x} inside double quotes.",
        )
        for number, code in islice(codes, MAX_FAULTS)
    ]
