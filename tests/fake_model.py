"""A model server on loopback that follows a script. It is the only thing that the tests fake."""

import itertools
import json
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

KEY = "fake-key-5f1d09c2"
NAME = "fake-model"
INPUT_TOKENS, OUTPUT_TOKENS = 50, 10


@dataclass(frozen=True)
class Cut:
    """A reply that stops at the token limit."""

    text: str


@dataclass(frozen=True)
class Raw:
    """A response exactly as given. With `hang`, the connection then stays open and silent."""

    body: str
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)
    hang: bool = False


Step = str | Cut | Raw


def failure(status: int, message: str, headers: Mapping[str, str] | None = None, **fields: Any) -> Raw:
    return Raw(json.dumps({"error": {"message": message, **fields}}), status, headers or {})


def stream(*events: Any) -> str:
    return "".join(f"data: {json.dumps(event, ensure_ascii=False)}\n\n" for event in events)


class FakeModel:
    """Answers with `replies` in turn, over and over; or with what a function makes of each request's body.

    `pages` are the answers to GET, by path.
    """

    def __init__(
        self,
        replies: Iterable[Step] | Callable[[dict[str, Any]], Step],
        delay: float = 0,
        provider: str = "openai",
        pages: Mapping[str, Any] | None = None,
    ) -> None:
        self.requests: list[dict[str, Any]] = []
        self.headers: list[dict[str, str]] = []
        self.paths: list[str] = []
        self.most_at_once = 0
        self._script = replies if callable(replies) else _in_turn(replies)
        self._delay, self._provider = delay, provider
        self._pages = {"/v1/models": {"data": [{"id": NAME}]}, **(pages or {})}
        self._lock, self._closing, self._waiting = threading.Lock(), threading.Event(), 0
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.model = self

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error: object) -> None:
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self._server.server_port}{'/v1' if self._provider == 'openai' else ''}"

    @property
    def variables(self) -> dict[str, str]:
        values = {"PROVIDER": self._provider, "BASE_URL": self.url, "MODEL": NAME, "API_KEY": KEY}
        return {f"AUDITION_{name}": value for name, value in values.items()}

    def _answer(self, path: str, headers: dict[str, str], body: dict[str, Any]) -> Raw:
        with self._lock:
            self.requests.append(body)
            self.headers.append(headers)
            self.paths.append(path)
            steps = [self._script(body) for _ in range(body.get("n", 1))]
            self._waiting += 1
            self.most_at_once = max(self.most_at_once, self._waiting)
        self._closing.wait(self._delay)
        with self._lock:
            self._waiting -= 1
        if isinstance(steps[0], Raw):
            return steps[0]
        write = _anthropic_events if path.endswith("/messages") else _openai_events
        return Raw(stream(*(event for i, step in enumerate(steps) for event in write(i, step, body["model"]))))


def _in_turn(replies: Iterable[Step]) -> Callable[[dict[str, Any]], Step]:
    turns = itertools.cycle(replies)
    return lambda body: next(turns)


def _pieces(step: Any) -> list[str]:
    text = step.text if isinstance(step, Cut) else step
    return [text[start : start + 40] for start in range(0, len(text), 40)]


def _openai_events(index: int, step: Step, model: str) -> Iterator[Any]:
    def event(delta: dict[str, str], ending: str | None = None) -> Any:
        return {"model": model, "choices": [{"index": index, "delta": delta, "finish_reason": ending}]}

    yield event({"reasoning_content": "Let me think."})
    yield from (event({"content": piece}) for piece in _pieces(step))
    yield event({}, "length" if isinstance(step, Cut) else "stop")
    yield {"choices": [], "usage": {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}}


def _anthropic_events(index: int, step: Step, model: str) -> Iterator[Any]:
    yield {"type": "message_start", "message": {"model": model, "usage": {"input_tokens": INPUT_TOKENS}}}
    yield {"type": "content_block_delta", "delta": {"type": "thinking_delta", "thinking": "Let me think."}}
    for piece in _pieces(step):
        yield {"type": "content_block_delta", "delta": {"type": "text_delta", "text": piece}}
    ending = "max_tokens" if isinstance(step, Cut) else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": ending}, "usage": {"output_tokens": OUTPUT_TOKENS}}
    yield {"type": "message_stop"}


class _Server(ThreadingHTTPServer):
    request_queue_size = 256
    model: FakeModel


class _Handler(BaseHTTPRequestHandler):
    server: _Server

    def do_GET(self) -> None:
        page = self.server.model._pages.get(self.path.partition("?")[0], failure(404, "Nothing here"))
        self._write(page if isinstance(page, Raw) else Raw(json.dumps(page)))

    do_HEAD = do_GET

    def do_POST(self) -> None:
        with suppress(ValueError):  # a client that was cancelled sends half a body
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            headers = {name.lower(): value for name, value in self.headers.items()}
            self._write(self.server.model._answer(self.path, headers, body))

    def _write(self, response: Raw) -> None:
        with suppress(ConnectionError):
            self.send_response(response.status)
            for name, value in response.headers.items():
                self.send_header(name, value)
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(response.body.encode())
                if response.hang:
                    self.server.model._closing.wait()

    def log_message(self, format: str, *arguments: Any) -> None:
        pass
