import pytest

from sessionkit.discipline.runners import RUNNERS, runner_of
from sessionkit.discipline.weakenings import weakenings_in

# A file, one test with its name and its values left open, and the same test skipped.
LANGUAGES = [
    ("test_a.py", "def test_NAME():\n    assert pages(VALUES)\n", "@pytest.mark.skip\n"),
    (
        "test_a.py",
        "class T(TestCase):\n    def test_NAME(self):\n        self.assertTrue(pages(VALUES))\n",
        "@unittest.skip\n",
    ),
    (
        "a.test.ts",
        "it('NAME', () => {\n  expect(pages(VALUES)).toBe(true);\n});\n",
        "describe.skip('all', () => {\n",
    ),
    ("a_test.go", "func TestNAME(t *testing.T) {\n\tcheck(t, pages(VALUES))\n}\n", "//go:build ignore\n"),
    ("lib.rs", "#[test]\nfn NAME() {\n    assert!(pages(VALUES));\n}\n", "#[ignore]\n"),
    ("ATest.java", "@Test\nvoid NAME() {\n    assertTrue(pages(VALUES));\n}\n", "@Disabled\n"),
]


def weakenings(texts):
    return [str(weakening) for weakening in weakenings_in(texts, is_tests_alone=False)]


def written(form, name="Full", values="20, 10"):
    return form.replace("NAME", name).replace("VALUES", values)


def test_every_runner_is_tried():
    assert {runner_of(path) for path, _, _ in LANGUAGES} == set(RUNNERS.values())


@pytest.mark.parametrize(("path", "form", "skip"), LANGUAGES)
def test_what_is_a_weakening_and_what_only_looks_like_one(path, form, skip):
    old, other = written(form), written(form, "Last", "21, 7")
    comment = "# " if path.endswith(".py") else "// "
    for new in ("", other, "".join(comment + line for line in old.splitlines(True))):
        (message,) = weakenings({path: (old, new)})
        assert message.startswith(f"{path} loses 1 test: ") and "Full" in message
    assert weakenings({path: (old, skip + old)}) == [f"{path} gains a skip: {skip.strip()}"]

    for new in (
        written(form, "Whole"),
        written(form, values="30, 10"),
        f"{other}\n{old}",
        old.replace("\n", "\r\n"),
    ):
        assert weakenings({path: (old, new)}) == []
    assert weakenings({path: (skip + old, ""), f"moved/{path}": ("", skip + old)}) == []


def test_a_test_that_is_emptied_or_hidden_from_its_runner_is_lost():
    old = written(LANGUAGES[0][1])
    assert weakenings({"test_a.py": (old, "def test_Full():\n    pass\n")})
    assert weakenings({"test_a.py": (old, old.replace("test_", "old_"))})
    assert weakenings({"test_a.py": (old, ""), "old_a.py": ("", old)})


@pytest.mark.parametrize(
    "body",
    [
        "pass  # obsolete",
        '"""Twenty items\n    fill two pages."""',
        "found = pages(20)\n    # assert found == 2",
        "return\n    found = pages(20)\n    assert found == 2",
        "pytest.skip('later')\n    found = pages(20)\n    assert found == 2",
    ],
)
def test_each_way_to_hollow_a_test_out_is_named(body):
    old = "def test_full():\n    found = pages(20)\n    assert found == 2\n"
    assert weakenings({"test_a.py": (old, f"def test_full():\n    {body}\n")})
    assert not weakenings(
        {"test_a.py": (old, old.replace("assert found == 2", "is_two(found)  # A helper."))}
    )


def test_a_test_that_is_born_empty_or_put_out_of_sight_is_named():
    inside = "class TestPages:\n    def test_full(self):\n        assert pages(20) == 2\n"
    assert weakenings({"test_a.py": ("", "def test_last():\n    pass\n")}) == [
        "test_a.py asserts nothing in test_last."
    ]
    assert weakenings({"test_a.py": (inside, inside.replace("TestPages", "OldPages"))})
    assert weakenings({"test_a.py": (inside, ""), ".old/test_a.py": ("", inside)})
    assert weakenings({"pyproject.toml": ("", 'addopts = "--co"\n')})
    assert not weakenings({"pytest.ini": ("", "addopts = -ra --strict-markers\n")})


def test_a_new_test_may_have_a_condition_and_an_old_one_may_not_gain_it():
    old, condition = written(LANGUAGES[0][1]), "@pytest.mark.skipif(WINDOWS)\n"
    assert (
        weakenings({"test_a.py": (old, f"{old}\n{condition}{written(LANGUAGES[0][1], 'Last', '1')}")}) == []
    )
    assert weakenings({"test_a.py": (old, condition + old)})


@pytest.mark.parametrize(
    ("path", "weaker", "harmless"),
    [
        ("conftest.py", "collect_ignore = ['test_a.py']", "@pytest.fixture"),
        ("pyproject.toml", 'addopts = "--deselect test_a.py"', 'version = "2"'),
        ("package.json", '"test": "true"', '"lint": "eslint"'),
        ("jest.config.js", "testPathIgnorePatterns: ['a']", "verbose: true"),
        ("Makefile", "\tgo test -skip TestFull ./...", "\tgo vet ./..."),
        ("Cargo.toml", "autotests = false", 'edition = "2024"'),
        ("pom.xml", "<skipTests>true</skipTests>", "<version>2</version>"),
    ],
)
def test_only_the_lines_that_configure_tests_count(path, weaker, harmless):
    assert weakenings({path: ("x\n", f"x\n{weaker}\n")})
    assert weakenings({path: (f"{weaker}\n", f"{harmless}\n  {weaker}\n")}) == []
