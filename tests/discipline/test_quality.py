import shlex

import pytest

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.handoffs import Check, Choice, Finding, Scope
from sessionkit.discipline.ledger import Ending, Note
from sessionkit.discipline.shell_commands import cannot_fail
from tests.discipline.records import SMALL, Records, finding, policy, problems


def thin(*records, **fields):
    return [
        problem for problem in problems(*records, purpose=None, **fields) if problem.rule == "thin-handoff"
    ]


def flaws(*records):
    return [(problem.level, problem.message) for problem in thin(*records)]


def claiming(text):
    records = Records()
    records.claim(text=text)
    return records


@pytest.mark.parametrize(
    "text",
    [
        "Fix the typo",
        "Fix typo",
        "<br>",
        "<input disabled>",
        "Remove the TODO: it was done long ago",
        "README.md",
        'Delete the words "see above" from the manual',
        "Retry on 503, as discussed in #412",
        "Retry on 503, as agreed in docs/adr/0007.md",
        "Show a warning when you see above 90% load",
        "Keep the draft in our chat widget",
        "Log each retry as it happens",
        "誤字を修正",
        "アップロードを最大3回まで再試行する。",
        "Tippfehler behoben",
        "Tippfehlerkorrektur",
        "修复拼写错误",
        "오타 수정",
        "Исправлена опечатка",
        "वर्तनी सुधारी",
    ],
)
def test_a_good_line_draws_nothing(text):
    records = claiming(text)
    records.validate(text=text)
    assert flaws(records) == []


@pytest.mark.parametrize(
    "text", ["TODO", "tbd.", "...", "-", "?", "TODO: what it does", "<what it does>", "xxx"]
)
def test_a_placeholder_is_one_error_however_many_fields_it_fills(text):
    assert flaws(claiming(text)) == [("error", f'summary is a placeholder: "{text}"')]


@pytest.mark.parametrize("text", ["done", "Fixed.", "LGTM", "Looks good to me!", "修正", "erledigt", "👍"])
def test_saying_nothing_is_one_warning(text):
    assert flaws(claiming(text)) == [("warning", f'It says next to nothing: summary is "{text}".')]


@pytest.mark.parametrize(
    "text",
    [
        "Retry, as discussed.",
        "For the cap, see above.",
        "The approach we talked about",
        "Wie besprochen umgesetzt",
    ],
)
def test_a_reference_to_a_conversation(text):
    [(level, message)] = flaws(claiming(text))
    assert (level, message.endswith("the reader has only this handoff.")) == ("warning", True)


def test_one_word_may_be_the_whole_truth_but_not_in_every_field():
    short, empty = Records(), Records()
    short.plan(
        says={"scope": Scope(("Retrying on timeouts",), ("Windows",), ("src",)), "deferred": ("None",)}
    )
    empty.plan(says={"scope": Scope(("stuff",), ("rest",), ("src",)), "assumptions": ("works",)})
    assert flaws(short) == []
    assert flaws(empty) == [
        (
            "warning",
            'It says next to nothing: assumptions is "works", scope.in is "stuff", scope.out is "rest".',
        )
    ]


def test_the_templates_marks_are_found_in_paths_and_commands():
    records = Records()
    scope = Scope(("Retrying on timeouts",), (), ("TODO: paths", "**", "todo"))
    records.plan((Check("todo", run="TODO: a command"), Check("b", run="[ -e x ]")), says={"scope": scope})
    assert [message.split()[0] for _, message in flaws(records)] == ["scope.paths", "done_when.run"]


def test_a_colon_is_a_command_that_cannot_fail_and_no_placeholder():
    records = Records()
    records.plan((Check("retries", run=": "),))
    assert flaws(records) == [("warning", 'The check retries cannot fail: ":"')]


@pytest.mark.parametrize(
    "command",
    [
        *("true", "/bin/true", ":", "exit 0", "echo ok", "# later", "true # pytest", "echo a && echo b"),
        *("pytest || true", "pytest||:", "pytest || exit 0", "cd x && pytest || echo 'failed; see log'"),
        *("pytest; true", "pytest\necho done\n", "pytest 2>&1 | tee log", "pytest | tail -n 5"),
        "pytest \\\n  || true",
    ],
)
def test_commands_that_cannot_fail(command):
    assert cannot_fail(command)


@pytest.mark.parametrize(
    "command",
    [
        *("pytest", "false", "! true", "truer", "pytest && echo ok", "echo a | grep -q b", "cat out.txt"),
        *(
            "rm x || true; pytest",
            "rm x || true && pytest",
            "(rm x || true) && pytest",
            "pytest &&\n echo ok",
        ),
        *(
            "grep -q '|| true' ci.sh",
            'sh -ec "pytest; true"',
            "set -e; pytest; echo ok",
            "pytest || exit 1; true",
        ),
        *("set -o pipefail; pytest | tee log", "pytest || { echo no; false; }", "python - <<E\nx\ntrue\nE"),
        "find . -exec grep x {} \\; -true",
    ],
)
def test_commands_that_can(command):
    assert not cannot_fail(command)


