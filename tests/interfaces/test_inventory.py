"""Every name that a user can depend on. A release may add to the inventory, and never take from it."""

import dataclasses
import inspect
import json
import re
import shutil

import pytest
import yaml

import sessionkit
from tests.interfaces.recordings import PROJECT, RECORDED, folded, in_one_style, losses
from tests.team import Clone


def test_nothing_that_a_release_offered_is_gone(request, tmp_path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "1000")
    user = Clone(tmp_path, "builder")
    action = yaml.safe_load((PROJECT / "action.yml").read_text())
    hooks = yaml.safe_load((PROJECT / ".pre-commit-hooks.yaml").read_text())
    rules = user.run("explain", "--format", "json").json["rules"]
    inventory = {
        "commands": {
            name: arguments_in(user.run(name, "--help").out)
            for name in [*re.findall(r"(?m)^  ([\w-]+) ", user.run("--help").out), "hook"]
        },
        "rules": {rule["rule"]: rule["level"] for rule in rules},
        "rule fields": list(rules[0]),
        "schemas": sorted(path.name for path in (PROJECT / "schemas").glob("*.json")),
        "policy": list(dict.fromkeys(keys_of({"$ref": "policy.schema.json"}, ""))),
        "hook ids": {hook["id"]: hook["stages"] for hook in hooks},
        "action inputs": {
            name: {"default": each.get("default"), "required": each.get("required", False)}
            for name, each in action["inputs"].items()
        },
        "action outputs": list(action["outputs"]),
        "python": {name: shape_of(getattr(sessionkit, name)) for name in sessionkit.__all__},
    }

    assert_kept(request, "inventory.json", inventory, lists_may_grow=True)


def test_every_rule_that_a_policy_can_name_is_explained(tmp_path):
    user = Clone(tmp_path, "builder")
    names = [rule["rule"] for rule in user.run("explain", "--format", "json").json["rules"]]
    policy = json.loads((PROJECT / "schemas/policy.schema.json").read_text())

    assert "commands-pending" in names
    assert policy["properties"]["rules"]["properties"].keys() <= set(names)
    for name in names:
        explained = user.run("explain", name, "--format", "json").json
        assert all(explained[field] for field in ("level", "when", "why", "cure")), name
        text = " ".join(user.run("explain", name).out.split())
        assert text == "{rule} ({level} by default) When {when} Why {why} Cure {cure}".format(**explained)


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="the fixture's findings are signed")
def test_what_the_public_functions_return(request, tmp_path, monkeypatch):
    Clone(tmp_path, "builder").git("clone", "-qb", "open", str(PROJECT / "tests/fixtures/format-1.bundle"))
    clone = Clone(tmp_path / "format-1", "builder")
    for name, value in clone.env.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(sessionkit.SessionkitError) as failure:
        sessionkit.read_streams(clone.path, "nothing")
    streams = {each.name: dataclasses.asdict(each) for each in sessionkit.read_streams(clone.path)}
    large = streams["retry-uploads-yfy2jk"]  # It names 500 files. The other streams show the shape.
    large.update({name: len(large[name]) for name in ("handoffs", "ledger", "paths")})
    results = {
        "read_streams": streams,
        "run_gate": dataclasses.asdict(sessionkit.run_gate(clone.path)),
        "run_gate for a push": dataclasses.asdict(sessionkit.run_gate(clone.path, purpose="push")),
        "error": {"message": failure.value.message, "fix": failure.value.fix},
    }

    assert_kept(request, "python.json", json.loads(json.dumps(results)))
    assert sessionkit.build_frame(clone.path) == clone.run("brief", "--format", "json").json


def assert_kept(request, name, data, **options):
    lost = list(losses(json.loads((RECORDED / name).read_text()), data, **options))
    assert not lost, "\n".join(lost)
    if request.config.getoption("--record"):
        (RECORDED / name).write_text(folded(data) + "\n")


def arguments_in(help_text):
    """Each flag with its choices or the name of its value, and each positional argument or its choices."""
    listed = in_one_style(help_text).partition("\n\n")[2].partition("\nexample:")[0]
    found = []
    for entry in re.findall(r"(?m)^  (\S.*?)(?:  |$)", listed):
        flag, brace, choices = entry.removesuffix("}").partition("{")
        found += [flag + choice for choice in choices.split(",")] if brace else entry.split(", ")
    return found


def keys_of(schema, file, at=""):
    """Each key by its dotted path, and each of its choices and its default."""
    if "$ref" in schema:
        name, _, pointer = schema["$ref"].partition("#")
        target = json.loads((PROJECT / "schemas" / (name or file)).read_text())
        for step in pointer.split("/")[1:]:
            target = target[step]
        yield from keys_of(target, name or file, at)
    yield from (f"{at}: {choice}" for choice in schema.get("enum", ()))
    if "const" in schema:
        yield f"{at}: {schema['const']}"
    if "default" in schema:
        yield f"{at} is by default {json.dumps(schema['default'])}"
    for key, value in schema.get("properties", {}).items():
        yield (path := f"{at}.{key}".lstrip("."))
        yield from keys_of(value, file, path)
    for keyword, step in {"items": "[]", "additionalProperties": ".*", "propertyNames": " keys"}.items():
        if isinstance(schema.get(keyword), dict):
            yield from keys_of(schema[keyword], file, at + step)
    for keyword in ("allOf", "anyOf", "oneOf"):
        for choice in schema.get(keyword, ()):
            yield from keys_of(choice, file, at)


def shape_of(public):
    if dataclasses.is_dataclass(public):
        return [field.name for field in dataclasses.fields(public)]
    if inspect.isclass(public):
        return [base.__name__ for base in public.__mro__]
    return {
        name: {"place": "keyword" if each.kind is each.KEYWORD_ONLY else place, "default": repr(each.default)}
        for place, (name, each) in enumerate(inspect.signature(public).parameters.items())
    }
