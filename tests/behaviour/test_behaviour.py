"""The guest's search, run in a fork of this process and without pytest around it."""

import ast
import base64
import functools
import json
import sys
import textwrap
from types import ModuleType, SimpleNamespace

import msgspec
import pytest

from audition.guest.audition_guest.behaviour import limits, task
from audition.guest.audition_guest.behaviour.copies import freeze, sentinels
from audition.model.agreement import Observation
from audition.model.code import Scope, Target
from audition.python.calls import calls_in
from audition.python.changes.impact import as_change
from audition.python.locate import read_module
from audition.python.replies import read_reply
from audition.python.splice import splice


@pytest.fixture
def compare(tmp_path, monkeypatch):
    """Compare bodies for the last function in `source`. Each of `cases` is source for one call's arguments."""

    def load(text):
        (tmp_path / "shop.py").write_text(text)
        module = ModuleType("shop")
        monkeypatch.setitem(sys.modules, "shop", module)
        exec(compile(text, str(tmp_path / "shop.py"), "exec"), vars(module))
        return module

    def run(source, cases, *bodies, has_current=False):
        source = textwrap.dedent(source).strip() + "\nCASES = [" + "".join(f"dict({case}), " for case in cases) + "]\n"
        parsed = read_module("shop.py", source)
        function, module = list(parsed.functions.values())[-1], load(source)
        name, docstring = function.node.name, ast.get_docstring(function.node) or ""
        replies = (
            body if f"def {name}" in body else f"def {name}():\n{textwrap.indent(body, '    ')}" for body in bodies
        )
        files = SimpleNamespace(paths=["shop.py"], read={"shop.py": source.encode()}.get)
        readings = (read_reply(text, [Target("shop.py", function.name)], Scope.BODY, files) for text in replies)
        changes = [as_change(reading.edits[0], function.name) for reading in readings]
        given = {
            "classes": [owner.name for owner in function.classes],
            "name": name,
            "decorators": list(map(ast.unparse, function.node.decorator_list)),
            "docstring": docstring,
            "programs": msgspec.to_builtins(changes),
            "has_current": has_current,
            "recorded": b" ".join(base64.b64encode(freeze(c, sentinels(vars(module)))) for c in module.CASES).decode(),
            "mentioned": calls_in(docstring, name),
            "calls": [],
        }
        answer = tmp_path / "answer"
        limits.supervise(functools.partial(task.observe, module, given, lambda d: answer.write_text(json.dumps(d))), 60)
        seen = msgspec.json.decode(answer.read_bytes(), type=Observation)
        for results in (finding.results for finding in seen.findings):
            for result in (result for result in results if result.check):
                passing = [p for p, c in enumerate(changes) if passes(result.check, splice(parsed, function, c))]
                assert tuple(passing) == result.programs, result.check.body
        return seen

    def passes(check, text):
        load(text)
        try:
            exec("\n".join((*check.imports, check.body)), {})
        except (Exception, pytest.fail.Exception):
            return False
        return True

    return run


def first(seen):
    return seen.findings[0].call, [result.shown for result in seen.findings[0].results]


def answerable(seen):
    return all(result.check for result in seen.findings[0].results)


def test_rounding_and_the_kind_of_number_are_no_difference(compare):
    seen = compare("def f(n): ...", ["n=10"], "return n * 3 // 3", "return n * 0.1 * 10", "return float(n)")
    assert seen.inputs > 20 and seen.classes == (0, 0, 0) and not seen.findings


def test_the_question_is_small_and_the_same_every_time(compare):
    arguments = (
        "def f(words): ...",
        ["words=['pear', 'fig', 'quince']"],
        "return sorted(words)",
        "return sorted({*words})",
    )
    seen = compare(*arguments)
    assert len(eval(seen.findings[0].call, {"f": list})) == 2 and answerable(seen)
    assert compare(*arguments).findings == seen.findings


def test_defaults_are_left_out_and_equal_values_shrink_together(compare):
    seen = compare("def f(a, b, unit='m'): ...", ["a=7, b=9, unit='km'"], "return a < b", "return a <= b")
    assert first(seen) == ("f(2, 2)", ["False", "True"])


