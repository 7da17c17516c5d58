"""Find the error in a server's response, and tell which kind of fault it is."""

import re
from collections.abc import Mapping
from typing import Any

from audition.sampling.client.waits import wait_asked
from audition.sampling.endpoint import Endpoint
from audition.sampling.faults import BadRequest, Fault, Final, NoRetry, NotOnChat, RateLimit, TooLarge, printable_line

_NO_CREDIT = re.compile(r"insufficient_quota|credit balance|insufficient credits|billing_(error|hard_limit)", re.I)
_BAD_KEY = re.compile(r"authentication_error|invalid.api.key|api.key.(not valid|invalid|expired)|valid api key", re.I)
_TOO_LONG = re.compile(r"context.(length|size|window)|prompt is too long", re.I)
_LIMIT_TOO_HIGH = re.compile(
    r"max_?(completion_|output_|new_)?tokens.*(too large|at most|maximum|range|less than|exceed|[<>])", re.I
)
_REQUEST_OVER_QUOTA = re.compile(r"request too large for|fewer max_tokens", re.I)  # as OpenAI and OpenRouter say it
_NOT_ON_CHAT = re.compile(r"v1/responses|responses api|not a chat model|chatCompletion operation does not work", re.I)
# What an error's type or code means, where it comes inside a response whose status is 200.
_STATUS_OF = {
    "invalid_request_error": 400,
    "invalid_prompt": 400,
    "context_length_exceeded": 400,
    "permission_error": 403,
    "not_found_error": 404,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
    "too_many_requests": 429,
}


def error_in(body: Any) -> Any:
    """The error that a body or an event holds, in any of the places where servers put one."""
    if isinstance(body, list):
        return next(filter(None, (error_in(part) for part in body if isinstance(part, dict))), None)
    if not isinstance(body, dict):
        return None
    is_error = "error" in (body.get("object"), body.get("type"))
    return body.get("error") or (body if is_error else error_in(body.get("choices") or body.get("response")))


def fault_from(endpoint: Endpoint, model: str, status: int, headers: Mapping[str, str], error: Any) -> Fault:
    fields = error if isinstance(error, dict) else {}
    if status == 200:  # the real status, if there is one, is inside
        code, kind = str(fields.get("code")), str(fields.get("type"))
        status = int(code) if re.fullmatch(r"[45]\d\d", code) else _STATUS_OF.get(code) or _STATUS_OF.get(kind, 500)
    words = endpoint.without_key(str(fields.get("message") or fields.get("detail") or error or "no reason given"))
    words = printable_line(words[:2000])
    said = f"{endpoint} answered {status}: {words[:300].rstrip('.')}."
    clues, complaint = f"{fields.get('type')} {fields.get('code')} {words}", f"{fields.get('param') or ''} {words}"
    if _REQUEST_OVER_QUOTA.search(words):
        advice = "Lower `context_tokens`, or raise the quota."
        return TooLarge(f"One request is more than the account's quota allows. {said} {advice}", complaint)
    # Gemini names a short wait even when the quota that ran out is the day's.
    if status == 402 or _NO_CREDIT.search(clues) or (status == 429 and "PerDay" in str(fields.get("details"))):
        return Final(f"The account has no quota or credit left. {said} Add credit, or choose another provider.")
    if status in (401, 403) or _BAD_KEY.search(clues):
        problem = "The API key was not accepted" if endpoint.key else "No API key is set"
        return Final(f"{problem}. {said}", "api_key", "Set AUDITION_API_KEY to a key that may use this model.")
    if status == 429:
        return RateLimit(f"The model's server is limiting requests. {said}", wait_asked(headers, error))
    if status >= 500 or status in (408, 409):
        failed = f"The model's server failed with {status}. {said}"
        if headers.get("x-should-retry") == "false":
            return NoRetry(f"{failed} Try again later.")
        return RateLimit(failed, wait) if (wait := wait_asked(headers, error)) else Fault(f"{failed} Try again later.")
    if status < 400:
        moved = f"The model's server has moved. {endpoint} redirects elsewhere, and the key must not follow."
        return Final(moved, "base_url", "Set `base_url` to the new address.")
    rejected = f"The request was rejected. {said} Check `model` and `base_url`."
    if _NOT_ON_CHAT.search(words):
        return NotOnChat(rejected, complaint)
    if status in (404, 405):
        hint = " (it usually ends in /v1)" if endpoint.provider == "openai" else ""
        return Final(f"The model `{model}` was not found. {said}", "model", f"Check `model`, and `base_url`{hint}.")
    if status == 413 or _TOO_LONG.search(clues):
        return TooLarge(f"The prompt is too long for the model. {said} Lower `context_tokens`.", complaint)
    return TooLarge(rejected, complaint) if _LIMIT_TOO_HIGH.search(complaint) else BadRequest(rejected, complaint)
