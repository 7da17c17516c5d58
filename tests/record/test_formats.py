"""What users have stored must open in every later release."""

import json
from pathlib import Path

import msgspec

from audition.record.statement import Statement, from_line

HERE = Path(__file__).parent


def test_the_published_schema_is_the_records():
    published = json.loads((HERE.parents[1] / "docs/record.schema.json").read_text())
    del published["$schema"]
    assert published == json.loads(json.dumps(msgspec.json.schema(Statement)))


def test_a_version_1_record_opens_whole():
    line = (HERE / "record-v1.json").read_bytes().strip()
    assert msgspec.json.decode(msgspec.json.encode(from_line(line))) == json.loads(line)
