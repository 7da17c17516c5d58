"""The functions that are compared, in each version, and how a call of one is written."""

import ast
import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from audition.behaviour.differences import kind_of
from audition.behaviour.variables import assigned, changed_by
from audition.guest.audition_guest.behaviour.messages import Outcome
from audition.model.code import Target
from audition.python.locate import Function, Module
from audition.python.nodes import FunctionNode, last_name

# Behind any other decorator, a caller may not get what the function itself returns.
_TRANSPARENT = {"staticmethod", "classmethod", "cache", "lru_cache", "override", "final", "abstractmethod", "setter"}
_PROPERTIES = {"property", "cached_property"}
_OPERATORS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">=", "add": "+", "sub": "-", "mul": "*"}
_OPERATORS |= {"truediv": "/", "floordiv": "//", "mod": "%", "and": "&", "or": "|", "xor": "^"}
SPECIAL_METHODS = {
    **{f"__{name}__": f"{{0}} {sign} {{1}}" for name, sign in _OPERATORS.items()},
    **{
        f"__{name}__": f"{name}({{0}})"
        for name in ("len", "hash", "str", "repr", "bool", "int", "float", "next", "abs")
    },
    "__iter__": "list({0})",
    "__reversed__": "list(reversed({0}))",
    "__contains__": "{1} in {0}",
    "__getitem__": "{0}[{1}]",
    "__setitem__": "{0}[{1}] = {2}",
    "__delitem__": "del {0}[{1}]",
}
_LACKING = {f"raises {name}" for name in ("NameError", "AttributeError", "ImportError", "ModuleNotFoundError")}
_LISTED = "async def listed(items):\n    return [item async for item in items]"


@dataclass(frozen=True)
class Compared:
    """The versions that are compared. If there is a current one, it comes first."""

    modules: Sequence[Mapping[str, Module]]  # for each version, by path, the files in which any of them differ
    targets: Sequence[Target]  # the functions that differ, or that read something that does
    has_current: bool
    moved_from: Mapping[Target, str] = field(default_factory=dict)  # the file in which the other versions have it
    unshared_names: frozenset[str] = frozenset()  # only some versions define them, so using one shows nothing new
    is_part: bool = False  # the versions differ in other functions too, which are compared apart
    is_alone: bool = False  # the versions are one and the same, and all of its functions' code is to be reached

    def only(self, *targets: Target) -> Self:
        homes = ([self.home_of(target, version) for target in targets] for version in range(len(self.modules)))
        modules = [{module.path: module for module in some if module} for some in homes]
        return replace(self, modules=modules, targets=list(targets), is_part=True)

    def lacks_a_name(self, words: Iterable[str], outcomes: Iterable[Outcome]) -> bool:
        """Whether a trial with these words says nothing, since it uses a name that only some versions have.

        A version that does not define a public name may still inherit or import it, so its outcome must tell.
        """
        unshared = self.unshared_names.intersection(words)
        if not unshared or any(name.startswith("_") for name in unshared):
            return bool(unshared)
        return any(kind_of(view) in _LACKING for outcome in outcomes for view in outcome.values())

    def home_of(self, target: Target, version: int) -> Module | None:
        modules = (self.modules[version].get(path) for path in (target.path, self.moved_from.get(target, "")))
        return next((module for module in modules if module and target.name in module.functions), None)

    def located(self, version: int) -> Iterator[tuple[Target, Module, Function]]:
        """A function that only some versions have is missing from the others."""
        for target in self.targets:
            if module := self.home_of(target, version):
                yield target, module, module.functions[target.name]

    def functions(self, version: int) -> dict[Target, Function]:
        return {target: function for target, _, function in self.located(version)}

    @functools.cached_property
    def shared(self) -> dict[str, Function]:
        """By `path::name`, the functions that every version has, as the first version writes them."""
        others = [self.functions(version) for version in range(1, len(self.modules))]
        return {str(t): function for t, function in self.functions(0).items() if all(t in own for own in others)}

    @functools.cached_property
    def variables(self) -> dict[str, list[str]]:
        """By path, the module's public variables that some version's functions may change."""
        found: dict[str, set[str]] = {}
        for version in range(len(self.modules)):
            for target, module, function in self.located(version):
                found.setdefault(target.path, set()).update(changed_by(module, function))
        for path, names in found.items():
            names.intersection_update(*(assigned(own[path]) if path in own else () for own in self.modules))
        return {path: sorted(name for name in names if name[0] != "_") for path, names in found.items()}


