"""A run's questions, and its other differences from the current function, each as a call with its outcomes."""

import re
from collections.abc import Sequence

from audition.model.agreement import CURRENT, Agreement, Difference, Disagreement
from audition.model.run import Candidate, Run, State
from audition.present.contrast import contrasted
from audition.present.page import Comparison, Side, Step, Verb
from audition.present.questions import gives
from audition.service.answering.questions import ANY, NEITHER

_IN_A_TITLE = 48


def comparisons(run: Run) -> list[Comparison]:
    """They are numbered from 1. Only the first question can be answered, since its answer may settle the others."""
    if (agreement := run.agreement) is None:
        return []
    asked, found = agreement.disagreements, list[Comparison]()
    every = [*asked, *_beyond_the_questions(run, agreement)]
    for place, disagreement in enumerate(every):
        is_open = bool(asked) and not place and run.state is not State.RUNNING
        title = "Which is right?" if place < len(asked) else "A difference from the current function"
        found.append(
            Comparison(
                f"{place + 1} · {title}" if len(every) > 1 else title,
                disagreement.call,
                _sides(run, agreement, disagreement, is_open),
                is_decision=place < len(asked),
                other_answers=_other_answers(run, disagreement) if is_open else (),
                remark="This is asked next, if the first answer leaves it open." if 0 < place < len(asked) else "",
            )
        )
    return found


def against_current(candidate: Candidate, found: Difference) -> Comparison:
    sides = map(Side, (CURRENT, candidate.id), contrasted([found.current, found.candidate]))
    return Comparison(f"{candidate.id} differs from the current function", found.call, tuple(sides), False)


def _beyond_the_questions(run: Run, agreement: Agreement) -> list[Disagreement]:
    asked, by_call = {question.call for question in agreement.disagreements}, dict[str, Disagreement]()
    for candidate in sorted(run.passing, key=lambda candidate: candidate.id != run.recommended):
        for found in agreement.differences.get(candidate.id, ()):
            if found.call not in asked:
                known = by_call.setdefault(found.call, Disagreement(found.call, {}, current=found.current))
                known.results[agreement.group_of(candidate.id) or candidate.id] = found.candidate
    return list(by_call.values())


def _sides(run: Run, agreement: Agreement, disagreement: Disagreement, is_open: bool) -> tuple[Side, ...]:
    """The commonest outcome first."""
    labels: dict[str, list[str]] = {}
    for label, result in (*disagreement.results.items(), (CURRENT, disagreement.current)):
        if result is not None:
            labels.setdefault(result, []).append(label)

    def members(groups: Sequence[str]) -> list[str]:
        return [candidate.id for candidate in run.passing if agreement.group_of(candidate.id) in groups]

    results, sides = sorted(labels, key=lambda result: -len(members(labels[result]))), list[Side]()
    for result, contrast in zip(results, contrasted(results), strict=True):
        groups, names = labels[result], members(labels[result])
        outcome = re.sub(r"^(give|raise)s", r"\1", gives(contrast.brief(_IN_A_TITLE)))
        step = Step(Verb.ANSWER, f"It should {outcome}", run.id, answer=groups[0])
        choose = step if is_open and groups[0] in disagreement.checks else None
        label = ", ".join(label for label in groups if label != CURRENT) or CURRENT
        sides.append(Side(label, contrast, tuple(names), CURRENT in groups, choose))
    return tuple(sides)


def _other_answers(run: Run, disagreement: Disagreement) -> tuple[Step, ...]:
    neither = [Step(Verb.ANSWER, "None of these…", run.id, answer=NEITHER)] if disagreement.checks else []
    return (*neither, Step(Verb.ANSWER, "It does not matter", run.id, answer=ANY))