def test_a_constant_leads_to_a_branch_that_no_test_takes(compare):
    seen = compare("def f(n): ...", ["n=3"], "return n", "if n == 86400:\n    return 0\nreturn n")
    assert first(seen) == ("f(86400)", ["86400", "0"])


@pytest.mark.parametrize(
    ("docstring", "case", "other"),
    [
        ("Takes a non-empty list.", "x=[4, 2]", "return x or None"),
        ("Takes a positive number.", "x=4", "return max(x, 1)"),
        ("Here 0 <= x <= 9.", "x=4", "return min(abs(x), 9)"),
        ("Takes bits.", "x='0110100110'", "return x.replace('2', '')"),
    ],
)
def test_inputs_that_are_ruled_out_raise_no_question(compare, docstring, case, other):
    seen = compare(f"def f(x):\n    {docstring!r}", [case], "return x", other)
    assert seen.inputs and not seen.findings


def test_annotations_and_docstring_examples_give_inputs(compare):
    assert first(compare("def f(x: 'int | None'): ...", ["x=1"], "return x", "return x or 0"))[0] == "f(None)"
    seen = compare("def f(x):\n    'So f((7,)) is (7,).'", ["x=1"], "return x", "return x if type(x) is int else 0")
    assert seen.classes == (0, 1)


def test_the_kind_of_exception_is_a_difference(compare):
    bodies = (f"if n < 0:\n    raise {error}\nreturn n" for error in ("ValueError", "KeyError"))
    seen = compare("def f(n): ...", ["n=3"], *bodies)
    assert first(seen) == ("f(-1)", ["raises ValueError", "raises KeyError"]) and answerable(seen)


def test_a_changed_argument_is_a_difference(compare):
    seen = compare("def f(xs): ...", ["xs=[3, 1]"], "return min(xs, default=0)", "xs.sort()\nreturn min(xs, default=0)")
    assert "leaving xs as" in first(seen)[1][1] and answerable(seen)


def test_a_method_is_compared_with_its_objects_state(compare):
    source = """
        class Base:
            def add(self, n): self.items.append(n)
        class Cart(Base):
            def __init__(self): self.items = []
            def add(self, n): ...
        cart = Cart()
        cart.items.append(4)
    """
    seen = compare(source, ["self=cart, n=7"], "super().add(n)", "if n not in self.items:\n    self.items.append(n)")
    assert seen.classes == (0, 1) and answerable(seen)


def test_a_container_that_keeps_attributes_in_step_is_copied_whole(compare):
    source = """
        class Tally(dict):
            def __init__(self, items): self.total = 0; [self.__setitem__(*item) for item in items.items()]
            def __setitem__(self, key, n): super().__setitem__(key, n); self.total += n
            @property
            def level(self): ...
    """
    seen = compare(source, ["self=Tally({'a': 2})"], "return self.total", "return min(self.total, 5)")
    assert first(seen)[0].endswith("}).level") and answerable(seen)


def test_dataclasses_and_enums_are_varied_and_written_as_code(compare):
    source = """
        import dataclasses, enum
        class Size(enum.Enum):
            SMALL, LARGE = 1, 2
        @dataclasses.dataclass(frozen=True)
        class Box:
            size: Size
            count: int
        def f(box): ...
    """
    seen = compare(source, ["box=Box(Size.SMALL, 5)"], "return box", "return Box(Size.SMALL, box.count)")
    assert first(seen)[0].startswith("f(Box(size=Size.LARGE, count=") and answerable(seen)


@pytest.mark.parametrize(
    ("header", "bodies", "start"),
    [
        ("async def", ("return n", "return min(n, 5)"), "asyncio.run(f(6))"),
        ("def", ("yield from range(min(n, 9))", "return iter(range(min(n, 5)))"), "list(f(6))"),
        ("def", ("while True:\n    yield n", "while True:\n    yield min(n, 5)"), "list(islice(f(6)"),
        ("async def", ("yield n", "yield min(n, 5)"), "asyncio.run(listed(f(6)))"),
    ],
)
def test_coroutines_and_generators_are_run(compare, header, bodies, start):
    seen = compare(f"{header} f(n): ...", ["n=3"], *(f"{header} f(n):\n{textwrap.indent(b, '    ')}" for b in bodies))
    assert first(seen)[0].startswith(start) and answerable(seen)


