"""Signed findings and overrides, with real keys."""

import re
import shutil
import subprocess

import pytest

from tests.stories import starts
from tests.team import POLICY

pytestmark = pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="needs ssh-keygen")
SIGNED = POLICY + "signatures: {}\n"
SIGNERS = ".sessionkit/allowed_signers"
ACCEPT = ("accept", "Read the diff")
OVERRIDE = (
    "override",
    "--collapse",
    "execution:validation",
    "--reason",
    "Login is down",
    "--risk",
    "It is unread",
)
UNSIGNED = {"unsigned-record"}


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    found = {role: folder / f"{role} key" for role in ("builder", "validator", "operator")}
    for path in found.values():
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)
    return found


def listing(keys, options=""):
    return "".join(
        f"{role}@example.com {options} {key.with_suffix('.pub').read_text()}" for role, key in keys.items()
    )


def with_key(clone, role, key):
    config = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "user.signingKey", "GIT_CONFIG_VALUE_0": str(key)}
    return clone.acting_as(role, **config)


def claimed(team, signers):
    return starts.claimed(team, SIGNED, {SIGNERS: signers})


@pytest.mark.slow
def test_a_signature_survives_a_squash_and_a_rebase(team, keys):
    builder = claimed(team, listing(keys))
    with_key(builder, "validator", keys["validator"]).run(*ACCEPT)
    other = team.clone("other")
    other.edit("line 35", "elsewhere")
    other.push()
    builder.git("reset", "-q", "--soft", "origin/main")
    builder.git("commit", "-qm", "Squashed")
    builder.git("pull", "-q", "--rebase", "origin", "main")
    assert builder.gate().json["problems"] == []


def test_typing_the_validators_email_is_not_enough(team, keys):
    builder = claimed(team, listing(keys))
    for impostor in (builder.acting_as("validator"), with_key(builder, "validator", keys["builder"])):
        assert impostor.refused(*ACCEPT).errors == UNSIGNED


@pytest.mark.slow
def test_the_signers_are_the_bases(team, keys):
    builder = claimed(team, listing(keys))
    builder.commit({SIGNERS: listing({"validator": keys["builder"]})})
    builder.run("claim", "Rotate a key")
    assert with_key(builder, "validator", keys["builder"]).refused(*ACCEPT).errors == UNSIGNED


@pytest.mark.slow
def test_a_signature_or_a_signed_record_from_another_stream_is_worth_nothing(team, keys):
    builder = claimed(team, listing(keys))
    validator = with_key(builder, "validator", keys["validator"])
    validator.run(*ACCEPT)
    [first] = builder.records("*-findings-*")
    copied = first.read_text()

    builder.branch("again", "origin/main").edit("line 5", "retry")
    builder.run("claim", "Retry an upload")
    validator.run(*ACCEPT)
    [second] = builder.records("*-findings-*")
    path, signature = str(second.relative_to(builder.path)), re.compile(r"signature: .*")
    builder.commit({path: signature.sub(signature.search(copied)[0], second.read_text())})
    refusal = builder.gate()
    assert refusal.errors == UNSIGNED
    validator.paste(refusal.fix)
    assert builder.gate().errors == set()
    builder.commit({path: copied})
    assert builder.gate().errors == {"invalid-record"}


@pytest.mark.slow
def test_an_override_and_its_review_are_signed(team, keys):
    builder = claimed(team, listing(keys))
    assert with_key(builder, "operator", keys["builder"]).refused(*OVERRIDE).errors == UNSIGNED
    with_key(builder, "operator", keys["operator"]).run(*OVERRIDE)
    assert builder.gate().errors == set()
    builder.push("origin", "HEAD:main")
    assert builder.acting_as("validator").refused("override", "--review").errors == UNSIGNED
    with_key(builder, "validator", keys["validator"]).run("override", "--review")
    assert builder.gate().errors == set()

    [review] = [path for path in builder.records() if "review-override" in path.read_text()]
    unsigned = re.sub(r", signature: [^,}]*", "", review.read_text())
    builder.commit({str(review.relative_to(builder.path)): unsigned})
    assert builder.gate().errors == UNSIGNED


@pytest.mark.slow
@pytest.mark.parametrize(
    "saved",
    [
        lambda keys: "\ufeff" + listing(keys).replace("\n", "\r\n"),
        lambda keys: listing(keys).replace("validator@example", "Validator@Example"),
        lambda keys: listing(keys, 'namespaces="git,sessionkit"'),
    ],
    ids=["from-windows", "capitals", "namespaces"],
)
def test_the_signers_file_as_people_write_it(team, keys, saved):
    builder = claimed(team, saved(keys))
    with_key(builder, "validator", keys["validator"].with_suffix(".pub")).run(*ACCEPT)
    assert builder.gate().errors == set()
