"""Tasks that nothing ever solved. The fault may be the task's: a wrong test, or one that asks for what nothing says."""

from collections import Counter
from collections.abc import Iterable

from audition.evaluation.results import Attempt, TaskResult
from audition.model import Value


class Suspect(Value, frozen=True):
    task: str
    test: str | None  # the one that most attempts fail; None if no attempt got as far as a test
    failed: int  # how many fail it
    tested: int  # how many got as far as a test


def suspects(results: Iterable[TaskResult]) -> tuple[Suspect, ...]:
    """The likeliest faults first: those where the most attempts stumble on one test alone."""
    attempts: dict[str, list[Attempt]] = {}
    for result in results:
        attempts.setdefault(result.task, []).extend(result.attempts)
    found = []
    for task, tried in attempts.items():
        if not any(attempt.is_right for attempt in tried):
            tested = [attempt.failed_tests for attempt in tried if attempt.failed_tests]
            counts = Counter(test for tests in tested for test in tests)
            test, failed = counts.most_common(1)[0] if counts else (None, 0)
            found.append((sum(tests == (test,) for tests in tested), Suspect(task, test, failed, len(tested))))
    return tuple(suspect for _, suspect in sorted(found, key=lambda pair: (pair[1].failed < pair[1].tested, -pair[0])))
