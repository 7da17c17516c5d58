"""Read a file of tasks, and tell its format by the fields of each entry."""

from pathlib import Path

from audition.errors import Refusal
from audition.evaluation.benchmarks.entries import read_entries
from audition.evaluation.benchmarks.evalplus import EvalPlusRow, MbppPlusScriptRow
from audition.evaluation.benchmarks.exercise import Exercise
from audition.evaluation.benchmarks.humaneval import HumanEvalRow, MultiplERow
from audition.evaluation.benchmarks.mbpp import MbppRow
from audition.service.rows import as_row

_FORMATS = """Tasks can be read from JSON or JSON Lines, perhaps gzipped, in these formats:
  HumanEval: task_id, prompt, entry_point, test
  MBPP: task_id, text or prompt, code, test_list
  HumanEval+ and MBPP+: task_id, prompt, entry_point, canonical_solution, base_input, plus_input
  MultiPL-E, or its folder of completions: name, language, prompt, tests
  lm-evaluation-harness's logged samples: one of those, under doc"""


def read_exercises(path: Path) -> list[Exercise]:
    exercises: dict[str, Exercise] = {}
    for where, entry in read_entries(path, _FORMATS):
        exercise = _exercise(entry, where)
        if exercise.id in exercises:
            raise Refusal(f"{where} repeats the task {exercise.id}. Give each task an id of its own.")
        exercises[exercise.id] = exercise
    return list(exercises.values())


def _exercise(entry: object, where: str) -> Exercise:
    kind: type[HumanEvalRow | MultiplERow | MbppRow | EvalPlusRow]
    match entry:
        case {"plus_input": _}:
            kind = EvalPlusRow
        case {"entry_point": _, "test": _}:
            kind = HumanEvalRow
        case {"test_list": _, "test": _}:
            kind = MbppPlusScriptRow
        case {"test_list": _}:
            kind = MbppRow
        case {"language": _, "tests": _}:
            kind = MultiplERow
        case {"doc": task}:
            return _exercise(task, where)
        case _:
            kind = HumanEvalRow
    row: HumanEvalRow | MultiplERow | MbppRow | EvalPlusRow = as_row(entry, kind, where, _FORMATS)
    return row.exercise(where)
