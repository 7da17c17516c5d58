"""HumanEval+ and MBPP+: the same tasks with further inputs, on which a sample must match the task's own solution."""

import ast
import json
import sys
from dataclasses import replace
from typing import Annotated, Any

from msgspec import Meta

from audition.errors import Refusal
from audition.evaluation.benchmarks.exercise import Exercise, FurtherInputs
from audition.evaluation.benchmarks.humaneval import HumanEvalRow
from audition.evaluation.benchmarks.mbpp import MbppRow
from audition.guest.audition_guest.further_inputs import FILE
from audition.model import Value
from audition.python.text import parse

# The tasks that have more than one right result. Their rows do not say so: EvalPlus's evaluator knows them.
_JUDGED_BY = {
    "HumanEval/32": "root",  # any root of the polynomial
    **{f"Mbpp/{number}": "members" for number in (2, 7, 111, 140, 232, 249, 579, 769)},  # in any order
    **{f"Mbpp/{number}": "truth" for number in (737, 787, 794)},  # the reference returns an `re.Match`
}
# The tasks whose inputs hold something that JSON cannot say, and that their assertions do not show either.
_HOLDS = {
    **{f"Mbpp/{number}": "complex numbers" for number in (124, 252)},
    **{f"Mbpp/{number}": "tuples" for number in (580, 615, 791)},
}


class EvalPlusRow(Value, frozen=True):
    """As EvalPlus releases it, with the inputs in JSON."""

    task_id: str | int
    prompt: str
    entry_point: str
    canonical_solution: str
    base_input: list[list[Any]]
    plus_input: list[list[Any]] | dict[str, None]  # one task of MBPP+ has none, and writes that as {}
    atol: Annotated[float, Meta(ge=0, le=sys.float_info.max)] = 0  # an infinite one would pass any number
    test: str = "def check(candidate):\n    pass\n"  # HumanEval+ has it, apart from its mini set
    assertion: str | None = None  # MBPP+ has it

    def exercise(self, where: str) -> Exercise:
        plain = self._as_humaneval(where) if self.assertion is None else self._as_mbpp(where)
        data = {
            "function": plain.function,
            "reference": self.prompt + self.canonical_solution,
            "base_input": self.base_input,
            "plus_input": list(self.plus_input),
            "atol": self.atol,
            "assertions": self.assertion or "",
            "holds": _HOLDS.get(str(self.task_id), ""),
            "judged_by": _JUDGED_BY.get(str(self.task_id), "value"),
        }
        base = parse("_further.compare(_solution, 'base_input')").body
        written = (statement for statement in plain.checks.statements if not isinstance(statement, ast.Pass))
        plain = replace(plain, checks=replace(plain.checks, statements=(*written, *base)))
        return _extended(plain, "_further.compare(_solution, 'plus_input')", data)

    def _as_humaneval(self, where: str) -> Exercise:
        row = HumanEvalRow(self.task_id, self.prompt, self.entry_point, self.test, self.canonical_solution)
        plain = row.exercise(where)
        # The test may use the prompt's other functions, and EvalPlus drops those that a sample does not call itself.
        helpers = [node for node in parse(plain.stub).body[:-1] if getattr(node, "module", "") != "__future__"]
        return replace(plain, checks=replace(plain.checks, around=(*helpers, *plain.checks.around)))

    def _as_mbpp(self, where: str) -> Exercise:
        # Only the prompt's example stays an assertion. The others repeat the base inputs, which are compared anyway,
        # and some insist on an order of results that the task does not ask for.
        description, found, example = self.prompt.strip().strip('"').strip().rpartition("\nassert ")
        if not found:
            raise Refusal(f"{where} has a `prompt` that does not end with an assertion. Add one, as MBPP+ does.")
        cases, imports = [f"assert {example}"], ["import math"] if "math." in example else []
        return MbppRow(self.task_id, self.canonical_solution, cases, description, test_imports=imports).exercise(where)


class MbppPlusScriptRow(MbppRow, frozen=True, kw_only=True):
    """MBPP+ as other harnesses take it, with a script that tries all the inputs."""

    test: str

    def exercise(self, where: str) -> Exercise:
        return _extended(super().exercise(where), "_further.run_script(_solution)", {"script": self.test})


def _extended(plain: Exercise, call: str, data: dict[str, Any]) -> Exercise:
    # The reference is kept in JSON, where the search for a prompt's context does not find it.
    further = FurtherInputs(call, {FILE: json.dumps(data)})
    around = (*parse("from audition_guest import further_inputs as _further").body, *plain.checks.around)
    return replace(plain, checks=replace(plain.checks, around=around), further=further)
