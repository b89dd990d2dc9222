"""What agents are told: the block for their instructions file, and a subagent for each role."""

import re

from sessionkit.discipline.modes import MODES, Mode
from sessionkit.local.text_files import TextFile

GENERATED = "# Written by `sessionkit install`. Remove this line to keep your own edits."
_BEGIN, _END = "<!-- sessionkit:begin -->", "<!-- sessionkit:end -->"
_BLOCK = re.compile(rf"(\r?\n)?{_BEGIN}.*?{_END}(\r?\n)?", re.DOTALL)
_INSTRUCTIONS = """\
## sessionkit

Changes here are planned, built and validated, each in a fresh context. Hooks and CI enforce it.

- `sessionkit brief` says where the work stands and what to run next. Commands take `--format json`.
- Work on a branch. A small fix: commit it, then `sessionkit claim "what it does"`.
- Anything larger: `sessionkit start planning --title "..." --reason "why nothing needs exploring"`.
- End a mode with its handoff. `sessionkit handoff --template` prints the form; pipe it, filled in, to
  `sessionkit handoff --file -`.
- Never open the next mode yourself. Give it to a subagent that is not a fork (`sessionkit-builder`,
  `sessionkit-validator` and so on, where they exist) and pass on nothing of your own reasoning. Or run
  `sessionkit start --run "COMMAND"`, where COMMAND starts a new agent that reads its prompt from stdin.
- `sessionkit done` runs the contract. Before you stop to ask the user: `sessionkit note --kind question ...`.
- When the stream is finished: `sessionkit end`, then `git push -u origin HEAD`.
- A refusal ends with its cure. Never use `--no-verify`, and never edit `.sessionkit/streams/`.
"""
_DUTIES: dict[Mode, str] = {
    "exploration": "Map the possibilities, tensions and unknowns. Choose nothing, and change no files.",
    "planning": (
        "Choose one approach. Name its scope and paths, and the commands that will show that it is done. "
        "Change no files except the tests that your contract pins."
    ),
    "execution": (
        "Build what the plan says, inside its paths, and commit it. `sessionkit done` must pass. "
        "If the plan leaves out something that you need, return it with `sessionkit refuse --question TEXT`."
    ),
    "validation": (
        "Try to show that the claims are false: read the change and run it. Change no files. "
        'If you find nothing, `sessionkit accept "what you examined"` is a whole handoff; '
        'for one thing to fix, so is `sessionkit finding "what" --evidence "how to see it"`.'
    ),
    "resolution": ("Answer each finding: fix it and commit, or say why not. `sessionkit done` must pass."),
}
_DEFINITION = """\
---
{generated}
name: sessionkit-{role}
description: The {role} of a sessionkit stream. Use it when `sessionkit brief` says that {mode} comes next.
---

You are the {role}, in a fresh context. The written handoff is all that you have from earlier sessions.

1. Run `sessionkit start {mode}`, with any options that you were given (such as `--title`, `--reason` or
   `--lens`). It prints your brief. If it refuses, report the refusal and stop.
2. {duty}
3. `sessionkit handoff --template` prints the form for your {kind}. Fill it in, and pipe it to
   `sessionkit handoff --file -`.
4. Report in one line what you sealed. Do not open the next mode, and do not push.

Run each `sessionkit` command directly in the shell, not from a script, so that it is recorded as yours.
"""
_COMMISSION = """\
You are the {role} of a sessionkit stream, in a fresh context. Your session is open, and its brief is below.
{duty}
`sessionkit handoff --template` prints the form for your {kind}. Fill it in, and pipe it to
`sessionkit handoff --file -`. Then stop: do not open the next mode, and do not push.
"""


def commission(mode: Mode) -> str:
    """What the process of `start --run` reads before its brief."""
    return _COMMISSION.format(role=MODES[mode].role, kind=MODES[mode].hands_off, duty=_DUTIES[mode])


def definitions() -> dict[str, str]:
    """Each role's subagent, by file name."""
    return {
        f"sessionkit-{row.role}.md": _DEFINITION.format(
            generated=GENERATED, role=row.role, mode=mode, kind=row.hands_off, duty=_DUTIES[mode]
        )
        for mode, row in MODES.items()
    }


def has_block(file: TextFile) -> bool:
    return _BLOCK.search(file.text) is not None


def add_block(file: TextFile) -> None:
    block = f"{_BEGIN}\n\n{_INSTRUCTIONS}\n{_END}\n".replace("\n", file.newline)
    if has_block(file):
        file.text = _BLOCK.sub(lambda old: (old[1] or "") + block, file.text)
    else:
        file.text += (file.newline if file.text else "") + block


def remove_block(file: TextFile) -> None:
    file.text = _BLOCK.sub(lambda old: (old[1] or "") if file.text[old.end() :] else "", file.text)
