"""By default an accept runs all of the suite: however long, with the new tests in their place, and as the project does."""

import asyncio
import importlib.metadata
import os
import shutil
import socket

import pytest

from audition.model.problems import Blocked
from audition.service.checkout import Checkout
from audition.service.commits.accept import accept, choose
from audition.service.commits.prepare import Acceptance
from audition.service.editor import NoOpenFiles
from audition.settings import Settings
from audition.testing.confirming import suite
from audition.testing.running import survey
from plain_pytest import record, stopped
from projects import ALSO_RIGHT, FILES, RIGHT, RIGHT_BODY, SOLVED, STUB, TESTS, WEAK_TESTS, reply

pytestmark = pytest.mark.slow

LEAKS = reply("SEEN.append(price)", RIGHT_BODY)
SEES_STATE = "import prices\n\n\ndef test_later():\n    assert not prices.SEEN\n"


def test_probe_seconds_does_not_shorten_it(make):
    waits = "import time\n\n\ndef test_waits():\n    time.sleep(3)\n"
    project = make({"prices.py": "SEEN = []\n" + SOLVED, "tests/test_y.py": waits, "tests/test_z.py": SEES_STATE})
    project.env["AUDITION_PROBE_SECONDS"] = "2"
    assert "test_later" in stopped(project, LEAKS)


@pytest.mark.parametrize("uncommitted", [["test_prices.py"], ["test_z.py"], ["test_prices.py", "test_z.py"]])
def test_uncommitted_tests_run_in_their_place(make, uncommitted):
    tests = {"test_prices.py": TESTS, "test_z.py": SEES_STATE}
    project = make(
        {"prices.py": "SEEN = []\n" + STUB}
        | {f"tests/{name}": None if name in uncommitted else text for name, text in tests.items()}
    )
    project.write({f"tests/{name}": text for name, text in tests.items()})
    assert "test_later" in stopped(project, LEAKS)
    assert project.accept(RIGHT).code == 0


def test_a_test_in_an_edited_file_is_counted_once(make):
    project = make({"tests/test_prices.py": WEAK_TESTS, "tests/test_z.py": "def test_other():\n    pass\n"})
    project.write({"tests/test_prices.py": TESTS})
    project.run(RIGHT)
    said = project.audition("accept", as_json=False)
    assert "3 tests passed; 1 other test ended no worse" in said.stdout and "Running the whole suite" in said.text
    assert record(project)["predicate"]["checks"]["suite"]["ran"] == 1


@pytest.mark.parametrize(
    ("body", "is_accepted"),
    [
        ("time.sleep(8)", True),
        ("time.sleep(8); assert not prices.SEEN", False),
        ("time.sleep(999 * len(prices.SEEN))", False),
    ],
    ids=["slow", "slow and broken", "hangs"],
)
def test_a_slow_test_is_told_from_a_hang(make, monkeypatch, body, is_accepted):
    # It is quick under a control, so that nothing is known of it before the whole suite runs.
    test = f"import time\n\nimport prices\n\n\ndef test_later():\n    if 'max' in prices.discount.__code__.co_names and prices.USED:\n        {body}\n"
    uses = "\n\ndef test_use():\n    import prices\n\n    prices.USED = discount(80, 50)\n"
    project = make(
        {"prices.py": "SEEN = []\nUSED = 0\n" + SOLVED, "tests/test_prices.py": TESTS + uses, "tests/test_z.py": test}
    )
    assert project.run(LEAKS).verdicts == ["passed"]
    for module in (survey, suite):
        monkeypatch.setattr(module, "TEST_SECONDS", 6)
    monkeypatch.setattr(os, "environ", project.env)
    told = []

    async def accepting():
        checkout = await Checkout.open(project.root)
        run = checkout.store.load(None)
        acceptance = Acceptance(run, choose(run, None))
        return await accept(checkout, acceptance, Settings(jobs=1), NoOpenFiles(), on_progress=told.append)

    if is_accepted:
        others = asyncio.run(accepting()).suite
        assert (others.ran, others.not_run, others.already_failing) == (1, 0, ())
        assert "Running the whole suite: 4 of 5 tests" in [activity.text for activity in told]
    else:
        with pytest.raises(Blocked) as refusal:
            asyncio.run(accepting())
        assert refusal.value.problem.cause.subject == "tests/test_z.py::test_later"


