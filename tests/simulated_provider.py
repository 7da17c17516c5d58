"""A provider in this process, on a clock that skips every wait. No socket is opened, whatever the address."""

import asyncio
import functools
import json
import selectors
from dataclasses import dataclass, field
from unittest.mock import patch

import httpx

from audition.model.samples import Message, Prompt
from audition.sampling.sampler import Sampler
from audition.settings import Secret, Settings
from fake_model import KEY, NAME

PROMPT = Prompt((Message("user", "Write it."),))


def now():
    return asyncio.get_running_loop().time()


def streamed(*parts, headers=None):
    """A number is seconds of silence, a string is sent as it is, and anything else is an event."""

    async def chunks():
        for part in parts:
            if isinstance(part, int | float):
                await asyncio.sleep(part)
            elif isinstance(part, str):
                yield part.encode()
            else:
                name = f"event: {part['type']}\n" if "type" in part else ""
                yield f"{name}data: {json.dumps(part)}\n\n".encode()

    return httpx.Response(200, headers=headers, content=chunks())


def error(status, message, headers=None, **fields):
    return httpx.Response(status, headers=headers, json={"error": {"message": message, **fields}})


@dataclass
class Request:
    url: str
    body: dict
    at: float


@dataclass
class Simulation:
    """`answer` makes a response of each request's body. `pages` are the answers to GET, by path."""

    answer: object
    pages: dict = field(default_factory=dict)
    requests: list = field(default_factory=list)
    activities: list = field(default_factory=list)
    notices: list = field(default_factory=list)

    def sample(self, n=1, rounds=1, **changes):
        settings = Settings(**{"provider": "openai", "model": NAME, "api_key": Secret(KEY), **changes})
        client = functools.partial(httpx.AsyncClient, transport=httpx.MockTransport(self._respond))
        with patch.object(httpx, "AsyncClient", client), asyncio.Runner(loop_factory=_SkippingLoop) as runner:
            return runner.run(self._sample(Sampler(settings), n, rounds))

    async def _sample(self, sampler, n, rounds):
        listeners = (lambda activity: self.activities.append(activity.text), self.notices.append)
        try:
            return [reply for _ in range(rounds) async for reply in sampler.sample(PROMPT, n, *listeners)]
        finally:
            await sampler.close()

    async def _respond(self, request):
        if request.method == "GET":
            page = self.pages.get(request.url.path)
            return httpx.Response(200, json=page) if page else error(404, "Nothing here")
        self.requests.append(Request(str(request.url), body := json.loads(request.content), now()))
        await asyncio.sleep(0.1)  # on the wire, so that requests which leave together are all under way at once
        return self.answer(body)


class _SkippingSelector(selectors.SelectSelector):
    skipped = 0.0

    def select(self, timeout=None):
        assert timeout is not None, "every task waits for another"
        self.skipped += timeout
        return []


class _SkippingLoop(asyncio.SelectorEventLoop):
    def __init__(self):
        self._clock = _SkippingSelector()
        super().__init__(self._clock)

    def time(self):
        return self._clock.skipped
