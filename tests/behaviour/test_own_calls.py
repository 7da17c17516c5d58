"""The calls that the tests make are compared in place, with no search and no sandbox."""

import sqlite3

import pytest

from audition.guest.audition_guest.behaviour import databases
from audition.service.comparing.limits import Gap
from projects import fenced


def groups(run):
    assert run["agreement"]["inputs"], run["agreement"]
    return "".join(candidate["group"] for candidate in run["candidates"])


COUNTER = """
    import threading
    class Counter:
        def __init__(self):
            self.lock, self.n, self.seen, self._spare = threading.Lock(), 0, 0, 0
        @property
        def spare(self):
            return self._spare
    def f(counter):
        ...
"""
DATABASE = "import sqlite3\nDB = sqlite3.connect(':memory:')\nDB.execute('create table users(name, admin)')\ndef f(name):\n    ..."
# The source, the test, two bodies that behave alike, and one that does not.
CASES = {
    "an argument that cannot be copied": (
        COUNTER,
        "counter = Counter()\nf(counter)\nassert counter.n == 1",
        (
            "counter.n += 1",
            "with counter.lock:\n    counter.n += 1\ncounter._cache = 1",
            "counter.n = counter.seen = 1",
        ),
    ),
    "private state that a property shows": (
        COUNTER,
        "counter = Counter()\nf(counter)\nassert counter.n == 1",
        ("counter.n += 1", "counter.n = 1", "counter.n = counter._spare = 1"),
    ),
    "a file": (
        "def f(path, lines):\n    ...",
        "f(tmp_path / 'a', ['x', 'y'])\nassert (tmp_path / 'a').exists()",
        (
            "path.write_text('\\n'.join(lines))",
            "spare = path.with_name('b')\nspare.write_text('\\n'.join(lines))\nspare.rename(path)",
            "path.write_text(' '.join(lines))",
        ),
    ),
    "a mock": (
        "def f(mailer, name):\n    ...",
        "from unittest.mock import Mock\nmailer = Mock()\nf(mailer, 'bo')\nassert mailer.send.called",
        ("mailer.send('Hi ' + name)", "mailer.send(f'Hi {name}')", "mailer.send('Hi')"),
    ),
    "printed text": ("def f(n):\n    ...", "assert f(2) == 2", ("return n", "return +n", "print(n)\nreturn n")),
    "a module's variable": (
        "SEEN = {}\ndef f(n):\n    ...",
        "f(2)\nassert SEEN",
        ("SEEN[n] = 1", "SEEN.update({n: 1})", "SEEN[n] = 0"),
    ),
    "a set inside a module's variable": (
        "SEEN = {'all': set()}\ndef f(n):\n    ...",
        "f(2)\nassert SEEN['all']",
        [f"SEEN['all'].{change}\nreturn n" for change in ("add(n)", "update([n])", "add(-n)")],
    ),
    "a Decimal for a float": (
        "from decimal import Decimal\ndef f(n):\n    ...",
        "assert f(3) == 1.5",
        ("return n / 2", "return n * 0.5", "return Decimal(n) / 2"),
    ),
    "an ordered result's order": (
        "from collections import OrderedDict\ndef f(d):\n    ...",
        "assert f({'a': 2, 'b': 1}) == {'a': 2, 'b': 1}",
        ("return OrderedDict(d)", "return OrderedDict(d.items())", "return OrderedDict(reversed(d.items()))"),
    ),
    "a generator": (
        "def f(n):\n    ...",
        "assert len(list(f(2))) == 2",
        ("yield from range(n)", "return iter(list(range(n)))", "yield from range(1, n + 1)"),
    ),
    "an asynchronous generator": (
        "async def f(n):\n    yield",
        "import asyncio\nasync def listed():\n    return [item async for item in f(2)]\nassert asyncio.run(listed()) != [None]",
        ("yield n", "yield +n", "yield -n"),
    ),
    "a coroutine": (
        "async def f(n):\n    ...",
        "import asyncio\nassert asyncio.run(f(2))",
        ("return n", "return +n", "return -n"),
    ),
    "one field beside noise": (
        "import time, uuid\ndef f(name):\n    ...",
        "assert f('bo')['name'] == 'bo'",
        [f"return dict(id=uuid.uuid4(), at=time.time(), name=name, active={x})" for x in ("True", "not 0", "False")],
    ),
    "one word beside noise": (
        "import uuid\ndef f(name):\n    ...",
        "assert 'bo' in f('bo')",
        [f"return f'ticket {{uuid.uuid4()}} for {{name}} is ' + {x}" for x in ("'open'", "'op' + 'en'", "'closed'")],
    ),
}
QUICK = ("an argument that cannot be copied", "one field beside noise")


