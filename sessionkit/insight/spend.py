"""What subagents spent, from their receipts."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields

from sessionkit.discipline.frozen import frozen
from sessionkit.discipline.ledger import Receipt, Tokens
from sessionkit.discipline.stream import Stream

KINDS = tuple(field.name for field in fields(Tokens))
NO_MODE = "none"


@frozen
class Total:
    receipts: int
    tokens: Mapping[str, int | None]  # The sum of the known counts of each kind. None when none is known.
    unknown: Mapping[str, int]  # How many receipts did not give that kind.


@frozen
class Spend:
    total: Total
    by_stream: Mapping[str, Total]
    by_mode: Mapping[str, Total]
    by_model: Mapping[str, Total]


def spend_of(streams: Iterable[Stream]) -> Spend:
    found = [(stream.name, receipt) for stream in streams for receipt in stream.lines_of(Receipt)]

    def grouped(key: Callable[[str, Receipt], str]) -> dict[str, Total]:
        groups: dict[str, list[Receipt]] = {}
        for stream, receipt in found:
            groups.setdefault(key(stream, receipt), []).append(receipt)
        return {name: _total(groups[name]) for name in sorted(groups)}

    return Spend(
        total=_total([receipt for _, receipt in found]),
        by_stream=grouped(lambda stream, _: stream),
        by_mode=grouped(lambda _, receipt: receipt.mode or NO_MODE),
        by_model=grouped(lambda _, receipt: receipt.model),
    )


def _total(receipts: list[Receipt]) -> Total:
    known = {
        kind: [count for receipt in receipts if isinstance(count := getattr(receipt.tokens, kind), int)]
        for kind in KINDS
    }
    return Total(
        receipts=len(receipts),
        tokens={kind: sum(counts) if counts else None for kind, counts in known.items()},
        unknown={kind: len(receipts) - len(counts) for kind, counts in known.items()},
    )
