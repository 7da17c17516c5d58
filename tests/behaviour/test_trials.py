"""A trial costs its own time and not its test's, and does not find what an earlier one left."""

import contextlib
import datetime
import textwrap
import time

import pytest

from audition.behaviour.search.clock import Clock
from audition.behaviour.search.entry import Entry
from audition.behaviour.search.stay import Stay
from audition.behaviour.search.witnesses import Source
from audition.guest.audition_guest import channel
from audition.guest.audition_guest.behaviour import masks
from audition.guest.audition_guest.behaviour.messages import Attempt, Batch
from audition.guest.audition_guest.behaviour.steps import changes_shared_state
from audition.guest.audition_guest.behaviour.views import Viewer
from audition.guest.audition_guest.messages import Job
from audition.model.agreement import Trial
from audition.platform.sandbox import Sandbox
from audition.service.checkout import Checkout
from audition.service.comparing.workers import Workers
from audition.service.workspace import open_workspace
from audition.settings import Settings
from audition.testing.running.version import Version

TEST = "tests/test_m.py::test_it"
SLOW_FIXTURE = """\
import hashlib, os, queue, sqlite3, threading, time, uuid
from unittest import mock

import pytest

import m

SET_UPS = []


@pytest.fixture
def thing(request):
    SET_UPS.append(1)
    until = time.process_time() + 0.03
    while time.process_time() < until:
        pass
{}


def test_it(thing):
    pass
"""
TABLE = "db.execute('create table if not exists t(n)')\ndb.execute('delete from t')\ndb.commit()\nreturn db"
ADD_A_ROW = ("thing.execute('insert into t values (1)').rowcount", "thing.commit()")
COUNT_ROWS = "thing.execute('select count(*) from t').fetchone()[0]"
linux_only = pytest.mark.skipif("sys.platform != 'linux'", reason="only Linux says what a process holds")


class Trials:
    def __init__(self, workers, sandbox):
        self._workers, self.sandbox = workers, sandbox

    async def results(self, *trials, home=TEST, seed=0, is_isolated=False, seconds=1):
        """For each trial in one batch, what its last step gave in each version."""
        attempts = [
            Attempt(
                steps=steps, home=home, in_test=home == TEST, is_invented=True, seed=seed, seconds=seconds, mutant=0
            )
            for steps in trials
        ]
        batch = Batch(
            attempts=attempts,
            readers=[],
            variables={},
            seconds=60,
            is_isolated=is_isolated,
            tears_down=False,
            focus=None,
        )
        replies = await self._workers.run(batch)
        return [
            [seen and seen["outcome"][str(len(steps) - 1)] for seen in versions]
            for steps, versions in zip(trials, replies, strict=True)
        ]

    async def run(self, *trials, **options):
        return [first for first, *_ in await self.results(*trials, **options)]


