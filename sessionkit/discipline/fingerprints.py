"""What one path looked like before and after a change."""

from msgspec import Struct

# A version of a path is "<file mode> <object id>", or this where the path does not exist.
ABSENT = "absent"


class Fingerprint(Struct, frozen=True):
    """`patch` is the digest of the edit without line numbers. Only an edit to a text file has one."""

    path: str
    old: str
    new: str
    patch: str | None = None
    lines: int = 0

    def is_same_edit(self, other: "Fingerprint") -> bool:
        if (file_mode(self.old), file_mode(self.new)) != (file_mode(other.old), file_mode(other.new)):
            return False
        if self.old == other.old:
            return self.new == other.new
        return self.patch is not None and self.patch == other.patch


def file_mode(version: str) -> str:
    return version.partition(" ")[0]


def object_id(version: str) -> str:
    return version.partition(" ")[2]


def is_regular_file(version: str) -> bool:
    return version.startswith("100")
