"""Nothing that is remembered from an earlier run may hide a change since then."""

import pytest

from audition.testing.cache import stamps
from projects import RIGHT, TESTS, WEAK_TESTS, WRONG

pytestmark = pytest.mark.slow

SLOW_AND_DEPENDENT = """
import os, time, limits

def test_floor():
    floor = limits.FLOOR + int(os.environ.get("EXTRA", 0)) + int(open(limits.DATA).read())
    assert discount(8, 150) == floor
    time.sleep(1.1)
"""


def test_a_change_outside_the_project_is_noticed(make):
    project = make({"tests/test_prices.py": WEAK_TESTS + SLOW_AND_DEPENDENT})
    data, library = project.home / "data.txt", project.site / "limits.py"
    project.write({data: "0", library: f"FLOOR = 0\nDATA = {str(data)!r}\n"})
    assert project.run(RIGHT).verdicts == ["passed"]
    for file, text in ((data, "1"), (library, library.read_text().replace("0", "10", 1))):
        before = file.read_text()
        project.write({file: text})
        assert project.run(RIGHT).verdicts == ["failed"]
        project.write({file: before})
    project.env["EXTRA"] = "1"
    assert project.run(RIGHT).verdicts == ["failed"]


def test_a_new_test_counts_at_once(make):
    project = make({"tests/test_prices.py": WEAK_TESTS})
    assert project.run(WRONG).verdicts == ["passed"]
    project.write({"tests/test_new.py": TESTS})
    assert project.run(WRONG).verdicts == ["failed"]


def test_bytes_that_both_passed_and_failed_stay_flaky(make):
    project = make()
    switch = project.home / "switch"
    moody = f"\nimport os\n\ndef test_moody():\n    assert discount(1, 0) and not os.path.exists({str(switch)!r})\n"
    project.commit({"tests/test_prices.py": TESTS + moody})
    assert project.run(RIGHT).verdicts == ["passed"]
    switch.touch()
    assert "both passed and failed" in project.audition("accept").refusal
    switch.unlink()
    assert project.run(RIGHT).verdicts == ["flaky"]


def test_a_file_that_appears_changes_its_stamp(tmp_path):
    before = stamps([str(tmp_path / "new")])
    (tmp_path / "new").touch()
    assert stamps(before) != before
