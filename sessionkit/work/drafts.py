"""A draft: its template, getting it from a person without ever losing it, and sealing it."""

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

from msgspec.structs import replace

from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.handoffs import HANDOFF_TYPES, Findings, Handoff, Work
from sessionkit.discipline.modes import MODES, Kind
from sessionkit.git.config import editor_command
from sessionkit.local.files import remove, write_whole
from sessionkit.store.documents import read_up_to_limit
from sessionkit.store.schemas import SUFFIX, schema_folder
from sessionkit.work.changeset import Written
from sessionkit.work.fan_in import fan_in, merged
from sessionkit.work.handoffs import hand_off
from sessionkit.work.sessions import Request, changeset_for, mode_to_write, session_for
from sessionkit.work.templates import rendered, template_for
from sessionkit.work.workspace import Workspace


class KeptDraft:
    """It lies in the git directory until it has been sealed. Each person, lens and round has its own."""

    def __init__(self, workspace: Workspace, kind: str, lens: str | None, ending: str = "yaml") -> None:
        self._workspace = workspace
        self._kind = kind
        handoffs = workspace.current.handoffs if workspace.current else ()
        earlier = sum(each.kind == kind and workspace.actor.goes_by(each.sealed.by) for each in handoffs)
        work = workspace.current.name if workspace.current and kind in HANDOFF_TYPES else workspace.branch
        owner = f"{work} {workspace.actor.email} {lens} {earlier}"
        name = f"{kind}-{zlib.crc32(owner.encode(errors='surrogateescape')):08x}.{ending}"
        self._place = workspace.repo.state("drafts", name)
        self._blank = workspace.repo.state("templates", name)
        is_near = self._place.startswith(os.getcwd() + os.sep)
        self.path = os.path.relpath(self._place) if is_near else self._place

    def keep(self, content: bytes) -> None:
        write_whole(self._place, content)

    def discard(self) -> None:
        remove(self._place)
        remove(self._blank)

    def edited(self, template: str) -> bytes:
        """The kept draft, or else the template, after the person has been at it in git's editor."""
        schema = Path(schema_folder(), self._kind + SUFFIX).as_uri()
        blank = f"# yaml-language-server: $schema={schema}\n{template}".encode()
        if not self._is_typed_in():  # An untouched one would lack the notes that came since.
            write_whole(self._blank, blank)
            self.keep(blank)
        has_editor = self._offer()
        content = read_up_to_limit(self._place)
        if not re.search(rb"(?m)^\s*[^#\s]", content):
            self.discard()
            raise SessionkitError("The draft is empty, so nothing was written.")
        if content == blank:
            why = "The template was not changed" if has_editor else "There is no terminal for an editor"
            raise SessionkitError(
                f"{why}, so nothing was written. Fill in {self.path}, then:", self._workspace.command
            )
        return content

    def annotated(self, page: str, carry_over: Callable[[str, str, str], str]) -> str:
        """The page after the person has typed into it, with what they had typed into an earlier one."""
        is_resumed = self.is_from_the_editor()
        if not is_resumed or self._text(self._blank) != page:
            start = carry_over(self._text(self._blank), self._text(self._place), page) if is_resumed else page
            self.keep(start.encode())
            write_whole(self._blank, page.encode())
        if not self._offer() and not self._is_typed_in():
            message = (
                f"There is no terminal for an editor, so nothing was written. Type into {self.path}, then:"
            )
            raise SessionkitError(message, self._workspace.command)
        return self._text(self._place)

    def _text(self, place: str) -> str:
        try:
            return Path(place).read_text("utf-8-sig")
        except UnicodeDecodeError as error:
            line = error.object[: error.start].count(b"\n") + 1
            message = f"{self.path}:{line}: This is not UTF-8. Your typing is kept. Save it as UTF-8, then:"
            raise SessionkitError(message, self._workspace.command) from error

    def _offer(self) -> bool:
        """With no terminal nothing may prompt, unless the caller named a program for this very purpose."""
        has_editor = (sys.stdin.isatty() and sys.stderr.isatty()) or bool(os.environ.get("GIT_EDITOR"))
        if has_editor:
            self._run_editor()
        return has_editor

    def is_from_the_editor(self) -> bool:
        return os.path.exists(self._blank) and self._is_typed_in()

    def _is_typed_in(self) -> bool:
        if not os.path.exists(self._place):
            return False
        return not os.path.exists(self._blank) or not filecmp.cmp(self._place, self._blank, shallow=False)

    def _run_editor(self) -> None:
        editor = editor_command(self._workspace.repo)
        if not editor:
            again = self._workspace.command
            raise SessionkitError(
                f"git has no editor. Set core.editor, or fill in {self.path} and run:",
                again.plus("--file", self.path) if again.subcommand == "handoff" else again,
            )
        shell = shutil.which("sh")
        command = [shell, "-c", f'{editor} "$@"', editor] if shell else shlex.split(editor)
        if subprocess.run([*command, self._place], stdout=None if sys.stdout.isatty() else 2).returncode != 0:
            raise SessionkitError(
                "The editor was aborted, so nothing was written. Your draft is kept. To reopen it:",
                self._workspace.command,
            )


def template_of(workspace: Workspace, request: Request, *, is_fan_in: bool) -> tuple[Kind, str]:
    """For the handoff that the request would write."""
    if is_fan_in:
        merge = merged(workspace)
        return merge.kind, rendered(merge, f"The merged {merge.kind} of: {workspace.stream.header.title}")
    request = replace(request, runs_checks=False)  # Nothing here is stored, so the checks need not run.
    changeset = changeset_for(workspace, request)
    session = session_for(changeset, mode_to_write(changeset, request), request)
    return MODES[session.mode].hands_off, template_for(changeset, session)


def seal_draft(workspace: Workspace, request: Request, draft: Handoff, *, is_fan_in: bool) -> Written:
    if is_fan_in:
        return fan_in(workspace, draft, request.progress)
    is_reply = workspace.current and (draft.answers or (isinstance(draft, Work) and draft.items))
    may_begin = draft.mode in ("exploration", "planning", "execution") and not is_reply
    changeset = changeset_for(workspace, request, draft.summary if may_begin else None)
    session = session_for(
        changeset, draft.mode, request, parallel=isinstance(draft, Findings) and draft.reopens
    )
    return hand_off(changeset, session, draft, request.progress)
