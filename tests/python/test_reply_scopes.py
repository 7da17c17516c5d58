"""What each scope keeps of a reply, and what it names as dropped."""

from textwrap import dedent

import pytest

from audition.errors import InvalidReply
from audition.model.code import Scope
from audition.python.replies import OutOfScope
from projects import fenced
from python.replying import read

BODY, FUNCTION, FILE, PROJECT = Scope
TWO = "def f(x):\n    return x\n\n\ndef g(x):\n    return x\n"
F = "def f(x):\n    return abs(x)\n"
ONLY_F = TWO.replace("return x", "return abs(x)", 1)


def merged(reply, source=TWO, targets="f", scope=BODY):
    done = read(fenced(reply), {"m.py": source}, " ".join(f"m.py::{name}" for name in targets.split()), scope)
    return done.files["m.py"], done.dropped


def text(code):
    return dedent(code).lstrip("\n")


def test_a_sibling_is_named_until_the_scope_keeps_it():
    both = TWO.replace("return x", "return abs(x)")
    assert merged(both) == (ONLY_F, [("definition", "m.py::g", FILE)])
    assert merged(both, scope=FILE) == merged(both, targets="f g") == (both, [])
    assert merged(F, targets="f g") == (ONLY_F, [])


@pytest.mark.parametrize(
    "rest",
    [
        "def g(x):\n    ...",
        "def g(x): pass",
        "def g(x):\n    # unchanged",
        "def g(...):\n    # ... existing code ...",
        "def g(x):\n  return (x)",
        "print(f(-3))\nassert f(1) == 1",
        "data = [1]\nresult = f(data)\nprint(result)",
        "import sys\ndef main():\n    print(f(sys.argv))\nif __name__ == '__main__':\n    main()",
        "from m import f\nf(1)\ng(2)",
        "# Example usage\nvalue = 3",
    ],
)
@pytest.mark.parametrize("scope", [BODY, PROJECT])
def test_placeholders_restatements_and_demos_are_neither_kept_nor_named(rest, scope):
    assert merged(f"{F}\n{rest}", scope=scope) == (ONLY_F, [])


def test_a_changed_definition_that_the_body_uses_asks_for_a_wider_scope():
    reply = "def g(x):\n    return -x\ndef f(x):\n    return g(x)"
    with pytest.raises(OutOfScope, match="rebind `g`") as raised:
        merged(reply)
    assert [(part.name, part.scope) for part in raised.value.dropped] == [("g", FILE)]
    with pytest.raises(OutOfScope, match="does not define `f`"):
        merged("def g(x):\n    return -x")
    assert "return -x" in merged("def g(x):\n    return -x", scope=FILE)[0]


def test_signature_and_decorators():
    source = 'def f(x):  # noqa\n    """Mine."""\n    return x\n'
    reply = "import functools\n@functools.cache\ndef f(x, signed=True):\n    return abs(x)"
    dropped = [("signature", "m.py::f", FUNCTION), ("decorators", "m.py::f", FUNCTION)]
    assert merged(reply, source) == (source.replace("return x", "return abs(x)"), dropped)
    wanted = (
        'import functools\n\n\n@functools.cache\ndef f(x, signed=True):  # noqa\n    """Mine."""\n    return abs(x)\n'
    )
    assert merged(reply, source, scope=FUNCTION) == (wanted, [])
    assert merged("def f(x: int) -> int:\n    return abs(x)") == (ONLY_F, [])


def test_a_sibling_that_is_repeated_without_its_decorator_keeps_it():
    source = TWO.replace("def g", "@cache\ndef g")
    assert merged(ONLY_F, source, scope=FILE) == (source.replace("return x", "return abs(x)", 1), [])


def test_a_method_shown_alone_stays_the_kind_of_member_that_it_is():
    source = "class C:\n\t@property\n\tdef f(self):\n\t\tpass\n"
    reply = 'def f(self):\n    """One.\n\n    Two.\n    """\n    return 1'
    wanted = source.replace("pass", '"""One.\n\n\t\tTwo.\n\t\t"""\n\t\treturn 1')
    assert merged(reply, source, "C.f", FUNCTION) == (wanted, [])


def test_doctests_can_be_added_to_but_not_changed():
    def function(examples, body):
        return f'def f(x):\n    """Doc.\n\n    {examples}\n    """\n    return {body}\n'

    mine, more = ">>> f(1)\n    0", ">>> f(1)\n    0\n    >>> f(2)\n    0"
    source = function(mine, "x")
    assert merged(function(more, "0"), source, scope=FUNCTION) == (function(more, "0"), [])
    cheat = function(">>> f(1)\n    5", "5")
    assert merged(cheat, source, scope=FILE) == (function(mine, "5"), [("definition", "m.py::f.__doc__", None)])
    assert merged("def g(x):\n    return 1\nf = abs", f"{source}def g(x): ...\n", "g", FILE)[0].startswith(source)