class TestWithXdist:
    @pytest.fixture
    def parallel(self, make):
        def parallel(files):
            project = make({"pytest.ini": FILES["pytest.ini"] + "addopts = -n2 --dist loadgroup\n", **files})
            for name in ("pytest-xdist", "execnet"):
                distribution = importlib.metadata.distribution(name)
                for top in {file.parts[0] for file in distribution.files}:
                    shutil.copytree(distribution.locate_file(top), project.site / top)
            return project

        return parallel

    def test_the_suite_runs_in_the_projects_workers(self, parallel):
        in_a_worker = (
            "import pytest\n\n\ndef test_where(worker_id):\n    if worker_id == 'master':\n        pytest.skip()\n"
        )
        grouped = TESTS.replace("def test_half", "import pytest\n\n\n@pytest.mark.xdist_group('a')\ndef test_half")
        accepted = parallel({"tests/test_prices.py": grouped, "tests/test_z.py": in_a_worker}).accept(RIGHT)
        assert accepted.code == 0, accepted.text
        assert [accepted["suite"][name] for name in ("ran", "skipped", "not_run")] == [1, 0, 0]

    @pytest.mark.parametrize("objection", ["assert False", "__import__('os')._exit(1)"])
    def test_a_worker_that_fails_or_dies_blocks_the_commit(self, parallel, objection):
        test = f"import prices\n\n\ndef test_later():\n    if 'reduced' in prices.discount.__code__.co_varnames:\n        {objection}\n"
        assert "test_later" in stopped(parallel({"prices.py": SOLVED, "tests/test_z.py": test}), ALSO_RIGHT)


class TestEditedTests:
    """What `--with-tests` takes of them."""

    HELPER = "\n\ndef price():\n    return 80\n"
    NEW_TEST = "\n\ndef test_a_quarter():\n    assert discount(price(), 25) == 60\n"

    def test_drafts_in_old_tests_and_helpers_stay_out(self, make):
        other = "from prices import discount\n\n\ndef test_all():\n    assert discount(80, 100) == 0\n"
        project = make({"tests/test_prices.py": TESTS + self.HELPER, "tests/test_z.py": other})
        drafts = (TESTS + self.HELPER).replace("():\n", "():\n    pprint('draft')\n")
        project.write({"tests/test_prices.py": "from pprint import pprint\n" + drafts + self.NEW_TEST})
        project.write({"tests/test_z.py": other + "    print('draft')\n"})
        files = project.read("tests/test_prices.py"), project.read("tests/test_z.py")
        accepted = project.accept(RIGHT, flags=("--with-tests",))
        assert accepted.code == 0 and "tests/test_prices.py, tests/test_z.py" in accepted.text, accepted.text
        assert project.git("show", "HEAD:tests/test_prices.py") == TESTS + self.HELPER + self.NEW_TEST
        assert "draft" not in project.git("show")
        assert (project.read("tests/test_prices.py"), project.read("tests/test_z.py")) == files
        assert project.audition("verify", "--rerun").code == 0

    @pytest.mark.parametrize("old", ["150) == -40", "150) <= 0"], ids=["would fail", "would not show the change"])
    def test_an_edit_that_the_change_needs_goes_in(self, make, old):
        buggy = SOLVED.replace("max(0, ", "(")
        project = make({"prices.py": buggy, "tests/test_prices.py": TESTS.replace("150) == 0", old) + self.HELPER})
        wanted = TESTS + self.HELPER + self.NEW_TEST
        project.write({"tests/test_prices.py": wanted.replace("half():\n", "half():\n    print('draft')\n")})
        assert project.accept(RIGHT, flags=("--with-tests",)).code == 0
        assert project.git("show", "HEAD:tests/test_prices.py") == wanted


def test_a_test_that_the_sandbox_stops_keeps_an_accept_from_vouching_for_the_suite(make):
    with socket.create_server(("127.0.0.1", 0)) as server:
        test = f"import socket\n\n\ndef test_store():\n    socket.create_connection({server.getsockname()}).close()\n"
        project = make({"tests/test_store.py": test})
        before = project.state()
        refusal = project.accept(RIGHT).refusal
        assert "test_store cannot run here" in refusal and "network = true" in refusal and project.state() == before
        project.run(RIGHT, flags=["--exclude-test", "test_store.py"])
        assert project.audition("accept").code == 0
