"""The kind of a difference, and that a minor one hides no other."""

import pytest

from audition.behaviour.harm import Harm, harm_of
from audition.behaviour.partings import partings
from audition.guest.audition_guest.behaviour.messages import HANGS, MESSAGE, PRINTED
from audition.guest.audition_guest.behaviour.subjects import LOGGED, QUERIES, SECRET_ARGUMENT, SENT, TIME
from audition.guest.audition_guest.behaviour.views import Viewer
from audition.model.agreement import Kind

FILE = "!from pathlib import Path\nPath('a').read_text()"
LEAK = f"INFO signed in with {SECRET_ARGUMENT}password\u203a"


def error(name="ValueError", message="no good", on_purpose=True, **attributes):
    parts = {f"?{{}}.{key}": Viewer().of(value) for key, value in attributes.items()}
    return ["raises", name, {**parts, MESSAGE: message}, on_purpose, (name, "")]


def queries(count):
    return {QUERIES: ["cost", "queries", count, 1]}


def seconds(count):
    return {TIME: ["cost", "seconds", count]}


def logged(*lines):
    return {LOGGED: ["items", "list", list(lines)]}


def harms(old, new, has_base=True, steps=()):
    return [harm_of(parting, 0, 1) for parting in partings([[old], [new]], has_base, steps=steps)]


def minor(kind):
    return Harm(kind, is_minor=True)


@pytest.mark.parametrize(
    ("old", "new", "harm"),
    [
        ({"0": 1}, {"0": error("KeyError", on_purpose=False)}, Harm(Kind.CRASH)),
        ({"0": 1}, {"0": HANGS}, Harm(Kind.CRASH)),
        ({"0": 1}, {"0": error()}, Harm(Kind.RESULT)),
        ({"0": error()}, {"0": error("KeyError", on_purpose=False)}, Harm(Kind.RESULT)),
        ({"0": error()}, {"0": error(message="bad")}, minor(Kind.WORDING)),
        ({"0": error(body={"a": ["Too long"]})}, {"0": error(body={"a": ["Not short"]})}, minor(Kind.WORDING)),
        ({"0": error(code="long")}, {"0": error(code="short", message="bad")}, Harm(Kind.RESULT)),
        ({PRINTED: "a"}, {}, Harm(Kind.EFFECT)),
        (queries(1), queries(4), Harm(Kind.COST)),
        ({}, queries(3), Harm(Kind.COST)),
        (queries(1), queries(3), minor(Kind.COST)),
        (queries(21), queries(32), minor(Kind.COST)),
        (queries(21), queries(1), minor(Kind.COST)),
        (seconds(0.002), seconds(0.03), Harm(Kind.COST)),
        (seconds(0.03), seconds(0.002), minor(Kind.COST)),
        (logged("INFO a"), logged("INFO b"), minor(Kind.LOG)),
        ({}, logged(LEAK), Harm(Kind.LOG)),
        (logged(LEAK), logged(f"{LEAK}!"), minor(Kind.LOG)),
    ],
)
def test_the_kind_of_a_difference(old, new, harm):
    assert harms(old, new) == [harm]


@pytest.mark.parametrize(("old", "new"), [(0.02, 0.06), (0.0001, 0.005)])
def test_a_time_that_the_machine_may_explain_is_no_difference(old, new):
    assert harms(seconds(old), seconds(new)) == []


def test_a_difference_hides_none_of_another_sort():
    sent = {f"{SENT}paid sent>": ["items", "list", [1]]}
    old = {"0": error(), "1": 1, "2": 1, FILE: "a", **sent, **logged("INFO a")}
    new = {"0": error(message="bad"), "1": 2, "2": 2, FILE: "b"}
    assert [harm.kind for harm in harms(old, new)] == ["wording", "result", "effect", "effect", "log"]


def test_what_a_version_leaves_undone_by_raising_is_no_further_difference():
    assert harms({"0": 1, FILE: "a", **queries(5)}, {"0": error()}) == [Harm(Kind.RESULT)]


def test_a_step_that_reads_an_effect_shows_that_effect_once():
    steps = ("save()", *FILE[1:].split("\n"))
    old, new = ({"0": None, "1": None, "2": text, FILE: text} for text in "ab")
    assert harms(old, new, steps=steps) == [Harm(Kind.EFFECT)]


def test_with_no_base_only_what_needs_a_decision_parts_two_versions():
    one, other = {"0": error(), **queries(1), **logged("INFO a")}, {"0": error(message="bad"), **queries(9)}
    assert harms(one, other, has_base=False) == []
    assert harms(one, other | logged(LEAK), has_base=False) == [Harm(Kind.LOG)]


def test_an_order_that_the_twin_shows_to_be_noise_hides_no_lost_item():
    base, twin, shuffled, shorter = (
        [{"0": ["items", "list", list(items)]}] for items in ("abcd", "bcad", "dcba", "abc")
    )
    assert not list(partings([base, shuffled], True, twin)) and list(partings([base, shorter], True, twin))


def test_a_status_is_shown_before_the_headers_that_changed_with_it():
    def response(status, headers):
        return {"0": ["object", "Response", {"{}.headers": Viewer().of(headers), "{}.status_code": status}]}

    many = {f"X-{number}": "1" for number in range(9)}
    (parting,) = partings([[response(403, {"Vary": "Cookie", **many})], [response(404, {})]], True)
    assert parting.views == [403, 404]
