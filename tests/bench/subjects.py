"""Real projects for the benchmarks, downloaded once as source packages, and candidates that pass their tests."""

import ast
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import platformdirs

sys.path.insert(0, str(Path(__file__).parents[1]))

from audition.python.locate import read_module
from audition.python.nodes import statements
from projects import Checkout, fenced

SUBJECTS = {
    "boltons": ("25.0.0", "boltons/strutils.py::format_int_list", []),
    "humanize": ("4.12.3", "src/humanize/filesize.py::naturalsize", ["freezegun"]),
    "click": ("8.2.1", "src/click/utils.py::make_default_short_help", []),
    "more-itertools": ("10.7.0", "more_itertools/more.py::chunked", []),
    "networkx": ("3.5", "networkx/algorithms/cluster.py::transitivity", ["numpy", "scipy"]),
    "inflection": ("0.5.1", "inflection/__init__.py::ordinal", []),
    "isodate": ("0.7.2", "src/isodate/isoduration.py::parse_duration", []),
    "bottle": ("0.13.2", "bottle.py::parse_range_header", []),
}
NEXT_TARGETS = {  # for a run that follows an edit to the first
    "boltons": "boltons/iterutils.py::remap",
    "humanize": "src/humanize/number.py::ordinal",
    "click": "src/click/formatting.py::measure_table",
    "more-itertools": "more_itertools/more.py::split_at",
    "networkx": "networkx/algorithms/tree/recognition.py::is_forest",
}
CACHE = platformdirs.user_cache_path("audition-bench")
NEEDS_THE_NETWORK = "tests/test_socketutils.py"


def unpack(release, root, python=sys.executable):
    """Download a source package, given as `name==version`, into this folder."""
    with tempfile.TemporaryDirectory() as folder:
        download = ["download", "-qq", "--no-deps", "--no-binary", release.partition("==")[0], "-d", folder, release]
        subprocess.run([python, "-m", "pip", *download], check=True)
        with tarfile.open(next(Path(folder).iterdir())) as archive:
            inside = (member.replace(name=member.name.partition("/")[2] or ".") for member in archive)
            archive.extractall(root, inside, filter="data")


def fetch(name, home):
    """The project as a git checkout with its own environment, and its target."""
    version, target, packages = SUBJECTS[name]
    project = Checkout(CACHE / name, home)
    del project.env["AUDITION_JOBS"]  # `compare_seconds` stays at 0, since the search has a budget of its own
    if not (project.root / ".git").exists():
        unpack(f"{name}=={version}", project.root)
        subprocess.run([sys.executable, "-m", "venv", project.root / ".venv"], check=True)
        install = ["install", "-qq", "-e", project.root, "pytest<9", *packages]
        subprocess.run([project.root / ".venv/bin/pip", *install], check=True)
        project.git("init", "--quiet")
        project.commit({".git/info/exclude": ".venv\n__pycache__\n*.egg-info\n", NEEDS_THE_NETWORK: None})
    project.git("checkout", "--quiet", "--", ".")  # an earlier benchmark's edit
    return project, target


def edit(root, target, number):
    """Make the function another program that does the same."""
    path, name = target.split("::")
    lines = (root / path).read_text().splitlines(keepends=True)
    first = statements(read_module(path, "".join(lines)).named(name).node)[0]
    lines.insert(first.lineno - 1, f"{' ' * first.col_offset}_variant = {number}\n")
    (root / path).write_text("".join(lines))


def variants(project, target, numbers):
    """The function itself, made into another program for each number."""
    path, name = target.split("::")
    function = read_module(path, project.read(path)).named(name)
    body = "\n".join(map(ast.unparse, statements(function.node)))
    return [fenced(f"_variant = {number}\n{body}") for number in numbers]


def timed(work):
    started = time.monotonic()
    result = work()
    return time.monotonic() - started, result


def run_seconds(project, target, numbers):
    replies = variants(project, target, numbers)
    seconds, run = timed(lambda: project.run(*replies, target=target))
    assert set(run.verdicts) == {"passed"}, run.text
    return seconds, run


def repeat_seconds(project, target, count=8, times=3):
    """The median for runs that follow an earlier one, each with candidates that it has not seen."""
    starts = (time.time_ns() for _ in range(times))
    return statistics.median(run_seconds(project, target, range(start, start + count))[0] for start in starts)
