"""Each provider's streams and errors, in the shapes that it documents, with every wait at its real length."""

from email.utils import formatdate
from time import time

import httpx
import pytest

from audition.errors import Refusal
from audition.sampling.client.waits import wait_asked
from simulated_provider import Simulation, error, now, streamed

ANTHROPIC = {"provider": "anthropic"}
AZURE = {"base_url": "https://shop.openai.azure.com/openai/deployments/coder?api-version=2025-04-01-preview"}
GEMINI = {"base_url": "https://generativelanguage.googleapis.com/v1beta/openai"}
OLLAMA = {"base_url": "http://localhost:11434/v1"}
OPENROUTER = {"base_url": "https://openrouter.ai/api/v1"}


def texts(replies):
    return [reply.error or reply.text for reply in replies]


def chunk(finish_reason=None, **delta):
    choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
    return {"object": "chat.completion.chunk", "choices": [choice], "usage": None}


def chat(*before, tokens=9):
    usage = {"choices": [], "usage": {"prompt_tokens": 50, "completion_tokens": tokens}}
    opening = chunk(role="assistant", content="")
    return streamed(opening, *before, chunk(content="ok"), chunk("stop"), usage, "data: [DONE]\n\n")


def limited_until(seconds, refusal):
    return Simulation(lambda body: refusal() if now() < seconds else chat())


# OpenAI


def reasoning_model(body):
    if "max_tokens" in body:
        words = "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens'."
        return error(400, words, type="invalid_request_error", param="max_tokens", code="unsupported_parameter")
    if "temperature" in body:
        words = "Unsupported value: 'temperature' does not support 0.8 with this model."
        return error(400, words, type="invalid_request_error", param="temperature", code="unsupported_value")
    return chat(500)  # its thinking is not streamed


def test_a_reasoning_model_gets_room_and_time_and_rejects_each_field_once():
    openai = Simulation(reasoning_model)
    replies = openai.sample(n=8, rounds=2, effort="low")
    assert texts(replies) == ["ok"] * 16 and len(openai.requests) == 18
    assert replies[0].sent == {"max_completion_tokens": 32_000, "effort": "low"}
    assert not openai.notices


def test_a_model_that_does_not_think_is_not_charged_the_room_for_it():
    assert Simulation(lambda body: chat()).sample()[0].sent == {"temperature": 0.8, "max_tokens": 8192}


def test_a_choice_that_the_model_rejects_is_reported_and_not_recorded():
    refusal = "Unrecognized request argument supplied: reasoning_effort"
    openai = Simulation(lambda body: error(400, refusal) if "reasoning_effort" in body else chat())
    assert "effort" not in openai.sample(n=2, effort="high")[0].sent
    assert openai.notices == ["The setting `effort` had no effect: fake-model does not take the value high."]


@pytest.mark.parametrize(
    ("before", "effort", "arrives"),
    [
        ([700], None, False),
        ([700], "high", True),
        ([chunk(content="def"), 130], "high", False),
        ([chunk(content="<think>"), 130, chunk(content="</think>")], None, True),
        ([chunk(reasoning_content="Hm."), 500] * 3, None, True),
        ([chunk(reasoning_content="Hm."), 500] * 8, None, False),
    ],
    ids=["silent", "asked to think long", "silent in mid-answer", "think tag", "thinks aloud", "thinks for ever"],
)
def test_how_long_a_reply_is_waited_for(before, effort, arrives):
    [reply] = Simulation(lambda body: chat(*before)).sample(effort=effort)
    assert reply.text.endswith("ok") if arrives else "stalled" in reply.error


def test_a_request_that_alone_outgrows_the_quota_is_made_smaller():
    words = "Request too large for o3 on tokens per min (TPM): Limit 30000, Requested 32050."
    openai = Simulation(lambda body: error(429, words, type="tokens") if body["max_tokens"] > 29_000 else chat())
    assert openai.sample(effort="low")[0].sent["max_tokens"] == 16_000


# OpenAI's Responses API


