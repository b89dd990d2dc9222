"""Credentials in text. Only shapes that are almost never anything else count: a false alarm blocks a push."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

REDACTED = "[redacted]"

_LONG_WORD = re.compile(r"(?<!\S)\S{14}")
_EDGE = r"(?<![A-Za-z0-9_+/-])"
_SECRET_NAME = r"(?:password|passwd|passphrase|secret|token|(?:api|access|secret|private|account)[_-]?key)"
# The group `it` is the part to remove. Every repeat is bounded or possessive, so hostile text stays linear.
_ISSUED = {
    "a private key": (
        r"(?P<it>-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
        r"(?:\s|\\n|[A-Z][\w-]{1,20}: [^\n]{0,80}){1,200}+[A-Za-z0-9+/=]{16}"
        r"(?:[A-Za-z0-9+/=]++|\s*+(?:\\n)?(?=[A-Za-z0-9+/=]{16}|[A-Za-z0-9+/=]{1,15}(?:\s|\\n)++-----END))*+"
        r"(?:(?:\s|\\n)*+-----END [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----)?)"
    ),
    "a GitHub token": _EDGE + r"(?P<it>gh[pousr]_[A-Za-z0-9]{36,}+|github_pat_\w{60,}+)",
    "a GitLab token": _EDGE + r"(?P<it>gl(?:pat|dt|rt|ptt)-[\w-]{20,}+)",
    "an AWS access key": _EDGE + r"(?P<it>(?:AKIA|ASIA)[A-Z2-7]{16})(?![A-Za-z0-9+/])",
    "a model API key": _EDGE + r"(?P<it>sk-(?=[\w-]{0,200}[A-Z])(?=[\w-]{0,200}\d)[\w-]{32,}+)",
    "a Google API key": _EDGE + r"(?P<it>AIza[\w-]{35})(?![\w+/-])",
    "a Slack token": _EDGE + r"(?P<it>xox[abeprs]-\d[A-Za-z0-9-]{16,}+)",
    "a Slack webhook": r"hooks\.slack\.com/services/(?P<it>T\w{6,20}/B\w{6,20}/\w{20,}+)",
    "a Stripe key": _EDGE + r"(?P<it>[sr]k_live_[A-Za-z0-9]{20,}+)",
    "a package registry token": _EDGE + r"(?P<it>(?:npm|hf)_[A-Za-z0-9]{34,}+|pypi-AgE[\w-]{50,}+)",
    "a JSON web token": _EDGE + r"(?P<it>eyJ[\w-]{10,}+\.eyJ[\w-]{10,}+\.[\w-]{16,}+)",
}
# These say where a secret would be. The value itself must also look like one.
_PLACED = {
    "a password in a URL": r"://[^\s/:@]{0,200}+:(?P<it>[^\s/]{1,200})@(?=[\w\[])",
    "an authorization header": (
        r"(?i:authorization[\"']?: ?[\"']?(?:bearer|basic|token) )(?P<it>[\w.~+/=-]{8,}+)"
    ),
    "a password or key": rf"(?i:{_SECRET_NAME})[\"']? ?[=:] ?[\"']?(?P<it>[^\s\"'`,;&]{{6,}}+)",
    "a password or key on a command line": rf"--[a-z-]{{0,20}}{_SECRET_NAME} [\"']?(?P<it>[^\s\"'`]{{6,}}+)",
}
_PLACEHOLDER = r"(?i)^[$%<{\[*(]|example|redacted|placeholder|dummy|changeme|your[_-]|xxxx|\.\.\.|…"
_CODE = r"^[A-Za-z_][\w.:]*[(\[]|^[A-Za-z_]\w*(\.[A-Za-z_]\w*)+\.?$|^[~.]*/[a-z._]"


class Secret(NamedTuple):
    kind: str
    start: int
    end: int


@lru_cache(256)  # Every record repeats its author's address.
def find(text: str) -> list[Secret]:
    """What is very likely a credential, in order of position."""
    if not _LONG_WORD.search(text):  # Most prose has none, and every such credential does.
        return []
    return sorted(_candidates(text, sure=True), key=lambda secret: secret.start)


def redact(text: str, home: str | None = None) -> str:
    """The text without anything that may be a credential, and with `home` shortened to `~`.

    It removes more than `find` reports: here a wrong guess costs a word, not a refusal.
    """
    pieces, position = [], 0
    for secret in sorted(_candidates(text, sure=False), key=lambda secret: secret.start):
        if secret.start >= position:
            pieces += [text[position : secret.start], REDACTED]
        position = max(position, secret.end)
    text = "".join(pieces) + text[position:]
    folder = (home or "").rstrip("/\\")
    return re.sub(rf"(?<![\w.-]){re.escape(folder)}(?![\w-]|\.\w)", "~", text) if len(folder) > 2 else text


def _candidates(text: str, *, sure: bool) -> Iterator[Secret]:
    for kind, pattern in _patterns().items():
        for match in pattern.finditer(text):
            if _counts(kind, match["it"], sure=sure):
                yield Secret(kind, *match.span("it"))


def _counts(kind: str, value: str, *, sure: bool) -> bool:
    if kind in _ISSUED:
        return not (sure and ("EXAMPLE" in value or len(set(value[-16:])) < 4))
    if re.search(_PLACEHOLDER, value):
        return False
    if kind == "a password in a URL":
        return not sure or _looks_random(value, at_least=8)
    if re.search(_CODE, value):
        return False
    return (
        _looks_random(value, at_least=20) if sure else not re.fullmatch(r"([A-Z]?[a-z]+|\d+)[.)?!]*", value)
    )


def _looks_random(value: str, *, at_least: int) -> bool:
    """Generated text keeps switching between letters and digits, or between cases. Words do not."""
    switches = len(re.findall(r"[A-Za-z](?=\d)|\d(?=[A-Za-z])|[A-Z](?=[A-Z][a-z])", value))
    return len(value) >= at_least and switches >= 3


@cache
def _patterns() -> dict[str, re.Pattern[str]]:
    return {kind: re.compile(pattern) for kind, pattern in (_ISSUED | _PLACED).items()}
