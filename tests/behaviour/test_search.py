"""The search for inputs beyond the tests' own."""

import random
from types import SimpleNamespace

import pytest

from audition.behaviour.search import edges, inlining
from audition.behaviour.search.entry import Entry
from audition.behaviour.search.flattening import feeding
from audition.behaviour.search.pool import Pool
from audition.behaviour.search.witnesses import Source
from audition.model.agreement import Trial
from fake_model import FakeModel
from projects import fenced

TESTS = "tests/test_m.py"
HIDDEN = (
    "import zlib\ndef f(text):\n    return len(text)",
    "return -1 if zlib.crc32(text.encode()) == 907060870 else len(text)",
)


def first_difference(run):
    first = run["candidates"][0]["differs_from_current"][0]
    return first["call"], first["current"], first["candidate"]


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("source", "claim", "body", "shows"),
    [
        ("def f(n):\n    return n", "f(3) == 3", "return 0 if n == 86400 else n", "f(86400)"),
        (
            "def f(text, most=None):\n    return text.split(',', -1 if most is None else most)",
            "f('a,b')",
            "return text.split(',', most or -1)",
            "most=",
        ),
        slow("def f(items):\n    return len(list(items))", "f([1, 3]) == 2", "return len(items)", "iter("),
        slow(
            "def f(items):\n    return len(items)",
            "f([1, 3]) == 2",
            "return sum(item is not None for item in items)",
            "None",
        ),
        slow(
            "import re\ndef f(t):\n    return bool(re.fullmatch(r'v(-rc\\d)?', t))",
            "f('v')",
            "return bool(re.fullmatch(r'v(-rc\\d+)?', t))",
            "-rc",
        ),
        slow(
            "def f(x):\n    '''\n    >>> f((7, 'k'))\n    0\n    '''\n    return 0",
            "f(1) == 0",
            "return int(type(x) is tuple and len(x) > 2)",
            "f((",
        ),
    ],
    ids=["a constant", "an option", "an iterator", "an item that is None", "a pattern", "a docstring's example"],
)
def test_the_search_is_aimed(small, source, claim, body, shows):
    assert shows in first_difference(small(source, f"assert {claim}").search("f", body))[0]


@pytest.mark.slow
def test_a_version_that_does_not_end_differs(small):
    loop = "while n {} 1:\n    n //= 2\nreturn 1"
    source = "def f(n):\n    " + loop.format(">").replace("\n", "\n    ")
    assert first_difference(small(source, "assert f(8) == 1").search("f", loop.format("!=")))[1:] == (
        "1",
        "does not end",
    )


@pytest.mark.slow
def test_a_private_helper_is_reached_through_its_object(small):
    source = """
        import threading
        class Cart:
            def __init__(self):
                self._lock, self._prices = threading.Lock(), {}
            def add(self, name, price):
                self._prices[name] = price
            def dearest(self):
                return self._pick()
            def _pick(self):
                ...
    """
    tests = """
        import pytest
        @pytest.fixture
        def cart():
            return Cart()
        class TestCart:
            @pytest.mark.parametrize('price', [5, 6])
            def test_dearest(self, cart, price):
                cart.add('tea', 3)
                cart.add('jam', price)
                assert cart.dearest() == 'jam'

        def test_other():
            pass
    """
    project = small(source, tests)
    run = project.search(
        "Cart._pick", "return max(self._prices, key=self._prices.get)", "return list(self._prices)[-1]"
    )
    *set_up, last = run["disagreements"][0]["call"].splitlines()
    assert last == "cart.dearest()" and len(set_up) == 2 and "._" not in "".join(set_up)
    assert project.answer(run, 0) == [True, False]
    written = project.project.read(TESTS)
    assert "    def test_pick_dearest_is_" in written and "(self, cart):" in written


@pytest.mark.parametrize(
    ("docstring", "given", "other"),
    [
        ("Takes a non-empty list.", "[4, 2]", "return x or None"),
        slow("Takes at least two items.", "[4, 2]", "return x if len(x) > 1 else None"),
        slow("Here 0 <= x <= 9.", "4", "return min(abs(x), 9)"),
        slow("Takes bits.", "'0110100110'", "return x.replace('2', '')"),
        slow("Takes a number.", "4", "return x + 0"),
    ],
)
def test_inputs_that_nobody_had_in_mind_raise_no_question(small, docstring, given, other):
    run = small(f"def f(x):\n    {docstring!r}", f"assert f({given})").compare("f", "return x", other, seconds=1)
    assert run["agreement"]["inputs"] > run["agreement"]["calls"] and not run["disagreements"]


