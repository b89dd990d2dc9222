"""This module defines one line of what `doctor` says."""

from typing import Literal

from msgspec import Struct

from sessionkit.discipline.cures import Cure


class Diagnosis(Struct, frozen=True):
    """The state of one part of the installation."""

    name: str  # The part, such as "pre-push" or "policy".
    level: Literal["ok", "warning", "error"]
    message: str
    fix: Cure | None = None  # None only if the level is "ok".
