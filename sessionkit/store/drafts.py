"""Files as people type them: which kind each is, and what is wrong with it."""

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

_TELLING_KEYS: dict[Kind, str] = {
    "plan": "done_when|invalid_if|assumptions|deferred",
    "synthesis": "possibilities|tensions|frames",
    "findings": "examined|findings",
    "claims": "does|does_not",
    "remediation": "items",
}


def read_draft(content: bytes, path: str, kind: Kind) -> Handoff:
    """Raises Refused, with every problem of the file."""
    document = read_document(content, path, kind)
    if document.data is None:
        raise Refused(document.problems, f"The {kind} cannot be read.")
    return replace(codec.decode(HANDOFF_TYPES[kind], document.data), sealed=Sealed())


def kind_of(content: bytes) -> Kind | None:
    """The kind that a draft looks like, valid or not."""
    text = content.replace(b"\0", b"").decode("latin-1")  # Good enough for keys in UTF-16, too.
    text = "\n" + text.lstrip("\xef\xbb\xbf\xfe\xff")
    if not any(key in text for keys in _TELLING_KEYS.values() for key in keys.split("|")):
        return None  # Far quicker than the search below.
    for lead in (r"[\r\n]", r"[\r\n{,\"'][ \t]*+"):  # An unindented key says more than one that may be prose.
        found = set(re.findall(rf"{lead}([a-z_]++)[\"']?[ \t]*+:", text))
        counts = {kind: len(found.intersection(keys.split("|"))) for kind, keys in _TELLING_KEYS.items()}
        if counts[best := max(counts, key=lambda kind: counts[kind])]:
            return best
    return None


def schema_of_loose(name: str, content: bytes) -> str | None:
    """The schema of a file outside its usual place, where it is not a handoff."""
    if re.search(r"policy[^/]*$", name) and kind_of(content) is None:
        return "policy"
    if re.search(rb"(?m)^format: 2", content) and re.search(rb"(?m)^sealed:", content):
        return "record"
    telling = {"ledger": b"lines", "contract": b"checks", "stream": b"target", "changes": b"changes"}
    return next((schema for schema, key in telling.items() if re.search(rb"(?m)^%s:" % key, content)), None)


def placed_in_draft(problem: Problem, content: bytes, path: str, retry: Cure) -> Problem:
    """A problem of the draft, with its place in the file and the command that tries again."""
    if problem.rule == "invalid-record" and problem.path == path:
        return replace(problem, advice="Correct it, then:", fix=retry)
    if problem.path or problem.rule not in ("invalid-record", "thin-handoff"):
        return problem
    field, _, quoted = problem.message.partition(": ")
    lines = content.decode("utf-8", "replace").splitlines()
    clues = (quoted.strip('"').removesuffix("...")[:30], f"{re.split('[ .]', field)[0]}:")
    numbers = (
        number
        for clue in clues
        for number, line in enumerate(lines, 1)
        if clue and clue in line and not line.startswith("#")
    )
    return replace(problem, path=path, line=next(numbers, None))


def problems_of_file(name: str, place: str | None, content: bytes) -> list[Problem]:
    """Of a draft, a policy or a loose record. `place` is its path from the root, where it is one of ours."""
    schema = (
        "policy" if place in POLICY_FILES else guidance_schema(place or "") or schema_of_loose(name, content)
    )
    kind = kind_of(content)
    if schema or kind is None:
        document = read_document(content, name, schema or "policy")
        return list(policy_from(document, name).problems if schema in (None, "policy") else document.problems)
    try:
        draft = read_draft(content, name, kind)
    except Refused as refusal:
        return list(refusal.problems)
    flaws = (
        Problem("thin-handoff", message, Cure("sessionkit explain thin-handoff"), "Why that matters:", level)
        for level, message in flaws_of_draft(draft)
    )
    return [placed_in_draft(problem, content, name, NO_COMMAND) for problem in flaws]
