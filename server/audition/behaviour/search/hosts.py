"""The few seeds around which trials are planned."""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from audition.behaviour.search.entry import Entry
from audition.behaviour.steps import Steps
from audition.guest.audition_guest.behaviour.messages import Outcome, View
from audition.model.agreement import Trial
from audition.model.turns import in_turns


class Host(NamedTuple):
    """A seed, cut after its last use of the compared code."""

    trial: Trial
    outcome: Outcome
    results: list[View]  # of that step, by version
    seconds: float

    @property
    def steps(self) -> Steps:
        return self.trial.steps

    def with_steps(self, *steps: str) -> Trial:
        return replace(self.trial, steps=steps)


def hosts_among(seeds: Iterable[Entry], most: int) -> list[Host]:
    """The simplest, from different paths through the compared code, and then from different tests."""
    by_path: dict[tuple[str, ...], dict[str, Entry]] = {}
    usable = (entry for entry in seeds if entry.can_be_varied)
    for entry in sorted(usable, key=lambda entry: (entry.raises, len(entry.trial.steps))):
        by_path.setdefault(entry.path, {}).setdefault(entry.trial.home, entry)
    chosen = sorted(in_turns(by_home.values() for by_home in by_path.values()), key=lambda entry: entry.raises)
    return [_host(entry) for entry in chosen[:most]]


def _host(entry: Entry) -> Host:
    last = max(step for seen in entry.first for step in seen["reaching"])
    return Host(
        replace(entry.trial, steps=entry.trial.steps[: last + 1]),
        entry.outcome_to_copy,
        [seen["outcome"][str(last)] for seen in entry.first],
        max(seen["seconds"] for seen in entry.first),
    )
