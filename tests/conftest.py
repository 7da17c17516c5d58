import compileall
import importlib.metadata
import itertools
import re
import shutil

import pytest

pytest.register_assert_rewrite("projects")

from projects import Project  # noqa: E402


@pytest.fixture(scope="session")
def bare_pytest(tmp_path_factory):
    """A folder that holds pytest, compiled, and none of the plugins that this suite itself uses."""
    folder = tmp_path_factory.mktemp("packages")
    for name in ("pytest", "pluggy", "iniconfig", "packaging", "pygments"):
        for file in importlib.metadata.files(name):
            if ".." not in file.parts and file.locate().is_file():
                (folder / file).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(file.locate(), folder / file)
    compileall.compile_dir(folder, quiet=2, rx=re.compile(r"pygments/(lexers/[a-z]|styles)"))
    return folder


@pytest.fixture
def make(tmp_path, bare_pytest):
    """Make the `discount` project. `files` add to its own or replace them, and None removes one."""
    numbers = itertools.count()
    return lambda files=None: Project(tmp_path / str(next(numbers)), files or {}, bare_pytest)
