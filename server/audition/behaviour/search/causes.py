"""Find the cause of a difference: put each hunk back that may have a part in it, and run the trial again."""

import functools
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field

from audition.behaviour.differences import Path, at, differ, kind_of
from audition.behaviour.harm import is_crash
from audition.behaviour.partings import Parting
from audition.behaviour.search.ways import Mark, Ways
from audition.guest.audition_guest.behaviour.messages import UNKNOWN, Batch, Outcome, Reply, Seen, View
from audition.guest.audition_guest.behaviour.subjects import view_in
from audition.model.causes import Hunk, Hunks
from audition.model.code import Target
from audition.platform.tasks import together
from audition.python.paths import is_prose

RunWithout = Callable[[int, Hunks, Batch], Awaitable[Sequence[Reply]]]  # in a version, with those hunks put back
_MOST_AT_ONCE = 8  # each needs a process


@dataclass
class Inquiry:
    """One trial in the base, in one candidate, and in that candidate without some of its hunks."""

    base: Outcome
    candidate: Outcome
    ran: list[Hunks]  # in the functions that the trial ran
    elsewhere: list[Hunks]  # that may bear on it without being seen to run, such as a constant or a base class
    without: dict[Hunks, Outcome | None] = field(default_factory=dict)

    @property
    def due(self) -> list[Hunks]:
        """What is to be put back next."""
        if len(self.ran) + len(self.elsewhere) < 2 or self.base in self.without.values():
            return []
        untried = ([hunks for hunks in some if hunks not in self.without] for some in (self.ran, self.elsewhere))
        return next(filter(None, untried), [])

    def causes(self, parting: Parting) -> list[tuple[Hunks, ...]]:
        """Usually one: the hunks without any of which the parting is gone.

        Where no one piece accounts for it, each that alters the outcome is a cause by itself. So a change that shows
        on every input hides no other.
        """
        place = self._where(parting)
        old, new = (at(view_in(outcome, parting.subject), place) for outcome in (self.base, self.candidate))
        whole = {hunks: seen for hunks, seen in self.without.items() if seen and not self._is_broken(seen, parting)}
        views = {hunks: at(view_in(outcome, parting.subject), place) for hunks, outcome in whole.items()}
        if restoring := tuple(hunks for hunks, view in views.items() if _is_like(view, old)):
            return [restoring]
        altering = [(hunks,) for hunks, view in views.items() if not _is_like(view, new)]
        # What is left are pieces that depend on each other, as when a variable has got another name.
        entangled = [hunks for hunks in (*self.ran, *self.elsewhere) if hunks not in whole]
        in_functions = [hunks for hunks in entangled if hunks in self.ran]
        if len(altering) > 1 or (altering and not in_functions):
            return list(altering)
        suspects = tuple(hunk for hunks in in_functions or entangled or self.ran for hunk in hunks)
        return [*altering, (suspects,) if suspects else ()]

    def _where(self, parting: Parting) -> Path:
        """Among several candidates, the parting's detail may be about another."""
        detail = (*parting.path, *parting.detail)
        old, new = (at(view_in(outcome, parting.subject), detail) for outcome in (self.base, self.candidate))
        return detail if differ([old], [new]) else parting.path

    def _is_broken(self, outcome: Outcome, parting: Parting) -> bool:
        """Whether a step up to the parting crashes as it does in neither version, so that the hunk needs others."""
        for step, view in outcome.items():
            usual = kind_of(self.base.get(step)), kind_of(self.candidate.get(step))
            if is_crash(view) and kind_of(view) not in usual:
                return True
            if step == parting.subject:
                break
        return False


