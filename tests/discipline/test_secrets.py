import base64
import hashlib
import random
import string
import subprocess

import pytest

from sessionkit.discipline.secrets import find, redact


def noise(length, alphabet=string.ascii_letters + string.digits):
    """Made here, so that no scanner finds a credential in this file."""
    return "".join(random.Random(length).choices(alphabet, k=length))


@pytest.mark.parametrize(
    ("around", "secret"),
    [
        ("Use {} to clone.", "ghp_" + noise(36)),
        ("Use {}.", "github_pat_" + noise(82)),
        ("({})", "glpat-" + noise(20)),
        ("id={}", "AKIA" + noise(16, string.ascii_uppercase)),
        ("'{}'", "sk-ant-api03-" + noise(90)),
        ("key {}", "AIza" + noise(35)),
        ("{}", "xoxb-1234-" + noise(24)),
        ("{}", "sk_live_" + noise(24)),
        ("{}", "npm_" + noise(36)),
        ("cookie {}", f"eyJ{noise(20)}.eyJ{noise(30)}.{noise(43)}"),
        ("postgres://app:{}@db.example.com/app", "k3J9x2Lq8"),
        ("redis://:{}@cache.example.com", "k3J9@x2Lq8"),
        ("curl -H 'Authorization: Bearer {}' localhost", noise(40)),
        ("AWS_SECRET_ACCESS_KEY={} make", noise(40)),
        ('{{"api_key": "{}"}}', noise(32, "0123456789abcdef")),
        ("deploy --api-token {} now", noise(40)),
    ],
)
def test_a_credential_is_found_and_only_it_is_removed(around, secret):
    text = around.format(secret)
    assert {text[found.start : found.end] for found in find(text)} == {secret}
    assert redact(text) == around.format("[redacted]")
    assert find(redact(text)) == []


@pytest.mark.parametrize(
    "text",
    [
        "The token expires after an hour, and the password is never logged.",
        "token: refreshed on every request",
        "Set GITHUB_TOKEN=$TOKEN or password=<yours>, or token=${{ secrets.DEPLOY }}.",
        "https://user:${PASSWORD}@example.com and http://localhost:8080/a@b",
        "token = os.environ['SERVICE_TOKEN_V2_2026']",
        "secret: settings.OAUTH2_CLIENT_SECRET_V2",
        "private_key: ~/.ssh/id_ed25519_2026_x1",
        "max_token: 200000",
        "The file starts with -----BEGIN OPENSSH PRIVATE KEY----- and is refused.",
        "task-add-retries-to-the-upload-client-2026-A1 and sk-learn",
        "git@example.com:team/app.git",
        "sha256:" + hashlib.sha256(b"x").hexdigest(),
        "src/token.py: " + hashlib.sha1(b"x").hexdigest(),
    ],
)
def test_prose_and_digests_are_left_alone(text):
    assert find(text) == []
    assert redact(text) == text


@pytest.mark.parametrize(
    "text", ["postgres://app:postgres@localhost/app", "PASSWORD=hunter2", "ghp_" + "x" * 36]
)
def test_a_doubtful_value_is_redacted_but_raises_no_alarm(text):
    assert find(text) == []
    assert "[redacted]" in redact(text)


def test_a_private_key_goes_whole_and_a_signature_made_with_it_stays(tmp_path):
    key = tmp_path / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    signature = subprocess.check_output(
        ["ssh-keygen", "-Y", "sign", "-n", "x", "-f", key], input="x", text=True
    )

    assert redact(f"Before\n{key.read_text()}After") == "Before\n[redacted]\nAfter"
    assert redact(key.read_text().strip().replace("\n", "\\n")) == "[redacted]"
    assert redact(key.read_text()[:200]) == "[redacted]"
    assert redact(signature) == signature


def test_random_base64_raises_no_alarm():
    assert find(base64.encodebytes(random.Random(1).randbytes(300_000)).decode()) == []


def test_the_home_directory_is_shortened_only_as_a_whole_name():
    text = "/home/dev/app, /home/dev. /home/developer /mnt/home/dev /home/dev.old"
    assert redact(text, "/home/dev/") == "~/app, ~. /home/developer /mnt/home/dev /home/dev.old"
    assert redact("/usr/bin", "/") == "/usr/bin"
