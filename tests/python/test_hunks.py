import pytest

from audition.model.code import Revision
from audition.python.changes.hunks import hunks_between, without

SOURCE = '''\
import re

LIMIT = 3


class Box:
    def size(self, text):
        """How much."""
        words = re.split(" ", text)
        count = len(words)
        return min(count, LIMIT)
'''


def revisions(after, before=SOURCE, path="box.py"):
    return Revision("tree", {path: before.encode()}), Revision("tree", {path: after.encode()})


def each_put_back(after, before=SOURCE):
    base, candidate = revisions(after, before)
    return [without(candidate, base, [hunk]).files["box.py"].decode() for hunk in hunks_between(base, candidate)]


def test_neighbouring_edits_are_put_back_one_by_one():
    first, second = SOURCE.replace("len(words)", "len(text)"), SOURCE.replace("min(", "max(")
    assert each_put_back(first.replace("min(", "max(")) == [second, first]


@pytest.mark.parametrize(
    "after",
    [
        SOURCE.replace("How much.", "How many."),
        SOURCE.replace("LIMIT = 3", "# At most.\nLIMIT = 3"),
        SOURCE.replace("len(words)", "len( words )  # all"),
        SOURCE.replace("\n", "\r\n"),
    ],
)
def test_what_cannot_change_behaviour_is_no_hunk(after):
    assert hunks_between(*revisions(after)) == []


def test_lines_that_parse_only_together_are_one_hunk():
    guarded = "        try:\n            count = len(words)\n        except TypeError:\n            count = 0\n"
    assert each_put_back(SOURCE.replace("        count = len(words)\n", guarded)) == [SOURCE]


def test_an_edit_is_apart_from_the_function_that_is_added_after_it():
    edited, added = SOURCE.replace("min(", "max("), "\n    def empty(self):\n        return True\n"
    assert [hunk.function.name for hunk in hunks_between(*revisions(edited + added))] == ["Box.size", "Box.empty"]
    assert each_put_back(edited + added)[0] == SOURCE + added


def test_an_old_line_gets_the_import_that_it_needs():
    after = SOURCE.replace("import re\n", "").replace('re.split(" ", text)', "text.split()")
    assert "import re\n" in each_put_back(after)[-1]


def test_a_file_with_other_line_ends_is_put_back_alike():
    before = SOURCE.replace("\n", "\r\n")
    assert each_put_back(before.replace("min(", "max("), before)[0].splitlines() == SOURCE.splitlines()


def test_data_is_one_hunk_from_its_first_changed_line():
    base, candidate = revisions("a\nB\nc\nD\n", "a\nb\nc\nd\n", "table.csv")
    (hunk,) = hunks_between(base, candidate)
    assert (hunk.start, without(candidate, base, [hunk])) == (1, base)
