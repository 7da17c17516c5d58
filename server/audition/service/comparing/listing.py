"""From what was seen of one candidate, to its list of differences: one for each change of behaviour."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from audition.model import Value, digest
from audition.model.agreement import CANDIDATE, CURRENT, Cause, Difference, Finding, Kind, Observation
from audition.model.causes import End, Hunk, Hunks, Trace, Way
from audition.model.code import Target
from audition.python.text import is_code
from audition.service.comparing.lineup import CALLERS

_BASE = 0  # its place among the versions


class Found(Value, frozen=True):
    """A difference, with what is needed to tell whether it is meant, and whether another is the same one."""

    difference: Difference
    causes: tuple[Hunks, ...]  # it needs each of these
    subject: Target  # whose comparison showed it
    trace: Trace | None = None  # None if it was seen only inside a running test

    @property
    def hunks(self) -> set[Hunk]:
        return {hunk for hunks in self.causes for hunk in hunks}

    def blaming(self, hunks: Hunks) -> "Found":
        """With the line of these hunks that goes most with the difference."""
        hunk, line = _line_in(hunks, self.trace.way if self.trace else Way())
        cause = Cause(hunk.path, line, _code_at(hunk, line)[:200], digest("".join(each.digest for each in hunks)))
        identity = digest(repr((cause.digest, cause.code, self.trace.turn if self.trace else self.difference.kind)))
        function = hunk.function or self.difference.function
        return replace(self, difference=replace(self.difference, cause=cause, function=function, identity=identity))


def found_in(subject: Target, seen: Observation, version: int, hunks: Sequence[Hunk]) -> Iterator[Found]:
    """`hunks` are all of that version's. They stand in for a cause that was not found by putting them back."""
    in_subject = tuple(hunk for hunk in hunks if hunk.function == subject)
    suspects = in_subject or tuple(hunk for hunk in hunks if not hunk.function) or tuple(hunks)
    for finding in seen.findings:
        if not finding.parts(_BASE, version):
            continue
        for trace in finding.traces.get(version) or [None]:
            on_its_way = tuple(hunk for hunk in hunks if trace and any(map(hunk.holds, trace.way.new)))
            causes = (trace and trace.causes) or tuple(filter(None, [on_its_way or suspects]))
            found = Found(_difference_in(finding, version, subject), causes, subject, trace)
            yield found.blaming(causes[0]) if causes else found


def listed(all_found: Sequence[Found]) -> tuple[Difference, ...]:
    """Those that need a decision come first, and then the gravest."""
    kept: list[Found] = []
    for found in sorted(all_found, key=_worth_as_a_witness):
        if not any(_says_the_same(found, earlier) for earlier in kept):
            kept.append(found)
    differences = (found.difference for found in sorted(kept, key=_gravity))
    return numbered(differences)


def numbered(differences: Iterable[Difference]) -> tuple[Difference, ...]:
    in_order = sorted(differences, key=lambda difference: (not difference.is_open, not difference.is_unexplained))
    return tuple(replace(difference, id=f"d{number}") for number, difference in enumerate(in_order, 1))


def _difference_in(finding: Finding, version: int, subject: Target) -> Difference:
    old, new = finding.result_of(_BASE), finding.result_of(version)
    assert old and new
    return Difference(
        finding.call,
        old.shown,
        new.shown,
        kind=new.kind,
        is_minor=new.is_minor,
        function=None if subject == CALLERS else subject,
        identity=digest(repr((subject, finding.call, old.shown, new.shown))),
        checks={side: check for side, check in ((CURRENT, old.check), (CANDIDATE, new.check)) if check},
        legend=finding.legend,
    )


def _line_in(hunks: Hunks, way: Way) -> tuple[Hunk, int]:
    for point in sorted(way.new):
        if hunk := next((hunk for hunk in hunks if hunk.holds(point)), None):
            return hunk, point.line
    hunk = hunks[0]
    return hunk, hunk.start + 1 + next((at for at, line in enumerate(hunk.new) if is_code(line)), 0)


def _code_at(hunk: Hunk, line: int) -> str:
    """That line of the candidate's file, or else the first that was removed."""
    if hunk.start < line <= hunk.end:
        return (hunk.bare or hunk.new)[line - hunk.start - 1].strip()
    return next(filter(is_code, hunk.old), "").strip()


def _is_slight(found: Found) -> bool:
    """Whether hardly any caller gives its input, the base was broken on it anyway, or it only follows from another."""
    trace = found.trace
    return trace is not None and (trace.is_odd or trace.turn.before is End.CRASHES or trace.is_second_hand)


def _mends(found: Found) -> bool:
    return found.trace is not None and (found.trace.turn.before, found.trace.turn.after) == (End.CRASHES, End.RETURNS)


def _worth_as_a_witness(found: Found) -> tuple[object, ...]:
    """The lowest is the best. Among equals, the search's own order stands."""
    difference = found.difference
    return (
        _is_slight(found),
        difference.is_minor,
        difference.kind.rank,
        found.trace is not None and found.trace.is_in_a_detail,
        not difference.checks,
        found.subject.is_private,
        len(found.hunks),
        difference.call.count("\n"),
        found.subject != difference.function,
    )


def _says_the_same(found: Found, better: Found) -> bool:
    one, other = found.difference, better.difference
    if one.is_unexplained and not other.is_unexplained:  # nothing that is settled may hide what is not
        return False
    if one.identity == other.identity:
        return one.is_unexplained == other.is_unexplained or one.is_minor
    if not (one.cause and other.cause):
        return False
    if _mends(found) and _mends(better) and (one.current, one.cause.path) == (other.current, other.cause.path):
        return one.is_unexplained == other.is_unexplained  # however many lines it took to mend that crash
    if found.hunks.isdisjoint(better.hunks):  # hunks that only together give this very outcome are one cause
        is_alike = (one.call, one.candidate, one.is_unexplained) == (other.call, other.candidate, other.is_unexplained)
        return is_alike and one.function == other.function
    if _is_slight(found) or found.trace is None:
        return True
    if one.shown_by and other.shown_by:
        return set(one.shown_by) <= set(other.shown_by) or one.cause == other.cause
    # One input may need a hunk by itself, and another with those that it depends on. That is still one cause.
    is_entangled = found.hunks != better.hunks and one.is_unexplained == other.is_unexplained
    return is_entangled and better.trace is not None and found.trace.turn == better.trace.turn


def _gravity(found: Found) -> tuple[object, ...]:
    """A new crash; a check that is gone; another result or effect; a cost; a log line or a wording."""
    turn = found.trace.turn if found.trace else None
    has_lost_a_check = turn is not None and (turn.before, turn.after) == (End.REFUSES, End.RETURNS)
    kind = found.difference.kind
    return found.difference.is_minor, _is_slight(found), kind is not Kind.CRASH, not has_lost_a_check, kind.rank
