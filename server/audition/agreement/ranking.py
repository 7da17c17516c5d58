"""Which passing candidate to recommend."""

from audition.model.checks import Verdict
from audition.model.run import Candidate, Run

RULE = (
    "passed and not unchanged; like the current function first, if that passes and no instruction was given; "
    "then the largest group; then the earliest"
)


def recommend(run: Run) -> str | None:
    agreement = run.agreement
    keeps_behaviour = bool(run.current and run.current.verdict is Verdict.PASSED and not run.request.instruction)

    def rank(candidate: Candidate) -> tuple[bool, int]:
        if agreement is None:
            return False, 0
        group = agreement.groups.get(agreement.group_of(candidate.id) or "", ())
        return keeps_behaviour and bool(agreement.differences.get(candidate.id)), -len(group)

    best = min((candidate for candidate in run.passing if not candidate.unchanged), key=rank, default=None)
    return best.id if best else None
