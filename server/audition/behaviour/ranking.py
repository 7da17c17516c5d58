"""Which passing candidate to recommend."""

from audition.model.run import Candidate, Run

RULE = (
    "passed and not unchanged; the latest revision that the user asked for first; "
    "then like the current function, if that passes and no instruction was given; "
    "then the largest group; then the earliest"
)


def recommend(run: Run) -> str | None:
    agreement = run.agreement

    def rank(candidate: Candidate) -> tuple[bool, int]:
        if agreement is None:
            return False, 0
        group = agreement.groups.get(agreement.group_of(candidate.id) or "", ())
        return run.keeps_behaviour and bool(agreement.differences.get(candidate.id)), -len(group)

    eligible = [candidate for candidate in run.passing if not candidate.unchanged]
    refined = [candidate for candidate in eligible if candidate.origin.words]
    best = min(refined[-1:] or eligible, key=rank, default=None)
    return best.id if best else None
