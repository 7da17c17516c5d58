"""Inputs that no test gives: made-up calls, repeats, other tests' set-up, other surroundings, and declared values."""

import textwrap

import pytest

pytestmark = pytest.mark.slow
UNRELATED = "def test_nothing():\n    assert True\n"


@pytest.fixture
def reviewed(small):
    """Review one edit of `m.py`, or of the file at `path`."""

    def review(source, tests, old, new, path="m.py", **files):
        project = small(source, tests, **{name: textwrap.dedent(text) for name, text in files.items()}).project
        assert old in project.read(path)
        project.write({path: project.read(path).replace(old, new)})
        project.env["AUDITION_COMPARE_SECONDS"] = "120"
        answer = project.audition("review")
        answer.project, answer.functions = project, answer["candidates"][0]["functions"]
        assert answer.verdicts == ["passed"]
        assert not [gap for gap in answer["agreement"]["gaps"] if "fault" in gap]
        differences = (found for function in answer.functions for found in function["differences"])
        answer.calls = ["\n".join((found["call"], *found["legend"])) for found in differences]
        print(*answer.calls, [(f["behaviour"], f["inputs"], f["gaps"]) for f in answer.functions], sep="\n--\n")
        return answer

    return review


def cases(**by_name):
    return pytest.mark.parametrize("case", by_name.values(), ids=list(by_name))


@cases(
    dataclass_in_a_list=(
        """
        from dataclasses import dataclass
        @dataclass
        class Seat:
            row: int
            by_window: bool = False
        def fare(seats: list[Seat]) -> int:
            return sum(9 if seat.by_window or seat.row > 40 else 5 for seat in seats)
        """,
        " or ",
        " and ",
        "Seat(",
    ),
    enum_in_a_quoted_annotation=(
        """
        from __future__ import annotations
        import enum
        from typing import TYPE_CHECKING
        if TYPE_CHECKING:
            from decimal import Decimal
        Tier = enum.Enum("Tier", "FREE PLUS STAFF")
        def fee(tier: Tier, amount: Decimal) -> Decimal:
            return amount * 0 if tier is Tier.STAFF else amount
        """,
        "is Tier.STAFF",
        "is None",
        "Tier.STAFF",
    ),
    optional_key=(
        """
        from typing import TypedDict
        class Line(TypedDict, total=False):
            count: int
        def count_of(line: Line) -> int:
            return line.get("count", 1)
        """,
        '.get("count", 1)',
        '["count"]',
        "{}",
    ),
    method=(
        """
        class Meter:
            def __init__(self, unit: str):
                self.unit = unit
            def label(self, value: float) -> str:
                return f"{value} {self.unit}"
        """,
        "{value} {",
        "{value}{",
        "Meter(",
    ),
    private_function_through_its_caller=(
        """
        def _pad(text):
            return text.rjust(4)
        def cell(number: int) -> str:
            return _pad(str(number))
        """,
        "rjust",
        "ljust",
        "cell(",
    ),
    what_the_code_does_with_it=(
        "def is_large(order):\n    return order['total'] > 500",
        "> 500",
        ">= 500",
        "'total': 500",
    ),
)
def test_a_function_that_no_test_calls_is_given_what_it_declares(reviewed, case):
    source, old, new, shown = case
    assert shown in reviewed(source, UNRELATED, old, new).calls[0]


def test_a_function_that_no_test_calls_is_given_what_its_callers_give(reviewed):
    caller = "from m import joined\n\ndef page():\n    return joined(['a', 'b'], '/')\n"
    source = "def joined(a, b):\n    return b.join(a)"
    assert reviewed(source, UNRELATED, "join(a)", "join(a[::-1])", **{"page.py": caller}).calls


def test_a_method_that_no_test_calls_is_tried_on_the_tests_objects(reviewed):
    source = """
        class Shelf:
            def __init__(self, store):
                self.store = store
            def put(self, name):
                self.store.write_text(name)
            def first(self):
                return self.store.read_text()[0]
        """
    tests = """
        import pytest

        @pytest.fixture
        def shelf(tmp_path):
            return Shelf(tmp_path / "shelf")

        def test_put(shelf):
            shelf.put("tea")
            assert shelf.store.exists()
        """
    assert "shelf.first()" in reviewed(source, tests, "[0]", "[-1]").calls[0]


