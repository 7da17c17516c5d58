import pytest

from audition.python.changes.fingerprints import fingerprint, still_holds

SOURCE = '''\
"""Words."""
import os
from math import ceil, floor

LIMIT = 1
NAME = f"{LIMIT!r:>{LIMIT}} é" "!"


@cache
def ran(x, *, y=None):
    """More words."""
    return floor(x)


def outer():
    return lambda: 1


def unused():
    return 0


@show.register
def _(x: int):
    return 1


class Plain:
    size = 1

    def used(self):
        return self.inherited()


class Child(Plain): pass


if os.name:
    MODE = 1
else:
    MODE = 2
# The end.
'''
RAN = [1, 9, 16, 23, 31]
END = "# The end."


def holds(old, new, ran=RAN):
    assert old in SOURCE
    return still_holds("m.py", SOURCE.replace(old, new).encode(), fingerprint("m.py", SOURCE.encode(), ran))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\n", "\r\n"),
        ("floor(x)", "floor(\n        x,  # why\n    )"),
        ('"""More words."""', '"""\n    More words. \n    """'),
        ("import os\nfrom math import ceil, floor", "from math import floor\nfrom math import ceil\nimport os"),
        ("LIMIT = 1\n", "LIMIT = 1; "),
        ("def unused():\n    return 0", "def unused(a):\n    return a"),
        ("def unused():\n    return 0", ""),
        ("size = 1", "size = 1\n    other = 2\n    @property\n    def list(self): ..."),
        (END, "import os.path, re\nWORD = re.compile('a')\n@functools.lru_cache(1)\ndef new(): print()"),
        (END, "@dataclass\nclass New(Plain):\n    x: int = Column()\n    def __eq__(self, other): ..."),
        (END, "try:\n    import fast\nexcept ImportError:\n    fast = None"),
    ],
)
def test_what_the_tests_did_not_use_makes_no_difference(old, new):
    assert holds(old, new)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("floor(x)", "ceil(x)"),
        ("@cache\n", ""),
        ("lambda: 1", "lambda: 2"),
        ("def used", "def renamed"),
        ("LIMIT = 1", "LIMIT = 1.0"),
        ("size = 1", "size = 2"),
        ("Child(Plain)", "Child"),
        ("from math", "from numpy"),
        ("import os\n", ""),
        ("if os.name", "if not os.name"),
        ("MODE = 1\nelse:\n    MODE = 2", "MODE = 2\nelse:\n    MODE = 1"),
        ("size = 1", "size = 1\n    def __bool__(self): ..."),
        ("(Plain): pass", "(Plain):\n    def used(self): ..."),
        ("(Plain): pass", "(Plain):\n    def inherited(self): ..."),
        ("(Plain): pass", "(Plain):\n    def visit_Name(self): ..."),
        ("(Plain): pass", "(Plain): field = 1"),
        (END, "os.chdir('/')"),
        (END, "X = set_up()"),
        (END, "X = os.environ['A'] = 'b'"),
        (END, "LIMIT = 1"),
        (END, "LIMIT += 1"),
        (END, "def ran(): ..."),
        (END, "def max(): ..."),
        (END, "from numpy import floor"),
        (END, "from numpy import *"),
        (END, "if os.sep: LIMIT = 2"),
        (END, "@show.register\ndef _(x: bool): ..."),
        (END, "@pytest.fixture(autouse=True)\ndef clean(): ..."),
        (END, "def ("),
    ],
)
def test_a_change_to_what_they_used_or_a_new_effect_does(old, new):
    assert not holds(old, new)


def test_in_a_tests_own_file_the_whole_tree_counts():
    assert holds("return 0", "return (0)  # why", ran=None)
    assert not holds("return 0", "return 1", ran=None)
    assert not holds(END, "def new(): ...", ran=None)


def test_other_files_go_by_their_bytes():
    for path, content in (("a.json", b"[1]\n"), ("m.py", b"def (\n")):
        recorded = fingerprint(path, content, [])
        assert len(recorded) == 1
        assert still_holds(path, content.replace(b"\n", b"\r\n"), recorded)
        assert not any(still_holds(path, other, recorded) for other in (content + b"\n", b"", None))


def test_the_stored_format_never_changes():
    assert fingerprint("m.py", SOURCE.encode(), RAN) == {
        "<file>": "UAxEl409FjUJ",
        "ran": "WNPbLlwVzgrV",
        "outer": "4lf6d-nsOyHl",
        "_": "OJtUvNrMX6Us",
        "Plain.used": "OJNszUEQQLo3",
        "<code>": "KUA_umhVliv7R3IXAubkAScyBD9PipFawmhLufuoIA35GvRj0BzPUyPExKy9",
        "<imports>": "9RfWsFJB2NWatpxqYE",
        "<others>": "fyX0CV",
    }
    assert fingerprint("m.py", SOURCE.encode(), None)["<tree>"] == "U_N_5Zf7wltc"


def test_a_new_method_counts_where_methods_are_looked_up_by_name():
    old = b"class Shell:\n    def run(self, word):\n        return getattr(self, 'do_' + word, None)\n"
    assert not still_holds("m.py", old + b"\n    def do_quit(self): ...\n", fingerprint("m.py", old, [2]))
