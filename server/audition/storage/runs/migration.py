"""A version 1 run, as a live one."""

from typing import Any

import msgspec

from audition.model.code import Change, FileEdit, Impact, Target
from audition.model.problems import Code, Problem
from audition.model.run import Run
from audition.python.changes.impact import impact
from audition.python.locate import read_module
from audition.python.splice import splice
from audition.python.text import encode_as_declared
from audition.storage.runs.v1 import CandidateV1, OutcomeV1, RunV1


def from_version_1(run: RunV1) -> Run:
    fields = msgspec.to_builtins(run)
    fields["originals"] = [{"target": fields["target"], "text": run.function, "is_stub": run.stub}]
    fields["current"] = _outcome(run.current)
    fields["candidates"] = [_candidate(run, candidate) for candidate in run.candidates]
    if run.selection:
        aside = run.selection.set_aside
        fields["selection"]["set_aside"] = {test: Problem(Code.QUOTED, test, why) for test, why in aside.items()}
    return msgspec.convert(fields, Run)


def _candidate(run: RunV1, candidate: CandidateV1) -> dict[str, Any]:
    old = msgspec.to_builtins(candidate)
    fields = {"id": candidate.id, "origin": old, "program": candidate.program, "outcome": _outcome(candidate.outcome)}
    if candidate.change:
        target = Target(run.target.path, run.target.name)
        module = read_module(target.path, run.module)
        after = splice(module, module.named(target.name), msgspec.convert(old["change"], Change))
        edit = FileEdit(target.path, encode_as_declared(run.module), encode_as_declared(after))
        changes = Impact() if candidate.unchanged else impact([edit], sources=[target.path])
        fields |= {"edits": [edit], "texts": [candidate.change.function], "impact": changes}
    return fields


def _outcome(outcome: OutcomeV1 | None) -> Any:
    if outcome is None:
        return None
    problem = Problem(Code.QUOTED, outcome.check or "", outcome.reason) if outcome.reason else None
    return msgspec.to_builtins(outcome) | {"problem": problem}
