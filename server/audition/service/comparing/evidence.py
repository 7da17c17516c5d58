"""All that a comparison has seen so far, and what may be said on the strength of it."""

import contextlib
import itertools
import logging
import re
import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from audition.behaviour.own_calls import OwnCalls
from audition.behaviour.search.explorer import Explorer
from audition.model.agreement import Finding, Observation
from audition.service.comparing.limits import Limit

_GUEST_FRAME = re.compile(r'File "(.*/audition_guest/.*)", line (\d+)')  # in the traceback that the guest sends


@dataclass
class Evidence:
    may_invent: bool
    listener: Callable[[Observation], None]
    is_part: bool = False  # it is about one of several changed functions, which are compared apart
    own: OwnCalls | None = None
    explorer: Explorer | None = None
    imports: dict[str, dict[str, str]] = field(default_factory=dict)  # how to import each compared module's names
    tries: dict[str, str | None] = field(default_factory=dict)  # the user's code, and why it was not compared
    calls_through: int = 0  # the tests' calls of other changed functions, which ran this one and were alike
    limits: list[str] = field(default_factory=list)
    fault: str | None = None

    def tell(self) -> None:
        try:
            seen = self.observation()
        except Exception as error:  # in wording what was found
            self._note_fault(error)
            seen = Observation(obstacle=self.fault)
        self.listener(seen)

    @contextlib.contextmanager
    def gathering(self) -> Iterator[None]:
        """Afterwards, the listener is told. No verdict rests on the comparison, so a fault in it must lose no run."""
        try:
            yield
        except Exception as error:
            self._note_fault(error)
        self.tell()

    def _note_fault(self, error: Exception) -> None:
        logging.getLogger(__name__).debug("The comparison failed", exc_info=error)
        cause = (str(error).strip().splitlines() or [""])[-1][:300]
        raised_in = traceback.extract_tb(error.__traceback__)[-1]
        file, line = [(raised_in.filename, raised_in.lineno), *_GUEST_FRAME.findall(str(error))][-1]
        self.fault = Limit.FAULT.format(f"{type(error).__name__} at {Path(file).name}:{line}: {cause}")

    def observation(self) -> Observation:
        own, explorer = self.own, self.explorer
        findings, far_fetched = explorer.findings() if explorer else ([], [])
        # Where the search could have run a call by itself and saw no difference, that call needs its test around it.
        for found in own.findings(self.imports, may_test=not self.may_invent) if own else ():
            findings += [found] * _parts_more(found, findings)
        asides = (_aside(found) for found in far_fetched if _parts_more(found, findings))
        opaque = sorted(own.opaque_types - (explorer.readable_types if explorer else set())) if own else []
        untried = (Limit.NOT_TRIED.format(code, why) for code, why in self.tries.items() if why and not self.is_part)
        limits = (
            *dict.fromkeys(self.limits),
            *untried,
            *map(Limit.OPAQUE.format, opaque[:1]),
            *itertools.islice(asides, 1),
        )
        calls, more = own.count if own else 0, explorer.inputs if explorer else 0
        shows_something = None in self.tries.values() or bool(own and own.shows_something)
        if self.is_part and not calls:  # no test calls it but through another changed function
            calls, shows_something = self.calls_through, True
        # After a fault, a difference that was seen still stands, but nothing can be called alike.
        if (calls or more) and (findings or (shows_something and not self.fault)):
            return Observation(calls + more, calls, tuple(findings), None, (*limits, *filter(None, [self.fault])))
        return Observation(
            obstacle=self.fault or (Limit.NOTHING_SHOWS if calls else Limit.NO_CALLS).value, limits=limits
        )


def _parts_more(finding: Finding, others: Sequence[Finding]) -> bool:
    places = [place for result in finding.results for place in result.programs]
    pairs = (pair for pair in itertools.combinations(places, 2) if finding.parts(*pair))
    return any(not any(earlier.parts(*pair) for earlier in others) for pair in pairs)


def _aside(finding: Finding) -> str:
    return Limit.FAR_FETCHED.format(finding.call, " or ".join(f"`{result.shown}`" for result in finding.results))
