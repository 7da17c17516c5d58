"""The parts of a page that need no run, and each way of writing one out."""

import re

import pytest

from audition.model.agreement import Cause, Difference, Kind
from audition.model.checks import CaseResult, Ending, Outcome, Verdict
from audition.model.code import FileEdit, Target
from audition.model.review import Baseline, Review, ReviewRequest
from audition.model.run import Candidate, Origin, Request, Run, State
from audition.present import reviews
from audition.present.contrast import contrasted
from audition.present.formats import markdown
from audition.present.formats.html import html
from audition.present.page import Comparison, Page, Place, Row, Section, Side, Step, Verb
from audition.present.pages import page_of

URL = "<URL() with scheme='ftp', _netloc_sep='//', username='user', host='debian.org', port={}, path='/debian/README'>"
HOSTILE = "[a](command:b) <img src=x onerror=y> ![c](d) `e` | **f** \x1b[2J www.example.invalid\n# g\n```"


def test_long_results_that_look_alike_are_cut_around_where_they_differ():
    one, other, error = contrasted([URL.format(2121), URL.format(None), "raises ValueError"])
    assert (one.differing, other.differing, one.text) == ("2121", "None", URL.format(2121))
    assert "port=2121" in one.brief(24) and "port=None" in other.brief(24) and len(one.brief(24)) == 24
    assert error.brief(24) == "raises ValueError"


def hostile_page():
    sides = tuple(Side("A", own, ("c1",), choose=Step(Verb.ANSWER, HOSTILE)) for own in contrasted([HOSTILE, "1"]))
    rows = (Row(HOSTILE, place=Place(HOSTILE, 1)),)
    sections = Section("List", rows), Section("Table", (Row(HOSTILE, label="failed"),))
    comparisons = (Comparison(HOSTILE, HOSTILE, sides, remark=HOSTILE, cause=HOSTILE),) * 2
    return Page(HOSTILE, HOSTILE, HOSTILE, "plain", HOSTILE, (), rows, comparisons, sections, (HOSTILE,), (HOSTILE,))


@pytest.mark.parametrize("write", [markdown.hover, markdown.document])
def test_text_stays_text_in_markdown(write):
    text = re.sub(r"(?ms)^(`{3,})\w*\n.*?^\1$", "", write(hostile_page()))
    prose = re.sub(r"\\.|(`+)(?!`).*?(?<!`)\1(?!`)", "", text)  # without escapes and code
    assert "onerror" in text and not re.search(r"[<\[`\x1b]|www|\*\*f\*|^# ", prose, re.M)


def test_text_stays_text_in_html():
    text, _ = html(hostile_page())
    assert "onerror" in text and "<img" not in text and "\x1b" not in text


def review_of(outcome, *differences):
    review, edit = Review("working tree", differences=differences), FileEdit("m.py", b"", b"x = 1")
    candidate, baseline = (
        Candidate("c1", Origin(), (edit,), outcome=outcome, review=review),
        Baseline(ReviewRequest(), "0", "0", "m.py"),
    )
    return Run("r-1", "", "", (), Request(), 1, None, state=State.DONE, candidates=(candidate,), baseline=baseline)


def test_a_review_counts_the_failing_cases_of_one_test_as_one_decision():
    tests = ("t.py::test_a[1]", "t.py::test_b", "t.py::test_a[2]", "t.py::test_a[3]")
    outcome = Outcome(Verdict.FAILED, results=tuple(CaseResult(test, Ending.FAILED, "boom") for test in tests))
    run = review_of(outcome)
    decisions = reviews.decisions(run, run.candidates[0])
    assert [item.title for item in decisions] == [
        "t.py::test_a[1] failed: boom (and 2 more of its cases)",
        "t.py::test_b failed: boom",
    ]


def test_only_open_differences_are_shown_in_full_and_only_with_the_answers_that_can_be_given():
    where = {"cause": Cause("m.py", 3, "x = 1", ""), "function": Target("m.py", "f")}
    gain = "f()\n<the number of queries>", "32 queries, the same one 11 times", "21 queries"
    page = page_of(
        review_of(
            Outcome(Verdict.PASSED),
            Difference("f(0)", "1", "does not end", "d1", Kind.CRASH, **where),
            Difference("f(1)", "1", "2", "d2", shown_by=("t.py::test_f",), **where),
            Difference(*gain, "d3", Kind.COST, is_minor=True, **where),
        )
    )
    (shown,) = page.comparisons
    assert (shown.id, shown.place, shown.cause, [step.answer for step in shown.answers]) == (
        "d1",
        ("m.py", 3),
        "x = 1",
        ["any"],
    )
    meant, minor = (section.rows[0].text for section in page.sections)
    assert "as test_f shows" in meant and minor.endswith("32 queries became 21, in `f()`")
