"""Reviews in a process that stays alive: little is done again, and nothing that is remembered goes stale."""

import contextlib
import os
import subprocess
import sys
from collections import Counter

import pytest

from audition import settings
from audition.errors import Refusal
from audition.model.review import ReviewRequest
from audition.model.run import Request
from audition.platform import files
from audition.service.checkout import Checkout
from audition.service.reviews.review import ReviewSpec, review
from audition.service.warm_pool import WarmPool
from audition.testing.running.interpreter import find_interpreter
from review.bags import BROKEN, FAITHFUL, TEST_FILE, TESTS


@pytest.fixture(autouse=True)
def new_files_count_as_settled(monkeypatch):
    monkeypatch.setattr(files, "_COARSEST_CLOCK_NS", 0)


@pytest.fixture
def started(monkeypatch):
    """Counts the programs that Audition starts: git by its command, and any other by the name of its script."""
    counts, start = Counter(), subprocess.Popen.__init__

    def counting(self, words, *rest, **options):
        if words[0] == "git":
            counts[next(word for word in words[1:] if word != "-c" and "=" not in word)] += 1
        else:
            counts[next((os.path.basename(word) for word in words if str(word).endswith(".py")), words[0])] += 1
        start(self, words, *rest, **options)

    monkeypatch.setattr(subprocess.Popen, "__init__", counting)
    return counts


@contextlib.asynccontextmanager
async def reviewing(project, monkeypatch):
    monkeypatch.setattr(os, "environ", project.env)
    async with contextlib.aclosing(WarmPool(60)) as pool:

        async def verdict_after(edits, base=None):
            project.write(edits)
            checkout = await Checkout.open(project.root, warm_pool=pool)
            run = await review(ReviewSpec(checkout, ReviewRequest(base=base), Request(), settings.load), lambda _: None)
            return run.candidates[0].outcome.verdict

        yield verdict_after


async def test_a_review_takes_one_snapshot_and_the_next_does_not_ask_the_interpreter(bag, monkeypatch, started):
    async with reviewing(bag(), monkeypatch) as verdict_after:
        assert await verdict_after({"bag.py": FAITHFUL}) == "passed"
        assert (started["write-tree"], started["facts.py"]) == (1, 1)
        started.clear()
        assert await verdict_after({"bag.py": FAITHFUL.replace("{*items}", "{*list(items)}")}) == "passed"
        assert (started["write-tree"], started["facts.py"]) == (1, 0)


async def test_the_waiting_processes_outlive_a_refusal(bag, monkeypatch, started):
    async with reviewing(bag(), monkeypatch) as verdict_after:
        assert await verdict_after({"bag.py": FAITHFUL}) == "passed" and started["supervisor.py"]
        with pytest.raises(Refusal, match="knows no revision"):
            await verdict_after({}, base="no-such-branch")
        started.clear()
        assert await verdict_after({}) == "passed" and not started["supervisor.py"]


@pytest.mark.slow
async def test_the_next_review_sees_an_edit_and_a_changed_ignored_file(bag, monkeypatch):
    uses_data = "\n\ndef test_data():\n    assert tidy(open('data.txt').read()) == ['a']\n"
    project = bag({".gitignore": "data.txt\n", TEST_FILE: TESTS + uses_data})
    async with reviewing(project, monkeypatch) as verdict_after:
        assert await verdict_after({"bag.py": FAITHFUL, "data.txt": "aa"}) == "passed"
        assert await verdict_after({"bag.py": BROKEN}) == "failed"
        unsorted_if_b = FAITHFUL.replace("sorted({*items})", "[] if 'b' in items else sorted({*items})")
        in_order = TESTS + uses_data.replace("== ['a']", "")
        assert await verdict_after({"bag.py": unsorted_if_b, TEST_FILE: in_order}) == "passed"
        assert await verdict_after({"data.txt": "ab"}) == "failed"


async def test_the_interpreter_is_asked_again_once_its_path_or_packages_change(tmp_path, started):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / ".venv"], check=True)
    (site,) = (tmp_path / ".venv").glob("lib/*/site-packages")
    (site / "project.pth").write_text(f"{tmp_path / 'later'}\n")

    async def interpreter(**variables):
        return await find_interpreter(None, tmp_path, tmp_path, variables)

    assert await interpreter() == await interpreter() and started["facts.py"] == 1
    (site / "thing-1.0.dist-info").mkdir()
    assert (await interpreter()).packages["thing"] == "1.0"
    (tmp_path / "later").mkdir()
    assert str(tmp_path / "later") in (await interpreter()).path
    (site / "project.pth").write_text("")
    assert str(tmp_path / "later") not in (await interpreter()).path
    assert str(tmp_path / "later") in (await interpreter(PYTHONPATH="later")).path
