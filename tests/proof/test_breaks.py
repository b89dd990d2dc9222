"""Which breaks are made in a changed line, in several languages."""

import pytest

from sessionkit.proof.breaks import breaks_in, in_order_of_promise
from sessionkit.proof.sources import Source, is_source

FRAMES = {
    "a.py": "def f(a):\n    {}\n    g()\n",
    "a.js": "function f(a) {{\n  {}\n  g();\n}}\n",
    "a.go": "package p\n\nfunc f(a int) int {{\n\t{}\n\tg()\n}}\n",
    "a.rb": "def f(a)\n  {}\n  g\nend\n",
    "a.rs": "fn f(a: u32) -> u32 {{\n    {}\n    g()\n}}\n",
    "A.java": "class A {{\n  int f(int a) {{\n    {}\n    g();\n  }}\n}}\n",
}


def tried(path, line, *, newline="\n"):
    """Return what is done to a line that a change adds to a function."""
    old, new = (FRAMES[path].format(text).replace("\n", newline) for text in ("", line))
    return [found.words for found in breaks_in(old, Source(path, new)) if found.kind != "undo"]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("path", "line", "first"),
    [
        ("a.py", "if a.ok: h()  # if b:", "changed it to `if not (a.ok): h()`"),
        ("a.py", 'h("if a: (")', 'deleted `h("if a: (")`'),
        ("a.py", "h(a,\n      b)", "deleted `h(a, b)`"),
        ("a.js", "if (h(a)) { k(); }", "changed it to `if (!(h(a))) { k(); }`"),
        ("a.js", "const b = a + c;", "changed it to `const b = a - c;`"),
        ("a.go", "if b := h(); b { k() }", "changed it to `if b := h(); !(b) { k() }`"),
        ("a.go", "return a == b", "changed it to `return a != b`"),
        ("a.rb", "h unless a", "changed it to `h unless !(a)`"),
        ("a.rb", "@count = a", "deleted `@count = a`"),
        ("a.rs", "let b: Vec<u8> = h(3);", "changed it to `let b: Vec<u8> = h(4);`"),
        ("A.java", "items.clear();", "deleted `items.clear();`"),
    ],
)
def test_the_strongest_break_that_would_load_comes_first(path, line, first, newline):
    assert tried(path, line, newline=newline)[0] == first


@pytest.mark.parametrize(
    ("path", "line"),
    [
        ("a.py", "# a + 1"),
        ("a.py", "import b"),
        ("a.py", "logger.info('%s', a + 1)"),
        ("a.py", "h(a + 1)  # pragma: no cover"),
        ("a.js", "console.log(a + 1);"),
        ("a.js", "const b = require('b');"),
    ],
)
def test_a_line_that_nobody_should_have_to_test_gets_no_break(path, line):
    assert tried(path, line) == []


def test_the_words_of_an_error_are_left_alone_and_other_strings_are_not():
    assert tried("a.py", "raise ValueError('bad')") == ["deleted `raise ValueError('bad')`"]
    assert "changed it to `h('XXutf-8')`" in tried("a.py", "h('utf-8')")


def test_tests_at_the_end_of_a_source_file_are_not_broken():
    text = "fn f() -> u32 {\n    1\n}\n#[cfg(test)]\nmod tests {\n    fn t() {\n        h(2);\n    }\n}\n"
    assert {found.line for found in breaks_in("", Source("a.rs", text))} == {2}


def test_files_take_turns_and_what_runs_on_loading_comes_last():
    text = "LIMIT = 3\n\ndef f():\n    g()\n    h()\n"
    breaks = in_order_of_promise(breaks_in("", Source(path, text)) for path in ("a.py", "b.py"))
    assert [found.place for found in breaks][:3] == [("a.py", 4), ("b.py", 4), ("a.py", 5)]
    assert breaks[-1].place == ("b.py", 1)


def test_a_new_comment_changes_no_code_and_a_new_string_does():
    def code(text):
        return Source("a.py", text).code_alone

    assert code("x = 'a'\n") == code("# Why.\n\nx = 'a'  # So.\n") != code("x = 'b'\n")


def test_data_and_prose_are_no_source():
    assert list(filter(is_source, ["a.md", "a.json", "a.yaml", "Makefile", "a.kt", "a.sh"])) == [
        "a.kt",
        "a.sh",
    ]
