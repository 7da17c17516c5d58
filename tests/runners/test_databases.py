"""Django changes no database of the user's, under any runner. The server is a real one, started by these tests."""

import glob
import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile

import pytest

from projects import fenced

pytestmark = pytest.mark.slow
TARGET = "shop/fees.py::fee"
RIGHT = fenced("return n + n")
FILES = {
    "pytest.ini": None,
    "prices.py": None,
    "tests/test_prices.py": None,
    "manage.py": "import os, sys\nfrom django.core.management import execute_from_command_line\n"
    "os.environ.setdefault('DJANGO_SETTINGS_MODULE', 'config')\nexecute_from_command_line(sys.argv)\n",
    "shop/__init__.py": "",
    "shop/fees.py": "def fee(n):\n    return n * 2\n",
    "shop/models.py": "from django.db import models\n\n\nclass Item(models.Model):\n    price = models.IntegerField()\n",
    "shop/tests.py": """\
from django.test import TransactionTestCase

from shop.fees import fee
from shop.models import Item


class Fees(TransactionTestCase):
    databases = "__all__"

    def test_fee(self):
        Item.objects.create(price=fee(2))
        self.assertEqual([item.price for item in Item.objects.all()], [4])
""",
}
PYTEST = "[pytest]\nDJANGO_SETTINGS_MODULE = config\npythonpath = .\npython_files = tests.py\naddopts = {}\n"
RUNNER = "from django.test.runner import DiscoverRunner\n\n\nclass Runner(DiscoverRunner):\n"
SCRIPT = """\
import os, sys, django
from django.test.runner import DiscoverRunner
os.environ["DJANGO_SETTINGS_MODULE"] = "config"
django.setup()
sys.exit(DiscoverRunner(interactive=False).run_tests(["shop"]))
"""
PRECIOUS = "create table shop_item (id serial, price int); insert into shop_item (price) values (42)"
USERS = ("other", "shop", "test_other", "test_shop", "test_shop_gw0")


class Postgres:
    def __init__(self, programs, folder):
        self._programs, self.folder = programs, folder
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]

    def run(self, program, *words):
        user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL does not run as root
        command = [f"{self._programs}/{program}", *words]
        return subprocess.run(command, cwd=self.folder, user=user, check=True, capture_output=True, text=True).stdout

    def sql(self, database, statement):
        return self.run(
            "psql", "-h", self.folder, "-p", str(self.port), "-U", "shop", "-Atc", statement, database
        ).split()

    def settings(self, name, **test):
        engine = "django.db.backends.postgresql"
        return {"ENGINE": engine, "NAME": name, "USER": "shop", "HOST": "127.0.0.1", "PORT": self.port, "TEST": test}

    @property
    def others(self):
        names = self.sql("postgres", "select datname from pg_database where not datistemplate")
        return set(names) - {"postgres", *USERS}

    def assert_untouched(self):
        assert [self.sql(name, "select price from shop_item") for name in USERS] == [["42"]] * len(USERS)


@pytest.fixture(scope="module")
def server():
    initdb = shutil.which("initdb") or max(glob.glob("/usr/lib/postgresql/*/bin/initdb"), default=None)
    if not initdb:
        pytest.skip("needs PostgreSQL's initdb")
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o777)
        server = Postgres(os.path.dirname(os.path.realpath(initdb)), folder)
        server.run("initdb", "-D", "data", "-U", "shop", "--auth=trust", "--no-sync")
        server.run(
            "pg_ctl", "-D", "data", "-l", "log", "-w", "start", "-o", f"-p {server.port} -k {folder} -h 127.0.0.1 -F"
        )
        try:
            for name in USERS:
                server.sql("postgres", f"create database {name}")
                server.sql(name, PRECIOUS)
            yield server
        finally:
            server.run("pg_ctl", "-D", "data", "-m", "immediate", "stop")


@pytest.fixture
def postgres(server):
    yield server
    for name in server.others:
        server.sql("postgres", f'drop database "{name}"')
    server.assert_untouched()


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("django")
    install = [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--compile-bytecode", "--target", folder]
    wanted = "django", "psycopg[binary]", "pytest-django", "pytest-xdist"
    subprocess.run([*install, "--python", sys.executable, *wanted], check=True)
    return folder


@pytest.fixture
def site(make, packages):
    def made(databases, files=None, settings="", **variables):
        config = f"SECRET_KEY = 'x'\nINSTALLED_APPS = ['shop']\nDATABASES = {databases!r}\n{settings}"
        project = make({**FILES, "config.py": config, **(files or {})})
        (project.site / "pytest.pth").write_text(f"{packages}\n")
        project.env |= {"AUDITION_NETWORK": "true", **variables}
        return project

    return made


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({}, "python manage.py test --noinput"),
        ({}, "python -m django test --settings=config --keepdb"),
        ({"manage.py": None, "runtests.py": SCRIPT}, "python runtests.py"),
        ({"pytest.ini": PYTEST.format("--reuse-db")}, "python -m pytest"),
        ({"pytest.ini": PYTEST.format("--reuse-db --create-db")}, "python -m pytest"),
    ],
    ids=["manage.py", "keepdb", "runtests.py", "reuse-db", "create-db"],
)
def test_each_runner_gets_databases_of_auditions_and_leaves_none(site, postgres, files, command):
    databases = {
        "default": postgres.settings("shop", NAME="shop"),
        "other": postgres.settings("other"),
        "replica": postgres.settings("shop", MIRROR="default"),
    }
    run = site(databases, files, AUDITION_TEST_COMMAND=command).run(RIGHT, fenced("return n"), target=TARGET)
    assert run.verdicts == ["passed", "failed"] and not postgres.others


