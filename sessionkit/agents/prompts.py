"""This module holds the words that an agent which sessionkit starts reads before its brief.

The reader has never heard of sessionkit. So a prompt offers one way to hand off, and explains each word of
ours.
"""

from sessionkit.discipline.fold import position
from sessionkit.discipline.modes import MODES, Mode
from sessionkit.discipline.next_steps import short_name, step_that_ends
from sessionkit.discipline.stream import Session, Stream

_PROMPT = """\
You are the {role} of one change to this repository. Other agents plan, build and review it, one after
another, and each starts with no memory of the others. The command `sessionkit` keeps their written handoffs.
Nobody reads your replies, so only your handoff counts.

{job}

How to hand off:
{way}
If the command refuses, it says why: put that right, and run it again. Once it succeeds, stop.

Stay in this folder and on this branch. Do not push, rewrite a commit, or edit anything under .sessionkit/.
If only the user can tell you something, run `sessionkit note --kind question "your question"` and stop.

What you have to work from:
"""
_CHECKS = """\
The checks under "Done when" are commands that must pass. A file that a check "pins" is a test that you may
not change, so put any tests of your own in other files. `sessionkit done` runs the checks and the project's
own, and must pass. It also takes your change out and breaks its lines, in a copy, to see that the tests then
fail."""
_JOBS: dict[Mode, str] = {
    "exploration": """\
Your job is to explore. Read the code, and map the ways to meet the request, what pulls in different
directions, and what is unknown. Choose nothing, and change no files. A planner will decide from what you
write.""",
    "planning": """\
Your job is to plan, and not to build. Read the code and choose one approach. Say which files the builder may
change, and give checks: shell commands, run from this folder, that will pass when the work is done.
Write a test that fails now and that asserts the new behaviour, in a new file if you can, and run it in a
check. Change no other file. You need not commit: your tests are kept with the plan, and the builder may not
change them. Handing off runs your checks once, and they are expected to fail then.""",
    "execution": f"""\
Your job is to build what the plan says, in the files that its "Paths" name, and to commit that with git.
{_CHECKS}
If the plan leaves out something that you need, run `sessionkit refuse --question "what you need"` and stop.
If you must change a file outside its paths, first run `sessionkit widen PATH --reason "why"`.""",
    "validation": """\
Your job is to review. The builder's "claims" say what the change does. Try to show that they are false, or
that the change misses what was asked for: read the diff, and run the code. Change no files. The results under
"Done when" come from real runs, so you need not repeat them. "Red" means failing, and "green" passing. "No
test notices" names a line that was broken on purpose while the tests still passed: look hard at it. A check
that says "the validator confirms it" has no command. Make it yourself, since accepting confirms it. If you
are given a lens, such as security, review from that point of view.""",
    "resolution": f"""\
Your job is to answer a reviewer's findings. Fix each one and commit that with git, unless the finding is
wrong.
{_CHECKS}
If you must change a file that the plan left out, first run `sessionkit widen PATH --reason "why"`.""",
}
_BY_FORM = """\
Run `sessionkit handoff --template`, which prints a YAML form that explains its fields. Fill it in, and give
it on standard input to `sessionkit handoff --file -`."""
_BY_CLAIM = """\
Commit everything, and run `sessionkit claim "what the change does"`. A reviewer will test that sentence."""
_BY_ANSWERS = """\
Commit everything, and run `sessionkit claim {answers}`.
For a finding that is wrong, write `--dispute` in place of `--answer`, with your reason."""
_BY_VERDICT = """\
For each fault that must be fixed, run `sessionkit finding "what is wrong" --evidence "how to see it"`.
Only if there is none, run `sessionkit accept "what you read and ran"`."""


def prompt_for(stream: Stream, session: Session) -> str:
    """Return what the agent that is given this session reads before its brief."""
    role, job = MODES[session.mode].role, _JOBS[session.mode]
    return _PROMPT.format(role=role, job=job, way=_way_to_hand_off(stream, session))


def _way_to_hand_off(stream: Stream, session: Session) -> str:
    step = step_that_ends(stream, session)
    if step.kind == "validate":
        return _BY_VERDICT
    if step.kind not in ("claim", "answer-findings"):
        return _BY_FORM
    if step.kind == "claim" and not step.findings:
        return _BY_CLAIM
    names = step.findings or [short_name(stream, fix.reference) for fix in position(stream).fixes]
    return _BY_ANSWERS.format(answers=" ".join(f'--answer "{name}=what you changed"' for name in names))
