"""A test made from an answer must mean under unittest what it means under pytest."""

import unittest

import pytest

from audition.model.agreement import Check
from audition.python.new_tests import with_tests
from audition.python.unittest_style import for_unittest


def outcome(body, function):
    source = with_tests(b"", "test_f.py", "f", [for_unittest(Check(body, ("import pytest",)), "unittest")]).decode()
    names, result = {"f": eval(f"lambda: {function}"), "__name__": "test_f"}, unittest.TestResult()
    exec(source, names)
    unittest.defaultTestLoader.loadTestsFromTestCase(names["ExampleTests"]).run(result)
    assert result.testsRun == 1 and "pytest" not in source
    return result.wasSuccessful()


@pytest.mark.parametrize(
    ("body", "right", "wrong"),
    [
        ("assert f() == [1]", "[1]", "[2]"),
        ("assert f() is None", "None", "0"),
        ("assert not (1 in f())", "[]", "[1]"),
        ("assert callable(f())", "len", "1"),
        ("assert f() == pytest.approx(-0.30000000000000004, rel=1e-9, abs=1e-9)", "-0.3", "-0.300001"),
        ("assert f() == pytest.approx({'a': 0.1234567, 'b': 'x'}, rel=1e-9)", "{'a': 0.1234567, 'b': 'x'}", "{'a': 0.1234567, 'b': 'x', 'c': 1}"),
        ("assert f() == pytest.approx([float('nan'), 1], nan_ok=True)", "[float('nan'), 1]", "[0, 1]"),
        ("with pytest.raises(ValueError, match='base'):\n    f()", "int('x')", "float('x')"),
        ("with pytest.raises(LookupError) as caught:\n    f()\nassert caught.type is KeyError\nassert caught.value.args == (1,)", "{}[1]", "{}[2]"),
        ("f()\nassert capsys.readouterr().out == 'a\\n'", "print('a')", "print('b')"),
        ("with caplog.at_level('DEBUG'):\n    f()\nassert 'a b' not in caplog.text", "None", "__import__('logging').info('a b')"),
    ],
)  # fmt: skip
def test_each_kind_of_assertion(body, right, wrong):
    assert (outcome(body, right), outcome(body, wrong)) == (True, False)


def test_several_tests_share_one_class_and_none_is_added_twice():
    checks = [for_unittest(Check(f"assert f({n}) == {n}", ("from m import f",)), "django.test") for n in (1, 2)]
    before = b"from django.test import TestCase\r\n\r\n# Create your tests here.\r\n"
    once = with_tests(before, "tests.py", "f", checks)
    assert once.startswith(before) and once.count(b"\n") == once.count(b"\r\n")
    assert (once.count(b"class ExampleTests(django.test.TestCase)"), once.count(b"def test_f")) == (1, 2)
    assert with_tests(once, "tests.py", "f", checks) == once
