"""Totals the tokens that subagents spent, from their receipts, for `log --spend` and the audit's report."""

from collections.abc import Iterable, Mapping

from msgspec import Struct

from sessionkit.discipline.ledger import Receipt, Tokens
from sessionkit.discipline.stream import Stream
from sessionkit.output.terminal import one_line

KINDS = Tokens.__struct_fields__  # The kinds of token, such as `input` and `cache_read`.
NO_MODE = "none"  # This stands for the mode of a receipt from outside any session.


class Total(Struct, frozen=True):
    """The sum of some receipts. A receipt may leave any of its counts unknown, which is not the same as 0."""

    receipts: int
    tokens: Mapping[str, int | None]  # The sum of the known counts of each kind. None when none is known.
    unknown: Mapping[str, int]  # How many receipts did not give that kind.


class Spend(Struct, frozen=True):
    """The total of all receipts, and the totals for each stream, mode and model."""

    total: Total
    by_stream: Mapping[str, Total]
    by_mode: Mapping[str, Total]
    by_model: Mapping[str, Total]


def spend_of(streams: Iterable[Stream]) -> Spend:
    """Return what the receipts in these streams add up to."""
    with_stream_names = [(stream.name, receipt) for stream in streams for receipt in stream.lines_of(Receipt)]
    receipts = [receipt for _, receipt in with_stream_names]
    return Spend(
        total=_total(receipts),
        by_stream=_totals_by_label(with_stream_names),
        by_mode=_totals_by_label((receipt.mode or NO_MODE, receipt) for receipt in receipts),
        by_model=_totals_by_label((receipt.model, receipt) for receipt in receipts),
    )


def spend_data(spend: Spend) -> dict[str, object]:
    """Return the totals as `--format json` prints them."""
    data: dict[str, object] = {"total": _total_data(spend.total)}
    for grouping, totals in _groupings(spend).items():
        data[f"by_{grouping}"] = [{grouping: label, **_total_data(total)} for label, total in totals.items()]
    return {"spend": data}


def spend_text(spend: Spend) -> str:
    """Return the totals as a table, or a sentence if there are no receipts."""
    if not spend.total.receipts:
        return "No subagent has left a receipt. An agent's hooks write them: sessionkit install --agent NAME"
    rows = [["", "receipts", *(kind.replace("_", " ") for kind in KINDS)]]
    for grouping, totals in _groupings(spend).items():
        rows.append([f"By {grouping}"])
        rows += [_row(f"  {one_line(label)}", total) for label, total in totals.items()]
    rows.append(_row("Total", spend.total))
    lines = _aligned(rows)
    if any(_is_partial(spend.total, kind) for kind in KINDS):
        lines += ["", "A + marks a sum that leaves out receipts whose count is unknown."]
    return "\n".join(lines)


def amount(total: Total, kind: str) -> str:
    """Return the tokens of one kind as text: "1,200", "1,200+" if some counts are unknown, or "unknown"."""
    tokens = total.tokens[kind]
    if tokens is None:
        return "unknown"
    return f"{tokens:,}+" if _is_partial(total, kind) else f"{tokens:,}"


def _is_partial(total: Total, kind: str) -> bool:
    return total.tokens[kind] is not None and total.unknown[kind] > 0


def _totals_by_label(labelled: Iterable[tuple[str, Receipt]]) -> dict[str, Total]:
    groups: dict[str, list[Receipt]] = {}
    for label, receipt in labelled:
        groups.setdefault(label, []).append(receipt)
    return {label: _total(groups[label]) for label in sorted(groups)}


def _total(receipts: list[Receipt]) -> Total:
    tokens, unknown = {}, {}
    for kind in KINDS:
        counts = [getattr(receipt.tokens, kind) for receipt in receipts]
        known = [count for count in counts if isinstance(count, int)]
        tokens[kind] = sum(known) if known else None
        unknown[kind] = len(counts) - len(known)
    return Total(len(receipts), tokens, unknown)


def _groupings(spend: Spend) -> dict[str, Mapping[str, Total]]:
    return {"stream": spend.by_stream, "mode": spend.by_mode, "model": spend.by_model}


def _row(label: str, total: Total) -> list[str]:
    return [label, f"{total.receipts:,}", *(amount(total, kind) for kind in KINDS)]


def _aligned(rows: list[list[str]]) -> list[str]:
    """Return the rows as lines, with labels on the left and figures on the right. A row may be short."""
    columns = range(len(rows[0]))
    label_width, *widths = (max(len(row[column]) for row in rows if column < len(row)) for column in columns)
    return [
        "  ".join([label.ljust(label_width), *map(str.rjust, cells, widths)]).rstrip()
        for label, *cells in rows
    ]


def _total_data(total: Total) -> dict[str, object]:
    tokens = {kind: "unknown" if count is None else count for kind, count in total.tokens.items()}
    return {"receipts": total.receipts, "tokens": tokens, "unknown": dict(total.unknown)}
