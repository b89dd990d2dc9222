"""How much a record may hold, and how its reader says no."""

MAX_BYTES = 1024 * 1024
MAX_DEPTH = 32
MAX_NODES = 100_000
MAX_FAULTS = 200
MAY_BE_MORE = "There may be more errors than these. Correct them first."
TYPED_BYTES = 32 * 1024  # No person types more, so less effort goes into explaining a larger file.

# A line, counted from 1, and what is wrong there.
Fault = tuple[int, str]

TOO_LARGE: Fault = (1, "The file is larger than the limit of 1 MiB. Shorten it, or link to the long part.")


class Unreadable(Exception):
    """Nothing more can be learned from the file until these faults are cured."""

    def __init__(self, *faults: Fault) -> None:
        self.faults = list(faults)
