"""However the project is laid out or installed, the tests run the candidate and not the user's original."""

import shutil

import pytest

from projects import ALSO_RIGHT, RIGHT, SOLVED, STUB, TESTS, WRONG, Checkout

FINDER = """
import sys, importlib.util

class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        if name == "shop":
            return importlib.util.spec_from_file_location(name, {init!r})

sys.meta_path.append(Finder)
"""
SHOP_TESTS = TESTS.replace("from prices", "from shop.prices")


def packaged(make, folder, files=None):
    sources = {f"{folder}/__init__.py": "", f"{folder}/prices.py": SOLVED, "tests/test_prices.py": SHOP_TESTS}
    return make({"prices.py": None, "pytest.ini": "[pytest]\n", **sources, **(files or {})})


@pytest.mark.parametrize("install", ["path file", "finder", "link", "copy", "namespace copy"])
def test_an_installed_original_is_not_tested(make, install):
    folder = "lib" if install == "finder" else "python/shop"
    project = packaged(make, folder, {f"{folder}/__init__.py": None} if install == "namespace copy" else {})
    source = project.root / folder
    if install == "path file":
        (project.site / "shop.pth").write_text(f"{source.parent}\n")
    elif install == "finder":
        (project.site / "shop_finder.py").write_text(FINDER.format(init=str(source / "__init__.py")))
        (project.site / "shop.pth").write_text("import shop_finder\n")
    elif install == "link":
        (project.site / "shop").symlink_to(source)
    else:
        shutil.copytree(source, project.site / "shop")
    project.env["AUDITION_SANDBOX"] = "none"  # bubblewrap would also cover the original file
    assert project.run(WRONG, ALSO_RIGHT, target=f"{folder}/prices.py::discount").verdicts == ["failed", "passed"]


@pytest.mark.slow
def test_a_workspace_member_sees_unsaved_work_in_its_sibling(make):
    project = make(
        {
            "apps/shop/pyproject.toml": "[tool.pytest.ini_options]\n",
            "apps/shop/src/prices.py": STUB,
            "apps/shop/tests/test_prices.py": "import rates\nassert rates.READY\n" + TESTS,
            "libs/rates/rates.py": "READY = False\n",
        }
    )
    project.write({"libs/rates/rates.py": "READY = True\n", project.site / "rates.pth": f"{project.root}/libs/rates\n"})
    run = project.run(WRONG, RIGHT, target="apps/shop/src/prices.py::discount")
    assert run.verdicts == ["failed", "passed"]
    assert all(test.startswith("apps/shop/tests/") for test in run["tests"])
    assert "--with libs/rates/rates.py" in project.audition("accept").refusal


def test_scratch_has_what_git_lacks_and_no_secrets(make, tmp_path):
    library = Checkout(tmp_path / "library", tmp_path / "author")
    library.root.mkdir()
    library.git("init", "--quiet")
    library.commit({"rates.py": "RATE = 1\n"})
    sees = """
import os
from shop import _version
from vendor import rates

def test_sees():
    assert discount(1, 0) == rates.RATE
    assert open("big.bin").read() == "real" and open("asked.log").read() and open("quiet.txt").read() == "edited"
    assert os.environ["MODE"] == "test"
    assert not any(map(os.path.exists, [".env", "shop/.env", "gone.txt"]))
    assert os.path.exists("build/x.py")
"""
    project = packaged(
        make,
        "shop",
        {
            ".gitignore": ".venv\n_version.py\nbuild\nasked.log\nshop/.env\n",
            "pyproject.toml": '[tool.audition]\ncopy = ["*.log"]\nenv = {MODE = "test"}\npytest_args = ["-k", "not half"]\n',
            "tests/test_prices.py": SHOP_TESTS + sees,
            "quiet.txt": "old",
            "gone.txt": "",
        },
    )
    project.git("-c", "protocol.file.allow=always", "submodule", "add", str(library.root), "vendor")
    for direction in ("clean", "smudge"):  # as with LFS, what git stores is not what the tests read
        project.git("config", f"filter.store.{direction}", "tr a-z n-za-m")
    project.commit({".gitattributes": "*.bin filter=store\n", "big.bin": "real"})
    project.git("update-index", "--assume-unchanged", "quiet.txt")
    project.write({"quiet.txt": "edited", "gone.txt": None, "shop/_version.py": "", "build/x.py": "", "asked.log": "x"})
    project.write({".env": "KEY=1", "shop/.env": "KEY=1"})
    run = project.run(WRONG, ALSO_RIGHT, target="shop/prices.py::discount")
    assert (run.verdicts, len(run["tests"])) == (["failed", "passed"], 3)


def test_checking_changes_nothing_of_the_users(make):
    project = make({"notes.txt": "one"})
    for hook in ("post-checkout", "post-index-change", "reference-transaction"):
        project.hook(hook, f"test -z \"$WATCHED\" || touch '{project.home}/hook ran'")
    project.git("config", "core.splitIndex", "true")
    project.write({"notes.txt": "staged"})
    project.git("add", "notes.txt")
    project.write({"notes.txt": "unstaged", "new.txt": "untracked"})

    def git_folder():
        return {file: file.read_bytes() for file in (project.root / ".git").rglob("*") if file.is_file()}

    before = project.state(), git_folder()
    project.env |= {"WATCHED": "1", "GIT_INDEX_FILE": str(project.home / "other-index")}
    assert project.run(RIGHT, WRONG).verdicts == ["passed", "failed"]
    del project.env["GIT_INDEX_FILE"]
    assert (project.state(), git_folder()) == before
    assert not (project.home / "hook ran").exists()
