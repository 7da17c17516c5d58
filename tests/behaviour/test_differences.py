"""What counts as a difference between two views, and what is noise."""

import ast
import collections
import datetime
import decimal
import gc
import re
import reprlib
import threading
from unittest import mock
from xml.etree import ElementTree

import numpy
import pytest

from audition.behaviour.differences import differ, differences, parted_pairs, sides
from audition.behaviour.literals import is_plain, shown
from audition.guest.audition_guest import parsing
from audition.guest.audition_guest.behaviour import masks
from audition.guest.audition_guest.behaviour.views import Allowance, Viewer

NAN = float("nan")


def views(*values):
    return [Viewer(readers=(), allowance=Allowance(100_000)).of(value) for value in values]


def range_as(kind):
    """A list so long that it is compared by its checksum."""
    return list(map(kind, range(80_000)))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (2, 2.0),
        (0.1 + 0.2, 0.3),
        ([NAN], [float("nan")]),
        ({"a": 1, "b": 2}, collections.defaultdict(int, b=2, a=1)),
        ((n for n in (1, 2)), iter([1, 2])),
        (numpy.float64(1.5), 1.5),
        ([repr(NAN.__add__)], [repr((1.5).__add__)]),
        pytest.param(f"<Node {id(NAN):#x}>", f"<Node {id(views):#x}>", id="addresses"),
        (range_as(int), range_as(float)),
    ],
)
def test_alike(one, other):
    assert not differ(views(one), views(other))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (10**20, 10**20 + 1),
        (10**5000, 10**5000 + 1),
        (1.5, decimal.Decimal("1.5")),
        (re.compile("a" * 300), re.compile("a" * 301)),
        (ElementTree.fromstring("<a><b c='1'/></a>"), ElementTree.fromstring("<a><b c='2'/></a>")),
        ([1], (1,)),
        ([1], iter([1])),
        ({"a": None}, {}),
        (collections.OrderedDict(a=1, b=2), collections.OrderedDict(b=2, a=1)),
        (numpy.array([1, 2]), numpy.array([1, 3])),
        (list(range(80_000)), [*range(79_999), 0]),
        ("a" * 300_000, "a" * 299_999 + "b"),
        (bytearray(300_000), bytearray(300_001)),
        ("0x00000000000000ff", "0x00000000000000FF"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_different(one, other):
    assert differ(views(one), views(other))


LONG = {
    "a list of rows": (lambda last: [{"id": n, "v": n if n < 999 else last} for n in range(1_000)], "{}[980:1000]"),
    "a dict": (lambda last: {n: [n if n < 999 else last] for n in range(1_000)}, "dict({})"),
    "a set": (lambda last: {(n, n if n < 999 else last) for n in range(1_000)}, "set({})"),
    "short lists of long ones": (lambda last: [[n] * 90 for n in (*range(9), last)], 9),
    "an array": (lambda last: numpy.array([*range(999), last]), "{}.tolist()"),
}


@pytest.mark.parametrize("case", LONG)
def test_the_end_of_a_long_value_is_compared_or_is_said_to_be_cut(case):
    value, place = LONG[case]
    viewer, scant = (Viewer(parts=200, allowance=Allowance(parts)) for parts in (100_000, 10))
    one, same, other = ([viewer.of(value(last))] for last in (1, 1.0, 2))
    assert viewer.saw_all and not differ(one, same)
    assert [path[0].what for path in differences(one, other)] == [place]
    scant.of(value(1))
    assert not scant.saw_all


def test_an_object_of_the_project_gets_no_checksum():
    """Its attribute may have become a property, which is no difference."""

    viewer = Viewer(parts=200, allowance=Allowance(100_000))
    viewer.of([Allowance(1)] * 1_000)
    assert not viewer.saw_all


@pytest.mark.parametrize(
    "key", [float("nan"), float("inf"), 10**5000, "", "{}", "\ud800"], ids=lambda key: type(key).__name__
)
def test_a_dict_may_have_any_key(key):
    assert differ(views({key: 1}), views({key: 2})) and not differ(views({key: 1}), views({key: 1}))


def at(hour, microsecond):
    return datetime.datetime(2030, 1, 1, hour, 1, 1, microsecond)


@pytest.mark.parametrize(
    ("ours", "theirs", "is_difference"),
    [
        ((1.1, 1.4, 1.7), (1.2, 1.5, 1.8), False),
        ((1.1, 1.4, 1.7), (3601.2, 3601.5, 3601.8), True),
        ((1, 1, 1), (1.2, 1.5, 1.8), True),
        ((3, 3, 3), (4, 5, 4), True),
        ((3, 3, 3), (4, 3, 4), False),
        (([1], [1], [1]), ([1, 1], [1, 1, 1], [1] * 4), True),
        (([1, 2, 3], [1, 2, 3]), ([1, 3, 2], [2, 1, 3], [3, 2, 1]), True),
        (("a-1", "a-1"), ("a-2", "a-3 or so"), True),
        (("at 7f no 1", "at 8a no 1"), ("at 9c no 2", "at 1d no 3"), True),
        ((True, False, True), (False, False, False), False),
        (("id 7f by bo", "id 8a by bo"), ("id 9c by bo", "id 1d by bo"), False),
        (("id 7f by bo", "id 8a by bo"), ("id 9c by al", "id 1d by al"), True),
        ((at(1, 5), at(1, 7)), (at(1, 6), at(1, 8)), False),
        ((at(1, 5), at(1, 7)), (at(2, 6), at(2, 8)), True),
        (({"k1": 1}, {"k2": 1}), ({"k3": 1}, {"k4": 1}), False),
        (({"k1": 1}, {"k2": 1}), ({}, {}), True),
    ],
)
def test_noise_is_masked_value_by_value(ours, theirs, is_difference):
    assert differ(views(*ours), views(*theirs)) == differ(views(*theirs), views(*ours)) == is_difference


@pytest.mark.parametrize("value", [(1,), set(), {(1, "a"): [b"x", None]}, "\ud800'\"\n", float("inf"), {2, 1}])
def test_a_plain_view_is_shown_as_its_literal(value):
    (view,) = views(value)
    assert is_plain(view) and eval(shown(view)) == value


def test_a_slot_that_a_subclass_hides_is_not_read():
    class Base:
        __slots__ = ("size",)

    class Hiding(Base):
        size = None

    Base.size.__set__(value := Hiding(), 3)
    assert Viewer().of(value) == ["object", "Hiding", {}, {"{}.size": None}]


def test_watching_a_call_runs_none_of_an_objects_code():
    class Touchy:
        def __getattribute__(self, name):
            raise SystemExit(name)

        __repr__ = __len__ = __iter__ = property(__getattribute__)

    items = iter([1])
    assert Viewer().of([Touchy(), items]) == ["items", "list", [["object", "Touchy", {}], ["object", "iterator", {}]]]
    assert list(items) == [1]


def test_an_order_that_varies_in_both_is_noise_though_an_item_kept_its_place():
    ours, theirs = views(["a", "b", "c"], ["a", "c", "b"]), views(["b", "a", "c"], ["b", "c", "a"])
    assert not differ(ours, theirs)
    assert differ(ours, views(["a", "b", "d"], ["a", "d", "b"]))
    assert differ(views(["a", "b", "c"], ["a", "b", "c"]), theirs)


def test_a_nan_that_comes_and_goes_does_not_make_numbers_look_far_apart():
    assert not differ(views(300, 301, 300), views(2, NAN, 2))


def test_the_guest_parses_while_finalizers_that_parse_are_waiting():
    class Abandoned:
        def __del__(self):
            ast.parse("1")  # as printing a traceback does

    gc.collect()
    cycle = Abandoned()
    cycle.itself = cycle
    del cycle
    assert len(parsing.parse("x = [[1]]\n" * 2_000).body) == 2_000 and gc.isenabled()


def test_a_threads_id_is_masked():
    thread = threading.Thread(target=int)
    thread.start()
    thread.join()
    assert str(thread.ident) not in Viewer().of(repr(thread))


def test_an_address_in_decimal_is_masked_and_other_long_numbers_are_not():
    assert masks.masked(f"<State {id(object())}: idle>") == f"<State {masks.ADDRESS}: idle>"
    for text in (f"0.{id(object())}", f"{id(object()) + 1}", "20130115084112", "4111111111111112"):
        assert masks.masked(text) == text


def test_an_address_that_reprlib_cut_short_is_masked():
    things = object(), object(), mock.MagicMock(), mock.MagicMock()
    first, second, one_mock, other_mock = (masks.masked(reprlib.repr(thing)) for thing in things)
    assert (first, one_mock) == (second, other_mock) and masks.masked("wait...123456") == "wait...123456"


def test_a_noisy_version_that_matches_both_sides_is_said_to_differ_from_neither():
    assert sides([[1, 2, 1], [1, 1, 1], [2, 2, 2]]) == (None, 1, 2)
    assert (0, 3) in parted_pairs(sides([[1, 2, 1], [1, 1, 1], [2, 2, 2], [None] * 3]))
