"""What a new plan demands less of than those that it replaced."""

from collections.abc import Iterator

from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import Contract, Plan
from sessionkit.discipline.stream import Stream


def dropped_or_weakened(stream: Stream) -> list[str]:
    plan = position(stream).plan
    contract = stream.contract_of(plan)
    if plan is None or contract is None:
        return []
    plans = stream.handoffs_of(Plan)
    losses: list[str] = []
    for earlier in filter(None, [stream.unplanned_contract, *map(stream.contract_of, plans)]):
        losses += [*_lost_checks(earlier, contract), *_lost_pins(earlier, contract)]
    for earlier_plan in plans:
        losses += _lost_lenses(earlier_plan, plan)
    return list(dict.fromkeys(losses))


def _lost_checks(earlier: Contract, contract: Contract) -> Iterator[str]:
    checks = {check.name: check for check in contract.checks}
    for old in earlier.checks:
        if any((old.run, old.manual) == (check.run, check.manual) for check in contract.checks):
            continue
        if new := checks.get(old.name):
            how = "became a manual check" if old.run and new.manual else "was changed"
            yield f"{old.name} {how}: {old.run or old.manual} -> {new.run or new.manual}"
        else:
            yield f"{old.name} was dropped: {old.run or old.manual}"


def _lost_pins(earlier: Contract, contract: Contract) -> Iterator[str]:
    pins = {pin.path: pin.new for pin in contract.pinned}
    for pin in earlier.pinned:
        if pins.get(pin.path) != pin.new:
            yield f"{pin.path} is {'pinned with other content' if pin.path in pins else 'no longer pinned'}"


def _lost_lenses(earlier: Plan, plan: Plan) -> Iterator[str]:
    kept = {lens.name for lens in plan.lenses}
    for lens in earlier.lenses:
        if lens not in plan.lenses:
            how = "needed for other paths" if lens.name in kept else "no longer needed"
            yield f"the {lens.name} lens is {how}"
