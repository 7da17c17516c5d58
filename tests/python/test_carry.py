import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from audition.model.code import FileEdit
from audition.python.changes.carry import Conflict, carry, counterpart, differing, own_formatting


def function(name, body="pass", indent=""):
    return f"{indent}def {name}():\n{indent}    {body}\n"


def spaced(*parts):
    return "\n\n".join(parts)


def edit(before, after, path="m.py"):
    return FileEdit(path, *(None if side is None else side.encode() for side in (before, after)))


def carried(before, after, onto, **options):
    return carry(edit(before, after), onto.encode(), **options).decode()


def conflict(before, after, onto, **options):
    with pytest.raises(Conflict) as caught:
        carried(before, after, onto, **options)
    return caught.value.name, caught.value.kind


def handler(kind, body="pass"):
    return f"@show.register\ndef _(x: {kind}):\n    {body}\n"


A, B, NEW, MINE = function("a"), function("b"), function("new"), function("mine")
A2, A3 = function("a", "return 2"), function("a", "return 3")
CLASS = "class C:\n    size = 1\n\n" + function("m", indent="    ")

# before, after, onto, wanted
MERGES = {
    "a changed function": (spaced(A, B), spaced(A2, B), spaced(B, MINE, A), spaced(B, MINE, A2)),
    "a helper above": (A, spaced(NEW, A), spaced("X = 1\n", A), spaced("X = 1\n", NEW, A)),
    "a function after a run of constants": ("X = 1\n", spaced("X = 1\n", NEW), "X = 1\nY = 2\n", spaced("X = 1\nY = 2\n", NEW)),
    "a removal": (spaced(A, B), B, spaced(A, B, MINE), spaced(B, MINE)),
    "a move": (spaced(A, B, NEW), spaced(NEW, A, B), spaced(A2, B, NEW), spaced(NEW, A2, B)),
    "a method": (CLASS, CLASS.replace("pass", "1"), CLASS.replace("= 1", "= 2"), CLASS.replace("pass", "1").replace("= 1", "= 2")),
    "a base class": (CLASS, CLASS.replace("C:", "C(B):"), CLASS.replace("pass", "1"), CLASS.replace("C:", "C(B):").replace("pass", "1")),
    "one branch": ("if x:\n  A = 1\nelse:\n  A = 2\n", "if x:\n  A = 3\nelse:\n  A = 2\n", "if y:\n  A = 1\nelse:\n  A = 4\n", "if y:\n  A = 3\nelse:\n  A = 4\n"),
    "a comment above": ("X = 1\n" + A, "X = 1\n# Why.\n" + A, "X = 1\n" + A2, "X = 1\n# Why.\n" + A2),
    "their comments stay": (A, A2, "X = 1\n# Mine.\n" + A + "    # Mine.\n", "X = 1\n# Mine.\n" + A2 + "    # Mine.\n"),
    "two new handlers": (handler("int"), handler("int") + handler("str"), handler("set") + handler("int"), handler("set") + handler("int") + handler("str")),
    "two new calls": ("X = 1\n", "X = 1\nadd(1)\n", "add(2)\nX = 1\n", "add(2)\nX = 1\nadd(1)\n"),
    "the first import": (A, spaced("import os\n", A), spaced('#!/bin/py\n"""Doc."""\n', A), spaced('#!/bin/py\n"""Doc."""\n\nimport os\n', A)),
    "an import in order": (A, spaced("import os\n", A), spaced("import abc\nimport re\n", A), spaced("import abc\nimport os\nimport re\n", A)),
    "an import in its section": (A, spaced("import os\n", A), spaced("import numpy\n", A), spaced("import os\n\nimport numpy\n", A)),
    "an import after the future": (A, spaced("import os\n", A), spaced("from __future__ import annotations\n", A), spaced("from __future__ import annotations\n\nimport os\n", A)),
    "a name into their statement": (A, spaced("from m import b\n", A), spaced("from m import a, c  # why\n", A), spaced("from m import a, b, c  # why\n", A)),
    "a name on its own line": ("from m import a\n", "from m import a, z\n", "from m import (\n    a,\n    c,  # why\n)\n", "from m import (\n    a,\n    c,  # why\n    z,\n)\n"),
    "a name that they removed stays away": ("from m import a, b\n", "from m import a, b, c\n", "from m import b\n", "from m import b, c\n"),
    "merged imports": ("from m import a\nfrom m import c\n", "from m import a, c\n", "import os\nfrom m import a\nfrom m import c\n", "import os\nfrom m import a, c\n"),
    "sorted imports": ("import re\nimport os\n" + A, "import os\nimport re\n" + A, "import re\nimport os\n" + A2, "import os\nimport re\n" + A2),
    "no last newline": (A, spaced(A, NEW), A2.rstrip(), spaced(A2, NEW).rstrip()),
}  # fmt: skip


@pytest.mark.parametrize("case", MERGES)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_edit_is_made_and_undone_beside_other_work(case, newline):
    before, after, onto, wanted = MERGES[case]
    onto, wanted = onto.replace("\n", newline), wanted.replace("\n", newline)
    assert carried(before, after, onto) == carried(before, after, wanted) == wanted
    assert carried(after, before, wanted) == onto


