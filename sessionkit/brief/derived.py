"""Writes the brief as four short Markdown files, for a person or a tool that opens the repository cold.

They are `START-HERE.md`, `HANDOFF.md`, `STATE.md` and `CONTEXT.md`, in `.sessionkit/derived/`. They are never
committed, and nothing reads them back.
"""

import os
import re
from collections.abc import Iterable

from sessionkit.brief.activity import day_of
from sessionkit.brief.cards import state_sentence
from sessionkit.brief.frame import Frame
from sessionkit.brief.git_position import git_words
from sessionkit.brief.guidance import offer_of, procedure_words
from sessionkit.brief.handoffs import origin_of
from sessionkit.brief.overview import Overview
from sessionkit.brief.text import gate_words
from sessionkit.discipline.contracts import checks_of
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.handoffs import Findings, Handoff
from sessionkit.discipline.layout import HOME
from sessionkit.discipline.policy import Policy
from sessionkit.local.files import write_whole
from sessionkit.output.handoff_view import view_of, with_reason
from sessionkit.output.markdown import longest_backtick_run
from sessionkit.output.terminal import one_line, paragraphs, visible
from sessionkit.store.guidance import Advice

_FOLDER = f"{HOME}/derived"
_STREAMS_LISTED = 30
_UNCOMMITTED_FILES_NAMED = 10
# These files are mostly read as plain text, so they get backslashes, and not `output.markdown`'s entities.
# This is what Markdown would make into a link, an image, a tag, emphasis or an entity.
_MARKUP = re.compile(r"[\\<\[\]*~]|(?<!\w)_|_(?!\w)|&(?=#?\w+;)|^[#>+-]|`")
_CODE_SPAN = re.compile(r"((?<!`)`[^`]+`(?!`))")

_Paragraphs = list[list[str]]


def write_derived(overview: Overview, brief: Frame) -> list[str]:
    """Write the four files, and return their paths. Raises SessionkitError if they cannot be written.

    The folder ignores itself, so nobody's .gitignore needs a line for it.
    """
    folder, files = overview.repo.file(_FOLDER), _files(overview, brief)
    if os.path.realpath(folder) != folder:
        raise SessionkitError(f"{_FOLDER} is reached through a symbolic link, so nothing was written there.")
    try:
        for name, text in {".gitignore": "*\n", **files}.items():
            write_whole(os.path.join(folder, name), text.encode(), is_precious=False)
    except OSError as error:
        raise SessionkitError(f"Could not write into {_FOLDER}: {error.strerror}.") from error
    return [f"{_FOLDER}/{name}" for name in files]


def _files(overview: Overview, brief: Frame) -> dict[str, str]:
    """Return the text of each file, by its name."""
    policy = overview.workspace.policy
    warning = (
        f"Built from commit {brief.git.head}. "
        "If HEAD has moved, run `sessionkit brief --write`. Edits here are lost."
    )

    def page(title: str, body: _Paragraphs) -> str:
        return paragraphs([[f"# {title}"], [warning], *body]) + "\n"

    return {
        "START-HERE.md": page("Start here", _start_here(policy, brief)),
        "HANDOFF.md": page("The last handoff", _last_handoff(brief)),
        "STATE.md": page("State", _state(policy, brief)),
        "CONTEXT.md": page("Standing rules", _standing_rules(overview, brief)),
    }


def _start_here(policy: Policy, brief: Frame) -> _Paragraphs:
    state = state_sentence(policy, brief.focus) if brief.focus else ""
    action = _text(brief.action.text)
    if brief.action.command:
        action += f" {_code(str(brief.action.command))}"
    return [
        [_text(f"{state} {brief.why_now}")],
        [
            "1. Run `sessionkit brief --verify`. It checks the hooks and the records, and says what moved.",
            "2. Read [HANDOFF.md](HANDOFF.md), [STATE.md](STATE.md) and [CONTEXT.md](CONTEXT.md).",
            f"3. {action}",
        ],
        *_section("Left to build", map(_text, brief.to_build)),
        *_section("Bring back first", map(_text, brief.to_bring_back)),
        *_section("Do not forget", map(_text, brief.reminders)),
    ]


