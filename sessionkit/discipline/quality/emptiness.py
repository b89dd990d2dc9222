"""The minimum met with nothing said."""

from collections.abc import Iterable, Iterator

from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import Claims, Findings, Handoff, Plan
from sessionkit.discipline.quality.references import dangling
from sessionkit.discipline.quality.texts import excerpt, is_placeholder, prose_of, texts_of
from sessionkit.discipline.quality.words import is_one_word, plain, stems
from sessionkit.discipline.stream import Stream

# Elsewhere one word can be the whole truth: `out: [Windows]`, `answer: No`.
_NEED_A_PHRASE = (
    "summary",
    "does",
    "findings.what",
    "findings.evidence",
    "items.changed",
    "items.not_changed",
)
_STOCK = (
    *("looks good", "looks good to me", "looks fine", "all good", "ship it", "it works", "works now", "n a"),
    *("fixed it", "did it", "all done", "some changes", "made changes", "minor changes", "various fixes"),
    *("see diff", "see the diff", "see code", "see the code", "see plan", "see the plan", "as planned"),
    # What the cures tell people to replace.
    *("what you changed and why", "what you examined", "how you dealt with it"),
)


def is_worth_keeping(text: str) -> bool:
    """Whether newer claims should repeat this text of the ones that they replace."""
    return not (is_placeholder(text) or _is_empty(text) or dangling(text))


def _is_empty(text: str) -> bool:
    return len(text) < 40 and (is_one_word(text) or plain(text) in _STOCK)


def empty_phrases(handoff: Handoff) -> Iterator[str]:
    prose = [each for each in texts_of(handoff) if each.is_prose and not each.is_placeholder]
    thin = [each for each in prose if _is_empty(each.text)]
    thin = [each for each in thin if plain(each.text) not in ("none", "n a") or each.field in _NEED_A_PHRASE]
    if len({each.text for each in thin}) < 3 or 3 * len(thin) < 2 * len(prose):
        thin = [each for each in thin if each.field in _NEED_A_PHRASE]
    first_use = {each.text: each.field for each in reversed(thin)}
    if first_use:
        listed = [f"{field} is {excerpt(text)}" for text, field in reversed(first_use.items())]
        yield f"It says next to nothing: {', '.join(listed[:4])}{' and so on' if listed[4:] else ''}."


def repeated_evidence(handoff: Handoff) -> Iterator[str]:
    for finding in handoff.findings if isinstance(handoff, Findings) else ():
        what, evidence = stems([finding.what]), stems([finding.evidence])
        if evidence and evidence <= what and 4 * len(evidence) >= 3 * len(what):
            yield f"The evidence for {finding.id} only repeats it. Give an input, a command or a line."


def copied_plan(stream: Stream, handoff: Handoff) -> Iterator[str]:
    if isinstance(handoff, Claims):
        planned = {plain(text) for plan in stream.handoffs_of(Plan) for text in prose_of(plan)}
        if planned.issuperset(map(plain, handoff.does)):
            yield "The claims only copy the plan. The validator needs to know what was built."


def is_long_form(handoff: Handoff) -> bool:
    """One-line forms repeat honestly, as in "Read the diff and ran the tests"."""
    return len(set(prose_of(handoff))) >= 3


def copied_handoff(handoff: Handoff, others: Iterable[Stream]) -> Iterator[str]:
    own = set(map(plain, prose_of(handoff)))
    for other in others if is_long_form(handoff) else ():
        if other.header.poc or position(other).drop:
            continue  # Its work may well be going on here.
        for earlier in other.handoffs_of(type(handoff)):
            shared = own.intersection(map(plain, prose_of(earlier)))
            if earlier.sealed.at <= handoff.sealed.at and 5 * len(shared) >= 4 * len(own):
                yield f"It copies the {earlier.kind} of {other.name}."
                return