def planned_after(kind, note, **says):
    records = Records()
    session = records.open("planning", skips=("exploration",), reason="The cause is known.")
    records.note(session, kind, note)
    records.plan(session=session, says=says)
    return records


@pytest.mark.parametrize(
    ("note", "reworded"),
    [
        ("A queue with a message broker", "Queueing, which needs a broker"),
        ("Eine Warteschlange mit Broker", "Warteschlangen"),
        ("メッセージキューを使う", "メッセージキューの導入"),
    ],
)
def test_a_rejected_option_must_be_passed_on_in_any_words(note, reworded):
    assert flaws(planned_after("rejected", note)) == [
        ("warning", f'The ledger has a rejected option that is left out: "{note}"')
    ]
    assert flaws(planned_after("rejected", note, rejected=(Choice(reworded, "It costs too much."),))) == []


@pytest.mark.parametrize("kind", ["question", "assumption"])
def test_what_is_still_open_must_be_passed_on(kind):
    note = "Is a repeated PUT billed twice?"
    assert len(thin(planned_after(kind, note))) == 1
    assert flaws(planned_after(kind, note, tentative=("Billing for a repeated PUT is unknown.",))) == []
    assert flaws(planned_after("note", note)) == []


def test_a_question_that_was_settled_or_corrected_is_not_open():
    records = Records()
    session = records.open("execution", **SMALL)
    records.note(session, "question", "Is a repeated PUT billed twice?")
    records.note(session, "decision", "A repeated PUT is billed once.")
    wrong = records.note(session, "assumption", "Clocks agree across regions.")
    records.note(session, "correction", "That was another project.", corrects=wrong.id)
    records.claim(session=session)
    assert flaws(records) == []


def test_notes_of_an_earlier_sitting_and_asides_count_and_other_peoples_do_not():
    records = Records()
    first = records.open("execution", **SMALL)
    records.note(first, "rejected", "A message broker")
    records.log(Ending(), first)
    records.log(Note(kind="rejected", text="Exponential jitter"), by="builder")
    records.log(Note(kind="rejected", text="Polling hourly"), by="bystander")
    records.claim()
    assert [message.split('"')[1] for _, message in flaws(records)] == [
        "A message broker",
        "Exponential jitter",
    ]


def test_evidence_that_repeats_the_finding():
    records = claiming("Fix the typo")
    records.validate(
        finding(),
        Finding("The cap is ignored.", "the cap is ignored", "fix", "F2"),
        Finding("retry.py:42 never sleeps between two attempts", "retry.py:42", "fix", "F3"),
    )
    assert [message.split()[3] for _, message in flaws(records)] == ["F2"]


def test_claims_that_copy_the_plan():
    records = Records()
    plan = records.plan()
    records.claim(text=plan.summary)
    assert [message[:30] for _, message in flaws(records)] == ["The claims only copy the plan."]
    records.claim(says={"summary": plan.summary})
    assert flaws(records) == []


def test_a_handoff_copied_from_another_stream_unless_it_is_one_line_or_that_was_dropped():
    first, second = Records("first"), Records("second")
    for records in (first, second):
        records.claim(says={"does": ("Retries on 503",), "scope": "The upload client"})
        records.validate(text="Read the diff and ran the whole suite on Linux")
    assert [problem.message for problem in thin(second, landed=(first.stream,))] == [
        "It copies the claims of first."
    ]
    first.drop()
    assert thin(second, followed=(first.stream,)) == []


def test_a_replaced_handoff_is_not_held_against_anyone():
    records = claiming("TODO")
    assert str(thin(records)[0].fix).startswith("sessionkit claim")
    records.claim()
    records.validate(text="TODO", lens="security")
    assert str(thin(records)[0].fix) == 'sessionkit accept "what you examined" --lens security'
    records.validate()
    assert len(thin(records)) == 1
    records.validate(lens="security")
    assert thin(records) == []


def test_the_policy_can_raise_warnings_to_errors():
    [problem] = thin(claiming("done"), policy=policy(rules=(("thin-handoff", "error"),)))
    assert problem.level == "error"


@pytest.mark.parametrize(
    ("command", "fix"),
    [
        (
            "sessionkit claim TODO --with a@example.com",
            "sessionkit claim 'what you changed and why' --with a@example.com",
        ),
        ("sessionkit handoff --file -", "sessionkit handoff --file -"),
    ],
)
def test_a_draft_that_is_refused_is_cured_by_its_own_command(command, fix):
    records = Records().writing()
    records.claim(text="TODO")
    [problem] = thin(records, command=Cure("", *shlex.split(command)))
    assert (str(problem.fix), problem.path) == (fix, None)


def test_a_draft_that_is_sealed_despite_a_warning_is_cured_by_replacing_it():
    records = Records().writing()
    records.plan((Check("a", run="true"),))
    assert str(thin(records, command=Cure("sessionkit handoff"))[0].fix).startswith(
        "sessionkit back planning"
    )
