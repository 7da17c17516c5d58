"""One server: its HTTP requests, and how their responses become replies."""

import asyncio
import json
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, nullcontext
from typing import Any

import httpx

from audition.model.samples import Effort, Prompt, Reply
from audition.sampling.client.dialects.base import Body, Dialect, PartialReply, Stage, Transcript
from audition.sampling.client.errors import error_in, fault_from
from audition.sampling.client.events import parse, read_events
from audition.sampling.client.pace import Pace
from audition.sampling.client.requests import RequestBuilder, sampling_settings
from audition.sampling.client.timeouts import Timeouts
from audition.sampling.endpoint import Endpoint
from audition.sampling.faults import BadRequest, Fault, Final, NoRetry, Unreachable


def _ignore(stage: Stage) -> None:
    pass


class Connection:
    def __init__(self, endpoint: Endpoint, temperature: float, effort: Effort | None = None) -> None:
        self.endpoint = endpoint
        self.paces: defaultdict[str, Pace] = defaultdict(Pace)  # by model
        self._temperature, self._effort = temperature, effort
        self._builders: dict[str, RequestBuilder] = {}
        self._timeouts = Timeouts(effort)
        try:
            self._http = httpx.AsyncClient(
                headers=endpoint.headers,
                timeout=httpx.Timeout(None, connect=8),
                # llama.cpp may close a connection after a stream without saying so.
                limits=httpx.Limits(max_connections=None, max_keepalive_connections=0),
                trust_env=not endpoint.is_loopback,
                verify=not (endpoint.is_loopback and endpoint.base.scheme == "http"),  # certificates are slow to load
            )
        except (ImportError, ValueError, httpx.InvalidURL):
            raise Final("The proxy variables cannot be used. Set HTTPS_PROXY to an http:// address.") from None

    async def aclose(self) -> None:
        await self._http.aclose()

    def builder(self, model: str) -> RequestBuilder:
        return self._builders.setdefault(model, RequestBuilder(self.endpoint, model, self._temperature, self._effort))

    async def get(self, url: str, seconds: float = 10) -> tuple[int, Any]:
        """The status and the body."""
        try:
            async with asyncio.timeout(seconds), self._http.stream("GET", url) as response:
                return response.status_code, parse(await _start_of(response))
        except (TimeoutError, httpx.HTTPError, httpx.InvalidURL) as error:
            raise self._transport_fault(error) from None

    async def ask(
        self,
        model: str,
        prompt: Prompt,
        n: int,
        max_tokens: int | None,
        deliver: Callable[[Reply], None],
        on_stage: Callable[[Stage], None] = _ignore,
    ) -> None:
        """Make one request, and deliver up to n replies; or raise a Fault, perhaps after some.

        There are none if the server rejected something that the next request will do without.
        """
        builder = self.builder(model)
        body = builder.body(prompt, n, max_tokens)
        try:
            await self._post(builder.dialect, body, prompt.prefill, deliver, on_stage)
        except BadRequest as rejection:
            if not builder.learn(rejection, body):
                raise

    async def _post(
        self,
        dialect: Dialect,
        body: Body,
        prefill: str,
        deliver: Callable[[Reply], None],
        on_stage: Callable[[Stage], None],
    ) -> None:
        transcript, n = dialect.transcript(), body.get("n", 1)
        delivered: set[int] = set()

        def deliver_complete(at_end: bool) -> None:
            """In a batch, a reply is delivered once its token counts have come. A lone one waits for the end."""
            for index, partial in transcript.replies.items():
                complete = partial.ending not in (None, "error") and (at_end or (n > 1 and partial.counted))
                if complete and index not in delivered and len(delivered) < n:
                    on_stage(Stage.WRITING)  # an empty reply also shows that the server took the request
                    deliver(self._reply(partial, body, prefill, pays_for_prompt=not delivered))
                    delivered.add(index)

        def on_event() -> None:
            if transcript.stage is not Stage.QUEUED:
                on_stage(transcript.stage)
            deliver_complete(at_end=False)

        try:
            await self._stream(dialect.route, body, transcript, on_event)
        except Fault:
            deliver_complete(at_end=True)
            if len(delivered) < n:
                raise
        deliver_complete(at_end=True)
        if not delivered:
            raise Fault(f"The reply from {self.endpoint} broke off before its end. Try again.")

    async def _stream(self, route: str, body: Body, transcript: Transcript, on_event: Callable[[], None]) -> None:
        url, headers = self.endpoint.url(route), {"content-type": "application/json"}
        # The embedded model needs no timeout: a busy machine slows it greatly, and a crash closes the connection.
        timeouts = nullcontext(_ignore) if self.endpoint.provider == "embedded" else self._timeouts.for_request()
        try:
            async with (
                timeouts as heard,
                self._http.stream("POST", url, content=json.dumps(body), headers=headers) as response,
            ):
                if response.status_code != 200:
                    content = parse(await _start_of(response))
                    error = error_in(content) or content
                    raise fault_from(self.endpoint, body["model"], response.status_code, response.headers, error)
                async with aclosing(read_events(_chunks(response, lambda: heard(transcript.stage)))) as events:
                    async for event in events:
                        if error := error_in(event):
                            raise fault_from(self.endpoint, body["model"], 200, response.headers, error)
                        self._read(transcript, event)
                        on_event()
                heard(transcript.stage)  # a reply that is not streamed has been read only now
        except TimeoutError:
            raise NoRetry(f"The reply from {self.endpoint} stalled. Check the server, and try again.") from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise self._transport_fault(error) from None

    def _read(self, transcript: Transcript, event: Any) -> None:
        try:
            transcript.read(event)
        except (AttributeError, KeyError, TypeError, ValueError, OverflowError):
            raise Fault(f"{self.endpoint} sent something that is not a reply. Check `base_url`.") from None

    def _reply(self, partial: PartialReply, body: Body, prefill: str, pays_for_prompt: bool) -> Reply:
        text = _storable("".join(partial.parts))
        return Reply(
            text=self.endpoint.without_key(prefill + text.removeprefix(prefill)),
            # llama-server reports its file's path, which does not belong in a record.
            model=self.endpoint.without_key(_without_folders(_storable(str(partial.model or body["model"])))),
            sent=sampling_settings(body),
            truncated=partial.truncated,
            error="The model declined to answer." if partial.declined else None,
            input_tokens=max(partial.input_tokens, 0) if pays_for_prompt else 0,
            output_tokens=max(partial.output_tokens, 0),
        )

    def _transport_fault(self, error: Exception) -> Fault:
        cause = self.endpoint.without_key(str(error)).rstrip(".") or type(error).__name__
        if isinstance(error, httpx.ReadError | httpx.WriteError | httpx.RemoteProtocolError | httpx.DecodingError):
            return Fault(f"The connection to {self.endpoint} broke. {cause}. Try again.")
        advice = "Check `base_url`, and that the server is running."
        return Unreachable(f"Cannot reach {self.endpoint}. {cause}.", "base_url", advice)


async def _chunks(response: httpx.Response, after_each: Callable[[], None]) -> AsyncIterator[bytes]:
    async for chunk in response.aiter_bytes():
        yield chunk
        after_each()


async def _start_of(response: httpx.Response) -> bytes:
    content = b""
    async for chunk in response.aiter_bytes():
        if len(content := content + chunk) > 4_000_000:
            break
    return content


def _storable(text: str) -> str:
    """Joins surrogate pairs that were split between events, and replaces lone halves."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _without_folders(model: str) -> str:
    is_path = model.startswith(("/", "~")) or model[1:3] == ":\\"
    return model.replace("\\", "/").rpartition("/")[2] if is_path else model
