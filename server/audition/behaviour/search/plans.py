"""Trials that are made by rule from a few seeds, since chance would take far too long to come upon them."""

import ast
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum, auto
from itertools import islice
from typing import NamedTuple

from audition.behaviour import steps as program
from audition.behaviour.search import second_calls
from audition.behaviour.search.combinations import combined
from audition.behaviour.search.entry import Entry
from audition.behaviour.search.hosts import Host, hosts_among
from audition.behaviour.search.nearby import Nearby
from audition.behaviour.search.places import Places, callee_of
from audition.behaviour.search.suited import suited_value
from audition.behaviour.search.surroundings import other_surroundings
from audition.behaviour.steps import Steps
from audition.guest.audition_guest.behaviour.messages import Sample
from audition.model.agreement import Trial
from audition.model.turns import in_turns
from audition.python.nodes import last_name

_HOSTS = 4
_MOST_TRIALS = 60  # for each aim
_MOST_SEEDS = 4  # for each aim


class Aim(Enum):
    REPEAT = auto()
    COMBINATION = auto()
    DECLARED_VALUE = auto()
    SURROUNDINGS = auto()


class Planned(NamedTuple):
    trial: Trial
    host: Host
    aim: Aim


class Plans:
    def __init__(self, seeds: Sequence[Entry], places: Places, nearby: Nearby) -> None:
        compared, hosts = places.compared, hosts_among(seeds, _HOSTS)
        settings = other_surroundings(compared)
        by_aim: dict[Aim, Sequence[Iterable[Trial]]] = {
            Aim.REPEAT: [_repeats(host, compared.has_current) for host in hosts],
            Aim.COMBINATION: [combined(nearby, host) for host in hosts],
            Aim.DECLARED_VALUE: [_with_declared_values(host, places) for host in hosts],
            Aim.SURROUNDINGS: [[host.with_steps(*setting, *host.steps) for setting in settings] for host in hosts],
        }
        self.due = list(in_turns(_planned(aim, hosts, trials) for aim, trials in by_aim.items()))
        self._seeds_made = Counter[Aim]()

    def take(self, seconds: float) -> list[Planned]:
        """As many as take about that long."""
        taken = []
        while self.due and seconds > 0:
            taken.append(self.due.pop(0))
            seconds -= taken[-1].host.seconds
        return sorted(taken, key=lambda planned: planned.trial.home)  # moving to another test can be slow

    def makes_a_seed(self, planned: Planned, entry: Entry) -> bool:
        """Whether to vary it further. A setting that changes the result matters, even if the versions agree on it."""
        if not entry.can_be_varied or entry.raises or self._seeds_made[planned.aim] >= _MOST_SEEDS:
            return False
        if planned.aim is Aim.REPEAT:  # one is enough to lead to two calls that differ in one argument
            is_seed = not self._seeds_made[Aim.REPEAT]
        else:
            last = str(len(entry.trial.steps) - 1)
            is_seed = [seen["outcome"].get(last) for seen in entry.first] != planned.host.results
        self._seeds_made[planned.aim] += is_seed
        return is_seed


def _planned(aim: Aim, hosts: Sequence[Host], trials: Sequence[Iterable[Trial]]) -> Iterator[Planned]:
    by_host = [[Planned(trial, host, aim) for trial in each] for host, each in zip(hosts, trials, strict=True)]
    return islice(in_turns(by_host), _MOST_TRIALS)


def _repeats(host: Host, has_current: bool) -> Iterator[Trial]:
    yield from second_calls.repeated(host)
    if has_current:  # or nothing says whether a result is meant to be a copy
        yield from second_calls.after_changes(host)


def _with_declared_values(host: Host, places: Places) -> Iterator[Trial]:
    """One parameter at a time, each of its declared values: another member of an enum, None, an optional field."""
    calls = (node for step in host.steps for node in ast.walk(program.parsed(step)) if isinstance(node, ast.Call))
    by_parameter = []
    for callee in sorted(set(map(last_name, calls)) & places.signatures.keys()):
        for parameter, samples in _samples_for(callee, places):
            trials = (
                host.with_steps(
                    *sample["imports"], *_with_argument(host.steps, callee, parameter, sample["code"], places)
                )
                for sample in samples
            )
            by_parameter.append([trial for trial in trials if trial != host.trial])
    return in_turns(by_parameter)


def _samples_for(callee: str, places: Places) -> Iterator[tuple[str, list[Sample]]]:
    """An option of the compared code that declares nothing gets a value that suits what is done with it."""
    signature = places.signatures[callee]
    for parameter, declared in signature["declared"].items():
        yield parameter, [sample for sample in declared["samples"] if not sample["is_guess"]]
    unknown = [
        name for name, usual in signature["options"].items() if usual is None and name not in signature["declared"]
    ]
    for function in (function for function in places.compared.shared.values() if callee_of(function) == callee):
        suited = ((name, suited_value(function.syntax, name)) for name in unknown)
        yield from ((name, [Sample(code=code, imports=[], is_guess=True)]) for name, code in suited if code)


def _with_argument(steps: Steps, callee: str, parameter: str, code: str, places: Places) -> Steps:
    """In the last call of `callee`."""
    given = [(at, place) for at, place in places.of_trial(steps) if place.where == f"{callee}:{parameter}"]
    if given:
        at, place = next((found for found in reversed(given) if not found[1].code.isidentifier()), given[-1])
        return (*steps[:at], places.replaced(steps[at], place, code), *steps[at + 1 :])
    for at in reversed(range(len(steps))):
        statement = program.freshly_parsed(steps[at])
        for call in ast.walk(statement):
            if isinstance(call, ast.Call) and last_name(call) == callee:
                call.keywords.append(ast.keyword(parameter, ast.Name(code)))
                return (*steps[:at], program.unparsed(statement, like=steps[at]), *steps[at + 1 :])
    return steps
