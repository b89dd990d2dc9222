import pytest

from sessionkit.audit.statistics import Share, Spread


@pytest.mark.parametrize(
    ("count", "of", "interval"), [(5, 10, (0.2366, 0.7634)), (0, 20, (0, 0.1611)), (20, 20, (0.8389, 1))]
)
def test_the_interval_is_wilsons(count, of, interval):
    assert Share(count, of).interval == pytest.approx(interval, abs=1e-4)


@pytest.mark.parametrize(
    ("one", "other", "difference"),
    [
        (Share(19, 19), Share(0, 500), "too-few"),
        (Share(0, 500), Share(19, 19), "too-few"),
        (Share(0, 0), Share(0, 0), "too-few"),
        (Share(20, 20), Share(0, 500), "higher"),
        (Share(2, 40), Share(20, 40), "lower"),
        (Share(8, 20), Share(4, 20), "unclear"),
    ],
)
def test_a_difference_needs_enough_streams_and_intervals_that_do_not_meet(one, other, difference):
    assert one.compared_with(other) == difference


def test_a_tail_is_given_only_of_ten_or_more():
    nine, ten = Spread(tuple(range(1, 10))), Spread(tuple(range(1, 11)))

    assert (nine.median, nine.p90, nine.longest) == (5, None, 9)
    assert (ten.median, ten.p90, ten.longest) == (5.5, 9, 10)
    assert Spread(()).median is None
