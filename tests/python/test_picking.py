import pytest

from audition.model.code import FileEdit
from audition.python.changes.picking import imported_modules, needed_fixtures, with_only

# A working file. Lines marked `+` are uncommitted and wanted, `?` uncommitted and unwanted; `-` is only in HEAD and
# must go, and `=` is only in HEAD and must stay.
CASES = {
    "a test and nothing else": ("test_new", """\
? # A stray note.
  import m
? import pdb

  def test_old():
=     assert m.f()
?     assert m.g()
?
? def test_half_written():
?     assert 1 == 2
+
+ # Why.
+ def test_new():
+     assert m.f()
"""),
    "what it needs, at any distance": ("test_new", """\
+ import os
  import pytest
- from m import f
+ from m import f, g
? from other import unused

- LIMIT = 1
+ LIMIT = 2
+ TABLE = {}
+ TABLE[1] = g
+ pytestmark = pytest.mark.usefixtures("marked")
? print("debugging")

  def helper():
      return LIMIT, TABLE
+
+ @pytest.fixture(name="db")
+ def make_db(folder):
+     return helper()
+
+ @pytest.fixture
+ def folder():
+     return os.getcwd()
+
+ @pytest.fixture
+ def marked(): ...
+
+ @pytest.fixture(autouse=True)
+ def clean(): ...
?
? @pytest.fixture
? def n(): ...
+
+ @pytest.mark.parametrize("n", [1])
+ def test_new(db, n):
+     unused = 1
"""),
    "a method of a committed class": ("TestC.test_new", """\
  class TestC:
+     size = 1
?     unused = 2
      def test_old(self): ...
+     def setup_method(self): ...
?     def test_other(self): ...
+     def test_new(self):
+         assert self.size
  class TestD:
      def test_old(self): ...
?     def test_new(self): ...
"""),
    "an inherited test": ("TestC.test_new", """\
  import m
+
+ class Base:
+     size = 1
?     def test_other(self): ...
+     def test_new(self): ...
+
+ class TestC(Base):
+     def helper(self): ...
?     def test_own(self): ...
"""),
    "a helper that is now imported": ("test_new", """\
+ from helpers import make
  import m
- def make(): ...
+ def test_new():
+     make()
"""),
    "a new file": ("test_b", '''\
+ """About m."""
+ from __future__ import annotations
+ import django
? import os
+ django.setup()
?
? def test_a():
?     os.getcwd()
+
+ def test_b(): ...
'''),
}  # fmt: skip


def version(marked, marks, newline="\n"):
    lines = [line[2:] + newline for line in marked.splitlines() if (line or " ")[0] in marks]
    return "".join(lines).encode() or None


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_only_the_named_tests_and_what_they_need(case, newline):
    name, marked = CASES[case]
    head, working, wanted = (version(marked, marks, newline) for marks in (" -=", " +?", " +="))
    picked = with_only(FileEdit("tests/test_m.py", head, working), [name])
    assert [line for line in picked.splitlines(True) if line.strip()] == [
        line for line in wanted.splitlines(True) if line.strip()
    ]
    assert with_only(FileEdit("tests/test_m.py", head, wanted), [name]) == wanted
    assert with_only(FileEdit("tests/test_m.py", head, working), ["test_unknown"]) == (head or b"")


def test_blank_lines_are_those_of_the_working_file():
    name, marked = CASES["a test and nothing else"]
    edit = FileEdit("test_m.py", version(marked, " -="), version(marked, " +?"))
    assert with_only(edit, [name]) == version(marked, " +=")


def test_a_class_that_has_only_other_tests_still_compiles():
    base = b"class Base:\n    def test_a(self): ...\nclass TestC(Base):\n"
    assert with_only(FileEdit("test_m.py", None, base + b"    def test_b(self): ..."), ["TestC.test_a"]) == base + b"    pass"  # fmt: skip


def test_fixtures_are_followed_into_a_conftest():
    tests = version(CASES["what it needs, at any distance"][1], " +?")
    names = needed_fixtures(tests, "test_m.py", ["test_new"])
    assert names == {"db", "folder", "marked"}
    conftest = """\
  import pytest
+ ROOT = 1
? OTHER = 2
+ @pytest.fixture
+ def folder(): return ROOT
? @pytest.fixture
? def other(): return OTHER
  @pytest.fixture(autouse=True)
- def clean(): 1
+ def clean(): 2
? def pytest_collection_modifyitems(items): ...
"""
    picked = with_only(FileEdit("conftest.py", version(conftest, " -"), version(conftest, " +?")), names)
    assert picked.split() == version(conftest, " +").split()


def test_imported_modules():
    source = b"import a.b as c\nfrom . import d\nfrom ..e import f\ndef g():\n    from h import *\n"
    assert imported_modules(source, "p/q/test_m.py") == {"a.b", "p.q", "p.q.d", "p.e", "p.e.f", "h"}
    assert imported_modules(b"from . import d\n", "test_m.py") == {"d"}
