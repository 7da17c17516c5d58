"""The test that an answer writes tells the two outcomes apart, and is written as the project writes its own."""

from textwrap import dedent

import pytest

from review.bags import review

pytestmark = pytest.mark.slow
FILE = "tests/test_m.py"


@pytest.fixture
def keep_old(small):
    """Make the edit, and answer `before`. Gives the difference, and the text that the test file gains."""

    def keep_old(source, edit, tests, packages=(), **files):
        built = small(source, tests, **{name: dedent(text) for name, text in files.items()})
        project = built.project
        if packages:
            built.install(*packages)
        old, old_tests = project.read("m.py"), project.read(FILE)
        project.write({"m.py": old.replace(*edit)})
        shown = review(project)
        difference = shown["candidates"][0]["differs_from_current"][0]
        assert project.audition("answer", shown["run"], "before", "--difference", "d1").verdicts == ["failed"]
        project.write({"m.py": old})
        assert review(project).verdicts == ["passed"]
        lines = project.read(FILE).splitlines()
        for line in old_tests.splitlines():
            lines.remove(line)
        return difference, "\n".join(lines), project.read(FILE)

    return keep_old


CART = """
    class Cart:
        def __init__(self):
            self._lock = object()
            self.limit = 3

        def room(self, wanted):
            return min(wanted, self.limit)
    """
ONE_MORE = "self.limit)", "self.limit + 1)"


def test_a_test_case_under_pytest_gets_a_method_in_its_own_style_and_its_names_are_explained(keep_old):
    tests = """
        import unittest

        class CartTests(unittest.TestCase):
            def setUp(self):
                self.cart = Cart()
                self.cart._lock = self

            def test_room(self):
                self.assertTrue(self.cart.room(9))
        """
    difference, added, _ = keep_old(CART, ONE_MORE, tests)
    assert "    def test_room_of_9_is_3(self):\n        self.assertEqual(self.cart.room(9), 3)" in added
    assert difference["legend"] == [
        f"It runs in place of {FILE}::CartTests::test_room.",
        f"`self.cart` is `Cart()`, set in setUp at {FILE}:7.",
    ]


def test_a_call_that_needs_no_set_up_joins_the_class_of_the_most_similar_test(keep_old):
    tests = """
        class TestHalf:
            def test_it(self):
                assert half(9)

        class TestOther:
            def test_it(self):
                assert other() == 1
        """
    source = "def half(n):\n    return n // 2\n\ndef other():\n    return 1"
    _, _, whole = keep_old(source, ("//", "/"), tests)
    assert whole.index("    def test_half_of_9_is_4(self):") < whole.index("class TestOther")


@pytest.mark.parametrize("cases", ["[(lambda n: n, 1), pytest.param(lambda n: n * THREE, 3, id='thrice')]", "CASES"])
def test_a_parameter_that_cannot_be_written_keeps_its_one_case(keep_old, cases):
    tests = f"""
        import pytest

        THREE = 3
        CASES = [(lambda n: n, 1), (lambda n: n * THREE, 3)]

        @pytest.mark.parametrize("scale, n", {cases})
        def test_scaled(scale, n):
            assert scaled(scale, n)
        """
    difference, added, _ = keep_old("def scaled(scale, n):\n    return min(scale(n), 5)", ("5", "6"), tests)
    assert "`scale` is that test's parameter." in difference["legend"]
    assert added.count("parametrize") == 1 and "lambda n: n, 1" not in added


def test_a_lambda_among_the_parameters_is_written_out(keep_old):
    tests = "import pytest\n\n@pytest.mark.parametrize('scale', [lambda n: n * 3])\ndef test_scaled(scale):\n    assert scaled(scale, 3)"
    added = keep_old("def scaled(scale, n):\n    return min(scale(n), 5)", ("5", "6"), tests)[1]
    assert "lambda n: n * 3" in added and "parametrize" not in added


def test_an_inherited_test_brings_its_fixtures_and_its_modules_names(keep_old):
    shared = """
        from m import Cart

        def new_cart(folder):
            cart = Cart()
            cart._lock = folder
            return cart

        class Shared:
            def test_room(self, tmp_path):
                assert new_cart(tmp_path).room(self.wanted)
        """
    tests = "from tests.shared import Shared\n\nclass TestCart(Shared):\n    wanted = 9\n\n    def test_nothing(self):\n        pass"
    _, added, _ = keep_old(CART, ONE_MORE, tests, **{"tests/shared.py": shared})
    assert "(self, tmp_path):\n        from tests.shared import new_cart" in added


def test_a_subclass_with_other_set_up_is_spared_the_test(keep_old):
    tests = """
        class TestCart:
            limit = 3

            def test_room(self):
                cart = Cart()
                cart._lock, cart.limit = self, self.limit
                assert cart.room(9)

        class TestLargeCart(TestCart):
            limit = 30
        """
    assert "if type(self) is not TestCart:" in keep_old(CART, ONE_MORE, tests)[1]


@pytest.mark.parametrize(
    ("statement", "listener"),
    [("logging.getLogger('m').info('done %s', n)", "caplog"), ("warnings.warn(f'old {n}')", "catch_warnings")],
)
@pytest.mark.parametrize("is_lost", [True, False])
def test_a_log_line_or_a_warning_is_listened_for(keep_old, statement, listener, is_lost):
    old, new = (statement, "pass") if is_lost else ("pass", statement)
    source = f"import logging, warnings\n\ndef f(n):\n    {old}\n    return n"
    assert listener in keep_old(source, (old, new), "assert f(1) == 1")[1]


def test_a_lost_signal_is_listened_for(keep_old):
    source = "from blinker import Signal\n\nsaved = Signal()\n\ndef save(n):\n    saved.send(n)\n    return n"
    added = keep_old(source, ("saved.send(n)", "pass"), "assert save(1) == 1", ["blinker"])[1]
    assert "saved.connect(receive)" in added and "len(sent) == 1" in added


def test_the_number_of_queries_is_held_down(keep_old):
    source = """
        from sqlalchemy import create_engine, text

        def connect():
            return create_engine("sqlite://").connect()

        def total(connection, names):
            return len(names) * connection.scalar(text("select 1"))
        """
    edit = 'len(names) * connection.scalar(text("select 1"))', 'sum(connection.scalar(text("select 1")) for _ in names)'
    test = "connection = connect()\nassert total(connection, 'abcdefgh') == 8"
    assert "len(queries) <= 1" in keep_old(source, edit, test, ["sqlalchemy"])[1]
