"""Read a run of version 1, in which a candidate was one function's text. These types have what has changed since."""

from typing import Any

import msgspec

from audition.model import Value
from audition.model.code import Change, FileEdit, Impact, Target
from audition.model.problems import Code, Problem
from audition.model.run import Run
from audition.python.changes.impact import impact
from audition.python.locate import read_module
from audition.python.splice import splice
from audition.python.text import encode_as_declared

Fields = dict[str, Any]


class _RunV1(Value, frozen=True):
    target: Target
    module: str  # the target's file as the run found it
    function: str  # the target's text in that file
    stub: bool
    selection: Fields | None = None
    current: Fields | None = None
    candidates: tuple[Fields, ...] = ()


class _CandidateV1(Value, frozen=True):
    change: Change | None = None
    unchanged: bool = False
    outcome: Fields | None = None


class _OutcomeV1(Value, frozen=True):
    check: str | None = None
    reason: str | None = None


class _SelectionV1(Value, frozen=True):
    set_aside: dict[str, str] = {}


def from_version_1(content: bytes) -> Run:
    fields = msgspec.json.decode(content, type=Fields)
    run = msgspec.convert(fields, _RunV1)
    fields["originals"] = [{"target": run.target, "text": run.function, "is_stub": run.stub}]
    fields["current"] = _outcome(run.current)
    fields["candidates"] = [_candidate(run, candidate) for candidate in run.candidates]
    if run.selection:
        aside = msgspec.convert(run.selection, _SelectionV1).set_aside
        fields["selection"]["set_aside"] = {test: Problem(Code.QUOTED, test, why) for test, why in aside.items()}
    return msgspec.convert(fields, Run)


def _candidate(run: _RunV1, stored: Fields) -> Fields:
    candidate, target = msgspec.convert(stored, _CandidateV1), run.target
    fields = stored | {"origin": stored, "outcome": _outcome(candidate.outcome)}
    if candidate.change:
        module = read_module(target.path, run.module)
        after = splice(module, module.named(target.name), candidate.change)
        edit = FileEdit(target.path, encode_as_declared(run.module), encode_as_declared(after))
        changes = Impact() if candidate.unchanged else impact([edit], sources=[target.path])
        fields |= {"edits": [edit], "texts": [candidate.change.function], "impact": changes}
    return fields


def _outcome(stored: Fields | None) -> Fields | None:
    if stored is None:
        return None
    outcome = msgspec.convert(stored, _OutcomeV1)
    problem = Problem(Code.QUOTED, outcome.check or "", outcome.reason) if outcome.reason else None
    return stored | {"problem": problem}