@pytest.mark.parametrize(
    "case", [name if name in QUICK else pytest.param(name, marks=pytest.mark.slow) for name in CASES]
)
def test_a_difference_is_found_and_its_answer_is_a_test(small, case):
    source, test, bodies = CASES[case]
    project = small(source, test)
    project.project.env["AUDITION_SANDBOX"] = "none"
    run = project.compare("f", *bodies)
    assert groups(run) == "AAB"
    assert project.answer(run, 0) == [True, True, False]


FILLED = {
    "under another name": (
        "SEEN = {'all': [0]}\ndef f(n):\n    ...",
        [f"seen = SEEN\nfor own in seen.values():\n    own.append({item})\nreturn n" for item in ("n", "+n", "-n")],
    ),
    "handed to a library": (
        "import heapq\nQUEUE = []\ndef f(n):\n    ...",
        [f"heapq.heappush(QUEUE, {item})\nreturn n" for item in ("n", "+n", "-n")],
    ),
    "by a helper": (
        "TOTAL = 0\ndef _add(n):\n    global TOTAL\n    TOTAL += n\ndef note(n):\n    _add(n)\ndef f(n):\n    ...",
        ("note(n)\nreturn n", "note(1)\nnote(n - 1)\nreturn n", "return n"),
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", FILLED)
def test_a_variable_of_the_module_is_compared_however_it_is_changed(small, case):
    source, bodies = FILLED[case]
    assert groups(small(source, "assert f(2) == 2").compare("f", *bodies)) == "AAB"


@pytest.mark.slow
def test_rows_are_compared_and_not_statements(small):
    project = small(
        DATABASE, "DB.execute('delete from users')\nf('bo')\nassert DB.execute('select name from users').fetchall()"
    )
    insert = "DB.execute('insert into users values (?, {})', [name])"
    run = project.compare(
        "f", insert.format(0), insert.format(5) + "\nDB.execute('update users set admin = 0')", insert.format(1)
    )
    assert groups(run) == "AAB" and project.answer(run, 0) == [True, True, False]


def test_each_version_has_its_own_memo(small):
    project = small("KNOWN = {}\ndef f(n):\n    return KNOWN.setdefault(n, n // 2)", "assert f(5) > 1")
    (changed,) = project.compare("f", "return KNOWN.setdefault(n, (n + 1) // 2)")["candidates"]
    (found,) = changed["differs_from_current"]
    assert (found["call"], found["current"], found["candidate"]) == ("f(5)", "2", "3")


def test_noise_of_every_kind_is_no_difference(small):
    result = (
        "[random.random() < 0.5, uuid.uuid4(), time.time(), int(time.time()), tempfile.mkdtemp(), repr(object()), "
        "list(repr(Thing())), id(n), os.getpid(), __file__, STARTED, list({'a', 'b', 'c'}), secrets.token_urlsafe()]"
    )
    source = f"import os, random, secrets, tempfile, time, uuid\nSTARTED = time.time()\nclass Thing: ...\ndef f(n):\n    return {result}"
    run = small(source, "assert f(1)").compare("f", f"found = {result}\nreturn found", seconds=1)
    assert run["agreement"]["calls"] == 1 and run["candidates"][0]["differs_from_current"] == []


@pytest.mark.slow
def test_several_functions_are_compared_by_what_their_callers_see(small):
    source = "def _half(n):\n    return n // 2\n\ndef f(n):\n    return _half(n) + 1"
    moved, changed = (
        f"def _half(n):\n    return n // 2 + 1\n\ndef f(n):\n    return _half(n){more}" for more in ("", " + 1")
    )
    run = small(source, "assert f(4) > 2").compare("f", moved, changed, flags=("--scope", "file"))
    assert [bool(candidate["differs_from_current"]) for candidate in run["candidates"]] == [False, True]


def test_where_nothing_shows_nothing_is_said_to_agree(small):
    project = small("import logging\ndef f(n):\n    ...", "f(1)")
    run = project.compare("f", "logging.info('a')", "logging.info('b')")
    assert run["agreement"]["inputs"] == 0 and "--try" in run["agreement"]["obstacle"]
    screen = project.project.audition("show", as_json=False).stdout
    assert "not measured" in screen and not any(line.rstrip().endswith((" A", " B")) for line in screen.splitlines())


def test_a_fault_in_the_comparison_is_reported(small):
    breaks_us = "import sys\nif 'audition_guest.behaviour.trials' in sys.modules:\n    sys.modules['audition_guest.behaviour.trials'].chance = None\nreturn n"
    project = small("def f(n):\n    return n", "assert f(1) == 1").project
    project.env["AUDITION_COMPARE_SECONDS"] = "1"
    reply = "```python\ndef f(n):\n" + "".join(f"    {line}\n" for line in breaks_us.split("\n")) + "```"
    run = project.run(reply, target="m.py::f")
    obstacle = run["agreement"]["obstacle"]
    assert run.verdicts == ["passed"] and "fault to report" in obstacle and "AttributeError" in obstacle
    assert "at trials.py:" in obstacle


@pytest.mark.slow
def test_a_web_view_with_a_database(small):
    source = """
        import sqlalchemy as sa
        from flask import Flask, request
        app, engine = Flask('m'), sa.create_engine('sqlite://', poolclass=sa.pool.StaticPool)
        with engine.begin() as db:
            db.execute(sa.text('create table users(name, admin)'))
        @app.post('/users')
        def f():
            ...
    """
    project = small(source, "assert app.test_client().post('/users', json={'name': 'bo'}).status_code == 201")
    project.install("flask", "sqlalchemy")
    body = "with engine.begin() as db:\n    db.execute(sa.text('insert into users values (:name, {})'), request.json)\nreturn {}, 201"
    run = project.compare(
        "f", body.format(0, "{}"), body.format(0, "dict()"), body.format(0, "{'ok': 1}"), body.format(1, "{}")
    )
    assert groups(run) == "AABC"


@pytest.mark.slow
def test_looking_at_an_object_sets_off_no_descriptor(small):
    source = """
        class Once:
            def __get__(self, owner, kind):
                return owner.__dict__.setdefault('size', 1)
        class Box:
            size = Once()
        def f(box):
            return box.size
    """
    run = small(source, "assert f(Box())").compare("f", "return box.size + 0", "return box.size + 1")
    assert groups(run) == "AB"


@pytest.mark.slow
def test_a_difference_inside_an_iterator_of_an_object_that_cannot_be_written(small):
    project = small("def f(lock):\n    yield 1", "import threading\nassert list(f(threading.Lock()))")
    assert groups(project.compare("f", "yield [1]", "yield [2]")) == "AB"


@pytest.mark.parametrize(
    ("source", "test", "body"),
    [
        ("def f(path):\n    ...", "f(tmp_path / 'a')", "path.write_text('x' * 3_000_000 + {!r})"),
        (
            DATABASE,
            "DB.executemany('insert into users values (?, 0)', [(n,) for n in range(3000)])\nassert f('bo')",
            "DB.execute('insert into users values (?, ?)', (name, {!r}))\nreturn True",
        ),
    ],
    ids=["a file", "a table"],
)
def test_a_run_says_when_an_effect_was_too_large_to_compare_whole(small, source, test, body):
    run = small(source, test).compare("f", body.format("a"), body.format("b"))
    assert any("too large" in gap for gap in run["agreement"]["gaps"])


@pytest.mark.slow
def test_a_series_is_compared_in_order(small):
    project = small("import pandas\ndef f(numbers):\n    ...", "assert f([2, 1]).sum() == 3")
    project.install("pandas")
    series = "return pandas.Series(numbers)"
    run = project.compare("f", series, f"{series}.copy()", f"{series}.sort_values()")
    assert groups(run) == "AAB"


@pytest.mark.slow
def test_a_dtype_and_a_grouping_are_not_taken_for_arrays(small):
    project = small("import pandas\ndef f(numbers):\n    ...", "assert f([2, 1])")
    project.install("pandas")
    body = "series = pandas.Series(numbers, dtype={!r})\nreturn series.dtype, series.groupby(numbers)"
    assert groups(project.compare("f", *map(body.format, ("int64", "int", "object")))) == "AAB"


@pytest.mark.slow
def test_files_whose_names_are_masked_alike_are_each_compared(small):
    project = small("def f(folder):\n    ...", "f(tmp_path)\nassert len(list(tmp_path.iterdir())) == 3")
    body = (
        "for name, text in zip(('1700000001', '1700000002', '1700000003'), {!r}):\n    (folder / name).write_text(text)"
    )
    run = project.compare("f", *map(body.format, ("abc", ["a", "b", "c"], "Xbc", "aXc")))
    assert groups(run) == "AABC"


@pytest.mark.slow
def test_a_generator_is_compared_on_how_it_leaves_its_arguments(small):
    project = small("def f(items):\n    ...", "assert list(f([2, 1])) == [1, 2]")
    run = project.compare("f", "yield from sorted(items)", "items.sort()\nyield from items")
    assert groups(run) == "AB"


def test_where_in_the_source_something_was_reported_is_no_difference(small):
    source = "import logging, traceback, warnings\ndef f():\n    ..."
    report = "with warnings.catch_warnings(record=True) as seen:\n    warnings.warn({!r})\n"
    report += "return seen, traceback.format_stack(limit=1)[0].splitlines()[0]"
    bodies = report.format("old"), "moved = 1\n" + report.format("old"), report.format("other")
    assert groups(small(source, "assert f()").compare("f", *bodies)) == "AAB"


def test_a_line_number_in_a_log_of_any_format_is_no_difference(small):
    source = """
        import io, logging
        def f(word):
            ...
        def report(word):
            handler = logging.StreamHandler(text := io.StringIO())
            handler.setFormatter(logging.Formatter("%(funcName)s()@%(lineno)d %(message)s"))
            log = logging.Logger("own")
            log.addHandler(handler)
            log.error(word)
            return text.getvalue()
    """
    bodies = "return report(word)", "moved = 1\nreturn report(word)", "return report(word * 2)"
    assert groups(small(source, "f('a')").compare("f", *bodies)) == "AAB"


def test_long_values_are_shown_from_where_they_differ(small):
    run = small("def f():\n    return b'<p>' * 500 + b'old'", "assert f()").compare("f", "return b'<p>' * 500 + b'new'")
    (found,) = run["candidates"][0]["differs_from_current"]
    assert "<p>old" in found["current"][:60] and "<p>new" in found["candidate"][:60]


def test_looking_at_a_value_does_not_set_off_its_metaclass(small):
    source = """
        class Meta(type):
            __hash__ = type.__hash__
            def __eq__(cls, other):
                return cls().equals(other)
        class IsThree(metaclass=Meta):
            def equals(self, other):
                return other == 3
    """
    run = small(source, "assert IsThree == 3").compare("IsThree.equals", "return 3 == other")
    assert (run["agreement"]["calls"], run["agreement"]["gaps"]) == (1, [Gap.NO_SECONDS])


@pytest.mark.slow
def test_a_connection_that_another_thread_closes_disturbs_no_test(small):
    tests = """
        import sqlite3, threading
        def test_it():
            for _ in range(300):
                connection = sqlite3.connect(":memory:", check_same_thread=False)
                connection.executescript("create table t(n); insert into t values (1), (2), (3)")
                (closing := threading.Timer(0.0002, connection.close)).start()
                while closing.is_alive():
                    assert f(2) == 4
    """
    run = small("def f(n):\n    return n * 2", tests).compare("f", "return n + n")
    assert run["agreement"]["calls"] and not any("watched" in gap for gap in run["agreement"]["gaps"])


def test_a_connection_that_the_project_has_dropped_is_no_longer_watched():
    databases.note_connection("sqlite3.connect/handle", kept := sqlite3.connect(":memory:"))
    databases.note_connection("sqlite3.connect/handle", sqlite3.connect(":memory:"))
    with databases.Rows().recorded():
        assert databases._connections == [kept]
    databases._connections.clear()


@pytest.mark.slow
def test_a_length_that_goes_with_noise_gets_more_repeats_before_it_counts(small):
    # Each run has a seed of its own. Looking at it draws nothing, so this stands for a time that was short by luck.
    source = """
        import os, random
        def is_an_early_run():
            return any(random.getstate() == random.Random(seed).getstate() for seed in range(5))
        def f(response):
            ...
    """
    project = small(source, "class Response: pass\nresponse = Response()\nf(response)\nassert response.length")
    body = "response.token, response.length = os.urandom(8).hex(), {}"
    run = project.compare("f", *map(body.format, ("223", "223 - is_an_early_run()", "224")))
    assert groups(run) == "AAB"


@pytest.mark.slow
def test_a_crash_while_a_test_is_watched_is_named(small):
    source = "import ctypes, sys\ndef f(n):\n    return n"
    tests = "assert f(1) == 1\nif 'recording' in f.__code__.co_names:  # only while watched\n    ctypes.string_at(0)"
    project = small(source, tests).project
    project.env["AUDITION_COMPARE_SECONDS"] = "0"
    run = project.run(fenced("def f(n):\n    return +n"), target="m.py::f")
    assert run.verdicts == ["passed"] and "Segmentation fault" in run["agreement"]["obstacle"]


ZIPPED = """\
with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
    archive.writestr("sheet.xml", f"<made at='{time.time_ns()}'/><cell type='KIND'/>")
return out.getvalue()"""
GZIPPED = """return gzip.compress(f"<made at='{time.time_ns()}'/><cell type='KIND'/>".encode())"""


@pytest.mark.slow
@pytest.mark.parametrize("body", [ZIPPED, GZIPPED], ids=["zip", "gzip"])
def test_an_archive_is_compared_by_what_it_holds(small, body):
    project = small("import gzip, io, time, zipfile\n__all__ = ['f']\ndef f():\n    ...", "assert f()")
    run = project.compare("f", *(body.replace("KIND", kind) for kind in ("void", "{chr(118)}oid", "text")))
    assert groups(run) == "AAB" and ".decode()" in run["disagreements"][0]["call"]
    assert project.answer(run, 2) == [False, False, True]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("early", "last_is_repeated"), [("-n", False), ("time.time_ns()", True)], ids=["a difference", "noise"]
)
def test_slow_tests_are_repeated_only_as_far_as_is_needed(small, tmp_path, early, last_is_repeated):
    log, source = tmp_path / "log", "import time\ndef f(n):\n    ..."
    tests = f"""
        def test_first():
            assert all(map(f, range(1, 40)))

        def test_last():
            assert f(99)
            if "recording" in f.__code__.co_names:  # it is being watched
                time.sleep(4.1 * (len(open({str(log)!r}).read()) < 2))
                open({str(log)!r}, "a").write("w")
    """
    log.touch()
    project = small(source, tests)
    project.project.env |= {"AUDITION_SANDBOX": "none", "AUDITION_JOBS": "1"}  # so that the tests can write the log
    run = project.compare("f", f"return 1 if n == 99 else {early.strip('-')}", f"return 2 if n == 99 else {early}")
    assert groups(run) == "AB" and (len(log.read_text()) > 2) == last_is_repeated


@pytest.mark.slow
def test_a_test_that_minds_being_watched_is_named_once(small):
    tests = "import os\nassert f(1)\nassert 'recording' not in f.__code__.co_names, os.urandom(4).hex()"
    gaps = small("def f(n):\n    ...", tests).compare("f", "return n", "return +n")["agreement"]["gaps"]
    assert sum("test_it` did not pass while it was watched" in gap for gap in gaps) == 1


@pytest.mark.slow
def test_what_another_thread_happens_to_do_meanwhile_is_no_difference(small, tmp_path):
    """In the first few watched runs of one version, the other thread's write falls inside the call."""
    tests = f"""
        import pathlib
        from concurrent.futures import ThreadPoolExecutor

        def test_it(tmp_path):
            log = pathlib.Path({str(tmp_path / "log")!r})
            is_unlucky = "recording" in f.__code__.co_names and "+ 0" in pathlib.Path("m.py").read_text()
            if is_unlucky:
                log.write_text(log.read_text() + "w")
            with ThreadPoolExecutor() as pool:
                write = lambda: pool.submit((tmp_path / "rows").write_text, "row").result()
                assert f(write if is_unlucky and len(log.read_text()) <= 4 else lambda: None) == 1
    """
    (tmp_path / "log").touch()
    project = small("def f(meanwhile):\n    ...", tests)
    project.project.env["AUDITION_SANDBOX"] = "none"  # so that the tests can write the log
    run = project.compare("f", "meanwhile()\nreturn 1", "meanwhile()\nreturn 1 + 0")
    assert groups(run) == "AA" and len((tmp_path / "log").read_text()) > 4


def test_a_table_that_another_thread_adds_while_the_rows_are_read_is_no_fault():
    rows, versions = databases.Rows(), iter([{}, {"users": databases._Table(["id"], [(1,)])}])

    def read():
        if found := next(versions):
            rows.watch("another database", dict)
        return found

    rows.watch("database", read)
    assert [changed["added"] for _, changed in rows.changed({})] == [[{"id": 1}]]


def test_rows_in_a_database_that_the_call_makes_are_compared(small):
    made = "db = sqlite3.connect(path)\ndb.execute('create table t(n)')\ndb.execute('insert into t values ({})')\ndb.commit()\ndb.close()"
    project = small("import sqlite3\ndef f(path):\n    ...", "f(tmp_path / 'new.db')")
    assert groups(project.compare("f", made.format(1), made.format("0 + 1"), made.format(2))) == "AAB"
