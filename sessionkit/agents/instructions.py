"""Holds the standing texts that agents are given.

They are the block for a project's instructions file, the skill that starts `run`, and a subagent's definition
for each role.
"""

import json
import re

from sessionkit.discipline.modes import MODES, Mode
from sessionkit.discipline.policy import Policy
from sessionkit.local.text_files import TextFile

GENERATED = "# Written by `sessionkit install`. Remove this line to keep your own edits."
_BEGIN, _END = "<!-- sessionkit:begin -->", "<!-- sessionkit:end -->"
_BLOCK = re.compile(rf"(?P<break_before>(\r?\n)?){_BEGIN}.*?{_END}(\r?\n)?", re.DOTALL)
_INSTRUCTIONS = """\
## sessionkit

Changes here are planned, built and validated, each in a fresh context. Hooks and CI enforce it.

- `sessionkit brief` says where the work stands and what to run next. Commands take `--format json`.
- If you were given a role, such as builder, do that alone. Otherwise you orchestrate:
  - `sessionkit run "the user's request, in their words"` has fresh agents take it through every mode.
    It takes minutes. Where it stops for a person, tell the user what it says. `sessionkit run` resumes.
  - A small fix you may make yourself: commit it on a branch, `sessionkit claim "what it does"`, and then
    `sessionkit run` for its validation.
  - Or give each mode to a subagent that is not a fork (`sessionkit-planner` and so on, where they exist), and
    pass on nothing of your own reasoning.
- `sessionkit done` runs the contract. Before you stop to ask the user: `sessionkit note --kind question ...`.
- A refusal ends with its cure. Never use `--no-verify`, and never edit `.sessionkit/streams/`.
"""

SKILL = f"""\
---
{GENERATED}
name: sessionkit
description: Take a request for a change through planning, building and validation, each by a fresh agent.
---

You orchestrate. Do not plan, edit or validate yourself.

1. Run this, with the user's request in their own words. It takes minutes, and starts other agents, so give it
   all the time that you can or run it in the background, and outside any sandbox.

   ```sh
   sessionkit run - <<'END_OF_REQUEST'
   the request
   END_OF_REQUEST
   ```

   With no request, or after an interruption, `sessionkit run` resumes.

2. Exit status 0: tell the user what it says was built, found and decided, and give them the command to push.
3. Exit status 1: it needs the user. Tell them why, and run the command that it gives once they have answered.
   Never answer for them, and add `--allow` only if they say so.
"""
_DUTIES: dict[Mode, str] = {
    "exploration": "Map the possibilities, tensions and unknowns. Choose nothing, and change no files.",
    "planning": (
        "Choose one approach. Name its scope and paths, and the commands that will show that it is done. "
        "One of those must fail now. Change no files except the tests that your contract pins."
    ),
    "execution": (
        "Build what the plan says, inside its paths, and commit it. `sessionkit done` must pass. "
        '`sessionkit claim "what it does"` is a whole handoff. '
        "If the plan leaves out something that you need, return it with `sessionkit refuse --question TEXT`."
    ),
    "validation": (
        "Try to show that the claims are false: read the change and run it. Change no files. "
        'If you find nothing, `sessionkit accept "what you examined"` is a whole handoff; '
        'for one thing to fix, so is `sessionkit finding "what" --evidence "how to see it"`.'
    ),
    "resolution": (
        "Answer each finding: fix it and commit, or say why not. `sessionkit done` must pass. "
        "`sessionkit claim --answer 'F1=what you changed' --dispute 'F2=why not'` is a whole handoff."
    ),
}
_NEW_WORK = '\n   For new work, add `--title "the work, in a few words"`'
_FLAGS_FOR_NEW_WORK: dict[Mode, str] = {
    "exploration": f"{_NEW_WORK}.",
    "planning": f'{_NEW_WORK} and `--reason "why nothing needs exploring"`.',
}

_DEFINITION = """\
---
{generated}
name: sessionkit-{role}
description: The {role} of a sessionkit stream. Use it when `sessionkit brief` says that {mode} comes next.
{model}---

You are the {role}, in a fresh context. The written handoff is all that you have from earlier sessions.

1. Run `sessionkit start {mode}`, with any options that you were given, such as `--lens`.{flags_for_new_work}
   It prints your brief. If it refuses, report the refusal and stop.
2. {duty}
3. `sessionkit handoff --template` prints the form for your {kind}. Fill it in, and pipe it to
   `sessionkit handoff --file -`.
4. Report in one line what you sealed. Do not open the next mode, and do not push.

Run each `sessionkit` command directly in the shell, not from a script, so that it is recorded as yours.
"""


def subagent_definitions(policy: Policy) -> dict[str, str]:
    """Return the text that defines each role's subagent for Claude Code, by file name."""
    return {f"sessionkit-{MODES[mode].role}.md": _definition_for(policy, mode) for mode in MODES}


def has_block(file: TextFile) -> bool:
    """Return whether the instructions file has sessionkit's block."""
    return _BLOCK.search(file.text) is not None


def add_block(file: TextFile) -> None:
    """Put sessionkit's block at the end of the file's text, or in place of an older one."""
    block = f"{_BEGIN}\n\n{_INSTRUCTIONS}\n{_END}\n".replace("\n", file.newline)
    if has_block(file):
        file.text = _BLOCK.sub(lambda old_block: old_block["break_before"] + block, file.text)
    elif file.text:
        file.text += file.newline + block
    else:
        file.text = block


def remove_block(file: TextFile) -> None:
    """Take sessionkit's block out of the file's text, which is then as it was before `add_block`."""

    def what_stays(block: re.Match[str]) -> str:
        is_at_the_end = block.end() == len(file.text)
        return "" if is_at_the_end else block["break_before"]

    file.text = _BLOCK.sub(what_stays, file.text)


def _definition_for(policy: Policy, mode: Mode) -> str:
    model = policy.model_for(mode) or _first_model_in_lanes(policy)
    return _DEFINITION.format(
        generated=GENERATED,
        role=MODES[mode].role,
        mode=mode,
        model=f"model: {json.dumps(model)}\n" if model else "",
        flags_for_new_work=_FLAGS_FOR_NEW_WORK.get(mode, ""),
        kind=MODES[mode].hands_off,
        duty=_DUTIES[mode],
    )


def _first_model_in_lanes(policy: Policy) -> str:
    """Return the first entry of `lanes.models` that is a name and no pattern, or else nothing."""
    if policy.lanes is None:
        return ""
    names = (model for model in policy.lanes.models if not re.search(r"[*?\[]", model))
    return next(names, "")