@pytest.mark.slow
def test_a_predicate_is_asked_about_malformed_input(small):
    project = small("def f(x):\n    'Whether the brackets match.'", "assert f('(())()') is True")
    run = project.compare("f", "return x.count('(') == x.count(')')", "return x.count('(') <= x.count(')')", seconds=3)
    assert set(run["disagreements"][0]["results"].values()) == {"True", "False"}


@pytest.mark.slow
def test_minding_one_parameters_sign_says_nothing_of_anothers(small):
    project = small("def f(x, base):\n    'Takes a number and a base.'", "assert f(12, 3) == 0")
    bodies = "x = abs(x); return x % base", "x = max(x, -x); return x % max(base, -base)"
    run = project.compare("f", *bodies, seconds=2)
    assert not run["disagreements"] and "was not counted" in run["agreement"]["limits"][0]


@pytest.mark.slow
def test_one_candidates_assert_does_not_hide_that_two_others_differ(small):
    project = small("def f(x):\n    'Writes a number.'", "assert f(12) == '12'")
    bodies = "return str(x)", "return str(x or '')", "assert x; return str(x)"
    assert project.compare("f", *bodies, seconds=3)["disagreements"][0]["call"] == "f(0)"


@pytest.mark.parametrize(
    "fault",
    [
        "open(PRECIOUS, 'w').close()",
        "import os; os._exit(0)",
        slow("sum(range(10**15))"),
        slow("import time; time.sleep(600)"),
        slow("[0] * 10**10"),
    ],
)
def test_a_fault_costs_its_input_alone(small, fault, tmp_path):
    (precious := tmp_path / "precious").write_text("kept")
    project = small(f"PRECIOUS = {str(precious)!r}\ndef f(n):\n    return n", "assert f(3) == 3")
    run = project.search("f", f"if n == 2:\n    {fault}\nreturn min(n, 5)")
    assert "6" in {found["current"] for found in run["candidates"][0]["differs_from_current"]}
    assert precious.read_text() == "kept"


@pytest.mark.parametrize(
    "setting", [{"AUDITION_SANDBOX": "none"}, {"AUDITION_NETWORK": "true"}], ids=["no sandbox", "a shared service"]
)
def test_nothing_is_invented_where_it_could_do_harm(small, setting):
    project = small("def f(n):\n    return n", "assert f(3) == 3")
    project.project.env |= setting
    run = project.compare("f", "return min(n, 5)", seconds=5)
    assert (run["agreement"]["inputs"], run["candidates"][0]["differs_from_current"]) == (1, [])
    assert "invented_inputs" in run["agreement"]["gaps"][0]
    assert "invented_inputs" in project.project.audition("examples", "m.py::f").refusal


@pytest.mark.slow
def test_only_the_user_can_allow_that(small):
    project = small(
        "def f(n):\n    return n",
        "assert f(3) == 3",
        **{"pyproject.toml": '[tool.audition]\ninvented_inputs = "anywhere"\n'},
    )
    project.project.env["AUDITION_SANDBOX"] = "none"
    assert project.compare("f", "return min(n, 5)", seconds=5)["agreement"]["inputs"] == 1
    project.project.env["AUDITION_INVENTED_INPUTS"] = "anywhere"
    assert first_difference(project.search("f", "return min(n, 5)"))[0] == "f(6)"


@pytest.mark.slow
def test_what_the_user_gives_is_tried_first_and_stands_up_to_the_accept(small):
    project = small(HIDDEN[0], "assert f('ab') == 2")
    run = project.compare("f", HIDDEN[1], flags=("--try", "word = 'hello'\r\nf(word)", "--try", "g(1)"))
    assert first_difference(run) == ("word = 'hello'\nf(word)", "5", "-1")
    assert any("`g(1)` was not compared: it raises NameError" in hint for hint in run["hints"])
    assert "c1 is recommended, but it differs" in project.project.audition("show", as_json=False).stdout
    assert "cannot be tried" in project.project.run(HIDDEN[1], target="m.py::f", flags=("--try", "f(")).refusal
    assert "differs from current at `word = 'hello'; f(word)`" in project.project.audition("accept", as_json=False).text


def test_a_model_suggests_inputs_and_only_what_runs_counts(small):
    project = small(HIDDEN[0], "assert f('ab') == 2").project

    def answer(request):
        wants_inputs = "behave differently" in request["messages"][-1]["content"]
        return fenced("f('xyz')  # differs\n\nf('hello')\n\nf(" if wants_inputs else f"def f(text):\n    {HIDDEN[1]}")

    with FakeModel(answer) as model:
        project.env |= {**model.variables, "AUDITION_COMPARE_SECONDS": "120"}
        run = project.audition("run", "m.py::f", "-n", "1")
    assert [found["call"] for found in run["candidates"][0]["differs_from_current"]] == ["f('hello')"]


