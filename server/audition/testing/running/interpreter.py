"""The interpreter that the project's tests run in."""

import asyncio
import os
import re
import shutil
import time
from collections import deque
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from audition import guest
from audition.errors import Refusal
from audition.model import Value
from audition.platform.files import settled_signatures
from audition.platform.launch import call
from audition.platform.stand_ins import uses_poetry

GUEST = Path(guest.__file__).parent
_ASKING_SECONDS = 30
_HOW = "with --python or the `python` setting."


class Interpreter(Value, frozen=True):
    executable: str
    implementation: str
    version: tuple[int, int, int]
    platform: str
    prefixes: tuple[str, str]
    path: tuple[str, ...]
    packages: dict[str, str]
    has_pytest: bool

    @property
    def name(self) -> str:
        return f"{self.implementation} {'.'.join(map(str, self.version))}"


_answers = deque[tuple[object, Interpreter, object]](maxlen=4)


async def find_python(chosen: str | None, folder: Path, root: Path, env: Mapping[str, str]) -> str:
    return _chosen(chosen, root) if chosen else await _discovered(folder, root, env)


async def find_interpreter(chosen: str | None, folder: Path, root: Path, env: Mapping[str, str]) -> Interpreter:
    """A process that stays alive asks again only if the variables have changed, or a file that the answer rests on."""
    python, started = await find_python(chosen, folder, root, env), time.time_ns()
    question = python, dict(env), folder if "PYTHONPATH" in env else None  # whose entries may be relative
    for earlier, interpreter, signatures in _answers:
        if earlier == question and signatures == settled_signatures(_basis(interpreter, folder, env), started):
            return interpreter
    interpreter = await _asked(python, folder, env)
    is_a_wrapper = interpreter.executable != python  # as pyenv's shims are, which choose by rules of their own
    if not is_a_wrapper and (found := settled_signatures(_basis(interpreter, folder, env), started)):
        _answers.appendleft((question, interpreter, found))
    return interpreter


def _basis(interpreter: Interpreter, folder: Path, env: Mapping[str, str]) -> list[Path]:
    """The files and folders that decide what is on its path, whether or not they exist yet."""
    on_path = [Path(entry) for entry in interpreter.path]
    listings = [file for entry in on_path if entry.name.endswith("-packages") for file in entry.glob("*.pth")]
    readable = (file for file in listings if file.is_file() and os.access(file, os.R_OK))
    lines = ((file, line.strip()) for file in readable for line in os.fsdecode(file.read_bytes()).splitlines())
    listed = [file.parent / line for file, line in lines if not line.startswith(("import", "#"))]
    named = [folder / entry for entry in env.get("PYTHONPATH", "").split(os.pathsep) if entry]
    users_own = Path(env.get("PYTHONUSERBASE") or Path.home() / ".local", "lib")
    others = Path(interpreter.executable), Path(interpreter.prefixes[0], "pyvenv.cfg"), users_own
    paths = [*on_path, *listings, *listed, *named, *others, *users_own.glob("python*/site-packages")]
    return [*paths, *(Path(os.path.realpath(path)) for path in paths if path.is_symlink())]


async def _asked(python: str, folder: Path, env: Mapping[str, str]) -> Interpreter:
    try:
        async with asyncio.timeout(_ASKING_SECONDS):
            answer = await call([python, "-B", str(GUEST / "audition_guest/facts.py")], folder, env)
        interpreter = msgspec.json.decode(answer.stdout.strip().rpartition(b"\n")[2], type=Interpreter)
    except (OSError, msgspec.DecodeError) as error:
        said = answer.stderr.strip()[-300:] if isinstance(error, msgspec.DecodeError) else error.strerror
        raise Refusal(f"{python} does not run as Python 3: {said or 'no answer'}. Name another {_HOW}") from None
    if interpreter.version < (3, 9):
        raise Refusal(f"{python} is {interpreter.name}, and tests need 3.9 or newer. Name another {_HOW}")
    return interpreter


def require_pytest(interpreter: Interpreter) -> None:
    python = interpreter.executable
    if not interpreter.has_pytest:
        raise Refusal(
            f"pytest is not installed for {python}. Install it there (`python -m pip install pytest`), "
            f"or name the project's interpreter {_HOW} If its tests need no pytest, set `test_command`."
        )
    if re.match(r"[0-6]\.", version := interpreter.packages.get("pytest", "")):
        raise Refusal(f"{python} has pytest {version}, and Audition needs 7 or newer. Upgrade it.")


def _chosen(name: str, root: Path) -> str:
    # Never resolved: a virtual environment's python is a link, and its target lacks the environment's packages.
    path = root / os.path.expanduser(name)
    found = shutil.which(path / "bin/python" if path.is_dir() else path) or shutil.which(name)
    if not found:
        raise Refusal(f"There is no Python at {name}. Name the project's interpreter {_HOW}")
    return os.path.abspath(found)


async def _discovered(folder: Path, root: Path, env: Mapping[str, str]) -> str:
    upward = (folder, *folder.parents)
    inside = [parent for parent in upward if parent.is_relative_to(root)]
    # Conda's base environment is active in every shell, so it says nothing about this project.
    conda = env.get("CONDA_PREFIX") if env.get("CONDA_DEFAULT_ENV") != "base" else None
    if python := _first_python([*_environments_in(inside), env.get("VIRTUAL_ENV"), conda]):
        return python
    for parent in inside:
        if prefix := await _poetry_environment(parent, env) or _conda_environment(parent, env):
            return f"{prefix}/bin/python"
    # One above the repository may be shared by several, but it says less than the project's own files do.
    if found := _first_python(_environments_in(upward)) or shutil.which("python3"):
        return os.path.abspath(found)
    raise Refusal(f"No Python was found for the tests. Make a .venv in the project, or name one {_HOW}")


def _environments_in(folders: Sequence[Path]) -> list[Path]:
    return [folder / name for folder in folders for name in (".venv", "venv")]


def _first_python(prefixes: Sequence[Path | str | None]) -> str | None:
    return next(filter(os.path.lexists, (f"{prefix}/bin/python" for prefix in prefixes if prefix)), None)


async def _poetry_environment(folder: Path, env: Mapping[str, str]) -> str | None:
    if not (uses_poetry(folder) and shutil.which("poetry")):
        return None
    answer = await call(["poetry", "env", "info", "--path"], folder, env)
    return None if answer.code else os.fsdecode(answer.stdout).strip()


def _conda_environment(folder: Path, env: Mapping[str, str]) -> str | None:
    texts = (file.read_text(errors="replace") for file in folder.glob("environment.y*ml"))
    named = next(filter(None, (re.search(r"^name:\s*['\"]?([\w.-]+)", text, re.M) for text in texts)), None)
    if not named:
        return None
    register = Path.home() / ".conda/environments.txt"
    prefixes = register.read_text().splitlines() if register.exists() else []
    prefixes += [f"{env[root]}/envs/{named[1]}" for root in ("MAMBA_ROOT_PREFIX", "CONDA_PREFIX") if root in env]
    return next((p for p in prefixes if Path(p).name == named[1] and Path(p, "bin/python").exists()), None)
