"""How reviews become rounds of records, with no git and no forge. Each content is one edit to one file."""

from types import SimpleNamespace

import pytest

from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import Findings, Lens
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.stream import Header
from sessionkit.forges.forge import PullRequest, Reply, Review, Thread
from sessionkit.forges.rounds import Rounds
from sessionkit.forges.transcripts import USUAL_SKIP_REASON, transcript_of_a_new_stream

OPENED = "2026-01-01T00:00:00Z"
PULL = PullRequest(
    url="https://example.com/team/app/pull/1",
    number=1,
    title="Retry uploads",
    description="It retries once.",
    author="author",
    is_by_a_bot=False,
    target="main",
    lands_on="main",
    default_branch="main",
    source="team/app",
    is_from_a_fork=False,
    branch="fix",
    head="f" * 40,
    is_open=True,
    opened_at=OPENED,
    updated_at=OPENED,
)


@pytest.fixture(autouse=True)
def no_commits(monkeypatch):
    monkeypatch.setattr("sessionkit.forges.rounds.authors_of", lambda change, edits: ())


def content(letter):
    """Return what `Rounds` reads of a change."""
    edit = Fingerprint(
        "app.py", f"100644:{'0' * 39}1", f"100644:{letter * 40}", patch=f"sha256:{letter * 64}"
    )
    return SimpleNamespace(head=letter * 40, edits=(edit,), commits=[])


A, B, C = map(content, "abc")


def approves(by, change):
    return by, "approve", change, []


def objects(by, change, *replies):
    thread = Thread(
        by, "Cap the retries.", "app.py", 7, "retry()", [Reply("author", text) for text in replies]
    )
    return by, "changes", change, [thread]


def comments(by, change):
    return by, "comment", change, [Thread(by, "A nice name.", "app.py", 3, "upload()")]


def stream_of(*events, now, lenses=()):
    """Return the stream for these reviews, all by writers, of a pull request whose content is `now`."""
    reviews, seen = [], {}
    for number, (by, verdict, change, threads) in enumerate(events, 1):
        at = f"2026-01-01T00:0{number}:00Z"
        reviews.append(Review(id=number, by=by, verdict=verdict, at=at, text="", threads=threads))
        seen[number] = change
    deciding = [review for review in reviews if review.verdict != "comment"]
    last_words = {review.by: review for review in deciding}.values()
    approvals = SimpleNamespace(
        history=SimpleNamespace(
            pull=PULL, change=now, policy=Policy(lenses=lenses), seen_by=lambda review: seen[review.id]
        ),
        submitted=reviews,
        usable=deciding,
        objectors=[review.by for review in last_words if review.verdict == "changes"],
        current=[review for review in last_words if review.verdict == "approve" and seen[review.id] is now],
        seen=SimpleNamespace(is_this_content=lambda review: seen[review.id] is now),
        commands=SimpleNamespace(overrides=[]),
        lenses_given_by=lambda review: [lens.name for lens in lenses],
        is_of_own_work=lambda review: False,
    )
    header = Header(stream="pull-request-1", title=PULL.title, by="@author", at=OPENED)
    transcript = transcript_of_a_new_stream(PULL.url, header, USUAL_SKIP_REASON)
    Rounds(transcript, approvals).add_claims_and_reviews(lambda change: change.edits)
    return transcript.stream


def told(stream):
    """Return the stream's handoffs in a few words each."""
    words = []
    for handoff in stream.handoffs:
        if isinstance(handoff, Findings):
            words.append(f"{handoff.sealed.by} {'objects' if handoff.has_objections else 'approves'}")
        else:
            (edit,) = stream.changes_of(handoff)
            words.append(f"{handoff.kind} of {edit.new[-1].upper()}")
    return words


STORIES = {
    "nobody has looked": ([], A, ["claims of A"]),
    "an approval": ([approves("ann", A)], A, ["claims of A", "@ann approves"]),
    "an objection waits for an answer": ([objects("ann", A)], A, ["claims of A", "@ann objects"]),
    "a push answers it": ([objects("ann", A)], B, ["claims of A", "@ann objects", "remediation of B"]),
    "so does a reply": (
        [objects("ann", A, "The caller caps them.")],
        A,
        ["claims of A", "@ann objects", "remediation of A"],
    ),
    "the answer is approved": (
        [objects("ann", A), approves("ann", B)],
        B,
        ["claims of A", "@ann objects", "remediation of B", "@ann approves"],
    ),
    "the objector relents": (
        [objects("ann", A), approves("ann", A)],
        A,
        ["claims of A", "@ann objects", "remediation of A", "@ann approves"],
    ),
    "another's approval does not get past an objection": (
        [objects("ann", A), approves("bob", A)],
        A,
        ["claims of A", "@ann objects"],
    ),
    "a push after an approval adds nothing, so the approval is stale": (
        [approves("ann", A)],
        B,
        ["claims of A", "@ann approves"],
    ),
    "each approved content is claimed": (
        [approves("ann", A), approves("bob", C)],
        C,
        ["claims of A", "@ann approves", "claims of C", "@bob approves"],
    ),
    "the content that was objected to comes back": (
        [objects("ann", A), approves("ann", B), approves("bob", A)],
        A,
        ["claims of A", "@ann objects", "remediation of B", "@ann approves", "claims of A", "@bob approves"],
    ),
}


@pytest.mark.parametrize("story", STORIES)
def test_reviews_become_handoffs(story):
    events, now, expected = STORIES[story]
    stream = stream_of(*events, now=now)
    assert told(stream) == expected
    assert position(stream).is_finished == expected[-1].endswith("approves")


def test_objections_to_one_content_share_a_handoff():
    _, findings = stream_of(objects("ann", A), objects("bob", A), now=A).handoffs
    assert [(finding.id, finding.by, finding.at) for finding in findings.findings] == [
        ("F1", None, "app.py:7"),
        ("F2", "@bob", "app.py:7"),
    ]


@pytest.mark.parametrize(
    ("replies", "now", "changed", "not_changed"),
    [
        (["It has a cap."], A, None, "It has a cap."),
        ([], B, "Pushed a change.", None),
        (["Capped."], B, "Capped.", None),
    ],
)
def test_a_reply_or_a_push_is_the_answer_to_a_finding(replies, now, changed, not_changed):
    _, findings, remediation = stream_of(objects("ann", A, *replies), now=now).handoffs
    (item,) = remediation.items
    assert (item.changed, item.not_changed) == (changed, not_changed)
    assert item.finding == f"{findings.sealed.session}/F1"


def test_a_mere_comment_is_kept_with_the_last_review_and_blocks_nothing():
    stream = stream_of(comments("bob", A), approves("ann", A), now=A)
    assert told(stream) == ["claims of A", "@ann approves"]
    assert [finding.by for finding in stream.handoffs[-1].findings] == ["@bob"]


def test_an_approval_is_one_handoff_for_each_lens_that_it_gives():
    stream = stream_of(approves("ann", A), now=A, lenses=(Lens("security"), Lens("docs")))
    assert [stream.session_of(review).lens for review in stream.handoffs_of(Findings)] == ["security", "docs"]


def test_the_same_reviews_give_the_same_records():
    first, second = (stream_of(objects("ann", A), approves("ann", B), now=B) for _ in range(2))
    assert first.digests == second.digests
