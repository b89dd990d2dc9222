"""A red run is evidence only if a test failed."""

import pytest

from sessionkit.proof.failures import are_alike, cause_in


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ("FAILED tests/test_a.py::test_b - assert 1 == 2\n1 failed in 0.1s", "test"),
        ("___ ERROR collecting tests/test_a.py ___\n1 error in 0.1s", "loading"),
        ("\x1b[31m1 failing\x1b[0m", "test"),
        ("FAIL a.test.js\n  Test suite failed to run", "loading"),
        ("--- FAIL: TestPages (0.00s)", "test"),
        ("FAIL\texample.com/pages [build failed]", "loading"),
        ("thread 'last' panicked at src/lib.rs:4:5", "test"),
        ("error: could not compile `pages`", "loading"),
        ("3 runs, 3 assertions, 1 failures, 0 errors", "test"),
        ("2 problems (2 errors, 0 warnings)", "loading"),
        ("no good", "unknown"),
    ],
)
def test_the_runners_words_say_why_it_was_red(output, cause):
    assert cause_in(output) == cause


def test_outputs_are_alike_whatever_their_numbers():
    assert are_alike("line 3: syntax error", "line 17: syntax error")
    assert not are_alike("line 3: syntax error", "expected 3 pages")