def _last_handoff(brief: Frame) -> _Paragraphs:
    card = brief.focus
    if card is None:
        return [["No stream is in focus."]]
    handoffs = card.stream.handoffs_of(Handoff)
    if card.mode == "validation":  # A validator must not see earlier findings.
        handoffs = [handoff for handoff in handoffs if not isinstance(handoff, Findings)]
    if not handoffs:
        return [["Nothing has been handed off on this stream yet."]]
    last = handoffs[-1]
    body = [
        [_text(f"{origin_of(last)}, {day_of(last.sealed.at)}, in {card.stream.name}.")],
        [_text(last.summary)],
    ]
    for part in view_of(last):
        body += _section(part.heading, map(_text, part.items))
    return body


def _state(policy: Policy, brief: Frame) -> _Paragraphs:
    cards = sorted(brief.cards, key=lambda card: (card is not brief.focus, not card.is_readers_turn))
    streams = [_text(state_sentence(policy, card)) for card in cards[:_STREAMS_LISTED]]
    if len(cards) > _STREAMS_LISTED:
        streams.append("The rest: `sessionkit brief --all`.")

    checks = [_text(gate_words(brief))]
    checks += [f"Checker {_text(checker.name)}: {_code(checker.run)}" for checker in policy.checkers]
    for check in checks_of(brief.focus.stream if brief.focus else None):
        how = _code(check.run) if check.run else _text(check.manual or "")
        checks.append(f"Done when {_text(check.name)}: {how}")
    return [
        *_section("Streams", streams or ["None is under way."]),
        *_section("Git", [_text(git_words(brief.git, _UNCOMMITTED_FILES_NAMED))]),
        *_section("Checks", checks),
    ]


def _standing_rules(overview: Overview, brief: Frame) -> _Paragraphs:
    policy, guidance = overview.workspace.policy, brief.guidance
    how_work_lands = [
        "Run `sessionkit brief` before you start. It says whose turn it is and what to type.",
        f"A change reaches {_text(', '.join(policy.protect))} only after it is claimed and validated.",
        "Never edit the records under `.sessionkit/streams/`, and never skip the hooks.",
        *(f"{_code(checker.run)} must pass." for checker in policy.checkers),
    ]
    constraints = [
        _text(with_reason(rule.text, rule.why) + _when_it_applies(policy, rule))
        for rule in guidance.constraints
    ]
    procedures = [
        _text(procedure_words(offer_of(procedure, overview.repo.root)) + _when_it_applies(policy, procedure))
        for procedure in guidance.procedures
    ]
    return [
        *_section("How work lands", how_work_lands),
        *_section("Constraints", constraints),
        *_section("Procedures", procedures),
    ]


def _when_it_applies(policy: Policy, advice: Advice) -> str:
    conditions = []
    if advice.modes:
        conditions.append(f"in {' or '.join(map(policy.word_for, advice.modes))}")
    if advice.paths:
        conditions.append(f"for {', '.join(advice.paths)}")
    return f" Only {', '.join(conditions)}." if conditions else ""


def _section(heading: str, items: Iterable[str]) -> _Paragraphs:
    lines = [f"- {item}" for item in items]
    return [[f"## {heading}"], lines] if lines else []


def _text(words: str) -> str:
    """Return the words on one line, with no markup but their code spans."""
    pieces = _CODE_SPAN.split(" ".join(visible(words).split()))
    return "".join(
        piece if _CODE_SPAN.fullmatch(piece) else _MARKUP.sub(r"\\\g<0>", piece) for piece in pieces
    )


def _code(command: str) -> str:
    fence = "`" * (longest_backtick_run(command) + 1)
    padding = " " if "`" in command else ""
    return f"{fence}{padding}{one_line(command)}{padding}{fence}"
