from sessionkit.brief.spend import spend_data, spend_of, spend_text
from sessionkit.discipline.ledger import Receipt, Tokens
from tests.discipline.records import Records


def receipt(model, output):
    tokens = Tokens(input=1000, output=output, cache_read=0, cache_write="unknown")
    return Receipt(agent_type="helper", model=model, tokens=tokens)


def test_totals_keep_what_is_unknown_apart_from_zero():
    first, second = Records("first"), Records("second")
    session = first.open("exploration")
    first.log(receipt("haiku", 5), session)
    first.log(receipt("odd\x1b", "unknown"), session)
    second.log(receipt("haiku", 7), by="builder")
    spend = spend_of([first.stream, second.stream])

    assert spend_text(spend).splitlines() == [
        "               receipts  input   output  cache read  cache write",
        "By stream",
        "  first               2  2,000       5+           0      unknown",
        "  second              1  1,000        7           0      unknown",
        "By mode",
        "  exploration         2  2,000       5+           0      unknown",
        "  none                1  1,000        7           0      unknown",
        "By model",
        "  haiku               2  2,000       12           0      unknown",
        "  odd\\x1b             1  1,000  unknown           0      unknown",
        "Total                 3  3,000      12+           0      unknown",
        "",
        "A + marks a sum that leaves out receipts whose count is unknown.",
    ]
    assert spend_data(spend)["spend"]["total"] == {
        "receipts": 3,
        "tokens": {"input": 3000, "output": 12, "cache_read": 0, "cache_write": "unknown"},
        "unknown": {"input": 0, "output": 1, "cache_read": 0, "cache_write": 3},
    }


def test_no_receipts_is_said_in_words():
    assert spend_text(spend_of([Records().stream])).startswith("No subagent has left a receipt.")
