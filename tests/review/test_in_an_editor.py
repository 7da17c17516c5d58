"""A review through the language server."""

import contextlib

import pytest

from lsp.client import EXTENSION, Client
from projects import eventually
from review.bags import BAG, FAITHFUL, KEEPS_REPEATS, TEST_FILE, TESTS, branch

slow = pytest.mark.slow


@pytest.fixture
def edit():
    with contextlib.ExitStack() as stack:

        def edit(project, text=None, options=None, capabilities=None):
            client = Client(project.command("serve"), project.env, options, capabilities)
            stack.callback(print, client.heard["window/logMessage"])
            return stack.enter_context(client).open(project.root / "bag.py", text)

        yield edit


def warnings(client, uri):
    published = [own for own in client.heard["textDocument/publishDiagnostics"] if own["uri"] == uri]
    return [own["message"] for own in published[-1]["diagnostics"] if own["severity"] == 2] if published else []


@slow
def test_an_unsaved_difference_is_shown_and_answered(bag, edit):
    project = bag()
    buffer = edit(project, KEEPS_REPEATS)
    buffer.choose("Review changes")
    assert buffer.lens("Keep the old outcome")["line"] == 4
    assert buffer.titles()[:2] == ["differs, and no test shows it", "differs: tidy([2, 2]) gives [2, 2], not [2]"]
    assert "tidy([2, 2])" in buffer.hover("def tidy")
    assert "tidy([2, 2])" in eventually(lambda: warnings(buffer.client, buffer.uri))[0]

    buffer.click("The new one is meant")
    buffer.client.told("Added a test")
    assert buffer.titles()[0].startswith("differs, as test_")
    assert project.read(TEST_FILE).removeprefix(TESTS).endswith("== [2, 2]\n") and project.read("bag.py") == BAG
    eventually(lambda: not warnings(buffer.client, buffer.uri))


@slow
def test_each_difference_stands_at_its_cause_and_any_one_can_be_waived(bag, edit):
    def warned_lines():
        published = [
            each for each in buffer.client.heard["textDocument/publishDiagnostics"] if each["uri"] == buffer.uri
        ]
        found = published[-1]["diagnostics"] if published else []
        return [warning["range"]["start"]["line"] for warning in found if warning["severity"] == 2]

    project, text = bag(), KEEPS_REPEATS.replace("n, LIMIT", "n, 20")
    buffer = edit(project, text)
    buffer.choose("Review changes")
    buffer.lens("It does not matter")
    eventually(lambda: warned_lines() == [4, 8])
    buffer.client.execute("audition.answerReview", {"uri": buffer.uri, "answer": "any", "difference": "d2"})
    buffer.client.told("1 difference waived by you")
    eventually(lambda: warned_lines() == [4])
    buffer.type(f"# above\n{text}")
    eventually(lambda: warned_lines() == [5])
    buffer.type(text.replace("sorted(items)", "sorted(items or [])"))
    eventually(lambda: warned_lines() == [])
    assert project.read(TEST_FILE) == TESTS


@slow
def test_results_never_speak_for_text_that_was_not_reviewed(bag, edit):
    project = bag()
    buffer = edit(project, FAITHFUL)
    buffer.choose("Review changes")
    buffer.client.told("No difference found")
    same = buffer.titles()
    assert same == ["partly compared: no difference on the tests' 2 calls"]

    buffer.type(KEEPS_REPEATS)
    assert (buffer.titles(), buffer.hover("def tidy")) == (["Edited since its review: review again"], "")
    buffer.type(FAITHFUL.replace("10", "11"))
    assert buffer.titles() == [f"{same[0]} (before the latest edit)", "Review again"]
    buffer.type(FAITHFUL)
    assert buffer.titles() == same

    project.write({TEST_FILE: ""})
    change = {"uri": (project.root / TEST_FILE).as_uri(), "type": 2}
    buffer.client.notify("workspace/didChangeWatchedFiles", changes=[change])
    buffer.client.execute("audition.acceptReview", {"uri": buffer.uri})
    buffer.client.told("test_bag.py has been edited since")
    project.commit()
    buffer.client.notify("workspace/didChangeWatchedFiles", changes=[])
    eventually(lambda: not buffer.titles())


@slow
def test_a_save_reviews_if_asked_to_and_the_changes_can_be_committed(bag, edit):
    project = bag()
    buffer = edit(project, options={"review_on_save": True})
    buffer.type(KEEPS_REPEATS)
    buffer.save()
    buffer.lens("Keep the old outcome")
    buffer.type(FAITHFUL)
    buffer.save()
    buffer.choose("Commit the reviewed changes", message="Tidy up")
    buffer.client.told("Committed the changes")
    assert len(buffer.client.heard["window/showMessage"]) == 1
    assert project.git("show", "HEAD:bag.py") == FAITHFUL
    buffer.lens("✓ 2/2 tests")


@slow
def test_the_extension_lists_a_difference_in_a_closed_file(bag, edit):
    project = bag({"other.py": "def f():\n    return 1\n"})
    project.write({"bag.py": KEEPS_REPEATS})
    buffer = edit(project, capabilities=EXTENSION)
    client = buffer.client
    client.notify("textDocument/didClose", textDocument={"uri": buffer.uri})
    client.execute("audition.review", {"uri": project.root.as_uri()})
    client.logged("1 thing to decide")
    (row,) = client.request("audition/runs", unused=None)
    assert (row["children"][0]["label"], row["children"][0]["description"]) == (
        "d1 · tidy differs, and no test shows it",
        "tidy([2, 2])",
    )
    assert "[2<mark>, 2</mark>]" in client.request("audition/page", uri=buffer.uri, function=None, review=True)["html"]
    eventually(lambda: warnings(client, buffer.uri))
    client.execute("audition.closeReview", row["argument"])
    eventually(lambda: not warnings(client, buffer.uri))


@slow
def test_one_of_several_branches_is_chosen_by_an_answer_and_committed(bag, edit):
    project = bag()
    branch(project, "one", {"bag.py": FAITHFUL})
    branch(project, "two", {"bag.py": KEEPS_REPEATS})
    buffer = edit(project, capabilities=EXTENSION)
    client = buffer.client

    def press(title, place=0):
        page = client.request("audition/page", uri=buffer.uri, function=None, review=True)
        button = [own for own in page["commands"] if own["title"] == title][place]
        client.execute(button["command"], *button["arguments"])

    client.execute("audition.review", {"uri": buffer.uri, "sources": ["one", "two"]})
    client.logged("They behave differently: 1 question to decide")
    assert not buffer.titles() and not warnings(client, buffer.uri)  # the buffer holds neither branch
    assert buffer.action("Decide which is right") and buffer.action("Accept c2: two")
    press("Show diff", 1)
    eventually(lambda: any("+    return sorted(items)" in own.get("text", "") for own in client.heard["audition/show"]))

    press("It should give [2, 2]")
    client.logged("Added a test")
    buffer.choose("Accept c2: two", message="Keep repeats")
    eventually(lambda: buffer.text == KEEPS_REPEATS)
    buffer.save()
    client.told("Committed c2")
    assert project.git("show", "HEAD:bag.py") == KEEPS_REPEATS
