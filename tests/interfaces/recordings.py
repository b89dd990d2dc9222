"""The promise on interfaces: whatever a release offered keeps working. `recorded/` holds what it offered.

Text must match exactly. Data, which is JSON output and the inventory, may gain fields and never lose or
change one. After an intended change, record again and read the diff:

    python3 scripts/check.py --all tests/interfaces --record

That rewrites text, and takes in new commands, flags and fields. It still fails where data was lost or
changed. Where that is meant, as when a list gains an item, first delete the lines below that one command.
"""

import json
import re
import sys
from pathlib import Path

import sessionkit

PROJECT = Path(__file__).parents[2]
RECORDED = Path(__file__).parent / "recorded"
_WIDTH = 200


def assert_text(request, name, text):
    if request.config.getoption("--record"):
        (RECORDED / name).write_text(text, "utf-8")
    assert text == (RECORDED / name).read_text("utf-8")


def losses(old, new, at="$", *, lists_may_grow=False):
    """Each place where `new` lacks or changes something that `old` has."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old:
            if key in new:
                may_grow = lists_may_grow or key in ("notices", "notes")
                yield from losses(old[key], new[key], f"{at}.{key}", lists_may_grow=may_grow)
            else:
                yield f"{at}.{key} is gone"
    elif isinstance(old, list) and isinstance(new, list) and lists_may_grow:
        yield from (f"{at} has lost {item!r}" for item in old if item not in new)
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for place, pair in enumerate(zip(old, new, strict=True)):
            yield from losses(*pair, f"{at}[{place}]")
    elif old != new or isinstance(old, bool) != isinstance(new, bool):
        yield f"{at} was {old!r}, and is {new!r}"


def folded(data, indent=""):
    """JSON with as much on each line as fits, so that a diff is short."""
    whole, inner = json.dumps(data), f"{indent} "
    if len(whole) <= _WIDTH or not isinstance(data, dict | list):
        return whole
    if isinstance(data, dict):
        ends, parts = "{}", [f"{json.dumps(key)}: {folded(value, inner)}" for key, value in data.items()]
    else:
        ends, parts = "[]", [folded(value, inner) for value in data]
    rows = parts[:1]
    for part in parts[1:]:
        if len(rows[-1] + part) > _WIDTH or "\n" in rows[-1] + part:
            rows.append(part)
        else:
            rows[-1] += f", {part}"
    return f"{ends[0]}\n{inner}" + f",\n{inner}".join(rows) + ends[1]


def without_places(text, folder):
    """Mask what depends on the machine, and the version."""
    for old, new in [
        (str(folder), "<tmp>"),
        (sys.executable, "<python>"),
        (str(PROJECT / "examples"), "<examples>"),
        (sessionkit.__version__, "<version>"),
    ]:
        text = re.sub(rf"(?<![\d.]){re.escape(old)}", new, text)
    return text


def in_one_style(help_text):
    """Before 3.13, argparse writes `-n, --limit N` as `-n N, --limit N`."""
    return re.sub(
        r"(?m)^(\s+-\w) (\w+)(, --[\w-]+ \2)", lambda flag: (flag[1] + flag[3]).ljust(len(flag[0])), help_text
    )


def without_ids(text, *clones):
    """Mask the random names of the work in these clones, and the digests and commits that depend on them."""
    for clone in clones:
        lines = clone.run("log", "--format", "json").json["lines"]
        for line in lines:  # First, since an id may begin with its session's.
            text = text.replace(line["id"], "<line>").replace(line["stream"][-7:], "-<id>")
        for line in lines:
            if line["mode"] and line["session"]:
                text = text.replace(line["session"], "<session>")
    return re.sub(r"\b[0-9a-f]{7,64}\b", "<hex>", text)


def without_days(text):
    """For real processes, whose clock cannot be stopped."""
    return re.sub(r"\b(\d{4}-)?\d\d-\d\d\b( \d\d:\d\d)?|(?<=streams/)\d{4}-\d\d", "<date>", text)
