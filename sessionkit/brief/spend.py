"""`log --spend`: what subagents spent, from their receipts."""

from collections.abc import Callable, Iterable, Mapping

from msgspec import Struct

from sessionkit.discipline.ledger import Receipt, Tokens
from sessionkit.discipline.stream import Stream
from sessionkit.output.terminal import one_line

KINDS = Tokens.__struct_fields__
NO_MODE = "none"


class Total(Struct, frozen=True):
    receipts: int
    tokens: Mapping[str, int | None]  # The sum of the known counts of each kind. None when none is known.
    unknown: Mapping[str, int]  # How many receipts did not give that kind.


class Spend(Struct, frozen=True):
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


def spend_data(spend: Spend) -> dict[str, object]:
    groups = {
        f"by_{name}": [{name: key, **_data(total)} for key, total in totals.items()]
        for name, totals in _groups(spend).items()
    }
    return {"spend": {"total": _data(spend.total), **groups}}


def spend_text(spend: Spend) -> str:
    if not spend.total.receipts:
        return "No subagent has left a receipt. An agent's hooks write them: sessionkit install --agent NAME"
    rows = [["", "receipts", *(kind.replace("_", " ") for kind in KINDS)]]
    for name, totals in _groups(spend).items():
        rows += [[f"By {name}"], *(_row(f"  {one_line(key)}", total) for key, total in totals.items())]
    rows.append(_row("Total", spend.total))
    widths = [max(len(row[place]) for row in rows if place < len(row)) for place in range(len(rows[0]))]
    lines = [
        "  ".join([label.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]).rstrip()
        for label, *cells in rows
    ]
    if any(amount(spend.total, kind).endswith("+") for kind in KINDS):
        lines += ["", "A + marks a sum that leaves out receipts whose count is unknown."]
    return "\n".join(lines)


def amount(total: Total, kind: str) -> str:
    count = total.tokens[kind]
    return "unknown" if count is None else f"{count:,}{'+' if total.unknown[kind] else ''}"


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


def _groups(spend: Spend) -> dict[str, Mapping[str, Total]]:
    return {"stream": spend.by_stream, "mode": spend.by_mode, "model": spend.by_model}


def _row(label: str, total: Total) -> list[str]:
    return [label, f"{total.receipts:,}", *(amount(total, kind) for kind in KINDS)]


def _data(total: Total) -> dict[str, object]:
    tokens = {kind: "unknown" if count is None else count for kind, count in total.tokens.items()}
    return {"receipts": total.receipts, "tokens": tokens, "unknown": dict(total.unknown)}
