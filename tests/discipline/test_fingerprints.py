"""When two fingerprints are the same edit."""

import pytest

from sessionkit.discipline.fingerprints import Fingerprint

VALIDATED = Fingerprint("app.py", "100644 A", "100644 B", "P")


@pytest.mark.parametrize(
    ("old", "new", "patch", "is_same"),
    [
        pytest.param("100644 A", "100644 B", "P", True, id="squashed"),
        pytest.param("100644 C", "100644 D", "P", True, id="rebased"),
        pytest.param("100644 A", "100644 E", "P", False, id="moved to other lines"),
        pytest.param("100644 C", "100644 F", "Q", False, id="rebased and edited"),
        pytest.param("100644 C", "100755 D", "P", False, id="rebased and made executable"),
    ],
)
def test_a_validated_edit_survives_only_a_squash_or_a_rebase(old, new, patch, is_same):
    assert VALIDATED.is_same_edit(Fingerprint("app.py", old, new, patch)) == is_same


def test_a_binary_file_has_no_patch_to_match_by():
    validated = Fingerprint("logo.png", "100644 A", "100644 B")
    assert not validated.is_same_edit(Fingerprint("logo.png", "100644 C", "100644 B"))
