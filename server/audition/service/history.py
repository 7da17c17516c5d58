"""Hold a verdict against earlier ones for the same bytes: if they both passed and failed, no retry clears it."""

import time
from collections.abc import Callable

from msgspec.structs import replace

from audition.model import Value, digest
from audition.model.checks import Outcome, Verdict
from audition.model.code import Change
from audition.storage.store import Store
from audition.testing.checker import Checker

_DECISIVE = (Verdict.PASSED, Verdict.FAILED, Verdict.FLAKY)  # a timeout or a crash may be the machine's doing


class _Earlier(Value, frozen=True):
    verdict: Verdict
    check: str | None
    time: int  # nanoseconds


async def check(
    store: Store, checker: Checker, change: Change, on_result: Callable[[int, int], None] | None = None
) -> Outcome:
    outcome = await checker.check(change, on_result)
    if outcome.verdict not in _DECISIVE:
        return outcome
    key = f"verdict/{digest(checker.conditions + change.text)}"
    earlier = store.recall(key, _Earlier)
    differs = earlier is not None and earlier.verdict is not outcome.verdict
    if earlier and differs and not checker.surroundings_changed_since(earlier.time):
        check = outcome.check or earlier.check
        outcome = replace(
            outcome, verdict=Verdict.FLAKY, check=check, reason=f"{check} has both passed and failed on this same code"
        )
    store.remember(key, _Earlier(outcome.verdict, outcome.check, time.time_ns()))
    return outcome
