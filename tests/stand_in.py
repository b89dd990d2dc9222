"""A stand-in for the models' APIs on 127.0.0.1, so that the real agents can run with no account or network.

A script is a list of turns: a tool call, or the text that ends the turn. The newest prompt that holds
a script's cue selects it.
"""

import json
import os
import subprocess
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

USAGE = {"input_tokens": 100, "cache_read_input_tokens": 30, "cache_creation_input_tokens": 5}
OUTPUT_TOKENS = 7
_CODEX_SETTINGS = """\
model = "stand-in"
model_provider = "stand-in"
check_for_update_on_startup = false
allow_login_shell = false
analytics = {{enabled = false}}
features = {{plugins = false, apps = false, shell_snapshot = false}}
[model_providers.stand-in]
name = "stand-in"
base_url = "{url}/v1"
wire_api = "responses"
"""
_GEMINI_SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "privacy": {"usageStatisticsEnabled": False},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "tools": {"useRipgrep": False},
    "model": {"name": "gemini-2.5-pro"},
}


def tool(name, **arguments):
    return {"type": "tool_use", "name": name, "input": arguments}


def bash(command):
    """Return a call of whichever tool runs a shell line."""
    return tool("Bash", command=command)


class StandIn(ThreadingHTTPServer):
    def __init__(self, home):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.home = home
        self.scripts = {}
        self.conversations = {}  # The newest messages that the model was sent, by cue.
        self.requests = {}  # The model and the tools that were named with those.
        self.url = f"http://127.0.0.1:{self.server_port}"
        for name, text in {
            ".codex/config.toml": _CODEX_SETTINGS.format(url=self.url),
            ".gemini/settings.json": json.dumps(_GEMINI_SETTINGS),
        }.items():
            (home / name).parent.mkdir()
            (home / name).write_text(text)
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.05}, daemon=True).start()

    def environment(self):
        """Return all that an agent is given: nothing of the user's account, settings or network."""
        (self.home / "tmp").mkdir(exist_ok=True)
        return {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            **dict.fromkeys(("TMPDIR", "CLAUDE_CODE_TMPDIR", "XDG_RUNTIME_DIR"), str(self.home / "tmp")),
            **dict.fromkeys(("ANTHROPIC_API_KEY", "GEMINI_API_KEY"), "dummy"),
            **dict.fromkeys(("ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"), self.url),
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_TELEMETRY": "1",
            "DISABLE_ERROR_REPORTING": "1",
            "DISABLE_AUTOUPDATER": "1",
        }

    def run(self, command, cwd, **env):
        env = self.environment() | env
        return subprocess.run(
            command, cwd=cwd, env=env, input="", capture_output=True, text=True, timeout=180
        )

    def heard(self, cue):
        """Return all the text that the model was sent in the conversation with this cue."""
        return "\n".join(_texts([turn for turn in self.conversations[cue] if not _is_the_models(turn)]))

    def reply_to(self, messages, model, tools):
        for place in reversed(range(len(messages))):
            content = messages[place].get("content") or messages[place].get("parts") or ""
            blocks = [{"text": content}] if isinstance(content, str) else content
            prompt = "".join(block.get("text", "") for block in blocks)
            cue = next((cue for cue in self.scripts if cue in prompt), None)
            if cue and messages[place].get("role") == "user":
                self.conversations[cue], self.requests[cue] = messages, (model, tools)
                turns = self.scripts[cue][sum(map(_is_the_models, messages[place:])) :]
                return turns[0] if turns else "Done."
        return "Done."


def _is_the_models(turn):
    return turn.get("role") in ("assistant", "model") or turn.get("type", "").endswith("_call")


def _texts(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item)
    elif isinstance(value, dict):
        yield from _texts(
            [
                value.get(key)
                for key in ("text", "content", "output", "parts", "functionResponse", "response", "error")
            ]
        )


def _for_claude(model, turn):
    if isinstance(turn, str):
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": turn}
    else:
        block = {**turn, "id": f"toolu_{uuid.uuid4().hex}", "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(turn["input"])}
    message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "model": model}
    ending = {"stop_reason": "end_turn" if isinstance(turn, str) else "tool_use"}
    return [
        {
            "type": "message_start",
            "message": {**message, "content": [], "usage": {**USAGE, "output_tokens": 1}},
        },
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": ending, "usage": {"output_tokens": OUTPUT_TOKENS}},
        {"type": "message_stop"},
    ]


def _for_codex(_model, turn):
    name = uuid.uuid4().hex
    if isinstance(turn, str):
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": turn}]}
    else:
        call = (
            tool("exec_command", cmd=turn["input"]["command"], yield_time_ms=30000)
            if turn["name"] == "Bash"
            else turn
        )
        item = {
            "type": "function_call",
            "call_id": name,
            "name": call["name"],
            "arguments": json.dumps(call["input"]),
        }
        item |= {"namespace": turn["namespace"]} if "namespace" in turn else {}
    usage = {
        "input_tokens": 130,
        "input_tokens_details": {"cached_tokens": 30},
        "output_tokens": OUTPUT_TOKENS,
    }
    return [
        {"type": "response.created", "response": {"id": name}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": name, "usage": usage | {"total_tokens": 137}}},
    ]


def _for_gemini(_model, turn):
    if isinstance(turn, str):
        part = {"text": turn}
    else:
        name = "run_shell_command" if turn["name"] == "Bash" else turn["name"]
        part = {"functionCall": {"name": name, "args": turn["input"]}}
    usage = {"promptTokenCount": 130, "cachedContentTokenCount": 30, "candidatesTokenCount": OUTPUT_TOKENS}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    return [{"candidates": [candidate], "usageMetadata": usage}]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not request.get("stream") and "stream" not in self.path:
            self.send_error(404)
            return
        apis = {"messages": _for_claude, "input": _for_codex, "contents": _for_gemini}
        key, model = next(key for key in apis if key in request), request.get("model") or self.path
        declared = (
            declaration
            for group in request.get("tools", ())
            for declaration in group.get("functionDeclarations", [group])
        )
        tools = {declaration.get("name") for declaration in declared}
        turn = self.server.reply_to(request[key], model, tools) if tools else "Done."
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in apis[key](model, turn):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass


def program(name):
    """Return an agent's path in SESSIONKIT_TEST_AGENTS, or skip the test. One on PATH may be signed in."""
    folder = os.environ.get("SESSIONKIT_TEST_AGENTS")
    if not folder or not os.path.exists(os.path.join(folder, name)):
        pytest.skip(f"SESSIONKIT_TEST_AGENTS does not name a folder with {name}")
    return os.path.join(folder, name)


@pytest.fixture
def model(tmp_path):
    (tmp_path / "empty").mkdir()
    with StandIn(tmp_path / "empty") as server:
        yield server
        server.shutdown()
