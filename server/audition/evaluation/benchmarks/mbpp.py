"""MBPP's tasks: a sentence, a program that solves it, and assertions that call one of that program's functions."""

import ast
import copy
from collections.abc import Sequence

from audition.errors import Refusal
from audition.evaluation.benchmarks.exercise import Checks, Exercise, parse_field
from audition.model import Value
from audition.python.text import parse, with_lf

_IMPORTS = (ast.Import, ast.ImportFrom)


class MbppRow(Value, frozen=True):
    task_id: str | int
    code: str
    test_list: list[str]
    text: str = ""
    prompt: str = ""  # the sanitized set's name for `text`
    test_setup_code: str = ""
    test_imports: list[str] = []

    def exercise(self, where: str) -> Exercise:
        if not (description := self.text or self.prompt):
            raise Refusal(f"{where} does not describe its task. Give it a `text`.")
        program = parse_field(self.code, "code", where).body
        setup = parse_field("\n".join([*self.test_imports, self.test_setup_code]), "test_setup_code", where).body
        cases = [node for case in self.test_list for node in parse_field(case.strip(), "test_list", where).body]
        function = _tested(program, cases, where)
        # `import *` cannot stand in a function. The rest of the set-up may call the solution, so it goes in the test.
        imports = tuple(node for node in setup if isinstance(node, _IMPORTS))
        statements = (*(node for node in setup if node not in imports), *cases)
        stub = _stub(program, function, description, statements)
        prompt = f'"""\n{description}\n{self.test_list[0]}\n"""\n'
        checks = Checks(function.name, statements, imports)
        return Exercise(str(self.task_id), function.name, stub, with_lf(self.code), prompt, None, checks)


def _tested(program: Sequence[ast.stmt], cases: Sequence[ast.stmt], where: str) -> ast.FunctionDef:
    """The outermost of the program's functions that the assertions call. Inner ones only build its arguments."""
    functions = {node.name: node for node in program if isinstance(node, ast.FunctionDef)}
    for part in (part for case in cases for part in ast.walk(case)):
        if isinstance(part, ast.Call) and isinstance(part.func, ast.Name) and part.func.id in functions:
            return functions[part.func.id]
    raise Refusal(f"{where} has no assertion that calls a function of its `code`. Correct or remove that task.")


def _stub(program: Sequence[ast.stmt], function: ast.FunctionDef, description: str, test: Sequence[ast.stmt]) -> str:
    """The signature, after whatever else of the program the test needs, such as the class of a tree's nodes."""
    empty = copy.copy(function)
    empty.body = [ast.Expr(ast.Constant(description)), *parse("raise NotImplementedError").body]
    needed, kept = _names([*test, empty]), list[ast.stmt]()
    others = [node for node in program if _bound(node) != {function.name}]
    while more := [node for node in others if node not in kept and _bound(node) & needed]:
        kept += more
        needed |= _names(more)
    return "\n\n\n".join(ast.unparse(node) for node in (*(node for node in others if node in kept), empty)) + "\n"


def _names(nodes: Sequence[ast.stmt]) -> set[str]:
    return {part.id for node in nodes for part in ast.walk(node) if isinstance(part, ast.Name)}


def _bound(node: ast.stmt) -> set[str]:
    if isinstance(node, _IMPORTS):
        return {(alias.asname or alias.name).partition(".")[0] for alias in node.names}
    if isinstance(node, ast.Assign):
        return {target.id for target in node.targets if isinstance(target, ast.Name)}
    return {node.name} if isinstance(node, ast.FunctionDef | ast.ClassDef) else set()
