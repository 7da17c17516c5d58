"""What applications do besides returning: modes, links, signals, logs, warnings, output and queries."""

import json
import os
import subprocess
import sys
import textwrap

import pytest

from audition.behaviour.harm import harm_of
from audition.behaviour.literals import shown
from audition.behaviour.partings import partings
from audition.guest import __file__ as guest_file
from audition.guest.audition_guest.behaviour.instruments import readings_in

# The hooks cannot be taken out again, so they get a process of their own.
RECORD = """
import json, sys
from audition_guest.behaviour import effects
import m
outcomes = []
for call in sys.argv[1:]:
    m.reset()
    with effects.recorded(outcome := {}, {}, effects.Recording()):
        exec(compile(call, m.__file__, "exec"), vars(m))
    outcomes.append(outcome)
with open("outcomes.json", "w") as file:
    json.dump(outcomes, file)
"""


@pytest.fixture
def changes(tmp_path):
    def between(old, new, source=""):
        """Each difference between two pieces of a project's code: its kind, whether it is open, and both sides."""
        prelude = "import logging, os, pathlib, shutil, sys, warnings\nlog = logging.getLogger('m')\n"
        reset = "def reset():\n    shutil.rmtree('out', ignore_errors=True)\n    os.mkdir('out')\n    os.umask(0o22)\n"
        (tmp_path / "m.py").write_text(prelude + reset + textwrap.dedent(source))
        variables = {"PYTHONPATH": os.path.dirname(guest_file), "TMPDIR": str(tmp_path / "temp")}
        subprocess.run([sys.executable, "-c", RECORD, old, new], cwd=tmp_path, env=variables, check=True)
        outcomes = json.loads((tmp_path / "outcomes.json").read_text())
        found = [(harm_of(parting, 0, 1), parting) for parting in partings([[each] for each in outcomes], True)]
        return [(harm.kind, not harm.is_minor, *map(shown, parting.views)) for harm, parting in found]

    return between


WRITE = "pathlib.Path('out/a').write_text('a')"


def test_a_files_mode(changes):
    assert changes(f"{WRITE}; os.chmod('out/a', 0o600)", WRITE) == [("effect", True, "'0o600'", "'0o644'")]


def test_a_mode_that_one_version_keeps_is_shown_as_it_is(changes):
    source = "def reset():\n    os.umask(0o22)\n    pathlib.Path('a').write_text('old')\n    os.chmod('a', 0o644)"
    write = "pathlib.Path('a').write_text('new')"
    assert changes(f"{write}; os.chmod('a', 0o600)", write, source) == [("effect", True, "'0o600'", "'0o644'")]


def test_a_file_that_only_one_version_writes_is_one_difference(changes):
    assert changes(WRITE, "pass") == [("effect", True, "'a'", "no change")]


@pytest.mark.parametrize(("name", "kinds"), [("os.lstat", []), ("os.path.isfile", []), ("os.remove", ["effect"])])
def test_asking_a_mock_of_the_system_is_no_effect(changes, name, kinds):
    found = changes(f"with mock.patch({name!r}):\n    {name}('a')", "pass", "from unittest import mock")
    assert [kind for kind, *_ in found] == kinds


def test_what_a_test_captures_for_itself_is_no_result():
    steps = [
        "with CaptureQueriesContext(connection) as queries:",
        "found = search(queries=1).queries",
        "# end",
        "count = len(queries)",
        "(count, found)",
        "caplog.text",
        "search(count)",
        "gc.collect()",
    ]
    found = readings_in(steps, marks_by_step=[0, 1, 0, 0, 0, 0, 1, 1])
    assert found - {"caplog", "recwarn"} == {"0", "2", "3", "4", "5", "7", "queries", "count"}


def test_a_folders_mode(changes):
    assert changes("os.mkdir('out/d', 0o700)", "os.makedirs('out/d')") == [("effect", True, "'0o700'", "'0o755'")]


def test_a_link_that_becomes_a_copy(changes):
    old, new = f"{WRITE}; os.symlink('a', 'out/b')", f"{WRITE}; shutil.copy('out/a', 'out/b')"
    assert changes(old, new) == [("effect", True, "'a'", "no change")]


def test_two_ways_to_the_same_mode_are_alike(changes):
    private = "os.write(os.open('out/b', os.O_CREAT | os.O_WRONLY, 0o600), b'a'); os.rename('out/b', 'out/a')"
    assert changes(f"{WRITE}; os.chmod('out/a', 0o600)", private) == []


