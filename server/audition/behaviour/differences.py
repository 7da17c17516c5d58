"""Where two versions' views of a value differ, leaving out whatever varies between the runs of both."""

import fnmatch
import glob
import itertools
import math
import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from audition.guest.audition_guest.behaviour.messages import ANY_NAME, ATTRIBUTE, MASK, OPTIONAL, UNKNOWN, View
from audition.guest.audition_guest.behaviour.subjects import UNFORMATTED

Runs = Sequence[View]  # one version's view of the same thing, in each of its runs
Sides = tuple[int | None, ...]  # for each version, the first one that it matches; None if it has no view
Pairs = frozenset[tuple[int, int]]  # of versions

LONG_TEXT = 160
LEAST_SECONDS = 0.01  # of the processor's time. Less than this is too little to be measured
_TIMES_AS_LONG = 5  # which no busy machine explains
_CONTEXT = 20  # characters on each side of where two long texts part
_TOKENS = re.compile(r"[\w+/=-]+|.", re.S)  # an id, a time's field or a Base64 key stays in one piece


class Access(NamedTuple):
    """One way to get from a value to a smaller one."""

    how: Literal["item", "key", "part", "length", "has key", "has part", "contains"]
    what: int | str = ""


Path = tuple[Access, ...]


def kind_of(view: View) -> str:
    if isinstance(view, list):
        return f"{view[0]} {view[1]}".strip()
    return "none" if view is None else "text" if isinstance(view, str) else "number"


def at(view: View, path: Path) -> View:
    """UNKNOWN if the view has no such place."""
    for how, what in path:
        content = view[2] if isinstance(view, list) else view
        match how, content:
            case "item", list() if isinstance(what, int) and what < len(content):
                view = content[what]
            case "key" | "part", dict() if what in content:
                view = content[what]
            case "part", dict():
                view = _part_kept_otherwise(view, str(what))
            case "length", list() | dict():
                view = len(content)
            case "has part", dict():
                view = _has_part(view, str(what))
            case ("has key", dict()) | ("contains", str()):
                view = what in content
            case _:
                return UNKNOWN
    return view


def is_steady(runs: Runs) -> bool:
    return all(_are_alike(runs[0], other) for other in runs[1:])


def sides(versions: Sequence[Runs]) -> Sides:
    """A version that matches every side, as a noisy one may, is on none."""
    found = _first_matches(versions)
    if len(set(found) - {None}) < 2:
        return found
    known = [runs for runs, side in zip(versions, found, strict=True) if side is not None]
    return _first_matches([runs if runs and any(differ(runs, other) for other in known) else [] for runs in versions])


def _first_matches(versions: Sequence[Runs]) -> Sides:
    """The members of a side all match each other, which a tolerance does not give by itself."""
    classes: list[list[int]] = []
    firsts: list[int | None] = []
    for place, runs in enumerate(versions):
        if not runs or UNKNOWN in runs:
            firsts.append(None)
            continue
        members = next((each for each in classes if not any(differ(runs, versions[m]) for m in each)), None)
        if members is None:
            classes.append(members := [])
        members.append(place)
        firsts.append(members[0])
    return tuple(firsts)


def parted_pairs(found: Sides) -> set[tuple[int, int]]:
    present = [(place, side) for place, side in enumerate(found) if side is not None]
    return {(one, other) for (one, a), (other, b) in itertools.combinations(present, 2) if a != b}


def differ(ours: Runs, theirs: Runs) -> bool:
    return _has_any(differences(ours, theirs))


def differences(ours: Runs, theirs: Runs) -> Iterator[Path]:
    """The places where one version always showed the same value, and the other never showed that.

    So noise is what varies in both. A version that alone varies differs, as one with a counter does.
    """
    if any(view in theirs for view in ours) or UNKNOWN in ours or UNKNOWN in theirs:
        return
    inside = _in_contents(ours, theirs)
    if (first := next(inside, None)) is not None:
        yield first
        yield from inside
    elif _alone_varies(ours, theirs) or _alone_varies(theirs, ours):
        yield ()


