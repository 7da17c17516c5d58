"""While the user reads a run or a review, the whole suite runs with its best candidate, and the search goes on."""

import threading
import zlib

import pytest

from fake_model import FakeModel
from lsp.client import EXTENSION
from lsp.processes import processes_in
from projects import RIGHT, RIGHT_BODY, STUB, eventually, fenced, reply
from review import bags

# This test never calls the function, so only the whole suite sees what these replies leave behind.
TIDY = {"tests/test_tidy.py": "import os\n\ndef test_tidy():\n    assert 'PRICE' not in os.environ\n"}
LEAKS, ALSO_LEAKS = (reply(f"os.environ['PRICE'] = '{n}'", RIGHT_BODY, above="import os\n") for n in (1, 2))


def counting_in(tally):
    """With no sandbox, an unrelated test can count its own runs outside the project."""
    counts = f"def test_unrelated():\n    with open({str(tally)!r}, 'a') as file:\n        file.write('.')\n"
    return {"tests/test_unrelated.py": counts}


@pytest.mark.slow
def test_an_accept_uses_that_run_unless_the_tree_has_changed(make, edit, tmp_path):
    project = make(counting_in(tally := tmp_path / "tally"))
    buffer = edit(project, options={"sandbox": "none"})
    buffer.choose("Generate and verify")
    buffer.client.logged("Confirmed ahead")

    def runs_in_an_accept():
        before = len(tally.read_text())
        buffer.click("Accept c1")
        buffer.click("Cancel the commit")
        buffer.type(STUB)
        return len(tally.read_text()) - before

    assert runs_in_an_accept() == 0
    project.commit({"tests/test_new.py": "def test_new(): pass\n"})
    assert runs_in_an_accept() > 0


@pytest.mark.slow
def test_an_edit_after_that_run_is_judged_anew(make, edit):
    project = make()
    head, buffer = project.head, edit(project, LEAKS)
    buffer.choose("Generate and verify")
    buffer.client.logged("Confirmed ahead")
    project.commit(TIDY)
    buffer.click("Accept c1")
    assert "generate again" in buffer.client.told("does not pass the project's whole suite")
    assert (buffer.titles()[0], buffer.text, project.git("rev-parse", "HEAD^").strip()) == ("0/1 pass", STUB, head)


@pytest.mark.slow
def test_it_overrules_a_verdict_and_retry_puts_the_others_to_that_test(make, edit):
    project = make(TIDY)
    before, buffer = project.state(), edit(project, LEAKS, ALSO_LEAKS, RIGHT, capabilities=EXTENSION)
    buffer.client.answers["window/showMessageRequest"] = lambda asked: asked["actions"][0]
    buffer.choose("Generate and verify")
    message = buffer.client.told("whole suite", by="window/showMessageRequest")
    assert "test_tidy" in message and "audition retry" not in message
    buffer.lens("Accept c3")
    eventually(lambda: buffer.titles()[0] == "1/3 pass" and not any("Retry" in title for title in buffer.titles()))
    assert project.state() == before


@pytest.mark.slow
def test_the_search_goes_on_while_the_user_reads(make, edit):
    project = make()
    project.env["AUDITION_COMPARE_SECONDS"] = "20"
    has_been_shown = threading.Event()

    def answer(request):
        if "behave differently" not in request["messages"][-1]["content"]:
            return next(replies)
        has_been_shown.wait(60)
        return fenced("discount(8317, 47)")

    hidden = reply(
        "import zlib",
        f"if zlib.crc32(repr((price, percent)).encode()) == {zlib.crc32(b'(8317, 47)')}:",
        "    return -1",
        RIGHT_BODY,
    )
    replies = iter([RIGHT, hidden])
    buffer = edit(project, RIGHT, hidden, model=FakeModel(answer))
    buffer.choose("Generate and verify")
    buffer.lens("still comparing")
    assert "2 alike, partly compared" in buffer.titles()  # no input has reached the hidden branch
    has_been_shown.set()
    buffer.lens("Decide discount(")
    assert project.audition("show")["disagreements"]


@pytest.mark.slow
def test_a_reviews_search_goes_on_with_no_model_and_what_it_finds_is_kept(make, edit):
    project, model = make(bags.FILES), FakeModel([RIGHT])
    project.env["AUDITION_COMPARE_SECONDS"] = "1"
    project.write({"bag.py": bags.FAITHFUL})
    buffer = edit(project, model=model, file="bag.py", capabilities=EXTENSION)

    def page():
        return buffer.client.request("audition/page", uri=buffer.uri, function=None, review=True)["html"]

    def inputs():
        return bags.functions(project.audition("show"))["tidy"]["inputs"]

    buffer.choose("Review changes")
    buffer.client.logged("No difference found")
    assert "Still comparing" in page()
    at_first = inputs()
    eventually(lambda: "Still comparing" not in page())
    assert inputs() > at_first and f"{inputs():,}" in page() and not model.requests


@pytest.mark.slow
def test_the_commit_of_a_clear_review_uses_the_suite_that_ran_while_it_was_read(make, edit, tmp_path):
    project = make(bags.FILES | counting_in(tally := tmp_path / "tally"))
    project.write({"bag.py": bags.FAITHFUL})
    buffer = edit(project, file="bag.py", options={"sandbox": "none"})
    buffer.choose("Review changes")
    buffer.client.logged("Confirmed ahead")
    before = tally.read_text()
    buffer.choose("Commit the reviewed changes")
    buffer.client.told("Committed the changes")
    assert tally.read_text() == before


@pytest.mark.slow
def test_a_search_that_gives_way_leaves_its_warm_processes_to_the_request(make, edit):
    project = make(bags.FILES)
    project.env["AUDITION_COMPARE_SECONDS"] = "1"
    project.write({"bag.py": bags.KEEPS_REPEATS.replace("min(n, LIMIT)", "min(LIMIT, n)")})
    buffer = edit(project, file="bag.py")
    log = buffer.client.heard["window/logMessage"]
    buffer.choose("Review changes")
    buffer.client.logged("to decide")
    warm = processes_in(project)
    buffer.choose("Review changes")
    eventually(lambda: sum("to decide" in entry["message"] for entry in log) == 2)
    assert warm & processes_in(project)
