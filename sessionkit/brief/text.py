"""The brief, as a colleague's note that fits one screen."""

from collections.abc import Iterator

from msgspec import Struct

from sessionkit.brief.actions import OUTCOMES, action_lines
from sessionkit.brief.cards import Card, state_words
from sessionkit.brief.frame import LEDGER_LINES, Frame, GitPosition, frame
from sessionkit.brief.guidance import procedure_words
from sessionkit.brief.lessons import last_handed_off
from sessionkit.brief.log import line_words
from sessionkit.brief.overview import Overview
from sessionkit.brief.recall import Recalled, recalled_words
from sessionkit.discipline.modes import MODES
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.wording import count, some_of
from sessionkit.output.terminal import clipped, one_line, paragraphs, section
from sessionkit.work.workspace import Workspace

LIMIT = 3200
_FEW = 3


class _List(Struct):
    """The first `shown` items are printed. `noun` names one that is not."""

    heading: str
    noun: str
    items: list[str]
    shown: int
    spared: int = 0  # How many more it keeps than other lists, when all must shrink.


def brief_text(workspace: Workspace, *, is_orchestrator: bool = False) -> str:
    return frame_text(workspace.policy, frame(Overview(workspace, is_orchestrator=is_orchestrator)))


def frame_text(policy: Policy, found: Frame, *, is_full: bool = False, room: int = LIMIT - 1) -> str:
    """Within `room` characters, unless `is_full`: lists are shortened first, and then each line."""
    if is_full:
        return _note(policy, found, _lists(found, None), None)
    text = ""
    for width, least in ((400, None), (220, _FEW), (160, 2), (120, 1), (80, 1), (50, 1), (30, 1)):
        lists = _lists(found, width)
        while len(text := _note(policy, found, lists, width)) > room:
            # Of the longest lists, the one that is printed last gives way.
            longest = max(reversed(lists), key=lambda each: each.shown - each.spared)
            if least is None or longest.shown - longest.spared <= least:
                break
            longest.shown -= 1
        else:
            return text
    last = "\n...\nThe rest did not fit: `sessionkit brief --full`"
    return text[: room - len(last)].rpartition("\n")[0] + last


def turn_words(card: Card) -> str:
    role = MODES[card.mode].role if card.mode else None
    if card.is_mine and card.hand_over:
        return f"It is the turn of a fresh agent, as its {role}."
    if card.is_mine:
        return f"It is your turn, as its {role}." if role else "It is yours to merge."
    who = " and ".join(card.turn)
    if not who:
        return "It is the turn of anyone who did not build it."
    return f"It is the turn of {who}, as its {role}." if role else f"It is for {who} to merge."


def git_words(git: GitPosition, most: int = _FEW) -> str:
    place = f"On {git.branch}" if git.branch else f"Detached at {git.head[:7]}"
    said = [place]
    status = git.status
    if git.branch != git.target:
        said.append(_distance(git.ahead, git.behind, git.target))
    if status.upstream:
        said.append(_distance(status.ahead, status.behind, status.upstream))
    files = status.uncommitted
    dirt = (
        f"{count(len(files), 'uncommitted file')}: {some_of(files, most)}" if files else "Nothing uncommitted"
    )
    return f"{', '.join(said)}. {dirt}."


def gate_words(found: Frame) -> str:
    gate = found.gate
    if not gate:
        return "The gate has not run in this clone."
    how = "passed" if gate.get("verdict") == "pass" else f"refused ({', '.join(gate.get('rules', ()))})"
    commit = (
        "this commit"
        if gate.get("head") == found.git.head
        else f"{str(gate.get('head'))[:7]}, not this commit"
    )
    return f"The gate last {how} for {gate.get('purpose')} on {str(gate.get('at'))[:10]}, at {commit}."


def _note(policy: Policy, found: Frame, lists: list[_List], width: int | None) -> str:
    blocks = [list(_headline(policy, found, width)), action_lines(found.action, width and 2 * width)]
    blocks += [_listed(each) for each in lists[:3]]
    blocks += [[clipped(line, width and 2 * width) for line in _state_lines(policy, found, width)]]
    blocks += [_listed(each) for each in lists[3:]]
    blocks += [_ledger(policy, found, width and min(width, 140))]
    note = paragraphs(blocks)
    return paragraphs([[note], list(_left_out(found, lists, width is not None and "..." in note))])


