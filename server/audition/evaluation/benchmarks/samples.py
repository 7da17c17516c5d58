"""Read the samples that a harness has recorded, and find the task of each."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from audition.errors import Refusal
from audition.evaluation.benchmarks.entries import read_entries
from audition.evaluation.benchmarks.exercise import Exercise
from audition.evaluation.procedure import Recording
from audition.model import Value
from audition.python.text import with_lf
from audition.service.rows import as_row, read_text

_FORMATS = """Samples can be read from JSON or JSON Lines, perhaps gzipped, in these formats:
  HumanEval: task_id, completion
  EvalPlus: task_id, solution; or its eval_results.json; or its folder with a folder of .py files for each task
  bigcode-evaluation-harness: a list that holds a list of programs for each task
  lm-evaluation-harness, with --log_samples: doc, filtered_resps
  MultiPL-E, or its folder of completions: name, prompt, completions"""
_PUBLIC_ID = re.compile(r"(?:(humaneval|mbpp)[/_])?(\d+)", re.I)


@dataclass(frozen=True)
class _Sample:
    where: str
    task: str | int
    text: str
    is_whole: bool = True  # a program; otherwise it continues the task's prompt


class _Completion(Value, frozen=True):
    task_id: str | int
    completion: str


class _Solution(Value, frozen=True):
    task_id: str | int
    solution: str


class _EvalPlusResults(Value, frozen=True):
    eval: dict[str, list[_Solution]]


class _Generations(Value, frozen=True):
    programs: list[str]


class _LoggedTask(Value, frozen=True):
    task_id: str | int


class _Logged(Value, frozen=True):
    doc: _LoggedTask
    filtered_resps: list[str | list[str]]  # what the harness itself scores
    filter: str = ""


class _MultiplE(Value, frozen=True):
    name: str
    prompt: str
    completions: list[str]


def read_samples(path: Path, exercises: Sequence[Exercise], most: int | None) -> Recording:
    by_id = {_usual_id(each.id): each for each in exercises} | {each.id: each for each in exercises}
    found: list[tuple[Exercise, _Sample]] = []
    for sample in list(_in_folders(path)) or _in_entries(list(read_entries(path, _FORMATS)), exercises):
        if not (exercise := by_id.get(str(sample.task)) or by_id.get(_usual_id(str(sample.task)))):
            raise Refusal(
                f"{sample.where} is for the task {sample.task}, which the task file lacks. Check that the files match."
            )
        found.append((exercise, sample))
    if not found:
        raise Refusal(f"{path} holds no sample. {_FORMATS}")
    are_whole = any(sample.is_whole or exercise.opening is None for exercise, sample in found)
    texts: dict[str, list[str]] = {}
    for exercise, sample in found:
        start = exercise.prompt if are_whole and not sample.is_whole and exercise.opening is not None else ""
        # A reply that was cut in the middle of an emoji holds half of a surrogate pair, which cannot be stored.
        texts.setdefault(exercise.id, []).append(start + sample.text.encode(errors="replace").decode())
    return Recording(path.name, {name: samples[:most] for name, samples in texts.items()}, are_whole)


def _usual_id(name: str) -> str:
    """MBPP's task 2 is `Mbpp/2` to EvalPlus, and `Mbpp_2` in the name of a folder."""
    match = _PUBLIC_ID.fullmatch(name)
    return f"{(match[1] or 'mbpp').lower()}/{match[2]}" if match else name


def _in_folders(path: Path) -> Iterator[_Sample]:
    # The files are numbered, and 10.py comes after 9.py.
    for file in sorted(path.glob("[!.]*/[!.]*.py"), key=lambda file: (file.parent, len(file.name), file.name)):
        yield _Sample(str(file), file.parent.name, read_text(file))


def _in_entries(entries: Sequence[tuple[str, object]], exercises: Sequence[Exercise]) -> Iterator[_Sample]:
    filters = set[str]()
    for place, (where, entry) in enumerate(entries):
        match entry:
            case {"solution": text, **others} if text is not None or "completion" not in others:
                solution = as_row(entry, _Solution, where, _FORMATS)
                yield _Sample(where, solution.task_id, solution.solution)
            case {"eval": dict()}:
                for results in as_row(entry, _EvalPlusResults, where, _FORMATS).eval.values():
                    yield from (_Sample(where, result.task_id, result.solution) for result in results)
            case {"filtered_resps": _}:
                logged = as_row(entry, _Logged, where, _FORMATS)
                filters.add(logged.filter)
                if len(filters) > 1:
                    raise Refusal(f"{where} gives the replies again under another `filter`. Keep one filter's lines.")
                for texts in logged.filtered_resps:
                    programs = [texts] if isinstance(texts, str) else texts
                    yield from (_Sample(where, logged.doc.task_id, program) for program in programs)
            case {"name": _, "completions": _}:
                row = as_row(entry, _MultiplE, where, _FORMATS)
                yield from (_Sample(where, row.name, row.prompt + text) for text in row.completions)
            case list():
                if programs := as_row({"programs": entry}, _Generations, where, _FORMATS).programs:
                    in_order = exercises[place] if len(entries) == len(exercises) else None
                    task = _prompted_by(programs[0], exercises, in_order, where)
                    yield from (_Sample(where, task.id, program) for program in programs)
            case _:
                completion = as_row(entry, _Completion, where, _FORMATS)
                yield _Sample(where, completion.task_id, completion.completion, is_whole=False)


def _prompted_by(program: str, exercises: Sequence[Exercise], in_order: Exercise | None, where: str) -> Exercise:
    """bigcode's harness names no task, and may cover only some. But each of its programs begins with the prompt."""
    text = with_lf(program).lstrip()
    matching = [exercise for exercise in exercises if text.startswith(exercise.prompt.strip())]
    if len(matching) == 1:
        return matching[0]
    if in_order:
        return in_order
    raise Refusal(
        f"{where} does not begin with the prompt of any one task, and the task file has another number of tasks. "
        "Give just the tasks that were sampled, in the same order."
    )
