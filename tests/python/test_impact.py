import msgspec
import pytest

from audition.model.code import Change, FileEdit
from audition.python.changes.impact import as_change, impact, program_digest

SOURCE = """\
import os
from math import floor

LIMIT = 1
DOUBLE = LIMIT * 2


def f(x):
    return floor(x)


def g():
    return DOUBLE


def shadows(LIMIT):
    return LIMIT


class C:
    size = 1

    def m(self):
        return self.size
"""


def edit(*replacements, path="m.py", before=SOURCE):
    after = before
    for old, new in zip(replacements[::2], replacements[1::2], strict=True):
        assert old in after
        after = after.replace(old, new, 1)
    return FileEdit(path, before.encode(), after.encode())


def summary(*edits, **options):
    fields = msgspec.structs.asdict(impact(edits, **options))
    return {name: " ".join(str(item).removeprefix("m.py::") for item in items) for name, items in fields.items() if items}  # fmt: skip


@pytest.mark.parametrize(
    ("old", "new", "wanted"),
    [
        ("floor(x)", "floor( x )  # why", {}),
        ("floor(x)", "x", {"changed": "f"}),
        ("def f(", "@cache\ndef f(", {"changed": "f"}),
        ("def g(", "def h(", {"added": "h", "removed": "g", "extended": "m.py"}),
        ("LIMIT = 1", "LIMIT = 2", {"readers": "g", "rewritten": "m.py"}),
        ("size = 1", "size = 2", {"readers": "C.m", "rewritten": "m.py"}),
        ("class C:", "class C(Base):", {"rewritten": "m.py"}),
        ("import os\n", "", {"rewritten": "m.py"}),
        ("import os\n", "import os\nfrom . import a\n", {"extended": "m.py", "imports": "."}),
        ("import floor", "import ceil, floor", {"extended": "m.py", "imports": "math"}),
        ("from math", "from np", {"readers": "f", "extended": "m.py", "rewritten": "m.py", "imports": "np"}),
        ("def f(", "T = {}\nT[1] = 2\ndef f(", {"extended": "m.py"}),
        ("def f(", "os.chdir('/')\ndef f(", {"extended": "m.py", "rewritten": "m.py"}),
        ("def f(", "floor = int\ndef f(", {"readers": "f", "extended": "m.py", "rewritten": "m.py"}),
        ("def g():\n    return DOUBLE", "if os:\n    def g():\n        return 2", {"changed": "g", "extended": "m.py", "rewritten": "m.py"}),
        ("LIMIT = 1\nDOUBLE = LIMIT * 2", "DOUBLE = LIMIT * 2\nLIMIT = 1", {"rewritten": "m.py"}),
        ("def f(x):", "def f(x:", {"other_files": "m.py"}),
    ],
)  # fmt: skip
def test_what_an_edit_changes(old, new, wanted):
    assert summary(edit(old, new)) == wanted


def test_a_new_handler_is_added_and_changes_no_namesake():
    handler = "@show.register\ndef _(x: int):\n    pass\n"
    both = FileEdit("m.py", handler.encode(), (handler + handler.replace("int", "str")).encode())
    assert summary(both) == {"added": "_", "extended": "m.py"}


def test_tests_and_other_files_stand_apart():
    test = edit("floor(x)", "x", path="tests/test_m.py")
    assert summary(test, FileEdit("a.txt", None, b"a"), FileEdit("same.txt", b"a", b"a")) == {
        "test_files": "tests/test_m.py",
        "tests": "tests/test_m.py::f",
        "other_files": "a.txt",
    }
    assert summary(test, sources=[test.path]) == {"changed": "tests/test_m.py::f"}


def test_new_and_removed_files():
    assert summary(FileEdit("m.py", None, b"")) == {"extended": "m.py"}
    assert summary(FileEdit("m.py", b"def f(): ...\n", None)) == {"removed": "f", "rewritten": "m.py"}


def test_a_reader_in_another_edited_file():
    user = edit("pass", "return 1", path="u.py", before="from m import LIMIT as L\ndef a(): return L\ndef b(): pass\n")
    assert summary(edit("LIMIT = 1", "LIMIT = 2"), user)["readers"] == "g u.py::a"


def test_an_import_in_one_file_changes_nothing_for_another_that_has_it_too():
    new = FileEdit("shop/new.py", None, b"from shop import money\n")
    before = "from shop import money\ndef a(): return money.ZERO\ndef b(): pass\n"
    assert "readers" not in summary(new, edit("pass", "return 1", path="shop/old.py", before=before))


def test_a_body_with_its_support_is_a_change():
    method = "    def _n(self):\n        return K\n"
    wider = edit("import floor", "import ceil, floor", "class C", "# Why.\nK = 3\n\n\nclass C", "self.size\n", f"self._n()\n\n{method}")  # fmt: skip
    assert as_change(FileEdit("m.py", wider.before, wider.after.replace(b"\n", b"\r\n")), "C.m") == Change(
        "    def m(self):\n        return self._n()\n", ("from math import ceil\n",), ("# Why.\nK = 3\n",), (method,)
    )


@pytest.mark.parametrize(
    "more",
    [
        ("f(x)", "f(x, y=1)"),
        ("def f", "async def f"),
        ("def f", "@cache\ndef f"),
        ("return DOUBLE", "return 2"),
        ("LIMIT = 1", "LIMIT = 2"),
        ("import os\n", ""),
        ("def f", "LIMIT = 3\ndef f"),
        ("size = 1", "size = 1\n    def n(self): ..."),
    ],
)
def test_anything_more_is_no_change(more):
    assert as_change(edit("floor(x)", "x"), "f") == Change("def f(x):\n    return x\n")
    assert as_change(edit("floor(x)", "x", *more), "f") is None


def test_digests_are_equal_exactly_when_the_programs_are():
    alike = [
        [[], [edit("LIMIT = 1\n", "LIMIT = (1); ")], [edit("import os", "import os  # why", path="other.py")]],
        [[edit("floor(x)", "'a'")], [edit("floor(x)", 'u"a"', "size = 1", "size=1")]],
        [[edit("floor(x)", "1")]],
        [[edit("size = 1", "size = 2; x = 3")], [edit("size = 1", "size = 2\n    x = (3)")]],
        [[edit("size = 1", "size = 2")]],
        [[edit("floor(x)", "1.0")]],
        [[edit("floor(x)", "True")]],
        [[edit("import os\n", "")]],
        [[edit("LIMIT = 1\n", "")]],
        [[FileEdit("m.py", SOURCE.encode(), None)]],
        [[FileEdit("new.py", None, b"")], [FileEdit("new.py", None, b"# Empty.\n")]],
        [[FileEdit("a.txt", None, b"a")]],
        [[FileEdit("a.txt", None, b"a ")]],
    ]
    digests = [{program_digest(edits) for edits in group} for group in alike]
    assert [len(group) for group in digests] == [1] * len(alike)
    assert len(set.union(*digests)) == len(alike)
