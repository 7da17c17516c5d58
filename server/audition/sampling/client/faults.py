"""What went wrong with a request, and whether asking again can help."""

import email.utils
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from audition.errors import ModelFailure, ModelSetting
from audition.sampling.endpoint import Endpoint

_NO_CREDIT = re.compile(r"insufficient_quota|credit balance|insufficient credits|billing_(error|hard_limit)", re.I)
_BAD_KEY = re.compile(r"authentication_error|invalid.api.key|api.key.(not valid|invalid|expired)|valid api key", re.I)
_TOO_LONG = re.compile(r"context.(length|size|window)|prompt is too long", re.I)
_TYPE_STATUS = {"invalid_request_error": 400, "permission_error": 403, "not_found_error": 404, "rate_limit_error": 429}


class Fault(Exception):
    """A request failed, but trying again may work. The message's first sentence is short, and stands by itself."""

    attempts = 5

    def __init__(self, message: str, wait: float = 0) -> None:
        super().__init__(message)
        self.wait = wait  # seconds, where the server named them


class RateLimit(Fault):
    attempts = 20


class Stall(Fault):
    """The server went silent. Waiting for it used up the time for retries, so there are none."""

    attempts = 1


class Final(Fault):
    """Every request will fail until the user acts."""

    attempts = 1

    def __init__(self, message: str, setting: ModelSetting | None = None, advice: str = "") -> None:
        """`advice` says how to change `setting` in a terminal."""
        super().__init__(message)
        self.setting, self.advice = setting, advice

    def as_refusal(self) -> ModelFailure:
        return ModelFailure(f"{self} {self.advice}".strip(), str(self), self.setting)


class Unreachable(Final):
    attempts = 2


class BadRequest(Final):
    """The server did not take the request as it was written."""

    def __init__(self, message: str, complaint: str) -> None:
        super().__init__(message)
        self.complaint = complaint

    def names(self, field: str) -> bool:
        return re.search(rf"(?<![\w\\]){field}(?!\w)", self.complaint, re.I) is not None


def error_in(body: Any) -> Any:
    """The error that a body or an event holds, in any of the places where servers put one."""
    if isinstance(body, list):
        return next(filter(None, (error_in(part) for part in body if isinstance(part, dict))), None)
    if not isinstance(body, dict):
        return None
    is_error = "error" in (body.get("object"), body.get("type"))
    return body.get("error") or (body if is_error else error_in(body.get("choices")))


def fault_from(endpoint: Endpoint, model: str, status: int, headers: Mapping[str, str], error: Any) -> Fault:
    fields = error if isinstance(error, dict) else {}
    if status == 200:  # the real status, if there is one, is inside
        code = str(fields.get("code"))
        status = int(code) if re.fullmatch(r"[45]\d\d", code) else _TYPE_STATUS.get(str(fields.get("type")), 500)
    words = endpoint.without_key(str(fields.get("message") or fields.get("detail") or error or "no reason given"))
    words = " ".join("".join(c if c.isprintable() else " " for c in words[:2000]).split())
    said = f"{endpoint} answered {status}: {words[:300].rstrip('.')}."
    clues = f"{fields.get('type')} {fields.get('code')} {words}"
    if status == 402 or _NO_CREDIT.search(clues):
        return Final(f"The account has no quota or credit left. {said} Add credit, or choose another provider.")
    if status in (401, 403) or _BAD_KEY.search(clues):
        problem = "The API key was not accepted" if endpoint.key else "No API key is set"
        return Final(f"{problem}. {said}", "api_key", "Set AUDITION_API_KEY to a key that may use this model.")
    if status == 429:
        return RateLimit(
            f"The model's server is limiting requests. {said} Wait a little, or lower `concurrency`.", _wait(headers)
        )
    if status >= 500 or status in (408, 409):
        return Fault(f"The model's server failed with {status}. {said} Try again later.", _wait(headers))
    if status < 400:
        moved = f"The model's server has moved. {endpoint} redirects elsewhere, and the key must not follow."
        return Final(moved, "base_url", "Set `base_url` to the new address.")
    if status in (404, 405):
        hint = " (it usually ends in /v1)" if endpoint.provider == "openai" else ""
        return Final(f"The model `{model}` was not found. {said}", "model", f"Check `model`, and `base_url`{hint}.")
    complaint = f"{fields.get('param') or ''} {words}"
    if status == 413 or _TOO_LONG.search(clues):
        complaint += " max_tokens max_completion_tokens"  # some servers count the room kept for the reply
        return BadRequest(f"The prompt is too long for the model. {said} Lower `context_tokens`.", complaint)
    return BadRequest(f"The request was rejected. {said} Check `model` and `base_url`.", complaint)


def _wait(headers: Mapping[str, str]) -> float:
    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0, email.utils.parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return 0
