"""Turn a test's body, or any lines of code, into steps that show values where the test asserted things about them."""

import ast
import contextlib
import unittest
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from audition.behaviour import steps as program
from audition.behaviour.steps import Steps
from audition.guest.audition_guest.behaviour.messages import END_OF_BLOCK
from audition.python.nodes import last_name

_EXPECTING = {"raises", "warns", "deprecated_call", "subTest", "assertNumQueries", "assertRaisesMessage"}
_WRAPPERS = {"isinstance", "print", "approx", "pprint"}
_DJANGO_ASSERTIONS = {"assertContains", "assertNotContains", "assertRedirects", "assertTemplateUsed", "assertFormError"}
_UNROLLED = 8  # rounds of a loop


@dataclass
class Flattener:
    is_free: bool  # it may take both branches of an `if`, and so run what the test itself would not
    keeps_comparisons: bool  # the comparison itself is under test, and not only its two sides
    readings: set[str] = field(default_factory=set)  # the steps that came of an assertion, and so set nothing up
    _lists: dict[str, ast.expr] = field(default_factory=dict)
    _sets: set[str] = field(default_factory=set)

    def steps(self, body: Sequence[ast.stmt]) -> Steps:
        self._lists, self._sets = {}, set()
        return _without_expected_values(tuple(self._block(body)))

    def _block(self, body: Sequence[ast.stmt]) -> Iterator[str]:
        for statement in body:
            yield from self._statement(statement)

    def _statement(self, node: ast.stmt) -> Iterator[str]:
        match node:
            case ast.Pass() | ast.Return() | ast.Global() | ast.Nonlocal() | ast.Expr(ast.Constant()):
                return
            case ast.Break() | ast.Continue() | ast.Raise():
                return
            case ast.Assert(test):
                yield from self._shown(test)
            case ast.Expr(ast.Call() as call) if _is_assertion(call) or last_name(call) in _EXPECTING | _WRAPPERS:
                yield from self._arguments_of(call)
            case ast.With(items, body) | ast.AsyncWith(items, body):
                kept = [item for item in items if not _is_expectation(item.context_expr)]
                yield from (f"{'async ' * isinstance(node, ast.AsyncWith)}with {ast.unparse(item)}:" for item in kept)
                inner = list(self._block(body))
                self.readings.update(
                    step for step in inner[-1:] if len(kept) < len(items) and program.is_expression(step)
                )
                yield from (*inner, *[END_OF_BLOCK] * len(kept))
            case ast.For(target, items, body) if _checks(node):
                for item in self._items_of(items):
                    yield from (*_assigning(target, item), *self._block(body))
            case ast.If(_, body, orelse) if _checks(node) and self.is_free:
                yield from self._block([*body, *orelse])
            case ast.Try(body, _, orelse, final) if _checks(node):
                yield from self._block([*body, *orelse, *final])
            case ast.Assign([ast.Name(name)], ast.List() | ast.Tuple() as value):
                self._lists[name] = value
                yield ast.unparse(node)
            case ast.Assign([ast.Name(name)], value) if self._is_a_set(value):
                self._sets.add(name)
                yield ast.unparse(node)
            case _:
                yield ast.unparse(_WithoutDocstrings().visit(node))

    def _items_of(self, items: ast.expr) -> list[str]:
        items = self._lists.get(items.id, items) if isinstance(items, ast.Name) else items
        if isinstance(items, ast.List | ast.Tuple) and not any(isinstance(item, ast.Starred) for item in items.elts):
            return [ast.unparse(item) for item in items.elts[:_UNROLLED]]
        with contextlib.suppress(ValueError, TypeError):
            if isinstance(items, ast.Call) and last_name(items) == "range":
                numbers = range(*map(ast.literal_eval, items.args))
                return list(dict.fromkeys(map(str, (*numbers[:2], *numbers[-1:]))))
        # No caller can count on which item of a set comes first.
        code = f"sorted({ast.unparse(items)}, key=repr)" if self._is_a_set(items) else ast.unparse(items)
        return [f"[item for _, item in zip(range({count}), {code})][-1]" for count in (1, 2, 5)]

    def _is_a_set(self, value: ast.expr) -> bool:
        match value:
            case ast.Set() | ast.SetComp() | ast.Call(ast.Name("set" | "frozenset")):
                return True
            case ast.BinOp(left, ast.Sub() | ast.BitAnd() | ast.BitOr() | ast.BitXor()):
                return self._is_a_set(left)
        return isinstance(value, ast.Name) and value.id in self._sets

    def _arguments_of(self, call: ast.Call) -> Iterator[str]:
        name = last_name(call)
        if (
            "aises" in name or "arns" in name
        ):  # the exception, perhaps a pattern, and then a function with its arguments
            given = call.args[2 if name.endswith(("Regex", "Message")) else 1 :]
            yield from self._shown(ast.Call(given[0], given[1:], call.keywords)) if given else ()
        elif self.keeps_comparisons and "Equal" in name and len(call.args) > 1:
            yield from self._shown(ast.Compare(call.args[0], [ast.Eq()], [call.args[1]]))
        else:
            for argument in call.args[: 1 if name in ("isinstance", "assertIsInstance") else 2]:
                yield from self._shown(argument)

    def _shown(self, node: ast.expr) -> Iterator[str]:
        match node:
            case ast.BoolOp(_, values):
                yield from (step for value in values for step in self._shown(value))
            case ast.UnaryOp(ast.Not(), operand):
                yield from self._shown(operand)
            case ast.Compare(left, _, others) if not self.keeps_comparisons:
                yield from (step for value in (left, *others) for step in self._shown(value))
            case ast.Call() if last_name(node) in _WRAPPERS:
                yield from self._arguments_of(node)
            case ast.Call(ast.Name("all" | "any"), [ast.GeneratorExp(item, loops)]):
                calls = isinstance(item, ast.Compare) and isinstance(item.left, ast.Call) and not self.keeps_comparisons
                yield from self._shown(ast.ListComp(item.left if calls else item, loops))  # type: ignore[attr-defined]
            case _ if isinstance(node, ast.Starred) or not any(isinstance(part, ast.Name) for part in ast.walk(node)):
                return
            case _ if any(
                isinstance(part, ast.Call | ast.Attribute | ast.Subscript | ast.BinOp | ast.Compare)
                for part in ast.walk(node)
            ):
                self.readings.add(step := ast.unparse(ast.Expr(node)))
                yield step


