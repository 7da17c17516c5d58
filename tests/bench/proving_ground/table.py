"""The outcomes as the manual's table, and each fault on a line."""

from statistics import median

from catalogue import ENTRIES

FAULTS = ("false_passes", "false_failures", "red_commits", "refused", "not_measured", "false_alarms", "undecided")
COLUMNS = (
    *("project", "has", "candidates", "false passes", "false failures", "red commits", "refused", "not measured"),
    *("false alarms", "passing mutants shown to differ", "suite", "run", "accept"),
)


def faults(outcome):
    return [f"{kind}: {outcome.target}: {line}" for kind in FAULTS for line in getattr(outcome, kind)]


def table(results):
    """From each project's name to its suite's seconds and its outcomes."""
    rows = [COLUMNS, ["---"] * len(COLUMNS)]
    for held_out, title in ((False, "projects"), (True, "held out")):
        part = {name: result for name, result in results.items() if ENTRIES[name].held_out == held_out}
        rows += [[name, ENTRIES[name].kind, *_figures([result])] for name, result in part.items()]
        if part:
            rows.append([f"**{len(part)} {title}**", "", *_figures(part.values())])
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in rows)


def _figures(results):
    outcomes = [outcome for _, found in results for outcome in found]

    def total(name):
        values = [getattr(outcome, name) for outcome in outcomes]
        return sum(len(value) if isinstance(value, list) else value for value in values)

    times = (
        [seconds for seconds, _ in results],
        [outcome.run_seconds for outcome in outcomes],
        [seconds for outcome in outcomes for seconds in outcome.accept_seconds],
    )
    return [
        *map(total, ("candidates", "false_passes", "false_failures")),
        f"{total('red_commits')} of {total('commits')}",
        *map(total, ("refused", "not_measured", "false_alarms")),
        f"{total('shown_to_differ')} of {total('passing_mutants')}",
        *(f"{median(seconds):.0f}" if seconds else "" for seconds in times),
    ]
