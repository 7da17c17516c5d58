"""From what each version showed on one input, to the places where they part."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from audition.behaviour.differences import Path, Runs, Sides, at, differences, is_steady, kind_of, parted_pairs, sides
from audition.behaviour.literals import is_short_and_plain
from audition.guest.audition_guest.behaviour.messages import (
    EFFECT,
    MESSAGE,
    PRINTED,
    UNCHANGED,
    UNKNOWN,
    Outcome,
    View,
)

_MANY_ITEMS = 3
_PLACES_WEIGHED = 6
_COST_OF_PART: dict[int | str, int] = {"repr({})": 1, "bytes({})": 4}  # an archive's bytes say least of all
_A_FEW, _MAX_DIGITS = 5, 10


@dataclass(frozen=True)
class Parting:
    subject: str  # a step's number, a result, a variable or an effect
    path: Path  # within the subject, to a value that a person can take in
    detail: Path  # within that value, to where the first two differ
    runs: tuple[Runs, ...]  # by version, its views of the subject
    sides: Sides

    @property
    def views(self) -> list[View]:
        """By version, what is at `path`."""
        return [at(runs[0], self.path) if runs else UNKNOWN for runs in self.runs]

    @property
    def is_by_a_few(self) -> bool:
        """Whether whole numbers differ by a little, as the length of a text does that holds the time.

        Such noise takes only a few values, so it can look steady for several runs by luck.
        """
        texts = [str(at(view, self.detail)) for view in self.views if view != UNKNOWN]
        if not all(text.isdecimal() and len(text) < _MAX_DIGITS for text in texts):
            return False
        numbers = list(map(int, texts))
        return max(numbers, default=0) - min(numbers, default=0) <= _A_FEW


def partings(
    versions: Sequence[Sequence[Outcome]], with_messages: bool, twin: Sequence[Outcome] = ()
) -> Iterator[Parting]:
    """For each pair of versions, the first place where they part, since all that follows may come of it.

    `versions` holds each one's outcome in each of its runs. `twin` is the first version in another process: where
    those two differ, the cause is the process and not the code.
    """
    present = [place for place, outcomes in enumerate(versions) if outcomes]
    pairs = [(a, b) for a, b in itertools.combinations(present, 2) if versions[a][0] != versions[b][0]]
    subjects = dict.fromkeys(subject for outcomes in versions for outcome in outcomes[:1] for subject in outcome)
    for subject in subjects if pairs else ():
        runs = tuple([_view(outcome, subject) for outcome in outcomes] for outcomes in versions)
        noise = _noise(runs[0], [_view(outcome, subject) for outcome in twin])
        for one, other in list(pairs):
            paths = differences(runs[one], runs[other]) if (one, other) in pairs else ()
            wanted = (path for path in paths if with_messages or not any(what == MESSAGE for _, what in path))
            steady = itertools.islice((path for path in wanted if not _lies_in(path, noise)), _PLACES_WEIGHED)
            if (path := min(steady, key=_cost_to_read, default=None)) is not None:
                parting = _parting_to_show(subject, path, runs, noise, with_messages)
                pairs = [pair for pair in pairs if pair not in parted_pairs(parting.sides)]
                yield parting


def _cost_to_read(path: Path) -> int:
    """A piece of a text, or a `repr`, says less than an attribute does. Otherwise the guest's order stands."""
    return sum(2 * (how == "contains") + _COST_OF_PART.get(what, 0) for how, what in path) + len(path) // 3


def _view(outcome: Outcome, subject: str) -> View:
    return outcome.get(subject, "" if subject == PRINTED else UNCHANGED if subject.startswith(EFFECT) else UNKNOWN)


def _noise(first: Runs, twin: Runs) -> list[Path]:
    found = [_to_a_value(path) for path in differences(first, twin)] if first and twin else []
    # An address that was cut into digits matches the twin's in some of them by luck, so its whole list is noise.
    lists = [path[:-1] for path in found if path and path[-1].how == "item"]
    return found + [path for path in set(lists) if lists.count(path) >= _MANY_ITEMS]


def _to_a_value(path: Path) -> Path:
    return path[:-1] if path and path[-1].how not in ("item", "key", "part") else path


def _lies_in(path: Path, places: list[Path]) -> bool:
    return any(path[: len(place)] == place for place in places)


def _parting_to_show(
    subject: str, path: Path, runs: tuple[Runs, ...], noise: list[Path], with_messages: bool
) -> Parting:
    """Show the whole value if that is short and free of noise, and otherwise the largest part of it that is."""
    for length in range(len(path) + 1):
        there = [[at(view, path[:length]) for view in own] for own in runs]
        known = [own for own in there if own and UNKNOWN not in own]
        if all(kind_of(own[0]).startswith("raises") for own in known):
            break
        is_noisy = any(place[:length] == path[:length] for place in noise) or not all(map(is_steady, known))
        if not is_noisy and all(is_short_and_plain(own[0]) or kind_of(own[0]).startswith("raises") for own in known):
            break
    if not with_messages:
        there = [list(map(_without_message, own)) for own in there]
    return Parting(subject, path[:length], path[length:], runs, sides(there))


def _without_message(view: View) -> View:
    if kind_of(view).startswith("raises"):
        return [*view[:2], {name: part for name, part in view[2].items() if name != MESSAGE}, *view[3:]]
    return view
