"""The API is reached wherever git is, and the token goes nowhere else."""

import contextlib
import json
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
import trustme

from sessionkit.discipline.errors import SessionkitError
from sessionkit.forges.api import Api


class _Echo(BaseHTTPRequestHandler):
    """Answers with the credentials that it was given, or redirects to what follows `/to/`."""

    def do_GET(self):
        place = self.path.partition("/to/")[2]
        body = json.dumps({"path": self.path, "scheme": (self.headers["Authorization"] or "").split(" ")[0]})
        self.send_response(301 if place else 200)
        self.send_header("Location", place)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def serve(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SESSIONKIT_TOKEN", "placeholder-token")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with contextlib.ExitStack() as stack:

        def serving(authority=None):
            server = stack.enter_context(HTTPServer(("127.0.0.1", 0), _Echo))
            if authority:
                context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
                authority.issue_cert("127.0.0.1").configure_cert(context)
                server.socket = context.wrap_socket(server.socket, server_side=True)
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            stack.callback(server.shutdown)
            return f"http{'s' if authority else ''}://127.0.0.1:{server.server_port}"

        yield serving


def ask(server, path="/"):
    return Api(server, server, "", {}).get(path, dict[str, str])


def configure(key, value):
    subprocess.run(["git", "config", "--global", key, str(value)], check=True)


@pytest.mark.slow_after(1)
@pytest.mark.parametrize(
    "how", ["http.sslCAInfo", "for that address", "GIT_SSL_CAINFO", "SSL_CERT_FILE", "unchecked"]
)
def test_a_private_authority_is_trusted_where_git_trusts_it(serve, how, tmp_path, monkeypatch):
    authority, file = trustme.CA(), tmp_path / "authority.pem"
    authority.cert_pem.write_to_path(file)
    server = serve(authority)
    configure("http.https://git.example.com.sslCAInfo", file)
    with pytest.raises(SessionkitError, match="certificate verify failed"):
        ask(server)
    settings = {
        "http.sslCAInfo": ("http.sslCAInfo", file),
        "for that address": (f"http.{server}.sslCAInfo", file),
        "unchecked": ("http.sslVerify", "false"),
    }
    configure(*settings[how]) if how in settings else monkeypatch.setenv(how, str(file))
    with pytest.warns(match="Unverified") if how == "unchecked" else contextlib.nullcontext():
        assert ask(server)["scheme"] == "Bearer"


def test_an_authority_that_cannot_be_read_is_named_as_the_cause(serve):
    server = serve(trustme.CA())
    configure("http.sslCAInfo", "missing.pem")
    with pytest.raises(SessionkitError, match=r"missing\.pem"):
        ask(server)


def test_gits_proxy_is_used(serve):
    server, proxy = serve(), serve()
    assert ask(server)["path"] == "/"
    configure("http.proxy", proxy)
    assert ask(server)["path"] == f"{server}/"


def test_after_a_redirect_netrc_does_not_replace_the_token_and_another_host_gets_neither(serve):
    Path.home().joinpath(".netrc").write_text("default login someone password placeholder\n")
    server, other = serve(), serve()
    assert ask(server, f"/to/{server}/moved") == {"path": "/moved", "scheme": "Bearer"}
    assert ask(server, f"/to/{other}/moved") == {"path": "/moved", "scheme": ""}
