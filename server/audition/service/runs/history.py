"""The kept runs of one function, which stay within reach for as long as its text is the same."""

from collections.abc import Iterable, Iterator
from itertools import islice

from audition.model import digest
from audition.model.code import Target
from audition.model.run import Run, State
from audition.storage.store import RunEntry, Store

_MOST_OTHERS = 5


def runs_of(store: Store, target: Target, function: str, entries: Iterable[RunEntry] | None = None) -> Iterator[Run]:
    """Those with results, the latest first. `function` is the digest of the target's text.

    A run that another has continued to the end is left out, since that one holds the newer verdicts on its candidates.
    """
    matching = (e for e in entries or store.entries() if (e.target, e.function) == (target, function))
    continued = set[str | None]()
    for run in filter(None, (store.find(entry.id) for entry in matching)):
        is_outdated = run.id in continued
        if is_outdated or run.state is State.DONE:
            continued.add(run.parent)
        if run.has_results and not is_outdated:
            yield run


def others_than(store: Store, run: Run) -> list[Run]:
    found = runs_of(store, run.target, digest(run.originals[0].text))
    return list(islice((other for other in found if other.id != run.id), _MOST_OTHERS))


def replaces(run: Run, earlier: Run) -> bool:
    """A cancelled run takes the place of an earlier pass only if it has a pass of its own that the other lacks."""
    return run.state is State.DONE or not earlier.passing or bool(_passing_programs(run) - _passing_programs(earlier))


def _passing_programs(run: Run) -> set[str | None]:
    return {candidate.program for candidate in run.passing}
