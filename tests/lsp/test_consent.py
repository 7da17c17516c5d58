"""Nothing is committed, refined or answered but what a command names, or the user then chooses."""

import pytest

from lsp.client import EXTENSION
from projects import ALSO_RIGHT, LOOSE_TESTS, RIGHT, SOLVED, STUB, WRONG, eventually
from review import bags

pytestmark = pytest.mark.slow

ASKED = "window/showMessageRequest"
TESTS = "tests/test_prices.py"


def pressing(words):
    """A user who presses the button that holds these words, and closes any question that has none."""
    return lambda asked: next((button for button in asked["actions"] if words in button["title"]), None)


def buttons(client):
    return [button["title"] for button in client.heard[ASKED][-1]["actions"]]


def send(buffer, command, **fields):
    buffer.client.heard["window/logMessage"].clear()
    buffer.client.execute(f"audition.{command}", {"uri": buffer.uri, **fields})


@pytest.fixture
def reviewed(make, edit):
    def reviewed(text, **options):
        project = make(bags.FILES)
        project.env["AUDITION_COMPARE_SECONDS"] = "0"
        project.write({"bag.py": text})
        buffer = edit(project, file="bag.py", **options)
        buffer.choose("Review changes")
        buffer.action("Close the review")
        return project, buffer

    return reviewed


def test_a_command_that_names_no_candidate_asks_and_acts_on_the_choice(make, edit):
    project = make()
    before, buffer = project.state(), edit(project, RIGHT, ALSO_RIGHT)
    client = buffer.client
    buffer.choose("Generate and verify")
    run = buffer.lens("Accept c1")["arguments"][0]["run"]
    for command, fields, first in (
        ("accept", {}, "Commit c1 (recommended): passed 3/3, changes prices.py"),
        ("accept", {"run": run, "commit": False}, "Apply c1 (recommended): passed 3/3, changes prices.py"),
        ("refine", {"instruction": "use no max"}, "Refine c1 (passed 3/3)"),
    ):
        send(buffer, command, function="discount", **fields)
        client.logged("Nothing was chosen")
        assert buttons(client)[0] == first and len(buttons(client)) == 2
    assert (buffer.text, project.state()) == (STUB, before)

    client.answers[ASKED] = pressing("Commit c2")
    send(buffer, "accept", line=0)
    buffer.lens("Save to commit")
    buffer.save()
    client.told("Committed c2")
    assert "reduced" in project.git("show", "HEAD:prices.py")


def test_a_candidate_or_an_answer_alone_is_enough_only_while_there_has_been_one_run(make, edit):
    project = make({TESTS: LOOSE_TESTS})
    buffer = edit(project, RIGHT, WRONG)
    client = buffer.client
    buffer.choose("Generate and verify")
    first = buffer.lens("Accept c1")["arguments"][0]["run"]
    send(buffer, "accept", function="discount", candidate="c1", commit=False)
    eventually(lambda: buffer.text == SOLVED and not buffer.titles())
    assert not client.heard[ASKED]

    buffer.type(STUB)
    buffer.choose("Generate and verify")
    eventually(lambda: buffer.lens("Accept c")["arguments"][0]["run"] != first)
    send(buffer, "accept", function="discount", candidate="c2")
    client.logged("Nothing was chosen")
    assert [title[:9] for title in buttons(client)] == ["Commit c2"]
    send(buffer, "answer", function="discount", answer="A")
    client.told("What should discount(", by=ASKED)
    send(buffer, "accept", function="discount", candidate="c2", run=first)
    client.told("shows others now")
    assert (buffer.text, project.read(TESTS)) == (STUB, LOOSE_TESTS)


def test_a_difference_that_nobody_asked_for_is_named_before_its_commit(make, edit):
    project = make({TESTS: LOOSE_TESTS, "prices.py": SOLVED})
    before, buffer = project.state(), edit(project, WRONG)
    client = buffer.client
    buffer.choose("Generate and verify")
    client.answers[ASKED] = pressing("Do not commit")
    buffer.click("Accept c1")
    client.logged("Nothing was committed")
    assert "discount(80, 150): -40.0, not 0" in client.told("Commit c1 anyway?", by=ASKED)
    assert (buffer.text, project.state()) == (SOLVED, before)

    client.answers[ASKED] = pressing("Commit anyway")
    buffer.click("Accept c1")
    buffer.lens("Save to commit")
    buffer.save()
    client.told("Committed c1")
    reports = [report["value"].get("message", "") for report in client.heard["$/progress"]]
    assert "Finding the relevant tests" in reports and "Save to commit" in reports


