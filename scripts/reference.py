"""Write the reference pages under docs/, from the code, the schemas and reference_pages/."""

import argparse
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from sessionkit.cli.commands import COMMANDS, GROUPS, parser_for
from sessionkit.discipline.rules import RULES
from sessionkit.store.schemas import SUFFIX, load_schema

HERE = Path(__file__).resolve().parent
Schema = dict[str, Any]
_HANDOFFS = ("synthesis", "plan", "claims", "findings", "remediation")
_IN_EVERY_HANDOFF = (
    "format",
    "kind",
    "summary",
    "decided",
    "rejected",
    "tentative",
    "context",
    "answers",
    "sealed",
)
_IN_EVERY_LINE = ("event", "id", "at", "by", "context")


def pages() -> dict[str, str]:
    bodies = {"commands": _commands(), "policy": _policy(), "records": _records()}
    return {
        f"{name}.md": "\n".join(
            [
                "<!-- Written by scripts/reference.py. Change the source, and run that. -->",
                (HERE / "reference_pages" / f"{name}.md").read_text(encoding="utf-8"),
                "\n\n".join(body) + "\n",
            ]
        )
        for name, body in bodies.items()
    }


def _commands() -> Iterator[str]:
    every = {name: _flags(parser_for(name)) for name in COMMANDS}
    shared = {label: text for label, text in every["start"].items() if label in every["accept"]}
    yield "## Shared flags"
    yield _table(
        ("argument", "meaning", "taken by"),
        [
            (f"`{label}`", text, ", ".join(name for name in every if every[name].get(label) == text))
            for label, text in shared.items()
            if not label.startswith("--format")
        ],
    )
    for group, commands in GROUPS.items():
        rows = []
        for name, command in commands.items():
            rows.append((f"**{name}**", f"{parser_for(name).description} `{command.example}`"))
            rows += [(f"`{label}`", text) for label, text in every[name].items() if shared.get(label) != text]
        yield f"## {group.capitalize()}"
        yield _table(("command, and its arguments", "meaning"), rows)
    yield (HERE / "reference_pages/python.md").read_text(encoding="utf-8").rstrip()


def _flags(parser: argparse.ArgumentParser) -> dict[str, str]:
    return {_label(action): action.help or "" for action in parser._actions if action.dest != "help"}


def _label(action: argparse.Action) -> str:
    value = str(
        action.metavar or ("|".join(map(str, action.choices)) if action.choices else action.dest.upper())
    )
    value = {0: "", "?": f"[{value}]", "*": f"[{value}...]", "+": f"{value}..."}.get(action.nargs, value)
    return " ".join([", ".join(each for each in action.option_strings if each[1] == "-"), value]).strip()


def _policy() -> Iterator[str]:
    rows = _fields(load_schema("policy"), "policy")
    yield _field_table(row for row in rows if not row[0].startswith(("rules.", "mode_names.")))
    yield "## Rules"
    yield (
        "`sessionkit explain RULE` prints the same. The policy's `rules` sets any of them but "
        "`invalid-record` to `error`, `warning` or `off`."
    )
    yield _table(
        ("rule", "when, and why", "cure"),
        [
            (
                f"`{rule.name}`",
                f"{'A warning. ' * (rule.level == 'warning')}{rule.when} {rule.why}",
                rule.cure,
            )
            for rule in RULES.values()
        ],
    )


