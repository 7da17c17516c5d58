"""A kept run opens with nothing lost, whichever release wrote it."""

import base64
import itertools
import json
from typing import Literal

import msgspec
import pytest
from msgspec import inspect
from msgspec.structs import replace

from audition.model import Value, digest
from audition.model.code import Dropped, FileEdit, Scope
from audition.model.problems import Code
from audition.model.run import Run
from audition.present.problems import reason
from audition.storage.runs import codec
from formats import run_schema
from formats.stored import HERE, as_json, holds, stored
from projects import SOLVED, WEAK_TESTS


def opened(name):
    return codec.decode((HERE / f"{name}.json").read_bytes())


def outcome_in_version_1(outcome):
    return as_json(outcome) | {"check": outcome.check, "reason": reason(outcome) if outcome.problem else None}


def candidate_in_version_1(candidate):
    (edit,) = candidate.edits
    assert (edit.path, edit.after.decode()) == ("prices.py", candidate.texts[0])  # the file holds nothing else
    return {
        **as_json(candidate),
        **as_json(candidate.origin),
        "change": {"function": candidate.texts[0], "imports": [], "helpers": [], "methods": []},
        "unchanged": candidate.unchanged,
        "outcome": outcome_in_version_1(candidate.outcome),
    }


def test_version_1_opens_whole():
    run = opened("run-v1")
    (module,) = {edit.before.decode() for candidate in run.candidates for edit in candidate.edits}
    moved = {
        "format": 1,
        "target": as_json(run.target),
        "module": module,
        "function": run.original_text,
        "stub": run.stub,
        "current": outcome_in_version_1(run.current),
        "candidates": list(map(candidate_in_version_1, run.candidates)),
    }
    assert holds(as_json(run) | moved, stored("run-v1"))
    assert codec.decode(codec.encode(run)) == run


def test_version_1_can_be_shown_and_accepted(make):
    old = stored("run-v1")
    project = make({"prices.py": old["module"], "tests/test_prices.py": WEAK_TESTS})
    name = digest(f"{digest(str(project.root))[:16]}/{old['id']}")
    kept = json.dumps(old | {"root": str(project.root)})
    project.write({project.home / f".local/share/audition/runs/{name}.json": kept})

    shown = project.audition("show", old["id"])
    assert (shown.verdicts, shown["recommended"]) == (["passed", "passed", "failed"], "c1")
    assert shown["candidates"][2]["reason"] == old["candidates"][2]["outcome"]["reason"]
    assert "+    return 0" in project.audition("show", old["id"], "c3", as_json=False).stdout
    assert project.audition("accept", old["id"]).code == 0
    assert project.git("show", "HEAD:prices.py") == project.read("prices.py") == SOLVED
    assert project.audition("verify").code == 0


def test_version_2_opens_whole():
    run = opened("run-v2")
    assert holds(json.loads(codec.encode(run)), stored("run-v2") | {"format": 3})
    assert ([target.name for target in run.targets], run.scope) == (["discount", "with_tax"], Scope.PROJECT)
    wide = run.candidate("c1")
    edits = {edit.path: edit for edit in wide.edits}
    assert edits["rates.py"] == FileEdit("rates.py", b"TAX = 0\n", b"TAX = 20\n")
    assert edits["maths.py"].before is None and edits["maths.py"].after.startswith(b"def share(")
    assert all(text.encode() in edits["prices.py"].after for text in wide.texts)
    assert wide.dropped == (Dropped("file", "tests/test_prices.py"),)


def test_a_review_of_version_2_opens_whole():
    run = opened("run-v2-review")
    old, review = stored("run-v2-review") | {"format": 3}, run.candidate("c1").review
    for function, now in zip(old["candidates"][0]["review"]["functions"], review.functions, strict=True):
        moved = [
            {"call": d.call, "results": {"current": d.current, "candidate": d.candidate}, "checks": as_json(d.checks)}
            for d in review.differences_in(now.target)
        ]
        assert holds(moved, function.pop("differences"))
        assert (function.pop("cause"), function.pop("is_indirect")) == (now.reason, False)
    assert holds(json.loads(codec.encode(run)), old)
    assert [(d.id, d.function.name) for d in review.differences if d.is_open] == [("d2", "cap")]
    assert [(change.change, change.as_it_was) for change in review.test_changes] == [("removed", "passed")]
    assert [test.function for test in run.baseline.request.added_tests] == ["tidy"]