def _assigning(target: ast.expr, code: str) -> list[str]:
    """A row of a table of cases gets a step for each column, so that each value is varied for what it is given to."""
    match target, program.parsed(code):
        case ast.Tuple(names), ast.Expr(ast.Tuple(values) | ast.List(values)) if len(names) == len(values):
            steps = [f"{ast.unparse(name)} = {ast.unparse(value)}" for name, value in zip(names, values, strict=True)]
            is_starred = any(isinstance(part, ast.Starred) for part in (*names, *values))
            if not is_starred and program.free_names([code]).isdisjoint(program.free_names([ast.unparse(target)])):
                return steps
    return [f"{ast.unparse(target)} = {code}"]


def _without_expected_values(steps: Steps) -> Steps:
    """A text that only an assertion read, such as an error's message, is nothing worth varying."""
    read = {name for step in steps for name in program.names_in(step).read}

    def is_unread_text(step: str) -> bool:
        match program.parsed(step):
            case ast.Assign([ast.Name(name)], ast.Constant(str()) | ast.BinOp(ast.Constant(str()))):
                return name not in read
        return False

    return program.without(steps, (place for place, step in enumerate(steps) if is_unread_text(step)))


class _WithoutDocstrings(ast.NodeTransformer):
    """A docstring is the only text that is unparsed over several lines, and indenting it would change it."""

    def visit_Expr(self, node: ast.Expr) -> ast.stmt:
        return ast.Pass() if isinstance(node.value, ast.Constant) else node


def _is_assertion(call: ast.Call) -> bool:
    """A helper of the project's own is none, since it may be what calls the function."""
    name = last_name(call)
    is_known = hasattr(unittest.TestCase, name) or name in _DJANGO_ASSERTIONS or name.startswith("assert_")
    return name.startswith("assert") and is_known


def _is_expectation(manager: ast.expr) -> bool:
    return isinstance(manager, ast.Call) and (last_name(manager) in _EXPECTING or _is_assertion(manager))


def _checks(node: ast.stmt) -> bool:
    return any(
        isinstance(part, ast.Assert)
        or (isinstance(part, ast.Call) and last_name(part).startswith(("assert", "raises")))
        for part in ast.walk(node)
    )


def feeding(steps: Steps, place: int, readings: set[str], given: frozenset[str]) -> Steps:
    """The step at `place`, and those before it that may bear on it. `given` are the objects that it is handed."""
    local = given.union(*(program.names_in(step).bound for step in steps if not program.is_import(step)))
    local |= {name for step in steps for name in program.names_in(step).read if name.startswith("self.")}
    needed, dropped = set(program.names_in(steps[place]).read), list[int]()
    ends: list[int] = []  # of the blocks that are closed again before `place`
    for earlier in reversed(range(place)):
        step, (read, bound) = steps[earlier], program.names_in(steps[earlier])
        if step == END_OF_BLOCK:
            ends.append(earlier)
        elif program.opens_block(step):  # such as a patch, which works unseen, or a file that is only opened
            inside = range(earlier + 1, ends.pop() if ends else place + 1)
            is_empty = all(at in dropped or steps[at] == END_OF_BLOCK for at in inside)
            is_needed = bool(bound & needed) or not (is_empty or "open(" in step)
            needed |= read if is_needed else set()
            dropped += [earlier] * (not is_needed)
        elif bound:
            is_needed = bool(bound & needed) or bool(read & needed & given)
            needed = (needed - bound | read) if is_needed else needed
            dropped += [earlier] * (not is_needed)
        elif step not in readings and (read & local & needed or not read & local - given):  # it may change them
            needed |= read
        else:
            dropped.append(earlier)
    return program.without(steps[: place + 1], dropped)
