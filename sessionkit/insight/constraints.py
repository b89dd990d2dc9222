"""The standing rules and the procedures that apply to a piece of work."""

from sessionkit.discipline.fold import position
from sessionkit.discipline.frozen import frozen
from sessionkit.discipline.guidance import Guidance, Procedure
from sessionkit.discipline.layout import POLICY_FILES
from sessionkit.discipline.modes import MODES, Mode
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.scope import checks_of, widenings
from sessionkit.discipline.stream import Stream
from sessionkit.insight.lessons import with_reason
from sessionkit.insight.programs import is_installed, missing_programs
from sessionkit.insight.recall import Reach


@frozen
class Constraint:
    text: str
    source: str


@frozen
class Offer:
    """A procedure, with the programs that it needs and this machine lacks."""

    procedure: Procedure
    missing: tuple[str, ...]


def constraints_for(
    policy: Policy, stream: Stream | None, mode: Mode | None, reach: Reach, guidance: Guidance
) -> list[Constraint]:
    """The team's own rules, after those of the mode and the plan."""
    found = []
    if mode and MODES[mode].read_only:
        but = ", except the tests that your contract pins" if mode == "planning" else ""
        found.append(Constraint(f"Change no governed file in {policy.word_for(mode)}{but}.", POLICY_FILES[0]))
    elif mode and stream and (plan := position(stream).plan):
        paths = [*plan.scope.paths, *(path for line in widenings(stream, plan) for path in line.paths)]
        paths += [path for fix in position(stream).fixes for path in fix.finding.paths]
        found.append(Constraint(f"Stay inside {', '.join(dict.fromkeys(paths))}.", plan.file))
        contract = stream.contract_of(plan)
        if contract and contract.pinned:
            pinned = ", ".join(pin.path for pin in contract.pinned)
            found.append(Constraint(f"Leave the pinned files as they are: {pinned}.", contract.file))
    if stream and stream.header.poc:
        where = f"only inside {', '.join(policy.poc_paths)}" if policy.poc_paths else "nowhere"
        found.append(Constraint(f"This is a proof of concept: it can be merged {where}.", stream.header.file))
    return found + [
        Constraint(with_reason(each.text, each.why), each.source)
        for each in guidance.constraints
        if each.applies(mode, reach.files, reach.patterns)
    ]


def procedures_for(mode: Mode | None, reach: Reach, guidance: Guidance, root: str) -> list[Offer]:
    return [
        offer(each, root) for each in guidance.procedures if each.applies(mode, reach.files, reach.patterns)
    ]


def offer(procedure: Procedure, root: str) -> Offer:
    missing = [program for program in procedure.needs if not is_installed(program, root)]
    missing += [each for step in procedure.steps for each in missing_programs(step.run or "", root)]
    return Offer(procedure, tuple(dict.fromkeys(missing)))


def machine_warnings(policy: Policy, stream: Stream | None, root: str) -> list[str]:
    """One for each of the contract's commands and the policy's checkers that could not start here."""
    commands = [(f"The check {check.name}", check.run) for check in checks_of(stream) if check.run]
    commands += [(f"The checker {checker.name}", checker.run) for checker in policy.checkers]
    return [
        f"{name} runs {' and '.join(missing)}, which this machine lacks."
        for name, command in commands
        if (missing := missing_programs(command, root))
    ]
