"""A record names exact source, follows it through git, and never vouches for other code."""

import hashlib
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jsonschema
import pytest
from google.protobuf import json_format
from in_toto_attestation.v1 import statement_pb2
from in_toto_attestation.v1.statement import Statement

from projects import ALSO_RIGHT, RIGHT, SOLVED, TARGET, TESTS, WRONG, Checkout, Project

SCHEMA = json.loads((Path(__file__).parents[2] / "docs/record.schema.json").read_text())


@pytest.fixture(scope="session")
def original(tmp_path_factory, bare_pytest):
    project = Project(tmp_path_factory.mktemp("accepted"), {"tests/data.txt": "1"}, bare_pytest)
    project.commit({"tests/conftest.py": "open('tests/data.txt').close()\n"})
    project.run(WRONG)
    project.run(WRONG, "No.", RIGHT, flags=["--instruction", f"See {project.root}/x and https://me:hunter2@host/"])
    assert project.audition("accept").code == 0
    return project


@pytest.fixture
def accepted(original, tmp_path):
    shutil.copytree(original.root, tmp_path / "copy", symlinks=True)
    return Checkout(tmp_path / "copy", tmp_path / "home")


def note(project):
    return project.git("notes", "--ref=audition", "show", "HEAD").strip()


def verify(project, *words):
    answer = project.audition("verify", *words)
    return answer.code, *(commit["status"] for commit in answer["commits"])


def states(project):
    return [function["state"] for function in project.audition("status")["functions"]]


def forge(project, change):
    """Replace HEAD's record with a changed one, and point its trailer at that."""
    old = note(project)
    change((record := json.loads(old))["predicate"])
    digests = (hashlib.sha256(line.encode()).hexdigest() for line in (old, json.dumps(record)))
    project.git("commit", "--quiet", "--amend", "-m", project.git("log", "-1", "--format=%B").replace(*digests))
    project.git("notes", "--ref=audition", "add", "--force", "-m", json.dumps(record))


def test_it_is_an_in_toto_statement_with_every_attempt_and_nothing_private(original):
    line = note(original)
    record = json.loads(line)
    Statement.copy_from_pb(json_format.Parse(line, statement_pb2.Statement())).validate()
    jsonschema.validate(record, SCHEMA)
    predicate = record["predicate"]
    assert record["subject"][0]["digest"] == {"gitTree": original.git("rev-parse", "HEAD^{tree}").strip()}
    assert predicate["functions"][0]["sha256"] == hashlib.sha256(SOLVED.encode()).hexdigest()
    assert [c["rejected_by"] for c in predicate["candidates"]] == [
        "tests/test_prices.py::test_never_negative",
        "reply",
        None,
    ]
    assert [[c["verdict"] for c in run["candidates"]] for run in predicate["earlier_runs"]] == [["failed"]]
    assert predicate["person"][0] == {"did": "changed the instruction", "what": "See ./x and https://me:***@host/"}
    assert set(predicate["checks"]["loaded"]) == {
        "prices.py",
        "pytest.ini",
        "tests/conftest.py",
        "tests/data.txt",
        "tests/test_prices.py",
    }
    assert str(original.root.parent) not in line


def test_it_can_be_read_by_a_person(accepted):
    assert "failed at tests/test_prices.py::test_never_negative" in accepted.audition("record", as_json=False).stdout
    summary = accepted.audition("verify", "HEAD~2..HEAD", "--markdown", as_json=False).stdout
    assert (
        "| `prices.py::discount` | 3/3 tests | 1 passed, 1 failed, 1 invalid, after 1 earlier run | **verified**"
        in summary
    )


@pytest.mark.slow
def test_commits_and_ranges(accepted):
    assert verify(accepted) == verify(accepted, "--rerun", "--strict") == (0, "verified")
    assert verify(accepted, "HEAD^") == (1, "none")
    assert verify(accepted, "HEAD~2..HEAD") == (0, "verified", "none")
    assert "no commit or range" in accepted.audition("verify", "nowhere").refusal


def test_an_amend_is_followed_but_never_vouched_for(accepted):
    accepted.git("config", "notes.rewriteRef", "refs/notes/*")
    accepted.write({"tests/test_prices.py": TESTS.replace("== 40", "== 41")})
    accepted.git("commit", "--quiet", "--all", "--amend", "--no-edit")
    assert [verify(accepted, *flags) for flags in ([], ["--strict"], ["--rerun"])] == [
        (0, "rebased"),
        (1, "rebased"),
        (1, "failed"),
    ]
    accepted.write({"prices.py": SOLVED.replace("max", "min")})
    accepted.git("commit", "--quiet", "--all", "--amend", "--no-edit")
    assert verify(accepted) == (1, "changed")


