"""What a temporary checkout borrows of each kind of ignored file, and how."""

from sessionkit.checks.ignored import lend_ignored
from sessionkit.git.checkout import check_out
from sessionkit.git.repository import Repository
from sessionkit.git.work_tree import work_tree_of


def test_each_kind_of_ignored_file_is_copied_linked_or_left_behind(team, monkeypatch):
    monkeypatch.setattr("sessionkit.checks.ignored._MOST_COPIED_BYTES", 100_000)
    builder = team.found(
        files={".gitignore": ".env\nvendor/\nnode_modules/\nmodels/\ntarget/\n__pycache__/\n"}
    )
    large = "x" * 200_000
    small = [".env", "vendor/lib/a", "node_modules/left/a", "__pycache__/a", "helper.py"]
    builder.write({**dict.fromkeys(small, ""), "models/v1/a": large, "target/a": large})
    builder.write({".git/info/exclude": "helper.py\n"})
    (builder.path / "node_modules/app").symlink_to("../src")
    source, checkout = work_tree_of(Repository(builder.path)), team.root / "checkout"
    [copy] = check_out(source, source.head, str(checkout))

    left_behind = lend_ignored(source, copy.tree, source.head, ("models/**", "target/**"))

    def how(path):
        if not (checkout / path).exists():
            return "left behind"
        if (checkout / path).resolve() == builder.path / path:
            return "linked"
        return "hard-linked" if (checkout / path).samefile(builder.path / path) else "copied"

    expected = {
        ".env": "copied",
        "vendor/lib/a": "linked",
        "node_modules/left/a": "hard-linked",
        "models/v1/a": "hard-linked",
        "target/a": "left behind",
        "__pycache__/a": "left behind",
        "helper.py": "left behind",
    }
    assert {path: how(path) for path in expected} == expected
    assert left_behind == ["helper.py", "target"]
    assert (checkout / "node_modules/app").resolve() == checkout / "src"
