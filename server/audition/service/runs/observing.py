"""Learn what a prompt should say from the tests themselves: what they run, and what they give the targets."""

import asyncio
import contextlib
import dataclasses
import json
from collections import Counter
from collections.abc import Iterator, Sequence

from audition.behaviour.call_log import Log
from audition.behaviour.differences import kind_of
from audition.behaviour.literals import objects_in, shown
from audition.guest.audition_guest.behaviour.messages import Call, View
from audition.model.code import Target
from audition.model.test_id import TestId
from audition.model.turns import in_turns
from audition.sampling.context.observed import Observed, ObservedCall
from audition.sampling.context.secrets import redact
from audition.service.comparing.versions import Versions
from audition.service.comparing.watcher import watch_job
from audition.testing.running.version import Timeout
from audition.testing.selecting.control import with_controls
from audition.testing.selecting.plan import Plan, matches_any
from audition.testing.selecting.planner import Planner

_MOST_WATCHED = 12  # tests
_TESTS_SECONDS = 0.3  # that those may have taken together
_SET_UP_SECONDS = 2
_WATCHING_SECONDS = 3  # in all. The model is waiting, so the prompt then goes without calls
_LONGEST_ARGUMENT = 120


async def observe(planner: Planner, plan: Plan, only_types: bool) -> Observed:
    """With `only_types`, no argument's value is told."""
    failures, must_pass = plan.current.failures, planner.request.must_pass
    if all(parsed.function.is_stub for parsed in planner.targets):
        # A stub fails every test that reaches it, which tells a model nothing.
        failures = tuple(failure for failure in failures if matches_any(failure.test, must_pass))
    calls: Sequence[ObservedCall] = ()
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_WATCHING_SECONDS):
            calls = await _calls(planner, plan, only_types)
    return Observed(plan.selection.tests, plan.selection.files, failures, _functions_run(planner, plan), calls)


def _functions_run(planner: Planner, plan: Plan) -> list[Target]:
    if (known := planner.maps.load()) is None:
        return []
    entries = (known.tests[test] for test in plan.selection.tests if test in known.tests)
    counts = Counter(number for entry in entries for number in entry.ran if 0 <= number < len(known.functions))
    return [Target(known.functions[number].path, known.functions[number].name) for number, _ in counts.most_common()]


async def _calls(planner: Planner, plan: Plan, only_types: bool) -> list[ObservedCall]:
    """One of each combination of types comes before a second of any."""
    if plan.runs_at_import or _set_up_seconds(plan) > _SET_UP_SECONDS or not (tests := tuple(_quick_tests(plan))):
        return []
    # A stub cannot be watched, but the control in its place can.
    stubs = [parsed.target for parsed in planner.targets if parsed.function.is_stub]
    version = Versions.of([with_controls(planner.base, stubs)], planner.target_names, True).watched(0)
    job, given = watch_job(dataclasses.replace(plan.job, tests=tests, files=()))
    report = await planner.runner.tests(version, job, Timeout(_WATCHING_SECONDS), given)
    by_types: dict[object, dict[str, ObservedCall]] = {}
    for lines in Log.read(report.answer).calls.values():
        for call in map(json.loads, lines[:_MOST_WATCHED]):
            described = _described(call, only_types)
            types = described.function, *map(kind_of, call["given"].values()), *described.classes
            by_types.setdefault(types, {})[repr(described)] = described
    return list(in_turns(calls.values() for calls in by_types.values()))


def _set_up_seconds(plan: Plan) -> float:
    """What any run of these tests costs. The first of them pays for the fixtures that they share."""
    return plan.baseline.seconds - sum(end.seconds for end in list(plan.baseline.finished.values())[1:])


def _quick_tests(plan: Plan) -> Iterator[str]:
    """From as many test functions as possible."""
    by_function: dict[str, list[str]] = {}
    for test in plan.selection.tests:
        by_function.setdefault(TestId.of(test).function, []).append(test)
    seconds_left, count = _TESTS_SECONDS, 0
    for test in in_turns(by_function.values()):
        end = plan.baseline.finished.get(test)
        if end and end.seconds <= seconds_left and count < _MOST_WATCHED:
            seconds_left, count = seconds_left - end.seconds, count + 1
            yield test


def _described(call: Call, only_types: bool) -> ObservedCall:
    given = call["given"]
    return ObservedCall(
        call["function"].partition("::")[2],
        {name: f"<{_type_of(view)}>" if only_types else _in_brief(name, view) for name, view in given.items()},
        list(dict.fromkeys(name for view in given.values() for name, _ in objects_in(view))),
    )


def _type_of(view: View) -> str:
    return str(view[1]) if isinstance(view, list) else type(view).__name__


def _in_brief(name: str, view: View) -> str:
    """It is redacted before it is cut, or half a secret would no longer be recognised."""
    text = redact(f"{name}={shown(view)}").removeprefix(f"{name}=")
    return text if len(text) <= _LONGEST_ARGUMENT else f"{text[:_LONGEST_ARGUMENT]}..."
