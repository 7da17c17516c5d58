import importlib
import inspect

import pytest

from audition.python.changes.matching import match_all
from audition.python.definitions import Kind
from audition.python.locate import read_module

AWKWARD = '''\
#!/usr/bin/env python
"""Words."""
import os; import sys
\x0c
# Free.

# About f.
@(
    cache
)
def f(): ...  # beside
    # under f

class A(
    B,  # why
):
    # About x.
    x = """
# no comment
"""
# At the margin.
    def m(self):
        pass

    # Last in A.
if a: b = 1
# About the next branch.
elif c:
    def g(): ...
else:
    if d:
        pass
try:
    import fast
except* E as e:
    pass
finally: pass
match (
    x
):
    # First.
    case 1:
        y = 1
for i in ():
    pass
else:
    z = \\
        2
# The end.

'''


def outline(text):
    return read_module("m.py", text)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("module", [None, "fractions", "_pytest.compat"])
def test_each_line_belongs_to_one_definition_and_functions_keep_their_names(module, newline):
    text = (inspect.getsource(importlib.import_module(module)) if module else AWKWARD).replace("\n", newline)
    read = outline(text)
    assert "".join(line for member in read.members for line in member.blank + member.lines) == text
    assert [found.name for found in read.walk() if found.kind is Kind.FUNCTION] == list(read.functions)


def test_comments_belong_to_what_they_touch():
    found = {definition.name: definition for definition in outline(AWKWARD).walk()}
    assert (found["f"].above, found["f"].code[0], found["f"].below) == (("# About f.\n",), "@(\n", ("    # under f\n",))
    assert found["A.x"].above == ("    # About x.\n",)
    assert found["A"].members[-1].code == ("    # Last in A.\n",)
    assert found["elif c:"].above == ("# About the next branch.\n",)
    assert found["__doc__"].above == ()
    assert {found[name].kind for name in ("#!/usr/bin/env python", "# Free.", "# The end.")} == {Kind.COMMENT}


def handler(kind, body="pass", name="_"):
    return f"@show.register\ndef {name}(x: {kind}):\n    {body}\n"


def overload(kind):
    return f"@overload\ndef f(x: {kind}): ...\n"


@pytest.mark.parametrize(
    ("one", "other", "wanted"),
    [
        (handler("int"), handler("list"), {}),
        (handler("int", name="h"), handler("list", name="h"), {"h": "h"}),
        (handler("int", name="h"), handler("int", "1", name="h") + handler("list", name="h"), {"h": "h#1"}),
        (handler("int"), handler("int", "return 1") + handler("list"), {"_": "_#1"}),
        (handler("int") + handler("str"), handler("str", "1") + handler("int", "2"), {"_#1": "_", "_": "_#1"}),
        (handler("int"), handler("int").replace("x:", "renamed:"), {"_": "_"}),
        (overload("int") + "def f(x): 1\n", overload("str") + overload("int") + "def f(y): 2\n", {"f#1": "f#2", "f": "f"}),
        ("def f(x): 1\n", "@cache\nasync def f(x, y): 2\n", {"f": "f"}),
        ("@property\ndef x(s): 1\n", "@property\ndef x(s): 2\n@x.setter\ndef x(s, v): 1\n", {"x": "x"}),
        ("if a:\n    def f(): 1\n", "if b:\n    def f(): 1\nelif a:\n    def f(): 2\n", {"f": "f"}),
        ("if a:\n    def f(): 1\nelse:\n    def f(): 2\n", "if a:\n    pass\nelse:\n    def f(): 1\n", {"f": "f"}),
    ],
)  # fmt: skip
def test_namesakes_are_told_apart(one, other, wanted):
    matches = match_all(outline(one).members, outline(other).members)
    assert {a.name: b.name for a, b in matches.items() if a.kind is Kind.FUNCTION} == wanted
