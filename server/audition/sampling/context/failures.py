"""Failing tests in words. Each that is shown is shown whole."""

import re
from collections.abc import Sequence

from audition.model.checks import CaseResult
from audition.model.test_id import TestId
from audition.model.turns import in_turns
from audition.sampling.budget import clipped, tokens_in
from audition.sampling.context.secrets import redact

_MOST_FAILURES = 6
_LAST_LINES = 12  # of a traceback that is not pytest's


def describe_failures(failures: Sequence[CaseResult], tokens: int) -> str:
    """Those that say the same are shown once, since a parametrized test tends to fail a hundred times in one way."""
    by_function: dict[str, list[CaseResult]] = {}
    for failure in failures:
        by_function.setdefault(TestId.of(failure.test).function, []).append(failure)
    shown: dict[tuple[str, ...], str] = {}
    for failure in in_turns(by_function.values()):
        said = _what_it_says(failure)
        text = redact("\n  ".join([f"- {TestId.of(failure.test).within_file}", *said]))
        if said not in shown and len(shown) < _MOST_FAILURES and (tokens_in(text) <= tokens or not shown):
            shown[said], tokens = clipped(text, max(tokens, 40)), tokens - tokens_in(text)
    rest = [f"- and {len(failures) - len(shown)} more"] if len(failures) > len(shown) else []
    return "\n".join((*shown.values(), *rest))


def _what_it_says(failure: CaseResult) -> tuple[str, ...]:
    # pytest marks the failing statement of each frame with `>`, and its explanation with `E`.
    lines = re.findall(r"^[>E] +(.*)", failure.detail, re.M) or failure.detail.strip().splitlines()[-_LAST_LINES:]
    lines = [line.strip() for line in lines if line.strip(" ^~")]
    if not any(failure.message in line for line in lines):
        lines.append(failure.message)
    return tuple(filter(None, lines)) or (failure.ending.value,)
