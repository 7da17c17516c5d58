"""One server: what it is sent, what it turned out not to accept, and how its replies are read."""

import asyncio
import json
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, suppress
from typing import Any

import httpx

from audition.model.samples import Prompt, Reply
from audition.sampling.client.dialects import AnthropicTranscript, OpenAITranscript, PartialReply, Transcript
from audition.sampling.client.events import parse, read_events
from audition.sampling.client.faults import BadRequest, Fault, Final, Stall, Unreachable, error_in, fault_from
from audition.sampling.endpoint import Endpoint

START_SECONDS = 180.0  # of silence before a reply begins: a model may be loading, reading or reasoning
SILENCE_SECONDS = 45.0  # of silence in the middle of one
TOTAL_SECONDS = 1800.0
_OPTIONAL = ("temperature", "stream_options", "stream", "max_tokens", "max_completion_tokens", "n")
_RECORDED = ("temperature", "max_tokens", "max_completion_tokens", "n")
# A small model goes on to explain or try out what it wrote, which costs more time than the function did.
_STOPS = ("\n```\n", "\ndef test_", "\nassert ", "\nprint(", "\nif __name__")


class Connection:
    def __init__(self, endpoint: Endpoint, temperature: float) -> None:
        self.endpoint = endpoint
        self._temperature = min(temperature, 1) if endpoint.provider == "anthropic" else temperature
        self._rejected: defaultdict[str, set[str]] = defaultdict(set)  # fields, by model
        self._queued: set[asyncio.Timeout] = set()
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

    async def models(self) -> list[str]:
        """The names that the server lists; none if it has no such list."""
        status, body = await self._get(self.endpoint.url("models"))
        if status == 401:
            raise fault_from(self.endpoint, "", status, {}, error_in(body) or body)
        with suppress(TypeError, KeyError):
            return [str(entry["id"]) for entry in body["data"]]
        return []

    async def slots(self) -> int:
        """How many replies one request may ask for. Only llama-server is known to read their prompt just once."""
        if self.endpoint.provider == "openai" and self.endpoint.is_self_hosted:
            with suppress(Fault, TypeError, KeyError, ValueError):
                _, body = await self._get(self.endpoint.url("props").replace("/v1/props", "/props"), seconds=2)
                return max(1, int(body["total_slots"]))
        return 1

    async def ask(self, model: str, prompt: Prompt, n: int, max_tokens: int, deliver: Callable[[Reply], None]) -> None:
        """Deliver between 1 and n replies, or raise a Fault, perhaps after some."""
        while True:
            body = self._body(model, prompt, n, max_tokens)
            try:
                return await self._post(body, prompt.prefill, deliver)
            except BadRequest as rejection:
                field = next((field for field in _OPTIONAL if field in body and rejection.names(field)), None)
                if field is None or (field == "max_tokens" and self.endpoint.provider == "anthropic"):
                    raise
                self._rejected[model].add(field)

    def _body(self, model: str, prompt: Prompt, n: int, max_tokens: int) -> dict[str, Any]:
        rejected = self._rejected[model]
        messages = [{"role": message.role, "content": message.content} for message in prompt.messages]
        body: dict[str, Any] = {"model": model, "messages": messages, "stream": True, "temperature": self._temperature}
        # Ollama knows only `max_tokens`, and OpenAI's reasoning models only `max_completion_tokens`.
        body["max_completion_tokens" if "max_tokens" in rejected else "max_tokens"] = max_tokens
        if self.endpoint.provider != "anthropic" and "stream" not in rejected:
            body["stream_options"] = {"include_usage": True}
        if n > 1:
            body["n"] = n
        if prompt.prefill:
            messages.append({"role": "assistant", "content": prompt.prefill})
        if self.endpoint.provider == "embedded":
            body["stop"] = _STOPS
        return {field: value for field, value in body.items() if field not in rejected}

    async def _post(self, body: dict[str, Any], prefill: str, deliver: Callable[[Reply], None]) -> None:
        transcript = AnthropicTranscript() if self.endpoint.provider == "anthropic" else OpenAITranscript()
        n = body.get("n", 1)
        delivered: set[int] = set()

        def release(at_end: bool) -> None:
            for index, partial in transcript.replies.items():
                complete = partial.ending not in (None, "error") and (at_end or (n > 1 and partial.counted))
                if complete and index not in delivered and len(delivered) < n:
                    deliver(self._reply(partial, body, prefill, pays_for_prompt=not delivered))
                    delivered.add(index)

        try:
            await self._stream(body, transcript, lambda: release(at_end=False))
        except Fault:
            release(at_end=True)
            if len(delivered) < n:
                raise
        release(at_end=True)
        if not delivered:
            raise Fault(f"The reply from {self.endpoint} broke off before its end. Try again.")

    async def _stream(self, body: dict[str, Any], transcript: Transcript, on_event: Callable[[], None]) -> None:
        url, headers = self.endpoint.url(transcript.route), {"content-type": "application/json"}
        try:
            async with (
                asyncio.timeout(TOTAL_SECONDS),
                asyncio.timeout(None) as silence,
            ):
                self._restart_timeouts(silence, begun=False)
                async with self._http.stream("POST", url, content=json.dumps(body), headers=headers) as response:
                    if response.status_code != 200:
                        self._restart_timeouts(silence, begun=True)
                        content = parse(await _start_of(response))
                        error = error_in(content) or content
                        raise fault_from(self.endpoint, body["model"], response.status_code, response.headers, error)
                    async with aclosing(read_events(self._watched(response, silence, transcript))) as events:
                        async for event in events:
                            if error := error_in(event):
                                raise fault_from(self.endpoint, body["model"], 200, response.headers, error)
                            self._read(transcript, event)
                            on_event()
        except TimeoutError:
            raise Stall(f"The reply from {self.endpoint} stalled. Check the server, and try again.") from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise self._transport_fault(error) from None
        finally:
            self._queued.discard(silence)

    def _read(self, transcript: Transcript, event: Any) -> None:
        try:
            transcript.read(event)
        except (AttributeError, KeyError, TypeError, ValueError, OverflowError):
            raise Fault(f"{self.endpoint} sent something that is not a reply. Check `base_url`.") from None

    async def _watched(
        self, response: httpx.Response, silence: asyncio.Timeout, transcript: Transcript
    ) -> AsyncIterator[bytes]:
        async for chunk in response.aiter_bytes():
            yield chunk
            self._restart_timeouts(silence, begun=any(any(partial.parts) for partial in transcript.replies.values()))

    def _restart_timeouts(self, silence: asyncio.Timeout, begun: bool) -> None:
        """Text in one reply also restarts the timeouts of queued requests: some servers answer one at a time."""
        if self.endpoint.provider == "embedded":
            return  # it needs no timeout: a busy machine slows it greatly, and a crash closes the connection
        now = asyncio.get_running_loop().time()
        self._queued.add(silence)
        for waiting in self._queued if begun else (silence,):
            if not waiting.expired():
                waiting.reschedule(now + (SILENCE_SECONDS if begun and waiting is silence else START_SECONDS))
        if begun:
            self._queued.discard(silence)

    def _reply(self, partial: PartialReply, body: dict[str, Any], prefill: str, pays_for_prompt: bool) -> Reply:
        text = _storable("".join(partial.parts))
        return Reply(
            text=self.endpoint.without_key(prefill + text.removeprefix(prefill)),
            # llama-server reports its file's path, which does not belong in a record.
            model=self.endpoint.without_key(_without_folders(_storable(str(partial.model or body["model"])))),
            sent={field: body[field] for field in _RECORDED if field in body},
            truncated=partial.truncated,
            error="The model declined to answer." if partial.declined else None,
            input_tokens=max(partial.input_tokens, 0) if pays_for_prompt else 0,
            output_tokens=max(partial.output_tokens, 0),
        )

    async def _get(self, url: str, seconds: float = 10) -> tuple[int, Any]:
        try:
            async with asyncio.timeout(seconds), self._http.stream("GET", url) as response:
                return response.status_code, parse(await _start_of(response))
        except (TimeoutError, httpx.HTTPError, httpx.InvalidURL) as error:
            raise self._transport_fault(error) from None

    def _transport_fault(self, error: Exception) -> Fault:
        cause = self.endpoint.without_key(str(error)).rstrip(".") or type(error).__name__
        if isinstance(error, httpx.ReadError | httpx.WriteError | httpx.RemoteProtocolError | httpx.DecodingError):
            return Fault(f"The connection to {self.endpoint} broke. {cause}. Try again.")
        advice = "Check `base_url`, and that the server is running."
        return Unreachable(f"Cannot reach {self.endpoint}. {cause}.", "base_url", advice)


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
