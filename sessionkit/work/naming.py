"""Names that no other session can choose."""

import os
import re
import unicodedata

_ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz"
_LONGEST_SLUG = 32


def random_id(length: int = 6) -> str:
    return "".join(_ALPHABET[byte % len(_ALPHABET)] for byte in os.urandom(length))


def stream_name(title: str) -> str:
    plain = unicodedata.normalize("NFKD", title.casefold()).encode("ascii", "ignore").decode()
    slug = "-".join(re.findall("[a-z0-9]+", plain))
    if len(slug) > _LONGEST_SLUG:
        slug = slug[: _LONGEST_SLUG + 1].rpartition("-")[0] or slug[:_LONGEST_SLUG]
    return f"{slug or 'work'}-{random_id()}"


def title_from(text: str) -> str:
    line = text.strip().splitlines()[0]
    return line if len(line) <= 72 else line[:69].rstrip() + "..."
