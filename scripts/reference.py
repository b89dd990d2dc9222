"""This script writes the reference pages under docs/: commands.md, output.md, policy.md and records.md.

Each page begins with its text in reference_pages/. The rest is tables, made from the command line's parsers,
the Action, the agents' tools, the rules and the schemas.
"""

import argparse
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML

from sessionkit.agents.tools import TOOLS
from sessionkit.cli.commands import COMMANDS, GROUPS, parser_for
from sessionkit.discipline.rules import RULES
from sessionkit.store.schemas import SUFFIX, Schema, load_schema, schema_at

_HERE = Path(__file__).resolve().parent
_NOTICE = "<!-- Written by scripts/reference.py. Change the source, and run that. -->"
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
_GUIDANCE = {"Standing rules": "constraints", "Procedures": "procedure", "The profile": "profile"}
_IN_EVERY_LINE = ("event", "id", "at", "by", "context")
_TYPE_WORDS = {"string": "text", "object": "mapping"}


class _Field(NamedTuple):
    """This is one row of a table of fields."""

    name: str  # Its whole path, such as `checkers[].run`.
    holds: str
    meaning: str

    @property
    def top_key(self) -> str:
        return self.name.partition(".")[0].removesuffix("[]")


def pages() -> dict[str, str]:
    """Return the text of each reference page, by the name of its file."""
    blocks_by_page = {
        "commands.md": _command_blocks(),
        "output.md": _output_blocks(),
        "policy.md": _policy_blocks(),
        "records.md": _record_blocks(),
    }
    return {
        page: f"{_NOTICE}\n{_written_text(page)}\n" + "\n\n".join(blocks) + "\n"
        for page, blocks in blocks_by_page.items()
    }


def _written_text(page: str) -> str:
    return (_HERE / "reference_pages" / page).read_text(encoding="utf-8")


def _command_blocks() -> Iterator[str]:
    arguments_of = {command: _arguments(parser_for(command)) for command in COMMANDS}
    # The flags that open a session are those that both `start` and `accept` take. They are listed just once.
    shared = {label: text for label, text in arguments_of["start"].items() if label in arguments_of["accept"]}
    shared_rows = []
    for label, text in shared.items():
        if not label.startswith("--format"):  # The page's opening explains that one.
            takers = [command for command, arguments in arguments_of.items() if arguments.get(label) == text]
            shared_rows.append((f"`{label}`", text, ", ".join(takers)))
    yield "## Shared flags"
    yield _table(("argument", "meaning", "taken by"), shared_rows)

    for group, commands in GROUPS.items():
        rows = []
        for name, command in commands.items():
            rows.append((f"**{name}**", f"{parser_for(name).description} `{command.example}`"))
            arguments = arguments_of[name].items()
            rows += [(f"`{label}`", text) for label, text in arguments if shared.get(label) != text]
        yield f"## {group.capitalize()}"
        yield _table(("command, and its arguments", "meaning"), rows)
    yield _written_text("python.md").rstrip()
    yield from _action_blocks()
    yield from _agent_event_blocks()


def _action_blocks() -> Iterator[str]:
    action = YAML(typ="safe").load(_HERE.parent / "action.yml")
    inputs = [
        (f"`{name}`", f"`{entry['default']}`" if entry["default"] else "", entry["description"])
        for name, entry in action["inputs"].items()
    ]
    yield "## The Action"
    yield _table(("input", "default", "meaning"), inputs)
    outputs = action["outputs"].items()
    yield _table(("output", "meaning"), ((f"`{name}`", entry["description"]) for name, entry in outputs))


def _agent_event_blocks() -> Iterator[str]:
    tools = TOOLS.values()
    yield "## Agents' events"
    yield "Each hook is `sessionkit hook EVENT --agent NAME`, and reads the tool's JSON on stdin."
    events = dict.fromkeys(event for tool in tools for event in tool.hooks)
    rows = [(f"`{event}`", *(tool.hooks.get(event, "") for tool in tools)) for event in events]
    rows.append(("settings", *(f"`{tool.settings_file}`" for tool in tools)))
    yield _table(("`EVENT`", *TOOLS), rows)


def _output_blocks() -> Iterator[str]:
    yield "## `brief`"
    yield "Its JSON follows [brief.schema.json](../schemas/brief.schema.json), which has the inner fields."
    fields = load_schema("brief")["properties"].items()
    yield _table(("key", "meaning"), ((f"`{key}`", field["description"]) for key, field in fields))


def _arguments(parser: argparse.ArgumentParser) -> dict[str, str]:
    """Return the help of each of a command's arguments, by a label such as `--title TEXT`."""
    return {_label(action): action.help or "" for action in parser._actions if action.dest != "help"}


def _label(action: argparse.Action) -> str:
    if action.metavar:
        value = str(action.metavar)
    elif action.choices:
        value = "|".join(map(str, action.choices))
    else:
        value = action.dest.upper()
    by_count: dict[Any, str] = {0: "", "?": f"[{value}]", "*": f"[{value}...]", "+": f"{value}..."}
    long_flags = ", ".join(flag for flag in action.option_strings if flag.startswith("--"))
    return f"{long_flags} {by_count.get(action.nargs, value)}".strip()


