"""Whether a handoff says anything, by plain rules that work in any language."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import astuple

from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import Check, Claims, Findings, Handoff, Plan
from sessionkit.discipline.ledger import Note
from sessionkit.discipline.stream import Session, Stream, remembered

MARK = "TODO:"
_NOT_THE_AUTHORS = (
    "sealed",
    "digest",
    "file",
    "extra",
    "id",
    "source",
    "by",
    "lens",
    "question",
    "finding",
    "quote",
)
_NOT_PROSE = ("at", "reviewers", "withdraws", "paths", "pins", "run", "name", "confirmed", "disposition")
_STAND_IN = (
    r"\W*(todo|tbd|tbc|fixme|xxx+|placeholder|fill (me |this )?in|lorem ipsum.*)\W*|\s*(\.{3,}|…)\s*"
    # Prose in angle brackets, which markup such as <br> and <input disabled> is not.
    r"|<(summary|text|command|reason|description|(what|why|how|your|describe|insert|fill|add|the) [^<>=]*)>"
)
_NO_PROSE = rf"(?is)[\s.?_*-]*|{_STAND_IN}"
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
_WORTH_PASSING_ON = {
    "rejected": "a rejected option",
    "question": "an open question",
    "assumption": "an assumption",
}
_ELSEWHERE = (
    r"\b(as (we |i |you )?(already |previously |just )?(discussed|agreed|talked about)"
    r"|(as|like) (we|i|you) (said|mentioned)"
    r"|(as )?(mentioned|noted|described|explained|discussed) (above|earlier|previously)(?=\s*([,.;:)]|$))"
    r"|see (above|earlier|(the |our )?(chat|conversation|discussion))(?=\s*([,.;:)]|$|for\b))"
    r"|(per|from|in) our (last |earlier )?(chat|conversation|discussion|meeting)(?=\s*([,.;:)]|$))"
    r"|(that|what|which|the \w+) we (discussed|talked about)"
    r"|wie (bereits |schon |vorhin )?(besprochen|abgesprochen)|siehe oben)\b"
    r"|(話した|相談した|打ち合わせの|前述の)(通り|とおり)|上記参照"
)
_QUOTED = r'"[^"]*"|`[^`]*`|“[^“”]*”|„[^„“]*“|「[^「」]*」' + r"|(?<!\w)'[^']*'(?!\w)"
# An address, an issue, a ticket or a file.
_SOURCE = r"://|[#!]\d|\b[A-Z]{2,}[- ]?\d|\w/\w|\w\w\.[a-z]{2,4}\b"
_ALWAYS_GREEN = r"(/usr)?(/bin/)?(true|:|echo|printf|pwd|sleep|exit 0)( .*)?"
_ONLY_PASSES_ON = r"cat|(tee|sort|uniq|wc|head|tail)( -\S+| \d+)*|tee .*"
_QUOTED_OR_COMMENT = r"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|(?<!\S)#[^\n]*"""
# With any of these, the last command is not all that decides.
_BEYOND_US = (
    r"[(){}`]|<<|(?<![\w./-])(set|trap|exec|eval|source|if|for|while|until|case|exit(?! 0\b))(?![\w./-])"
)
# Thai, Lao, Burmese, Khmer, kana and Han are written without spaces.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_COMMON = (
    "a an the and or of to in on at by for with from as is are was be it its this that we i you do does did "
    "not no can could should would will what which how why when whether if use using "
    "der die das den dem des ein eine einen und oder zu im mit von für ist sind wird wir ich es nicht ob"
)


class Text(NamedTuple):
    field: str  # As in the file: scope.in, findings.evidence.
    text: str

    @property
    def is_prose(self) -> bool:
        return self.field.rpartition(".")[2] not in _NOT_PROSE

    @property
    def is_placeholder(self) -> bool:
        if self.field == "done_when.run":
            return self.text.startswith(MARK) or bool(re.fullmatch(_STAND_IN, self.text, re.I | re.S))
        return is_placeholder(self.text) if self.is_prose else self.text.startswith(MARK)


def is_placeholder(prose: str) -> bool:
    return prose.lstrip().startswith(MARK) or bool(re.fullmatch(_NO_PROSE, prose))


def texts_of(handoff: Handoff, checks: tuple[Check, ...] = ()) -> list[Text]:
    return [*_own_texts(handoff), *_walk("done_when", checks)]


def prose_of(handoff: Handoff) -> list[str]:
    return [each.text for each in texts_of(handoff) if each.is_prose]


def excerpt(text: str) -> str:
    line = " ".join(text.split())
    return f'"{line}"' if len(line) <= 70 else f'"{line[:67]}..."'


def is_worth_keeping(text: str) -> bool:
    """Whether newer claims should repeat this text of the ones that they replace."""
    return not (is_placeholder(text) or _is_empty(text) or dangling(text))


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


def omissions(stream: Stream, handoff: Handoff) -> Iterator[str]:
    notes = _notes_behind(stream, handoff)
    if not any(note.kind in _WORTH_PASSING_ON for note in notes):
        return
    told = [each for each in stream.handoffs if each is handoff or _precedes(stream, each, handoff)]
    said = stems(text for each in told for _, text in texts_of(each))
    corrected = stream.corrected
    for note in notes:
        if note.kind not in _WORTH_PASSING_ON or note.id in corrected or _speaks_of(said, note):
            continue
        answers = [
            each for each in notes if each.kind not in ("question", "assumption") and each.at >= note.at
        ]
        if note.kind == "rejected" or not any(
            _speaks_of(stems([each.text, each.why or ""]), note) for each in answers
        ):
            yield f"The ledger has {_WORTH_PASSING_ON[note.kind]} that is left out: {excerpt(note.text)}"


