"""Sampling from servers, well behaved and otherwise."""

import asyncio
import json
import socket
from contextlib import aclosing

import pytest

from audition.errors import Refusal
from audition.model.samples import Message, Prompt
from audition.sampling.client import draw, events, pace
from audition.sampling.endpoint import remote_endpoint
from audition.sampling.sampler import Sampler, describe, diagnose
from audition.settings import Secret, Settings
from fake_model import INPUT_TOKENS, KEY, NAME, OUTPUT_TOKENS, Cut, FakeModel, Raw, failure, stream

PROMPT = Prompt((Message("user", "Write it."),))
BEGUN = {"choices": [{"delta": {"content": "def f"}}]}
ENDED = {"choices": [{"delta": {"content": "():"}, "finish_reason": "stop"}]}


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(draw, "FIRST_PAUSE", 0.001)
    monkeypatch.setattr(pace, "SHORTEST_WAIT", 0.001)


def settings_for(model, /, **changes):
    provider = model.variables["AUDITION_PROVIDER"]
    return Settings(**{"provider": provider, "base_url": model.url, "model": NAME, "api_key": Secret(KEY), **changes})


def ignore(message):
    pass


async def sample(settings, n=1, on_notice=ignore):
    sampler = Sampler(settings)
    try:
        return [reply async for reply in sampler.sample(PROMPT, n, ignore, on_notice)]
    finally:
        await sampler.close()


@pytest.mark.parametrize(("provider", "header"), [("openai", "authorization"), ("anthropic", "x-api-key")])
async def test_replies_arrive_whole_without_reasoning_and_with_their_tokens(provider, header):
    text = "é\u2028" * 50
    with FakeModel([text, Cut("half")], provider=provider) as model:
        replies = await sample(settings_for(model), n=2)
    assert {(reply.text, reply.truncated) for reply in replies} == {(text, False), ("half", True)}
    assert {(r.model, r.input_tokens, r.output_tokens) for r in replies} == {(NAME, INPUT_TOKENS, OUTPUT_TOKENS)}
    assert model.headers[0][header].endswith(KEY)
    assert not any("n" in request or "seed" in request for request in model.requests)


@pytest.mark.parametrize(
    ("provider", "body"),
    [
        ("openai", json.dumps({"choices": [{"message": {"content": "def f():"}, "finish_reason": "stop"}]}, indent=1)),
        ("anthropic", json.dumps({"content": [{"type": "text", "text": "def f():"}], "stop_reason": "end_turn"})),
        ("openai", ": working\n\n" + stream({"choices": []}, BEGUN, ENDED).replace("\n", "\r\n") + "data: [DONE]"),
        ("openai", stream(BEGUN, ENDED).rstrip()),
    ],
    ids=["not streamed", "anthropic, not streamed", "comments and CRLF", "no last blank line"],
)
async def test_other_ways_to_write_a_reply(provider, body):
    with FakeModel([Raw(body)], provider=provider) as model:
        assert [reply.text for reply in await sample(settings_for(model))] == ["def f():"]


async def test_a_reply_does_not_wait_for_the_others_and_closing_abandons_them():
    with FakeModel(["quick", Raw("", hang=True)]) as model:
        sampler, before = Sampler(settings_for(model)), asyncio.all_tasks()
        async with aclosing(sampler.sample(PROMPT, 2, ignore, ignore)) as replies:
            assert (await anext(replies)).text == "quick"
        await sampler.close()
    await asyncio.wait_for(asyncio.gather(*asyncio.all_tasks() - before), 30)


async def test_concurrent_calls_share_one_bound():
    with FakeModel(["ok"], delay=0.02) as model:
        sampler = Sampler(settings_for(model, concurrency=2))

        async def call():
            return [reply async for reply in sampler.sample(PROMPT, 3, ignore, ignore)]

        assert [len(replies) for replies in await asyncio.gather(call(), call())] == [3, 3]
        await sampler.close()
    assert model.most_at_once <= 2


async def test_llama_server_is_asked_in_batches_that_pay_for_the_prompt_once():
    with FakeModel(["ok"], pages={"/props": {"total_slots": 4}}) as model:
        replies = await sample(settings_for(model), n=6)
    assert sorted(request["n"] for request in model.requests) == [2, 4]
    assert sum(reply.input_tokens for reply in replies) == 2 * INPUT_TOKENS
    assert sum(reply.output_tokens for reply in replies) == 6 * OUTPUT_TOKENS


