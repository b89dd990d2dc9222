from sessionkit.discipline.handoffs import Item
from sessionkit.output.exchanges import exchanges_in
from sessionkit.output.stream_summary import stream_section
from tests.discipline.records import Records, case_of, finding


def test_each_finding_is_listed_with_what_became_of_it():
    records = Records()
    records.claim()
    review = records.validate(*(finding(id=f"F{number}") for number in (1, 2, 3)), finding("accept", "F4"))
    changed, disputed, withdrawn, _ = map(review.reference, review.findings)
    records.validate(says={"withdraws": (withdrawn,)})
    records.resolve(items=(Item(changed, changed="Capped."), Item(disputed, not_changed="It is needed.")))

    exchanges = exchanges_in(records.stream)
    assert [exchange.outcome for exchange in exchanges] == [
        "Changed: Capped.",
        "Not changed: It is needed.",
        "Withdrawn.",
        "",
    ]
    assert [exchange.words.splitlines()[-1] for exchange in exchanges] == [
        "resolver@example.com changed it: Capped.",
        "resolver@example.com did not change it: It is needed.",
        "Withdrawn.",
        "Evidence: Seven attempts with cap=3.",
    ]
    assert "| fix | Withdrawn. |" in stream_section(case_of(records), records.stream)


def test_a_finding_that_a_fan_in_copied_is_listed_once_under_its_finder():
    ann = Records()
    ann.claim()
    bob = ann.fork()
    ann.validate(finding(), by="ann")
    bob.validate(finding(), by="bob")
    ann.merge(bob).fan_in()
    finders = [exchange.finder for exchange in exchanges_in(ann.stream)]
    assert sorted(finders) == ["ann@example.com", "bob@example.com"]
