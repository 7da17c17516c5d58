"""Which command is taken to run a project's suite."""

import asyncio

import pytest

from audition.errors import Refusal
from audition.settings import Settings
from audition.testing.running.interpreter import Interpreter
from audition.testing.running.suite_command import Clues, suite_command

CASE = "import unittest\n\nclass Test(unittest.TestCase):\n    def test_it(self): ...\n"
DJANGO_CASE = CASE.replace("unittest", "django.test")
BARE = "def test_it(): ...\n"
MANAGE = {
    "site/manage.py": "from django.core.management import execute_from_command_line\n",
    "site/app/tests.py": DJANGO_CASE,
}
PYTEST = ".: -m pytest"


async def chosen(root, files, has_pytest=True, variables=None, **settings):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    python = Interpreter("python", "cpython", (3, 12, 0), "linux", ("", ""), (), {}, has_pytest)
    folders, paths = [root / "site/app", root / "site", root], asyncio.Future()
    paths.set_result(list(files))
    command = await suite_command(Clues(root, folders, python, Settings(**settings), variables or {}, paths, files.get))
    return f"{command.folder.relative_to(root)}: {' '.join((*command.python_options, *command.arguments))}"


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"tests.py": CASE}, ".: -m unittest discover"),
        ({"tests/__init__.py": "", "tests/test_a.py": CASE}, ".: -m unittest discover"),
        ({"tests/test_a.py": "\ufeff" + CASE.replace("\n", "\r\n")}, ".: -m unittest discover -s tests"),
        ({"src/shop/__init__.py": "", "src/shop/a_test.py": CASE}, ".: -m unittest discover -s src -p *_test.py"),
        ({"test_a.py": "class TestMixin:\n    pass\n" + CASE}, ".: -m unittest discover"),
        (MANAGE, "site: manage.py test"),
        (MANAGE | {"site/test_connection.py": BARE}, "site: manage.py test"),
        ({"runtests.py": "import django\n", "tests/test_a.py": DJANGO_CASE}, ".: runtests.py"),
        ({"tests/runtests.py": "import django\n", "tests/test_a.py": DJANGO_CASE}, ".: tests/runtests.py"),
    ],
)
@pytest.mark.parametrize("has_pytest", [True, False])
async def test_a_project_without_pytests_marks_gets_its_own_runner(tmp_path, files, command, has_pytest):
    assert await chosen(tmp_path, files, has_pytest) == command


@pytest.mark.parametrize(
    ("files", "without_pytest"),
    [
        ({"test_a.py": CASE, "test_b.py": BARE}, "pytest is not installed"),
        ({"test_a.py": CASE, "conftest.py": ""}, "pytest is not installed"),
        (MANAGE | {"pytest.ini": ""}, "pytest is not installed"),
        ({"tests/unit/test_a.py": CASE, "tests/web/test_b.py": CASE}, "tests/unit and tests/web.*test_command"),
        ({"tests/test_a.py": DJANGO_CASE, "requirements.txt": "pytest\n"}, "Django's settings"),
    ],
)
async def test_unittest_is_not_chosen_where_it_would_pass_over_tests(tmp_path, files, without_pytest):
    assert await chosen(tmp_path, files) == PYTEST
    with pytest.raises(Refusal, match=without_pytest):
        await chosen(tmp_path, files, has_pytest=False)


async def test_pytest_among_the_projects_tools_counts_only_if_it_is_installed(tmp_path):
    files = {"test_a.py": CASE, "requirements-dev.txt": "pytest\n"}
    assert await chosen(tmp_path, files) == PYTEST
    assert await chosen(tmp_path, files, has_pytest=False) == ".: -m unittest discover"


async def test_djangos_settings_may_come_from_a_variable(tmp_path):
    variables = {"DJANGO_SETTINGS_MODULE": "tests.settings"}
    assert await chosen(tmp_path, {"tests/test_a.py": DJANGO_CASE}, variables=variables) == ".: -m django test"


@pytest.mark.parametrize(
    ("setting", "command"),
    [
        ("pytest -k fast", ".: -m pytest -k fast"),
        ("./manage.py test app", "site: ./manage.py test app"),
        ("python3 -Wa -X dev site/manage.py test", ".: -Wa -X dev site/manage.py test"),
        ("django-admin test --settings=conf", ".: -m django test --settings=conf"),
    ],
)
async def test_the_setting_decides(tmp_path, setting, command):
    assert await chosen(tmp_path, MANAGE, test_command=tuple(setting.split())) == command


@pytest.mark.parametrize(("setting", "why"), [("make test", "not through `make`"), ("python gone.py", "names gone.py")])
async def test_a_command_that_cannot_be_followed_is_refused(tmp_path, setting, why):
    with pytest.raises(Refusal, match=why):
        await chosen(tmp_path, MANAGE, test_command=tuple(setting.split()))
