"""This module gets a draft from a person without ever losing their typing, and seals it.

A draft is a handoff or a review that has been typed and not yet recorded. The git directory keeps two files
for it: the draft, and the template that it began as. Comparing them shows whether anyone has typed.
"""

import filecmp
import os
import re
import shlex
import shutil
import subprocess
import sys
import zlib
from collections.abc import Callable
from pathlib import Path

from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.handoffs import HANDOFF_TYPES, Findings, Handoff, Work
from sessionkit.git.config import editor_command
from sessionkit.local.files import remove, write_whole
from sessionkit.store.documents import read_up_to_limit
from sessionkit.store.schemas import SUFFIX, schema_folder
from sessionkit.work.changeset import Written
from sessionkit.work.handoffs import hand_off
from sessionkit.work.sessions import Request, changeset_for, session_for
from sessionkit.work.workspace import Workspace

_LINE_THAT_IS_NO_COMMENT = rb"(?m)^\s*[^#\s]"
_STDERR = 2


class KeptDraft:
    """A draft, which stays in the git directory until it is discarded. `path` is where to tell people it is.

    `kind` is a kind of handoff, or "review". Each person, lens and round has a draft of its own.
    """

    def __init__(self, workspace: Workspace, kind: str, lens: str | None, extension: str = "yaml") -> None:
        self._workspace = workspace
        self._kind = kind
        name = f"{kind}-{_draft_id(workspace, kind, lens)}.{extension}"
        self._draft_file = workspace.repo.state("drafts", name)
        self._template_file = workspace.repo.state("templates", name)
        is_below_here = self._draft_file.startswith(os.getcwd() + os.sep)
        self.path = os.path.relpath(self._draft_file) if is_below_here else self._draft_file

    def keep(self, content: bytes) -> None:
        """Replace the draft with this content."""
        write_whole(self._draft_file, content)

    def discard(self) -> None:
        remove(self._draft_file)
        remove(self._template_file)

    def is_typed_into_a_template(self) -> bool:
        """Return whether someone has edited the draft in place. Then it is the only copy of their typing."""
        return os.path.exists(self._template_file) and self._holds_typing()

    def edit_handoff(self, template: str) -> bytes:
        """Open the kept draft, or else the template, in git's editor. Return what the person left in it.

        Raises SessionkitError if they aborted, emptied the file or typed nothing.
        """
        schema = Path(schema_folder(), self._kind + SUFFIX).as_uri()
        untouched = f"# yaml-language-server: $schema={schema}\n{template}".encode()
        if not self._holds_typing():  # An older template would lack the notes that came since.
            write_whole(self._template_file, untouched)
            self.keep(untouched)
        has_editor = _may_open_an_editor()
        if has_editor:
            self._run_editor()
        content = read_up_to_limit(self._draft_file)
        if not re.search(_LINE_THAT_IS_NO_COMMENT, content):
            self.discard()
            raise SessionkitError("The draft is empty, so nothing was written.")
        if content == untouched:
            cause = "The template was not changed" if has_editor else "There is no terminal for an editor"
            message = f"{cause}, so nothing was written. Fill in {self.path}, then:"
            raise SessionkitError(message, self._workspace.command)
        return content

    def edit_review(self, page: str, carry_over: Callable[[str, str, str], str]) -> str:
        """Open a review's page in git's editor, and return it with what the person typed into it.

        If they had typed into an earlier page, `carry_over(old page, old page as typed, new page)` moves
        that onto the new one. Raises SessionkitError if they aborted, or had no way to type.
        """
        if not self.is_typed_into_a_template():
            self._begin_from(page, page)
        elif (old_page := self._read(self._template_file)) != page:
            self._begin_from(page, carry_over(old_page, self._read(self._draft_file), page))
        if _may_open_an_editor():
            self._run_editor()
        elif not self._holds_typing():
            message = (
                f"There is no terminal for an editor, so nothing was written. Type into {self.path}, then:"
            )
            raise SessionkitError(message, self._workspace.command)
        return self._read(self._draft_file)

    def _begin_from(self, template: str, draft: str) -> None:
        self.keep(draft.encode())
        write_whole(self._template_file, template.encode())

    def _holds_typing(self) -> bool:
        if not os.path.exists(self._draft_file):
            return False
        if not os.path.exists(self._template_file):  # It came from `--file`.
            return True
        return not filecmp.cmp(self._draft_file, self._template_file, shallow=False)

    def _read(self, file: str) -> str:
        try:
            return Path(file).read_text("utf-8-sig")
        except UnicodeDecodeError as error:
            line = error.object[: error.start].count(b"\n") + 1
            message = f"{self.path}:{line}: This is not UTF-8. Your typing is kept. Save it as UTF-8, then:"
            raise SessionkitError(message, self._workspace.command) from error

    def _run_editor(self) -> None:
        editor, again = editor_command(self._workspace.repo), self._workspace.command
        if not editor:
            raise SessionkitError(
                f"git has no editor. Set core.editor, or fill in {self.path} and run:",
                again.plus("--file", self.path) if again.subcommand == "handoff" else again,
            )
        shell = shutil.which("sh")  # Git, too, lets a shell read the setting.
        command = [shell, "-c", f'{editor} "$@"', editor] if shell else shlex.split(editor)
        screen = None if sys.stdout.isatty() else _STDERR  # A piped stdout is for our result alone.
        if subprocess.run([*command, self._draft_file], stdout=screen).returncode != 0:
            message = "The editor was aborted, so nothing was written. Your draft is kept. To reopen it:"
            raise SessionkitError(message, again)


def seal_draft(workspace: Workspace, request: Request, draft: Handoff) -> Written:
    """Commit a typed handoff, in the caller's session or a new one. A first handoff can begin its stream."""
    answers_findings = isinstance(draft, Work) and bool(draft.items)
    is_a_reply = workspace.current is not None and (bool(draft.answers) or answers_findings)
    may_begin_a_stream = draft.mode in ("exploration", "planning", "execution") and not is_a_reply
    changeset = changeset_for(workspace, request, draft.summary if may_begin_a_stream else None)
    parallel = isinstance(draft, Findings) and draft.may_join_open_findings
    session = session_for(changeset, draft.mode, request, parallel=parallel)
    return hand_off(changeset, session, draft, request.progress)


def _draft_id(workspace: Workspace, kind: str, lens: str | None) -> str:
    """Return eight hex digits that differ for each piece of work, person, lens and round."""
    stream, actor = workspace.current, workspace.actor
    handoffs = stream.handoffs if stream else ()
    earlier_rounds = sum(handoff.kind == kind and actor.goes_by(handoff.sealed.by) for handoff in handoffs)
    work = stream.name if stream and kind in HANDOFF_TYPES else workspace.branch
    owner = f"{work} {actor.email} {lens} {earlier_rounds}"
    return f"{zlib.crc32(owner.encode(errors='surrogateescape')):08x}"


def _may_open_an_editor() -> bool:
    """Return whether there is a terminal, or the caller has named a program for this very purpose."""
    return (sys.stdin.isatty() and sys.stderr.isatty()) or bool(os.environ.get("GIT_EDITOR"))
