"""A model on loopback that replays a script, so that real Pi runs with no key and no network.

A script has one step for each request: a string (the final answer), a `Call`, a list of them (one parallel batch), a
`Reply`, or a function from the request's body to any of these. When the script runs out the model says "done". Pi's
requests for a summary declare no tools; they get `SUMMARY` and use up no step.
"""

import json
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

CONTEXT_WINDOW = 100_000
SUMMARY = "SCRIPTED SUMMARY"

Json = dict[str, Any]


@dataclass
class Call:
    name: str
    arguments: Json


@dataclass
class Reply:
    """`prompt_tokens` near CONTEXT_WINDOW makes Pi compact."""

    text: str = ""
    calls: list[Call] = field(default_factory=list)
    prompt_tokens: int = 100
    http_error: tuple[int, str] | None = None


Answer = str | Call | list[Call] | Reply
Script = Iterable[Answer | Callable[[Json], Answer]]


def call(name: str, **arguments: Any) -> Call:
    return Call(name, arguments)


def bash(command: str) -> Call:
    return call("bash", command=command)


class ScriptedModel:
    """A streaming chat-completions endpoint."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._calls_made = 0
        self.load([])
        answer = self._answer

        class Handler(BaseHTTPRequestHandler):
            def log_message(self, *_: Any) -> None:
                pass

            def do_POST(self) -> None:
                status, kind, body = answer(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
                self.send_response(status)
                self.send_header("Content-Type", kind)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def load(self, script: Script) -> list[Json]:
        """Replace the script. Returns the list that collects requests from now on."""
        with self._lock:
            self._steps = iter(script)
            self.requests: list[Json] = []
            return self.requests

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def _reply_to(self, request: Json) -> Reply:
        with self._lock:
            self.requests.append(request)
            step = next(self._steps, "done") if request.get("tools") else SUMMARY
        answer = step(request) if callable(step) else step
        if isinstance(answer, Reply):
            return answer
        if isinstance(answer, str):
            return Reply(answer)
        return Reply(calls=answer if isinstance(answer, list) else [answer])

    def _answer(self, request: Json) -> tuple[int, str, bytes]:
        reply = self._reply_to(request)
        if reply.http_error:
            status, message = reply.http_error
            return status, "application/json", json.dumps({"error": {"message": message}}).encode()
        delta: Json = {"role": "assistant", "content": reply.text}
        for index, item in enumerate(reply.calls):
            self._calls_made += 1
            function = {"name": item.name, "arguments": json.dumps(item.arguments)}
            made = {"index": index, "id": f"call_{self._calls_made}", "type": "function", "function": function}
            delta.setdefault("tool_calls", []).append(made)
        ending = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if reply.calls else "stop"}
        usage = {"prompt_tokens": reply.prompt_tokens, "completion_tokens": 10}
        chunks = [{"choices": [{"index": 0, "delta": delta}]}, {"choices": [ending], "usage": usage}]
        body = "".join(f"data: {line}\n\n" for line in [*map(json.dumps, chunks), "[DONE]"])
        return 200, "text/event-stream", body.encode()
