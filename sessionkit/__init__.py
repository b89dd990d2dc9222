"""A git-native gate: work is planned, built and validated before it lands.

The names in `__all__` are the whole public interface. Everything else is private.
"""

from importlib import import_module

from sessionkit.version import __version__ as __version__

__all__ = [
    "GateResult",
    "Problem",
    "SessionkitError",
    "StreamSummary",
    "build_frame",
    "read_streams",
    "run_gate",
]

TYPE_CHECKING = False  # Hooks import this package on every commit, so the names load on first use.
if TYPE_CHECKING:
    from sessionkit.api import GateResult, Problem, StreamSummary, build_frame, read_streams, run_gate
    from sessionkit.discipline.errors import SessionkitError
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module("sessionkit.api"), name)
