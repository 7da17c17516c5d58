import ast
import importlib
import inspect

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from audition.errors import InvalidReply, Refusal
from audition.model.code import Change, Scope
from audition.python.layout import reindent
from audition.python.locate import read_module, stubs_in
from audition.python.splice import splice
from audition.python.text import decode, encode
from python.replying import read

seeded = settings(derandomize=True, deadline=None, max_examples=100, database=None)
STATEMENTS = [
    ["x = 1  # é"],
    ["if x:", "{unit}y = 2", "else:", "{unit}# why", "{unit}y = 3"],
    ["s = '''one\n  two\n\n'''"],
    ["t = f'''{{x}}\n{{x}}'''"],
    ["z = (1,", "     2)"],
    ["w = 1 + \\", "{unit}2"],
    ["def inner():", "{unit}return '\u2028```'"],
    ["", "x = 2; y = 3"],
]
HEADERS = [
    ["def f(self):"],
    ["@staticmethod", "async def f(", "{unit}self,  # me", ") -> 'a:b':"],
    ["def f(self):  # note", '{unit}"""Words', "", '{unit}# and more."""'],
]
units = st.sampled_from(["    ", "  ", "\t"])


def block(lines, margin, unit):
    return "".join((margin + line.format(unit=unit) if line else "") + "\n" for line in lines)


@seeded
@given(
    st.sampled_from(HEADERS),
    st.lists(st.sampled_from(STATEMENTS), min_size=1, max_size=4),
    units,
    units,
    st.booleans(),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["", "\x0c\n# \U0001f600\x85\n", "import os\r\n\n"]),
    st.sampled_from(["", "\n\n# end", "\nLAST = 1\n"]),
    st.sampled_from(["utf-8", "utf-8-sig"]),
)
def test_a_splice_gives_the_replys_program_and_keeps_every_other_byte(
    header, statements, file_unit, reply_unit, in_class, newline, above, below, encoding
):
    margin = file_unit * in_class
    kept = above + ("class C:\n" * in_class + block(header, margin, file_unit)).replace("\n", newline)
    content = (kept + f"{margin}{file_unit}pass{newline}" + below).encode(encoding)
    code = "def f(self):\n" + block([line for lines in statements for line in lines], reply_unit, reply_unit)
    module = read_module("m.py", decode(content, "m.py"))
    function = module.named("C.f" if in_class else "f")

    text = read(f"````python\n{code}````", {"m.py": content}, f"m.py::{function.name}").files["m.py"]

    assert encode(text, like=content).startswith(kept.encode(encoding))
    assert text.endswith(below)
    wanted = list(map(ast.dump, ast.parse(code).body[0].body))
    assert list(map(ast.dump, read_module("m.py", text).named(function.name).node.body))[-len(wanted) :] == wanted


PIECES = ["```", "```python", "\n", "\n    ", "\n\t", "def f(x):", "class C:", "return x", "'''", "(", ")", "\\", "#"]
PIECES += ["import a.b", "a.b", "y = g()", "def g():", "</think>", "...", ";", "\x0c", "\r", "global y", "@d", "é", " "]


@settings(seeded, max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=14), st.sampled_from(Scope))
def test_any_reply_is_either_invalid_or_compiles(pieces, scope):
    try:
        text = read("".join(pieces), {"m.py": "def f(x):\n    pass\n"}, "m.py::f", scope).files["m.py"]
    except InvalidReply as why:
        assert str(why)
    else:
        assert compile(text, "m.py", "exec")


@pytest.mark.parametrize("name", ["textwrap", "rich.markup", "_pytest.monkeypatch"])
def test_every_function_of_real_code_comes_back_byte_for_byte(name):
    module = read_module("m.py", inspect.getsource(importlib.import_module(name)))
    functions = [function for function in module.functions.values() if not function.is_stub]
    assert functions
    for function in functions:
        for text in (function.text, reindent(function.text, "", "  ")):
            done = read(f"````\n{text}````", {"m.py": module.text}, f"m.py::{function.name}")
            assert (done.files["m.py"], done.dropped) == (module.text, [])
    for scope in Scope:
        done = read(f"````\n{module.text}````", {"m.py": module.text}, f"m.py::{functions[0].name}", scope)
        assert (done.files["m.py"], done.dropped) == (module.text, [])


def test_every_function_has_a_name_of_its_own():
    source = (
        "class A:\n    @property\n    def x(self): ...\n    @x.setter\n    def x(self, v): ...\n"
        "@overload\ndef f(a: int): ...\ndef f(a):\n    def inner(): ...\nif True:\n    def g(): ...\n"
    )
    module = read_module("m.py", source)
    assert list(module.functions) == ["A.x", "A.x.setter", "f#1", "f", "g"]
    assert [module.around(line).name for line in (3, 8)] == ["A.x.setter", "f"]
    with pytest.raises(Refusal, match=r"Did you mean m\.py::A\.x\?"):
        module.named("x")


def test_a_class_or_a_file_means_the_stubs_that_want_a_body():
    source = (
        "class A(ABC):\n    def __init__(self): pass\n    @abc.abstractmethod\n    def a(self): ...\n"
        "    def done(self): return 1\n    class In:\n        def b(self): 'Doc.'\n"
        "class AB(Protocol[T]):\n    def c(self): ...\n@overload\ndef f(a: int): ...\ndef f(a): raise NotImplementedError\n"
    )
    module = read_module("m.py", source)
    names = [[function.name for function in stubs_in(module, name)] for name in (None, "A", "A.In", "AB")]
    assert names == [["A.__init__", "A.In.b", "f"], ["A.__init__", "A.In.b"], ["A.In.b"], []]


@pytest.mark.parametrize("codec", ["hex", "undefined"])
def test_a_coding_line_that_names_no_text_encoding_is_refused(codec):
    with pytest.raises(Refusal, match="cannot be read as Python"):
        decode(f"# coding: {codec}\n".encode(), "m.py")


def test_a_stored_change_adds_only_what_the_module_lacks():
    module = read_module("m.py", "import os\n\nK = 1\n\n\nclass C:\n    def f(self): ...\n")
    function, method = "    def f(self):\n        return K\n", "    def g(self): ...\n"
    change = Change(function, ("import os\n", "import os.path\n"), ("K = 1\n", "L = 2\n"), (method,))
    assert splice(module, module.named("C.f"), change) == (
        f"import os\nimport os.path\n\nK = 1\nL = 2\n\n\nclass C:\n{function}\n{method}"
    )
