"""A stand-in for the model API on 127.0.0.1, so that the real Claude Code can run with no account or network.

A script is a list of turns: a tool call, or the text that ends the turn. The newest prompt that holds
a script's cue selects it.
"""

import json
import os
import subprocess
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

USAGE = {"input_tokens": 100, "cache_read_input_tokens": 30, "cache_creation_input_tokens": 5}
OUTPUT_TOKENS = 7


def tool(name, **arguments):
    return {"type": "tool_use", "name": name, "input": arguments}


def bash(command):
    return tool("Bash", command=command)


class StandIn(ThreadingHTTPServer):
    def __init__(self, home):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.home = home
        self.scripts = {}
        self.conversations = {}  # The newest messages that the model was sent, by cue.
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def environment(self):
        """All that Claude Code is given: nothing of the user's account, settings or network."""
        return {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            **dict.fromkeys(("TMPDIR", "CLAUDE_CODE_TMPDIR", "XDG_RUNTIME_DIR"), str(self.home)),
            "ANTHROPIC_API_KEY": "dummy",
            "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{self.server_port}",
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
        """All the text that the model was sent in the conversation with this cue."""
        return "\n".join(_texts([turn for turn in self.conversations[cue] if turn["role"] != "assistant"]))

    def reply_to(self, messages):
        for place in reversed(range(len(messages))):
            content = messages[place]["content"]
            blocks = [{"text": content}] if isinstance(content, str) else content
            prompt = "".join(block.get("text", "") for block in blocks)
            cue = next((cue for cue in self.scripts if cue in prompt), None)
            if cue and messages[place]["role"] == "user":
                self.conversations[cue] = messages
                turns = self.scripts[cue][sum(turn["role"] == "assistant" for turn in messages[place:]) :]
                return turns[0] if turns else "Done."
        return "Done."


def _texts(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item)
    elif isinstance(value, dict):
        yield from _texts([value.get("text"), value.get("content")])


def _events(model, turn):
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


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not request.get("stream"):
            self.send_error(404)
            return
        turn = self.server.reply_to(request["messages"]) if request.get("tools") else "Done."
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in _events(request["model"], turn):
            self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass
