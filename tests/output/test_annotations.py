from sessionkit.discipline.facts import Facts
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.problems import Problem
from sessionkit.discipline.verdict import Notice, Verdict
from sessionkit.output.annotations import annotations
from tests.brief.stages import small_fix


def lines(*problems, notices=()):
    return annotations(Verdict(facts=Facts(policy=Policy()), problems=problems, notices=notices)).split("\n")


def test_a_problem_names_its_place_its_rule_and_its_cure():
    problem = Problem(
        "invalid-record", "It is 100% wrong.", "sessionkit check", "Then:", path="a,b:c", line=3
    )
    assert lines(problem) == [
        "::error title=invalid-record,file=a%2Cb%3Ac,line=3::It is 100%25 wrong.%0AThen:%0A  sessionkit check"
    ]


def test_no_text_begins_a_command_of_its_own():
    hostile = "x\n::error::a\r::error::b\r\n%0A\x85\u2028"
    (line,) = lines(Problem("checker-red", hostile, hostile, path=hostile, output=hostile))
    assert line.splitlines() == [line]
    assert "%250A" in line


def test_long_output_leaves_room_for_the_cure():
    (line,) = lines(Problem("checker-red", "Red.", "make test", output="x" * 16000 + "the end"))
    assert len(line) < 4096 and line.endswith("the end%0A  make test")


def test_ten_annotations_hold_every_rule_and_every_problem():
    many = [Problem("uncovered-change", f"file {number}.", "fix") for number in range(30)]
    shown = lines(
        *many, Problem("checker-red", "Red.", "fix"), Problem("late-plan", "Late.", "", level="warning")
    )
    assert [line.split()[0] for line in shown] == ["::error"] * 10 + ["::warning"]
    assert shown[1].startswith("::error title=checker-red")
    assert shown[9].startswith("::error title=22 more errors::")
    assert all(problem.message in "".join(shown) for problem in many)


def test_an_override_is_not_crowded_out_by_skips():
    notices = (*[Notice("skip", "Skipped.")] * 12, Notice("override", "Overridden."))
    assert lines(notices=notices)[0] == "::notice title=override::Overridden."


def test_the_gate_prints_annotations_on_request(team):
    builder = small_fix(team)
    outcome = builder.attempt("gate", "--format", "github")
    assert outcome.status == 1
    assert outcome.out.startswith("::error title=uncovered-change,file=src/app.txt::")
