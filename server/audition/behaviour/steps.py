"""A trial's steps: one statement each, but for `with`, whose heading is a step and whose end is another."""

import ast
import functools
import keyword
import textwrap
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from audition.guest.audition_guest.behaviour.messages import EFFECT, END_OF_BLOCK
from audition.python.text import parse

Steps = tuple[str, ...]


class Names(NamedTuple):
    read: frozenset[str]  # an attribute of `self` counts as a name of its own
    bound: frozenset[str]


def opens_block(step: str) -> bool:
    return step.endswith(":")


def is_import(step: str) -> bool:
    return step.startswith(("import ", "from "))


def asks_for_a_fixture(step: str) -> bool:
    """Such a step is kept as it is, since it becomes a parameter of a test that is written from the trial."""
    return " = request.getfixturevalue(" in step


def is_expression(step: str) -> bool:
    return is_description(step) or isinstance(parsed(step), ast.Expr)


def is_description(step: str) -> bool:
    """Words that stand for an effect which no code at hand can read."""
    return step.startswith("<")


def is_tight(code: str) -> bool:
    """Whether an attribute or a comparison can follow this expression without brackets around it."""
    tight = ast.Name | ast.Call | ast.Attribute | ast.Subscript | ast.ListComp
    return isinstance(getattr(parsed(code), "value", None), tight)


def gives_none_in_a_set(step: str) -> bool:
    """Before Python 3.12, None is hashed by its address. So each version's process may order such a set otherwise."""
    for node in ast.walk(parsed(step)) if "None" in step else ():
        match node:
            case ast.Set() | ast.Call(ast.Name("set" | "frozenset")):
                if any(isinstance(part, ast.Constant) and part.value is None for part in ast.walk(node)):
                    return True
    return False


def showing(subject: str) -> list[str]:
    """Steps whose last gives what the guest saw of a variable or an effect."""
    lines = subject.removeprefix(EFFECT).split("\n")
    return lines[-1:] if is_description(lines[-1]) else lines


def freshly_parsed(step: str) -> ast.stmt:
    """A tree that the caller may change. Raises SyntaxError."""
    return ast.Pass() if step == END_OF_BLOCK else parse(f"{step} pass" if opens_block(step) else step).body[0]


parsed = functools.lru_cache(maxsize=4096)(freshly_parsed)


def unparsed(statement: ast.stmt, like: str) -> str:
    text = ast.unparse(statement)
    return text.removesuffix("\n    pass") if opens_block(like) else text


@functools.lru_cache(maxsize=4096)
def names_in(step: str) -> Names:
    read, bound, inner = set[str](), set[str](), set[str]()
    for node in ast.walk(statement := parsed(step)):
        match node:
            case ast.Attribute(ast.Name("self"), attribute, context):
                (bound if isinstance(context, ast.Store) else read).add(f"self.{attribute}")
            case ast.Name(name, context):
                (bound if isinstance(context, ast.Store) else read).add(name)
            case ast.alias(name, alias):
                bound.add(alias or name.partition(".")[0])
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                bound.add(name)
            case ast.arg(name):
                inner.add(name)
            case ast.AugAssign(ast.Name(name)):
                read.add(name)
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        inner |= bound - {statement.name}
        read = {name for name in read if not name.startswith("self.")} if "self" in inner else read
    elif isinstance(statement, ast.Expr):  # only a comprehension binds names there
        inner |= bound
    return Names(frozenset(read - inner), frozenset(bound - inner))


def free_names(steps: Iterable[str]) -> set[str]:
    """The names that are read before any step has bound them."""
    free: set[str] = set()
    bound: set[str] = set()
    for names in map(names_in, steps):
        free |= names.read - bound
        bound |= names.bound
    return free


def without(steps: Sequence[str], places: Iterable[int]) -> Steps:
    """A `with` step takes its end along, and a block that is left empty goes too."""
    dropped, kept = set(places), list[str]()
    is_kept: list[bool] = []  # for each open block
    for place, step in enumerate(steps):
        if step != END_OF_BLOCK:
            is_kept += [place not in dropped] * opens_block(step)
            kept += [step] * (place not in dropped)
        elif is_kept and is_kept.pop():
            kept[-1:] = [] if opens_block(kept[-1]) else [kept[-1], step]
    return tuple(kept)


def with_arguments_spread(step: str) -> str:
    """`f(*[1], **{"b": 2})`, as a parametrised test leaves it, becomes `f(1, b=2)`."""
    if "*" not in step or is_description(step):
        return step
    statement = freshly_parsed(step)
    for call in (node for node in ast.walk(statement) if isinstance(node, ast.Call)):
        call.args = [own for argument in call.args for own in _positional(argument)]
        call.keywords = [own for argument in call.keywords for own in _named(argument)]
    return unparsed(statement, like=step)


def _positional(argument: ast.expr) -> list[ast.expr]:
    match argument:
        case ast.Starred(ast.List(items) | ast.Tuple(items)):
            return items
    return [argument]


def _named(argument: ast.keyword) -> list[ast.keyword]:
    if argument.arg is None and isinstance(argument.value, ast.Dict):
        names = [str(key.value) if isinstance(key, ast.Constant) else "" for key in argument.value.keys]
        if all(name.isidentifier() and not keyword.iskeyword(name) for name in names):
            return list(map(ast.keyword, names, argument.value.values))
    return [argument]


def indented(code: str) -> str:
    """For the lines after the first. Steps are unparsed trees, so no text in one runs over a line."""
    return code.replace("\n", "\n    ")


def suppressed(step: str) -> str:
    return step if opens_block(step) else f"with contextlib.suppress(Exception):\n    {indented(step)}"


def joined(steps: Sequence[str]) -> str:
    lines, depth = [], 0
    for step in without(steps, ()):
        lines += [textwrap.indent(step, "    " * depth)] * (step != END_OF_BLOCK)
        depth += opens_block(step) - (step == END_OF_BLOCK)
    return "\n".join(lines)
