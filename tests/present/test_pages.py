"""The parts of a page that need no run, and each way of writing one out."""

import re

import pytest

from audition.model.agreement import Disagreement
from audition.model.checks import CaseResult, Ending, Outcome, Verdict
from audition.model.code import Target
from audition.model.review import Behaviour, Review, ReviewedFunction
from audition.model.run import Candidate, Origin
from audition.present import reviews
from audition.present.contrast import contrasted
from audition.present.formats import markdown
from audition.present.formats.html import html
from audition.present.page import Comparison, Page, Place, Row, Section, Side, Step, Verb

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
    comparisons = (Comparison(HOSTILE, HOSTILE, sides, remark=HOSTILE),) * 2
    return Page(HOSTILE, HOSTILE, HOSTILE, "plain", HOSTILE, (), rows, comparisons, sections, (HOSTILE,), (HOSTILE,))


@pytest.mark.parametrize("write", [markdown.hover, markdown.document])
def test_text_stays_text_in_markdown(write):
    text = re.sub(r"(?ms)^(`{3,})\w*\n.*?^\1$", "", write(hostile_page()))
    prose = re.sub(r"\\.|(`+)(?!`).*?(?<!`)\1(?!`)", "", text)  # without escapes and code
    assert "onerror" in text and not re.search(r"[<\[`\x1b]|www|\*\*f\*|^# ", prose, re.M)


def test_text_stays_text_in_html():
    text, _ = html(hostile_page())
    assert "onerror" in text and "<img" not in text and "\x1b" not in text


def differing(name, call, current, candidate):
    difference = Disagreement(call, {"current": current, "candidate": candidate})
    return ReviewedFunction(Target("m.py", name), Behaviour.DIFFERS, 1, differences=(difference,))


def test_a_review_counts_the_failing_cases_of_one_test_as_one_decision():
    tests = ("t.py::test_a[1]", "t.py::test_b", "t.py::test_a[2]", "t.py::test_a[3]")
    outcome = Outcome(Verdict.FAILED, results=tuple(CaseResult(test, Ending.FAILED, "boom") for test in tests))
    decisions = reviews.decisions(Candidate("c1", Origin(), outcome=outcome, review=Review("working tree")))
    assert [item.title for item in decisions] == [
        "t.py::test_a[1] failed: boom (and 2 more of its cases)",
        "t.py::test_b failed: boom",
    ]


def test_a_review_says_one_difference_once_however_many_functions_show_it():
    functions = (
        differing("Option.__init__", "Option('a').is_flag", "None", "False"),
        differing("option", "option('b').is_flag", "None", "False"),
        differing("usage", "usage()", "'Usage: tool'", "'usage: tool'"),
        differing("help", "help(1)", "'Usage: tool'", "'usage: tool'"),
        differing("is_even", "is_even(0)", "None", "False"),  # alike by chance
        differing("is_odd", "is_odd(0)", "None", "False"),
    )
    decisions = reviews.decisions(Candidate("c1", Origin(), review=Review("working tree", functions)))
    assert [(own.function.target.name, *own.also_through) for own in decisions] == [
        ("Option.__init__", "option"),
        ("usage", "help"),
        ("is_even",),
        ("is_odd",),
    ]
