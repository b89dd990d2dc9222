"""`log --spend`."""

from collections.abc import Mapping

from sessionkit.insight.spend import KINDS, Spend, Total
from sessionkit.views.terminal import one_line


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


def _groups(spend: Spend) -> dict[str, Mapping[str, Total]]:
    return {"stream": spend.by_stream, "mode": spend.by_mode, "model": spend.by_model}


def _row(label: str, total: Total) -> list[str]:
    return [label, f"{total.receipts:,}", *(amount(total, kind) for kind in KINDS)]


def _data(total: Total) -> dict[str, object]:
    tokens = {kind: "unknown" if count is None else count for kind, count in total.tokens.items()}
    return {"receipts": total.receipts, "tokens": tokens, "unknown": dict(total.unknown)}