def test_numpy_arrays(compare):
    seen = compare("import numpy\ndef f(a): ...", ["a=numpy.array([1.0, 2.0])"], "return a * 2", "return abs(a) * 2")
    assert first(seen)[0].startswith("f(np.array([-") and answerable(seen)


def test_pandas_frames(compare):
    pytest.importorskip("pandas")
    cases = ["t=pandas.DataFrame({'a': [1, 2], 'b': [3, 4]})"]
    seen = compare("import pandas\ndef f(t): ...", cases, "return t[t.a > 1]", "return t[t.a == 2]")
    assert first(seen)[0].startswith("f(pd.DataFrame(") and answerable(seen)


def test_lambdas_and_sentinels_survive_copying(compare):
    source = "UNSET = object()\ndef f(xs, key, default=UNSET): ..."
    bodies = (f"assert default is UNSET\nreturn max({items}, key=key)" for items in ("xs", "xs[::-1]"))
    seen = compare(source, ["xs=[3, 4], key=lambda x: x % 2, default=UNSET"], *bodies)
    assert first(seen)[0].endswith("], lambda x: x % 2)") and answerable(seen)


def test_recursion_and_helpers_stay_each_versions_own(compare):
    source = "import functools\n@functools.cache\ndef f(n): ..."
    bodies = (
        f"def step(n):\n    return {s}\ndef f(n):\n    return f(n - 1) + step(n) if n > 0 else 0"
        for s in ("n", "abs(n)", "n % 4")
    )
    seen = compare(source, ["n=3"], *bodies)
    assert seen.classes == (0, 0, 2) and first(seen) == ("f(4)", ["10", "6"])


@pytest.mark.parametrize(
    "fault",
    [
        "while True: pass",
        "sum(range(10**15))",
        "import time; time.sleep(600)",
        "import ctypes; ctypes.string_at(0)",
        "import os; os._exit(0)",
        "return [0] * 10**10",
        "return 'x' * 10**6",
        "open(PRECIOUS, 'w').close()",
    ],
)
def test_a_fault_costs_its_input_alone(compare, fault, tmp_path):
    (precious := tmp_path / "precious").write_text("kept")
    faulty = f"import faulthandler; faulthandler.disable()\nif n == 2:\n    {fault}\nreturn min(n, 5)"
    seen = compare(f"PRECIOUS = {str(precious)!r}\ndef f(n): ...", ["n=3"], "return n", faulty)
    assert first(seen) == ("f(6)", ["6", "5"]) and precious.read_text() == "kept"


def test_crashes_without_end_leave_what_was_seen_before_them(compare):
    seen = compare("import os\ndef f(n): ...", ["n=3"], "return n", "if n > 3:\n    os._exit(1)\nreturn max(n, 1)")
    assert first(seen) == ("f(0)", ["0", "1"])


def test_an_unstable_version_stands_alone_unless_all_are(compare):
    source, wobbly = "import random\ndef f(n): ...", "return n + random.random()"
    seen = compare(source, ["n=3"], "return n", wobbly, "return +n")
    assert seen.classes == (0, 1, 0) and first(seen)[1][1] == "varies from call to call"
    assert compare(source, ["n=3"], wobbly, f"{wobbly} * 1").obstacle


@pytest.mark.parametrize("body", ["return lambda: n", "SEEN.append(n)"])
def test_nothing_to_compare_is_not_agreement(compare, body):
    seen = compare("SEEN = []\ndef f(n): ...", ["n=3"], body, f"n = n\n{body}")
    assert seen.inputs == 0 and seen.obstacle


def test_no_test_is_offered_where_a_decorator_may_change_the_result(compare):
    source = "def doubled(g):\n    return lambda n: 2 * g(n)\n@doubled\ndef f(n): ..."
    seen = compare(source, ["n=3"], "return n", "return min(n, 5)")
    assert seen.classes == (0, 1) and not any(result.check for result in seen.findings[0].results)
