"""Run a trial's steps one by one, and see what each gives and what they leave behind."""

from __future__ import annotations

import ast
import builtins
import contextlib
import functools
import inspect
import random
import re
import warnings
from collections.abc import AsyncIterator, Collection, Iterator, Mapping
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

from .. import marks
from ..parsing import parse
from . import chance, code_as_data, effects, kinds
from .limits import Guard, Stopped
from .messages import END_OF_BLOCK, HANGS, Attempt, Batch, Outcome, Reply, Seen
from .views import Allowance, Viewer

_VIEWED_PARTS, _PARAMETER_PARTS = 5_000, 200
_DEFINITIONS = {type, FunctionType, ModuleType}


class _Step(NamedTuple):
    code: CodeType
    is_expression: bool
    opens_block: str  # "async", "with" or empty. If it does, `code` gives the context manager
    binding: CodeType | None  # and this binds what that gives
    names: tuple[str, ...]
    assigns: str = ""  # what stands before ` = `


async def run(
    attempt: Attempt,
    home: Mapping[str, Any],
    given: Mapping[str, Any],
    parameters: Collection[str],
    shared: Mapping[str, Any],
    batch: Batch,
    guard: Guard,
) -> Reply:
    """`given` are the test's arguments, of which `parameters` come from no fixture.

    `shared` holds, by their names, the modules whose variables are watched.
    """
    try:
        steps = [None if text == END_OF_BLOCK else _compiled(text) for text in attempt["steps"]]
    except (SyntaxError, ValueError):  # a variation put something where it cannot stand
        return None
    waits = (step.code.co_flags & inspect.CO_COROUTINE or step.opens_block == "async" for step in steps if step)
    if not attempt["in_test"] and any(waits):  # only an asynchronous test has a loop to wait in
        return None
    names, outcome, reaching = {**home, **given}, Outcome(), []
    viewer, ran = Viewer(batch["readers"], _VIEWED_PARTS, allowance=Allowance(_VIEWED_PARTS)), 0
    focus = int(batch["focus"]["marks"], 16) if batch["focus"] else -1
    used = {name for step in steps if step for name in step.names if name in parameters and name in given}
    at_first = {name: Viewer(parts=_PARAMETER_PARTS).of(given[name]) for name in used}
    chance.seed(attempt["seed"])
    state, code_reads = random.getstate(), code_as_data.reads
    marks.take()
    with warnings.catch_warnings(), guard.limited(attempt["seconds"], attempt["is_invented"]):
        warnings.simplefilter("ignore")
        async with _closed_at_the_end() as all_blocks:
            blocks: list[contextlib.AsyncExitStack] = []
            with effects.recorded(done := Outcome(), names, effects.Recording()):
                for number, step in enumerate(steps):
                    effects.listen()
                    outcome[str(number)] = HANGS  # unless it ends
                    try:
                        value = await _take(step, names, blocks, all_blocks)
                    except (Stopped, MemoryError):
                        raise Stopped from None
                    except BaseException as error:
                        outcome[str(number)] = viewer.of_error(error)
                    else:
                        outcome[str(number)] = viewer.of(value)
                    finally:
                        ran |= (just_ran := marks.take())
                        reaching += [number] * bool(just_ran & focus)
            for name, value in dict(_variables(steps, names, home, given)).items():
                outcome[name] = viewer.of(value)
            for name, module in shared.items():
                outcome[name] = viewer.of(vars(module).get(name))
            outcome.update(done)
    if guard.was_stopped or (HANGS in outcome.values()) != guard.hung:
        return False
    if code_as_data.reads > code_reads:
        return None
    by_chance = random.getstate() != state
    return Seen(
        outcome=outcome,
        marks=f"{ran & focus:x}",
        reaching=reaching,
        beyond_focus=bool(ran & ~focus),
        by_chance=by_chance,
        parameters=at_first,
        seconds=0,
    )


@contextlib.asynccontextmanager
async def _closed_at_the_end() -> AsyncIterator[contextlib.AsyncExitStack]:
    """A trial that was cut from a test may end inside a `with` block, before what that block demands has been done."""
    blocks = contextlib.AsyncExitStack()
    try:
        yield blocks
    finally:
        with contextlib.suppress(Exception):  # no step is left whose result this could be
            await blocks.aclose()


async def _take(
    step: _Step | None,
    names: dict[str, Any],
    blocks: list[contextlib.AsyncExitStack],
    all_blocks: contextlib.AsyncExitStack,
) -> object:
    if step is None:
        if blocks:
            await blocks.pop().aclose()
        return None
    if step.opens_block:
        blocks.append(await all_blocks.enter_async_context(contextlib.AsyncExitStack()))
    value = eval(step.code, names)
    if step.code.co_flags & inspect.CO_COROUTINE:
        value = await value
    if step.opens_block:
        entered = (
            await blocks[-1].enter_async_context(value)
            if step.opens_block == "async"
            else blocks[-1].enter_context(value)
        )
        if step.binding:
            names["__entered__"] = entered
            exec(step.binding, names)
    return value if step.is_expression else None


@functools.lru_cache(maxsize=4096)
def _compiled(text: str) -> _Step:
    def compiled(source: str, mode: str) -> CodeType:
        code: CodeType = compile(source, "<trial>", mode, ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
        return code

    names = tuple(dict.fromkeys(re.findall(r"(?<![\w.])(?:self\.)?[^\W\d]\w*", text)))
    if text.startswith(("with ", "async with ")) and text.endswith(":"):
        item = parse(f"{text.removeprefix('async ')} pass").body[0].items[0]  # type: ignore[attr-defined]
        binding = compiled(f"{ast.unparse(item.optional_vars)} = __entered__", "exec") if item.optional_vars else None
        return _Step(compiled(ast.unparse(item.context_expr), "eval"), False, text.partition(" ")[0], binding, names)
    try:
        return _Step(compiled(text, "eval"), True, "", None, names)
    except SyntaxError:
        return _Step(compiled(text, "exec"), False, "", None, names, text.partition(" = ")[0])


def _variables(
    steps: list[_Step | None], names: dict[str, Any], home: Mapping[str, Any], given: Mapping[str, Any]
) -> Iterator[tuple[str, Any]]:
    """What the steps bound, and those of the test's arguments and attributes that they name."""
    assigned = {step.assigns for step in steps if step}  # a test's own variable may look private, as `_text` does
    for name in (name for step in steps if step for name in step.names):
        is_public = (name[0] != "_" or name in assigned) and name not in ("_", "self")
        if name.startswith("self.") and name[5:] in (stored := kinds.attributes(given.get("self"))):
            yield name, stored[name[5:]]
        elif name in names and names[name] is not home.get(name, builtins) and is_public:
            yield from [(name, names[name])] * (type(names[name]) not in _DEFINITIONS)
