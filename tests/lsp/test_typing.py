"""After an edit, only part of a file is parsed again. The answer must be that of parsing it all."""

import ast
import random
from pathlib import Path

import pytest

from audition.lsp.documents import Document, label_of
from audition.python import pieces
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
LARGE_CLASS = "class Large:\n" + "".join(f"    def m{n}(self):\n        return {n}.5\n\n" for n in range(50))


def opened(text):
    document = Document("file:///a.py", Path("/a.py"), text, 0)
    assert document.functions
    return document


def shown(document):
    functions = [
        (name, own.start, own.end, own.text, own.wants_a_body, label_of(own))
        for name, own in document.functions.items()
    ]
    return functions, {line: [stub.name for stub in stubs] for line, stubs in document.classes_of_stubs.items()}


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


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_random_edits_give_what_a_full_parse_gives(ending):
    chance, counts = random.Random(ending), {True: 0, False: 0}
    for _ in range(120):
        document = opened(good := SOURCE.replace("\n", ending))
        for version in range(8):
            text = edited(chance.choice([good, good, document.text]), chance, ending)
            document, whole = document.changed_to(text, version), Document(document.uri, document.path, text, version)
            counts[parses := bool(whole.located)] += 1
            assert bool(document.located) == parses, text
            if parses:
                assert shown(document) == shown(whole), text
                good = text
            for function in document.functions.values():
                there = split_lines(text)[function.start : function.end]
                assert "".join(line.rstrip("\r\n") + "\n" for line in there) == function.text, text
    assert min(counts.values()) > 200


@pytest.mark.parametrize("typed", ["return 25.75", "return (25", 'return """25""" +'])
def test_a_keystroke_in_a_large_class_parses_only_its_surroundings(monkeypatch, typed):
    document, parsed, real = opened(LARGE_CLASS), [], ast.parse
    monkeypatch.setattr(ast, "parse", lambda text, *more, **named: parsed.append(text) or real(text, *more, **named))
    assert document.changed_to(LARGE_CLASS.replace("return 25.5", typed), 1).functions["Large.m49"].start == 148
    monkeypatch.undo()
    assert max(text.count("return") for text in parsed) == 3


@pytest.mark.parametrize(
    ("typed", "changed"),
    [("        more(\n", {"Large.m25"}), ("    @mark(\n", {"Large.m26"}), ("    def half(\n", set())],
)
def test_a_half_typed_line_changes_the_function_that_it_continues_or_decorates(typed, changed):
    document = opened(LARGE_CLASS)
    broken = document.changed_to(LARGE_CLASS.replace("    def m26", f"{typed}    def m26"), 1)
    assert document.functions.keys() - broken.functions.keys() == changed


def test_a_module_parsed_in_pieces_has_the_same_tree_or_the_same_error(monkeypatch):
    def outcome(parser, text):
        try:
            return ast.dump(parser(text), include_attributes=True)
        except SyntaxError as error:
            return error.msg, error.lineno

    chance = random.Random(0)
    for _ in range(300):
        monkeypatch.setattr(pieces, "_PIECE_CHARACTERS", chance.randint(1, 300))
        ending = chance.choice(["\n", "\r\n"])
        text = edited(SOURCE.replace("\n", ending), chance, ending)
        assert outcome(pieces.parse_in_pieces, text) == outcome(parse, text), text
