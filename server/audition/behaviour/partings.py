"""From what each version showed on one input, to the places where they part."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum, auto

from audition.behaviour.differences import (
    LONG_TEXT,
    Access,
    Path,
    Runs,
    Sides,
    at,
    differences,
    is_steady,
    kind_of,
    parted_pairs,
    sides,
)
from audition.behaviour.literals import is_short_and_plain, shown
from audition.behaviour.wording import without_wording
from audition.guest.audition_guest.behaviour.messages import (
    CHANGED_ROWS,
    EFFECT,
    PRINTED,
    UNCHANGED,
    UNKNOWN,
    Outcome,
    View,
)
from audition.guest.audition_guest.behaviour.subjects import (
    COSTS,
    LOGGED,
    LOGS,
    MODE,
    PRINTED_ERROR,
    QUERIES,
    SECRET_ARGUMENT,
    SENT,
    TIME,
    WARNED,
    view_in,
)

_MANY_ITEMS = 3
_PLACES_WEIGHED = 24
_A_FEW, _MAX_DIGITS = 5, 10
_COST_OF_PART: dict[int | str, int] = {"repr({})": 3, "bytes({})": 9}  # an archive's bytes say least of all


class Topic(StrEnum):
    """What a parting is about. One on one topic never hides one on another."""

    RESULT = auto()  # of a step or a call, or a variable's value
    WORDING = auto()
    FILES = auto()
    MODES = auto()
    ROWS = auto()
    SIGNALS = auto()
    MOCKS = auto()
    OUTPUT = auto()
    QUERIES = auto()
    TIME = auto()
    LOG = auto()
    WARNINGS = auto()


_TOPICS = {
    PRINTED: Topic.OUTPUT,
    PRINTED_ERROR: Topic.OUTPUT,
    QUERIES: Topic.QUERIES,
    TIME: Topic.TIME,
    LOGGED: Topic.LOG,
    WARNED: Topic.WARNINGS,
}


@dataclass(frozen=True)
class Parting:
    subject: str  # a step's number, a result, a variable or an effect
    path: Path  # within the subject, to a value that a person can take in
    detail: Path  # within that value, to where the first two differ
    runs: tuple[Runs, ...]  # by version, its views of the subject
    sides: Sides
    topic: Topic = Topic.RESULT

    @property
    def views(self) -> list[View]:
        """By version, what is at `path`."""
        return [at(runs[0], self.path) if runs else UNKNOWN for runs in self.runs]

    @property
    def is_of_an_effect(self) -> bool:
        """Which a step may show as well, if it only reads that effect."""
        return self.topic not in (Topic.RESULT, Topic.WORDING)

    @property
    def obscurity(self) -> int:
        """How little the place says to a person. It is 0 for a whole value."""
        return _cost_to_read(self.path)

    @property
    def is_in_a_detail(self) -> bool:
        """Such as one header of a response. Another input may show the same change in the status."""
        return bool(self.path) and len((*self.path, *self.detail)) > 1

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
    versions: Sequence[Sequence[Outcome]], has_base: bool, twin: Sequence[Outcome] = (), steps: Sequence[str] = ()
) -> Iterator[Parting]:
    """For each pair of versions, the first place where they part on each topic, since the rest may come of that one.

    `versions` holds each one's outcome in each of its runs. `twin` is the first version in another process: where
    those two differ, the cause is the process and not the code. `steps` are the trial's, if the input is one.
    Unless the first version is a base to hold the others to, a wording, a cost or a plain log line parts none.
    """
    present = [place for place, outcomes in enumerate(versions) if outcomes]
    pairs = [(a, b) for a, b in itertools.combinations(present, 2) if versions[a][0] != versions[b][0]]
    subjects = dict.fromkeys(subject for outcomes in versions for outcome in outcomes[:1] for subject in outcome)
    read_by_step = _effects_read(steps, subjects)
    told: set[tuple[Topic, str, tuple[int, int]]] = set()
    for subject in subjects if pairs else ():
        *runs, of_twin = ([_view(each, subject, has_base) for each in outcomes] for outcomes in (*versions, twin))
        noise, effect = _noise(runs[0], of_twin), read_by_step.get(subject, subject)
        for pair in list(pairs):
            topic, path = _topic_and_place(effect, runs[pair[0]], runs[pair[1]], noise)
            # Each table and each signal may have a cause of its own. Files are too many for that.
            part = effect if topic in (Topic.ROWS, Topic.SIGNALS) else ""
            if path is None or (topic, part, pair) in told:
                continue
            is_one_sided = any(runs[place][0] == UNCHANGED for place in pair)
            if topic is Topic.MODES and is_one_sided and (Topic.FILES, "", pair) in told:
                continue  # it is that of a file which only one version wrote
            parting = _parting_to_show(subject, topic, path, tuple(runs), noise)
            told.update((topic, part, parted) for parted in parted_pairs(parting.sides))
            yield parting
        # Whatever else two versions do otherwise comes of one having stopped where the other went on.
        pairs = [
            (a, b) for a, b in pairs if not ((Topic.RESULT, "", (a, b)) in told and _end_otherwise(runs[a], runs[b]))
        ]


def _topic_and_place(subject: str, ours: Runs, theirs: Runs, noise: set[Path]) -> tuple[Topic, Path | None]:
    if subject.startswith(EFFECT):
        return _topic_of_effect(subject), _most_telling(ours, theirs, noise)
    path = _most_telling(list(map(without_wording, ours)), list(map(without_wording, theirs)), noise)
    if path is None and kind_of(ours[0]).startswith("raises"):
        return Topic.WORDING, _most_telling(ours, theirs, noise)
    return Topic.RESULT, path


def _topic_of_effect(subject: str) -> Topic:
    if subject in _TOPICS:
        return _TOPICS[subject]
    if subject.startswith(SENT):
        return Topic.SIGNALS
    if CHANGED_ROWS in subject:
        return Topic.ROWS
    if "Path(" not in subject:
        return Topic.MOCKS
    return Topic.MODES if MODE in subject else Topic.FILES


def _most_telling(ours: Runs, theirs: Runs, noise: set[Path]) -> Path | None:
    paths = (path for path in differences(ours, theirs) if not _lies_in(path, noise))
    return min(itertools.islice(paths, _PLACES_WEIGHED), key=_cost_to_read, default=None)


def _cost_to_read(path: Path) -> int:
    """A status says more than one header among many, and an attribute more than a `repr` or a piece of a text.

    Among equals, the guest's order stands.
    """
    return sum(3 if how == "contains" else _COST_OF_PART.get(what, 1) for how, what in path)


def _end_otherwise(ours: Runs, theirs: Runs) -> bool:
    kinds = kind_of(ours[0]), kind_of(theirs[0])
    return kinds[0] != kinds[1] and any(kind.startswith(("raises", "hangs")) for kind in kinds)


def _effects_read(steps: Sequence[str], subjects: Iterable[str]) -> dict[str, str]:
    """By a step's number, the effect that it does nothing but read."""
    effects = (subject for subject in subjects if subject.startswith(EFFECT))
    by_line = {line: effect for effect in effects for line in effect.removeprefix(EFFECT).split("\n")}
    return {str(number): by_line[step] for number, step in enumerate(steps) if step in by_line}