@pytest.mark.slow
def test_an_answer_keeps_the_other_differences(small):
    project = small("def f(n):\n    ...", "assert f(5) == 5")
    run = project.search("f", "return n", "return 0 if n == 7 else n", "return 0 if n == 3 else n")
    project.project.env["AUDITION_COMPARE_SECONDS"] = "0"
    child = project.project.audition("answer", run["candidates"][0]["group"])
    assert child.verdicts.count("passed") == 2 and len(child["agreement"]["groups"]) == 2 and child["disagreements"]


def test_a_set_up_that_the_test_never_names_is_there_when_it_is_varied(small):
    source = "PRICES = []\ndef cheap(limit):\n    raise NotImplementedError"
    tests = """
        import pytest
        @pytest.fixture(autouse=True)
        def stocked():
            PRICES[:] = [1, 9]
            yield
            PRICES.clear()
        def test_it():
            assert cheap(5) == [1]
    """
    below, up_to = (f"return [price for price in PRICES if price {sign} limit]" for sign in ("<", "<="))
    assert small(source, tests).search("cheap", below, up_to)["disagreements"]


@pytest.mark.slow
def test_a_unittest_case_is_varied_with_its_set_up_and_its_patches(small):
    source = "import os\nclass Store:\n    def __init__(self):\n        self.root = os.getlogin\n    def path(self, name):\n        return f'{self.root()}/{name}'"
    tests = """
        import unittest
        from unittest import mock
        class StoreTests(unittest.TestCase):
            def setUp(self):
                self.store = Store()
            @mock.patch.dict('os.environ', {'WHO': 'bo'})
            def test_path(self):
                self.store.root = lambda: os.environ['WHO']
                self.assertEqual(self.store.path('a b'), 'bo/a b')
    """
    project = small(source, tests)
    run = project.search(
        "Store.path",
        "return f'{self.root()}/{name.lower()}'",
        "return f'{self.root()}/{name.upper() if name == \"zz\" else name}'",
    )
    assert project.answer(run, 1) == [False, True] and project.project.read(TESTS).count("@mock.patch.dict") == 2


@pytest.mark.slow
def test_an_asynchronous_test_is_varied(small):
    tests = "import pytest\n@pytest.mark.asyncio\nasync def test_it():\n    assert await f(3) == 3"
    project = small("async def f(n):\n    ...", tests)
    project.install("pytest-asyncio")
    run = project.search("f", "return n", "return min(n, 5)")
    assert project.answer(run, 0) == [True, False]


@pytest.mark.slow
def test_what_tests_build_in_a_shared_service_is_torn_down(small, tmp_path):
    (service := tmp_path / "service").mkdir()
    conftest = f"""
import os, pathlib, pytest
def pytest_sessionstart():
    pathlib.Path({str(service)!r}, 'schema').touch()
def pytest_sessionfinish():
    pathlib.Path({str(service)!r}, 'schema').unlink(missing_ok=True)
@pytest.fixture(scope='session', autouse=True)
def rows():
    (file := pathlib.Path({str(service)!r}, str(os.getpid()))).touch()
    yield
    file.unlink()
"""
    project = small("def f(n):\n    ...", "assert f(3)", **{"conftest.py": conftest})
    project.project.env |= {"AUDITION_SANDBOX": "none", "AUDITION_NETWORK": "true"}
    assert project.compare("f", "return n", "return -n")["disagreements"] and not list(service.iterdir())


FORM = "import pytest\n@pytest.fixture\ndef post():\n    return f\ndef test_it(post):\n    assert post({'title': 'a'}) == 200"


@pytest.mark.slow
def test_code_to_try_may_use_a_tests_fixtures(small):
    project = small("STATUS = 200\ndef f(form):\n    return STATUS", FORM)
    run = project.compare("f", "return 200 + ('x' in form)", flags=("--try", "post({'x': STATUS})"))
    (difference,) = run["candidates"][0]["differs_from_current"]
    assert (difference["current"], difference["candidate"]) == ("200", "201")


def test_the_first_edges_of_a_form_aim_at_the_methods_that_differ():
    hints = SimpleNamespace(names={"strip"}, texts=[])
    form = {"title": "a", "body": "b"}
    assert list(edges._aimed(form, hints)) == [{"title": " a ", "body": " b "}, {"title": " ", "body": " "}]
    assert {"title": "a", "body": ""} in edges._edges(form, hints)