def _in_contents(ours: Runs, theirs: Runs) -> Iterator[Path]:
    our_kinds, their_kinds = set(map(kind_of, ours)), set(map(kind_of, theirs))
    if len(our_kinds | their_kinds) > 1:
        return _whole_if(_are_apart(our_kinds, their_kinds))
    match ours[0]:
        case str():
            return _in_texts(ours, theirs)
        case ["value", *_]:
            return _whole_if(_has_any(_in_texts(_contents(ours), _contents(theirs))))
        case ["cost", "seconds", _]:
            quick, slow = sorted((min(_contents(ours)), min(_contents(theirs))))
            return _whole_if(slow > max(_TIMES_AS_LONG * quick, LEAST_SECONDS))
        case ["cost", *_]:
            return _whole_if(_numbers_differ(_contents(ours), _contents(theirs)))
        case ["raises", _, _, False, *_] if not theirs[0][3]:
            return _whole_if(False)  # Python's own wording of an accident is nobody's intention
        case ["items", "set", _]:
            return _whole_if(_has_any(_in_items(_contents(ours), _contents(theirs))))
        case ["items", *_]:
            return _in_items(_contents(ours), _contents(theirs))
        case ["dict", *_]:
            return _in_entries(_contents(ours), _contents(theirs))
        case list():
            return _in_parts(ours, theirs)
    return _whole_if(_numbers_differ(ours, theirs))


def _whole_if(differs: bool) -> Iterator[Path]:
    if differs:
        yield ()


def _has_any(paths: Iterator[Path]) -> bool:
    return next(paths, None) is not None


def _alone_varies(varying: Runs, steady: Runs) -> bool:
    if all(view == varying[0] for view in varying[1:]) or not is_steady(steady):
        return False
    return not any(_are_alike(view, steady[0]) for view in varying)


def first_difference(one: str, other: str) -> int:
    """How many characters the two texts share at their start."""
    unlike = (place for place, pair in enumerate(zip(one, other, strict=False)) if pair[0] != pair[1])
    return next(unlike, min(len(one), len(other)))


def _contents(runs: Runs) -> list[View]:
    return [view[2] for view in runs]


def _are_alike(one: View, other: View) -> bool:
    return bool(one == other) or not differ([one], [other])


def _are_apart(ours: set[str] | set[int], theirs: set[str] | set[int]) -> bool:
    return ours.isdisjoint(theirs) and min(len(ours), len(theirs)) == 1


def _numbers_differ(ours: Sequence[float], theirs: Sequence[float]) -> bool:
    if any(_are_close(one, other) for one in ours for other in theirs):
        return False
    if any(all(_are_close(runs[0], other) for other in runs) for runs in (ours, theirs)):
        return True
    if any(isinstance(number, float) and math.isnan(number) for number in (*ours, *theirs)):
        return False  # nothing says how far from the others it is
    # Both vary, as two readings of a clock do, and yet one is far ahead of the other.
    spread = max(max(runs) - min(runs) for runs in (ours, theirs))
    return min(len(ours), len(theirs)) > 2 and abs(ours[0] - theirs[0]) > 100 * spread


def _are_close(one: float, other: float) -> bool:
    """2 is like 2.0, NaN like NaN, and a float like one that differs only by rounding."""
    if one == other or (isinstance(one, int) and isinstance(other, int)):
        return one == other
    if any(isinstance(number, int) and number.bit_length() > 1_000 for number in (one, other)):
        return False
    return math.isclose(one, other, rel_tol=1e-9, abs_tol=1e-9) or (math.isnan(one) and math.isnan(other))


def _in_items(ours: list[list[View]], theirs: list[list[View]]) -> Iterator[Path]:
    our_lengths, their_lengths = set(map(len, ours)), set(map(len, theirs))
    if len(our_lengths | their_lengths) > 1:
        if _are_apart(our_lengths, their_lengths):
            yield (Access("length"),)
        return
    if _is_shuffled(ours) and _is_shuffled(theirs):  # in a few runs, an item can keep its place by luck
        yield from _whole_if(_in_any_order(ours[0]) != _in_any_order(theirs[0]))
        return
    for place, (our_items, their_items) in enumerate(zip(zip(*ours), zip(*theirs))):  # noqa: B905
        yield from ((Access("item", place), *path) for path in differences(our_items, their_items))


def _is_shuffled(runs: list[list[View]]) -> bool:
    """The same items in every run, in more than one order."""
    return len(set(map(repr, runs))) > 1 and len(set(map(_in_any_order, runs))) == 1


def _in_any_order(items: list[View]) -> tuple[str, ...]:
    return tuple(sorted(map(repr, items)))