def test_tests_in_a_source_file_are_never_touched():
    tests = "\n\ndef test_f():\n    assert f(-1)\n\n\nclass TestF:\n    def test_a(self):\n        assert f(1)\n"
    reply = f"{F}def test_f():\n    assert 1\nclass TestF:\n    def test_a(self):\n        assert 1\npytestmark = 1"
    result, dropped = merged(reply, TWO + tests, scope=PROJECT)
    assert result == ONLY_F + tests
    assert dropped == [("definition", f"m.py::{name}", None) for name in ("test_f", "TestF.test_a", "pytestmark")]


EXERCISE = text('''
    # Directions
    EAST = None  # to the right
    NORTH = None


    class Blocked(Exception):
        """Raised at a wall."""

        pass


    class Empty(Exception): pass  # noqa


    class Robot:
        def __init__(self, direction=NORTH):
            pass

        def name(self):
            return "mine"


    class Room:
        def __init__(self):
            pass
''')
SOLUTION = """
    from dataclasses import dataclass

    EAST = 0
    NORTH = 1
    WEST = 2

    class Blocked(Exception):
        def __init__(self, where):
            self.where = where

    class Empty(ValueError):
        code = 1

    class Robot:
        STEP = 1

        def __init__(self, direction=NORTH):
            self.place = Place(self.STEP)

        def move(self):
            return 1

    @dataclass
    class Place:
        x: int

    class Room:
        def __init__(self):
            self.robots = []

    robot = Robot()
    robot.move()
"""


def test_an_exercise_under_the_file_scope():
    assert merged(SOLUTION, EXERCISE, "Robot.__init__ Room.__init__", FILE) == (
        text('''
            # Directions
            from dataclasses import dataclass

            EAST = 0  # to the right
            NORTH = 1
            WEST = 2


            class Blocked(Exception):
                """Raised at a wall."""

                def __init__(self, where):
                    self.where = where


            class Empty(ValueError):  # noqa
                code = 1


            @dataclass
            class Place:
                x: int


            class Robot:
                STEP = 1

                def __init__(self, direction=NORTH):
                    self.place = Place(self.STEP)

                def move(self):
                    return 1

                def name(self):
                    return "mine"


            class Room:
                def __init__(self):
                    self.robots = []
        '''),
        [],
    )


def test_an_exercise_under_the_body_scope_names_all_that_it_lacks():
    result, dropped = merged(SOLUTION, EXERCISE, "Robot.__init__ Room.__init__")
    assert all(words in result for words in ("STEP = 1", "class Place", "self.robots", "EAST = None"))
    names = {"EAST", "NORTH", "WEST", "Blocked.__init__", "Empty", "Empty.code", "Robot.move"}
    assert set(dropped) == {("definition", f"m.py::{name}", FILE) for name in names}


@pytest.mark.parametrize(
    ("source", "reply", "wanted"),
    [
        ("A = None\nB = None\n", "A, B = range(2)", "A, B = range(2)\n"),
        ("A = None; B = 2  # two\n", "A = 1", "A = 1\nB = 2  # two\n"),
        ("A = None; C = 3\nB = 2\n", "A = B + 1", "C = 3\nB = 2\nA = B + 1\n"),
        ("X = 0\n# Mine.\nA = None\nB = 2\n", "A = B + 1", "X = 0\n# Mine.\nB = 2\nA = B + 1\n"),
        ("A = None\nB = 2\n", "A = B + 1", "B = 2\nA = B + 1\n"),
        ("T = {}\nT['a'] = 1\n", "T = {...}\nT['a'] = 2\nT['b'] = 3", "T = {}\nT['a'] = 2\nT['b'] = 3\n"),
        ("from os import sep, name\n", "sep = '/'", "from os import name\n\nsep = '/'\n"),
    ],
)
def test_module_level_values_under_the_file_scope(source, reply, wanted):
    assert merged(reply, f"{source}\n\n{TWO}", scope=FILE) == (f"{wanted}\n\n{TWO}", [])


def test_a_new_handler_does_not_replace_one_of_the_same_name():
    source = "@singledispatch\ndef f(x):\n    pass\n\n\n@f.register\ndef _(x: int):\n    return 1\n"
    result, dropped = merged("def f(x):\n    return 0\n@f.register\ndef _(x: str):\n    return 2", source)
    assert "return 1" in result and "return 2" in result and not dropped


