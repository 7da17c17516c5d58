"""What users have stored must open in every later release. The files here stand for it: never edit them."""

import json
import tomllib
from pathlib import Path

import jsonschema
import msgspec
import pytest

from audition import settings
from audition.evaluation.document import load
from audition.model.code import Target
from audition.model.run import LearnedTest
from audition.present.records import record_markdown
from audition.repo import journal
from audition.storage import learned, waivers
from audition.storage.record.statement import Statement, from_line
from formats.stored import HERE, as_json, holds, stored

SCHEMA = json.loads((Path(__file__).parents[2] / "docs/record.schema.json").read_text())


def test_the_published_schema_is_the_records():
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    assert dialect | json.loads(json.dumps(msgspec.json.schema(Statement))) == SCHEMA


@pytest.mark.parametrize(
    ("name", "functions", "files"),
    [
        ("record-v1", ["discount"], ["prices.py"]),
        ("record-v1-extended", ["discount"], ["prices.py"]),
        ("record-v2", ["discount", "share", "with_tax"], ["maths.py", "prices.py", "rates.py"]),
    ],
)
def test_a_record_opens_whole_and_fits_the_schema(name, functions, files):
    record = from_line((HERE / f"{name}.json").read_bytes())
    assert holds(as_json(record), stored(name))
    assert sorted(function.name for function in record.predicate.functions) == functions
    assert sorted(record.predicate.files) == files
    assert "discount" in record_markdown(record)
    jsonschema.validate(stored(name), SCHEMA)


def test_an_accepts_journal_of_version_1_opens_whole():
    old = stored("journal-v1")
    assert holds(as_json(msgspec.convert(old, journal.JournalV1)), old)
    # Recovery needs no copy of the record, since the commit and its note are published together.
    expected = {name: value for name, value in old.items() if name not in ("format", "record", "edit")}
    assert holds(as_json(journal.read(HERE / "journal-v1.json")), expected | {"edits": [old["edit"]]})


def test_an_accepts_journal_of_version_2_opens_whole():
    assert holds(as_json(journal.read(HERE / "journal-v2.json")), stored("journal-v2"))


def test_an_evaluation_opens_whole():
    assert holds(as_json(load(HERE / "evaluation-v1.json")), stored("evaluation-v1"))


def test_the_learned_tests_open_and_outlast_an_addition(tmp_path):
    (file := tmp_path / "learned.json").write_bytes((HERE / "learned-v1.json").read_bytes())
    target, new = Target("prices.py", "discount"), LearnedTest("tests/test_new.py::test_new", in_order=True)
    learned.add(file, [target], new)
    assert learned.read(file, [target]) == (LearnedTest("tests/test_state.py::test_no_trace"), new)
    assert learned.read(file, [Target("prices.py", "other")]) == ()


def test_waivers_open_and_are_written_as_they_were(tmp_path):
    found = waivers.read(HERE / "waivers-v1.json")
    assert list(found.values()) == [None, "claude-code"]
    waivers.write(tmp_path / "waivers.json", found)
    assert json.loads((tmp_path / "waivers.json").read_text()) == stored("waivers-v1")


@pytest.mark.parametrize(
    "name",
    ["settings-v1", "settings-v1-extended", "settings-v1-budget", "settings-v1-review-model", "settings-v1-mutants"],
)
def test_settings_open_whole(name, tmp_path, monkeypatch):
    text = (HERE / f"{name}.toml").read_text()
    (tmp_path / "audition").mkdir()
    (tmp_path / "audition/config.toml").write_text(text)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    found, warnings = settings.load(None)
    assert holds(msgspec.to_builtins(found, enc_hook=lambda secret: secret.value), tomllib.loads(text)) and not warnings


def test_every_setting_is_in_one_of_those_files():
    named = {name for file in HERE.glob("settings-*.toml") for name in tomllib.loads(file.read_text())}
    assert named == set(settings.Settings.__struct_fields__)