@pytest.mark.parametrize(
    ("before", "after", "onto", "wanted"),
    [
        (A, A2, A3, ("a", "edited")),
        (A, A2, A.replace("pass", "pass  # mine"), ("a", "edited")),
        (A, A2, B, ("a", "edited")),
        (A + B, B, A3 + B, ("a", "edited")),
        (B + A, B, B + "# Mine.\n" + A, ("a", "edited")),
        (B, A2 + B, A3 + B, ("a", "edited")),
        (B, A + B, "a = 1\n" + B, ("a", "edited")),
        (B, "from x import a\n" + B, "from y import a\n" + B, ("a", "edited")),
        ("import os\n" + B, B, "import os  # mine\n" + B, ("import os  # mine", "edited")),
        ("run(1, 2)\n", "run(1, 3)\n", "run(1, 4)\n", ("run(1, 3)", "edited")),
        (B, B + CLASS, B + "class C:\n    other = 1\n", ("C", "edited")),
        (CLASS, CLASS.replace("pass", "1"), B, ("C.m", "no place")),
        (CLASS, CLASS + "    x = 1\n", CLASS.replace("    ", "  "), ("C.x", "no place")),
        ("class C:\n  a\n  del b\n", "class C:\n  a\n", "class C:\n  del b\n", ("", "edited")),
        (A, A2, "def (", ("", "unreadable")),
        (A, function("a", "'€'"), "# coding: latin-1\n" + A, ("", "encoding")),
        (A, None, A + B, ("", "edited")),
    ],
)
def test_other_work_is_never_overwritten(before, after, onto, wanted):
    assert conflict(before, after, onto) == wanted


def test_formatting_gives_way_to_their_edit():
    assert carried(A + B, A.replace("pass", "pass  # why") + B, A3 + B, replace=True) == A3 + B
    assert carried(A + B, A2 + B, A2.replace("2", "(2)") + B) == A2.replace("2", "(2)") + B


def test_other_files_must_match_exactly():
    text = edit("a\nb\n", "a\nc\n", "notes.txt")
    assert carry(text, text.before) == carry(text, text.after) == text.after
    with pytest.raises(Conflict, match=r"notes\.txt: edited"):
        carry(text, b"x\na\nb\n", replace=True)
    assert carry(edit(A, None), A.encode()) is None
    assert carry(edit(None, A), None) == A.encode()


def test_each_version_keeps_its_encoding_and_mixed_line_endings():
    change = edit(A + B, function("a", "'é'") + B)
    assert carry(change, b"# coding: latin-1\r\ndef a():\n    pass\r\nX = '\xe9'\r") == (
        b"# coding: latin-1\r\ndef a():\n    '\xe9'\r\nX = '\xe9'\r"
    )
    assert carry(change, A.encode("utf-8-sig")) == function("a", "'é'").encode("utf-8-sig")


@pytest.mark.parametrize(
    ("working", "committed", "wanted"),
    [
        (spaced(A, NEW, B), spaced(A2, B), spaced(A2, NEW, B)),
        (spaced(NEW, A), A2, spaced(NEW, A2)),
        (spaced(A, B, NEW), A, spaced(A, NEW)),
        (spaced("X = 2\n", NEW), "X = 1", spaced("X = 1\n", NEW.rstrip())),
        (spaced(A, NEW), "", NEW),
        (NEW, B, spaced(B, NEW)),
        (NEW, "from old import new\n", spaced("from old import new\n", NEW)),
        (spaced(A, NEW), "def new(old):\n    return old\n", NEW),
    ],
)
def test_a_whole_function_replaces_the_committed_one_or_goes_among_its_neighbours(working, committed, wanted):
    assert carried(working, working, committed, replace=True, whole=["new"]) == wanted


@pytest.mark.parametrize(
    ("working", "name", "committed"),
    [(CLASS, "C.m", A), (CLASS, "C.m", "class C: ...\n"), ("if x:\n    def a(): ...\n", "a", B), (A, "a", "if x:\n    def a(): 1\n")],
)  # fmt: skip
def test_a_function_cannot_go_in_without_what_is_around_it(working, name, committed):
    assert conflict(working, working, committed, replace=True, whole=[name]) == (name, "no place")


def test_a_new_handler_does_not_replace_a_committed_one():
    head = handler("int") + handler("str")
    before, after = head + handler("list"), head + handler("list", "return 1")
    assert carried(before, after, head, replace=True, whole=["_"]) == after
    assert counterpart(edit(before, after), "_", head.encode()) is None
    assert counterpart(edit(before, after), "_#2", head.encode()).name == "_"


TYPING = "from typing import TYPE_CHECKING\n\nif TYPE_CHECKING:\n    from m import T\n"
FALLBACK = "try:\n    import fast\nexcept ImportError:\n    fast = None\n"


