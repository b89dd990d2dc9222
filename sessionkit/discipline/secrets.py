"""This module finds credentials in text, and takes them out.

Only shapes that are almost never anything else are reported, since a false alarm blocks a push.
"""

import re
from collections.abc import Callable
from functools import cache, lru_cache
from typing import NamedTuple

REDACTED = "[redacted]"

_LONG_WORD = re.compile(r"(?<!\S)\S{14}")
_START = r"(?<![A-Za-z0-9_+/-])"
_SECRET_NAME = r"(?:password|passwd|passphrase|secret|token|(?:api|access|secret|private|account)[_-]?key)"
_IN_A_URL = "a password in a URL"

# In both tables the group `secret` is the part to remove. Every repeat is bounded or possessive, so that
# hostile text takes linear time. These credentials are known by the shape that their issuer gives them.
_BY_SHAPE = {
    "a private key": (
        r"(?P<secret>-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
        r"(?:\s|\\n|[A-Z][\w-]{1,20}: [^\n]{0,80}){1,200}+[A-Za-z0-9+/=]{16}"
        r"(?:[A-Za-z0-9+/=]++|\s*+(?:\\n)?(?=[A-Za-z0-9+/=]{16}|[A-Za-z0-9+/=]{1,15}(?:\s|\\n)++-----END))*+"
        r"(?:(?:\s|\\n)*+-----END [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----)?)"
    ),
    "a GitHub token": _START + r"(?P<secret>gh[pousr]_[A-Za-z0-9]{36,}+|github_pat_\w{60,}+)",
    "a GitLab token": _START + r"(?P<secret>gl(?:pat|dt|rt|ptt)-[\w-]{20,}+)",
    "an AWS access key": _START + r"(?P<secret>(?:AKIA|ASIA)[A-Z2-7]{16})(?![A-Za-z0-9+/])",
    "a model API key": _START + r"(?P<secret>sk-(?=[\w-]{0,200}[A-Z])(?=[\w-]{0,200}\d)[\w-]{32,}+)",
    "a Google API key": _START + r"(?P<secret>AIza[\w-]{35})(?![\w+/-])",
    "a Slack token": _START + r"(?P<secret>xox[abeprs]-\d[A-Za-z0-9-]{16,}+)",
    "a Slack webhook": r"hooks\.slack\.com/services/(?P<secret>T\w{6,20}/B\w{6,20}/\w{20,}+)",
    "a Stripe key": _START + r"(?P<secret>[sr]k_live_[A-Za-z0-9]{20,}+)",
    "a package registry token": _START + r"(?P<secret>(?:npm|hf)_[A-Za-z0-9]{34,}+|pypi-AgE[\w-]{50,}+)",
    "a JSON web token": _START + r"(?P<secret>eyJ[\w-]{10,}+\.eyJ[\w-]{10,}+\.[\w-]{16,}+)",
}
# These say where a secret would be. The value itself must also look like one.
_BY_PLACE = {
    _IN_A_URL: r"://[^\s/:@]{0,200}+:(?P<secret>[^\s/]{1,200})@(?=[\w\[])",
    "an authorization header": (
        r"(?i:authorization[\"']?: ?[\"']?(?:bearer|basic|token) )(?P<secret>[\w.~+/=-]{8,}+)"
    ),
    "a password or key": rf"(?i:{_SECRET_NAME})[\"']? ?[=:] ?[\"']?(?P<secret>[^\s\"'`,;&]{{6,}}+)",
    "a password or key on a command line": (
        rf"--[a-z-]{{0,20}}{_SECRET_NAME} [\"']?(?P<secret>[^\s\"'`]{{6,}}+)"
    ),
}
_PLACEHOLDER = r"(?i)^[$%<{\[*(]|example|redacted|placeholder|dummy|changeme|your[_-]|xxxx|\.\.\.|…"
_PLAIN_WORD_OR_NUMBER = r"([A-Z]?[a-z]+|\d+)[.)?!]*"
# A call, an attribute or a path says where a secret comes from, and is not one.
_CODE = r"^[A-Za-z_][\w.:]*[(\[]|^[A-Za-z_]\w*(\.[A-Za-z_]\w*)+\.?$|^[~.]*/[a-z._]"


class Secret(NamedTuple):
    """This is what looks like a credential at `text[start:end]`. `kind` names it in a sentence."""

    kind: str
    start: int
    end: int


@lru_cache(256)  # Every record repeats its author's address.
def find(text: str) -> list[Secret]:
    """Return what is very likely a credential in the text, in order of position."""
    if not _LONG_WORD.search(text):  # Most prose has none, and every such credential does.
        return []
    return _secrets_in(text, _is_likely)


def redact(text: str, home: str | None = None) -> str:
    """Return the text without anything that may be a credential, and with `home` shortened to `~`.

    It removes more than `find` reports: here a wrong guess costs a word, not a refusal.
    """
    pieces = []
    done_up_to = 0
    for secret in _secrets_in(text, _is_possible):
        if secret.start >= done_up_to:  # Otherwise it overlaps the one before, and they go as one.
            pieces += [text[done_up_to : secret.start], REDACTED]
        done_up_to = max(done_up_to, secret.end)
    pieces.append(text[done_up_to:])
    return _with_home_shortened("".join(pieces), home or "")


def _secrets_in(text: str, counts: Callable[[str, str], bool]) -> list[Secret]:
    secrets = [
        Secret(kind, *match.span("secret"))
        for kind, pattern in _patterns().items()
        for match in pattern.finditer(text)
        if counts(kind, match["secret"])
    ]
    return sorted(secrets, key=lambda secret: secret.start)


def _is_likely(kind: str, value: str) -> bool:
    if kind in _BY_SHAPE:
        ends_in_filler = len(set(value[-16:])) < 4  # A manual's example ends in xxxx or 0000.
        return "EXAMPLE" not in value and not ends_in_filler
    if re.search(_PLACEHOLDER, value):
        return False
    if kind == _IN_A_URL:
        return _looks_random(value, at_least=8)
    return not re.search(_CODE, value) and _looks_random(value, at_least=20)


def _is_possible(kind: str, value: str) -> bool:
    if kind in _BY_SHAPE:
        return True
    if re.search(_PLACEHOLDER, value):
        return False
    if kind == _IN_A_URL:
        return True
    return not re.search(_CODE, value) and not re.fullmatch(_PLAIN_WORD_OR_NUMBER, value)


def _looks_random(value: str, *, at_least: int) -> bool:
    """Return whether the value has that many characters, and looks generated.

    Generated text keeps switching between letters and digits, or between cases. Words do not.
    """
    switches = len(re.findall(r"[A-Za-z](?=\d)|\d(?=[A-Za-z])|[A-Z](?=[A-Z][a-z])", value))
    return len(value) >= at_least and switches >= 3


def _with_home_shortened(text: str, home: str) -> str:
    folder = home.rstrip("/\\")
    if len(folder) <= len("C:"):  # The root or a drive begins every path.
        return text
    return re.sub(rf"(?<![\w.-]){re.escape(folder)}(?![\w-]|\.\w)", "~", text)


@cache
def _patterns() -> dict[str, re.Pattern[str]]:
    return {kind: re.compile(pattern) for kind, pattern in (_BY_SHAPE | _BY_PLACE).items()}
