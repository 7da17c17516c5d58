"""A review on save never leaves the user believing that all is well when it is not, or when it could not tell."""

import pytest

from lsp.client import EXTENSION
from projects import eventually
from review import bags

pytestmark = pytest.mark.slow


@pytest.fixture
def saving(make, edit):
    def saving(text, files=None, uncommitted=None):
        project = make(bags.FILES | (files or {}))
        project.write(uncommitted or {})
        options = {"review_on_save": True, "compare_seconds": 0}
        buffer = edit(project, file="bag.py", options=options, capabilities=EXTENSION)
        buffer.type(text)
        buffer.save()
        return project, buffer

    return saving


def warnings(client, path):
    published = [params for params in client.heard["textDocument/publishDiagnostics"] if params["uri"] == path.as_uri()]
    return [found["message"] for found in published[-1]["diagnostics"] if found["severity"] == 2] if published else []


def test_a_review_that_fails_says_so_once_and_stays_a_warning_until_one_succeeds(saving):
    project, buffer = saving(bags.FAITHFUL, {"pyproject.toml": "[tool.audition]\nsamples = 'many'\n"})
    client = buffer.client
    said = client.told("Could not review")
    assert "samples" in said and eventually(lambda: warnings(client, buffer.path)) == [said]

    buffer.type(bags.KEEPS_REPEATS)
    eventually(lambda: not warnings(client, buffer.path))
    buffer.save()
    eventually(lambda: warnings(client, buffer.path))
    assert len(client.heard["window/showMessage"]) == 1

    project.git("rm", "--quiet", "pyproject.toml")
    project.git("commit", "--quiet", "--message", "Remove the settings")
    buffer.type(bags.FAITHFUL)
    buffer.save()
    buffer.action("Commit the reviewed changes")
    eventually(lambda: not warnings(client, buffer.path))


def test_a_test_that_fails_is_a_warning_though_no_function_changed(saving):
    project, buffer = saving(bags.BAG, uncommitted={bags.TEST_FILE: bags.TESTS.replace("cap(3) == 3", "cap(3) == 4")})
    (warning,) = eventually(lambda: warnings(buffer.client, project.root / bags.TEST_FILE))
    assert "test_cap" in warning


def test_what_could_not_be_checked_is_a_warning_and_nothing_offers_to_commit_it(saving):
    changed = bags.FAITHFUL.replace("{n} items", "{n} things")
    project, buffer = saving(changed, {"tests/test_label.py": "import not_installed\n"})
    head, client = project.head, buffer.client
    (warning,) = eventually(lambda: warnings(client, buffer.path))
    assert warning.startswith("Could not check label") and "not_installed" in warning
    assert buffer.titles().count("⚠ The review is incomplete") == 2  # above the function that is the same, too

    (row,) = client.request("audition/runs", unused=None)
    assert (row["description"], row["look"], row["role"]) == ("Could not check this change.", "question", "review")
    panel = client.request("audition/page", uri=buffer.uri, function=None, review=True)
    offered = [*buffer.lenses(), *buffer.actions(), *panel["commands"]]
    assert "audition.acceptReview" not in [command["command"] for command in offered]

    client.execute("audition.acceptReview", row["argument"])
    assert "Could not check label" in client.told("Commit the changes anyway?", by="window/showMessageRequest")
    client.logged("Nothing was committed")
    assert project.head == head


def test_the_save_that_an_answer_makes_starts_no_second_review(saving):
    project, buffer = saving(bags.KEEPS_REPEATS)
    client, tests = buffer.client, buffer.client.open(project.root / bags.TEST_FILE)
    client.answers["audition/save"] = lambda _: tests.save()
    buffer.click("The new one is meant")
    client.logged("Added a test")
    buffer.choose("Commit the reviewed changes", message="Keep repeats")
    client.told("Committed the changes")
    titles = [report["value"].get("title") for report in client.heard["$/progress"]]
    assert titles.count("Reviewing") == 2  # the first save's, and the answer's own