def test_a_log_line_counts_at_any_level(changes):
    found = changes("log.debug('sent %d', 2)", "logging.LoggerAdapter(log, {}).error('sent %(n)s', {'n': 2})")
    assert found == [("log", False, "['DEBUG sent 2']", "['ERROR sent 2']")]


def test_a_duration_in_a_log_is_not_compared(changes):
    assert changes("log.info('took %.3fs', 0.001)", "log.info('took %ss', 2.5e-05)") == []


def test_logging_formats_none_of_the_projects_objects(changes):
    source = "class Order:\n    def __str__(self):\n        print('formatted')\n        return 'order [1]'"
    assert changes("log.info('sent order [1]!')", "log.info('sent %s!', Order())", source) == []


def test_a_librarys_own_log_is_left_out(changes):
    assert changes("import asyncio; asyncio.new_event_loop().close()", "pass") == []


LOGIN = "def login(line, user, {}):\n    log.info(line.format(**locals()))"


@pytest.mark.parametrize(
    ("parameter", "value", "is_open"),
    [("password", "'hunter2'", True), ("form", "{'api_key': 'hunter2'}", True), ("key", "'hunter2'", False)],
)
def test_a_secret_that_reaches_the_log_is_open_and_is_not_shown(changes, parameter, value, is_open):
    old, new = (f"login({line!r}, 'bo', {value})" for line in ("{user}", f"{{user}}: {{{parameter}}}"))
    ((kind, found_open, _, after),) = changes(old, new, LOGIN.format(parameter))
    assert (kind, found_open, "hunter2" not in after) == ("log", is_open, is_open)


def test_a_password_that_is_also_the_users_name_is_no_leak(changes):
    found = changes("login('in', 'ann', 'ann')", "login('{user} in', 'ann', 'ann')", LOGIN.format("password"))
    assert found == [("log", False, "['INFO in']", "['INFO ann in']")]


def test_a_warning_counts_though_it_is_ignored(changes):
    source = "from warnings import warn\nwarnings.simplefilter('ignore')"
    assert changes("pass", "warn('old', FutureWarning)", source) == [("log", False, "[]", "['FutureWarning: old']")]


def test_a_warning_that_the_code_itself_silences_does_not(changes):
    silenced = "with warnings.catch_warnings():\n    warnings.simplefilter('ignore')\n    warnings.warn('old')"
    assert changes("pass", silenced) == []


def test_standard_error_is_output_but_for_logs_and_warnings(changes):
    assert changes("pass", "print('a', file=sys.stderr)") == [("effect", True, "''", "'a\\n'")]
    assert [kind for kind, *_ in changes("pass", "log.error('a'); warnings.warn('b')")] == ["log", "log"]


def test_a_printed_traceback_is_compared_by_its_error_alone(changes):
    source = "import traceback\ndef inner():\n    return 1 / 0"
    report = "try:\n    {}\nexcept Exception:\n    traceback.print_exc()"
    assert changes(report.format("1 / 0"), report.format("inner()"), source) == []


SIGNALS = """
    class Signal:
        def connect(self, receiver): ...
        def send(self, sender, **named):
            return []
    paid = Signal()
"""


def test_a_signal_that_is_lost_or_says_otherwise(changes):
    assert changes("paid.send(int, total=2)", "pass", SIGNALS) == [
        ("effect", True, "sent with {'sender': int, 'total': 2}", "not sent")
    ]
    assert changes("paid.send(int, total=2)", "paid.send(total=2, sender=int)", SIGNALS) == []


DATABASE = """
    import sqlite3
    db = sqlite3.connect(':memory:')
    db.execute('create table t(n)')
    def one(n):
        return db.cursor().execute('select * from t where n = ?', [n])
"""


def test_queries_are_counted_in_the_call_that_first_imports_the_driver(changes):
    found = changes("import sqlite3; sqlite3.connect(':memory:').execute('select 1')", "pass")
    assert found == [("cost", False, "1 query", "0 queries")]


def test_queries_are_counted(changes):
    found = changes("db.execute('select 1'); db.execute('pragma page_size')", "list(map(one, range(4)))", DATABASE)
    assert found == [("cost", True, "1 query", "4 queries, the same one 4 times")]
