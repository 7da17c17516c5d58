"""Any of a review's differences can be answered, in any order, and none is asked again."""

import json

import pytest

from review.bags import BAG, KEEPS_REPEATS, TEST_FILE, TESTS, branch, review

slow = pytest.mark.slow
BOTH = KEEPS_REPEATS.replace("n, LIMIT", "n, 20")
TIDY, CAP = "bag.py:5", "bag.py:9"


def by_cause(answer, place=0):
    assert answer.code != 2, answer.text
    return {found["cause"]: found for found in answer["candidates"][place]["differs_from_current"]}


def still_open(answer):
    return {cause: found["id"] for cause, found in by_cause(answer).items() if found["open"]}


@pytest.fixture
def two(bag):
    """A project with two open differences, and its review."""
    project = bag()
    project.write({"bag.py": BOTH})
    return project, review(project)


def answer(project, shown, word, cause):
    return project.audition("answer", shown["run"], word, "--difference", by_cause(shown)[cause]["id"])


def test_a_waiver_writes_nothing_and_holds_until_its_cause_is_edited(two):
    project, shown = two
    before, waived = project.state(), answer(project, shown, "any", CAP)
    assert still_open(waived) == {TIDY: still_open(shown)[TIDY]} and by_cause(waived)[CAP]["waived"]
    assert project.state() == before and "Running the tests" not in waived.text

    project.write({"bag.py": "# moved down\n" + BAG.replace("n, LIMIT", "n, 20")})
    later = project.audition("review", as_json=False)
    assert later.code == 0 and "Nothing to decide (1 difference waived by you)" in later.stdout
    project.write({"bag.py": BAG.replace("n, LIMIT", "n, 30")})
    assert list(still_open(review(project))) == [CAP]


@slow
@pytest.mark.parametrize("words", [("any", "any"), ("after", "any"), ("any", "after"), ("after", "after")])
def test_the_ids_of_one_run_are_answered_one_after_another(two, words):
    project, shown = two
    first, second = answer(project, shown, words[0], CAP), answer(project, shown, words[1], TIDY)
    assert (first.code, second.code, len(second["answers"]), review(project).code) == (1, 0, 2, 0)
    assert {cause: found["id"] for cause, found in by_cause(second).items()} == still_open(shown)


@slow
def test_keeping_one_old_outcome_leaves_the_other_difference_open(two):
    project, shown = two
    kept = answer(project, shown, "before", TIDY)
    assert kept.verdicts == ["failed"] and still_open(kept) == {CAP: still_open(shown)[CAP]}
    assert answer(project, kept, "before", CAP).code == 1
    project.write({"bag.py": BAG})
    assert review(project).code == 0 and project.read(TEST_FILE).count("def test_") == TESTS.count("def test_") + 2


@slow
def test_another_answer_takes_a_waiver_back(two):
    project, shown = two
    answer(project, shown, "any", CAP)
    assert [said["kind"] for said in answer(project, shown, "before", CAP)["answers"]] == ["group"]
    project.write({TEST_FILE: TESTS})
    assert set(still_open(review(project))) == {TIDY, CAP}


@slow
def test_a_waiver_never_clears_code_that_was_edited_since_the_review(bag):
    project = bag()
    project.write({"bag.py": KEEPS_REPEATS})
    shown = review(project)
    project.write({"bag.py": BOTH})
    waived = project.audition("answer", shown["run"], "any")
    assert (waived.code, still_open(waived)) == (1, {CAP: "d2"})


@slow
def test_an_agents_waiver_is_named_in_the_review_the_accept_and_the_record(bag):
    project = bag()
    project.write({"bag.py": KEEPS_REPEATS})
    shown = review(project)
    project.env["AI_AGENT"] = "robot"
    project.audition("answer", shown["run"], "any")
    del project.env["AI_AGENT"]
    project.git("add", "bag.py")
    assert (review(project, "--staged").code, review(project, "--strict").code) == (0, 1)
    assert "waived by the agent robot" in project.audition("review", as_json=False).stdout
    assert "Waived by the agent robot" in project.audition("accept", as_json=False).text
    record = project.audition("record")["records"][0]["predicate"]
    assert [(found["cause"], found["waived"]) for found in record["differences"]] == [(TIDY, True)]
    assert [(done["agent"], done["what"]) for done in record["agents"]] == [("robot", "tidy([2, 2])")]


@slow
def test_a_repository_cannot_bring_a_waiver_even_if_it_holds_the_data_folder(bag):
    project = bag()
    project.write({"bag.py": KEEPS_REPEATS})
    project.audition("answer", review(project)["run"], "any")
    (kept,) = (project.home / ".local/share/audition/waivers").iterdir()
    assert json.loads(kept.read_text())["waivers"]
    project.write({f"data/audition/waivers/{kept.name}": kept.read_text()})
    project.env["XDG_DATA_HOME"] = str(project.root / "data")
    assert (shown := review(project)).code == 1
    assert "XDG_DATA_HOME" in project.audition("answer", shown["run"], "any").refusal


def test_an_unknown_id_is_refused_with_those_that_there_are(two):
    project, shown = two
    assert "It has d1, d2" in project.audition("answer", shown["run"], "any", "--difference", "d7").refusal


@slow
def test_among_attempts_an_id_names_its_candidate(bag):
    project = bag()
    branch(project, "one", {"bag.py": KEEPS_REPEATS})
    branch(project, "two", {"bag.py": BAG.replace("n, LIMIT", "n, 20")})
    run = review(project, "one", "two")["run"]
    assert "c1:d1 or c2:d1" in project.audition("answer", run, "any", "--difference", "d1").refusal
    waived = project.audition("answer", run, "any", "--difference", "c2:d1")
    assert [candidate["clear"] for candidate in waived["candidates"]] == [False, True]


@slow
def test_annotations_and_markdown_stand_at_each_cause(two):
    project, _ = two
    assert "::error file=bag.py,line=9," in project.audition("review", "--github", as_json=False).stdout
    assert "Caused by `return min(n, 20)`" in project.audition("review", "--markdown", as_json=False).stdout
