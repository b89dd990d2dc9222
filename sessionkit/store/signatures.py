"""SSH signatures over a record's digest, by ssh-keygen."""

import os
import re
import subprocess
import tempfile
import textwrap
from collections.abc import Iterable
from pathlib import Path

from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.ledger import Override, OverrideReview
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.stream import Stream
from sessionkit.git.config import setting
from sessionkit.git.repository import Repository
from sessionkit.local.clone import system_name

_NAMESPACE = "sessionkit"
_BEGIN, _END = "-----BEGIN SSH SIGNATURE-----", "-----END SSH SIGNATURE-----"


def sign(repo: Repository, digest: str) -> str | None:
    """The signature on one line, or None when git has no SSH signing key."""
    key = setting(repo, "user.signingKey") or ""
    with tempfile.TemporaryDirectory() as folder:
        path, literal = (
            os.path.join(repo.root, os.path.expanduser(system_name(key))),
            key.removeprefix("key::"),
        )
        if key.startswith(("key::", "ssh-")):  # A public key whose private half is in the agent.
            path = os.path.join(folder, "key.pub")
            Path(path).write_text(literal + "\n")
        if not os.path.isfile(path):
            return None
        message = Path(folder, "digest")
        message.write_bytes(digest.encode())
        program = setting(repo, "gpg.ssh.program") or "ssh-keygen"
        done = _run(program, "-Y", "sign", "-n", _NAMESPACE, "-f", path, str(message))
        if done.returncode != 0:
            raise SessionkitError(f"Could not sign with {key}: {os.fsdecode(done.stderr).strip()}")
        return "".join(Path(f"{message}.sig").read_text().replace(_BEGIN, "").replace(_END, "").split())


def verified(repo: Repository, base: str | None, policy: Policy, streams: Iterable[Stream]) -> frozenset[str]:
    """The digests of the records that their authors signed, with keys that the base lists for them."""
    if policy.signatures is None or base is None:
        return frozenset()
    signers = repo.content(f"{base}:{policy.signatures.path}") or b""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "signers").write_bytes(_for_ssh_keygen(signers))
        return frozenset(
            digest
            for stream in streams
            for digest, by, signature in _signed(stream)
            if signature and _holds(folder, digest, by, signature)
        )


def _for_ssh_keygen(signers: bytes) -> bytes:
    """It takes a BOM for part of the first email, and minds an email's letter case."""
    text = signers.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")
    return re.sub(rb"(?m)^[ \t]*\S+", lambda emails: emails[0].lower(), text)


def _signed(stream: Stream) -> list[tuple[str, str, str | None]]:
    lines = [line for line in stream.lines if isinstance(line, Override | OverrideReview)]
    return [(each.digest, each.sealed.by, each.sealed.signature) for each in stream.handoffs] + [
        (line.digest, line.by, line.signature) for line in lines
    ]


def _holds(folder: str, digest: str, by: str, signature: str) -> bool:
    if "\0" in by:
        return False
    file = Path(folder, "signature")
    file.write_bytes("\n".join([_BEGIN, *textwrap.wrap(signature, 70), _END, ""]).encode())
    options = ("-n", _NAMESPACE, "-f", os.path.join(folder, "signers"), "-I", by.lower(), "-s", str(file))
    return _run("ssh-keygen", "-Y", "verify", *options, stdin=digest.encode()).returncode == 0


def _run(*command: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(command, input=stdin, capture_output=True)
    except OSError as error:
        raise SessionkitError(
            f"The policy asks for signatures, and {command[0]} could not start. Install OpenSSH."
        ) from error
