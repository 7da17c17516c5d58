"""A reply fits in an agent's context, says what it lacks, and can be read in pages."""

import json

import pytest

from audition.errors import Refusal
from audition.mcp.replies import Reply, as_result, page_of

TESTS = [f"tests/test_ünïcode.py::test_{number}" for number in range(900)]
DOCUMENT = {
    "run": "r-1",
    "selection": {"set_aside": dict.fromkeys(TESTS, "it is skipped")},
    "candidates": [{"clear": False, "diff": "😀" * 20_000, "functions": [{"shown_by": TESTS}] * 30}] * 15,
}


@pytest.mark.parametrize("document", [DOCUMENT, {"run": "r-1", "groups": {"x" * 9_000: 1}}])
def test_a_reply_of_any_size_keeps_its_verdict_and_names_what_was_cut(document):
    result = as_result(Reply(f"Not clear\n{'😀' * 9_000}\nNext: mend it", document), "/a folder", [])
    assert len(json.dumps(result.model_dump(by_alias=True))) < 10_000
    text = result.content[0].text
    assert text.startswith("In /a folder\nNot clear") and text.endswith("Next: mend it") and "cut short" in text
    assert result.structured_content["run"] == "r-1"
    for field, length in result.structured_content["cut"].items():
        assert f"of {length:,}." in page_of(document, field, 0).words


def test_pages_add_up_to_the_whole_field():
    start, tests = 0, []
    while start is not None:
        page = as_result(page_of(DOCUMENT, "candidates.3.functions.0.shown_by", start), "/", []).structured_content
        start, tests = page["next"], tests + page["value"]
    assert tests == TESTS
    with pytest.raises(Refusal, match="There is no field"):
        page_of(DOCUMENT, "candidates.x", 0)