class Causes:
    def __init__(
        self,
        hunks: Sequence[Sequence[Hunk]],
        functions: Sequence[Mapping[Target, int]],
        run_without: RunWithout,
    ) -> None:
        """For each version, its hunks, and the marks of each function that has any. The base has no hunks."""
        self._hunks, self._functions, self._run_without = hunks, functions, run_without
        self._suspects = functools.cache(self._find_suspects)

    def inquiries(self, versions: Sequence[Seen | None]) -> dict[int, Inquiry]:
        """For each candidate that differs from the base."""
        base, found = versions[0], {}
        for version, seen in enumerate(versions[: len(self._hunks)]):
            if base and seen and seen["outcome"] != base["outcome"]:
                ran = self._functions_run(base, 0) | self._functions_run(seen, version)
                found[version] = Inquiry(base["outcome"], seen["outcome"], *self._suspects(version, frozenset(ran)))
        return found

    async def pursue(self, inquiries: Sequence[Mapping[int, Inquiry]], batch: Batch) -> None:
        """`inquiries` has those of each of the batch's attempts."""

        async def run(version: int, hunks: Hunks, places: list[int]) -> None:
            attempts = [batch["attempts"][place] for place in places]
            replies = await self._run_without(version, hunks, {**batch, "attempts": attempts})
            for place, seen in zip(places, replies, strict=True):
                inquiries[place][version].without[hunks] = seen["outcome"] if seen else None

        while True:
            due: dict[tuple[int, Hunks], list[int]] = {}
            for place, by_version in enumerate(inquiries):
                for version, inquiry in by_version.items():
                    for hunks in inquiry.due:
                        due.setdefault((version, hunks), []).append(place)
            if not due:
                return
            async with together() as group:
                for (version, hunks), places in due.items():
                    group.create_task(run(version, hunks, places))

    def within(self, version: int, causes: Sequence[Hunks], marks: Sequence[Mark], ways: Ways) -> list[Mark]:
        """Those marks that lie in the causes' functions but in no other hunk, or in a helper that is new or gone."""
        its_own = {hunk for hunks in causes for hunk in hunks}
        holders = {hunk.function for hunk in its_own}
        others = [hunk for hunk in self._hunks[version] if hunk.function in holders and hunk not in its_own]

        def counts(mark: Mark) -> bool:
            place, bit = mark
            function = next(function for function, bits in self._functions[place].items() if bits & bit)
            if function not in holders:
                return function not in self._functions[0] or function not in self._functions[version]
            point = ways.point_of(mark)
            return not any(hunk.holds(point) if place else hunk.held(point) for hunk in others)

        return list(filter(counts, marks))

    def _find_suspects(self, version: int, ran: frozenset[Target]) -> tuple[list[Hunks], list[Hunks]]:
        """An `Inquiry`'s two lists. A function that is only added is seldom a cause by itself, so it is tried late.

        Prose is suspected only if nothing else has changed.
        """
        edited, idle = ran & self._functions[0].keys(), self._functions[version].keys() - ran
        inside = [hunk for hunk in self._hunks[version] if hunk.function in edited]
        others = [hunk for hunk in self._hunks[version] if hunk.function not in edited | idle]
        others = [hunk for hunk in others if not is_prose(hunk.path)] or ([] if inside else others)
        others.sort(key=lambda hunk: (all(hunk.path != function.path for function in ran), not hunk.old))
        return _in_few(inside), _in_few(others)

    def _functions_run(self, seen: Seen, version: int) -> set[Target]:
        ran = {int(marks, 16) for marks in seen["marks_by_step"]}
        return {function for function, marks in self._functions[version].items() if any(marks & step for step in ran)}


def _in_few(hunks: Sequence[Hunk]) -> list[Hunks]:
    """Each by itself if they are few, and else by function or file. The last takes all for which there is no room."""
    if len(hunks) <= _MOST_AT_ONCE:
        return [(hunk,) for hunk in hunks]
    together: dict[object, Hunks] = {}
    for hunk in hunks:
        together[hunk.function or hunk.path] = (*together.get(hunk.function or hunk.path, ()), hunk)
    groups = list(together.values())
    rest = tuple(hunk for group in groups[_MOST_AT_ONCE:] for hunk in group)
    return [*groups[:_MOST_AT_ONCE], rest] if rest else groups


def _is_like(view: View, other: View) -> bool:
    return UNKNOWN not in (view, other) and not differ([view], [other])
