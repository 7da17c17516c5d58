"""Marked code says which way it went, and does just what plain code does."""

import ast
import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import audition.guest
from audition.behaviour.compared import Compared
from audition.model.code import Target
from audition.python.locate import read_module
from audition.service.comparing.marked_code import MarkedCode
from audition.testing import marking

TARGET = Target("m.py", "f")
PYTHONS = [sys.executable, *filter(None, map(os.environ.get, ("OLDEST_PYTHON", "NEWEST_PYTHON")))]
PLAIN_AND_MARKED = """
import json, sys, traceback, warnings
from audition_guest import channel
channel.FOLDER = sys.argv[1]
from audition_guest import marks

class Noisy:
    def __init__(self, truth):
        self.truth = truth
    def __repr__(self):
        return f"Noisy({self.truth})"
    def __bool__(self):
        warnings.warn(repr(self), stacklevel=2)
        return 1 / (self.truth + 1) < 1

def outcome(code, call):
    names = {"Noisy": Noisy}
    exec(code, names)
    with warnings.catch_warnings(record=True) as asked:
        warnings.simplefilter("always")
        try:
            result = repr(eval(call, names))
        except Exception as error:
            result = [(frame.name, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    return result, [(str(each.message), each.filename, each.lineno) for each in asked], names["f"].__code__.co_varnames

source, calls = json.load(sys.stdin)
marks.open_log()
plain, marked = compile(source, "m.py", "exec"), marks.compiled(source, "m.py")
print(json.dumps([(outcome(plain, call), outcome(marked, call), marks.take_places()) for call in calls]))
"""


def ways_taken(folder, source, calls, python=sys.executable):
    """For each call, the ways that it took. Fails if the marks changed anything."""
    module = read_module("m.py", source := textwrap.dedent(source).lstrip())
    statements = list(marking.statements_in(TARGET, module, module.named("f")))
    marks = marking.marks_of(statements)
    (folder / "marks.json").write_text(json.dumps(marking.positions_of(statements)))
    (folder / "marks").write_bytes(bytes(len(marks)))
    answer = subprocess.check_output(
        [python, "-B", "-W", "error", "-c", PLAIN_AND_MARKED, folder],
        input=json.dumps([source, calls]).encode(),
        cwd=Path(audition.guest.__file__).parent,
    )
    found = []
    for plain, marked, places in json.loads(answer):
        assert marked == plain
        branches = filter(None, (marks[place].branch for place in places))
        found.append({f"{ast.unparse(node)}: {way.value}" for node, way in branches})
    return found


@pytest.mark.parametrize("python", PYTHONS)
def test_each_operand_and_loop_says_which_way_it_went(tmp_path, python):
    source = """
        def f(a, b, items):
            if a and not b:
                return 1
            for item in items:
                a = a or item
            while True:
                return [f"{1 if b else 2}" for item in items if item > 1]
        """
    assert ways_taken(tmp_path, source, ["f(1, 0, [])", "f(0, 0, [])", "f(0, 1, [1, 2])"], python) == [
        {"a: true", "not b: true"},
        {"a: false", "items: empty"},
        {"a: false", "a: true", "item > 1: false", "item > 1: true", "b: true", "f'{(1 if b else 2)}': evaluated"},
    ]


@pytest.mark.parametrize("python", PYTHONS)
@pytest.mark.parametrize(
    "body",
    [
        "return a or b or c",
        "return a and b or c",
        "return (a or b) and c",
        "return not (a and b), not a or c",
        "return 1 if a and (b or not c) else 2",
        "return [x for x in (a, b) if x or c], (lambda: a and b)()",
        "while not (a or b) and c:\n        return 1",
        "if (found := a or b) and c:\n        return found",
        "class Inner:\n        x = 1 if a else b and c\n    return Inner.x, sorted(vars(Inner))",
    ],
)
def test_marks_ask_for_no_more_truths_and_leave_no_trace(tmp_path, body, python):
    truths = (0, 1, -1)  # the last one raises
    calls = [f"f(Noisy({a}), Noisy({b}), Noisy({c}))" for a in truths for b in truths for c in truths]
    assert any(ways_taken(tmp_path, f"def f(a, b, c):\n    {body}\n", calls, python))


def changed_lines(*versions):
    code = MarkedCode(Compared([{"m.py": read_module("m.py", text)} for text in versions], [TARGET], True))
    return [
        sorted({mark.line for place, mark in enumerate(marks) if changed >> 8 * place & 1})
        for marks, changed in zip(code.marks, code.changed([TARGET]), strict=True)
    ]


def test_a_statement_is_changed_by_any_of_its_lines_and_not_by_its_layout():
    old = "def f(a):\n    b = g(a, 1)\n    return g(\n        b,\n        1)\n"
    new = "def f(a):\n    b = g(a,\n          1)\n    return g(\n        b,\n        2)\n"
    assert changed_lines(old, new) == [[3], [4]]


def test_a_repeated_statement_and_one_under_another_condition_are_changed():
    old = "def f(a):\n    if a:\n        g()\n        h()\n    return 1\n"
    assert changed_lines(old, old.replace("        h()", "    h()")) == [[4], [4]]
    assert changed_lines(old, old.replace("    return", "    g()\n    return")) == [[], [5]]


def test_a_new_private_helper_is_part_of_the_change():
    new = "def f(a):\n    return _g(a)\ndef _g(a):\n    return a\ndef _unused():\n    return 1\n"
    assert changed_lines("def f(a):\n    return a\n", new) == [[2], [2, 4]]