def parameters(node: FunctionNode) -> list[ast.arg]:
    given = node.args
    return [*given.posonlyargs, *given.args, *filter(None, (given.vararg, *given.kwonlyargs, given.kwarg))]


def defaults(node: FunctionNode) -> dict[str, ast.expr]:
    given = node.args
    in_order = zip(reversed([*given.posonlyargs, *given.args]), reversed(given.defaults), strict=False)
    named = zip(given.kwonlyargs, given.kw_defaults, strict=True)
    return {parameter.arg: default for parameter, default in (*in_order, *named) if default}


def decorators(function: Function) -> set[str]:
    return set(map(last_name, function.syntax.decorator_list))


def takes_receiver(function: Function) -> bool:
    return bool(function.classes and parameters(function.syntax)) and "staticmethod" not in decorators(function)


def is_called_directly(function: Function) -> bool:
    return decorators(function) <= _TRANSPARENT | _PROPERTIES


def is_generator(node: ast.AST) -> bool:
    inside = (child for child in ast.iter_child_nodes(node) if not isinstance(child, FunctionNode | ast.Lambda))
    return any(isinstance(child, ast.Yield | ast.YieldFrom) or is_generator(child) for child in inside)


def call_of(function: Function, arguments: Mapping[str, str]) -> list[str]:
    """Steps that call the function. `arguments` holds code by parameter. For `__init__`, `self` is the class."""
    node, name, marks = function.syntax, function.syntax.name, decorators(function)
    own = [parameter.arg for parameter in parameters(node) if parameter.arg in arguments]
    receiver = arguments[own.pop(0)] if takes_receiver(function) else ".".join(c.name for c in function.classes)
    values = [arguments[parameter] for parameter in own]
    if marks & _PROPERTIES:
        return [f"{receiver}.{name}"]
    if "setter" in marks and values:
        return [f"{receiver}.{name} = {values[0]}"]
    if name in SPECIAL_METHODS and SPECIAL_METHODS[name].count("{") == 1 + len(values):
        return [SPECIAL_METHODS[name].format(receiver, *values)]
    callee = receiver if name in ("__init__", "__new__", "__call__") else f"{receiver}.{name}" if receiver else name
    call = f"{callee}({', '.join(_written_arguments(node, dict(zip(own, values, strict=True))))})"
    if not isinstance(node, ast.AsyncFunctionDef):
        return [call]
    return [
        "import asyncio",
        *([_LISTED, f"asyncio.run(listed({call}))"] if is_generator(node) else [f"asyncio.run({call})"]),
    ]


def _written_arguments(node: FunctionNode, arguments: dict[str, str]) -> Iterator[str]:
    given, usual = node.args, {name: ast.unparse(default) for name, default in defaults(node).items()}
    extra = arguments.get(given.vararg.arg, "()") if given.vararg else "()"
    for parameter in parameters(node):
        if (code := arguments.get(parameter.arg)) is None:
            continue
        if parameter is given.vararg:
            yield from [code[1:-1].rstrip(",") if code.startswith("(") else f"*{code}"] * (code != "()")
        elif parameter is given.kwarg:
            yield from [f"**{code}"] * (code != "{}")
        elif parameter in given.posonlyargs or (
            parameter in given.args and (extra != "()" or parameter.arg not in usual)
        ):
            yield code
        elif code != usual.get(parameter.arg):
            yield f"{parameter.arg}={code}"