@cases(
    declared=("def twice(n: int) -> int:\n    return n * 2", "n * 2", "n + n + 0", "same"),
    guessed=("def twice(n):\n    return n * 2", "n * 2", "n + n + 0", "untested"),
    unknown=("def total(a, b):\n    return a + b", "a + b", "b + a", "untested"),
    wrongly_guessed=("def area(n):\n    return n > 0 and n.w * n.h", "n.w * n.h", "n.h * n.w", "untested"),
    shows_nothing=("_seen = {}\ndef note(n: int):\n    _seen[n] = 1", "= 1", "= 2", "untested"),
)
def test_only_declared_types_can_show_an_uncalled_function_to_be_the_same(reviewed, case):
    source, old, new, behaviour = case
    review = reviewed(source, UNRELATED, old, new)
    assert (review.code, review.functions[0]["behaviour"]) == (0, behaviour)


def test_nothing_is_made_up_where_the_code_could_reach_a_real_service(small):
    project = small("def twice(n: int):\n    return n * 2", UNRELATED).project
    project.write({"m.py": "def twice(n: int):\n    return n * 3\n"})
    project.env |= {"AUDITION_COMPARE_SECONDS": "5", "AUDITION_INVENTED_INPUTS": "anywhere", "AUDITION_SANDBOX": "none"}
    assert project.audition("review")["candidates"][0]["functions"][0]["behaviour"] == "untested"


def test_a_script_that_no_test_imports_is_left_alone(reviewed):
    script = "import os\n\ndef size(n: int):\n    return n\n\nos._exit(3)\n"
    review = reviewed("", UNRELATED, "return n", "return n + 1", path="tool.py", **{"tool.py": script})
    assert (review.code, review.functions[0]["behaviour"]) == (0, "untested")


def test_a_tested_function_is_given_the_declared_values_that_no_test_gives(reviewed):
    source = """
        import dataclasses, datetime, enum
        Zone = enum.Enum("Zone", "HOME NEAR FAR")
        @dataclasses.dataclass
        class Trip:
            zone: Zone = Zone.HOME
            booked: "datetime.date | None" = None
        def price(trip: Trip):
            return 5 + len(str(trip.booked or "")) + {Zone.HOME: 0, Zone.NEAR: 1, Zone.FAR: 2}[trip.zone]
        """
    assert "Zone.FAR" in reviewed(source, "assert price(Trip()) == 5", "FAR: 2", "FAR: 3").calls[0]
    assert "booked=date(" in reviewed(source, "assert price(Trip()) == 5", 'or ""))', 'or "")[:4])').calls[0]


@cases(
    mutable_default=(
        "def tag(name, tags=None):\n    tags = [] if tags is None else tags\n    tags.append(name)\n    return tags",
        "assert tag('a') == ['a']",
        "tags=None",
        "tags=[]",
    ),
    list_shared_by_a_class=(
        """
        class Log:
            def __init__(self):
                self._lines = []
            def add(self, line):
                self._lines.append(line)
                return len(self._lines)
        """,
        "assert Log().add('a') == 1",
        "    def __init__(self):\n        self._lines = []",
        "    _shared = []\n    def __init__(self):\n        self._lines = self._shared",
    ),
    cached_list=(
        "_known = {}\ndef parts(text):\n    return text.split()",
        "assert parts('a b') == ['a', 'b']",
        "return text.split()",
        "return _known.setdefault(text, text.split())",
    ),
    shallow_copy=(
        "import copy\n_USUAL = {'tags': ['a']}\ndef settings():\n    return copy.deepcopy(_USUAL)",
        "assert settings()['tags']",
        "copy.deepcopy",
        "copy.copy",
    ),
    spent_generator=(
        """
        class Words:
            def __init__(self, text):
                self._words = [word for word in text.split()]
            def longest(self):
                return max(self._words, key=len, default="")
        """,
        "assert Words('a bb').longest() == 'bb'",
        "[word for word in text.split()]",
        "(word for word in text.split())",
    ),
)
def test_a_call_is_made_again(reviewed, case):
    assert reviewed(*case).code == 1


STOCK = """
    import os
    ROUNDING = 1
    class Stock:
        def __init__(self):
            self._counts, self._held = {}, set()
        def add(self, name):
            self._counts[name] = self._counts.get(name, 0) + 1
    def hold(stock, name):
        stock._held.add(name)
        return True
    def unit():
        return os.environ.get("stock_unit", "")
    def on_sale(stock):
        return [name + unit() for name in stock._counts if name not in stock._held] * ROUNDING
    """
ON_SALE = "def test_on_sale():\n    stock = Stock()\n    stock.add('tea')\n    assert on_sale(stock) == ['tea']\n"


