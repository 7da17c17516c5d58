"""Choose the watched tests: they do not count as relevant, but must end no worse with a candidate."""

from collections.abc import Iterable, Iterator, Mapping

from audition.model.test_id import TestId
from audition.testing.running.report import Report

_FOLLOWING_SECONDS = 0.05  # the time allowed for the tests that follow the relevant ones in their files


def worth_watching(probed: Report, relevant: set[str]) -> list[str]:
    """Tests that never call the functions, yet may notice a candidate by its text, or by state that it left."""
    seconds = {test: end.seconds for test, end in probed.finished.items()}
    readers = [test for test, end in probed.finished.items() if end.read_source and test not in relevant]
    return [*readers, *following(probed.collected or (), seconds, relevant)]


def following(tests: Iterable[str], seconds: Mapping[str, float], relevant: set[str]) -> Iterator[str]:
    """The tests that come after a relevant one in the same file, for a moment."""
    files_so_far, left = set(), _FOLLOWING_SECONDS
    for test in tests:
        if test in relevant:
            files_so_far.add(TestId.of(test).file)
        elif TestId.of(test).file in files_so_far:
            # No gaps: the test that is left out might be the one that cleans up.
            if test not in seconds or (left := left - seconds[test]) < 0:
                break
            yield test
