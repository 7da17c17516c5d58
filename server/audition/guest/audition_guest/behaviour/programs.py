"""Several versions of one function, side by side in one process."""

from __future__ import annotations
import __future__

import ast
import contextlib
import dis
import functools
import gc
import inspect
import io
import sys
from collections.abc import AsyncIterator, Iterator
from itertools import islice
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

from .copies import Case, sentinels
from .limits import Guard
from .normal_forms import ITEMS
from .recording import parameters

_BLOCKS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.If, ast.For, ast.AsyncFor, ast.While, ast.ExceptHandler)
_STEP, _ACTIVE, _FILE = "__audition_step__", "__audition_active__", "<candidate>"


class CallResult(NamedTuple):
    value: Any = None
    error: BaseException | None = None
    printed: str = ""
    awaited: bool = False
    listed: str = ""  # "iterator" or "async" where the value holds the items of one

    @property
    def is_accident(self) -> bool:
        """It raised, and not by a `raise` or an `assert` of its own."""
        last = self.error.__traceback__ if self.error is not None else None
        while last and last.tb_next:
            last = last.tb_next
        if last is None:
            return False
        code = last.tb_frame.f_code
        return code.co_filename != _FILE or code.co_code[last.tb_lasti] != dis.opmap["RAISE_VARARGS"]


class Programs:
    def __init__(self, module: ModuleType, task: dict[str, Any], guard: Guard) -> None:
        self.module, self.classes, self._guard = module, tuple(task["classes"]), guard
        self.owner: Any = functools.reduce(getattr, self.classes, module)
        self.name, self.decorators = task["name"], task["decorators"]
        self.named = sentinels(vars(module))
        self.constants: list[Any] = []
        self.reached: set[int] = set()  # the blocks that have run
        self.fuel = 0  # how many more blocks may run: a limit that, unlike time, is the same on every machine
        self._excused = (Exception,) if task["calls"] else ()  # untested code, which then fails when it is called
        self._blocks = 0
        self._loop: Any = None
        self.attribute_name = self._mangled()
        self._attribute = vars(self.owner)[self.attribute_name]
        built = [self._build(change) for change in task["programs"]]
        self._functions, self._methods = [function for function, _ in built], [methods for _, methods in built]
        self._live = _inside(self._attribute, self._functions[0].__code__, vars(module))
        self._code = self._functions[0].__code__
        self.parameters = parameters(self._code)
        for function in self._functions:
            function.__defaults__, function.__kwdefaults__ = self._live.__defaults__, self._live.__kwdefaults__
        self.signature = inspect.signature(self._functions[0])
        self.defaults = {n: p.default for n, p in self.signature.parameters.items() if p.default is not p.empty}
        # Recursion and decorators lead to the function that the module holds, so that one passes each call on.
        cell = "__class__, " if self._live.__code__.co_freevars else ""
        self._live.__code__ = _compiled(f"class A:\n def f(*a, **k): return ({cell}{_ACTIVE}(*a, **k),)[-1]", "f")

    def __len__(self) -> int:
        return len(self._functions)

    def annotation(self, name: str) -> Any:
        written = self._live.__annotations__.get(name)
        return eval(written, vars(self.module)) if type(written) is str else written

    def call(self, place: int, case: Case) -> CallResult:
        code = self._code
        values = [case[name] for name in self.parameters]
        args, rest = values[: code.co_argcount], values[code.co_argcount + code.co_kwonlyargcount :]
        named = {name: case[name] for name in self.parameters[code.co_argcount :][: code.co_kwonlyargcount]}
        if code.co_flags & inspect.CO_VARARGS:
            args += rest[0]
        if code.co_flags & inspect.CO_VARKEYWORDS:
            named.update(rest[-1])
        return self._run(place, lambda: self._functions[place](*args, **named))

    def evaluate(self, place: int, expression: str) -> CallResult:
        return self._run(place, lambda: eval(expression, dict(vars(self.module))))

    def _run(self, place: int, work: Any) -> CallResult:
        vars(self.module)[_ACTIVE] = self._functions[place]
        for name, method in self._methods[place].items():
            setattr(self.owner, name, method)
        getattr(self._attribute, "cache_clear", int)()
        printed, awaited, listed = io.StringIO(), False, ""
        streams, sys.stdout, sys.stderr = (sys.stdout, sys.stderr), printed, io.StringIO()
        try:
            value = work()
            if awaited := inspect.iscoroutine(value):
                value = self._wait(value)
            if isinstance(value, Iterator):
                listed = "iterator"
                value = list(islice(value, ITEMS))
            elif isinstance(value, AsyncIterator):
                listed = "async"
                value = self._wait(_first_items(value))
            return CallResult(value, None, printed.getvalue(), awaited, listed)
        except MemoryError:
            raise
        except (Exception, SystemExit) as error:
            return CallResult(None, error, "", awaited, listed)
        finally:
            sys.stdout, sys.stderr = streams

    def _wait(self, coroutine: Any) -> Any:
        import asyncio

        loop, self._loop = self._loop or asyncio.new_event_loop(), None  # one that was interrupted is not used again
        result = loop.run_until_complete(coroutine)
        self._loop = loop
        return result

    def _step(self, block: int) -> None:
        self.reached.add(block)
        self.fuel -= 1
        if self.fuel < 0:
            self._guard.give_up()

    def _mangled(self) -> str:
        is_private = self.classes and self.name.startswith("__") and not self.name.endswith("__")
        return f"_{self.classes[-1].lstrip('_')}{self.name}" if is_private else str(self.name)

    def _build(self, change: dict[str, Any]) -> tuple[FunctionType, dict[str, Any]]:
        """Each version has a copy of the module's names, since two may give one helper's name different meanings."""
        names = {**vars(self.module), _STEP: self._step}
        self.fuel = sys.maxsize
        with contextlib.suppress(*self._excused):
            exec(self._watched("".join((*change["imports"], *change["helpers"]))), names)
        opening = f"class {self.classes[-1]}:\n" if self.classes else "if True:\n" * change["function"][:1].isspace()
        code = _compiled(self._watched(opening + change["function"]), self.name)
        function = FunctionType(code, names, None, None, tuple(CellType(self.owner) for _ in code.co_freevars))
        made: dict[str, Any] = {}
        if change["methods"]:
            exec(self._watched(opening + "".join(change["methods"])), names, made)
        methods = vars(made[self.classes[-1]]) if made else {}
        return function, {name: method for name, method in methods.items() if not name.endswith("__")}

    def _watched(self, source: str) -> CodeType:
        tree = ast.parse(source)
        for node in list(ast.walk(tree)):
            if isinstance(node, ast.Constant):
                self.constants.append(node.value)
            elif isinstance(node, _BLOCKS):
                for block in filter(None, (node.body, getattr(node, "orelse", None))):
                    self._blocks += 1
                    step = ast.Expr(ast.Call(ast.Name(_STEP, ast.Load()), [ast.Constant(self._blocks)], []))
                    block.insert(0, ast.fix_missing_locations(step))
        code: CodeType = compile(tree, _FILE, "exec", __future__.annotations.compiler_flag, dont_inherit=True)
        return code


