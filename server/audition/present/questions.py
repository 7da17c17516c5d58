"""Disagreements and examples in words. All of it is plain text that quotes code: escape it where it is written."""

import re
from typing import TYPE_CHECKING

from audition.model.agreement import Difference, Disagreement
from audition.model.run import Candidate, Run
from audition.present.escape import one_line
from audition.present.words import counted, extent, inputs_compared

if TYPE_CHECKING:  # importing it would bring in all that makes a run
    from audition.service.answering.examples import Example


def inline(call: str, limit: int = 300) -> str:
    """Code of several lines on one. If it must be cut, its end stays, since that gives the result."""
    line = one_line(re.sub(r"(?<!:)\n *", "; ", call).replace(":\n", ": "), len(call) * 6)
    return line if len(line) <= limit else f"…{line[1 - limit :]}" if "\n" in call else one_line(line, limit)


def asked(run: Run) -> Disagreement | None:
    """The first question that parts the groups."""
    return run.agreement.disagreements[0] if run.agreement and run.agreement.disagreements else None


def unasked_differences(run: Run, candidate: Candidate) -> list[Difference]:
    """Where nobody asked for a change of behaviour, or has said since that it is fine."""
    found = run.differences_of(candidate) if run.keeps_behaviour else ()
    return [difference for difference in found if not (difference.is_waived or difference.shown_by)]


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
    compared = inputs_compared(agreement.inputs, agreement.calls)
    if not agreement.is_whole:
        compared += f", {extent(agreement)}"
    if len(agreement.groups) > 1:
        return f"{programs} passed, in {len(agreement.groups)} groups by behaviour on {compared}"
    if run.stub:
        return f"{programs} passed, alike on {compared}"
    return (
        f"{programs} passed, {'compared with' if agreement.differences else 'like'} the current function on {compared}"
    )


def example(proposed: "Example") -> str:
    """One line: `median([1, 2]) gives 1.5 (5 candidates)`."""
    who = [counted(proposed.candidates, "candidate")] if proposed.candidates else []
    if proposed.current:
        who.append("the current function")
    return f"{one_line(proposed.call)} {gives(one_line(proposed.result))} ({' and '.join(who)})"


def gives(result: str) -> str:
    return result if result.startswith("raises ") else f"gives {result}"
