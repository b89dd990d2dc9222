"""Reading constraints, procedures and the personal profile."""

import subprocess

import pytest

from sessionkit.git.repository import Repository
from sessionkit.store.guidance import guidance_in_work_tree, guidance_problems, guidance_schema

CONSTRAINTS = """\
format: 1
constraints:
  - text: Never log a token.
  - text: Every migration can be rolled back.
    why: We deploy on Fridays.
    paths: ./db/**
    modes: Execution
"""
PROCEDURE = """\
format: 1
title: Add a migration
paths: [db/**]
needs: psql
steps:
  - text: Read the last one.
  - {text: Make the file., run: alembic revision}
"""


@pytest.fixture
def home(tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    (tmp_path / ".sessionkit/procedures").mkdir(parents=True)
    return tmp_path / ".sessionkit"


def read(home):
    return guidance_in_work_tree(Repository(home))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("constraints.yaml", CONSTRAINTS.encode()),
        ("constraints.yml", CONSTRAINTS.replace("\n", "\r\n").encode("utf-8-sig")),
        ("constraints.yaml", CONSTRAINTS.encode("utf-16")),
    ],
)
def test_a_constraint_reads_the_same_however_it_was_saved(home, name, content):
    (home / name).write_bytes(content)
    assert [(rule.text, rule.why, rule.paths, rule.modes) for rule in read(home).constraints] == [
        ("Never log a token.", None, (), ()),
        ("Every migration can be rolled back.", "We deploy on Fridays.", ("db/**",), ("execution",)),
    ]


def test_an_invalid_file_is_reported_by_line_and_hides_no_other(home):
    (home / "constraints.yaml").write_text(CONSTRAINTS.replace("modes:", "mode:"))
    (home / "procedures/migrate.yaml").write_text(PROCEDURE)
    (home / "procedures/README.md").write_text("Not a procedure.")
    [problem] = guidance_problems(Repository(home))
    assert (problem.rule, problem.path, problem.line) == ("invalid-record", ".sessionkit/constraints.yaml", 7)
    assert "modes" in problem.message
    [procedure] = read(home).procedures
    assert (procedure.text, procedure.needs) == ("Add a migration", ("psql",))
    assert [step.run for step in procedure.steps] == [None, "alembic revision"]


@pytest.mark.parametrize("rule", ["Never close issue #12 by hand.", "Logging: never a token."])
def test_a_sentence_that_yaml_would_damage_is_refused(home, rule):
    (home / "constraints.yaml").write_text(f"format: 1\nconstraints:\n  - text: {rule}\n")
    assert read(home).constraints == ()
    assert read(home).problems[0].line == 3
    assert "uote" in read(home).problems[0].message


def test_a_link_is_not_followed(home, tmp_path):
    (tmp_path / "elsewhere.yaml").write_text(CONSTRAINTS)
    (home / "constraints.yaml").symlink_to(tmp_path / "elsewhere.yaml")
    assert read(home).constraints == ()
    assert "symbolic link" in read(home).problems[0].message


def test_the_profile_is_outside_the_repository_and_no_part_of_check(home, tmp_path_factory, monkeypatch):
    settings = tmp_path_factory.mktemp("settings")
    (settings / "sessionkit").mkdir()
    profile = settings / "sessionkit/profile.yaml"
    profile.write_text("format: 1\npreferences:\n  - text: I write the test first.\n")
    assert read(home).preferences == ()
    monkeypatch.setenv("XDG_CONFIG_HOME", str(settings))
    assert [preference.text for preference in read(home).preferences] == ["I write the test first."]
    assert guidance_schema(str(profile)) == "profile"
    profile.write_text("format: 1\npreference: []\n")
    assert read(home).problems
    assert guidance_problems(Repository(home)) == []
