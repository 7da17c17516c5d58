"""What is shown as current is true of the files, whoever changes them, and across a restart."""

import pytest

from lsp.client import EXTENSION
from projects import SOLVED, TESTS, eventually
from review import bags

pytestmark = pytest.mark.slow

SAME = "partly compared: no difference on the tests' 2 calls"
DIFFERS = "differs: tidy([2, 2]) gives [2, 2], not [2]"
OTHER_FILES = {"limits.json": "[1]\n", ".gitignore": "generated.py\n*.sqlite3\n"}


@pytest.fixture
def project(make):
    project = make(bags.FILES | OTHER_FILES)
    project.env["AUDITION_COMPARE_SECONDS"] = "0"
    project.write({"bag.py": bags.FAITHFUL, "generated.py": "VERSION = 1\n"})
    return project


def reviewed(edit, project, **options):
    buffer = edit(project, file="bag.py", **options)
    buffer.choose("Review changes")
    buffer.action("Close the review")
    return buffer


def restarted(edit, project, **options):
    """Once it has read what is kept: the editor is told to redraw after that."""
    buffer = edit(project, file="bag.py", capabilities=EXTENSION, **options)
    eventually(lambda: buffer.client.heard["audition/changed"])
    return buffer


def test_a_review_notices_a_data_file_a_new_file_and_a_commit_that_no_editor_reports(project, edit):
    buffer = reviewed(edit, project)
    for edited, undone in (({"limits.json": "[2]\n"}, OTHER_FILES), ({"notes.txt": "new"}, {"notes.txt": None})):
        project.write(edited)
        buffer.lens(f"{SAME} (before the latest edit)")
        assert "audition.acceptReview" not in [action["command"] for action in buffer.actions()]
        project.write(undone)
        eventually(lambda: buffer.titles() == [SAME])
    project.commit()
    eventually(lambda: not buffer.titles())


def test_a_commit_looks_at_the_files_first_and_ignored_code_counts_but_ignored_data_does_not(project, edit):
    buffer, head = reviewed(edit, project), project.head
    commit = buffer.action("Commit the reviewed changes")
    project.write({"generated.py": "VERSION = 2\n", "a.sqlite3": "rows"})
    buffer.client.execute(commit["command"], *commit["arguments"])
    buffer.client.told("generated.py has been edited since")
    assert project.head == head


def test_a_review_survives_a_restart_only_while_it_is_true_and_not_closed(project, edit):
    project.write({"bag.py": bags.KEEPS_REPEATS})
    reviewed(edit, project).client.request("shutdown")
    restored = edit(project, file="bag.py")
    restored.lens(DIFFERS)
    restored.type(bags.KEEPS_REPEATS + "# typed\n")
    assert f"{DIFFERS} (before the latest edit)" in restored.titles()

    assert not restarted(edit, project, text=bags.KEEPS_REPEATS + "# unsaved\n").titles()
    project.write({"limits.json": "[2]\n"})
    assert not restarted(edit, project).titles()
    project.write(OTHER_FILES)

    buffer = edit(project, file="bag.py")
    buffer.click("The new one is meant")
    buffer.client.told("Added a test")
    buffer.choose("Close the review")
    eventually(lambda: not buffer.titles())
    assert not restarted(edit, project).titles()


def test_the_terminals_review_of_branches_is_shown_until_one_of_them_moves(project, edit):
    project.write({"bag.py": bags.BAG})
    bags.branch(project, "one", {"bag.py": bags.FAITHFUL})
    bags.branch(project, "two", {"bag.py": bags.KEEPS_REPEATS})
    project.audition("review", "one", "two")
    buffer = edit(project, file="bag.py")
    accept = buffer.action("Accept c2: two")
    project.git("branch", "--force", "two", "one")
    buffer.client.execute(accept["command"], *accept["arguments"])
    buffer.client.told("bag.py has been edited since")


def test_a_mistyped_base_keeps_the_review_and_branches_do_not_stop_review_on_save(project, edit):
    buffer = reviewed(edit, project, options={"review_on_save": True})
    buffer.client.execute("audition.review", {"uri": buffer.uri, "base": "mian"})
    buffer.client.told("git knows no revision")
    assert buffer.titles() == [SAME]

    buffer.client.execute("audition.review", {"uri": buffer.uri, "sources": ["."]})
    eventually(lambda: not buffer.titles())
    buffer.type(bags.KEEPS_REPEATS)
    buffer.save()
    buffer.lens(DIFFERS)


def test_a_rechecks_tick_goes_when_a_data_file_that_its_tests_read_is_edited(make, edit):
    reads = "\ndef test_listed():\n    with open('half.txt') as file:\n        assert discount(80, 50) == int(file.read())\n"
    project = make({"prices.py": SOLVED, "half.txt": "40", "tests/test_prices.py": TESTS + reads})
    buffer = edit(project)
    buffer.client.execute("audition.recheck", {"uri": buffer.uri, "function": "discount"})
    buffer.lens("✓ 4/4 tests")
    project.write({"half.txt": "41"})
    buffer.lens("Recheck")
    assert not any("✓" in title for title in buffer.titles())
