"""Disagreements and examples in words. All of it is plain text that quotes code: escape it where it is written."""

import re
from dataclasses import dataclass

from audition.model.agreement import Difference, Disagreement
from audition.model.run import Candidate, Run
from audition.present.escape import one_line
from audition.present.words import counted
from audition.service.runs.answer import ANY, NEITHER, Choice
from audition.service.runs.examples import Example

_IN_A_TITLE = 60


@dataclass(frozen=True)
class Side:
    """The groups that give one result."""

    result: str
    groups: tuple[str, ...]
    candidates: int


@dataclass(frozen=True)
class Option:
    title: str  # one line
    choice: Choice


def inline(call: str, limit: int = 300) -> str:
    """Code of several lines on one. If it must be cut, its end stays, since that gives the result."""
    line = one_line(re.sub(r"(?<!:)\n *", "; ", call).replace(":\n", ": "), len(call) * 6)
    return line if len(line) <= limit else f"…{line[1 - limit :]}" if "\n" in call else one_line(line, limit)


def asked(run: Run) -> Disagreement | None:
    """The disagreement that an answer settles."""
    return run.agreement.disagreements[0] if run.agreement and run.agreement.disagreements else None


def sides(run: Run, disagreement: Disagreement) -> list[Side]:
    """The commonest result first."""
    members = run.agreement.groups if run.agreement else {}
    found = []
    for result in dict.fromkeys(disagreement.results.values()):
        groups = tuple(group for group, given in disagreement.results.items() if given == result)
        found.append(Side(result, groups, sum(len(members[group]) for group in groups)))
    return sorted(found, key=lambda side: -side.candidates)


def question(run: Run, disagreement: Disagreement) -> str:
    """`median([0, 1])`: 5 candidates give `0.5`, 1 gives `1`."""
    first, *rest = sides(run, disagreement)
    parts = [f"{counted(first.candidates, 'candidate')} {_gives(first.result, first.candidates, '`')}"]
    parts += [f"{side.candidates} {_gives(side.result, side.candidates, '`')}" for side in rest]
    return f"`{inline(disagreement.call)}`: {', '.join(parts)}"


def options(run: Run) -> list[Option]:
    """The answers that can be given to the run's question; none if it has no question."""
    if (disagreement := asked(run)) is None:
        return []
    call = inline(disagreement.call, _IN_A_TITLE)
    found = [
        Option(
            f"Answer: {call} {_gives(one_line(side.result, _IN_A_TITLE))} ({counted(side.candidates, 'candidate')})",
            Choice(side.groups[0]),
        )
        for side in sides(run, disagreement)
        if side.groups[0] in disagreement.checks
    ]
    neither = [Option(f"Answer: none is right about {call}", Choice(NEITHER))] if found else []
    return [*found, *neither, Option(f"Answer: {call} does not matter", Choice(ANY))]


def differences(run: Run, candidate: Candidate) -> tuple[Difference, ...]:
    return run.agreement.differences.get(candidate.id, ()) if run.agreement else ()


def unasked_differences(run: Run, candidate: Candidate) -> tuple[Difference, ...]:
    return differences(run, candidate) if run.keeps_behaviour else ()


def reservation(run: Run) -> str:
    """What must follow the word "recommended"."""
    is_changed = run.recommended and unasked_differences(run, run.candidate(run.recommended))
    return ", but it differs from the current function" if is_changed else ""


def difference(found: Difference) -> str:
    """differs from current at `tidy([1, 1])`: `[1, 1]`, not `[1]`"""
    return f"differs from current at `{inline(found.call)}`: `{found.candidate}`, not `{found.current}`"


def measure(run: Run) -> str | None:
    """How the groups were formed: by running the candidates, or only by comparing their text."""
    if (agreement := run.agreement) is None or (len(run.passing) < 2 and run.stub):
        return None
    programs = counted(len({candidate.program for candidate in run.passing}), "distinct program")
    if not agreement.inputs:
        return f"{programs} passed" + (f"; behaviour not measured: {agreement.obstacle}" if agreement.obstacle else "")
    more = agreement.inputs - agreement.calls
    compared = f"the tests' {counted(agreement.calls, 'call')}" + f" and {more:,} more" * bool(more)
    compared = compared if agreement.calls else counted(more, "input")
    if len(agreement.groups) > 1:
        return f"{programs} passed, in {len(agreement.groups)} groups by behaviour on {compared}"
    if run.stub:
        return f"{programs} passed, alike on {compared}"
    return (
        f"{programs} passed, {'compared with' if agreement.differences else 'like'} the current function on {compared}"
    )


def example(proposed: Example) -> str:
    """One line: `median([1, 2]) gives 1.5 (5 candidates)`."""
    who = [counted(proposed.candidates, "candidate")] * bool(proposed.candidates)
    who += ["the current function"] * proposed.current
    return f"{one_line(proposed.call)} {_gives(one_line(proposed.result))} ({' and '.join(who)})"


def _gives(result: str, count: int = 1, quote: str = "") -> str:
    verb = "raise" if result.startswith("raises ") else "give"
    return f"{verb}{'s' * (count == 1)} {quote}{result.removeprefix('raises ')}{quote}"
