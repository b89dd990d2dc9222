"""Picks the standing rules and the procedures that apply to a piece of work."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct, to_builtins

from sessionkit.brief.recall import Reach
from sessionkit.checks.programs import is_installed, missing_programs
from sessionkit.discipline.fold import position
from sessionkit.discipline.layout import POLICY_FILES
from sessionkit.discipline.modes import MODES, Mode
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.scope import widenings
from sessionkit.discipline.stream import Stream
from sessionkit.output.handoff_view import with_reason
from sessionkit.output.terminal import clipped, one_line
from sessionkit.store.guidance import Guidance, Procedure


class Constraint(Struct, frozen=True):
    """A rule that the reader must keep. `source` is the file that lays it down."""

    text: str
    source: str


class Offer(Struct, frozen=True):
    """A procedure, with the programs that it needs and this machine lacks."""

    procedure: Procedure
    missing: tuple[str, ...]


def constraints_for(
    policy: Policy, stream: Stream | None, mode: Mode | None, reach: Reach, guidance: Guidance
) -> list[Constraint]:
    """Return the rules for work in this mode: those of the mode or the plan, and then the team's own."""
    constraints = []
    if mode and MODES[mode].read_only:
        exception = ", except the tests that your contract pins" if mode == "planning" else ""
        text = f"Change no code in {policy.word_for(mode)}{exception}."
        constraints.append(Constraint(text, POLICY_FILES[0]))
    elif mode and stream:
        constraints += _constraints_of_the_plan(stream)
    if stream and stream.header.poc:
        where = f"only inside {', '.join(policy.poc_paths)}" if policy.poc_paths else "nowhere"
        text = f"This is a proof of concept: it can be merged {where}."
        constraints.append(Constraint(text, stream.header.file))
    for rule in guidance.constraints:
        if rule.applies(mode, reach.files, reach.patterns):
            constraints.append(Constraint(with_reason(rule.text, rule.why), rule.source))
    return constraints


def procedures_for(mode: Mode | None, reach: Reach, guidance: Guidance, root: str) -> list[Offer]:
    """Return the team's procedures that apply to this work. `root` is the top of the work tree."""
    return [
        offer_of(procedure, root)
        for procedure in guidance.procedures
        if procedure.applies(mode, reach.files, reach.patterns)
    ]


def offer_of(procedure: Procedure, root: str) -> Offer:
    """Return the procedure, with those of its programs that cannot be run from `root`."""
    missing = [program for program in procedure.needs if not is_installed(program, root)]
    for step in procedure.steps:
        missing += missing_programs(step.run or "", root)
    return Offer(procedure, tuple(dict.fromkeys(missing)))


def procedure_words(offer: Offer, width: int | None = None) -> str:
    """Return a line with the procedure's title, cut to the width, its file, and what this machine lacks."""
    words = f"{clipped(offer.procedure.text.rstrip('.'), width)} ({offer.procedure.source})."
    if offer.missing:
        words += f" This machine lacks {' and '.join(offer.missing)}."
    return one_line(words)


def procedure_data(offer: Offer) -> dict[str, Any]:
    """Return the procedure as `--format json` prints it."""
    procedure = offer.procedure
    return {
        "title": procedure.text,
        "source": procedure.source,
        "steps": [to_builtins(step) for step in procedure.steps],
        "missing": list(offer.missing),
    }


def _constraints_of_the_plan(stream: Stream) -> Iterator[Constraint]:
    standing = position(stream)
    plan = standing.plan
    if plan is None:
        return
    paths = list(plan.scope.paths)
    paths += [path for widening in widenings(stream, plan) for path in widening.paths]
    paths += [path for fix in standing.fixes for path in fix.finding.paths]
    yield Constraint(f"Stay inside {', '.join(dict.fromkeys(paths))}.", plan.file)
    contract = stream.contract_of(plan)
    if contract and contract.pinned:
        pinned = ", ".join(pin.path for pin in contract.pinned)
        yield Constraint(f"Leave the pinned files as they are: {pinned}.", contract.file)