def response(status="completed", content=({"type": "output_text", "text": "ok"},), **fields):
    draft = {"type": "message", "phase": "commentary", "content": [{"type": "output_text", "text": "A draft."}]}
    output = [{"type": "reasoning", "summary": []}, draft, {"type": "message", "content": content}]
    usage = {"input_tokens": 50, "output_tokens": 900}
    whole = {"status": status, "model": "codex-1", "error": None, "output": output, "usage": usage, **fields}
    return streamed(
        {"type": "response.created", "response": {"status": "in_progress", "error": None, "output": []}},
        {"type": "response.output_text.delta", "delta": "A draft."},
        {"type": "response.output_item.added", "item": {"type": "reasoning", "summary": []}},
        300,
        {"type": "response.output_text.delta", "delta": "ok"},
        {"type": f"response.{status}", "response": whole},
    )


@pytest.mark.parametrize(
    ("settings", "refusal", "url", "model"),
    [
        ({}, (404, "This model is only supported in v1/responses."), "api.openai.com/v1/responses", "fake-model"),
        (
            AZURE,
            (400, "The chatCompletion operation does not work with the specified model."),
            "shop.openai.azure.com/openai/v1/responses",
            "coder",
        ),
    ],
    ids=["OpenAI", "Azure"],
)
def test_a_model_that_answers_only_on_the_responses_api(settings, refusal, url, model):
    provider = Simulation(lambda body: error(*refusal) if "messages" in body else response())
    replies = provider.sample(n=4, effort="high", **settings)
    assert [(r.text, r.model, r.input_tokens, r.output_tokens) for r in replies] == [("ok", "codex-1", 50, 900)] * 4
    assert [request.url for request in provider.requests[1:]] == [f"https://{url}"] * 4
    assert provider.requests[-1].body == {
        "model": model,
        "input": [{"role": "user", "content": "Write it."}],
        "stream": True,
        "store": False,
        "temperature": 0.8,
        "max_output_tokens": 32_000,
        "reasoning": {"effort": "high"},
    }