def _view(outcome: Outcome, subject: str, with_minor: bool) -> View:
    view = view_in(outcome, subject)
    if with_minor:
        return view
    if subject in LOGS:
        return ["items", "list", [line for line in view[2] if SECRET_ARGUMENT in line]]
    return UNKNOWN if subject in COSTS else without_wording(view)


def _noise(first: Runs, twin: Runs) -> set[Path]:
    found = set(map(_to_a_value, differences(first, twin))) if first and twin else set()
    # In another order, or as the digits of an address, some items match the twin's by luck. So all of them are noise.
    lists = Counter(path[:-1] for path in found if path and path[-1].how == "item")
    lengths = {path: at(first[0], (*path, Access("length"))) for path, count in lists.items() if count >= _MANY_ITEMS}
    return found | {(*path, Access("item", place)) for path, length in lengths.items() for place in range(length)}


def _to_a_value(path: Path) -> Path:
    return path[:-1] if path and path[-1].how not in ("item", "key", "part") else path


def _lies_in(path: Path, places: set[Path]) -> bool:
    return any(path[:length] in places for length in range(len(path) + 1))


def _parting_to_show(subject: str, topic: Topic, path: Path, runs: tuple[Runs, ...], noise: set[Path]) -> Parting:
    """Show the whole value if that is short and free of noise, and otherwise the largest part of it that is."""
    for length in range(len(path) + 1):
        there = [[at(view, path[:length]) for view in views] for views in runs]
        known = [views for views in there if views and UNKNOWN not in views]
        if all(kind_of(views[0]).startswith("raises") for views in known):
            break
        is_noisy = any(place[:length] == path[:length] for place in noise) or not all(map(is_steady, known))
        if not is_noisy and all(_is_easy_to_read(views[0], subject) for views in known):
            break
    if topic is Topic.RESULT and not length:
        there = [list(map(without_wording, views)) for views in there]
    return Parting(subject, path[:length], path[length:], runs, sides(there), topic)


def _is_easy_to_read(view: View, subject: str) -> bool:
    if subject in LOGS or subject.startswith(SENT):  # no code reads these, so they need not be literals
        return len(shown(view)) <= LONG_TEXT
    return is_short_and_plain(view) or kind_of(view).startswith("raises")
