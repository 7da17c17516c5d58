"""After an edit, only part of a file is parsed again. The answer must be that of parsing it all."""

import ast
import random

import pytest

from audition.errors import Refusal
from audition.python import layout
from audition.python.editing import Edited
from audition.python.locate import Module, read_module
from audition.python.text import parse, split_lines

SOURCE = '''\
import abc

def first(): ...

@cache
@(
    odd
)
def decorated(x):
    """Says:

def not_one():
    pass
"""
    return x  # \'\'\'

class Shape(Base):
    size = 1

    @property
    def area(self):
        pass

    @area.setter
    def area(self, value):
        raise NotImplementedError

    # A comment.
    async def draw(self,
          where):
        def inner():
            return 1
        return inner

    class Inner:
        def one(self): ...
        def two(self): ...

    @abc.abstractmethod
    def last(self): ...

TEXT = """
def nor_this(): ...
"""
try:
    def twice(): return 1
except ImportError:
\f    def twice(): return 2

@(
    bracketed
)
def é(): ...
def continued():
    return 1 \\

def closes():
    return 2  # """
def end():
    pass'''
LINES = [
    "",
    "# note",
    '"""',
    "'''",
    "x = '''",
    "@mark",
    "pass",
    "x = 1",
    "x = (",
    ")",
    "def new(): ...",
    "def twice():",
]
LINES += ["class New:", "class Shape(Protocol):", "if x:", "else:", "def outer():", "x = 1 + \\"]
KEYS = [*"x (:#@\n\t\\\"'", '"""', "    ", "def ", "\r\n"]


def edited(text, chance, ending):
    lines, place = split_lines(text), chance.randrange(len(text) + 1)
    start = chance.randrange(len(lines) + 1)
    end = start + chance.choice([0, 1, 1, 2, 5, 20])
    match chance.randrange(7):
        case 0:
            return text[:place] + chance.choice(KEYS) + text[place:]
        case 1:
            return text[:place] + text[place + chance.randint(1, 4) :]
        case 2:
            lines[start:end] = []
        case 3:
            lines[start:start] = lines[start:end]
        case 4:
            lines[start:end] = [chance.choice(["if x:", "class New:", "def outer():"]) + ending] + [
                f"    {line}" for line in lines[start:end]
            ]
        case _:
            lines[start : start + chance.randrange(2)] = ["    " * chance.randrange(3) + chance.choice(LINES) + ending]
    return "".join(lines)


def described(text, earlier):
    """All that a module says, or else its error."""
    try:
        module = Module("m.py", text, earlier)
    except SyntaxError as error:
        return None, (error.msg, error.lineno)
    definitions = [
        (found.kind, found.name, found.owner, found.blank, found.above, found.code, found.below, found.syntax)
        for found in module.walk()
    ]
    functions = [
        (name, found.start, found.end, found.node.lineno, layout.header(module, found), found.wants_a_body)
        for name, found in module.functions.items()
    ]
    assert ast.dump(module.tree, include_attributes=True) == ast.dump(parse(text), include_attributes=True), text
    assert {found.node for found in module.functions.values()} <= set(ast.walk(module.tree))
    return module, (definitions, functions)


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_random_edits_give_what_a_full_parse_gives(ending):
    chance, counts = random.Random(ending), {True: 0, False: 0}
    for _ in range(40):
        good = Module("m.py", SOURCE.replace("\n", ending))
        for _ in range(8):
            text = edited(good.text, chance, ending)
            module, said = described(text, good)
            assert said == described(text, None)[1], text
            counts[module is not None] += 1
            for function in () if module else Edited(good, text).untouched().values():
                there = split_lines(text)[function.start : function.end]
                assert "".join(line.rstrip("\r\n") + "\n" for line in there) == function.text, text
            good = module or good
    assert min(counts.values()) > 60


def test_another_version_of_a_file_parses_only_what_differs(monkeypatch):
    text = "".join(f"def f{n}():\n    return {n}\n\n\n" for n in range(30))
    before, parsed, real = read_module("versions.py", text), [], ast.parse
    monkeypatch.setattr(ast, "parse", lambda text: parsed.append(text) or real(text))
    after = read_module("versions.py", "import os\n\n\n" + text.replace("return 15", "x = 1\n    return x"))
    assert (after.named("f15").node.lineno, after.named("f29").start) == (64, before.named("f29").start + 4)
    monkeypatch.undo()
    assert [text.count("def ") for text in parsed] == [2]  # the first function now has blank lines above it
    with pytest.raises(Refusal, match="line 62"):
        read_module("versions.py", text.replace("return 15", "return 15 +"))


def test_a_copy_of_a_function_inside_a_string_is_not_taken_for_it():
    function = "\n\ndef f():\n    return 1\n"
    text = f'"""Doc.\n{function}x\n"""\n{function}\n\nlast = 1\n'
    changed = text.replace("last = 1", "last = 2")
    assert described(changed, Module("m.py", text))[1] == described(changed, None)[1]