@pytest.fixture
def trials(make, monkeypatch):
    @contextlib.asynccontextmanager
    async def opened(fixture="return []", versions=1):
        tests = SLOW_FIXTURE.format(textwrap.indent(fixture, "    "))
        project = make({"tests/test_prices.py": None, "m.py": "LIMIT, HOOKS = 1, []\n", "tests/test_m.py": tests})
        for name in ("XDG_CACHE_HOME", "XDG_DATA_HOME"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("HOME", str(project.home))
        async with open_workspace(await Checkout.open(project.root), "m.py", Settings(jobs=versions)) as workspace:
            runner = await workspace.processes.runner(workspace.project)
            version, job = Version(await workspace.revision([])), Job(tests=(TEST,), modules=("m.py",))
            async with contextlib.aclosing(Workers(runner, [version] * versions, job, True)) as workers:
                yield Trials(workers, workspace.project.sandbox)

    return opened


@linux_only
@pytest.mark.parametrize(
    ("fixture", "change", "look"),
    [
        ("return []", ("thing.append(1)",), "len(thing)"),
        ("return mock.Mock()", ("thing()",), "thing.call_count"),
        (f"db = sqlite3.connect(':memory:')\n{TABLE}", ADD_A_ROW, COUNT_ROWS),
    ],
    ids=["object", "mock", "rows"],
)
async def test_trials_share_one_slow_set_up_and_nothing_else(trials, fixture, change, look):
    async with trials(fixture) as test:
        assert await test.run(*[(*change, look)] * 12) == [1] * 12
        assert await test.run((look,)) == [0]
        assert (await test.run(("len(SET_UPS)",)))[0] < 12


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fixture", "change", "look"),
    [
        (f"db = sqlite3.connect(os.environ['TMPDIR'] + '/db')\n{TABLE}", ADD_A_ROW, COUNT_ROWS),
        (
            "return request.getfixturevalue('tmp_path')",
            ("(thing / uuid.uuid4().hex).touch()",),
            "len(os.listdir(thing))",
        ),
        (
            "yield (path := os.environ['TMPDIR'] + '/log')\nif os.path.exists(path):\n    os.remove(path)",
            ("print(file=open(thing, 'a'), flush=True)",),
            "os.path.getsize(thing)",
        ),
        (
            "reader, writer = os.pipe()\nos.write(writer, b'a' + b'b' * 20)\nreturn reader",
            (),
            "os.read(thing, 1).count(b'a')",
        ),
        (
            "asked, answered = queue.Queue(), queue.Queue()\n"
            "threading.Thread(target=lambda: answered.put(asked.get()), daemon=True).start()\n"
            "return asked, answered",
            ("thing[0].put(1)",),
            "thing[1].get()",
        ),
    ],
    ids=["database file", "folder", "file that only a trial makes", "pipe", "thread"],
)
async def test_what_a_fork_would_not_copy_is_set_up_for_each_trial(trials, fixture, change, look):
    async with trials(fixture) as test:
        assert await test.run(("0",), ("0",), *[(*change, look)] * 6) == [0, 0] + [1] * 6


async def test_a_repeat_gets_fixtures_of_its_own(trials):
    async with trials("return time.monotonic()") as test:
        await test.run(*[("thing",)] * 3)
        assert len(set(await test.run(*[("thing",)] * 3, seed=1))) == 3
        assert len(set(await test.run(*[("thing",)] * 3, is_isolated=True))) == 3


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["os._exit(0)", "os.abort()", "9 ** 9 ** int('9')"])
async def test_a_trial_that_ends_or_blocks_its_fork_costs_only_itself(trials, fault):
    async with trials() as test:
        results = await test.run(("1",), ("2",), ("3",), (fault,), ("4",), seconds=0.05)
        assert results[:3] == [1, 2, 3] and results[3] in (False, ["hangs", "", None]) and results[4] == 4


@pytest.mark.parametrize(("home", "name"), [(TEST, "m.LIMIT"), ("m.py", "__import__('m').LIMIT")])
async def test_a_setting_that_a_trial_leaves_changed_does_not_reach_the_next(trials, home, name):
    async with trials() as test:
        assert await test.run((f"{name} = 2", name), (name,), home=home) == [2, 1]


@pytest.mark.slow
@pytest.mark.parametrize(("home", "hooks"), [(TEST, "m.HOOKS"), ("m.py", "HOOKS")])
async def test_whatever_else_a_trial_leaves_in_memory_is_gone_after_some_batches(trials, home, hooks):
    async with trials() as test:
        assert await test.run((f"{hooks}.append(1)", f"len({hooks})"), home=home) == [1]
        for _ in range(4):
            await test.run(*[("0",)] * 51, home=home)
        assert await test.run((f"len({hooks})",), home=home) == [0]


@pytest.mark.parametrize(
    ("steps", "is_shared"),
    [
        (["settings.DEBUG = True"], True),
        (["from os import environ", "environ['A'] = '1'"], True),
        (["del Model.objects"], True),
        (["setattr(Model, 'size', 1)"], True),
        (["Counter.made += 1"], True),
        (["item = Item()", "item.size = 1"], False),
        (["self.user.name = 'a'"], False),
        (["with make() as item:", "item['a'] = 1", "# end"], False),
        (["class A:\n    def __init__(me):\n        me.size = 1", "A.size = 2"], False),
        (["f(m.size == 1, limit=2)"], False),
    ],
)
def test_which_steps_change_what_outlives_a_trial(steps, is_shared):
    assert changes_shared_state(steps, given={"self"}) is is_shared


