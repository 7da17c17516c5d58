"""Which edits to a test file can weaken the tests that it had."""

import pytest

from audition.model.code import FileEdit
from audition.python.changes import test_edits

TESTS = "import pytest\n\n@pytest.fixture\ndef test_data(): return [1, 2]\n\ndef test_it(test_data, limit): assert 1\n"
LIMIT = "\n@pytest.fixture\ndef limit(): return 0\n"


@pytest.mark.parametrize(
    ("path", "before", "after", "can_weaken"),
    [
        pytest.param("test_a.py", TESTS, TESTS.replace("[1, 2]", "[]"), True, id="a fixture named like a test"),
        pytest.param("test_a.py", TESTS, TESTS + LIMIT, True, id="a fixture that overrides a conftest's"),
        pytest.param(
            "sub/conftest.py", "import pytest\n", "import pytest\n" + LIMIT, True, id="the same in a conftest"
        ),
        pytest.param("test_a.py", TESTS, TESTS + LIMIT.replace("limit", "other"), False, id="an unrelated fixture"),
        pytest.param("test_a.py", TESTS, TESTS.replace("assert 1", "assert 2"), False, id="only a test"),
    ],
)
def test_an_edit_beside_the_tests(path, before, after, can_weaken):
    edits = test_edits.TestEdits([FileEdit(path, before.encode(), after.encode())], {})
    assert edits.changes_support == can_weaken
