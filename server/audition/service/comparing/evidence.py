"""All that a comparison has seen so far, and what may be said on the strength of it."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field

from audition.behaviour.own_calls import OwnCalls
from audition.behaviour.search.explorer import Explorer
from audition.model.agreement import Finding, Observation
from audition.service.comparing.limits import Limit


@dataclass
class Evidence:
    may_invent: bool
    own: OwnCalls | None = None
    explorer: Explorer | None = None
    imports: dict[str, dict[str, str]] = field(default_factory=dict)  # how to import each compared module's names
    users_inputs: int = 0  # how many of those that the user gave were compared
    limits: list[str] = field(default_factory=list)
    fault: str | None = None

    def observation(self) -> Observation:
        own, explorer = self.own, self.explorer
        findings, far_fetched = explorer.findings() if explorer else ([], [])
        # Where the search could have run a call by itself and saw no difference, that call needs its test around it.
        for found in own.findings(self.imports, may_test=not self.may_invent) if own else ():
            findings += [found] * _parts_more(found, findings)
        asides = (_aside(found) for found in far_fetched if _parts_more(found, findings))
        opaque = sorted(own.opaque_types - (explorer.readable_types if explorer else set())) if own else []
        limits = (*dict.fromkeys(self.limits), *map(Limit.OPAQUE.format, opaque[:1]), *itertools.islice(asides, 1))
        calls, more = own.count if own else 0, explorer.inputs if explorer else 0
        shows_something = bool(self.users_inputs or (own and own.shows_something))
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
