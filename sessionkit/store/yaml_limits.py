"""This module holds the limits on a YAML file, and what every stage of reading one uses to report a fault.

It loads no parser, so a file that is too large can be refused without one.
"""

MAX_BYTES = 1024 * 1024
MAX_DEPTH = 32
MAX_NODES = 100_000
MAX_FAULTS = 200  # Reading stops once a file has more faults than this.

# A fault is a line, counted from 1, and a message that says what is wrong there and how to cure it.
Fault = tuple[int, str]

TOO_LARGE: Fault = (1, "The file is larger than the limit of 1 MiB. Shorten it, or link to the long part.")
MAY_BE_MORE = "There may be more errors than these. Correct them first."
QUOTE_IT = "Put the whole value in quotes."

_LONGEST_EXCERPT = 60


class Unreadable(Exception):
    """A file gives no data until its `faults` are cured."""

    def __init__(self, *faults: Fault) -> None:
        self.faults = list(faults)


def excerpt(text: str) -> str:
    """Return someone's text as a message may quote it: short, with unprintable characters escaped."""
    if len(text) > _LONGEST_EXCERPT:
        text = text[: _LONGEST_EXCERPT - len("...")] + "..."
    return "".join(char if char.isprintable() else ascii(char).strip("'") for char in text)
