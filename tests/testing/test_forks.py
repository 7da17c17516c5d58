"""A fork of a waiting process must end as a new process would, and a process is started only where one is needed."""

import asyncio
import contextlib
import functools
import os
import subprocess
import sys

import pytest

from audition.guest.audition_guest.messages import Job
from audition.platform.sandbox import Sandbox, why_unusable
from audition.service.checkout import Checkout
from audition.service.workspace import open_workspace
from audition.settings import Settings
from audition.testing.running.process import Process
from audition.testing.running.version import Timeout, Version

SHOP = """\
def price():
    return 1


class Cart:
    def total(self):
        return price() + tax()


def tax():
    return 1


def broken():
    raise ValueError
"""
TESTS = "import shop\n\n\ndef test_total():\n    assert shop.Cart().total() == 2\n"
DEARER = SHOP.replace("def price():\n    return 1", "def price():\n    more = 1\n    return 1 + more")
PYTHONS = [
    "",
    *(pytest.param(name, marks=pytest.mark.slow) for name in ("OLDEST_PYTHON", "NEWEST_PYTHON")),
]


class Forks:
    def __init__(self, project, workspace, runner, base):
        self.project, self.workspace, self.runner, self.base = project, workspace, runner, base

    async def run(self, files=None, job=None, marks=()):
        changed = {path: text.encode() for path, text in {"shop.py": SHOP, **(files or {})}.items()}
        version = Version(self.base.with_files(changed), marks)
        return await self.runner.tests(version, job or Job(), Timeout(60))

    async def passes(self, files=None):
        report = await self.run(files)
        assert report.finished, report.exit.output
        return not (report.broken or report.errors)


@pytest.fixture
def starts(monkeypatch):
    started, start = [], Process.start

    async def counted(self, *arguments):
        started.append(self)
        await start(self, *arguments)

    monkeypatch.setattr(Process, "start", counted)
    return started


@pytest.fixture(scope="session")
def python_with_pytest(tmp_path_factory):
    @functools.cache
    def made(variable):
        if variable not in os.environ:
            pytest.skip(f"set {variable} to an interpreter")
        folder, uv = tmp_path_factory.mktemp("python"), (sys.executable, "-m", "uv", "--quiet")
        subprocess.run([*uv, "venv", "--clear", "--python", os.environ[variable], folder], check=True)
        subprocess.run([*uv, "pip", "install", "--compile-bytecode", "--python", folder, "pytest"], check=True)
        return str(folder / "bin/python")

    return made


