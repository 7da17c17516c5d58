"""What a function may keep for later. Too few names lose tests from the map, and too many make it useless."""

import ast

import pytest

from audition.python.kept_state import kept_by


@pytest.mark.parametrize(
    ("body", "for_good", "in_an_object"),
    [
        ("global table; table = load()", {"table"}, set()),
        ("global np; import numpy as np", set(), set()),
        ("if not self.rows: self.rows = load()", set(), {"rows"}),
        ("if not self.is_loaded: self.is_loaded = True", set(), {"is_loaded"}),
        ("if self.rows: self.rows = None", set(), set()),
    ],
)
def test_only_a_result_or_a_sign_of_one_is_kept(body, for_good, in_an_object):
    kept = kept_by(ast.parse(f"def method(self):\n    {body}").body[0])
    assert (kept.for_good, kept.in_an_object) == (for_good, in_an_object)
