"""Valid files of each kind, and awkward text, for the reader's and the writer's tests."""

from sessionkit.store.documents import read_document

POLICY = """\
format: 1
enforce: warn
protect: [main, release/*]
exempt: [docs/**, "*.md"]
checkers:
  - name: tests
    run: make test
    timeout: 120
    when: [push, merge]
fresh_context:
  validator: person
  rest: 12h
rules:
  late-plan: "off"
"""
PLAN = """\
summary: Retry failed uploads with a capped backoff.
assumptions: [The storage API treats a repeated PUT as the same upload.]
scope:
  in: [Retrying on timeouts and on 503]
  out: [Resuming a partial upload]
  paths: [src/upload/**, tests/**]
deferred: []
invalid_if: [A repeated PUT is billed twice.]
rejected:
  - {what: A retry queue, why: It needs a broker that we do not run.}
done_when:
  - name: retries-are-capped
    run: python -m pytest tests/test_retry.py
    timeout: 120                  # seconds, optional
    pins: [tests/test_retry.py]   # optional: files that the builder may not alter
  - name: log-line-is-readable
    manual: The retry log line names the file and the attempt.   # the validator answers it
"""
CLAIMS = "does: [Retries]\ndoes_not: []\nscope: Uploads\nsummary: Uploads are retried.\n"
# The last line of CLAIMS, line 4, is its summary.
BEFORE_SUMMARY = CLAIMS.rpartition("summary")[0]
SEALED_CLAIMS = f"""\
format: 1
kind: claims
{CLAIMS}sealed:
  stream: retry-k3x9
  session: 7d2m
  by: builder@example.com
  at: 2026-01-02T10:00:00Z
  opening: {"a" * 64}
  changes:
    - {{path: src/app.txt, old: absent, new: 100644 {"b" * 40}, lines: 3}}
"""
# A whole file of format 2, which begins its stream.
SHORT_CLAIMS = f"""\
format: 2
kind: claims
summary: Uploads are retried.
sealed:
  stream: retry-k3x9
  header: {{target: main}}
  session: 7d2m
  by: ann@example.com
  at: 2026-01-02T10:00:00Z
  digest: {"d" * 64}
"""
FINDINGS = """\
summary: One thing to fix in the café's menu 😀.
examined: [The diff]
findings:
  - id: F1
    what: The cap is ignored.
    evidence: Ten retries were logged.
    disposition: fix
    paths: [src/]
"""
LEDGER = """\
format: 1
stream: retry-k3x9
session: 7d2m
mode: planning
lines:
  - {event: open, id: a1b2, at: "2026-01-02T10:00:00Z", by: builder@example.com, fan_in: true}
  - {event: note, id: a1b3, at: "2026-01-02T10:00:01Z", by: builder@example.com, kind: decision, text: Cap it}
  - {event: schedule, id: a1b4, at: "2026-01-02T10:00:02Z", by: builder@example.com, deadline: 2026-02-28}
"""
SAMPLES = [
    ("policy", POLICY),
    ("plan", PLAN),
    ("claims", SEALED_CLAIMS),
    ("findings", FINDINGS),
    ("ledger", LEDGER),
    ("record", SHORT_CLAIMS),
]

_PIECES = [
    *"abZ019 \t\n\r\"'\\#:,-?!&*|>%@`[]{}.=~<_/($+",
    *("no", "Yes", "y", "off", "null", "012", "1.10", "1e3", "0x1F", "0o7", "1_000", "12:30", ".inf", "<<"),
    *(
        "2026-01-02",
        "2026-01-02T10:00:00Z",
        ": ",
        " #",
        "#12",
        "- ",
        "---",
        "...",
        "\n\n",
        "  ",
        "and ",
        "word ",
    ),
    *("\x00", "\x1b[31m", "\x7f", "\x85", "\xa0", "\u2028", "\u2029", "\ufeff", "\uffff", "\u200d", "\u3000"),
    *("é", "e\u0301", "日本", "٣", "😀", "\U0010ffff", "\n<<<<<<< ours\n", "a long run of words " * 8),
]


def awkward_text(random):
    return "".join(random.choices(_PIECES, k=random.choice([1, 1, 2, 3, 5, 9])))


def awkward_value(random, depth=0):
    shape, size = random.random(), random.randrange(4)
    if depth > 2 or shape < 0.6:
        return None if shape < 0.02 else awkward_text(random)
    if shape < 0.8:
        return [awkward_value(random, depth + 1) for _ in range(size)]
    return {awkward_text(random): awkward_value(random, depth + 1) for _ in range(size)}


def read(text, schema):
    return read_document(text.encode() if isinstance(text, str) else text, "draft.yaml", schema)


def data_of(text, schema):
    document = read(text, schema)
    assert document.problems == ()
    return document.data


def faults_of(text, schema):
    document = read(text, schema)
    assert document.data is None
    return [(problem.line, problem.message) for problem in document.problems]
