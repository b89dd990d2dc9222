from sessionkit.output.diagram import diagram
from tests.discipline.records import POLICY, Records, finding


def test_a_stream_is_drawn_with_its_next_mode_and_no_text_ends_its_label():
    records = Records()
    records.claim(by="b")
    records.validate(finding(), finding("accept", "F2"), by="v", lens='"] <b>')
    assert diagram(POLICY, records.stream).split("\n  ") == [
        "flowchart LR",
        's0["execution<br>b#64;example#46;com<br>claims"]',
        's1["validation (#34;#93; #60;b#62;)<br>v#64;example#46;com<br>1 accept, 1 fix"]',
        "s0 --> s1",
        'now(["next#58; resolution"])',
        "s1 -.-> now",
    ]
