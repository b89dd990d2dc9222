"""This module reads files that people type or name on the command line, such as the draft of a handoff.

Such a file need not say what it is, and may be invalid. So its kind is guessed from its keys.
"""

import re

from msgspec.structs import replace

from sessionkit.discipline.cures import NO_COMMAND, Cure
from sessionkit.discipline.errors import Refused
from sessionkit.discipline.handoffs import HANDOFF_TYPES, Handoff, Sealed
from sessionkit.discipline.layout import POLICY_FILES
from sessionkit.discipline.modes import Kind
from sessionkit.discipline.problems import Problem
from sessionkit.discipline.rules.quality import flaws_of_draft
from sessionkit.store import codec
from sessionkit.store.documents import read_document
from sessionkit.store.guidance import guidance_schema
from sessionkit.store.policy import policy_from

# These keys give away the kind of a handoff. In a tie, the earlier kind wins.
_KEYS_OF_KIND: dict[Kind, set[str]] = {
    "plan": {"done_when", "invalid_if", "assumptions", "deferred"},
    "synthesis": {"possibilities", "tensions", "frames"},
    "findings": {"examined", "findings"},
    "claims": {"does", "does_not"},
    "remediation": {"items"},
}
# This key gives away each format-1 record that is not a handoff.
_KEY_OF_SCHEMA = {"ledger": b"lines", "contract": b"checks", "stream": b"target", "changes": b"changes"}
_UNINDENTED_KEY = r"[\r\n]([a-z_]++)[\"']?[ \t]*+:"
_ANY_KEY = r"[\r\n{,\"'][ \t]*+([a-z_]++)[\"']?[ \t]*+:"
_BYTES_OF_BYTE_ORDER_MARKS = "\xef\xbb\xbf\xfe\xff"
_LONGEST_QUOTE_SOUGHT = 30  # The rest of a quoted text may have been wrapped onto another line.


def read_draft(content: bytes, path: str, kind: Kind) -> Handoff:
    """Return the handoff that a draft describes, unsealed. Raises Refused with every problem of the file."""
    document = read_document(content, path, kind)
    if document.data is None:
        raise Refused(document.problems, f"The {kind} cannot be read.")
    return replace(codec.decode(HANDOFF_TYPES[kind], document.data), sealed=Sealed())


def kind_of(content: bytes) -> Kind | None:
    """Return the kind of handoff that a file looks like, valid or not, or None if it looks like none."""
    # Keys are ASCII, so dropping the zero bytes is enough to find them in UTF-16 too.
    text = "\n" + content.replace(b"\0", b"").decode("latin-1").lstrip(_BYTES_OF_BYTE_ORDER_MARKS)
    if not any(key in text for keys in _KEYS_OF_KIND.values() for key in keys):
        return None  # This spares a large file the far slower search below.
    for pattern in (_UNINDENTED_KEY, _ANY_KEY):  # An indented word before a colon may be only prose.
        keys_in_file = set(re.findall(pattern, text))
        scores = {kind: len(keys & keys_in_file) for kind, keys in _KEYS_OF_KIND.items()}
        likeliest = max(scores, key=lambda kind: scores[kind])
        if scores[likeliest] > 0:
            return likeliest
    return None


def problems_of_file(name: str, place: str | None, content: bytes) -> list[Problem]:
    """Return the problems of one file on its own: a draft, a policy, guidance, or a copy of a record.

    `name` is what the user called it. `place` is its path from the repository's root, if it is one of
    sessionkit's own files. A file that looks like nothing else is read as a policy.
    """
    schema = _schema_by_place(place) or _schema_by_looks(name, content)
    if schema is None and (kind := kind_of(content)):
        return _problems_of_draft(content, name, kind)
    if schema is None or schema == "policy":
        return list(policy_from(read_document(content, name, "policy"), name).problems)
    return list(read_document(content, name, schema).problems)


def placed_in_draft(problem: Problem, content: bytes, path: str, retry: Cure) -> Problem:
    """Return a problem as the author of the draft at `path` should see it.

    An error in the file gets `retry` as its fix. A complaint about the handoff's words gets the draft's path
    and line. Any other problem comes back unchanged.
    """
    if problem.rule == "invalid-record" and problem.path == path:
        return replace(problem, advice="Correct it, then:", fix=retry)
    if problem.path or problem.rule not in ("invalid-record", "thin-handoff"):
        return problem
    return replace(problem, path=path, line=_line_meant_by(problem.message, content))


def _schema_by_place(place: str | None) -> str | None:
    return "policy" if place in POLICY_FILES else guidance_schema(place or "")


def _schema_by_looks(name: str, content: bytes) -> str | None:
    """Return the schema that a file's name or keys suggest, or None if it may be the draft of a handoff."""
    if "policy" in name.rpartition("/")[2] and kind_of(content) is None:
        return "policy"
    if _has_line_starting(b"format: 2", content) and _has_line_starting(b"sealed:", content):
        return "record"
    for schema, key in _KEY_OF_SCHEMA.items():
        if _has_line_starting(key + b":", content):
            return schema
    return None


def _has_line_starting(start: bytes, content: bytes) -> bool:
    return content.startswith(start) or b"\n" + start in content


def _problems_of_draft(content: bytes, name: str, kind: Kind) -> list[Problem]:
    try:
        draft = read_draft(content, name, kind)
    except Refused as refusal:
        return list(refusal.problems)
    problems = (
        Problem("thin-handoff", message, Cure("sessionkit explain thin-handoff"), "Why that matters:", level)
        for level, message in flaws_of_draft(draft)
    )
    return [placed_in_draft(problem, content, name, NO_COMMAND) for problem in problems]


def _line_meant_by(message: str, content: bytes) -> int | None:
    """Return the line that a message such as `scope.in is a placeholder: "TODO"` is about, or None.

    That is the line with the quoted text, or else the one with the field's key.
    """
    complaint, _, quoted = message.partition(": ")
    quoted_text = quoted.strip('"').removesuffix("...")[:_LONGEST_QUOTE_SOUGHT]
    key = re.split("[ .]", complaint)[0]
    clues = [quoted_text, f"{key}:"] if quoted_text else [f"{key}:"]
    lines = content.decode("utf-8", "replace").splitlines()
    for clue in clues:
        for number, line in enumerate(lines, 1):
            if clue in line and not line.startswith("#"):
                return number
    return None
