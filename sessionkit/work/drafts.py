"""A draft: its template, getting it from a person without ever losing it, and sealing it."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import zlib
from pathlib import Path

from msgspec.structs import replace

from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.handoffs import Findings, Handoff
from sessionkit.discipline.modes import MODES, Kind
from sessionkit.git.config import editor_command
from sessionkit.local.files import remove, write_whole
from sessionkit.store.documents import read_start
from sessionkit.store.schemas import SUFFIX, schema_folder
from sessionkit.work.changeset import Written
from sessionkit.work.fan_in import fan_in, merged
from sessionkit.work.handoffs import hand_off
from sessionkit.work.sessions import Request, changeset_for, mode_to_write, session_for
from sessionkit.work.templates import rendered, template_for
from sessionkit.work.workspace import Workspace


class KeptDraft:
    """It lies in the git directory until it has been sealed. Each person, lens and round has its own."""

    def __init__(self, workspace: Workspace, kind: Kind, lens: str | None) -> None:
        self._workspace = workspace
        self._kind = kind
        handoffs = workspace.current.handoffs if workspace.current else ()
        earlier = sum(each.kind == kind and workspace.actor.goes_by(each.sealed.by) for each in handoffs)
        work = workspace.current.name if workspace.current else workspace.branch
        owner = f"{work} {workspace.actor.email} {lens} {earlier}"
        name = f"{kind}-{zlib.crc32(owner.encode(errors='surrogateescape')):08x}.yaml"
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
        # With no terminal nothing may prompt, unless the caller named a program for this very purpose.
        has_editor = (sys.stdin.isatty() and sys.stderr.isatty()) or bool(os.environ.get("GIT_EDITOR"))
        if has_editor:
            self._run_editor()
        content = read_start(self._place)
        if not re.search(rb"(?m)^\s*[^#\s]", content):
            self.discard()
            raise SessionkitError("The draft is empty, so nothing was written.")
        if content == blank:
            why = "The template was not changed" if has_editor else "There is no terminal for an editor"
            raise SessionkitError(
                f"{why}, so nothing was written. Fill in {self.path}, then:", self._workspace.command
            )
        return content

    def is_from_the_editor(self) -> bool:
        return os.path.exists(self._blank) and self._is_typed_in()

    def _is_typed_in(self) -> bool:
        if not os.path.exists(self._place):
            return False
        return not os.path.exists(self._blank) or read_start(self._place) != read_start(self._blank)

    def _run_editor(self) -> None:
        editor = editor_command(self._workspace.repo)
        if not editor:
            raise SessionkitError(
                f"git has no editor. Set core.editor, or fill in {self.path} and run:",
                self._workspace.command.plus("--file", self.path),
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
    may_begin = draft.mode in ("exploration", "planning", "execution")
    changeset = changeset_for(workspace, request, draft.summary if may_begin else None)
    session = session_for(
        changeset, draft.mode, request, parallel=isinstance(draft, Findings) and draft.objects
    )
    return hand_off(changeset, session, draft, request.progress)
