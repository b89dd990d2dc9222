import json

from sessionkit.discipline.facts import Facts
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.problems import Problem
from sessionkit.discipline.verdict import Verdict
from sessionkit.output.sarif import sarif


def run_of(*problems):
    document = sarif(Verdict(facts=Facts(policy=Policy()), problems=problems))
    return json.loads(json.dumps(document, ensure_ascii=False).encode())["runs"][0]


def test_each_result_points_at_its_rule_and_has_a_place():
    run = run_of(
        Problem("invalid-record", "Bad.", "fix", path="a b/#\udcff.yaml", line=4),
        Problem("late-plan", "Late.", "fix", level="warning"),
        Problem("invalid-record", "Worse.", "fix", path="c.yaml"),
    )
    places = [result["locations"][0]["physicalLocation"] for result in run["results"]]
    assert [(place["artifactLocation"]["uri"], place["region"]["startLine"]) for place in places] == [
        ("a%20b/%23%FF.yaml", 4),
        (".sessionkit/policy.yaml", 1),
        ("c.yaml", 1),
    ]
    rules = run["tool"]["driver"]["rules"]
    assert [(rules[result["ruleIndex"]]["id"], result["level"]) for result in run["results"]] == [
        ("invalid-record", "error"),
        ("late-plan", "warning"),
        ("invalid-record", "error"),
    ]
    assert len({result["partialFingerprints"]["problem/v1"] for result in run["results"]}) == 3


def test_text_becomes_neither_a_link_nor_a_placeholder():
    (result,) = run_of(Problem("checker-red", "[a](b) {0}", ""))["results"]
    assert result["message"] == {"text": "[a] (b) {{0}}"}


def test_the_gate_prints_sarif_on_request(team):
    builder = team.found().branch("fix")
    assert builder.run("gate", "--format", "sarif").json["runs"][0]["results"] == []
    builder.edit("line 1", "retry")
    document = builder.attempt("gate", "--format", "sarif").json
    assert set(document) == {"$schema", "version", "runs"}
    assert [result["ruleId"] for result in document["runs"][0]["results"]] == ["uncovered-change"]
