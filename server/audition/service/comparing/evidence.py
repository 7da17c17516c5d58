"""All that a comparison has seen so far, and what may be said on the strength of it."""

import itertools
import logging
import re
import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from audition.behaviour.call_log import GuestFault
from audition.behaviour.harm import is_minor
from audition.behaviour.literals import error_in_words
from audition.behaviour.own_calls import OwnCalls
from audition.model.agreement import Finding, Kind, Observation
from audition.service.comparing.limits import Gap, Limit, Obstacle
from audition.service.comparing.outcomes import Outcomes
from audition.service.comparing.reach import Reach
from audition.testing.running.worker import WorkerEnded

if TYPE_CHECKING:
    from audition.behaviour.search.explorer import Explorer

_GUEST_FRAME = re.compile(r'File "(.*/audition_guest/.*)", line (\d+)')  # in the traceback that the guest sends


@dataclass
class Evidence:
    no_search: str | None  # why no inputs are invented, once that is known
    listener: Callable[[Observation], None]
    is_part: bool = False  # it is about one of several changed functions, which are compared apart
    is_only_for_tries: bool = False  # the tests' calls are not watched, so it is not known that there are none
    own: OwnCalls | None = None
    through: OwnCalls | None = None  # if no test calls it: their calls of other changed functions, which ran this one
    explorer: "Explorer | None" = None
    reach: Reach | None = None
    unfinished: Gap | None = Gap.CUT_SHORT  # why the search does not count as whole, until it does
    imports: dict[str, dict[str, str]] = field(default_factory=dict)  # how to import each compared module's names
    tries: dict[str, Outcomes] = field(default_factory=dict)  # by the user's code
    gaps: list[str] = field(default_factory=list)  # beyond those that the calls and the search themselves show
    obstacle: str | None = None

    def __post_init__(self) -> None:
        self.may_invent = self.no_search is None

    def tell(self) -> None:
        try:
            seen = self.observation()
            if self.reach and seen.inputs:
                coverage = self.reach.coverage(bool(self.explorer and self.explorer.has_compared_a_variation))
                seen = replace(seen, unreached=self.reach.unreached(), coverage=None if self.obstacle else coverage)
        except Exception as error:  # in wording what was found
            self.note_fault(error)
            seen = Observation(obstacle=self.obstacle)
        self.listener(seen)

    def observation(self) -> Observation:
        """A difference stands whatever went wrong afterwards. Anything else needs inputs that could have shown one."""
        if self.own and self.own.fault:
            self.note_fault(GuestFault(self.own.fault))
        own, explorer = self.through or self.own, self.explorer
        findings, far_fetched = self._findings()
        limits, gaps = tuple(map(_aside, far_fetched[:1])), tuple(dict.fromkeys(self._gaps()))
        calls, more = own.count if own else 0, explorer.tally.inputs if explorer else 0
        if findings:
            in_tests = dict(explorer.ways.in_tests) if explorer else {}
            return Observation(max(calls + more, 1), calls, tuple(findings), self.obstacle, limits, gaps, in_tests)
        if obstacle := self.obstacle or self._only_crashes():
            return Observation(obstacle=obstacle, limits=limits)
        # Of a function that only other changed ones call, the tests' calls say nothing either way.
        is_indirect = self.is_part and not self.is_only_for_tries and not (self.own and self.own.count)
        is_given_one = any(tried.shows_something and not tried.is_from_intent for tried in self.tries.values())
        shows_something = is_indirect or is_given_one or bool(own and own.shows_something)
        if not ((calls or more) and shows_something):
            why = Gap.NOTHING_SHOWS if calls else Gap.NO_CALLS
            return Observation(limits=limits, gaps=(why.value, *gaps))
        return Observation(calls + more, calls, limits=limits, gaps=gaps)

    def _findings(self) -> tuple[list[Finding], list[Finding]]:
        """Those that count, and the far-fetched ones that part versions which no other does."""
        findings, far_fetched = self.explorer.findings() if self.explorer else ([], [])
        # Where the search could have run a call by itself and saw no difference, that call needs its test around it.
        in_tests = self.own.findings(self.imports, may_test=not self.may_invent) if self.own else ()
        for found in in_tests:
            if _parts_more(found, [other for other in findings if _stands_for(other, found)]):
                findings.append(found)
        return findings, [found for found in far_fetched if _parts_more(found, findings)]

    def _only_crashes(self) -> str | None:
        own, searched = self.through or self.own, self.explorer.tally if self.explorer else None
        if (own and own.count) or (searched and searched.has_worked):
            return None
        # Beside a crash of the tests' own calls, it proves little that the versions refuse some other input alike.
        crash = (own and own.crash) or (searched and not searched.inputs and searched.crash)
        return Obstacle.ONLY_CRASHES.format(error_in_words(crash)) if crash else None

    def _gaps(self) -> Iterator[str]:
        own, searched = self.through or self.own, self.explorer.tally if self.explorer else None
        if why := self.no_search or self.unfinished:
            yield str(why)
        yield from self.gaps
        if searched and searched.stopped:
            yield Gap.STOPPED.format("; ".join(searched.stopped.steps)[-200:])
        if own is None:
            return
        if own.crash and (own.has_crash_in_failing_test or not own.count):
            yield Gap.CRASHES.format(error_in_words(own.crash))
        for name in sorted(own.opaque_types - (searched.readable_types if searched else set()))[:1]:
            yield Gap.OPAQUE.format(name)
        found = {
            Gap.UNMATCHED: own.has_unmatched,
            Gap.READS_CHANGED_FILE: own.reads_changed_file,
            Gap.TOO_LARGE: own.is_cut,
            Gap.NOT_READ_TO_ITS_END: own.has_unread_items and not (searched and searched.read_iterators_whole),
            Gap.NOISY: own.is_blurred,
        }
        yield from (gap.value for gap, is_so in found.items() if is_so)

    def note_fault(self, error: Exception) -> None:
        self.obstacle = obstacle_from(error)


def obstacle_from(error: Exception) -> str:
    logging.getLogger(__name__).debug("The comparison failed", exc_info=error)
    cause = (str(error).strip().splitlines() or ["no output"])[-1][:300]
    if isinstance(error, WorkerEnded):
        return Obstacle.PROCESS_ENDED.format(cause)
    ours = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    file, line = [("the guest", 0), *ours, *_GUEST_FRAME.findall(str(error))][-1]
    return Obstacle.FAULT.format(f"{type(error).__name__} at {Path(file).name}:{line}: {cause}")


def _stands_for(finding: Finding, other: Finding) -> bool:
    """A crash may be what another result comes to. But no result says that an effect or a cost has changed too."""
    is_like = finding.kind is other.kind or (finding.kind, other.kind) == (Kind.CRASH, Kind.RESULT)
    return is_like and (is_minor(other) or not is_minor(finding))


def _parts_more(finding: Finding, others: Sequence[Finding]) -> bool:
    places = [place for result in finding.results for place in result.programs]
    pairs = (pair for pair in itertools.combinations(places, 2) if finding.parts(*pair))
    return any(not any(earlier.parts(*pair) for earlier in others) for pair in pairs)


def _aside(finding: Finding) -> str:
    return Limit.FAR_FETCHED.format(finding.call, " or ".join(f"`{result.shown}`" for result in finding.results))
