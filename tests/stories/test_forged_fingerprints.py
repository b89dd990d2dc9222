"""A builder writes claims whose digest and blob ids describe different edits."""

import pytest
from msgspec.structs import replace

from sessionkit.work.workspace import Workspace
from tests.stories.starts import edited
from tests.team import APP, POLICY

MOVED = APP.replace("line 35\n", "moved on\n")
HIDDEN = MOVED.replace("line 5\n", "a back door\n")


def claim_forging(builder, monkeypatch, **forged):
    honest = Workspace.edits
    with monkeypatch.context() as patch:
        patch.setattr(
            Workspace, "edits", lambda *args: tuple(replace(each, **forged) for each in honest(*args))
        )
        builder.run("claim", "The fifth line is spelled out.")


def version(builder, text):
    return "100644 " + builder.shell(["git", "hash-object", "--stdin"], stdin=text).out.strip()


def test_the_validator_is_not_shown_one_edit_and_asked_to_approve_another(team, monkeypatch):
    builder = edited(team)
    claim_forging(builder, monkeypatch, patch="0" * 64)

    assert builder.acting_as("reviewer").refused("accept", "Read the line.").errors == {"stale-validation"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "errors"), [(HIDDEN, {"stale-validation"}), (MOVED.replace("line 5\n", "five\n"), set())]
)
def test_with_signatures_blob_ids_alone_do_not_pass(team, monkeypatch, text, errors):
    builder = team.found(POLICY + "signatures: {require: [overrides]}\n").branch("work")
    builder.edit("line 5", "five")
    claim_forging(builder, monkeypatch, old=version(builder, MOVED), new=version(builder, text))
    builder.acting_as("reviewer").run("accept", "Read the line.")
    other = team.clone("other")
    other.commit({"src/app.txt": MOVED})
    other.push()

    builder.git("pull", "-q", "--no-rebase", "--no-edit", "origin", "main")
    builder.write({"src/app.txt": text})
    builder.git("commit", "-qa", "--allow-empty", "-m", "Swap the edit")
    assert builder.gate().errors == errors
