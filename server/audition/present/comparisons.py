"""A run's questions, and its other differences from the current function, each as a call with its outcomes."""

import re
from collections.abc import Sequence

from audition.model.agreement import CURRENT, Agreement, Difference, Disagreement
from audition.model.run import Candidate, Run, State
from audition.present.contrast import contrasted
from audition.present.page import Comparison, Side, Step, Verb
from audition.present.questions import gives
from audition.service.answering.questions import ANY, NEITHER, id_of

_IN_A_TITLE = 48


def comparisons(run: Run) -> list[Comparison]:
    if (agreement := run.agreement) is None:
        return []
    questions = (_comparison(run, agreement, question, True) for question in agreement.disagreements)
    others = (_comparison(run, agreement, other, False) for other in _beyond_the_questions(run, agreement))
    return [*questions, *others]


def _comparison(run: Run, agreement: Agreement, disagreement: Disagreement, is_question: bool) -> Comparison:
    is_open = is_question and run.state is not State.RUNNING
    remarks = list(disagreement.legend)
    if is_open and not disagreement.checks:
        remarks.append("Audition cannot write this as a test.")
    return Comparison(
        "Which is right?" if is_question else "A difference from the current function",
        disagreement.call,
        _sides(run, agreement, disagreement, is_open),
        is_decision=is_question,
        other_answers=_other_answers(run, disagreement) if is_open else (),
        remark=" ".join(remarks),
        id=disagreement.id,
    )


def against_current(run: Run, candidate: Candidate, found: Difference) -> Comparison:
    sides = tuple(map(Side, (CURRENT, candidate.id), contrasted([found.current, found.candidate])))
    title, name = f"{candidate.id} differs from the current function", id_of(run, candidate, found)
    return Comparison(title, found.call, sides, is_decision=False, remark=" ".join(found.legend), id=name)


def _beyond_the_questions(run: Run, agreement: Agreement) -> list[Disagreement]:
    asked, by_call = {question.call for question in agreement.disagreements}, dict[str, Disagreement]()
    for candidate in sorted(run.passing, key=lambda candidate: candidate.id != run.recommended):
        for found in agreement.differences.get(candidate.id, ()):
            if found.call not in asked:
                first = Disagreement(found.call, {}, {}, found.current, id_of(run, candidate, found), found.legend)
                known = by_call.setdefault(found.call, first)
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
        step = Step(Verb.ANSWER, f"It should {outcome}", run.id, answer=groups[0], difference=disagreement.id)
        choose = step if is_open and groups[0] in disagreement.checks else None
        label = ", ".join(label for label in groups if label != CURRENT) or CURRENT
        sides.append(Side(label, contrast, tuple(names), CURRENT in groups, choose))
    return tuple(sides)


def _other_answers(run: Run, disagreement: Disagreement) -> tuple[Step, ...]:
    titles = {NEITHER: "None of these…"} if disagreement.checks else {}
    titles[ANY] = "It does not matter"
    return tuple(
        Step(Verb.ANSWER, title, run.id, answer=answer, difference=disagreement.id) for answer, title in titles.items()
    )