@cases(
    step_on_another_object=(
        "def test_hold():\n    other = Stock()\n    assert hold(other, 'tea')",
        " if name not in stock._held",
        "",
        "hold(",
    ),
    fixture=(
        "import pytest\n@pytest.fixture\ndef in_kilos(monkeypatch):\n    monkeypatch.setenv('stock_unit', 'kg')\n"
        "def test_unit(in_kilos):\n    assert unit() == 'kg'",
        "name + unit()",
        "name",
        "monkeypatch.setenv('stock_unit'",
    ),
    fixture_with_a_tear_down=(
        "import os, pytest\n@pytest.fixture\ndef in_kilos():\n    os.environ['stock_unit'] = 'kg'\n    yield\n"
        "    del os.environ['stock_unit']\ndef test_unit(in_kilos):\n    assert unit() == 'kg'",
        "name + unit()",
        "name",
        "in_kilos",
    ),
    decorator=(
        "from unittest import mock\nimport m\n@mock.patch('m.ROUNDING', 2)\ndef test_it():\n    assert m.ROUNDING == 2",
        " * ROUNDING",
        "",
        "mock.patch('m.ROUNDING', ",
    ),
)
def test_what_another_test_sets_up_is_tried_too(reviewed, case):
    other_test, old, new, shown = case
    assert shown in reviewed(STOCK, f"{ON_SALE}\n{other_test}", old, new).calls[0]


def test_a_setting_is_taken_from_another_file(reviewed):
    other = """
        import os, unittest
        from unittest.mock import patch
        from m import unit

        @patch.dict(os.environ, {"stock_unit": "kg"})
        class UnitTests(unittest.TestCase):
            def test_unit(self):
                self.assertEqual(unit(), "kg")
        """
    assert "stock_unit" in reviewed(STOCK, ON_SALE, "name + unit()", "name", **{"tests/test_unit.py": other}).calls[0]


@cases(
    in_the_test="def test_mocked(monkeypatch):\n    monkeypatch.setattr('m.unit', lambda: 'x')\n    assert Stock()",
    in_a_fixture="import pytest, unittest.mock\n@pytest.fixture(scope='function')\ndef fake():\n"
    "    with unittest.mock.patch('m.unit', lambda: 'x'):\n        yield\ndef test_mocked(fake):\n    assert Stock()",
)
def test_another_tests_mock_does_not_tell_a_refactoring_apart(reviewed, case):
    assert reviewed(STOCK, f"{ON_SALE}\n{case}", "+ unit()", '+ os.environ.get("stock_unit", "")').code == 0


@cases(
    time_zone=(
        "from datetime import datetime, timezone\n"
        "def year(moment):\n    return datetime.fromtimestamp(moment, timezone.utc).year",
        "assert year(0) in (1969, 1970)",
        ", timezone.utc",
        "",
        "with time_zone(",
    ),
    variable=(
        "import os\ndef greet(name):\n    return name.upper() if os.getenv('SHOUT') else name",
        "assert greet('a') == 'a'",
        "upper",
        "title",
        "SHOUT=",
    ),
)
def test_other_surroundings_are_tried_and_can_become_a_test(reviewed, case):
    *edit, shown = case
    review = reviewed(*edit)
    assert shown in review.calls[0]
    review.project.env["AUDITION_COMPARE_SECONDS"] = "0"
    assert review.project.audition("answer", review["run"], "current").verdicts == ["failed"]


@cases(
    a_number_for_a_function=(
        "def least(items, key=None):\n    return sorted(items, key=lambda item: key(item) if key else item)[:1]",
        "assert least([2, 1]) == [1]",
        "    return sorted",
        "    name = key and key.__call__\n    return sorted",
    ),
    a_list_for_a_text=(
        "def twice(text):\n    return text * 2",
        "assert twice('a') == 'aa'",
        "text * 2",
        "text and ''.join([text, text]) or text * 2",
    ),
    none_against_its_annotation=(
        "def is_blank(text: str):\n    return not text",
        "assert is_blank('')",
        "not text",
        "len(text) == 0",
    ),
    a_value_outside_its_literal=(
        "from typing import Literal\ndef sign(way: Literal['up', 'down']):\n    return 1 if way == 'up' else -1",
        "assert sign('up') == 1",
        "1 if way == 'up' else -1",
        "-1 if way == 'down' else 1",
    ),
)
def test_a_value_that_no_caller_would_give_is_no_finding(reviewed, case):
    assert reviewed(*case).code == 0


def test_a_tests_mock_is_not_varied(reviewed):
    source = "import os\ndef size(path):\n    try:\n        return os.stat(path).st_size\n    except OSError:\n        return 0"
    test = "from unittest import mock\ndef test_it():\n    with mock.patch('os.stat', side_effect=OSError):\n        assert size('a') == 0"
    assert reviewed(source, test, "os.stat(path).st_size", "int(os.stat(path)[6])").code == 0


def test_a_check_of_a_type_that_is_gone_is_a_finding(reviewed):
    check = "    if not isinstance(text, str):\n        raise TypeError('no text')\n"
    assert reviewed(f"def twice(text: str):\n{check}    return text * 2", "assert twice('a')", check, "").calls
