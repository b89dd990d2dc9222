"""Four short files for whoever, or whatever, opens the repository cold."""

import os
import re
from collections.abc import Iterable

from sessionkit.brief.cards import state_words
from sessionkit.brief.frame import Frame
from sessionkit.brief.guidance import offer, procedure_words
from sessionkit.brief.lessons import origin_of
from sessionkit.brief.overview import Overview
from sessionkit.brief.text import gate_words, git_words
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.handoffs import Findings, Handoff
from sessionkit.discipline.layout import HOME
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.scope import checks_of
from sessionkit.local.files import write_whole
from sessionkit.output.handoff_view import view_of, with_reason
from sessionkit.output.terminal import one_line, paragraphs, visible
from sessionkit.store.guidance import Advice

_STREAMS_LISTED = 30
# What Markdown would make into a link, an image, a tag, emphasis or an entity.
_MARKUP = re.compile(r"[\\<\[\]*~]|(?<!\w)_|_(?!\w)|&(?=#?\w+;)|^[#>+-]|`")
DERIVED = f"{HOME}/derived"


def derived_files(overview: Overview, found: Frame) -> dict[str, str]:
    """The text of each, by its name."""
    policy, head = overview.workspace.policy, found.git.head
    built = f"Built from commit {head}."
    built += " If HEAD has moved, run `sessionkit brief --write`. Edits here are lost."
    pages = {
        "START-HERE.md": ("Start here", _start_here(policy, found)),
        "HANDOFF.md": ("The last handoff", _handoff(found)),
        "STATE.md": ("State", _state(policy, found)),
        "CONTEXT.md": ("Standing rules", _context(overview, found)),
    }
    return {
        name: paragraphs([[f"# {title}"], [built], *blocks]) + "\n" for name, (title, blocks) in pages.items()
    }


def write_derived(overview: Overview, found: Frame) -> list[str]:
    """Returns their paths. The folder ignores itself, so nobody's .gitignore needs a line for it."""
    folder, files = overview.repo.file(DERIVED), derived_files(overview, found)
    if os.path.realpath(folder) != folder:
        raise SessionkitError(f"{DERIVED} is reached through a symbolic link, so nothing was written there.")
    try:
        for name, text in {".gitignore": "*\n", **files}.items():
            write_whole(os.path.join(folder, name), text.encode(), is_precious=False)
    except OSError as error:
        raise SessionkitError(f"Could not write into {DERIVED}: {error.strerror}.") from error
    return [f"{DERIVED}/{name}" for name in files]


def _start_here(policy: Policy, found: Frame) -> list[list[str]]:
    card, action = found.focus, found.action
    state = f'"{card.stream.header.title}" ({card.stream.name}) {state_words(policy, card)}.' if card else ""
    return [
        [_text(f"{state} {found.why_now}")],
        [
            "1. Run `sessionkit brief --verify`. It checks the hooks and the records, and says what moved.",
            "2. Read [HANDOFF.md](HANDOFF.md), [STATE.md](STATE.md) and [CONTEXT.md](CONTEXT.md).",
            f"3. {_text(action.text)}{f' {_code(str(action.command))}' if action.command else ''}",
        ],
        *_list("Left to build", map(_text, found.to_build)),
        *_list("Bring back first", map(_text, found.first)),
        *_list("Do not forget", map(_text, found.remember)),
    ]


def _handoff(found: Frame) -> list[list[str]]:
    card = found.focus
    handoffs = card.stream.handoffs_of(Handoff) if card else []
    readable = [
        each for each in handoffs if not (card and card.mode == "validation" and isinstance(each, Findings))
    ]
    if not card or not readable:
        return [["Nothing has been handed off on this stream yet." if card else "No stream is in focus."]]
    last = readable[-1]
    return [
        [_text(f"{origin_of(last)}, {last.sealed.at[:10]}, in {card.stream.name}.")],
        [_text(last.summary)],
        *(block for part in view_of(last) for block in _list(part.heading, map(_text, part.items))),
    ]


def _state(policy: Policy, found: Frame) -> list[list[str]]:
    cards = sorted(found.cards, key=lambda card: (card is not found.focus, not card.is_mine))
    streams = [
        _text(f'"{card.stream.header.title}" ({card.stream.name}) {state_words(policy, card)}.')
        for card in cards[:_STREAMS_LISTED]
    ]
    streams += ["The rest: `sessionkit brief --all`."] * (len(cards) > _STREAMS_LISTED)
    checks = [_text(gate_words(found))]
    checks += [f"Checker {_text(checker.name)}: {_code(checker.run)}" for checker in policy.checkers]
    checks += [
        f"Done when {_text(check.name)}: {_code(check.run) if check.run else _text(check.manual or '')}"
        for check in checks_of(found.focus.stream if found.focus else None)
    ]
    return [
        *_list("Streams", streams or ["None is under way."]),
        *_list("Git", [_text(git_words(found.git, 10))]),
        *_list("Checks", checks),
    ]


def _context(overview: Overview, found: Frame) -> list[list[str]]:
    policy, guidance = overview.workspace.policy, found.guidance
    always = [
        "Run `sessionkit brief` before you start. It says whose turn it is and what to type.",
        f"A change reaches {_text(', '.join(policy.protect))} only after it is claimed and validated.",
        "Never edit the records under `.sessionkit/streams/`, and never skip the hooks.",
        *(f"{_code(checker.run)} must pass." for checker in policy.checkers),
    ]
    rules = [_text(with_reason(each.text, each.why) + _when(policy, each)) for each in guidance.constraints]
    procedures = [
        _text(procedure_words(offer(each, overview.repo.root)) + _when(policy, each))
        for each in guidance.procedures
    ]
    return [*_list("How work lands", always), *_list("Constraints", rules), *_list("Procedures", procedures)]


def _when(policy: Policy, advice: Advice) -> str:
    where = [f"in {' or '.join(map(policy.word_for, advice.modes))}"] if advice.modes else []
    where += [f"for {', '.join(advice.paths)}"] if advice.paths else []
    return f" Only {', '.join(where)}." if where else ""


def _list(heading: str, items: Iterable[str]) -> list[list[str]]:
    lines = [f"- {item}" for item in items]
    return [[f"## {heading}"], lines] if lines else []


def _text(text: str) -> str:
    """On one line, with no markup but its code spans."""
    pieces = re.split(r"((?<!`)`[^`]+`(?!`))", " ".join(visible(text).split()))
    return "".join(
        piece if place % 2 else _MARKUP.sub(r"\\\g<0>", piece) for place, piece in enumerate(pieces)
    )


def _code(command: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", command)), default=0))
    pad = " " * (len(fence) > 1)
    return f"{fence}{pad}{one_line(command)}{pad}{fence}"
