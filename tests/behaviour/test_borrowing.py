"""Variations that are borrowed from other tests, and from the classes beside those that a test names."""

import contextlib
import functools
import random
import textwrap
from types import SimpleNamespace

import pytest

from audition.behaviour.search.borrowing import Borrowing
from audition.behaviour.search.choices import Choices
from audition.behaviour.search.fitting import DoesNotFit
from audition.behaviour.search.flattening import Flattener
from audition.behaviour.search.siblings import Siblings
from audition.behaviour.search.usage import Usage
from audition.python.text import parse

HOME = "tests/orders/test_orders.py"
NO_PARAMETERS = {"in_order": [], "options": {}, "takes_more": False, "takes_any_name": False}


def places(*methods):
    return SimpleNamespace(callees=set(), signatures=dict.fromkeys(methods, NO_PARAMETERS))


def variations(way, *steps):
    found = set()
    for _ in range(300):
        with contextlib.suppress(DoesNotFit):
            found.add("; ".join(way(steps) or ()))
    return found - {""}


def borrowed(way, other_test, *steps, methods=(), hide=str):
    files = {HOME: "from shop import Field, Form, orders\n", "tests/stock/test_stock.py": textwrap.dedent(other_test)}
    borrowing = Borrowing(Usage(files, hide), places(*methods), random.Random(0))
    return variations(functools.partial(getattr(borrowing, way), home=HOME), *steps)


def test_an_option_comes_from_another_folder_with_its_import():
    other = """
        from shop.money import (
            Cents,
            Euros,
        )
        def test_rounding():
            unit = Euros()
            assert Field(
                3, unit=unit
            )
    """
    assert "from shop.money import Euros; Field(1, unit=Euros())" in borrowed("argument", other, "Field(1)")


def test_a_value_is_wrapped_in_what_other_tests_give_under_that_name():
    other = "from shop.texts import lazy\ndef test_it():\n    Button(label=lazy('Buy'))"
    found = borrowed("argument", other, "Field(label='Price')")
    assert "from shop.texts import lazy; Field(label=lazy('Price'))" in found


def test_another_folders_own_names_give_way_to_the_trials():
    other = "from .models import Crate\ndef test_it():\n    Field(Crate.kinds('weight'))"
    found = borrowed("argument", other, "Field(Form, 'price')")
    assert "Field(Form.kinds('price'), 'price')" in found
    assert not any("Crate" in each for each in found)


def test_a_result_is_used_as_another_test_uses_it():
    other = "def test_it(self):\n    form = Form()\n    form.owner = None\n    self.assertTrue(form.errors.as_text())"
    found = borrowed("use_of_result", other, "mine = Form(1)", "mine.save()")
    assert {"mine = Form(1); mine.owner = None; mine.save()", "mine = Form(1); mine.save(); mine.errors"} <= found
    assert "import pickle; mine = pickle.loads(pickle.dumps(Form(1))); mine.save()" in found


def test_an_argument_is_put_where_another_test_puts_its_like():
    other = "def test_it():\n    assert orders().annotate(late=Field('paid'))"
    found = borrowed("use_of_result", other, "orders().filter(~Field(1))")
    assert "orders().filter(~Field(1)); orders().annotate(late=~Field(1))" in found


def test_a_chain_gains_and_loses_links():
    other = "def test_it():\n    crates().newest(2).total()"
    found = borrowed("link_in_chain", other, "orders().paid().total()")
    assert {"orders().paid().newest(2).total()", "orders().total()"} <= found


def test_any_method_of_the_class_is_called_with_a_tests_arguments():
    other = "def test_it():\n    crates().newest(2)"
    found = borrowed("further_method", other, "orders().total()", methods=("Query.total", "Query.newest"))
    assert "orders().newest(2).total()" in found


def test_a_class_gains_a_member_of_another_with_its_base():
    other = "class Login(Form):\n    class Meta:\n        strict = True\n        ordered = True"
    found = borrowed("member", other, "class Mine(Form):\n\n    class Meta:\n        name = 1")
    assert "class Mine(Form):\n\n    class Meta:\n        name = 1\n        strict = True" in found


def test_a_private_name_is_not_borrowed():
    other = "def test_it():\n    Form()._cache.clear()\n    Form().save()"
    found = borrowed("use_of_result", other, "Form(1)")
    assert "Form(1).save()" in found
    assert not any("_cache" in each for each in found)


def test_a_secret_is_not_borrowed():
    other = "ACCOUNT = Field(token='Hunter 2222')"
    found = borrowed("argument", other, "Field()", hide=lambda text: text.replace("Hunter 2222", "?"))
    assert "Field(token='?')" in found
    assert not any("2222" in each for each in found)


def test_a_method_gives_way_to_one_that_takes_the_same_arguments():
    siblings = Siblings({}, places("Query.first", "Query.last", "Page.next"), random.Random(0))
    assert variations(siblings.other_method, "rows.first()") == {"rows.last()"}


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (
            "No field 'size'. Choices are: id, paid_at",
            {"f(id__gt=box.size, sizes=1)", "f(paid_at__gt=box.size, sizes=1)"},
        ),
        ("bad unit 'size' (use 'cm' or 'm')", {"f(cm__gt=box.size, sizes=1)", "f(m__gt=box.size, sizes=1)"}),
        ("'size' is not allowed here", set()),
    ],
)
def test_a_refused_name_is_replaced_by_one_that_the_error_lists(message, expected):
    outcome = {"0": ["raises", "ValueError", {"?str({})": message}, True, ["ValueError", ""]]}
    choices = Choices(random.Random(0))
    way = functools.partial(choices.repaired, outcome=outcome)
    assert variations(way, "f(size__gt=box.size, sizes=1)") == expected
    assert {choices.in_place_of("cm") for _ in range(30)} == ({"cm", "m"} if "cm" in message else {None})


def test_an_expected_message_is_no_step():
    test = "text = 'a'\nmessage = 'Too short'\nwith pytest.raises(ValueError, match=message):\n    f(text)"
    assert Flattener(True, False).steps(parse(test).body) == ("text = 'a'", "f(text)")


def test_a_loop_over_a_set_takes_its_items_in_an_order_that_every_version_has():
    test = "found = set(f())\nfor item in found - known:\n    assert item.hidden"
    assert "sorted(found - known, key=repr)" in Flattener(True, False).steps(parse(test).body)[1]


@pytest.mark.slow
def test_the_search_puts_a_sibling_class_in_a_classs_place(small):
    source = """
        class Shape:
            def describe(self):
                return type(self).__name__
        class Square(Shape):
            corners = 4
        class Circle(Shape):
            pass
    """
    project = small(source, "from m import Square\ndef test_it():\n    assert Square().describe() == 'Square'")
    run = project.search("Shape.describe", "return type(self).__name__ if self.corners else ''")
    assert "Circle().describe()" in run["candidates"][0]["differs_from_current"][0]["call"]
