"""How long a server asks to be left alone, wherever it says so."""

import email.utils
import json
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

_NUMBER = r"\d{1,15}(?:\.\d+)?"
_UNITS = {"ms": 0.001, "mil": 0.001, "s": 1, "m": 60, "h": 3600}
_SPAN = rf"({_NUMBER}) ?(ms|mil|s|m|h)[a-z]*"
# Google's RetryInfo holds "30s". OpenAI writes "try again in 1m2.5s", and Azure "retry after 60 seconds".
_IN_BODY = (rf'"retryDelay": "({_SPAN})', rf"(?:try again|retry) (?:in|after) ((?:{_SPAN} ?)+)")


def wait_asked(headers: Mapping[str, str], error: Any) -> float:
    """In seconds; 0 if it names none."""
    return next((seconds for seconds in _named_waits(headers, json.dumps(error)) if seconds > 0), 0)


def _named_waits(headers: Mapping[str, str], body: str) -> Iterator[float]:
    """The most exact first."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(_NUMBER, headers.get(name, "")):
            yield float(headers[name]) * unit
    with suppress(KeyError, ValueError, OverflowError):
        yield email.utils.parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    for pattern in _IN_BODY:
        if found := re.search(pattern, body, re.I):
            yield sum(float(number) * _UNITS[unit] for number, unit in re.findall(_SPAN, found[1].lower()))
    # OpenRouter gives the moment, in milliseconds, in a header or in a copy of its headers inside the error.
    if found := re.search(r'"x-ratelimit-reset": "?(\d{13})\b', json.dumps(dict(headers)) + body, re.I):
        yield int(found[1]) / 1000 - time.time()
