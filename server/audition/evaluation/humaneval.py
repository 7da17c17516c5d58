"""Tasks and recorded samples in HumanEval's formats."""

import ast
import contextlib
import copy
from collections.abc import Collection
from pathlib import Path

from audition.errors import Refusal
from audition.evaluation import standalone
from audition.evaluation.procedure import Recording
from audition.evaluation.task import LeftOut, Stage, Task, share_of
from audition.model import Value
from audition.model.code import Target
from audition.python.locate import Function, Module, read_module
from audition.python.text import parse, with_lf
from audition.service.rows import read_rows
from audition.testing.finding.control import with_stub


class _TaskRow(Value, frozen=True):
    task_id: str | int
    prompt: str
    entry_point: str
    test: str
    canonical_solution: str | None = None


class _SampleRow(Value, frozen=True):
    task_id: str | int
    completion: str


def read_tasks(file: Path, hold_out: float, seed: int) -> dict[str, Task | LeftOut]:
    tasks: dict[str, Task | LeftOut] = {}
    for where, row in read_rows(file, _TaskRow):
        if (name := str(row.task_id)) in tasks:
            raise Refusal(f"{where} repeats the task {name}. Give each task an id of its own.")
        tasks[name] = _task(row, where, hold_out, seed)
    return tasks


def read_samples(file: Path, tasks: Collection[str], most: int | None) -> Recording:
    completions: dict[str, list[str]] = {}
    for where, row in read_rows(file, _SampleRow):
        if (name := str(row.task_id)) not in tasks:
            raise Refusal(f"{where} is for the task {name}, which the task file lacks. Check that the files match.")
        completions.setdefault(name, []).append(row.completion)
    return Recording(file.name, {name: texts[:most] for name, texts in completions.items()})


def _task(row: _TaskRow, where: str, hold_out: float, seed: int) -> Task | LeftOut:
    name, prompt = str(row.task_id), with_lf(row.prompt)
    module, function = _prompted(prompt, row.entry_point, where)
    tests, check = _tests(row.test, where)
    target = Target(standalone.MODULE, function.name)
    stub = _stub(module, function)

    def stage(test_code: str) -> Stage:
        # The examples in these docstrings are prose, and often not valid doctests.
        return Stage(standalone.files(stub, test_code), (f"{target} (doctest)",))

    cases = {ast.unparse(statement) for statement in check.body if _is_case(statement, check)}
    if hold_out and len(cases) < 2:
        return LeftOut(name, "its `check` has too few assertions to hold any out")
    held = share_of(cases, hold_out, f"{seed} {name}") if hold_out else set()
    shown = stage(_test_code(tests, check, function.name, without=held))
    whole = stage(_test_code(tests, check, function.name, without=())) if held else None
    opening = prompt[len("".join(module.lines[: function.start])) :]
    return Task(name, target, opening + with_lf(row.canonical_solution or ""), shown, whole, opening=opening)


def _prompted(prompt: str, name: str, where: str) -> tuple[Module, Function]:
    module = None
    with contextlib.suppress(Refusal):  # a prompt that ends at the signature is not yet Python
        text = prompt.rstrip() + "\n    pass\n" if prompt.rstrip().endswith(":") else prompt
        module = read_module(standalone.MODULE, text)
    if module is None:
        _parsed(prompt, "prompt", where)
    if not (module and name in module.functions and module.functions[name].node is module.tree.body[-1]):
        raise Refusal(f"{where} has a `prompt` that does not end with the function `{name}`. Check its `entry_point`.")
    return module, module.functions[name]


def _tests(text: str, where: str) -> tuple[ast.Module, ast.FunctionDef]:
    tests = _parsed(text, "test", where)
    for node in reversed(tests.body):
        if isinstance(node, ast.FunctionDef) and node.name == "check" and len(node.args.args) == 1:
            return tests, node
    raise Refusal(f"{where} has a `test` that does not define `check(candidate)`. Put its assertions in that function.")


def _parsed(text: str, field: str, where: str) -> ast.Module:
    try:
        return parse(text)
    except SyntaxError as error:
        raise Refusal(
            f"{where} has a syntax error in its `{field}`, on that text's line {error.lineno}: {error.msg}. Correct it."
        ) from None


def _stub(module: Module, function: Function) -> str:
    body = function.node.body
    strings = [part for part in body if isinstance(part, ast.Expr) and isinstance(part.value, ast.Constant)]
    if not strings or strings[0] is body[0]:
        return with_stub(module, function)
    # The description stands below an import, so Python does not see it as a docstring. Move it to the top.
    node = copy.copy(function.node)
    node.body = [strings[0], *parse("raise NotImplementedError").body]
    return "".join(module.lines[: function.start]) + ast.unparse(node) + "\n"


def _is_case(statement: ast.stmt, check: ast.FunctionDef) -> bool:
    parts = list(ast.walk(statement))
    calls = any(isinstance(part, ast.Name) and part.id == check.args.args[0].arg for part in parts)
    return calls and any(isinstance(part, ast.Assert) for part in parts) and not isinstance(statement, ast.FunctionDef)


def _test_code(tests: ast.Module, check: ast.FunctionDef, name: str, without: Collection[str]) -> str:
    """`check` as a pytest function, which is the form that a prompt quotes."""
    test = parse(f"def test_check():\n    {check.args.args[0].arg} = _solution.{name}").body[0]
    assert isinstance(test, ast.FunctionDef)
    test.body += [statement for statement in check.body if ast.unparse(statement) not in without]
    others = (node for node in tests.body if node is not check and ast.unparse(node) != f"check({name})")
    return "\n\n".join(map(ast.unparse, (*others, test)))