def test_all_that_was_ever_written_can_be_read():
    stored_schema, now = stored("run-v3.schema"), run_schema.schema_of(codec.KeptRun)
    migrated = {place.rpartition(".")[2] for place in run_schema.losses(stored("run-v2.schema"), now)}
    assert migrated == {"format has lost a value", "cause is gone", "differences is gone", "is_indirect is gone"}
    assert run_schema.losses(stored_schema, now) == []
    assert run_schema.losses(now, stored_schema) == [], "The format has grown: run tests/formats/run_schema.py"


@pytest.mark.parametrize(
    ("before", "after", "lost"),
    [
        ([("a", int)], [("a", int | None), ("b", str, "")], None),
        ([("a", int)], [("b", int, 0)], "a is gone"),
        ([("a", int)], [("a", int), ("b", str)], "b needs a default"),
        ([("a", int, 0)], [("a", int)], "a has lost its default"),
        ([("a", str)], [("a", bytes)], "a has another type"),
        ([("a", dict[str, int])], [("a", dict[str, str])], "a.additionalProperties has another type"),
        ([("a", tuple[int, str])], [("a", tuple[int, int])], "a.1 has another type"),
        ([("a", int | None)], [("a", int)], "a has lost an alternative"),
        ([("a", Literal["x", "y"])], [("a", Literal["x", "z"])], "a has lost a value"),
    ],
)
def test_a_change_to_a_stored_type_is_noticed_if_it_loses_anything(before, after, lost):
    def schema(fields):
        inner = msgspec.defstruct("Inner", fields, bases=(Value,))
        return run_schema.schema_of(msgspec.defstruct("Outer", [("inner", tuple[inner, ...] | None)]))

    assert run_schema.losses(schema(before), schema(after)) == ([f"run.inner.items.{lost}"] if lost else [])


def example_of(kind, choice, numbers, within=()):
    """JSON for this type, with every field filled in. Where it has alternatives, `choice` picks one."""

    def part(inner, within=within):
        return example_of(inner, choice, numbers, within)

    def one_of(options):
        return options[choice % len(options)]

    match kind:
        case inspect.StructType() | inspect.DataclassType():
            fields = kind.fields if within.count(kind.cls) < 2 else [field for field in kind.fields if field.required]
            return {field.encode_name: part(field.type, (*within, kind.cls)) for field in fields}
        case inspect.UnionType():
            return part(one_of([inner for inner in kind.types if not isinstance(inner, inspect.NoneType)]))
        case inspect.VarTupleType():
            return [part(kind.item_type), part(kind.item_type)]
        case inspect.TupleType():
            return list(map(part, kind.item_types))
        case inspect.DictType():
            return {part(kind.key_type): part(kind.value_type)}
        case inspect.EnumType():
            return one_of(list(kind.cls)).value
        case inspect.LiteralType():
            return one_of(kind.values)
        case inspect.BoolType():
            return one_of([True, False])
        case inspect.IntType() | inspect.FloatType():
            return next(numbers)
        case inspect.StrType():
            return f"text {next(numbers)}"
        case inspect.BytesType():
            return base64.b64encode(b"\xff start %d end" % next(numbers)).decode()
    raise AssertionError(f"this test cannot make a {kind} yet")


def test_every_field_of_a_live_run_is_kept():
    for choice in range(len(Code)):  # the longest list of alternatives
        run = msgspec.convert(example_of(inspect.type_info(Run), choice, itertools.count(1)), Run)
        at_rest = tuple(replace(candidate, so_far=None) for candidate in run.candidates)
        assert codec.decode(codec.encode(run)) == replace(run, activity=None, awaited=0, candidates=at_rest)


@pytest.mark.parametrize(
    ("before", "after"), list(itertools.product([None, b"", b"aa", b"aaa", b"aba", b"b"], repeat=2))
)
def test_any_edit_is_kept(before, after):
    run = opened("run-v2")
    run = replace(run, candidates=(replace(run.candidates[0], edits=(FileEdit("a.py", before, after),)),))
    assert codec.decode(codec.encode(run)) == run