def _compiled(source: str | CodeType, name: str) -> CodeType:
    """The code of a function, without running its decorators or its class."""
    level = [compile(source, "<audition>", "exec") if isinstance(source, str) else source]
    while level:
        level = [part for code in level for part in code.co_consts if isinstance(part, CodeType)]
        for code in level:
            if code.co_name == name and code.co_flags & inspect.CO_NEWLOCALS:
                return code
    raise LookupError(name)


def _inside(attribute: object, like: CodeType, names: dict[str, Any]) -> FunctionType:
    """The function as it was written, behind whatever its decorators made of it."""
    level = [attribute]
    for _ in range(8):
        for part in level:
            is_ours = isinstance(part, FunctionType) and part.__globals__ is names
            code = part.__code__ if is_ours else None  # type: ignore[attr-defined]
            if code and code.co_name == like.co_name and parameters(code) == parameters(like):
                return part  # type: ignore[return-value]
        inner = (part for part in gc.get_referents(*level) if not isinstance(part, (type, ModuleType, CodeType)))
        level = [part for part in inner if not (isinstance(part, dict) and "__spec__" in part)][:2_000]
    raise LookupError(like.co_name)


async def _first_items(items: AsyncIterator[Any]) -> list[Any]:
    found: list[Any] = []
    with contextlib.suppress(StopAsyncIteration):
        while len(found) < ITEMS:
            found.append(await items.__anext__())
    return found
