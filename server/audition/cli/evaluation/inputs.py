"""From the flags to tasks and procedures."""

import os
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

from audition import settings
from audition.errors import Refusal
from audition.evaluation.benchmarks.exercise import Exercise
from audition.evaluation.benchmarks.samples import read_samples
from audition.evaluation.benchmarks.tasks import read_exercises
from audition.evaluation.evaluate import TaskSet, Watcher
from audition.evaluation.picking import Picker
from audition.evaluation.procedure import Procedure, Recording, Rule
from audition.evaluation.task import LeftOut, Task, shuffled
from audition.model.code import Target
from audition.model.run import Request
from audition.service.checkout import Checkout
from audition.service.targets import locate_one

_COUNT, _HOLD_OUT = 20, 0.5
_MODEL_SETTINGS = (
    *("provider", "base_url", "model", "command"),
    *("temperature", "effort", "max_tokens", "context_tokens", "repair"),
)
_VARIABLE = (*_MODEL_SETTINGS, "n", "instruction", "context", "select", "samples")  # what --versus may vary
Choices = dict[str, Any]


async def from_repository(arguments: Namespace, watcher: Watcher) -> tuple[TaskSet, list[Procedure]]:
    choices = _choices(arguments)
    if any(chosen["samples"] for chosen in choices):
        raise Refusal("Recorded samples belong to a task file. Name that file with --tasks.")
    paths = arguments.paths or ["."]
    checkout = await Checkout.open(Path(paths[0].partition("::")[0]))
    for notice in checkout.notices:
        watcher.notice(notice)
    places = [await _place(checkout, path) for path in paths]
    project = checkout.settings_file(places[0].path if isinstance(places[0], Target) else places[0])
    procedures = [_procedure(chosen, watcher, project, _context(checkout, chosen["context"])) for chosen in choices]
    hold_out = _HOLD_OUT if arguments.hold_out is None else arguments.hold_out
    picker = Picker(checkout, procedures[0].settings, hold_out, arguments.seed)
    tasks, unfit = await picker.pick(places, arguments.count or _COUNT, watcher.doing)
    if arguments.count and 0 < len(tasks) < arguments.count:
        watcher.notice(f"Only {len(tasks)} of the functions there can be tasks.")
    return TaskSet(checkout.root.name, await checkout.repo.resolve("HEAD") or "", tasks, unfit), procedures


def from_file(arguments: Namespace, watcher: Watcher) -> tuple[TaskSet, list[Procedure]]:
    choices = _choices(arguments)
    if arguments.paths or any(chosen["context"] for chosen in choices):
        raise Refusal("Paths and --context belong to a repository, so they cannot go with --tasks. Leave one out.")
    usual = 0 if all(chosen["samples"] for chosen in choices) else _HOLD_OUT
    hold_out = usual if arguments.hold_out is None else arguments.hold_out
    exercises = read_exercises(arguments.tasks)
    read = {exercise.id: exercise.as_task(hold_out, arguments.seed) for exercise in exercises}
    procedures = [_procedure(chosen, watcher, recording=_recording(chosen, exercises)) for chosen in choices]
    for recording in filter(None, (procedure.recording for procedure in procedures)):
        read |= {
            name: LeftOut(name, f"{recording.name} has no sample of it") for name in read.keys() - recording.completions
        }
    usable = {name: task for name, task in read.items() if isinstance(task, Task)}
    picked = set(shuffled(usable, arguments.seed)[: arguments.count])
    tasks = [task for name, task in usable.items() if name in picked]
    unfit = [task for task in read.values() if isinstance(task, LeftOut)]
    return TaskSet(arguments.tasks.name, "", tasks, unfit), procedures


def _choices(arguments: Namespace) -> list[Choices]:
    """The flags for each procedure."""
    first = {name: getattr(arguments, name, None) for name in (*_VARIABLE, "python", "timeout")}
    changes: Choices = {}
    for text in arguments.versus or ():
        name, equals, value = text.partition("=")
        if not equals or (name := name.replace("-", "_")) not in _VARIABLE:
            raise Refusal(f"--versus cannot vary `{text}`. Write NAME=VALUE, with one of {', '.join(_VARIABLE)}.")
        if name == "n" and not (value.isdecimal() and int(value)):
            raise Refusal(f"--versus {text} needs a whole number above 0.")
        changes[name] = int(value) if name == "n" else value.split(",") if name == "context" else value
    return [first, first | changes] if changes else [first]


def _procedure(
    chosen: Choices,
    watcher: Watcher,
    project: settings.SettingsFile | None = None,
    context: tuple[str, ...] = (),
    recording: Recording | None = None,
) -> Procedure:
    if chosen["select"] not in get_args(Rule):
        raise Refusal(f"There is no selection rule `{chosen['select']}`. Choose from {', '.join(get_args(Rule))}.")
    flags = {name: chosen[name] for name in (*_MODEL_SETTINGS, "python", "timeout")}
    loaded, warnings = settings.load(project, {**flags, "samples": None if recording else chosen["n"]})
    for warning in warnings:
        watcher.notice(warning)
    return Procedure(loaded, Request(chosen["instruction"] or None, context=context), chosen["select"], recording)


def _recording(chosen: Choices, exercises: Sequence[Exercise]) -> Recording | None:
    return read_samples(Path(chosen["samples"]), exercises, chosen["n"]) if chosen["samples"] else None


def _context(checkout: Checkout, files: list[str]) -> tuple[str, ...]:
    return tuple(checkout.relative(Path(file)) for file in files if file)


async def _place(checkout: Checkout, text: str) -> str | Target:
    if os.path.exists(text):
        return checkout.relative(Path(text))
    if ":" not in text:
        raise Refusal(f"There is no file or folder {text}. Check the path and try again.")
    home, target = await locate_one(text)
    checkout.relative(home.root / target.path)  # refuses a function of another repository
    return target
