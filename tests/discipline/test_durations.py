import pytest

from sessionkit.discipline.durations import as_typed, seconds_in


@pytest.mark.parametrize(
    ("typed", "seconds"),
    [("90", 90), ("45s", 45), (" 1.5 Min ", 90), ("2 hours", 7200), ("1d", 86_400), ("0m", 0)],
)
def test_a_time_is_read_as_people_type_it(typed, seconds):
    assert seconds_in(typed) == seconds


@pytest.mark.parametrize("typed", ["", "soon", "500ms", "3 months", "-1s", "1h30m", "1000000s"])
def test_anything_else_is_no_time(typed):
    assert seconds_in(typed) is None


@pytest.mark.parametrize("typed", ["0.5s", "90s", "40m", "2h"])
def test_a_time_is_written_as_it_would_be_typed(typed):
    assert as_typed(seconds_in(typed)) == typed
