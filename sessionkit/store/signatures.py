"""This module signs a record's digest with an SSH key, and verifies such signatures. ssh-keygen does both."""

import codecs
import os
import re
import subprocess
import tempfile
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.ledger import Override, OverrideReview
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.stream import Stream
from sessionkit.git.config import setting
from sessionkit.git.repository import Repository
from sessionkit.local.clone import system_name

_NAMESPACE = "sessionkit"  # With this, a signature made for anything else cannot pass for one of ours.
_BEGIN, _END = "-----BEGIN SSH SIGNATURE-----", "-----END SSH SIGNATURE-----"
_SIGNATURE_LINE_WIDTH = 70


class _SignedRecord(NamedTuple):
    digest: str
    author: str
    signature: str


def sign(repo: Repository, digest: str) -> str | None:
    """Return the user's signature of the digest, on one line, or None if git has no SSH signing key.

    Raises SessionkitError if there is a key and signing with it fails.
    """
    key = setting(repo, "user.signingKey") or ""
    with tempfile.TemporaryDirectory() as folder:
        # The setting is a public key, whose private half is in the agent.
        if key.startswith(("key::", "ssh-")):
            key_file = os.path.join(folder, "key.pub")
            Path(key_file).write_text(key.removeprefix("key::") + "\n")
        else:
            key_file = os.path.join(repo.root, os.path.expanduser(system_name(key)))
        if not os.path.isfile(key_file):
            return None
        message_file = Path(folder, "digest")
        message_file.write_bytes(digest.encode())
        program = setting(repo, "gpg.ssh.program") or "ssh-keygen"
        result = _run(program, "-Y", "sign", "-n", _NAMESPACE, "-f", key_file, str(message_file))
        if result.returncode != 0:
            raise SessionkitError(f"Could not sign with {key}: {os.fsdecode(result.stderr).strip()}")
        armoured = Path(f"{message_file}.sig").read_text()
    return "".join(armoured.replace(_BEGIN, "").replace(_END, "").split())


def verified_digests(
    repo: Repository, base: str | None, policy: Policy, streams: Iterable[Stream]
) -> frozenset[str]:
    """Return the digests of the records that their authors signed, with keys that the base lists for them.

    The set is empty if the policy asks for no signatures, or if there is no base.
    """
    if policy.signatures is None or base is None:
        return frozenset()
    allowed_signers = repo.content(f"{base}:{policy.signatures.path}") or b""
    with tempfile.TemporaryDirectory() as folder:
        signers_file = Path(folder, "signers")
        signers_file.write_bytes(_tidied_for_ssh_keygen(allowed_signers))
        records = (record for stream in streams for record in _signed_records(stream))
        return frozenset(record.digest for record in records if _is_genuine(record, signers_file))


def _tidied_for_ssh_keygen(allowed_signers: bytes) -> bytes:
    """ssh-keygen takes a byte order mark for part of the first email, and minds an email's letter case."""
    text = allowed_signers.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")
    return re.sub(rb"(?m)^[ \t]*\S+", lambda emails: emails[0].lower(), text)


def _signed_records(stream: Stream) -> Iterator[_SignedRecord]:
    for handoff in stream.handoffs:
        if handoff.sealed.signature:
            yield _SignedRecord(handoff.digest, handoff.sealed.by, handoff.sealed.signature)
    for line in stream.lines:
        if isinstance(line, Override | OverrideReview) and line.signature:
            yield _SignedRecord(line.digest, line.by, line.signature)


def _is_genuine(record: _SignedRecord, signers_file: Path) -> bool:
    if "\0" in record.author:  # It could not be passed as an argument.
        return False
    signature_file = signers_file.with_name("signature")
    lines = [_BEGIN, *textwrap.wrap(record.signature, _SIGNATURE_LINE_WIDTH), _END]
    signature_file.write_bytes("".join(f"{line}\n" for line in lines).encode())
    command = ["ssh-keygen", "-Y", "verify", "-n", _NAMESPACE, "-f", str(signers_file)]
    command += ["-I", record.author.lower(), "-s", str(signature_file)]
    return _run(*command, stdin=record.digest.encode()).returncode == 0


def _run(*command: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(command, input=stdin, capture_output=True)
    except OSError as error:
        raise SessionkitError(
            f"The policy asks for signatures, and {command[0]} could not start. Install OpenSSH."
        ) from error