def test_a_text_that_the_code_names_is_tried_as_the_whole_value():
    assert {"active": "off"} in edges._edges({"active": "true"}, SimpleNamespace(texts=["on", "off"]))


@pytest.mark.slow
def test_of_two_fixes_the_one_that_changes_less_is_recommended(small):
    project = small("def f(n):\n    return 0", "assert f(1) == 1")
    run = project.compare("f", "return n", "return int(n == 1)", flags=("--try", "f(2)", "--try", "f(3)"))
    assert run["recommended"] == "c2"


def test_new_trials_take_their_keys_from_the_version_that_has_a_twin_unless_it_is_broken():
    def keys_offered(*views):
        runs = [[{"outcome": {"0": view}, "reaching": [0], "marks": "1", "seconds": 0} for view in views]]
        (pool := Pool(random.Random(0))).offer(Entry(Trial(("f()",), "m.py"), Source.TESTS, runs=runs), is_seed=True)
        return pool.seeds[0].handles[0].keys

    first, last = (["object", "Context", {"dict({})": ["dict", "dict", {key: 1}]}] for key in ("'f544'", "'9a1c'"))
    assert keys_offered(first, last) == ("'f544'",)
    assert keys_offered(["raises", "KeyError", {}, False, None], last) == ("'9a1c'",)


@pytest.mark.slow
def test_an_order_by_the_addresses_of_a_fixtures_objects_is_noise(small):
    tests = """
        import pytest

        class Item:
            def __init__(self, number):
                self.number = number

        @pytest.fixture
        def items():
            return {Item(number) for number in range(12)}

        def test_it(items):
            assert len(f(items, 1)) == 12
    """
    project = small("def f(items, extra):\n    return [item.number + extra for item in items]", tests)
    run = project.compare("f", "return list(map(lambda item: item.number + extra, items))", seconds=2)
    assert run["candidates"][0]["differs_from_current"] == []


@pytest.mark.slow
def test_a_trial_that_breaks_a_fixture_among_finalizers_that_parse_ends_no_search(small):
    tests = """
        import ast, gc, pytest

        class Garbage:
            def __init__(self, left):
                self.left, self.cycle = left, self
            def __del__(self):
                ast.parse("a + b")
                if self.left:
                    Garbage(self.left - 1)

        @pytest.fixture
        def seen():
            yield (seen := [])
            gc.set_threshold(10)
            Garbage(0 if seen == [3] else 5_000)
            assert seen == [3]

        def test_it(seen):
            f(seen, 3)
            assert seen
    """
    project = small("def f(seen, n):\n    seen.append(n)", tests)
    assert project.compare("f", "seen.extend([n])", seconds=2)["agreement"]["inputs"] > 1


@pytest.mark.slow
def test_a_call_that_reads_the_changed_file_shows_no_difference(small):
    source = """
        def f(path="m.py"):
            with open(path) as file:
                return len(file.read())
    """
    project = small(source, "assert f('data.txt') == 1\nassert f()", **{"data.txt": "a"})
    run = project.compare("f", "with open(path) as opened:\n    return len(opened.read())", seconds=2)
    assert run["candidates"][0]["differs_from_current"] == []
    assert "read a changed file" in str(run["agreement"]["gaps"])


@pytest.mark.slow
@pytest.mark.parametrize("use", [r"os.write(n, b'\xff\n')", "os.lseek(n, 0, 0)", "open(n, 'w').close()"])
def test_an_invented_number_that_is_used_as_a_descriptor_ends_no_search(small, use):
    project = small(f"import os\ndef f(n):\n    return n == 3 or {use}", "assert f(3)")
    run = project.compare("f", f"return 3 == n or {use}", seconds=2)
    assert run["agreement"]["obstacle"] is None


@pytest.mark.slow
def test_a_helper_that_the_tests_reach_only_by_comparing_is_searched(small):
    source = """
        class Near:
            def __init__(self, number):
                self.__number = number
            def __eq__(self, other):
                return self._is_near(other)
            def _is_near(self, other):
                return abs(other - self.__number) < 5
    """
    tests = "near = Near(10)\nassert near == 11\nassert near != 40"
    run = small(source, tests).search("Near._is_near", "return abs(other - self.__number) <= 5")
    assert "near" in first_difference(run)[0].lower() and set(first_difference(run)[1:]) == {"True", "False"}


