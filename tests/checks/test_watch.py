"""What a watch takes for a disturbance of the work tree."""

import pytest

from sessionkit.checks.watch import Watch
from sessionkit.git.repository import Repository
from sessionkit.git.work_tree import work_tree_of


@pytest.mark.parametrize(
    ("action", "touched", "added"),
    [
        ("cat src/app.txt", [], []),
        (
            "cp -p src/app.txt ../saved; echo clean > src/app.txt; cp -p ../saved src/app.txt",
            ["src/app.txt"],
            [],
        ),
        ("rm src/app.txt", ["src/app.txt"], []),
        ("git rm -q --cached src/app.txt", ["src/app.txt"], []),
        ("mkdir -p new/deep; touch new/deep/x", [], ["new/deep/x"]),
        (
            "mkdir -p src/__pycache__ .sessionkit/streams; touch src/__pycache__/a .sessionkit/streams/b",
            [],
            [],
        ),
    ],
)
def test_a_write_is_seen_even_if_it_is_undone_but_not_one_to_a_cache_or_a_record(
    team, action, touched, added
):
    builder = team.found()
    repo = Repository(builder.path)
    tree = work_tree_of(repo)
    watch = Watch(tree, repo.state("clock"), tree.head)
    assert watch.look() == ([], [])
    builder.paste(action)
    assert watch.look() == (touched, added)
