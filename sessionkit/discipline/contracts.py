"""This module says what a stream's contract demands, and what an earlier one demanded and it does not."""

from collections.abc import Iterator

from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import Check, Contract, Plan
from sessionkit.discipline.stream import Stream


def contract_in_force(stream: Stream) -> Contract | None:
    """Return the contract that binds the builder now, or None if none does."""
    return stream.contract_of(position(stream).plan)


def checks_of(stream: Stream | None) -> tuple[Check, ...]:
    """Return the checks of the contract in force. There are none without a stream or a contract."""
    contract = contract_in_force(stream) if stream else None
    return contract.checks if contract else ()


def red_before(stream: Stream) -> set[str]:
    """Return the commands that were red when a contract first had them.

    Only that first run counts, since a later plan finds the work half done.
    """
    was_red: dict[str, bool] = {}
    for contract in reversed(_all_contracts(stream)):  # The earliest comes last, and overwrites the others.
        for check in contract.checks:
            if check.run:
                was_red[check.run] = check.name in contract.red_before
    return {command for command, is_red in was_red.items() if is_red}


def dropped_or_weakened(stream: Stream) -> list[str]:
    """Return a phrase for each check, pin or lens that an earlier plan had and the present one has not."""
    plan = position(stream).plan
    contract = stream.contract_of(plan)
    if plan is None or contract is None:
        return []
    losses: list[str] = []
    for earlier in _all_contracts(stream):
        losses += _lost_checks(earlier, contract)
        losses += _lost_pins(earlier, contract)
    for earlier_plan in stream.handoffs_of(Plan):
        losses += _lost_lenses(earlier_plan, plan)
    return list(dict.fromkeys(losses))


def _all_contracts(stream: Stream) -> list[Contract]:
    """Return every contract that the stream has had, oldest first."""
    contracts = [stream.unplanned_contract, *map(stream.contract_of, stream.handoffs_of(Plan))]
    return [contract for contract in contracts if contract]


def _lost_checks(earlier: Contract, contract: Contract) -> Iterator[str]:
    by_name = {check.name: check for check in contract.checks}
    for old in earlier.checks:
        if any((old.run, old.manual) == (check.run, check.manual) for check in contract.checks):
            continue
        if new := by_name.get(old.name):
            how = "became a manual check" if old.run and new.manual else "was changed"
            yield f"{old.name} {how}: {old.run or old.manual} -> {new.run or new.manual}"
        else:
            yield f"{old.name} was dropped: {old.run or old.manual}"


def _lost_pins(earlier: Contract, contract: Contract) -> Iterator[str]:
    versions = {pin.path: pin.new for pin in contract.pinned}
    for pin in earlier.pinned:
        if pin.path not in versions:
            yield f"{pin.path} is no longer pinned"
        elif versions[pin.path] != pin.new:
            yield f"{pin.path} is pinned with other content"


def _lost_lenses(earlier: Plan, plan: Plan) -> Iterator[str]:
    kept_names = {lens.name for lens in plan.lenses}
    for lens in earlier.lenses:
        if lens not in plan.lenses:
            how = "needed for other paths" if lens.name in kept_names else "no longer needed"
            yield f"the {lens.name} lens is {how}"
