from dataclasses import FrozenInstanceError, asdict, dataclass, field, replace
from functools import partial
from itertools import product

import pytest

from sessionkit.discipline.frozen import frozen


def family(decorate):
    @decorate(kw_only=True)
    class Base:
        remark: str = field(default="", compare=False)

    @decorate()
    class Point(Base):
        x: int
        y: int = 0

    @decorate()
    class Twin(Point):
        pass

    @decorate()
    class Bag:
        items: list = field(default_factory=list)

    return Point, Twin, Bag


@pytest.fixture(params=[frozen, partial(dataclass, frozen=True)], ids=["ours", "standard"])
def classes(request):
    """Each test also runs on the standard library's, so that the two cannot differ."""
    return family(request.param)


def test_values_come_by_place_by_name_or_by_default(classes):
    point, _, bag = classes

    assert asdict(point(1, remark="r")) == {"remark": "r", "x": 1, "y": 0}
    assert asdict(replace(point(1, 2), x=3)) == {"remark": "", "x": 3, "y": 2}
    assert repr(point(y=2, x=1)).endswith("Point(remark='', x=1, y=2)")
    assert bag([1]).items == [1] and bag().items == [] and bag().items is not bag().items


@pytest.mark.parametrize(
    ("values", "named"), [((), {}), ((), {"y": 1}), ((1, 2, 3), {}), ((1,), {"x": 1}), ((1,), {"z": 1})]
)
def test_a_wrong_call_is_refused(classes, values, named):
    with pytest.raises(TypeError):
        classes[0](*values, **named)


def test_sameness_goes_by_class_and_compared_fields(classes):
    point, twin, _ = classes
    memoised = point(1, 0, remark="r")
    vars(memoised)["worked_out"] = 5
    groups = [[point(1), memoised], [point(1, 2)], [twin(1)], [(1, 0)]]

    for one, other in product(groups, repeat=2):
        assert all((a == b) is (one is other) for a, b in product(one, other))
    assert hash(point(1)) == hash(memoised)


def test_nothing_can_be_changed(classes):
    point = classes[0](1)

    with pytest.raises(FrozenInstanceError):
        point.y = 2
    with pytest.raises(FrozenInstanceError):
        del point.x
    assert (point.x, point.y) == (1, 0)
