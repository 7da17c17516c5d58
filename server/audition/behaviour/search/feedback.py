"""Learn from the values that the code compares: try each in the other's place, and follow whatever comes nearer.

This is AFL++'s CmpLog, with Pynguin's branch distance. A number is tried on both sides of its boundary as well, which
is where an old and a new condition disagree.
"""

import ast
import collections
import itertools
import random
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from audition.behaviour.goals import Site, Sites
from audition.behaviour.search import patterns
from audition.behaviour.search.entry import Entry
from audition.behaviour.search.substitution import Code, Slot, Substitutions, is_number
from audition.guest.audition_guest.behaviour.messages import Noted
from audition.guest.audition_guest.branches import PATTERN_METHODS
from audition.model.agreement import Trial
from audition.model.turns import in_turns
from audition.python.nodes import last_name

_PATHS_PER_SITE = 6  # on which a comparison is followed up, without having come nearer
_STEPS_NEARER = 30
_TRIALS_AT_ONCE = 24  # from one comparison in one trial
_MATCHES = 6  # of a pattern, or characters of a text
_RELATIONS = ("Eq", "NotEq", "Is", "IsNot", "Lt", "LtE", "Gt", "GtE")
_Pair = tuple[Noted, Noted]


class _Lead(NamedTuple):
    trials: Iterator[Trial]
    test: str | None  # in which they run
    seconds: float


class Feedback:
    def __init__(self, sites: Sites, substitutions: Substitutions, chance: random.Random) -> None:
        self._sites, self._substitutions, self._chance = sites, substitutions, chance
        self._paths: dict[Site, set[tuple[str, ...]]] = collections.defaultdict(set)
        self._nearest: dict[tuple[Site, bool], float] = {}  # from below, and from above
        self._steps_nearer = collections.Counter[Site]()
        # From changed comparisons, and then from others. In each queue they take turns, and the newest goes first.
        self._leads = collections.deque[_Lead](), collections.deque[_Lead]()

    def learn(self, entry: Entry) -> bool:
        """Gives whether it came nearer to some comparison's boundary than any other input has."""
        if not entry.can_be_varied:
            return False
        found: dict[Site, list[_Pair]] = {}
        for sites, seen in zip(self._sites, entry.runs[0], strict=False):
            for mark, number, left, right in seen["compared"] if seen else ():
                if (site := sites.get((mark, number))) and (left, right) not in found.setdefault(site, []):
                    found[site].append((left, right))
        path, came_nearer = entry.path, False
        for site, pairs in found.items():
            nearer = [pair for pair in pairs if self._is_nearest(site, pair)]
            paths = self._paths[site]
            if path not in paths and len(paths) < _PATHS_PER_SITE and not (paths and entry.crash):
                paths.add(path)
                self._follow(entry, site, pairs)
            elif nearer and self._steps_nearer[site] < _STEPS_NEARER:
                self._steps_nearer[site] += 1
                self._follow(entry, site, nearer[-1:])
                came_nearer = True
        return came_nearer

    def trials(self, test: str | None) -> Iterator[tuple[Trial, float]]:
        """Each with the seconds that the trial it came from took. With a test, only those that run in it."""
        for leads in self._leads:
            while due := [lead for lead in leads if test is None or lead.test == test]:
                for lead in due:
                    leads.remove(lead)
                    if trial := next(lead.trials, None):
                        leads.append(lead)
                        yield trial, lead.seconds

    def _follow(self, entry: Entry, site: Site, pairs: Sequence[_Pair]) -> None:
        test = entry.trial.home if entry.trial.in_test else None
        lead = _Lead(self._trials(entry, site, pairs), test, max(seen["seconds"] for seen in entry.first))
        self._leads[not site.is_changed].appendleft(lead)

    def _is_nearest(self, site: Site, pair: _Pair) -> bool:
        left, right = pair[0][1], pair[1][1]
        if not (is_number(left) and is_number(right)) or left == right:
            return False
        side, distance = (site, left < right), abs(left - right)
        is_nearest: bool = distance < self._nearest.get(side, float("inf"))
        if is_nearest:
            self._nearest[side] = distance
        return is_nearest

    def _trials(self, entry: Entry, site: Site, pairs: Sequence[_Pair]) -> Iterator[Trial]:
        wanted = (self._wanted(site, left, right) for left, right in pairs)
        changes = (self._substitutions.of(entry, slot, value) for slot, value in in_turns(wanted))
        for steps in itertools.islice(in_turns(itertools.islice(changes, _TRIALS_AT_ONCE)), _TRIALS_AT_ONCE):
            yield replace(entry.trial, steps=steps)

    def _wanted(self, site: Site, left: Noted, right: Noted) -> Iterator[tuple[Slot, Any]]:
        """What either operand would have to be, for the comparison to come out otherwise."""
        sides = [(site.left, _value(left)), (site.right, _value(right))]
        if site.operation in ("In", "NotIn"):
            sides.reverse()  # so that the first is searched for the second, as with a method
        (first_node, first), (second_node, second) = sides
        if isinstance(first, str) and (left[0] == "pattern" or site.operation in PATTERN_METHODS - {"split"}):
            for_first, for_second = [], [patterns.sample(first, self._chance) for _ in range(_MATCHES)]
        elif site.operation in _RELATIONS:
            for_first, for_second = _around(second), _around(first)
        else:
            for_first, for_second = _holding(first, second), _held_by(first)
        for node, value, wanted in ((first_node, first, for_first), (second_node, second, for_second)):
            if not isinstance(node, ast.Constant):
                yield from ((_slot(node, value), each) for each in wanted if each != value)


def _around(boundary: Any) -> list[Any]:
    if not is_number(boundary):
        return [boundary]
    step = 1 if isinstance(boundary, int) else min(abs(boundary) or 1, 10) / 100
    return [boundary, boundary + step, boundary - step]


def _holding(whole: Any, part: Any) -> list[Any]:
    """The first, changed so that it holds the second."""
    if isinstance(whole, list):
        return [] if part in whole or isinstance(part, list) else [[*whole, part]]
    if not isinstance(whole, str):
        return []
    if isinstance(part, list):  # any of which will do
        return list(in_turns(_holding(whole, each) for each in part))
    if not isinstance(part, str):
        return []
    middle = len(whole) // 2
    return [part + whole, whole + part, whole[:middle] + part + whole[middle:], part + whole + part, part, part * 2]


def _held_by(whole: Any) -> list[Any]:
    return list(whole) if isinstance(whole, list) else list(whole[:_MATCHES]) if isinstance(whole, str) else []


def _value(noted: Noted) -> Any:
    """Any container comes as a list of its first items."""
    match noted:
        case ["items", items]:
            return list(map(_value, items))
        case ["code", code, imports]:
            return ast.literal_eval(code) if code.startswith(("b'", 'b"')) else Code(code, tuple(imports))
    return noted[1]


def _slot(node: ast.expr, value: Any) -> Slot:
    match node:
        case ast.Call(ast.Name("len"), [measured]):
            return _slot(measured, value)._replace(is_length=True)
        case ast.Subscript(_, ast.Constant(str(key))):
            return Slot(value, key, is_key=True)
        case ast.Call(ast.Attribute(_, "get" | "pop"), [ast.Constant(str(key)), *_]):
            return Slot(value, key, is_key=True)
        case ast.Call(ast.Attribute(inner), []):  # such as `status.lower()`
            return _slot(inner, value)
    return Slot(value, last_name(node))
