"""A shell script that plays every role of `run`."""

import pytest

from tests.team import PLAN, POLICY, once

REQUEST = "Retry uploads that time out, and keep $HOME and `ticks` as they are."
LENSES = POLICY + "lenses: [{name: security}, {name: speed}]\n"
ROLES = {
    "exploration": "echo '{summary: One way will do., possibilities: [A capped loop], tensions: [], "
    "unknowns: [], frames: []}' | sessionkit handoff --file -",
    "planning": f"sessionkit handoff --file - <<'END'\n{PLAN}END",
    "execution": "echo retry >>src/app.txt; git commit -qam Retry; sessionkit claim 'Uploads are retried.'",
    "validation": "sessionkit accept 'Read the change and ran the contract.'",
    "resolution": "echo cap >>src/app.txt; git commit -qam Cap; sessionkit claim 'Three tries at most.'",
}
FINDING = "sessionkit finding 'It retries for ever.' --evidence 'The loop has no counter.'"
ASK = "sessionkit note --kind question 'Is a 429 retried too?'"
slow = pytest.mark.slow


def agent(clone, **roles):
    """Write an agent's script, and return the flags that name it. `roles` has what it does, by mode.

    That may be a list: what it does the first time, the second, and from then on.
    """
    folder = clone.path.parent / "agent"
    folder.mkdir(exist_ok=True)
    cases = []
    for mode, given in (ROLES | roles).items():
        scripts = [given] if isinstance(given, str) else given
        numbers = [*range(1, len(scripts)), "*"]
        cases += [f"{mode}{number})\n{script}\n;;" for number, script in zip(numbers, scripts, strict=True)]
    (folder / "script").write_text(
        f'set -e\nPATH=$WARM_FOLDER:$PATH; A={folder}; me="$A/$SESSIONKIT_MODE$SESSIONKIT_LENS"\n'
        'echo >>"$me.times"; n=$(($(wc -l <"$me.times"))); cat >"$me$n"\n'
        'echo "$SESSIONKIT_MODE" >>$A/order; echo chatter\n'
        f'case "$SESSIONKIT_MODE$n" in\n{chr(10).join(cases)}\nesac\n'
    )
    return "--command", "sh ../agent/script"


def left(clone, name):
    """Return a file that the agent left. `planning2` is the second prompt that a planner was given."""
    return (clone.path.parent / "agent" / name).read_text()


def order(clone):
    return " ".join(mode[:4] for mode in left(clone, "order").split())


def stopped(clone, *words):
    """Expect `run` to stop for a person, and return the reason and the command to go on with."""
    outcome = clone.attempt("run", *words, "--format", "json")
    assert outcome.status == 1, outcome.text
    return outcome.json["stopped_for"], outcome.json["next"]["command"]


@once
def planned(team, policy):
    """Return a clone in which `run` has had the request planned, and has stopped there."""
    builder = team.found(policy)
    assert stopped(builder, REQUEST, *agent(builder), "--approve-plan")[0] == "plan"
    return builder


def just_before(team, mode):
    """Return a clone from which `run` has little to do before it reaches the mode."""
    return team.found(POLICY) if mode == "planning" else planned(team, POLICY)