@pytest.mark.slow
async def test_versions_draw_the_same_tokens_but_never_one_twice(trials):
    steps = ("[thing, uuid.uuid4().hex]",)
    async with trials("return uuid.uuid4().hex", versions=2) as test:
        if test.sandbox is not Sandbox.BUBBLEWRAP:
            pytest.skip("versions that share folders must draw different names")
        [(first, of_other_version)], [(again, _)] = await test.results(steps), await test.results(steps)
        assert first == of_other_version and len({*first[2], again[2][1]}) == 3
        [(repeat, of_other_version)] = await test.results(steps, seed=1)
        assert repeat != of_other_version


async def test_a_remembered_hash_is_the_real_one(trials):
    hashes = [(f"hashlib.pbkdf2_hmac('sha1', {word}, b'salt', 1).hex()[:8]",) for word in ("b'password'", "b'other'")]
    async with trials() as test:
        first, other, again = await test.run(*hashes, hashes[0])
    assert first == again == "0c60c80f" != other  # from RFC 6070


def ran(*outcomes, home=TEST, seconds=0.0):
    runs = [[{"outcome": {"0": Viewer().of(outcome)}, "seconds": seconds} for outcome in outcomes]]
    return Entry(Trial(("f()",), home, in_test=True), Source.SEARCH, runs=runs)


def test_only_a_moment_between_two_readings_of_the_clock_is_put_down_to_it(monkeypatch):
    began = datetime.datetime(2024, 5, 1, 14, 30, 9, 5, tzinfo=datetime.UTC)
    monkeypatch.setattr(time, "time", began.timestamp)
    clock = Clock()
    monkeypatch.setattr(time, "time", lambda: began.timestamp() + 60)

    def explains(one, other, show=lambda moment: moment):
        return clock.explains(ran(*(show(began + datetime.timedelta(seconds=later)) for later in (one, other))))

    fortnight = 14 * 86_400
    assert explains(0, 1.5) and explains(fortnight, fortnight + 0.1) and explains(50, 52)
    assert explains(1, 2, lambda moment: f"sent at {moment}.") and explains(1, 2, datetime.datetime.timestamp)
    assert not explains(0, 30) and not explains(0, 3600) and not explains(fortnight, fortnight + 86_400)
    assert not explains(600, 600.5) and not explains(-2, -1)  # the clock never showed those
    assert not explains(1, 2, lambda moment: f"{moment.second} sent at {moment}")


@pytest.mark.parametrize(("after_a_move", "within_a_stay", "length"), [(0.125, 2**-6, 28), (0.01, 0.001, 1), (1, 1, 1)])
def test_the_search_stays_with_a_test_for_as_long_as_the_move_to_it_was_dear(after_a_move, within_a_stay, length):
    stay, entries = Stay(), [ran(0, seconds=after_a_move), ran(0, seconds=within_a_stay)]
    stay.measure(entries)
    for _ in range(length - 1):
        stay.count(entries[0].trial)
        assert stay.test == TEST
    stay.count(entries[0].trial)
    assert stay.test is None


@pytest.mark.parametrize("quote", ['"', "&quot;", "</code>"])
def test_a_line_in_a_changed_file_is_masked_however_its_name_is_quoted(monkeypatch, quote):
    monkeypatch.setattr(channel, "changed", {"/shop/app.py"})
    monkeypatch.setattr(channel, "changed_names", {"app.py"})
    monkeypatch.setattr(masks, "_place_in_changed_file", masks._place_in_changed_file.__wrapped__)
    assert masks.without_noise(f"app.py{quote}, line 9, in f") == masks.without_noise(f"app.py{quote}, line 12, in g")


def test_nothing_of_ours_shows_in_a_dict_of_variables():
    names = {"size": 1, "__audition_body__": len}
    eval("0", names)
    assert Viewer().of(names)[2] == {"'size'": 1, "'__builtins__'": ["value", "dict", "__builtins__"]}
