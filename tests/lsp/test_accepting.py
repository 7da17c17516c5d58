"""Accept goes through the buffer, and the commit follows the save."""

import pytest

from projects import RIGHT_BODY, SOLVED, STUB, TESTS, WEAK_TESTS, eventually

NOTE = "# a thought that is not for the commit\x0c\U0001f600\n"


def generated(edit, project, **options):
    buffer = edit(project, **options)
    buffer.choose("Generate and verify")
    buffer.lens("Accept c1")
    return buffer


def test_from_an_unsaved_buffer_to_a_commit_and_a_record_that_ages(make, edit):
    project = make({"prices.py": STUB.replace("\n", "\r\n")})
    before, solved = project.state(), SOLVED.replace("\n", "\r\n")
    buffer = generated(edit, project, text=(NOTE + STUB).replace("\n", "\r\n"))
    buffer.choose("Accept c1")
    buffer.lens("Save to commit")
    assert buffer.text == NOTE.replace("\n", "\r\n") + solved
    assert project.state() == before

    buffer.save()
    buffer.client.told("Committed c1")
    assert project.git("show", "HEAD:prices.py") == solved
    assert project.read("prices.py") == buffer.text

    buffer.type(solved)
    buffer.save()
    buffer.lens(f"✓ 3/3 tests · {project.head[:7]}")
    project.write({"tests/test_prices.py": WEAK_TESTS})
    buffer.client.notify("workspace/didChangeWatchedFiles", changes=[])
    buffer.lens("tests changed")
    buffer.type(SOLVED.replace("max(0,", "max(0.0,"))
    assert buffer.titles() == ["edited since checked", "Recheck"]
    buffer.choose("Recheck")
    buffer.lens("✓ 2/2 tests")


@pytest.mark.slow
def test_apply_only_undo_and_an_edit_before_the_save_commit_nothing(make, edit):
    project = make()
    head, buffer = project.head, generated(edit, project)
    buffer.choose("Apply only")
    eventually(lambda: buffer.text == SOLVED and not buffer.titles())
    buffer.save()

    buffer.type(STUB)
    buffer.save()
    buffer.choose("Accept c1")
    buffer.lens("Save to commit")
    buffer.type(mine := SOLVED.replace(RIGHT_BODY, "return 'precious'"))
    buffer.save()
    buffer.client.told("saved but not committed")
    assert (project.head, project.read("prices.py")) == (head, mine)


def test_typing_that_crosses_the_edit_is_kept(make, edit):
    project = make()
    before, buffer = project.state(), generated(edit, project)

    def type_first(asked):
        buffer.type(NOTE + STUB)
        return buffer.client.apply(asked)

    buffer.client.answers["workspace/applyEdit"] = type_first
    accept = buffer.action("Accept c1")
    buffer.choose("Accept c1")
    buffer.client.told("did not apply")
    assert (buffer.text, buffer.lens("1/1 pass")["line"]) == (NOTE + STUB, 1)

    buffer.type(mine := STUB.replace("raise NotImplementedError", "return 'precious'"))
    buffer.client.execute(accept["command"], *accept["arguments"])
    buffer.client.told("out of date")
    assert (buffer.text, project.state()) == (mine, before)


@pytest.mark.slow
def test_new_tests_go_in_too_and_a_formatter_on_save_is_checked_again(make, edit):
    project = make({"tests/test_prices.py": TESTS.partition("\n\ndef test_nothing_off")[0]})
    project.write({"tests/test_prices.py": TESTS})
    buffer = generated(edit, project)
    buffer.choose("Accept with its 2 new tests")
    buffer.lens("Save to commit")
    buffer.type(buffer.text.replace("max(0, ", "max(0,  "))
    buffer.save()
    buffer.client.told("Committed c1")
    assert project.git("status", "--porcelain") == ""
    assert project.audition("verify").code == 0