def _records() -> Iterator[str]:
    yield "## In every handoff"
    yield "The tool adds `format`, `kind` and `sealed`."
    seen: dict[str, str] = {}
    rows = [row for row in _fields(load_schema("claims"), "claims") if _top(row) in _IN_EVERY_HANDOFF]
    yield _field_table(_said_once(rows, seen))
    for name in (*_HANDOFFS, "contract", "stream", "changes"):
        shared = _IN_EVERY_HANDOFF if name in _HANDOFFS else ("format",)
        yield f"## {name}"
        yield load_schema(name)["description"]
        rows = [row for row in _fields(load_schema(name), name) if _top(row) not in shared]
        yield _field_table(_said_once(rows, seen))
    ledger = load_schema("ledger")
    yield "## ledger"
    yield ledger["description"]
    common = [
        (f"lines[].{row[0]}", *row[1:])
        for row in _fields(ledger["$defs"]["join"], "ledger")
        if row[0] != "event"
    ]
    yield _field_table([*_fields(ledger, "ledger"), *common])
    rows = []
    for event, schema in ledger["$defs"].items():
        rows.append((f"**{event}**", "", schema.get("description", "")))
        rows += [
            (f"`{row[0]}`", *row[1:]) for row in _fields(schema, "ledger") if _top(row) not in _IN_EVERY_LINE
        ]
    yield _table(("event, and its fields", "holds", "meaning"), rows)
    record = load_schema("record")
    yield "## record"
    yield (
        record["description"]
        + " `title` and `request` are the stream's, and `done_when` is the contract's checks."
    )
    yield (
        "Left out, `title`, `does` and `examined` are the summary, `does_not` and `findings` are empty, and "
        "the claims' `scope` names their files. A finding's `id` is F and its place in the list, its "
        "`disposition` is fix, and its `evidence` is that it was seen at its line. A session's `open` and "
        "`seal` lines follow from `sealed`, which holds their fields and these:"
    )
    own = {
        key: field for key, field in record["$defs"]["sealed"]["properties"].items() if "description" in field
    }
    yield _table(
        ("field", "meaning"), [(f"`sealed.{key}`", field["description"]) for key, field in own.items()]
    )


def _fields(schema: Schema, file: str, prefix: str = "") -> Iterator[tuple[str, str, str]]:
    """Each field's name, what it holds and its meaning, with those inside it."""
    for key, declared in schema.get("properties", {}).items():
        field, home = _resolved(declared, file)
        item, item_home = _resolved(field.get("items", {}), home)
        holds = _holds(field, item) + (", required" if key in schema.get("required", ()) else "")
        holds += f", default `{json.dumps(field['default'])}`" if "default" in field else ""
        yield prefix + key, holds, field.get("description", "")
        yield from _fields(field, home, f"{prefix}{key}.")
        yield from _fields(item, item_home, f"{prefix}{key}[].")


def _said_once(rows: list[tuple[str, str, str]], seen: dict[str, str]) -> Iterator[tuple[str, str, str]]:
    """A list whose items are like those of an earlier one refers to that."""
    repeated: tuple[str, ...] = ()
    for name, holds, meaning in rows:
        inner = [(row[0].removeprefix(name), *row[1:]) for row in rows if row[0].startswith(f"{name}[].")]
        if inner and ascii(inner) in seen:
            repeated += (f"{name}[].",)
            meaning += f" Each is as in `{seen[ascii(inner)]}`."
        seen.setdefault(ascii(inner), name)
        if not name.startswith(repeated):
            yield name, holds, meaning


def _resolved(schema: Schema, file: str) -> tuple[Schema, str]:
    if "$ref" not in schema:
        return schema, file
    other, _, name = schema["$ref"].partition("#/$defs/")
    home = other.removesuffix(SUFFIX) or file
    return load_schema(home)["$defs"][name] | {key: schema[key] for key in schema if key != "$ref"}, home


def _holds(field: Schema, item: Schema) -> str:
    if values := field.get("enum") or ([field["const"]] if "const" in field else None):
        return " or ".join(f"`{value}`" for value in values)
    if "items" in field:
        return f"list of {_holds(item, {})}" + (", not empty" if field.get("minItems") else "")
    kind = field["type"] if isinstance(field["type"], str) else field["type"][0]
    word = (
        "pattern"
        if field.get("format") == "path-pattern"
        else {"string": "text", "object": "mapping"}.get(kind, kind)
    )
    return str(word)


def _top(row: tuple[str, str, str]) -> str:
    return row[0].partition(".")[0].removesuffix("[]")


def _field_table(rows: Iterable[tuple[str, ...]]) -> str:
    return _table(("field", "holds", "meaning"), [(f"`{name}`", *rest) for name, *rest in rows])


def _table(heads: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in (heads, *rows)]
    return "\n".join([lines[0], "|" + "---|" * len(heads), *lines[1:]])


if __name__ == "__main__":
    for page, text in pages().items():
        (HERE.parent / "docs" / page).write_bytes(text.encode())
