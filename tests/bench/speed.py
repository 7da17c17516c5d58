"""Seconds to check 8 passing candidates, beside the usual ways of doing it. Every way uses every core.

Usage: python tests/bench/speed.py [PROJECT ...]
"""

import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from subjects import NEXT_TARGETS, SUBJECTS, edit, fetch, repeat_seconds, run_seconds, timed, variants

from fake_model import FakeModel  # isort: skip

CANDIDATES, CORES = 8, os.cpu_count()
MODEL_SECONDS, SECONDS_APART = 5, 2


def pytest_in(project, tree, *arguments, path=()):
    env = {**project.env, "PYTHONPATH": os.pathsep.join(map(str, (tree / "src", tree, *path)))}
    # As it exits, pytest deletes the temp folders of earlier sessions, and another project's can take a minute.
    env["PYTEST_DEBUG_TEMPROOT"] = str(tree.parent)
    command = [project.root / ".venv/bin/python", "-m", "pytest", "-q", *arguments]
    done = subprocess.run(command, cwd=tree, env=env, input="", capture_output=True, text=True)
    assert done.returncode in (0, 1), done.stdout + done.stderr
    return done.stdout


def clone(project, tree):
    project.git("clone", "--quiet", "--shared", ".", str(tree))
    for generated in project.root.glob("src/*/_version.py"):
        shutil.copy(generated, tree / generated.relative_to(project.root))
    return tree


def on_every_core(work, count):
    """Seconds for all the candidates, scaled from `count` of them."""
    with ThreadPoolExecutor(CORES) as pool:
        return timed(lambda: list(pool.map(work, range(count))))[0] * CANDIDATES / count


def testmon(project, edited, target, folder):
    """After the same edit, with its database made before that, in one reused checkout for each core."""
    packages = folder / "testmon"
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-qq", "--no-deps", "-t", packages, "pytest-testmon", "coverage"],
        check=True,
    )
    trees = [clone(project, folder / f"testmon{core}") for core in range(CORES)]
    on_every_core(lambda core: pytest_in(project, trees[core], "--testmon", path=[packages]), CORES)

    def check(core):
        edit(trees[core], edited, 0)
        for number in range(core, CANDIDATES, CORES):
            edit(trees[core], target, number)
            assert "passed" in pytest_in(project, trees[core], "--testmon", path=[packages])

    with ThreadPoolExecutor(CORES) as pool:
        return timed(lambda: list(pool.map(check, range(CORES))))[0]


def after_an_edit(project, edited, target, times=3):
    """The median for runs on `target`, each after a new edit to another function."""
    seconds = []
    for number in range(times):
        edit(project.root, edited, number)
        seconds.append(run_seconds(project, target, range(CANDIDATES))[0])
    return statistics.median(seconds)


def wait_after_model(project, target, delay, at_once):
    asked = []

    def answer(_):
        asked.append(time.monotonic())
        return replies.pop()

    replies = variants(project, target, range(first := 900 + 10 * at_once, first + CANDIDATES))
    with FakeModel(answer, delay=delay) as model:
        env = project.env | model.variables | {"AUDITION_CONCURRENCY": str(at_once)}
        command = project.command("run", target, "--json")
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(command, cwd=project.root, env=env, **pipes) as process:
            process.stdout.read(1)
            waited = time.monotonic() - max(asked) - delay
            process.stdout.read()
    assert process.returncode == 0
    return waited


def measure(name, folder):
    project, target = fetch(name, folder / "home")
    first, run = run_seconds(project, target, range(CANDIDATES))
    tests = sorted({test.partition("[")[0] for test in run["tests"] if test.startswith("tests/")})
    durations = pytest_in(project, clone(project, folder / "bodies"), "--junit-xml", folder / "times.xml", *tests)
    bodies = sum(map(float, re.findall(r'<testcase [^>]*time="([\d.]+)"', (folder / "times.xml").read_text())))
    assert "passed" in durations
    return {
        "whole suite": on_every_core(lambda n: pytest_in(project, clone(project, folder / f"whole{n}")), CORES),
        "first run": first,
        "repeat run": repeat_seconds(project, target),
        "after the model": wait_after_model(project, target, MODEL_SECONDS, CANDIDATES),
        "after the last of replies that come in turn": wait_after_model(project, target, SECONDS_APART, 1),
        "relevant tests": on_every_core(
            lambda n: pytest_in(project, clone(project, folder / f"some{n}"), *tests), CANDIDATES
        ),
        "test bodies": bodies * CANDIDATES / CORES,
        "after an edit": after_an_edit(project, target, NEXT_TARGETS[name]),
        "testmon after an edit": testmon(project, target, NEXT_TARGETS[name], folder),
    }


if __name__ == "__main__":
    for chosen in sys.argv[1:] or list(SUBJECTS)[:4]:
        with tempfile.TemporaryDirectory() as temp:
            measured = measure(chosen, Path(temp))
        print(f"{chosen}: {', '.join(f'{way} {seconds:.2f}' for way, seconds in measured.items())}", flush=True)
