"""A fingerprint records what one path looked like before and after a change.

Claims hold a fingerprint for each path, and a validation is good for those edits only. Say that a validated
edit took `app.py` from version A to version B, and that its patch has the digest P:

    the change has now     as after                         the same edit?
    A -> B                 a squash, or nothing at all      yes: the versions are equal
    C -> D, patch P        a rebase over other edits        yes: the patches are equal
    A -> E, patch P        moving the edit to other lines   no: from A, only B will do
    C -> F, patch Q        a rebase and a further edit      no
"""

from collections.abc import Iterable

from msgspec import Struct

# A version of a path is "<file mode> <object id>", or this where the path does not exist.
ABSENT = "absent"
_REGULAR_FILE_MODES = "100"  # Git's modes 100644 and 100755 begin so, and no other does.


class Fingerprint(Struct, frozen=True):
    """This is one path's edit, from the version `old` to the version `new`."""

    path: str
    old: str
    new: str
    patch: str | None = None  # The digest of the edit without line numbers. Only a text file's edit has one.
    lines: int = 0  # The size of the edit.

    def is_same_edit(self, other: "Fingerprint") -> bool:
        """Return whether both make the same edit, perhaps to different versions. Paths are not compared."""
        if (file_mode(self.old), file_mode(self.new)) != (file_mode(other.old), file_mode(other.new)):
            return False
        if self.old == other.old:
            return self.new == other.new
        return self.patch is not None and self.patch == other.patch


def paths_that_differ(old_edits: Iterable[Fingerprint], new_edits: Iterable[Fingerprint]) -> set[str]:
    """Return the paths that only one of two changes edits, or that they edit in different ways."""
    old = {edit.path: edit for edit in old_edits}
    new = {edit.path: edit for edit in new_edits}
    same = {path for path in old.keys() & new.keys() if old[path].is_same_edit(new[path])}
    return (old.keys() | new.keys()) - same


def file_mode(version: str) -> str:
    """Return a version's mode, such as `100644`. For `ABSENT` it is `ABSENT`."""
    return version.partition(" ")[0]


def object_id(version: str) -> str:
    """Return the id of a version's git object. For `ABSENT` it is empty."""
    return version.partition(" ")[2]


def is_regular_file(version: str) -> bool:
    """Return whether the version is a file, and not absent, a symbolic link or a submodule."""
    return version.startswith(_REGULAR_FILE_MODES)
