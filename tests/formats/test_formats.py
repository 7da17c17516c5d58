"""What users have stored must open in every later release."""

import json
from pathlib import Path

import msgspec
import pytest

from audition.evaluation.document import Evaluation
from audition.model.run import Run
from audition.repo.transaction import Landing
from audition.storage.record.statement import Statement

HERE = Path(__file__).parent


def test_the_published_schema_is_the_records():
    published = json.loads((HERE.parents[1] / "docs/record.schema.json").read_text())
    del published["$schema"]
    assert published == json.loads(json.dumps(msgspec.json.schema(Statement)))


def holds(now, stored):
    """Fields may have been added since."""
    if isinstance(stored, dict):
        return all(name in now and holds(now[name], value) for name, value in stored.items())
    if isinstance(stored, list):
        return len(now) == len(stored) and all(map(holds, now, stored))
    return now == stored


@pytest.mark.parametrize(
    ("name", "kind"), {"record": Statement, "run": Run, "journal": Landing, "evaluation": Evaluation}.items()
)
def test_version_1_opens_whole(name, kind):
    stored = (HERE / f"{name}-v1.json").read_bytes()
    assert holds(json.loads(msgspec.json.encode(msgspec.json.decode(stored, type=kind))), json.loads(stored))