@pytest.mark.parametrize("to_n", [failure(400, "'n' must be 1"), Raw(stream(BEGUN, ENDED))], ids=["rejects", "ignores"])
async def test_a_server_that_does_not_batch_after_all(to_n):
    with FakeModel(lambda body: to_n if "n" in body else "ok", pages={"/props": {"total_slots": 4}}) as model:
        assert [reply.error for reply in await sample(settings_for(model), n=4)] == [None] * 4


@pytest.mark.parametrize(
    ("field", "answer", "sent"),
    [
        ("temperature", failure(400, "Unsupported value", param="temperature"), {"max_tokens"}),
        ("temperature", failure(200, "`temperature` is deprecated", code=400), {"max_tokens"}),
        ("max_tokens", failure(400, "'max_tokens' is unsupported"), {"temperature", "max_completion_tokens"}),
        (
            "stream_options",
            Raw('{"detail": [{"loc": ["body", "stream_options"]}]}', 422),
            {"temperature", "max_tokens"},
        ),
        ("stream", Raw('[{"error": {"message": "Unknown name \\"stream\\""}}]', 400), {"temperature", "max_tokens"}),
    ],
)
async def test_a_rejected_field_is_dropped_for_good_and_not_recorded(field, answer, sent):
    with FakeModel(lambda body: answer if field in body else "ok") as model:
        replies = await sample(settings_for(model, concurrency=1), n=2)
    assert [(reply.text, set(reply.sent)) for reply in replies] == [("ok", sent)] * 2
    assert len(model.requests) == 3


PASSING_FAULTS = {
    "rate limit": failure(429, "Slow down", {"retry-after-ms": "5"}),
    "overloaded": failure(529, "Overloaded"),
    "gateway page": Raw("<html>Bad gateway</html>", 502),
    "error under 200": failure(200, "Upstream failed"),
    "error in the stream": Raw(stream(BEGUN, {"type": "error", "error": {"type": "overloaded_error"}})),
    "error in a choice": Raw(stream(BEGUN, {"choices": [{"finish_reason": "error", "error": {"code": 502}}]})),
    "cut stream": Raw(stream(BEGUN)),
    "cut connection": Raw(stream(BEGUN), headers={"content-length": "9999"}),
    "empty body": Raw(""),
    "not JSON": Raw("data: {oops\n\n"),
    "wrong shape": Raw(stream({"choices": [7]})),
}


@pytest.mark.parametrize("fault", PASSING_FAULTS.values(), ids=PASSING_FAULTS)
async def test_a_passing_fault_is_retried(fault):
    with FakeModel([fault, "ok"]) as model:
        assert [reply.text for reply in await sample(settings_for(model))] == ["ok"]


async def test_lost_samples_are_counted_and_the_queue_is_given_up():
    with FakeModel(["ok", *[failure(500, "Broken")] * 99]) as model:
        replies = await sample(settings_for(model, concurrency=1), n=20)
    assert [reply.text for reply in replies] == ["ok"] + [""] * 19
    assert all("Broken" in reply.error for reply in replies[1:])
    assert len(model.requests) == 6


async def test_an_endless_reply_is_lost(monkeypatch):
    monkeypatch.setattr(events, "MAX_BYTES", 1000)
    with FakeModel(["x" * 2000]) as model:
        [reply] = await sample(settings_for(model))
    assert "too long" in reply.error


async def test_a_declined_request_is_a_lost_sample():
    with FakeModel([Raw(stream({"choices": [{"delta": {}, "finish_reason": "content_filter"}]}))]) as model:
        [reply] = await sample(settings_for(model))
    assert "declined" in reply.error


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (failure(401, f"Wrong key: {KEY}"), "key was not accepted"),
        (Raw('[{"error": {"message": "API key not valid."}}]', 400), "key was not accepted"),
        (failure(429, "Over quota", type="insufficient_quota"), "no quota"),
        (failure(402, "Pay up"), "no quota"),
        (failure(404, "No such model"), f"`{NAME}` was not found"),
        (failure(400, "Something else"), "Something else"),
        (Raw("", 307, {"location": "/elsewhere"}), "redirects"),
    ],
)
async def test_a_final_error_is_a_refusal_after_one_request(answer, words):
    with FakeModel([answer]) as model, pytest.raises(Refusal, match=words) as refusal:
        await sample(settings_for(model, concurrency=1), n=4)
    assert len(model.requests) == 1 and KEY not in str(refusal.value)