FILES = {
    "app/m.py": "from .post import Post\n\n\ndef view():\n    pass\n",
    "app/post.py": b"class Post:\r\n\tid = 1\r\n\r\n\tdef old(self):\r\n\t\treturn 0\r\n",
    "tests/test_m.py": "def test_view():\n    assert view()\n",
    "pytest.ini": "[pytest]\n",
}
VIEW = "def view():\n    return Post().to_dict()"
POST = "class Post:\n    def to_dict(self):\n        return {}"


@pytest.mark.parametrize(
    "reply",
    [
        f"app/post.py\n{fenced(POST)}\napp/m.py\n{fenced(VIEW)}",
        f"### 1. `post.py`\n\n{fenced(POST)}\n{fenced(VIEW)}",
        f"Add this to **app/post.py**:\n{fenced(POST)}\nNow that post.py has it, in m.py:\n{fenced(VIEW)}",
        fenced(f"# File: app/post.py\n{POST}\n\n# app/m.py\n{VIEW}"),
        f"```python:app/post.py\n{POST}\n```\n{fenced(VIEW)}",
    ],
)
def test_a_block_belongs_to_the_file_that_it_names(reply):
    done = read(reply, FILES, "app/m.py::view", PROJECT)
    assert [edit.path for edit in done.edits] == ["app/m.py", "app/post.py"] and not done.dropped
    assert done.edits[1].after == FILES["app/post.py"] + b"\r\n\tdef to_dict(self):\r\n\t\treturn {}\r\n"
    assert read(reply, FILES, "app/m.py::view", FILE).dropped == [("definition", "app/post.py::Post.to_dict", PROJECT)]


def test_repeating_an_imported_class_or_a_test_changes_nothing():
    reply = fenced(f"class Post:\n    id = 1\n    def old(self): ...\n{VIEW}") + "tests/test_m.py\n"
    done = read(reply + fenced(FILES["tests/test_m.py"]), FILES, "app/m.py::view", PROJECT)
    assert done.files == {"app/m.py": f"from .post import Post\n\n\n{VIEW}\n"} and not done.dropped


def test_a_new_module():
    module = '"""Shapes."""\n\nimport json\n\nKEY = 1\n\n\ndef dump(x):\n    return json.dumps(x)\n'
    reply = f"app/shapes.py\n{fenced(module + 'print(dump(1))')}" + fenced(
        "from .shapes import dump\ndef view():\n    return dump(1)"
    )
    assert read(reply, FILES, "app/m.py::view", PROJECT).files["app/shapes.py"] == module
    assert read(reply, FILES, "app/m.py::view").dropped == [("file", "app/shapes.py", PROJECT)]
    assert read(reply, FILES, "app/m.py::view", PROJECT, ["app/shapes.py"]).dropped == [("file", "app/shapes.py", None)]


@pytest.mark.parametrize(
    "path",
    [
        *("tests/test_m.py", "tests/helpers.py", "conftest.py", "app/conftest.py", "pytest.ini", "pyproject.toml"),
        *("sitecustomize.py", "../outside.py", "app/../../outside.py", "/etc/x.py", "~/x.py", ".git/hooks/x.py"),
        "app/m.py/x.py",
    ],
)
def test_files_that_no_scope_may_touch(path):
    done = read(f"{fenced(VIEW)}\n{path}\n{fenced('LIMIT = 1')}", FILES, "app/m.py::view", PROJECT)
    assert list(done.files) == ["app/m.py"] and [(part, scope) for part, _, scope in done.dropped] == [("file", None)]


def test_targets_in_two_files_from_one_block():
    files = {"a.py": "def pack(x): ...\n", "b.py": "def unpack(x): ...\n", "c.py": "def idle(): ...\n"}
    reply = fenced("import json\ndef pack(x):\n    return json.dumps(x)\ndef unpack(x):\n    return x")
    assert read(reply, files, "b.py::unpack a.py::pack c.py::idle", FILE).files == {
        "a.py": "import json\n\n\ndef pack(x):\n    return json.dumps(x)\n",
        "b.py": "def unpack(x):\n    return x\n",
        "c.py": files["c.py"],
    }


@pytest.mark.parametrize(
    ("rest", "reason"),
    [
        (fenced("def g(x):\n    x += 1\n    # ... rest unchanged\n    return x"), "leaves code out"),
        (fenced("def g(x):\n    return (x"), "syntax error"),
        ("m.py\n" + fenced("LIMIT = (1"), "syntax error"),
    ],
)
def test_a_sibling_that_is_not_whole_spoils_only_a_reply_that_may_change_it(rest, reason):
    assert read(fenced(F) + rest, {"m.py": TWO}, "m.py::f").files["m.py"] == ONLY_F
    with pytest.raises(InvalidReply, match=reason):
        read(fenced(F) + rest, {"m.py": TWO}, "m.py::f", FILE)