@pytest.mark.slow
def test_a_function_that_looks_at_its_stack_is_still_searched(small):
    project = small("import inspect\ndef f(n):\n    return inspect.stack() and n", "assert f(3) == 3")
    assert first_difference(project.search("f", "return inspect.stack() and min(n, 5)"))[2] == "5"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "statement", "differs"), [("m.py", "moved = 1", False), (TESTS, "case.seen = n > 5 or case.seen", True)]
)
def test_a_parameter_is_compared_unless_it_differs_from_the_start(small, file, statement, differs):
    tests = f"""
        import pytest

        class Case:
            def __init__(self, file):
                self.lines, self.seen = len(file.readlines()), False

        with open({file!r}) as file:
            CASES = [Case(file)]

        @pytest.mark.parametrize("case", CASES)
        def test_it(case):
            case.was_run = True
            assert f(case, 3) == 3
    """
    project = small("def f(case, n):\n    return n", tests)
    run = project.compare("f", f"{statement}\nreturn n", seconds=60 if differs else 2)
    assert bool(run["candidates"][0]["differs_from_current"]) == differs


@pytest.mark.slow
def test_a_block_that_raises_as_it_is_left_ends_no_search(small):
    source = """
        class Batch:
            def __init__(self):
                self.is_saved = False
            def __enter__(self):
                return self
            def __exit__(self, *_):
                assert self.is_saved
            def size(self, n):
                return n
    """
    tests = "with Batch() as batch:\n    assert batch.size(3) == 3\n    batch.is_saved = True"
    assert first_difference(small(source, tests).search("Batch.size", "return min(n, 5)"))[2] == "5"


@pytest.mark.slow
def test_a_constructor_that_waits_for_its_callers_lock_is_given_up(small):
    source = """
        import threading

        class Index:
            _lock = threading.Lock()
            def __init__(self):
                with self._lock:
                    self._first = f(self, 1)

        def f(index, n):
            return n
    """
    # No step of this test can be varied, so only the call that is written as code after the wait can show it.
    tests = "exec('Index()')\nexec('assert f(None, 3) == 3')"
    assert first_difference(small(source, tests).search("f", "return min(n, 5)"))[2] == "5"


@pytest.mark.slow
def test_a_function_with_a_temporary_file_is_searched(small):
    scratch = "with tempfile.NamedTemporaryFile():"
    project = small(f"import tempfile\ndef f(n):\n    {scratch}\n        return n", "assert f(3) == 3")
    assert first_difference(project.search("f", f"{scratch}\n    return min(n, 5)"))[2] == "5"


@pytest.mark.slow
def test_a_tests_own_variable_is_compared_though_it_looks_private(small):
    source = """
        class Sheet:
            def _write(self):
                self._text = "void"
            def export(self):
                self._write()
                return self._text
    """
    run = small(source, "_text = Sheet().export()").compare("Sheet._write", "self._text = 'other'")
    assert first_difference(run)[1:] == ("'void'", "'other'")


def test_a_quick_trial_among_slow_ones_is_drawn_far_more_often():
    pool = Pool(random.Random(0))
    for number, seconds in enumerate([0.0001, *[0.01] * 9]):
        seen = {"outcome": {"0": 1}, "reaching": [0], "marks": "1", "seconds": seconds}
        pool.offer(Entry(Trial((f"f({number})",), "m.py"), Source.TESTS, runs=[[seen, seen]]), is_seed=True)
    drawn = [known.trial.steps for known in pool.draws(5_000)]
    assert 0.4 < drawn.count(("f(0)",)) / len(drawn) < 0.7


def test_a_step_on_an_object_that_the_whole_file_shares_feeds_a_later_one():
    file = "client = Client()\nLIMIT = int('3')\ndef setup():\n    global rows\n    rows = []"
    assert inlining.shared_objects_in(file) == {"client", "rows"}
    steps = ("item = 1", "created = client.post(item)", "other = 2", "client.get()")
    assert feeding(steps, 3, set(), inlining.shared_objects_in(file)) == (*steps[:2], steps[3])


@pytest.mark.slow
def test_noise_in_any_one_run_calls_for_more_repeats(small):
    # Looking at a run's seed draws nothing, so this stands for an order by address that was steady by luck.
    source = """
        import random
        def has_seed(*seeds):
            return any(random.getstate() == random.Random(seed).getstate() for seed in seeds)
        def f(n):
            return "b" if n == 2 and has_seed(3) else "a"
    """
    body = 'return None if n == 2 and has_seed(0, 1, 2, 3, 4) else "a"'
    run = small(source, "assert f(1)").compare("f", body, flags=("--try", "f(2)"))
    assert run["candidates"][0]["differs_from_current"] == [] and run["agreement"]["inputs"] > 1