@pytest.fixture
def forks(make, monkeypatch, python_with_pytest):
    @contextlib.asynccontextmanager
    async def opened(files=None, python="", is_installed=False):
        project = make({"tests/test_prices.py": None, "shop.py": SHOP, "tests/test_shop.py": TESTS, **(files or {})})
        if is_installed:
            (project.site / "shop.pth").write_text(f"{project.root}\n")
        settings = Settings(jobs=1, python=python_with_pytest(python) if python else None)
        for name in ("XDG_CACHE_HOME", "XDG_DATA_HOME"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("HOME", str(project.home))
        async with open_workspace(await Checkout.open(project.root), "shop.py", settings) as workspace:
            runner = await workspace.processes.runner(workspace.project)
            yield Forks(project, workspace, runner, await workspace.revision([]))

    return opened


@pytest.mark.parametrize("python", PYTHONS)
async def test_any_number_of_bodies_are_swapped_into_one_process(forks, starts, python):
    async with forks(python=python) as shop:
        assert await shop.passes()
        assert not await shop.passes({"shop.py": DEARER})
        assert await shop.passes({"shop.py": DEARER.replace("def tax():\n    return 1", "def tax():\n    return 0")})
        assert not await shop.passes({"shop.py": SHOP.replace("price() + tax()", "price() - tax()")})
        assert await shop.passes()
    assert len(starts) == 1


async def test_marks_and_tracebacks_have_the_lines_of_the_version(forks, starts):
    test = "import shop\n\n\ndef test_broken():\n    shop.price()\n    shop.broken()\n"
    async with forks({"tests/test_shop.py": test}) as shop:
        first = await shop.run(marks=(("shop.py", 11, 4), ("shop.py", 15, 4)))
        second = await shop.run({"shop.py": DEARER}, marks=(("shop.py", 3, 4), ("shop.py", 12, 4)))
    assert (first.marks, second.marks) == (b"\0\1", b"\1\0")
    assert "shop.py:16: in broken" in second.finished["tests/test_shop.py::test_broken"].detail
    assert len(starts) == 1


TRAPS = {
    "it ran during import": {
        "tests/test_shop.py": "import shop\nTOTAL = shop.price()\ndef test_it(): assert TOTAL == 1\n"
    },
    "a child ran it during import": {
        "tests/test_shop.py": "import shop, subprocess, sys\n"
        "SAID = subprocess.check_output([sys.executable, '-c', 'import shop; print(shop.price())'])\n"
        "def test_it(): assert int(SAID) == 1\n"
    },
    "its code is held": {
        "tests/test_shop.py": "import shop\nCODE = shop.price.__code__\ndef test_it(): assert eval(CODE) == 1\n"
    },
    "its text was read during import": {
        "tests/test_shop.py": "import inspect, shop\nTEXT = inspect.getsource(shop.price)\n"
        "def test_it(): assert 'more' not in TEXT\n"
    },
    "another loader imported it": {
        "tests/test_shop.py": "import importlib.machinery as m, types\n"
        "class Loader(m.SourceFileLoader): pass\n"
        "shop = types.ModuleType('shop'); Loader('shop', __file__[:-18] + 'shop.py').exec_module(shop)\n"
        "def test_it(): assert shop.price() == 1\n"
    },
}


@pytest.mark.parametrize("python", PYTHONS)
@pytest.mark.parametrize("trap", TRAPS)
async def test_a_body_is_not_swapped_where_the_old_one_has_left_a_trace(forks, starts, trap, python):
    async with forks(TRAPS[trap], python) as shop:
        assert await shop.passes()
        assert not await shop.passes({"shop.py": DEARER})
        assert not await shop.passes({"shop.py": DEARER})
    assert len(starts) == 2


@pytest.mark.parametrize(
    "change",
    [
        {"shop.py": SHOP + "\ntax = lambda: 5\n"},
        {
            "shop.py": SHOP.replace("def tax():", "def tax(rate=5):").replace(
                "    return 1\n\n\ndef b", "    return rate\n\n\ndef b"
            )
        },
        {"shop.py": SHOP.replace("def tax():\n    return 1", "def tax():\n    yield 1")},
        {"tests/test_shop.py": TESTS.replace("== 2", "== 3")},
        {"tests/test_new.py": "def test_new():\n    assert False\n"},
    ],
    ids=["module's code", "signature", "generator", "test", "new file"],
)
async def test_any_other_change_gets_a_process_of_its_own_which_then_waits_too(forks, starts, change):
    async with forks() as shop:
        for _ in range(2):
            assert await shop.passes()
            assert not await shop.passes(change)
    assert len(starts) == 2


async def test_a_process_that_cannot_fork_runs_its_job_itself(forks, starts):
    thread = "import threading\nthreading.Thread(target=threading.Event().wait, daemon=True).start()\n"
    async with forks({"tests/conftest.py": thread}) as shop:
        assert await shop.passes()
        assert not await shop.passes({"shop.py": DEARER})
    assert len(starts) == 2


async def test_a_fork_reports_only_on_the_files_of_its_job(forks, starts):
    async with forks({"tests/test_other.py": "import not_installed\n"}) as shop:
        whole = await shop.run()
        part = await shop.run(job=Job(tests=("tests/test_shop.py::test_total",)))
    assert (list(whole.errors), whole.status) == (["tests/test_other.py"], 1)
    assert (list(part.errors), part.status, len(starts)) == ([], 0, 1)


async def test_a_child_process_hashes_as_it_would_for_the_user(forks):
    test = (
        "import subprocess, sys\n"
        "def test_it():\n"
        "    command = [sys.executable, '-c', 'print(hash(\"a\"))']\n"
        "    assert subprocess.check_output(command) != subprocess.check_output(command)\n"
    )
    async with forks({"tests/test_shop.py": test}) as shop:
        assert await shop.passes()


@pytest.mark.skipif(why_unusable(Sandbox.BUBBLEWRAP) is not None, reason="only bubblewrap mounts stand-ins")
async def test_a_child_that_escapes_the_redirect_meets_a_file_that_was_first_changed_later(forks):
    test = "import os, other\ndef test_it():\n    assert os.system('python -I -c \"import other; assert other.one() == 1\"') == 0\n"
    other = "def one():\n    return 1\n"
    async with forks({"tests/test_shop.py": test, "other.py": other}, is_installed=True) as shop:
        assert await shop.passes()
        assert not await shop.passes({"other.py": other.replace("1", "2")})


async def test_a_cancel_keeps_the_process_of_a_short_job_and_ends_that_of_a_long_one(forks, starts, monkeypatch):
    async def cancelled(seconds):
        slow = SHOP.replace("def price():\n", f"def price():\n    __import__('time').sleep({seconds})\n")
        task = asyncio.create_task(shop.run({"shop.py": slow}))
        while not (task.done() or b"Started" in (starts[0].scratch.spare / "events").read_bytes()[:2000]):
            await asyncio.sleep(0.005)
        task.cancel()
        await asyncio.wait([task])

    async with forks() as shop:
        assert (await shop.run(job=Job(tests=(), collect_all=True))).status == 5
        with monkeypatch.context() as patch:
            patch.setattr("audition.testing.running.process._SETTLING_SECONDS", 60)
            await cancelled(0.2)
        assert (await shop.run(job=Job(tests=(), collect_all=True))).status == 5
        assert len(starts) == 1
        await cancelled(600)
        assert not starts[0].is_alive
        assert await shop.passes()