@pytest.mark.parametrize(
    ("working", "body", "committed", "wanted"),
    [
        ("import math\nimport os\n\nRATE = 1\n", "math.pi", "RATE = 0\n", "import math\n\nRATE = 0\n"),
        ("from m import x, y, z\n", "y", "from m import x\n", "from m import x, y\n"),
        ("from new import x\n", "x", "from old import x\n", "from old import x\n"),
        ("import os\nimport os.path\n", "os.path.sep", "import os\n", "import os\nimport os.path\n"),
        ("import os\nimport re\n", "re = 1", "import os\n", "import os\n"),
        (TYPING + "    from m import U\n\nX = 1\n", "x: 'T'", "X = 1\n", TYPING + "\nX = 1\n"),
        (FALLBACK + "X = 1\n", "fast", "X = 1\n", FALLBACK + "X = 1\n"),
    ],
)
def test_the_imports_that_a_function_needs_come_with_it(working, body, committed, wanted):
    done = function("a", body)
    assert carried(spaced(working, A), spaced(working, done), committed, replace=True) == spaced(wanted, done)


def test_only_what_an_edit_touches_can_differ():
    change = edit("X = 1\n" + A + B, "import os\nX = 1\n" + A2 + B)

    def names(other, **options):
        return differing(change, change.before, other and other.encode(), **options)

    assert names("import re\nX = 2\n# Mine.\n" + A + function("b", "1")) == set()
    assert names(A3 + B) == names(B) == names(None) == {"a"}
    assert names("import os\n" + A + function("b", "1"), whole=["b"]) == {"os", "b"}
    assert names("def (") == {"m.py"}


def test_a_formatters_work_is_kept_only_where_the_edit_touched():
    before = "from math import floor\n\nONE=1\n\n\n" + CLASS.replace("size = 1", "size=1")
    after = before.replace("floor\n", "floor\nfrom math import isnan\n").replace("pass", "return( 1 )")
    formatted = "from math import floor, isnan\n\nONE = 1\n\n\n" + CLASS.replace("pass", "return 1")
    result = own_formatting(edit(before, after), formatted.encode()).decode()
    assert result == formatted.replace(" = ", "=")
    assert carried(after, result, "import os\n" + after + MINE) == "import os\n" + result + MINE
    assert own_formatting(edit(None, after), formatted.encode()).decode() == formatted


def test_imports_are_sorted_only_if_the_edit_touched_one():
    before, after, formatted = "# Top.\nimport re\nimport os\n", "# Top.\nimport abc\nimport re\nimport os\n", "# Top.\nimport abc\nimport os\nimport re\n"  # fmt: skip
    assert own_formatting(edit(before + A, after + A), (formatted + A).encode()).decode() == formatted + A
    assert own_formatting(edit(after + A, after + A2), (formatted + A2).encode()).decode() == after + A2


# Each slot of a file holds one of its texts. The first is empty, so that an edit can add, change or remove it.
SLOTS = [
    ["", "import abc\n", "import abc as alphabet\n"],
    ["import os\n"],
    ["", "from m import a\n", "from m import a, b  # why\n", "from m import (\n    b,\n    c,\n)\n"],
    ["\nFIRST = 0\n"],
    ["", "X = 1\n", "X = [\n    'é',\n]\n", "# About X.\nX = 1\n"],
    ["SECOND = 0\n"],
    ["", "\n\n" + A, "\n\n" + A2, "\n\n# About a.\n@cache\n" + A + "    # Under a.\n"],
    ["\n\n" + B],
    ["", "\n\n" + handler("int"), "\n\n" + handler("int", "return 1")],
    ["\n\n" + handler("set")],
    ["", "\n\n" + handler("str"), "\n\n" + handler("str", "return 1")],
    ["\n\nclass C:\n", "\n\nclass C(Base):\n"],
    ["    size = 1\n", "    size = 2\n"],
    ["", "\n    @property\n    def p(self): ...\n", "\n    @property\n    def p(self):\n        return 1\n"],
    ["\n    def middle(self): ...\n"],
    ["", "\n    @p.setter\n    def p(self, v): ...\n"],
    ["\n\nif os.name:\n    Y = 1\n"],
    ["", "    def v(): 1\n", "    def v(): 2\n"],
    ["else:\n    Y = 2\n"],
    ["", "    def v(): 1\n", "    def v(): 3\n"],
    ["", "\n# The end.\n", "\n# The very end.\n"],
]
versions = st.tuples(*(st.sampled_from(texts) for texts in SLOTS))


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(
    versions,
    versions,
    st.tuples(*(st.sampled_from(["neither", "one", "other"]) for _ in SLOTS)),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["utf-8", "utf-8-sig"]),
)
def test_independent_edits_commute_keep_every_other_byte_and_can_be_undone(base, edited, owners, newline, encoding):
    def saved(*sides):
        text = "".join(new if owner in sides else old for old, new, owner in zip(base, edited, owners, strict=True))
        return text.replace("\n", newline).encode(encoding)

    both = saved("one", "other")
    for side, rest in (("one", "other"), ("other", "one")):
        assert carry(FileEdit("m.py", saved(), saved(side)), saved(rest)) == both
        assert carry(FileEdit("m.py", saved(), saved(side)), saved(rest), replace=True) == both
        assert carry(FileEdit("m.py", saved(side), saved()), both) == saved(rest)
