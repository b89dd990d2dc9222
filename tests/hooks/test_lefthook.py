"""Reading lefthook's settings. tests/hooks/test_guest.py checks the answers against lefthook itself."""

import pytest

from sessionkit.git.repository import Repository
from sessionkit.hooks.lefthook import key_that_skips_us


@pytest.mark.parametrize(
    ("files", "key"),
    [
        ({"lefthook.yml": "pre-commit: {skip: true}"}, None),
        ({"lefthook.yml": "pre-push: {commands: {theirs: {skip: true}}}"}, None),
        ({"lefthook.yml": "pre-push: {commands: {sessionkit: {skip: [merge]}}}"}, "skip"),
        ({"lefthook.yml": "pre-push: {jobs: [{run: sessionkit hook pre-push, only: [merge]}]}"}, "only"),
        ({"lefthook.toml": "[pre-push]\nexclude = '*.yml'"}, "exclude"),
        ({"lefthook.yml": "extends: [more/*]", "more/a.yml": "pre-push: {skip: true}"}, "skip"),
        ({"lefthook.yml": "extends: [lefthook.yml]"}, None),
        ({"lefthook.yml": "skip: ["}, None),
    ],
)
def test_a_key_that_can_skip_our_push_command_is_found(team, files, key):
    builder = team.found()
    builder.write(files)
    assert key_that_skips_us(Repository(builder.path), "pre-push") == key