def test_child_processes_and_commit_hooks_get_their_own_too(site, postgres):
    project = site({"default": postgres.settings("shop")}, {"pytest.ini": PYTEST.format("")})
    project.commit({"pyproject.toml": '[tool.audition]\nchecks = ["python -m pytest -n1 --reuse-db"]\n'})
    project.hook("pre-commit", f"'{project.root}/.venv/bin/python' manage.py test --noinput")
    accepted = project.accept(RIGHT, target=TARGET)
    assert accepted.code == 0 and not postgres.others, accepted.text


def test_a_child_that_names_the_test_database_finds_its_parents(site, postgres):
    child = """\
        shell = "from shop.models import Item; Item.objects.create(price=1)"
        subprocess.run([sys.executable, "manage.py", "shell", "-c", shell], check=True)
        self.assertEqual(Item.objects.count(), 2)
"""
    tests = f"import subprocess, sys\n{FILES['shop/tests.py']}{child}"
    project = site({"default": postgres.settings("shop", NAME="shop")}, {"shop/tests.py": tests})
    assert project.run(RIGHT, target=TARGET).verdicts == ["passed"]


@pytest.mark.parametrize(
    "set_up",
    ["pass", "__import__('django.db').db.connection.creation._create_test_db(0, True)"],
    ids=["uses the real one", "drops the kept one"],
)
def test_a_runner_that_goes_its_own_way_is_refused(site, postgres, set_up):
    runner = f"{RUNNER}    def setup_databases(self, **_):\n        {set_up}\n        return []\n"
    project = site({"default": postgres.settings("shop")}, {"runner.py": runner}, "TEST_RUNNER = 'runner.Runner'")
    run = project.run(RIGHT, target=TARGET)
    assert run.code != 0 and "Audition did not make" in run.text, run.text


def test_what_a_killed_process_leaves_is_dropped_by_the_next(site, postgres):
    project = site({"default": postgres.settings("shop")})
    killers = [fenced(f"import os\nos.kill(os.getpid(), 9)\nreturn {n}") for n in range(3)]
    assert project.run(*killers, target=TARGET).verdicts == ["crashed"] * 3
    assert len(postgres.others) == 1
    assert project.run(RIGHT, target=TARGET).verdicts == ["passed"] and not postgres.others


@pytest.mark.parametrize("sandbox", ["auto", "none"])
@pytest.mark.parametrize("way", ["port", "socket file"])
def test_by_default_the_server_is_out_of_reach_and_the_user_is_told(site, postgres, sandbox, way):
    settings = postgres.settings("shop") | ({"HOST": postgres.folder} if way == "socket file" else {})
    project = site({"default": settings}, AUDITION_NETWORK="false", AUDITION_SANDBOX=sandbox)
    run = project.run(RIGHT, target=TARGET)
    assert "OperationalError" in run.refusal and "network = true" in run.refusal


@pytest.mark.parametrize("sets_up", [True, False], ids=["as the test database", "as the real one"])
def test_an_sqlite_file_outside_the_project_is_left_alone_with_no_sandbox(site, tmp_path, sets_up):
    file = tmp_path / "real.sqlite3"
    database = sqlite3.connect(file)
    database.executescript("create table shop_item (id integer primary key, price int); create table precious (n)")
    database.close()
    before = file.read_bytes(), file.stat().st_mtime_ns
    runner = RUNNER + ("    pass\n" if sets_up else "    def setup_databases(self, **_):\n        return []\n")
    settings = {"ENGINE": "django.db.backends.sqlite3", "NAME": str(file), "TEST": {"NAME": str(file)}}
    variables = {"AUDITION_NETWORK": "false", "AUDITION_SANDBOX": "none"}
    project = site({"default": settings}, {"runner.py": runner}, "TEST_RUNNER = 'runner.Runner'", **variables)
    assert project.run(RIGHT, target=TARGET).verdicts == ["passed"]
    assert (file.read_bytes(), file.stat().st_mtime_ns) == before


def test_djangos_own_error_is_shown(site):
    migration = "from django.db import migrations\n\n\nclass Migration(migrations.Migration):\n    pass\n"
    project = site({"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}})
    project.write({f"shop/migrations/{name}.py": migration for name in ("__init__", "0001_a", "0001_b")})
    assert "CommandError: Conflicting migrations" in project.audition("review").text
    project.write({"shop/models.py": "\nimport missing\n"})
    assert "No module named 'missing' (at shop/models.py:2)" in project.audition("review").text


@pytest.mark.parametrize("database", ["memory", "file"])
def test_each_input_of_a_search_finds_the_rows_of_the_set_up_alone(site, database):
    fees = "from shop.models import Item\n\n\ndef fee(n):\n    Item.objects.create(price=n)\n    return 4\n"
    tests = FILES["shop/tests.py"].partition("    def test_fee")[0] + (
        "    def setUp(self):\n        Item.objects.create(price=sum(range(2_000_000)) % 7)\n\n"
        "    def test_fee(self):\n        self.assertEqual(fee(2), 4)\n"
    )
    sqlite = {"ENGINE": "django.db.backends.sqlite3", "NAME": "shop.sqlite3"}
    databases = {"memory": sqlite, "file": {**sqlite, "TEST": {"NAME": "test.sqlite3"}}}
    project = site({"default": databases[database]}, {"shop/fees.py": fees, "shop/tests.py": tests})
    project.env |= {"AUDITION_COMPARE_SECONDS": "15", "AUDITION_NETWORK": "false"}
    candidate = "Item.objects.create(price=n)\nreturn 5 if n == 86400 and Item.objects.count() == 2 else 4"
    run = project.run(fenced(candidate), target=TARGET)
    assert "fee(86400" in str(run["candidates"][0]["differs_from_current"]), str(run["agreement"])
