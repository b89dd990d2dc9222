import io

from sessionkit.discipline.commands import Command, Result
from sessionkit.output.progress import progress_on

TESTS = Command("tests", "npm test")


class Terminal(io.StringIO):
    def isatty(self):
        return True


def shown(stream, seconds, command=TESTS):
    progress = progress_on(stream)
    for second in range(seconds + 1):
        progress(command, second, None)
    progress(command, seconds, Result(command, "passed", 0, seconds))
    return stream.getvalue()


def test_a_quick_command_shows_nothing():
    assert shown(Terminal(), 0) == shown(io.StringIO(), 1) == ""


def test_a_terminal_gets_one_line_that_updates():
    assert shown(Terminal(), 2).split("\r\x1b[K") == [
        "",
        "Running tests (1 s): npm test",
        "Running tests (2 s): npm test",
        "Ran tests: it passed (2 s).\n",
    ]


def test_a_log_gets_a_line_now_and_then():
    assert shown(io.StringIO(), 70).splitlines() == [
        "Running tests (2 s): npm test",
        "Running tests (32 s): npm test",
        "Running tests (1 min 2 s): npm test",
        "Ran tests: it passed (1 min 10 s).",
    ]


def test_a_name_can_neither_move_the_cursor_nor_begin_a_line():
    lines = shown(io.StringIO(), 2, Command("::error::\x1b[2J\nx", "a\n::error::b")).splitlines()
    assert lines[0] == r"Running \x3a:error::\x1b[2J\nx (2 s): a\n\x3a:error::b"
    assert len(lines) == 2
    assert not lines[1].lstrip().startswith("::")