@pytest.mark.parametrize(
    ("ending", "is_truncated", "words"),
    [
        ({"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}, True, "ok"),
        ({"status": "incomplete", "incomplete_details": {"reason": "content_filter"}}, False, "declined"),
        ({"content": [{"type": "refusal", "refusal": "No."}]}, False, "declined"),
        ({"status": "failed", "error": {"code": "server_error", "message": "It broke"}}, False, "It broke"),
    ],
)
def test_how_a_response_can_end(ending, is_truncated, words):
    [reply] = Simulation(lambda body: response(**ending)).sample(base_url="https://api.openai.com/v1/responses")
    assert reply.truncated is is_truncated and words in (reply.error or reply.text)


# Anthropic


def message(*before, stop_reason="end_turn"):
    usage = {"input_tokens": 3, "cache_read_input_tokens": 6000, "cache_creation_input_tokens": 0, "output_tokens": 1}
    return streamed(
        *before,
        {"type": "message_start", "message": {"model": "claude", "content": [], "stop_reason": None, "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "thinking", "thinking": ""}},
        {"type": "ping"},
        400,
        {"type": "content_block_delta", "index": 0, "delta": {"type": "signature_delta", "signature": "c2ln"}},
        {"type": "content_block_stop", "index": 0},
        {"type": "content_block_start", "index": 1, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 1, "delta": {"type": "text_delta", "text": "ok"}},
        {"type": "content_block_stop", "index": 1},
        {"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": {"output_tokens": 900}},
        {"type": "message_stop"},
    )


def anthropic_error(kind, words):
    return {"type": "error", "error": {"type": kind, "message": words}}


def test_the_other_requests_leave_once_the_first_has_filled_the_cache():
    anthropic = Simulation(lambda body: message(20))
    replies = anthropic.sample(n=4, rounds=2, **ANTHROPIC)
    assert [(r.text, r.input_tokens, r.output_tokens) for r in replies] == [("ok", 6003, 900)] * 8
    assert all(request.body["cache_control"] == {"type": "ephemeral"} for request in anthropic.requests)
    for first, *others in (anthropic.requests[:4], anthropic.requests[4:]):
        assert [round(other.at - first.at) for other in others] == [20] * 3
    assert "The model is thinking" in anthropic.activities


@pytest.mark.parametrize(
    ("effort", "fields"),
    [
        (None, {}),
        ("none", {"thinking": {"type": "disabled"}}),
        ("max", {"thinking": {"type": "adaptive"}, "output_config": {"effort": "max"}}),
    ],
)
def test_effort_in_anthropics_words(effort, fields):
    anthropic = Simulation(lambda body: message())
    assert anthropic.sample(effort=effort, **ANTHROPIC)[0].sent.get("effort") == effort
    assert {k: v for k, v in anthropic.requests[0].body.items() if k in ("thinking", "output_config")} == fields


def test_an_older_claude_is_asked_for_what_it_can_do():
    def answer(body):
        if "thinking" in body:
            words = "adaptive thinking is not supported on this model"
        elif body["max_tokens"] > 8192:
            words = f"max_tokens: {body['max_tokens']} > 8192, which is the maximum allowed number of output tokens"
        else:
            return message()
        return httpx.Response(400, json=anthropic_error("invalid_request_error", words))

    anthropic = Simulation(answer)
    assert [reply.sent["max_tokens"] for reply in anthropic.sample(n=8, effort="low", **ANTHROPIC)] == [8000] * 8
    assert len(anthropic.requests) == 3 + 8


@pytest.mark.parametrize("stop_reason", ["max_tokens", "model_context_window_exceeded", "refusal"])
def test_a_message_that_did_not_reach_its_end(stop_reason):
    [reply] = Simulation(lambda body: message(stop_reason=stop_reason)).sample(**ANTHROPIC)
    assert "declined" in reply.error if stop_reason == "refusal" else reply.truncated


@pytest.mark.parametrize("kind", ["overloaded_error", "rate_limit_error"])
def test_an_error_inside_anthropics_stream_is_retried(kind):
    anthropic = Simulation(lambda body: streamed(anthropic_error(kind, "Busy")) if now() < 3 else message())
    assert texts(anthropic.sample(n=2, **ANTHROPIC)) == ["ok"] * 2


# Ollama, vLLM, Gemini and OpenRouter


def test_requests_queued_behind_one_that_thinks_are_not_lost():
    free_at = 290  # while the model loads

    def one_at_a_time(body):
        nonlocal free_at
        queued, free_at = max(free_at - now(), 0), max(free_at, now()) + 800
        return chat(queued, *[chunk(content="", reasoning="Hm."), 100] * 8)

    ollama = Simulation(one_at_a_time)
    assert texts(ollama.sample(n=8, **OLLAMA)) == ["ok"] * 8
    assert all(request.body["max_tokens"] == 32_000 for request in ollama.requests)


@pytest.mark.parametrize(("tokens", "warnings"), [(3000, 0), (5000, 1)])
def test_a_reply_that_outgrew_ollamas_context_is_reported(tokens, warnings):
    loaded = {"models": [{"name": "fake-model:latest", "context_length": 4096}]}
    ollama = Simulation(lambda body: chat(tokens=tokens), {"/api/ps": loaded})
    ollama.sample(**OLLAMA)
    assert sum("OLLAMA_CONTEXT_LENGTH" in notice for notice in ollama.notices) == warnings


def test_vllm_with_a_small_context_is_left_to_set_the_limit():
    refusal = {"object": "error", "message": "This model's maximum context length is 4000 tokens.", "code": 400}
    vllm = Simulation(lambda body: httpx.Response(400, json=refusal) if "max_tokens" in body else chat())
    assert [reply.sent for reply in vllm.sample(n=8, base_url="http://localhost:8000/v1")] == [{"temperature": 0.8}] * 8
    assert len(vllm.requests) == 4 + 8


@pytest.mark.parametrize(("model", "is_sent"), [("gemini-2.5-flash", True), ("gemini-3.1-pro-preview", False)])
def test_a_temperature_that_gemini_ignores_is_neither_sent_nor_recorded(model, is_sent):
    gemini = Simulation(lambda body: chat())
    [reply] = gemini.sample(model=model, **GEMINI)
    assert ("temperature" in reply.sent) is ("temperature" in gemini.requests[0].body) is is_sent


def test_openrouter_keeps_the_line_open_and_lists_what_a_model_ignores():
    listed = {"data": [{"id": "fake-model", "supported_parameters": ["max_tokens", "reasoning"]}]}
    openrouter = Simulation(lambda body: chat(*[": OPENROUTER PROCESSING\n\n", 400] * 2), {"/api/v1/models": listed})
    [reply] = openrouter.sample(effort="low", **OPENROUTER)
    assert (reply.text, reply.sent) == ("ok", {"max_tokens": 32_000, "effort": "low"})


# Rate limits


def gemini_limit(quota):
    details = [
        {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": quota}]},
        {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "59s"},
    ]
    fields = {"code": 429, "status": "RESOURCE_EXHAUSTED", "message": "You exceeded your quota.", "details": details}
    return httpx.Response(429, json=[{"error": fields}])


LIMITS = {
    "Azure": lambda: error(429, "Rate limit exceeded.", {"retry-after": "59"}, code="429"),
    "OpenAI": lambda: error(429, "Rate limit reached. Please try again in 59s.", code="rate_limit_exceeded"),
    "Gemini": lambda: gemini_limit("GenerateRequestsPerMinutePerProjectPerModel"),
    "unavailable": lambda: error(503, "Loading", {"retry-after": "59"}),
    "the editor's bridge": lambda: streamed(
        chunk(content="half"),
        {"error": {"message": "Try again in 59 s. Please retry in 2 seconds.", "code": 429}},
        headers={"x-should-retry": "false"},
    ),
}


@pytest.mark.parametrize("refusal", LIMITS.values(), ids=LIMITS)
def test_a_rate_limit_is_waited_out_as_asked_and_the_wait_is_shown(refusal):
    provider = limited_until(59, refusal)
    assert texts(provider.sample(n=8)) == ["ok"] * 8
    assert next(round(request.at) for request in provider.requests if request.at > 1) == 59
    assert sum(text.endswith("Waiting 59 s, as it asks") for text in provider.activities) == 1
    assert provider.activities[-1] == "Waiting for the model"


@pytest.mark.parametrize("headers", [{}, {"retry-after-ms": "1"}], ids=["no wait named", "a tiny wait"])
def test_a_limit_that_never_lifts_is_asked_ever_less_often_and_then_given_up(headers):
    provider = Simulation(lambda body: error(429, "Slow down", headers))
    with pytest.raises(Refusal, match="Waiting did not help"):
        provider.sample(n=8)
    assert len(provider.requests) < 45 and 200 < provider.requests[-1].at < 305


def test_a_quota_of_one_request_a_minute_loses_no_sample():
    served = []

    def answer(body):
        if served and now() < served[-1] + 60:
            return error(429, "Please retry after 60 seconds.")
        served.append(now())
        return chat()

    assert texts(Simulation(answer).sample(n=8, **AZURE)) == ["ok"] * 8


@pytest.mark.parametrize(
    ("refusal", "words"),
    [
        (lambda: error(429, "Slow down", {"retry-after": "3600"}), "asks for a wait of 60 min"),
        (lambda: gemini_limit("GenerateRequestsPerDayPerProjectPerModel"), "no quota"),
    ],
)
def test_a_wait_that_is_too_long_is_not_begun(refusal, words):
    provider = limited_until(3600, refusal)
    with pytest.raises(Refusal, match=words):
        provider.sample(n=8)
    assert len(provider.requests) == 1


def test_a_server_that_says_not_to_retry_gets_one_request():
    bridge = Simulation(lambda body: error(500, "It broke", {"x-should-retry": "false"}))
    assert all("It broke" in reply.error for reply in bridge.sample(n=8))
    assert len(bridge.requests) == 1


@pytest.mark.parametrize(
    ("headers", "body", "seconds"),
    [
        ({"retry-after-ms": "1500", "retry-after": "9"}, "", 1.5),
        ({"retry-after": "9"}, "Try again in 3s.", 9),
        ({"retry-after": "soon"}, "", 0),
        ({"retry-after": "-5"}, "", 0),
        ({}, "Please try again in 1m2.5s.", 62.5),
        ({}, "Please try again in 20ms.", 0.02),
    ],
)
def test_the_wait_that_a_server_asks_for(headers, body, seconds):
    assert wait_asked(headers, {"message": body}) == seconds


def test_a_wait_that_is_given_as_a_moment():
    later = int(time()) + 10_000
    assert 0 < wait_asked({"retry-after": formatdate(later, usegmt=True)}, "") <= 10_000
    assert 0 < wait_asked({}, {"metadata": {"headers": {"X-RateLimit-Reset": f"{later}000"}}}) <= 10_000
