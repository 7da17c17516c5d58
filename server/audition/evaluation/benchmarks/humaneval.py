"""Tasks whose prompt ends with the function's signature: HumanEval's, and MultiPL-E's for Python."""

import ast
import copy

from audition.errors import Refusal
from audition.evaluation import standalone
from audition.evaluation.benchmarks.exercise import Checks, Exercise, parse_field
from audition.model import Value
from audition.python.locate import Function, Module, read_module
from audition.python.text import parse, with_lf
from audition.testing.selecting.control import with_stub


class HumanEvalRow(Value, frozen=True):
    task_id: str | int
    prompt: str
    entry_point: str
    test: str
    canonical_solution: str | None = None

    def exercise(self, where: str) -> Exercise:
        prompt = with_lf(self.prompt)
        module, function = _prompted(prompt, self.entry_point, where)
        opening = prompt[len("".join(module.lines[: function.start])) :]
        reference = opening + with_lf(self.canonical_solution or "")
        checks = _checks(self.test, function.name, where)
        return Exercise(str(self.task_id), function.name, _stub(module, function), reference, prompt, opening, checks)


class MultiplERow(Value, frozen=True):
    name: str
    language: str
    prompt: str
    tests: str

    def exercise(self, where: str) -> Exercise:
        if self.language != "py":
            raise Refusal(f"{where} is in the language `{self.language}`. Only Python's tasks, `py`, can be run.")
        names = [
            node.name for node in _module(with_lf(self.prompt), where).tree.body if isinstance(node, ast.FunctionDef)
        ]
        if not names:
            raise Refusal(f"{where} has a `prompt` with no function. End it with the signature of one.")
        return HumanEvalRow(self.name, self.prompt, names[-1], self.tests).exercise(where)


def _module(prompt: str, where: str) -> Module:
    # A prompt that ends at the signature is not yet Python.
    text = prompt.rstrip() + "\n    pass\n" if prompt.rstrip().endswith(":") else prompt
    parse_field(text, "prompt", where)
    return read_module(standalone.MODULE, text)


def _prompted(prompt: str, name: str, where: str) -> tuple[Module, Function]:
    module = _module(prompt, where)
    if not (name in module.functions and module.functions[name].node is module.tree.body[-1]):
        raise Refusal(f"{where} has a `prompt` that does not end with the function `{name}`. Check its `entry_point`.")
    return module, module.functions[name]


def _checks(text: str, name: str, where: str) -> Checks:
    nodes = parse_field(text, "test", where).body
    for check in reversed(nodes):
        if isinstance(check, ast.FunctionDef) and check.name == "check" and len(check.args.args) == 1:
            # A file may end by running its own check, which is pytest's job here.
            starters = (f"check({name})", f"def test_check():\n    check({name})", "test_check()")
            around = (node for node in nodes if node is not check and ast.unparse(node) not in starters)
            return Checks(check.args.args[0].arg, tuple(check.body), tuple(around))
    raise Refusal(f"{where} has a `test` that does not define `check(candidate)`. Put its assertions in that function.")


def _stub(module: Module, function: Function) -> str:
    body = function.node.body
    strings = [part for part in body if isinstance(part, ast.Expr) and isinstance(part.value, ast.Constant)]
    if not strings or strings[0] is body[0]:
        return with_stub(module, function)
    # The description stands below an import, so Python does not see it as a docstring. Move it to the top.
    node = copy.copy(function.node)
    node.body = [strings[0], *parse("raise NotImplementedError").body]
    return "".join(module.lines[: function.start]) + ast.unparse(node) + "\n"