def _policy_blocks() -> Iterator[str]:
    fields = _fields(schema_at(f"policy{SUFFIX}"))
    yield _field_table(field for field in fields if not field.name.startswith(("rules.", "mode_names.")))
    yield "## Rules"
    yield (
        "`sessionkit explain RULE` prints the same. The policy's `rules` sets any of them but "
        "`invalid-record` to `error`, `warning` or `off`."
    )
    rows = []
    for rule in RULES.values():
        level = "A warning. " if rule.level == "warning" else ""
        rows.append((f"`{rule.name}`", f"{level}{rule.when} {rule.why}", rule.cure))
    yield _table(("rule", "when, and why", "cure"), rows)
    for heading, name in _GUIDANCE.items():
        schema = schema_at(name + SUFFIX)
        yield f"## {heading}"
        yield schema.description
        yield _field_table(_fields(schema))


def _record_blocks() -> Iterator[str]:
    first_list_by_shape: dict[tuple[_Field, ...], str] = {}
    yield "## In every handoff"
    yield "The tool adds `format`, `kind` and `sealed`."
    common = [field for field in _fields(schema_at(f"claims{SUFFIX}")) if field.top_key in _IN_EVERY_HANDOFF]
    yield _field_table(_without_repeated_items(common, first_list_by_shape))
    for name in (*_HANDOFFS, "contract", "stream", "changes"):
        schema = schema_at(name + SUFFIX)
        listed_above = _IN_EVERY_HANDOFF if name in _HANDOFFS else ("format",)
        fields = [field for field in _fields(schema) if field.top_key not in listed_above]
        yield f"## {name}"
        yield schema.description
        yield _field_table(_without_repeated_items(fields, first_list_by_shape))
    yield from _ledger_blocks()
    yield from _format_2_blocks()


def _ledger_blocks() -> Iterator[str]:
    ledger = schema_at(f"ledger{SUFFIX}")
    events = {event: schema_at(f"ledger{SUFFIX}#/$defs/{event}") for event in load_schema("ledger")["$defs"]}
    yield "## ledger"
    yield ledger.description
    # A `join` line has only the fields that every line has.
    common = [field for field in _fields(events["join"], "lines[].") if field.name != "lines[].event"]
    yield _field_table([*_fields(ledger), *common])
    rows = []
    for event, schema in events.items():
        rows.append((f"**{event}**", "", schema.description))
        rows += [_row(field) for field in _fields(schema) if field.top_key not in _IN_EVERY_LINE]
    yield _table(("event, and its fields", "holds", "meaning"), rows)


def _format_2_blocks() -> Iterator[str]:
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
    # A field with no description of its own refers to one that a table above has.
    fields = record["$defs"]["sealed"]["properties"].items()
    rows = [(f"`sealed.{key}`", field["description"]) for key, field in fields if "description" in field]
    yield _table(("field", "meaning"), rows)


def _fields(schema: Schema, prefix: str = "") -> Iterator[_Field]:
    """Yield each field of a mapping, followed by the fields inside it."""
    for key, field in schema.fields.items():
        holds = _kind_of_value(field)
        if key in schema.get("required", ()):
            holds += ", required"
        if "default" in field:
            holds += f", default `{json.dumps(field['default'])}`"
        yield _Field(prefix + key, holds, field.description)
        yield from _fields(field, f"{prefix}{key}.")
        yield from _fields(field.item, f"{prefix}{key}[].")


def _kind_of_value(field: Schema) -> str:
    if field.allowed:
        return " or ".join(f"`{value}`" for value in field.allowed)
    if "items" in field:
        return f"list of {_kind_of_value(field.item)}" + (", not empty" if field.get("minItems") else "")
    if field.get("format") == "path-pattern":
        return "pattern"
    main_type: str = field["type"] if isinstance(field["type"], str) else field["type"][0]
    return _TYPE_WORDS.get(main_type, main_type)


def _without_repeated_items(
    fields: list[_Field], first_list_by_shape: dict[tuple[_Field, ...], str]
) -> Iterator[_Field]:
    """Yield the fields. A list whose items are like those of an earlier list just refers to that one.

    `first_list_by_shape` remembers the earlier lists from one table to the next.
    """
    left_out: set[str] = set()
    for field in fields:
        item_fields = [other for other in fields if other.name.startswith(f"{field.name}[].")]
        shape = tuple(other._replace(name=other.name.removeprefix(field.name)) for other in item_fields)
        if field.name in left_out:
            continue
        if shape and shape in first_list_by_shape:
            left_out |= {other.name for other in item_fields}
            yield field._replace(meaning=f"{field.meaning} Each is as in `{first_list_by_shape[shape]}`.")
        else:
            first_list_by_shape[shape] = field.name
            yield field


def _row(field: _Field) -> tuple[str, str, str]:
    return f"`{field.name}`", field.holds, field.meaning


def _field_table(fields: Iterable[_Field]) -> str:
    return _table(("field", "holds", "meaning"), map(_row, fields))


def _table(headings: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    def line(cells: tuple[str, ...]) -> str:
        return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"

    return "\n".join([line(headings), "|" + "---|" * len(headings), *map(line, rows)])


if __name__ == "__main__":
    for page, text in pages().items():
        (_HERE.parent / "docs" / page).write_bytes(text.encode())
