"""Which command runs the project's suite, and from which folder: pytest, Django's runner, or unittest's."""

import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from audition.errors import Refusal
from audition.settings import Settings, project_file
from audition.testing.running.interpreter import Interpreter, require_pytest
from audition.testing.running.test_files import TestFiles

_PYTEST_SECTIONS = {
    **dict.fromkeys(("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini"), ""),
    "pyproject.toml": "[tool.pytest",
    "tox.ini": "[pytest]",
    "setup.cfg": "[tool:pytest]",
}
_PROGRAMS = {"pytest": "pytest", "django-admin": "django", "coverage": "coverage"}  # each with its module
# A site has a manage.py. A reusable application often has a script that makes up settings, beside its tests or in them.
_DJANGO_COMMANDS = (
    ("manage.py", "test"),
    *((folder + name,) for folder in ("", "tests/", "test/") for name in ("runtests.py", "run_tests.py")),
)
_NAME_IT = "name the project's command in the `test_command` setting"


@dataclass(frozen=True)
class SuiteCommand:
    folder: Path
    arguments: tuple[str, ...]  # the interpreter's arguments, from the script or the `-m` on
    python_options: tuple[str, ...] = ()

    @property
    def is_pytest(self) -> bool:
        return self.arguments[:2] == ("-m", "pytest")


@dataclass(frozen=True)
class Clues:
    root: Path
    folders: Sequence[Path]  # from the target's up to the root
    interpreter: Interpreter
    settings: Settings
    variables: Mapping[str, str]
    paths: Awaitable[Sequence[str]]  # of the project's files. Most projects need not wait for them
    read: Callable[[str], str | None]


async def suite_command(clues: Clues) -> SuiteCommand:
    command = _as_set(clues) if clues.settings.test_command else await _found(clues)
    if command.is_pytest:
        require_pytest(clues.interpreter)
    return command


def _as_set(clues: Clues) -> SuiteCommand:
    program, *words = clues.settings.test_command
    name, options = PurePosixPath(program).name, list[str]()
    if name in _PROGRAMS:
        words = ["-m", _PROGRAMS[name], *words]
    elif not re.fullmatch(r"python[\d.]*", name):
        words = [program, *words]
    while words and words[0].startswith("-") and words[0] not in ("-m", "-c"):
        count = 2 if words[0] in ("-W", "-X") else 1
        options, words = [*options, *words[:count]], words[count:]
    match words:
        case ["-m", "pytest", *_]:
            folder = _pytest(clues).folder
        case ["-m", _, *_]:
            listed_in = project_file(clues.folders[0], clues.root)
            folder = listed_in.path.parent if listed_in else clues.root
        case [script, *_] if script.endswith(".py"):
            if not (holding := [folder for folder in clues.folders if (folder / script).is_file()]):
                raise Refusal(f"`test_command` names {script}. Give its path from the repository's root.")
            folder = holding[0]
        case _:
            raise Refusal(
                f"`test_command` must run a Python script or module itself, and not through `{program}`. "
                'Write it like ["python", "manage.py", "test"].'
            )
    return SuiteCommand(folder, tuple(words), tuple(options))


async def _found(clues: Clues) -> SuiteCommand:
    pytest, packages = _pytest(clues), clues.interpreter.packages
    has_django_settings = "DJANGO_SETTINGS_MODULE" in clues.variables
    is_set_up = clues.settings.pytest_args or (has_django_settings and "pytest_django" in packages)
    if is_set_up or any(map(_configures_pytest, clues.folders)):
        return pytest
    django = _django_script(clues.folders)
    within = (django or pytest).folder.relative_to(clues.root)
    tests = TestFiles(PurePosixPath(within), await clues.paths, clues.read)
    if tests.has_conftest:
        return pytest
    if django:  # a stray script with a `test_` function does not outweigh the applications' tests
        return pytest if len(tests.needing_pytest) > len(tests.with_test_cases) else django
    if tests.use_django and has_django_settings and not tests.needing_pytest:
        return SuiteCommand(pytest.folder, ("-m", "django", "test"))
    return _pytest_or_unittest(clues.interpreter, pytest, tests)


def _pytest_or_unittest(interpreter: Interpreter, pytest: SuiteCommand, tests: TestFiles) -> SuiteCommand:
    """unittest is chosen only where it finds every test, since a test that it passed over could not object."""
    if tests.needing_pytest:
        return pytest
    discovery = tests.discovery()
    if interpreter.has_pytest and (tests.name_pytest() or not tests.with_test_cases or not discovery):
        return pytest
    if tests.use_django:
        raise Refusal(f"The tests need Django's settings, and no manage.py gives them. Please {_NAME_IT}.")
    if not discovery:
        raise Refusal(
            f"unittest cannot find the tests in {' and '.join(tests.tops[:3])} in one run. "
            f"Add the missing __init__.py files, install pytest for {interpreter.executable}, or {_NAME_IT}."
        )
    return SuiteCommand(pytest.folder, ("-m", "unittest", *discovery))


def _pytest(clues: Clues) -> SuiteCommand:
    folders = clues.folders
    folder = next(filter(_configures_pytest, folders), None) or next(filter(_has_own_tests, folders), clues.root)
    return SuiteCommand(folder, ("-m", "pytest"))


def _django_script(folders: Sequence[Path]) -> SuiteCommand | None:
    for folder in folders:
        for arguments in _DJANGO_COMMANDS:
            text = _text_of(folder / arguments[0])
            if text and "django" in text and "pytest" not in text:
                return SuiteCommand(folder, arguments)
    return None


def _configures_pytest(folder: Path) -> bool:
    texts = ((_text_of(folder / name), section) for name, section in _PYTEST_SECTIONS.items())
    return any(text is not None and section in text for text, section in texts)


def _has_own_tests(folder: Path) -> bool:
    is_project = any((folder / name).exists() for name in ("pyproject.toml", "setup.py"))
    return is_project and any(folder.glob("test*"))


def _text_of(file: Path) -> str | None:
    return file.read_text(errors="replace") if file.is_file() else None
