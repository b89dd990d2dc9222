"""Frozen dataclasses that are quick to define.

`dataclass` compiles six methods for each class, and for all of ours that is a quarter of a command's time.
These are dataclasses too, for `fields`, `replace` and `asdict`, with methods that are compiled already.
"""

from collections.abc import Callable
from dataclasses import MISSING, FrozenInstanceError, dataclass, field, fields
from functools import partial
from operator import attrgetter
from typing import Any, TypeVar, dataclass_transform, overload

T = TypeVar("T")


@overload
def frozen(cls: type[T], /) -> type[T]: ...
@overload
def frozen(*, kw_only: bool = False, eq: bool = True) -> Callable[[type[T]], type[T]]: ...
@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(cls: Any = None, /, *, kw_only: bool = False, eq: bool = True) -> Any:
    """Stands for `dataclass(frozen=True)`."""
    if cls is None:
        return partial(frozen, kw_only=kw_only, eq=eq)
    cls.__doc__ = cls.__doc__ or cls.__name__  # Or `dataclass` would work one out, slowly.
    dataclass(cls, init=False, repr=False, eq=False, kw_only=kw_only)
    cls.__init__, cls.__repr__ = _initialiser(cls), _shown
    cls.__setattr__ = cls.__delattr__ = _refuse
    if eq:
        key = attrgetter("__class__", *(each.name for each in fields(cls) if each.compare))
        cls.__eq__ = lambda self, other: key(self) == key(other) if type(other) is cls else NotImplemented
        cls.__hash__ = lambda self: hash(key(self))
    return cls


def _initialiser(cls: Any) -> Callable[..., None]:
    """A field that is not given is read from the class, where `dataclass` leaves its default."""
    known = {each.name for each in fields(cls)}
    needed = {each.name for each in fields(cls) if each.default is MISSING}
    in_order = [each.name for each in fields(cls) if not each.kw_only]
    factories = {each.name: each.default_factory for each in fields(cls) if callable(each.default_factory)}

    def initialise(self: object, /, *values: object, **named: object) -> None:
        expected = len(values) + len(named)
        if values:
            named.update(zip(in_order, values, strict=False))
        if len(named) != expected:
            raise TypeError(f"{cls.__name__} was given too many values, or one twice")
        for name, make in factories.items():
            if name not in named:
                named[name] = make()
        if not needed <= named.keys() <= known:
            raise TypeError(
                f"{cls.__name__} lacks, or has no use for, {needed - {*named} | {*named} - known}"
            )
        vars(self).update(named)

    return initialise


def _shown(self: Any) -> str:
    values = ", ".join(f"{each.name}={getattr(self, each.name)!r}" for each in fields(self))
    return f"{type(self).__qualname__}({values})"


def _refuse(self: object, name: str, *value: object) -> None:
    raise FrozenInstanceError(f"cannot change field {name!r}")
