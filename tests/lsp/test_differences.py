"""Candidates that pass and differ: from the question to the commit."""

import pytest

from lsp.client import EXTENSION
from projects import LOOSE_TESTS, NO_SURCHARGE, RIGHT, SOLVED, WRONG, eventually, reply

pytestmark = pytest.mark.slow

TESTS = "tests/test_prices.py"
UNRELATED = "\n\ndef test_unrelated():\n    assert False\n"
REWRITE = reply("return max(price - price * percent / 100, 0)")
FAILS = reply("return price"), reply("return price + 0"), reply("return 40")


def test_two_questions_in_any_editor_and_a_commit_of_their_tests_alone(make, edit):
    project = make({TESTS: LOOSE_TESTS, "prices.py": SOLVED})
    project.write({TESTS: LOOSE_TESTS + UNRELATED})
    buffer = edit(project, WRONG, NO_SURCHARGE, REWRITE, *FAILS)
    buffer.choose("Generate and verify")
    decide = buffer.lens("Decide discount(")
    assert decide["title"].endswith("(1 of 2)")
    hover = buffer.hover()
    order = ("2 questions to decide", "c3 is recommended", "```python", "q2 · `discount(", "passed", "c4, c5", "pass@3")
    assert sorted(order, key=hover.index) == list(order)
    assert hover.count("test_half") == 1  # two fail it, and it is said once

    buffer.client.execute(decide["command"], *decide["arguments"])
    page = buffer.client.shown()
    assert "```python\ndiscount(80, -10)\n```" in page.read_text() and not page.stat().st_mode & 0o222
    heads, _, outcomes = [line for line in page.read_text().splitlines() if line.startswith("|")][:3]
    assert "and the current function" in heads.split("|")[1] and outcomes.split()[1::2] == ["`88.0`", "`80.0`"]

    buffer.choose("Answer: it should give 88.0")
    buffer.lens("Decide discount(80, 150)")
    assert buffer.titles()[:2] == ["2/6 pass", "none agree"]
    buffer.choose("Answer: it should give 0")
    buffer.click("Accept with its 2 new tests")
    buffer.lens("Save to commit")
    buffer.save()
    assert "6 tests passed" in buffer.client.told("Committed c3")
    assert project.git("show", f"HEAD:{TESTS}").count("def test_discount_of_") == 2
    assert "unrelated" not in project.git("show", f"HEAD:{TESTS}") and UNRELATED in project.read(TESTS)


def test_an_answer_in_an_unsaved_file_is_never_left_out_of_the_commit(make, edit):
    project = make({TESTS: LOOSE_TESTS})
    head, buffer = project.head, edit(project, RIGHT, WRONG)
    tests = buffer.client.open(project.root / TESTS, f"# precious\n{LOOSE_TESTS}")
    buffer.choose("Generate and verify")
    buffer.choose("Answer: it should give 0")
    buffer.click("Accept with its 1 new test")
    buffer.client.told("has unsaved changes")
    assert project.head == head

    tests.save()
    buffer.click("Accept with its 1 new test")
    buffer.lens("Save to commit")
    buffer.save()
    buffer.client.told("Committed c1")
    committed = project.git("show", f"HEAD:{TESTS}")
    assert "def test_discount_of_" in committed and "precious" not in committed


def test_a_cancelled_answer_adds_nothing_and_a_mistyped_value_is_asked_for_again(make, edit):
    project = make({TESTS: LOOSE_TESTS})
    buffer = edit(project, RIGHT, WRONG, capabilities=EXTENSION)
    client, typed = buffer.client, iter(["free of charge", "ValueError"])
    buffer.choose("Generate and verify")
    buffer.press("It should give 0")
    buffer.choose("Cancel")
    buffer.lens("Decide discount(")
    assert project.read(TESTS) == LOOSE_TESTS and project.audition("show")["answers"] == []

    client.answers["audition/ask"] = lambda _: next(typed)
    buffer.press("None of these")
    buffer.lens("Refine c")
    assert [asked["value"] for asked in client.heard["audition/ask"]] == ["", "free of charge"]
    assert project.read(TESTS).count(
        "def test_discount_of_"
    ) == 1 and "with pytest.raises(ValueError):" in project.read(TESTS)


def test_a_diff_opens_at_its_first_change_under_a_note_on_both_sides(make, edit):
    project = make({TESTS: LOOSE_TESTS, "prices.py": SOLVED})
    buffer = edit(project, WRONG, capabilities=EXTENSION)
    buffer.choose("Generate and verify")
    buffer.lens("c1 differs from current")
    buffer.choose("Show diff of c1")
    (view,) = eventually(lambda: buffer.client.heard["audition/show"])
    end = view["line"] + view["height"]
    before, after = (view[side].splitlines() for side in ("before", "after"))
    assert before[view["line"] + 1 : end - 1] == ["#│ discount(80, 150)", "#│   gives 0"]
    assert after[end - 2 :: 2] == ["#│   gives -40.0", "    return price - price * percent / 100"]


def test_other_edits_in_the_file_leave_the_tick_until_they_change(make, edit):
    project = make({"prices.py": f"RATE = 1\n{SOLVED}"})
    buffer = edit(project, REWRITE, text=f"RATE = 2\n{SOLVED}")
    buffer.choose("Generate and verify")
    buffer.click("Accept c1")
    buffer.lens("Save to commit")
    buffer.save()
    assert buffer.lens("✓ 3/3 tests")["title"].endswith("without your other edits")
    assert "✓ 3/3 tests" in project.audition("status", as_json=False).stdout
    assert project.audition("status")["functions"][0]["state"] == "stale"  # no record is of those edits

    buffer.type(buffer.text.replace("RATE = 2", "RATE = 3"))
    buffer.save()
    buffer.lens("code changed since checked")


def test_a_mistake_that_the_tests_would_not_notice_is_at_its_line_with_its_test(make, edit):
    project = make({"shop.py": "", "tests/test_shop.py": "from shop import *\n"})
    test = "from shop import fee\n\n\ndef test_fee():\n    assert (fee(90), fee(10)) == (5, 0)\n"
    source = "def fee(amount):\n    if amount >= 50:\n        return 5\n    return 0\n"
    project.write({"shop.py": source, "tests/test_shop.py": test})
    project.env |= {"AUDITION_COMPARE_SECONDS": "20", "AUDITION_MUTANTS": "100"}
    buffer = edit(project, file="shop.py", options={"review_on_save": True})
    buffer.save()
    buffer.lens("new · tests miss 2 of 6 mistakes")
    published = buffer.client.heard["textDocument/publishDiagnostics"]
    (shown,) = eventually(lambda: next((each["diagnostics"] for each in published if each["diagnostics"]), None))
    assert shown["range"]["start"]["line"] == 1 and "fee(50)" in shown["message"]
    buffer.choose("Add a test: fee(50) gives 5", at="if amount")
    buffer.lens("new · tests notice 6 of 6 mistakes")