async def test_a_small_context_is_tried_with_no_limit_on_the_reply_before_it_is_refused():
    with FakeModel([failure(400, "Over the context length")]) as model, pytest.raises(Refusal, match="context_tokens"):
        await sample(settings_for(model))
    assert {"max_tokens", "max_completion_tokens"}.isdisjoint(model.requests[-1])


async def test_an_unreachable_server():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        settings = Settings(provider="openai", base_url=f"http://127.0.0.1:{unheard.getsockname()[1]}/v1", model=NAME)
        with pytest.raises(Refusal, match="Cannot reach"):
            await sample(settings, n=2)
        assert "Cannot reach" in await diagnose(settings)


async def test_models_share_the_samples_and_one_may_fail_alone():
    notices = []
    with FakeModel(lambda body: failure(404, "Unknown") if body["model"] == "c" else "ok") as model:
        replies = await sample(settings_for(model, model="a, b,c"), n=4, on_notice=notices.append)
    assert sorted((reply.model, reply.text) for reply in replies) == [("a", "ok"), ("a", "ok"), ("b", "ok"), ("c", "")]
    assert len(notices) == 1 and "`c` was not found" in notices[0]


async def test_the_only_model_needs_no_name():
    with FakeModel(["ok"]) as model:
        assert [reply.model for reply in await sample(settings_for(model, model=None))] == [NAME]


async def test_one_of_several_models_must_be_named():
    with FakeModel(["ok"], pages={"/v1/models": {"data": [{"id": "a:latest"}, {"id": "b"}]}}) as model:
        with pytest.raises(Refusal, match="such as a:latest, b"):
            await sample(settings_for(model, model=None))
        assert await diagnose(settings_for(model, model="a")) is None
        assert "does not list `z`" in await diagnose(settings_for(model, model="z"))
    assert model.requests == []


async def test_a_reply_holds_no_key_no_folder_and_no_broken_character():
    choice = {"delta": {"content": f"{KEY} \ud83d"}, "finish_reason": "stop"}
    with FakeModel([Raw(f"data: {json.dumps({'model': '/home/me/m.gguf', 'choices': [choice]})}\n\n")]) as model:
        [reply] = await sample(settings_for(model))
    assert (reply.text, reply.model) == ("[key] \ufffd", "m.gguf")


async def test_loopback_goes_past_a_proxy(monkeypatch):
    with FakeModel(["direct"]) as model, FakeModel(["proxied"]) as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "")
        assert [reply.text for reply in await sample(settings_for(model))] == ["direct"]


async def test_azure_gets_its_path_query_and_header():
    with FakeModel(["ok"]) as model:
        await sample(settings_for(model, base_url=model.url.replace("/v1", "/openai/deployments/d/?api-version=1")))
    assert model.paths == ["/openai/deployments/d/chat/completions?api-version=1"]
    assert model.headers[0]["api-key"] == KEY and "authorization" not in model.headers[0]


@pytest.mark.parametrize(
    ("url", "is_sent"),
    [(None, True), ("http://api.openai.com/v1", False), ("https://api.openai.com.example/v1", False)],
)
def test_a_providers_own_variable_serves_its_host_alone(monkeypatch, url, is_sent):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert bool(remote_endpoint(Settings(provider="openai", base_url=url)).headers) is is_sent


@pytest.mark.parametrize(
    "wrong", [{"base_url": "localhost:80"}, {"base_url": "http://a:b"}, {"api_key": Secret("a\nb")}]
)
def test_a_malformed_address_or_key(wrong):
    with pytest.raises(Refusal):
        remote_endpoint(Settings(provider="openai", **wrong))


def test_the_description_shows_no_credentials():
    settings = Settings(
        provider="openai", base_url="https://me:pw@host.example/v1?key=k", model="m", api_key=Secret(KEY)
    )
    assert describe(settings) == "openai: m at https://host.example/v1, with a key"
