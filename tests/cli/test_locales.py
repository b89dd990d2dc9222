"""A locale that is not UTF-8 changes what the terminal shows, and nothing that is stored or judged."""

import os
import shutil
import subprocess

import pytest

from tests.team import PLAN, Team

pytestmark = pytest.mark.skipif(not shutil.which("localedef"), reason="needs localedef")


@pytest.fixture(params=["ascii", "latin-1"])
def locale(request):
    if request.param == "ascii":
        return {"LC_ALL": "C", "PYTHONUTF8": "0"}
    return request.getfixturevalue("latin_1")


@pytest.fixture(scope="module")
def latin_1(tmp_path_factory):
    folder = tmp_path_factory.mktemp("locales")
    subprocess.run(["localedef", "-i", "de_DE", "-f", "ISO-8859-1", folder / "old"], capture_output=True)
    if not (folder / "old/LC_CTYPE").exists():
        pytest.skip("needs the sources of the locales")
    return {"LOCPATH": str(folder), "LC_ALL": "old", "PYTHONUTF8": "0"}


@pytest.mark.slow
def test_files_keep_their_names_and_pins_still_hold(tmp_path, locale):
    (tmp_path / "Büro").mkdir()
    builder = Team(tmp_path / "Büro").found(files={"Größe.txt": "1\n"}).branch("work").acting_as(**locale)
    draft = PLAN.replace("src/app.txt}", "src/app.txt, pins: [Größe.txt]}").replace("src/**", "'**'")
    before = set(tmp_path.iterdir())

    assert builder.shell("sessionkit start planning --title Retry --reason 'The cause is known.'").status == 0
    assert builder.shell("sessionkit handoff --file -", draft).status == 0
    assert builder.git("diff", "--name-only", "main", "HEAD", "--", ":!.sessionkit") == ""
    assert set(tmp_path.iterdir()) == before
    assert builder.shell("sessionkit gate --for push --format json").errors == set()

    builder.write({"Größe.txt": "2\n"})
    builder.git("commit", "-q", "-m", "Change the pinned file", "Größe.txt")
    assert "contract-changed" in builder.shell("sessionkit gate --for push --format json").errors


def test_text_that_the_terminal_cannot_show_is_spelled_out(team):
    builder = team.found().acting_as(LC_ALL="C", PYTHONUTF8="0")
    builder.write({".sessionkit/policy.yaml": "format: 2\nGröße: 1\n"})

    outcome = builder.shell("sessionkit check")
    assert outcome.status == 1 and "Gr\\xf6\\xdfe" in outcome.text


@pytest.mark.slow
def test_text_is_read_and_shown_in_the_terminals_encoding(team, latin_1):
    builder = team.found().branch("work").acting_as(**latin_1)
    typed = os.fsdecode("Größe".encode("latin-1"))

    assert f'"{typed}"' in builder.shell(["sessionkit", "start", "--title", typed]).out
    assert "title: Größe" in builder.records()[0].read_text("utf-8")