def test_a_review_is_shown_and_its_open_difference_named_before_its_commit(reviewed):
    project, buffer = reviewed(bags.KEEPS_REPEATS)
    before, client = project.state(), buffer.client
    send(buffer, "answerReview")
    client.told("What should tidy([2, 2]) give?", by=ASKED)
    assert buttons(client) == [
        "Keep the old outcome ([2])",
        "The new one is meant ([2, 2])",
        "Neither of these…",
        "It does not matter",
    ]

    client.answers[ASKED] = pressing("Commit the working tree (not clear): bag.py")
    send(buffer, "acceptReview")
    client.logged("Nothing was committed")
    assert "tidy([2, 2]) gives [2, 2], not [2]" in client.told("Commit the changes anyway?", by=ASKED)
    assert project.state() == before

    client.answers[ASKED] = pressing("Commit anyway")
    buffer.choose("Commit the reviewed changes, though something is undecided")
    assert "tidy differs" in client.told("Committed the changes")
    assert project.git("show", "HEAD:bag.py") == bags.KEEPS_REPEATS


def test_a_review_that_comes_while_the_user_types_a_message_is_not_the_one_committed(reviewed):
    project, buffer = reviewed(bags.FAITHFUL, capabilities=EXTENSION, options={"review_on_save": True})
    head, client = project.head, buffer.client
    (row,) = client.request("audition/runs", unused=None)
    assert row["role"] == "clearReview"

    answer = client.answer_later("audition/ask")
    client.execute("audition.acceptReview", row["argument"])
    eventually(lambda: client.heard["audition/ask"])
    buffer.type(bags.KEEPS_REPEATS)
    buffer.save()
    buffer.lens("Keep the old outcome")
    assert client.request("audition/runs", unused=None)[0]["role"] == "review"  # which has no tick
    answer("Tidy up")
    client.told("out of date")
    assert project.head == head


def test_the_untracked_files_that_a_commit_takes_and_leaves_are_named(make, edit):
    project = make(bags.FILES)
    needing = "from unique import unique\n" + bags.BAG.replace("set(items)", "unique(items)")
    project.write({"bag.py": needing, "unique.py": "unique = set\n", "dump.sql": "precious"})
    buffer = edit(project, file="bag.py", options={"compare_seconds": 0})
    client = buffer.client
    buffer.choose("Review changes")
    buffer.action("Close the review")
    client.answers[ASKED] = pressing("Commit the working tree: bag.py; if staged or needed, dump.sql, unique.py")
    send(buffer, "acceptReview")
    said = client.told("Committed the changes")
    assert "New in the commit: unique.py" in said and "left out of the commit: dump.sql" in said
    assert project.git("status", "--porcelain").strip() == "?? dump.sql"


def test_one_of_several_changes_must_be_chosen(make, edit):
    project = make(bags.FILES)
    bags.branch(project, "one", {"bag.py": bags.FAITHFUL})
    bags.branch(project, "two", {"bag.py": bags.BAG.replace("set(items)", "frozenset(items)")})
    buffer = edit(project, file="bag.py", options={"compare_seconds": 0})
    before, client = project.state(), buffer.client
    send(buffer, "review", sources=["one", "two"])
    run = buffer.action("Accept c2: two")["arguments"][0]["run"]
    send(buffer, "acceptReview", run=run)
    client.logged("Nothing was chosen")
    assert buttons(client) == ["Commit c1, one: bag.py", "Commit c2, two: bag.py"]
    assert (buffer.text, project.state()) == (bags.BAG, before)


def test_the_terminal_never_takes_a_review_on_save_for_the_latest_run(reviewed):
    project, buffer = reviewed(bags.FAITHFUL, options={"review_on_save": True})
    asked_for, head = project.audition("show")["run"], project.head
    buffer.type(bags.KEEPS_REPEATS)
    buffer.save()
    buffer.lens("Keep the old outcome")
    assert project.audition("show")["run"] == asked_for
    assert project.audition("accept").code == 2 and project.head == head
