"""One map serves every branch, worktree and command, and grows over runs that are too short to finish it."""

import asyncio
import copy

import pytest
from msgspec.structs import replace

from audition.guest.audition_guest.messages import Job, Probe
from audition.model.code import Target
from audition.service.checkout import Checkout
from audition.service.workspace import open_workspace
from audition.settings import Settings
from audition.testing.mapping.narrowing import Narrowed
from audition.testing.running.version import Version
from projects import RIGHT, SOLVED, TESTS, WRONG

OTHER = "def other():\n    return 1\n"
THROUGH_DISCOUNT = "from prices import discount\ndef other():\n    return discount(1, 0)\n"
COUNTED = "tests/test_other.py::test_counted"


def with_a_counted_test(make, tally, seconds):
    """`test_counted` adds a dot to `tally` each time that it runs. The first time, it takes these seconds."""
    test = f"""\
import time
from other import other

def test_counted():
    with open({str(tally)!r}, "a") as tally:
        time.sleep(0.15 if tally.tell() else {seconds})
        tally.write(".")
    assert other()
"""
    project = make({"prices.py": SOLVED, "other.py": OTHER, "tests/test_other.py": test})
    project.env["AUDITION_SANDBOX"] = "none"  # so that the tally can be written
    return project


def test_another_worktree_uses_the_map_and_another_branch_renews_what_differs(make, tmp_path):
    project = with_a_counted_test(make, tally := tmp_path / "tally", 0.15)
    assert project.run(RIGHT).verdicts == ["passed"]
    worktree = copy.copy(project)
    worktree.root = tmp_path / "worktree"
    project.git("worktree", "add", "--quiet", "-b", "elsewhere", str(worktree.root))
    worktree.commit({"NEWS": "Words.\n"})
    python = ["--python", project.root / ".venv/bin/python"]
    assert (worktree.run(WRONG, flags=python).verdicts, tally.read_text()) == (["failed"], ".")

    worktree.commit({"other.py": THROUGH_DISCOUNT})
    assert COUNTED in worktree.run(RIGHT, flags=python)["tests"]
    assert COUNTED not in project.run(RIGHT)["tests"]


def test_a_package_that_is_linked_into_another_environment_renews_nothing_until_it_is_edited(make, tmp_path):
    project = with_a_counted_test(make, tally := tmp_path / "tally", 0.15)
    (cached := tmp_path / "cached.py").write_text("ONE = 1\n")
    (project.site / "installed.py").hardlink_to(cached)
    project.commit({"other.py": f"import installed\n{OTHER}"})
    assert project.run(RIGHT).verdicts == ["passed"]
    (tmp_path / "in_another_environment.py").hardlink_to(cached)
    assert (project.run(RIGHT).verdicts, tally.read_text()) == (["passed"], ".")
    cached.write_text("ONE = 2\n")
    assert (project.run(RIGHT).verdicts, tally.read_text()) == (["passed"], "..")


def test_each_run_goes_on_where_the_last_one_stopped(make):
    waiting = "".join(f"def test_{number}():\n    __import__('time').sleep(0.3)\n" for number in range(3))
    project = make({"tests/test_prices.py": TESTS, "tests/test_waiting.py": waiting})
    project.env["AUDITION_PROBE_SECONDS"] = "0.25"
    left = [project.run(RIGHT)["selection"]["unprobed"]]
    while left[-1]:
        left.append(project.run(RIGHT)["selection"]["unprobed"])
        assert len(left) < 8
    assert left[0] > 0 and left == sorted(left, reverse=True)


@pytest.mark.slow
def test_a_review_leaves_out_a_long_test_only_while_the_change_cannot_reach_it(make, tmp_path):
    project = with_a_counted_test(make, tally := tmp_path / "tally", 30.1)
    project.write({"prices.py": SOLVED.replace("max(0, ", "max(0 * 0, ")})
    assert (project.audition("review").code, tally.read_text()) == (0, ".")
    project.write({"prices.py": SOLVED.replace("max(0, ", "max(0 + 0, ")})
    shown = project.audition("review", as_json=False)
    assert (shown.code, tally.read_text()) == (0, ".")
    assert "only an accept runs them" in " ".join(shown.text.split())

    project.write({"other.py": OTHER.replace("1", "0")})
    assert project.audition("review").verdicts == ["failed"]


@pytest.mark.parametrize(("seconds", "is_few"), [(1, True), (60, False)])
def test_slow_tests_that_only_share_a_cache_with_the_function_do_not_go_first(make, monkeypatch, seconds, is_few):
    cached = (
        "import functools\nfrom prices import discount\n@functools.cache\ndef half():\n    return discount(2, 50)\n"
    )
    test = "from cached import half\ndef test_half():\n    assert half()\n"
    project = make({"prices.py": SOLVED, "cached.py": cached, "tests/test_a.py": test, "tests/test_b.py": test})
    for name in ("XDG_CACHE_HOME", "XDG_DATA_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(project.home))

    async def narrow():
        async with open_workspace(await Checkout.open(project.root), "prices.py", Settings(jobs=1)) as workspace:
            code = await workspace.revision([])
            first = await Narrowed.to(workspace.maps, code)
            await first.survey(workspace.cold_runner(), Version(code), Job(), Probe((), 60, 60), 1)
            tests, found_it_filled = first.map.tests, "tests/test_b.py::test_half"
            tests[found_it_filled] = replace(tests[found_it_filled], seconds=seconds)
            await first.save()
            return await Narrowed.to(workspace.maps, code, [Target("prices.py", "discount")])

    narrowed = asyncio.run(narrow())
    assert "tests/test_b.py::test_half" in narrowed.tests
    assert "tests/test_a.py" in narrowed.likely_files
    assert (narrowed.is_few, "tests/test_b.py" in narrowed.likely_files) == (is_few, is_few)
