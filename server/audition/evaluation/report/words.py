"""The sentences that the terminal and the report share."""

from audition.evaluation.comparison import PairedComparison, PairedDifference
from audition.evaluation.document import Evaluation, Measurement
from audition.evaluation.figures import Figures
from audition.evaluation.suspects import Suspect
from audition.present.words import counted

SUSPECTS = "Never solved, which may be the task's fault"
SELECTED = "the selected candidate"


def title(evaluation: Evaluation) -> str:
    return f"{evaluation.source}: {counted(evaluation.tasks, 'task')}"


def labels(evaluation: Evaluation) -> list[str]:
    return ["A", "B"] if len(evaluation.procedures) > 1 else [""]


def model(measured: Measurement) -> str:
    described = measured.procedure
    reported = ", ".join(name.partition(" sha256:")[0] for name in measured.models)
    return described.samples or described.model or reported or f"the {described.provider} model"


def procedure(measured: Measurement) -> str:
    described = measured.procedure
    parts = [model(measured), f"n = {described.n}"]
    if described.samples:
        parts.append("scored as written")
    else:
        parts += [] if described.temperature is None else [f"temperature {described.temperature:g}"]
        parts += [f"effort {described.effort}"] if described.effort else []
        parts.append(counted(described.repair, "repair round"))
    if measured.figures.selected:
        parts.append("selects by agreement" if described.select == "agreement" else "selects the first that passes")
    return ", ".join(parts)


def success(figures: Figures) -> str:
    return f"{SELECTED} is right" if figures.selected else "one sample is right"


def shortfall(figures: Figures, percent: float) -> str:
    return f"Failed: {success(figures)} {figures.success.value:.2%} of the time, which is under {percent:g}%."


def comparison(compared: PairedComparison) -> list[str]:
    differs = [f"{name} ({_shown(ours)} against {_shown(theirs)})" for name, (ours, theirs) in compared.differs.items()]
    lines = [
        *([f"Selected candidate: {_difference(compared.selected)}"] if compared.selected else []),
        f"One sample: {_difference(compared.pass_at_1)}",
        f"They differ in {'; '.join(differs)}." if differs else "Their settings are the same.",
    ]
    if compared.unpaired:
        lines.append(f"Not compared, since only one of them has it: {counted(len(compared.unpaired), 'task')}.")
    if compared.changed:
        lines.append(f"The code or the tests have changed in {counted(len(compared.changed), 'task')}.")
    return lines


def suspect(found: Suspect) -> str:
    if found.test is None:
        return f"{found.task}: no attempt got as far as a test"
    many = f"all {found.tested}" if found.failed == found.tested else f"{found.failed} of {found.tested}"
    who = f"{many} attempts that ran fail" if found.tested > 1 else "the one attempt that ran fails"
    return f"{found.task}: {who} `{found.test}`"


def _difference(difference: PairedDifference) -> str:
    gap = difference.estimate
    verdict = difference.verdict if difference.verdict == "too close to call" else f"A is {difference.verdict}"
    interval = f"{100 * gap.low:+.1f} to {100 * gap.high:+.1f}"
    why = ": too few of them differ" if difference.verdict == "too close to call" and gap.low * gap.high > 0 else ""
    return f"{verdict}, at {100 * gap.value:+.1f} points ({interval}) over {counted(gap.tasks, 'task')}{why}."


def _shown(value: object) -> str:
    return (", ".join(value) if isinstance(value, tuple) else "" if value is None else str(value)) or "none"