def _headline(policy: Policy, found: Frame, width: int | None) -> Iterator[str]:
    card = found.focus
    if card:
        title = clipped(card.stream.header.title, width and min(width, 100))
        yield f'"{title}" ({one_line(card.stream.name)}) {clipped(state_words(policy, card), width)}.'
        goal = f" The goal is {OUTCOMES[card.mode]}." if card.mode and card.is_mine else ""
        if not card.blockers and card.step.kind not in ("repair", "mend", "claim-edit"):
            yield clipped(turn_words(card), width) + goal
        if card.ref and not card.is_here:
            yield f"It is on the branch {clipped(card.ref.branch, width)}, which is not what is checked out."
    yield ("Why this: " if card else "") + clipped(found.why_now, width)


def _lists(found: Frame, width: int | None) -> list[_List]:
    wide = width and width * 3 // 2

    def of(heading: str, noun: str, items: list[str], spared: int = 0) -> _List:
        return _List(heading, noun, items, min(len(items), 12) if width else len(items), spared)

    procedures = [procedure_words(each, width) for each in found.procedures]
    return [
        of("Left to build:", "check or task", [clipped(text, wide) for text in found.to_build], 6),
        of("Bring back first:", "handed-over item", [clipped(text, wide) for text in found.first]),
        of(
            "Do not forget:",
            "reminder",
            [clipped(text, wide and max(wide, 180)) for text in found.remember],
            4,
        ),
        of("Standing rules:", "standing rule", [clipped(each.text, width) for each in found.constraints]),
        of("Procedures:", "procedure", procedures),
        of("Worth knowing:", "recalled item", recalled_words(_unsaid(found), width)),
    ]


def _unsaid(found: Frame) -> list[Recalled]:
    """Without this session's notes that the ledger lines below show anyway."""
    below = {line.id for line in found.lines[-LEDGER_LINES:]}
    return [item for item in found.recalled if item.source.rpartition("#")[2] not in below]


def _listed(each: _List) -> list[str]:
    return section(each.heading, each.items[: each.shown])


def _state_lines(policy: Policy, found: Frame, width: int | None) -> Iterator[str]:
    yield git_words(found.git, _FEW if width else 1000)
    yield gate_words(found)
    if stream := found.shipped:
        title = clipped(stream.header.title, width and width // 2)
        yield f'Last shipped: "{title}" ({stream.name}), finished on {last_handed_off(stream)[:10]}.'
    if found.correction:
        stream, note = found.correction
        where = "" if found.focus and found.focus.stream is stream else f", in {stream.name}"
        yield f"Newest correction{where}: {clipped(note.text, width)}"
    for other in found.also[: 2 if width else None]:
        if other.reason != "free":
            yield f"Also: {other.card.stream.name} {state_words(policy, other.card)}."


def _ledger(policy: Policy, found: Frame, width: int | None) -> list[str]:
    if not found.focus or not found.lines:
        return []
    lines = found.lines[-LEDGER_LINES:]
    waiting = f" ({found.uncommitted_lines} not yet committed)" if found.uncommitted_lines else ""
    said = [
        f"{line.at[5:10]} {line.by.partition('@')[0] or line.by}: "
        + line_words(policy, found.focus.stream, line)
        for line in lines
    ]
    return [f"Lately{waiting}:", *(f"  {clipped(text, width)}" for text in said)]


def _left_out(found: Frame, lists: list[_List], is_cut: bool) -> Iterator[str]:
    hidden = [
        count(len(each.items) - each.shown, each.noun) for each in lists if each.shown < len(each.items)
    ]
    hidden += ["the ends of long lines"] if is_cut else []
    said = [f"{', '.join(hidden)} (`sessionkit brief --full`)"] if hidden else []
    if found.focus and len(found.lines) > LEDGER_LINES:
        earlier = count(len(found.lines) - LEDGER_LINES, "earlier line")
        said.append(f"{earlier} (`sessionkit log --stream {found.focus.stream.name}`)")
    if others := len(found.cards) - bool(found.focus):
        said.append(f"{count(others, 'other stream')} (`sessionkit brief --all`)")
    if said:
        yield one_line(f"Left out: {'; '.join(said)}.")
    if found.withheld:
        yield f"Withheld, so that validation starts fresh: {count(found.withheld, 'note')}."


def _distance(ahead: int, behind: int, other: str) -> str:
    if ahead and behind:
        return f"{ahead:,} ahead of {other} and {behind:,} behind"
    if ahead:
        return f"{ahead:,} ahead of {other}"
    return f"{behind:,} behind {other}" if behind else f"level with {other}"
