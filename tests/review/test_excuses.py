"""Ways in which a real difference could go without a decision."""

import pytest
from msgspec.structs import replace

from audition.model.review import Behaviour
from audition.model.run import State
from audition.storage.store import Store
from review.bags import BAG, KEEPS_REPEATS, SHOWS_REPEATS, TEST_FILE, TESTS, behaviours, branch, functions, review

slow = pytest.mark.slow


def test_a_function_whose_docstring_follows_a_changed_constant_is_compared(bag):
    project = bag()
    project.write(
        {"bag.py": BAG.replace("10", "20").replace("    return min", '    """At most 20."""\n    return min')}
    )
    answer = review(project)
    assert (answer.code, behaviours(answer)) == (1, {"cap": "differs"})


@slow
def test_the_reader_of_a_constant_is_found_however_many_files_have_its_name(bag):
    files = {f"a{number}.py": "# LIMIT\n" for number in range(200)}
    project = bag(files | {"z.py": "from bag import LIMIT\n\n\ndef room():\n    return LIMIT\n"})
    project.write({"bag.py": BAG.replace("10", "20")})
    assert "room" in behaviours(review(project))


@slow
def test_a_new_name_does_not_excuse_the_reader_of_a_constant(bag):
    project = bag()
    test = "\n\ndef test_fresh():\n    assert fresh() == cap(1)\n"
    project.write({"bag.py": BAG.replace("10", "20") + "\n\ndef fresh():\n    return 1\n", TEST_FILE: TESTS + test})
    answer = review(project)
    assert (answer.code, functions(answer)["cap"]["shown_by"]) == (1, [])


@slow
def test_a_type_error_that_a_changed_constant_ends_can_be_shown_as_meant(bag):
    project = bag({"bag.py": BAG.replace("10", "None")})
    project.write({"bag.py": BAG})
    answer = review(project)
    assert (answer.code, functions(answer)["cap"]["shown_by"]) == (0, [f"{TEST_FILE}::test_cap"])


@slow
@pytest.mark.parametrize("is_removed", [False, True])
def test_after_an_answer_only_a_test_that_is_still_there_excuses(bag, is_removed):
    project = bag()
    project.write({"bag.py": KEEPS_REPEATS.replace("n, LIMIT", "n, 20"), TEST_FILE: TESTS + SHOWS_REPEATS})
    assert functions(review(project))["tidy"]["shown_by"]
    project.write({TEST_FILE: TESTS} if is_removed else {})
    answered = project.audition("answer", "candidate")
    assert (answered.code, bool(functions(answered)["tidy"]["shown_by"])) == (is_removed, not is_removed)


@slow
@pytest.mark.parametrize("word", ["after", "any"])
def test_an_answer_to_a_cancelled_review_compares_the_rest(bag, monkeypatch, word):
    project = bag()
    project.write({"bag.py": KEEPS_REPEATS.replace("n, LIMIT", "n, 20")})
    review(project)
    for name in ("XDG_CACHE_HOME", "XDG_DATA_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(project.home))
    store = Store(project.root)
    (candidate,) = (run := store.load(None)).candidates
    tidy, cap = candidate.review.functions
    functions, differences = (tidy, replace(cap, behaviour=Behaviour.NOT_MEASURED)), candidate.review.differences[:1]
    found = replace(candidate.review, functions=functions, differences=differences)
    store.save(replace(run, state=State.CANCELLED, candidates=(replace(candidate, review=found),)))

    answered = project.audition("answer", word)
    assert (answered.code, behaviours(answered)["cap"]) == (1, "differs")


@slow
def test_attempts_that_change_no_function_can_be_answered(bag):
    project = bag({"word.txt": "old"})
    for word in ("one", "two"):
        test = f"def test_word():\n    assert open('word.txt').read() == '{word}'\n"
        branch(project, word, {"word.txt": word, "tests/test_word.py": test})
    assert review(project, "one", "two")["disagreements"]
    assert "cannot write that outcome" in project.audition("answer", "A").refusal
    assert project.audition("answer", "any")["disagreements"] == []
