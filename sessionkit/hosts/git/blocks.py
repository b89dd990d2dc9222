"""A marked block of our lines in a file that is someone else's."""

import re

BEGIN, _END = "# sessionkit: begin", "# sessionkit: end"


def block(name: str, lines: str, newline: str = "\n") -> str:
    return f"{BEGIN} {name}\n{lines}{_END} {name}\n".replace("\n", newline)


def has_block(text: str, name: str) -> bool:
    return without_block(text, name) != text


def without_block(text: str, name: str) -> str:
    return re.sub(rf"(?ms)^{BEGIN} {name}\r?\n.*?^{_END} {name}(\r?\n|\Z)", "", text)


def ended(text: str, newline: str) -> str:
    return text if not text or text.endswith("\n") else text + newline