def test_a_squash_keeps_its_evidence_after_the_original_is_gone(accepted):
    accepted.git("checkout", "--quiet", "-b", "trunk", "HEAD^")
    assert states(accepted) == []  # the record belongs to another branch
    accepted.commit({"a.txt": "a"})
    accepted.git("merge", "--squash", "main")
    accepted.git("commit", "--quiet", "--no-edit")
    accepted.git("branch", "-D", "main")
    accepted.git("reflog", "expire", "--expire=now", "--all")
    accepted.git("gc", "--quiet", "--prune=now")
    assert (verify(accepted), states(accepted)) == ((0, "rebased"), ["current"])


def test_an_edited_or_malformed_record_counts_for_nothing(accepted):
    line = note(accepted)
    accepted.git(
        "notes", "--ref=audition", "add", "--force", "-m", f"junk\n{'[' * 5000}\n{line.replace('failed', 'passed')}"
    )
    assert verify(accepted) == (1, "missing")
    accepted.git("notes", "--ref=audition", "add", "--force", "-m", line)
    forge(accepted, lambda predicate: predicate["checks"].update(tests={}))
    assert verify(accepted) == (1, "failed")
    forge(accepted, lambda predicate: predicate["checks"].update(loaded={"../outside": "0" * 64}))
    assert verify(accepted) == (1, "missing")


def test_a_record_chooses_nothing_that_a_rerun_executes(accepted):
    mark = accepted.home / "ran"

    def poison(predicate):
        predicate["checks"]["environment"].update(command=["touch", str(mark)], checks=[f"touch {mark}"])
        predicate["checks"]["examples"] = [f"open({str(mark)!r}, 'w') and discount(1, 1)", "discount(8, 50) == 5"]

    forge(accepted, poison)
    accepted.env["AUDITION_SANDBOX"] = "none"
    assert "discount(8, 50) gave 4" in accepted.audition("verify", "--rerun", as_json=False).stdout
    assert not mark.exists()


@pytest.mark.slow
def test_evidence_goes_stale_and_is_renewed(accepted):
    accepted.commit({"README": "unrelated"})
    assert (states(accepted), accepted.audition("status", "--check").code) == (["current"], 0)
    accepted.commit({"tests/data.txt": "2"})
    assert (states(accepted), accepted.audition("status", "--check").code) == (["stale"], 1)
    accepted.commit({"prices.py": SOLVED.replace("max(0,", "max(0.0,")})
    assert states(accepted) == ["edited"]
    head = accepted.head
    assert (accepted.audition("recheck", TARGET).code, accepted.head, states(accepted)) == (0, head, ["current"])
    skips = SOLVED.replace("    return", "    if percent > 100:\n        __import__('pytest').skip()\n    return")
    accepted.write({"prices.py": skips})
    assert (accepted.audition("recheck", TARGET).code, states(accepted)) == (1, ["failing"])
    assert len(note(accepted).splitlines()) == 2


def test_people_who_sync_at_once_lose_no_record(accepted, tmp_path):
    accepted.git("clone", "--quiet", "--bare", ".", str(tmp_path / "hub"))
    accepted.git("remote", "add", "origin", str(tmp_path / "hub"))
    people = [Checkout(tmp_path / name, tmp_path / f"{name}-home") for name in ("a", "b", "c")]
    for person in people:
        accepted.git("clone", "--quiet", str(tmp_path / "hub"), str(person.root))
        person.git("notes", "--ref=audition", "add", "-m", f"line from {person.root.name}")
    assert verify(people[0]) == (1, "missing")
    with ThreadPoolExecutor() as pool:
        assert [answer.code for answer in pool.map(lambda person: person.audition("sync"), [accepted, *people])] == [
            0
        ] * 4
    assert people[0].audition("sync").code == 0
    people[0].git("notes", "--ref=audition", "remove")  # a deletion does not spread, even on top of the remote's tip
    assert people[0].audition("sync").code == people[1].audition("sync", "--no-push").code == 0
    assert len(note(people[1]).splitlines()) == 4
    assert verify(people[1]) == (0, "verified")


@pytest.mark.slow
def test_two_accepts_of_one_function_in_a_squash(accepted):
    assert accepted.accept(ALSO_RIGHT).code == 0
    messages = accepted.git("log", "-2", "--format=%B")
    accepted.git("reset", "--soft", "HEAD~2")
    accepted.git("commit", "--quiet", "-m", messages)
    assert verify(accepted) == (0, "verified")
