"""Another test's pytest fixtures, as steps that can run in a test that does not have them."""

import ast
import copy
import functools
from collections.abc import Iterable, Iterator, Mapping

from audition.behaviour.compared import parameters
from audition.behaviour.search.flattening import Flattener
from audition.behaviour.steps import Steps
from audition.guest.audition_guest.behaviour.messages import END_OF_BLOCK
from audition.python.nodes import last_name

_GIVEN = "_given_"  # marks the step that takes the place of a `return` or a `yield`


def fixtures_in(body: Iterable[ast.stmt]) -> dict[str, ast.FunctionDef]:
    functions = (node for node in body if isinstance(node, ast.FunctionDef))
    return {node.name: node for node in functions if "fixture" in map(last_name, node.decorator_list)}


def is_automatic(fixture: ast.FunctionDef) -> bool:
    return "autouse=True" in "".join(map(ast.unparse, fixture.decorator_list))


def making(names: Iterable[str], defined: Mapping[str, ast.FunctionDef], present: set[str]) -> Iterator[str]:
    """Steps for the fixtures that are not `present` yet, which gains them.

    A simple one is written out, so that its values can be varied and a reader sees them. Any other is asked for.
    """
    for name in names:
        if name not in present and name not in ("self", "request"):
            present.add(name)
            if name in defined and (steps := _written_out(defined[name])) is not None:
                yield from making((parameter.arg for parameter in parameters(defined[name])), defined, present)
                yield from steps
            else:
                yield asking_for(name)


def asking_for(name: str) -> str:
    return f"{name} = request.getfixturevalue({name!r})"


@functools.lru_cache(maxsize=256)
def _written_out(fixture: ast.FunctionDef) -> Steps | None:
    """None for one that needs pytest: it has cases, a tear-down or a wider scope."""
    options = {keyword.arg for call in fixture.decorator_list for keyword in getattr(call, "keywords", ())}
    if options - {"autouse"} or "request" in (parameter.arg for parameter in parameters(fixture)):
        return None
    body = [_Binding(fixture.name).visit(copy.deepcopy(statement)) for statement in fixture.body]
    steps = Flattener(is_free=False, keeps_comparisons=False).steps(body)
    last = max((at for at, step in enumerate(steps) if step != END_OF_BLOCK), default=-1)
    gives = [at for at, step in enumerate(steps) if _GIVEN in step]
    if gives and not (gives == [last] and steps[last].startswith(_GIVEN)):
        return None
    return tuple(step.removeprefix(_GIVEN) for step in steps[: last + 1] if step != f"{_GIVEN}{fixture.name} = None")


class _Binding(ast.NodeTransformer):
    def __init__(self, name: str) -> None:
        self._name = name

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.stmt:
        return node  # what it returns is its own

    def visit_Return(self, node: ast.Return | ast.Yield) -> ast.stmt:
        return ast.Assign([ast.Name(_GIVEN + self._name, ast.Store())], node.value or ast.Constant(None), lineno=0)

    def visit_Expr(self, node: ast.Expr) -> ast.stmt:
        return self.visit_Return(node.value) if isinstance(node.value, ast.Yield) else node
