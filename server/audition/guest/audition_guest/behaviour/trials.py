"""Run a trial's steps one by one, and see what each gives and what they leave behind."""

from __future__ import annotations

import builtins
import contextlib
import functools
import operator
import random
import warnings
from collections.abc import AsyncIterator, Collection, Iterator, Mapping
from time import thread_time
from traceback import walk_tb
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from .. import marks, switch
from . import chance, code_as_data, effects, instruments, kinds, logs, operands
from .limits import Guard, Stopped
from .masks import SCRATCH
from .messages import HANGS, Attempt, Batch, Outcome, Reply, Seen
from .steps import ENTERED, TRIAL, Step, compiled
from .subjects import SIZE, TIME
from .views import Allowance, Viewer

_VIEWED_PARTS, _PARAMETER_PARTS = 5_000, 200
_DEFINITIONS = {type, FunctionType, ModuleType}


class Scope(NamedTuple):
    """What a trial's steps can name."""

    module: Mapping[str, Any]  # the variables of its test's module, or of a compared one
    given: Mapping[str, Any]  # its test's arguments
    parameters: Collection[str]  # those that come from no fixture
    watched: Mapping[str, ModuleType]  # by name, the module of each variable that the compared functions may change


async def run(attempt: Attempt, scope: Scope, batch: Batch, guard: Guard) -> Reply:
    try:
        steps = list(map(compiled, attempt["steps"]))
    except (SyntaxError, ValueError):  # a variation put something where it cannot stand
        return None
    waits = any(step.waits or step.opens_block == "async" for step in steps if step)
    if waits and not attempt["in_test"]:  # only an asynchronous test has a loop to wait in
        return None
    used = {name for step in steps if step for name in step.names if name in scope.parameters and name in scope.given}
    parameters = {name: Viewer(parts=_PARAMETER_PARTS).of(scope.given[name]) for name in used}
    viewer = Viewer(batch["readers"], _VIEWED_PARTS, allowance=Allowance(_VIEWED_PARTS))
    outcome, marks_by_step, raised_at = Outcome(), list[int](), dict[str, tuple[str, int]]()
    chance.seed(attempt["seed"])
    state, code_reads = random.getstate(), code_as_data.reads
    switch.turn_to(attempt["mutant"])
    with warnings.catch_warnings(), guard.limited(attempt["seconds"], attempt["is_invented"]):
        warnings.simplefilter("ignore")
        with operands.noted() as compared:
            await _take_all(steps, scope, viewer, outcome, marks_by_step, raised_at)
    switch.turn_to(0)
    if guard.was_stopped or (HANGS in outcome.values()) != guard.hung:
        return False
    if code_as_data.reads > code_reads:
        return None
    for subject in instruments.readings_in(attempt["steps"], marks_by_step) & outcome.keys():
        outcome[subject] = None
    ran = functools.reduce(operator.or_, marks_by_step, 0)
    focus = int(batch["focus"]["marks"], 16) if batch["focus"] else -1
    return Seen(
        outcome=outcome,
        marks=f"{ran & focus:x}",
        reaching=[number for number, step_marks in enumerate(marks_by_step) if step_marks & focus],
        marks_by_step=[f"{step_marks:x}" for step_marks in marks_by_step],
        compared=compared,
        raised_at=raised_at,
        by_chance=random.getstate() != state,
        parameters=parameters,
        seconds=0,
    )


async def _take_all(
    steps: list[Step | None],
    scope: Scope,
    viewer: Viewer,
    outcome: Outcome,
    marks_by_step: list[int],
    raised_at: dict[str, tuple[str, int]],
) -> None:
    """Fills in the last three as it goes, since it may be stopped at any step."""
    names, side_effects = {**scope.module, **scope.given}, Outcome()
    marks.take()
    async with _closed_at_the_end() as all_blocks:
        blocks: list[contextlib.AsyncExitStack] = []
        recording, seconds = effects.Recording(), 0.0
        with effects.recorded(side_effects, names, recording):
            for number, step in enumerate(steps):
                effects.listen()
                outcome[str(number)] = HANGS  # unless it ends
                if step:  # a trial's costs are those of its last step. The others only set the scene
                    recording.notes.queries.clear()
                # Under the guard's timer, the whole process's clock moves only in ticks of some milliseconds.
                recording.notes.is_counting, started = step is not None, thread_time()
                try:
                    with logs.noting_warnings():  # again, since an earlier step may have put a filter before ours
                        value = await _take(step, names, blocks, all_blocks)
                except BaseException as error:
                    raised_at.update({str(number): place for place in _places_in_the_project(error)})
                    if isinstance(error, (Stopped, MemoryError)):
                        raise Stopped from None
                    outcome[str(number)] = viewer.of_error(error)
                else:
                    seconds = thread_time() - started if step else seconds
                    recording.notes.is_counting = kinds.is_plain_iterator(type(value))  # whose work is yet to be done
                    outcome[str(number)] = viewer.of(value)
                finally:
                    marks_by_step.append(marks.take())
        for name, value in dict(_variables(steps, names, scope)).items():
            outcome[name] = viewer.of(value)
            if ran := marks.take():  # a lazy value, such as a query, runs the compared code only when it is read
                marks_by_step[_step_that_made(name, steps)] |= ran
        for name, module in scope.watched.items():
            outcome[name] = viewer.of(vars(module).get(name))
        outcome.update(side_effects)
        if any(step and step.assigns == SIZE for step in steps):
            outcome[TIME] = ["cost", "seconds", seconds]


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
    step: Step | None,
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
    if step.waits:
        value = await value
    if step.opens_block:
        entered = (
            await blocks[-1].enter_async_context(value)
            if step.opens_block == "async"
            else blocks[-1].enter_context(value)
        )
        if step.binding:
            names[ENTERED] = entered
            exec(step.binding, names)
    return value if step.is_expression else None


def _places_in_the_project(error: BaseException) -> Iterator[tuple[str, int]]:
    """Outermost first."""
    for frame, line in walk_tb(error.__traceback__):
        if (file := frame.f_code.co_filename).startswith(f"{SCRATCH}/"):
            yield file.removeprefix(f"{SCRATCH}/"), line
        elif file == TRIAL:  # its own code, which the project may have called back
            yield "", 0


def _step_that_made(name: str, steps: list[Step | None]) -> int:
    """The last that assigns the variable, or else the last that names it."""
    naming = [(step.assigns == name, number) for number, step in enumerate(steps) if step and name in step.names]
    return max(naming)[1]


def _variables(steps: list[Step | None], names: dict[str, Any], scope: Scope) -> Iterator[tuple[str, Any]]:
    """What the steps bound, and those of the test's arguments and attributes that they name."""
    assigned = {step.assigns for step in steps if step}  # a test's own variable may look private, as `_text` does
    for name in (name for step in steps if step for name in step.names):
        is_public = (name[0] != "_" or name in assigned) and name not in ("_", "self")
        is_bound = name in names and names[name] is not scope.module.get(name, builtins)
        if name.startswith("self.") and name[5:] in (stored := kinds.attributes(scope.given.get("self"))):
            yield name, stored[name[5:]]
        elif is_public and is_bound and type(names[name]) not in _DEFINITIONS:
            yield name, names[name]
