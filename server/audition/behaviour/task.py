"""What the guest is given so that it runs several versions of a function on the same inputs, and what it answers.

No verdict ever rests on those runs.
"""

import ast
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from audition.model import Value
from audition.model.agreement import Observation
from audition.model.code import Change, Target
from audition.python import layout
from audition.python.calls import calls_in
from audition.python.locate import Function, read_module
from audition.python.splice import apply_edits
from audition.python.text import decode, encode, indent_of

RECORD, OBSERVE = "behaviour.recording", "behaviour.task"  # the guest's modules

_NOTE = "__import__('audition_guest.behaviour.recording').behaviour.recording.note()"


class _Task(Value, frozen=True):
    classes: tuple[str, ...]
    name: str
    decorators: tuple[str, ...]
    docstring: str
    programs: tuple[Change, ...]
    has_current: bool = False  # the first program is the current function
    recorded: str = ""  # pickles, which only the guest ever opens
    mentioned: tuple[str, ...] = ()  # calls in the docstring
    calls: tuple[str, ...] = ()  # if there are any, evaluate just these


def with_recorder(content: bytes, target: Target) -> bytes:
    """The file, with a first statement in the function that notes the arguments which the tests give it."""
    module = read_module(target.path, decode(content, target.path))
    function = module.named(target.name)
    unit = layout.indent_unit(module, function)
    indent = indent_of(function.text) + unit
    text = f"{layout.header(module, function)}{indent}{_NOTE}\n{layout.body(module.lines, function.node, indent, unit)}"
    return encode(apply_edits(module.lines, [(function.start, function.end, text)]), like=content)


def comparing(function: Function, programs: Sequence[Change], recorded: str) -> bytes:
    """Vary the recorded calls, and see where the programs part ways. The current function, if any, comes first."""
    task = _task(function, programs)
    mentioned = tuple(calls_in(task.docstring, task.name))
    return msgspec.json.encode(replace(task, has_current=not function.is_stub, recorded=recorded, mentioned=mentioned))


def evaluating(function: Function, programs: Sequence[Change], calls: Sequence[str]) -> bytes:
    return msgspec.json.encode(replace(_task(function, programs), calls=tuple(calls)))


def observation_in(answer: bytes) -> Observation | None:
    try:
        return msgspec.json.decode(answer, type=Observation)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None


def _task(function: Function, programs: Sequence[Change]) -> _Task:
    node, classes = function.node, tuple(owner.name for owner in function.classes)
    decorators = tuple(map(ast.unparse, node.decorator_list))
    return _Task(classes, node.name, decorators, ast.get_docstring(node) or "", tuple(programs))