def dangling_references(handoff: Handoff) -> Iterator[str]:
    reported = set()
    for each in texts_of(handoff):
        if each.is_prose and each.text not in reported and (phrase := dangling(each.text)):
            reported.add(each.text)
            yield f'{each.field} says "{phrase}", and the reader has only this handoff.'


def dangling(text: str) -> str | None:
    """The phrase, unless it is quoted or goes on to name its source."""
    found = re.search(_ELSEWHERE, re.sub(_QUOTED, "_", text), re.I)
    return found[0] if found and not re.search(_SOURCE, text.partition(found[0])[2]) else None


def cannot_fail(command: str) -> bool:
    bare = re.sub(_QUOTED_OR_COMMENT, _blank, command, flags=re.S)
    if re.search(_BEYOND_US, bare):
        return False
    lists = [each for each in re.split(r"[;\n]", re.sub(r"(&&|\|)\s*\n", r"\1", bare)) if each.strip()]
    if not lists:
        return True
    first, *rest = re.split(r"(&&|\|\|)", lists[-1])
    is_green = _is_green(first)
    for operator, pipeline in zip(rest[::2], rest[1::2], strict=True):
        is_green = (
            (is_green and _is_green(pipeline)) if operator == "&&" else (is_green or _is_green(pipeline))
        )
    return is_green


def plain(text: str) -> str:
    """Without letter case, punctuation or runs of spaces."""
    if text.isascii():  # Many times quicker.
        return " ".join(re.findall("[a-z0-9]+", text.lower()))
    folded = unicodedata.normalize("NFKC", text).casefold()
    return " ".join("".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in folded).split())


def stems(texts: Iterable[str]) -> set[str]:
    """What the texts are about: the start of each word, or pairs of characters where there are no spaces."""
    found, common, text = set(), _COMMON.split(), plain(" ".join(texts))
    # Those ranges are slow to compile.
    runs = "()([^ ]+)" if text.isascii() else f"([{_UNSPACED}]+)|([^ {_UNSPACED}]+)"
    for run, word in re.findall(runs, text):
        # Hiragana is mostly grammar.
        for part in re.split("[\u3040-\u309f]+", run) if run else ():
            found |= {part[start : start + 2] for start in range(max(len(part) - 1, 1))}
        if word not in common:
            found.add(word[:4])
    return found - {""}


def is_one_word(text: str) -> bool:
    """A path, a number or an identifier is not a word: it points at something."""
    word = text.strip().rstrip(".!。")
    if not word.isascii() and re.search(f"[{_UNSPACED}\uac00-\ud7af]", word):
        return len(word) <= 2
    # A long compound, as German has them, says as much as a phrase.
    return not plain(word) or (word.isalpha() and len(word) < 15)


@remembered
def _own_texts(handoff: Handoff) -> list[Text]:
    return list(_walk("", handoff))


def _walk(name: str, value: object) -> Iterator[Text]:
    if isinstance(value, str):
        yield Text(name, value)
    elif isinstance(value, tuple):
        for item in value:
            yield from _walk(name, item)
    elif isinstance(value, Struct):
        for key, item in zip(value.__struct_encode_fields__, astuple(value), strict=True):
            if key not in _NOT_THE_AUTHORS:
                yield from _walk(f"{name}.{key}".lstrip("."), item)


def _is_empty(text: str) -> bool:
    return len(text) < 40 and (is_one_word(text) or plain(text) in _STOCK)


def _speaks_of(said: set[str], note: Note) -> bool:
    """Generous, since people reword a note when they pass it on."""
    subject = stems([note.text])
    return 5 * len(subject & said) >= 2 * len(subject)


def _notes_behind(stream: Stream, handoff: Handoff) -> list[Note]:
    """Those of its session, of the sittings that it resumes, and of its author between the two handoffs."""
    own = stream.session_of(handoff)
    sittings = {each.id for each in stream.sessions if each is own or _resumes(own, each)}
    since = max((each.sealed.at for each in stream.handoffs if _precedes(stream, each, handoff)), default="")
    return [
        note
        for note in stream.lines_of(Note)
        if note.session in sittings
        or (note.mode is None and note.by in own.people and since < note.at <= handoff.sealed.at)
    ]


def _resumes(session: Session, other: Session) -> bool:
    def place(each: Session) -> object:
        return each.mode, each.opening.lens, each.opening.receives, each.opening.by

    return not other.handoff and other.opening.at <= session.opening.at and place(other) == place(session)


def _precedes(stream: Stream, earlier: Handoff, later: Handoff) -> bool:
    return stream.history.follows(later.digest, earlier.digest)


def _blank(found: re.Match[str]) -> str:
    return " " if found[0].startswith(("#", "\\\n")) else "_"


def _is_green(pipeline: str) -> bool:
    *before, last = (" ".join(each.split()) for each in pipeline.split("|"))
    if pipeline.lstrip().startswith("!"):
        return False
    return bool(re.fullmatch(_ALWAYS_GREEN, last) or (before and re.fullmatch(_ONLY_PASSES_ON, last)))