def _in_entries(ours: list[dict[str, View]], theirs: list[dict[str, View]]) -> Iterator[Path]:
    is_in_one_only = False
    for key in {**ours[0], **theirs[0]}:
        held = [{key in entries for entries in runs} for runs in (ours, theirs)]
        if held == [{True}, {True}]:
            found = differences([entries[key] for entries in ours], [entries[key] for entries in theirs])
            yield from ((Access("key", key), *path) for path in found)
        elif held[0].isdisjoint(held[1]):
            is_in_one_only = True
            yield (Access("has key", key),)
    if not is_in_one_only and _are_apart(set(map(len, ours)), set(map(len, theirs))):  # the keys are noise
        yield (Access("length"),)


def _in_parts(ours: Runs, theirs: Runs) -> Iterator[Path]:
    """To a caller, it is all the same whether an attribute is stored, computed, or its class's."""
    for name in {**ours[0][2], **theirs[0][2]}:
        access = Access("part", name)
        held = [{_has_part(view, name) for view in runs} for runs in (ours, theirs)]
        if held == [{True}, {True}]:
            found = differences([at(view, (access,)) for view in ours], [at(view, (access,)) for view in theirs])
            yield from ((access, *path) for path in found)
        elif held[0].isdisjoint(held[1]) and name.startswith(ATTRIBUTE):
            yield (Access("has part", name),)


def _has_part(view: View, name: str) -> bool:
    """Whether the object has this part, even if the part's value was not read."""
    attribute, supplied = name.removeprefix(OPTIONAL), _supplied(view)
    is_supplied = attribute in supplied or (attribute.startswith(ATTRIBUTE) and f"{{}}.{ANY_NAME}" in supplied)
    return is_supplied or name in view[2] or f"{OPTIONAL}{name}" in view[2]


def _part_kept_otherwise(view: View, name: str) -> View:
    """One version may store what another computes, or leaves to its class."""
    return view[2].get(f"{OPTIONAL}{name}", _supplied(view).get(name.removeprefix(OPTIONAL), UNKNOWN))


def _supplied(view: View) -> dict[str, View]:
    return view[3] if view[0] == "object" and view[3:] else {}


def _in_texts(ours: Sequence[str], theirs: Sequence[str]) -> Iterator[Path]:
    if not set(ours).isdisjoint(theirs):
        return
    one, other = _without_noise(ours, theirs)
    if one == other or _fits(one, other) or _fits(other, one):
        return
    if MASK in one + other or max(len(one), len(other)) > LONG_TEXT:
        parting = first_difference(one, other)
        for text, runs, rivals in ((one, ours, theirs), (other, theirs, ours)):
            before = text[:parting].rpartition("\u203a")[2]
            after, mask, _ = text[parting : parting + _CONTEXT].partition(MASK)
            if mask and len(after) > 1:  # in base64, the character before a secret holds some of its bits
                after = after[:-1]
            fragment = before[-_CONTEXT:] + after
            if (
                MASK not in before
                and all(fragment in run for run in runs)
                and not any(fragment in rival for rival in rivals)
            ):
                yield (Access("contains", fragment),)
                return
    yield ()


def _fits(text: str, logged: str) -> bool:
    """A line of a log may hold an object that was not formatted, which could read as anything."""
    return UNFORMATTED in logged and fnmatch.fnmatchcase(text, glob.escape(logged).replace(UNFORMATTED, "*"))


def _without_noise(ours: Sequence[str], theirs: Sequence[str]) -> tuple[str, str]:
    """Each version's text, with a mask for each word that is noise. Both are empty if nothing can be said."""
    if len(set(ours)) == len(set(theirs)) == 1:
        return ours[0], theirs[0]
    words = [[_TOKENS.findall(text) for text in runs] for runs in (ours, theirs)]
    if any(len(set(map(len, runs))) > 1 for runs in words):
        return "", ""
    one, other = (list(zip(*runs, strict=True)) for runs in words)  # for each word, what it was in each run
    if len(one) == len(other):
        are_apart = [_are_apart(set(a), set(b)) for a, b in zip(one, other, strict=True)]
        are_kept = [apart or len({*a, *b}) == 1 for apart, a, b in zip(are_apart, one, other, strict=True)]
        return _masked(one, are_kept), _masked(other, are_kept)
    return _masked(one, [len(set(a)) == 1 for a in one]), _masked(other, [len(set(b)) == 1 for b in other])


def _masked(words: list[tuple[str, ...]], are_kept: list[bool]) -> str:
    return "".join(seen[0] if is_kept else f"{MASK}\u203a" for seen, is_kept in zip(words, are_kept, strict=True))
