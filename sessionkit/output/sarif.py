"""Writes a verdict as SARIF 2.1.0, the format that code scanning reads."""

import hashlib
from urllib.parse import quote

from sessionkit.discipline.layout import POLICY_FILES
from sessionkit.discipline.problems import Problem
from sessionkit.discipline.rules import RULES
from sessionkit.discipline.verdict import Verdict
from sessionkit.output.annotations import explained
from sessionkit.output.terminal import visible
from sessionkit.version import __version__


def sarif(verdict: Verdict) -> dict[str, object]:
    """Return the SARIF document, ready for JSON. It has a result for each problem, and the rules of those."""
    rules = list(dict.fromkeys(problem.rule for problem in verdict.problems))
    driver = {"name": "sessionkit", "version": __version__, "rules": [_rule(name) for name in rules]}
    results = [
        _result(problem, rules.index(problem.rule), _file_for(verdict, problem))
        for problem in verdict.problems
    ]
    return {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "results": results}],
    }


def _file_for(verdict: Verdict, problem: Problem) -> str:
    """Return the problem's file, or else its stream's or the policy's: code scanning demands a location."""
    if problem.path:
        return problem.path
    header_files = {stream.name: stream.header.file for stream in verdict.facts.streams}
    return header_files.get(problem.stream or "") or POLICY_FILES[0]


def _rule(name: str) -> dict[str, object]:
    rule = RULES[name]
    return {
        "id": name,
        "shortDescription": {"text": _text(rule.when)},
        "fullDescription": {"text": _text(f"{rule.when} {rule.why}")},
        "help": {"text": _text(rule.cure)},
        "defaultConfiguration": {"level": rule.level},
    }


def _result(problem: Problem, rule_index: int, path: str) -> dict[str, object]:
    place = {
        "artifactLocation": {"uri": quote(path, errors="surrogateescape"), "uriBaseId": "%SRCROOT%"},
        "region": {"startLine": problem.line or 1},
    }
    identity = hashlib.sha256(ascii((problem.rule, path, problem.message)).encode()).hexdigest()
    return {
        "ruleId": problem.rule,
        "ruleIndex": rule_index,
        "level": problem.level,
        "message": {"text": _text(explained(problem))},
        "locations": [{"physicalLocation": place}],
        "partialFingerprints": {"problem/v1": identity, "primaryLocationLineHash": identity},
    }


def _text(text: str) -> str:
    """Return the text escaped for a message, in which `[text](target)` is a link and `{0}` a placeholder."""
    return visible(text).replace("](", "] (").replace("{", "{{").replace("}", "}}")
