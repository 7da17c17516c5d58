"""Mutants a second, beside mutmut, on the same functions; and how long a review of some new functions takes.

Usage: python tests/bench/mutation.py [PROJECT ...]

The functions are taken out of the base, so that a review finds them new. Each tool makes its own mutants, uses every
core, and runs the same test files. `cold` is the whole command with nothing cached, which for Audition includes its
search for the calls that tell survivors apart. `warm` is the same command again, after an edit to each function.
`screening` is only the part in which mutants meet their tests, which is all that mutmut does with one.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from subjects import edit, fetch, timed

from audition.python.locate import read_module

# A file, its tests, and some of its functions. mutmut cannot mutate click, which it imports itself.
FUNCTIONS = {
    "boltons": ("boltons/strutils.py", "tests/test_strutils.py", ["parse_int_list", "format_int_list", "indent"]),
    "humanize": ("src/humanize/lists.py", "tests/test_lists.py", ["natural_list"]),
    "inflection": ("inflection/__init__.py", "test_inflection.py", ["ordinal", "parameterize", "camelize"]),
    "isodate": ("src/isodate/isoduration.py", "tests/test_duration.py", ["parse_duration", "duration_isoformat"]),
}


def with_new_functions(project, path, names):
    """Commit a base that lacks them. Gives their number of lines."""
    text, module = project.read(path), read_module(path, project.read(path))
    base = text
    for name in names:
        base = base.replace(module.named(name).text, "")
    project.commit({path: base})
    project.write({path: text})
    return sum(module.named(name).end - module.named(name).start for name in names)


def reviewed(project):
    """The mutants that were tried, the seconds in all, and those of the screening."""
    began, times = time.monotonic(), {}
    command = project.command("review", "--json")
    with subprocess.Popen(
        command, cwd=project.root, env=project.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as review:
        for line in review.stderr:
            times.setdefault(line.partition(":")[0].strip(), time.monotonic())
        found = json.load(review.stdout)["candidates"][0]
    ended = time.monotonic()
    return (
        found["mutants"]["tried"],
        ended - began,
        times.get("Trying the new code", ended) - times["Testing the tests"],
    )


def with_mutmut(project, path, tests, names):
    module = path.removeprefix("src/").removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    patterns = [f"{module}.x_{name}__mutmut_*" for name in names]
    command = [project.root / ".venv/bin/mutmut", "run", *patterns]
    seconds, done = timed(
        lambda: subprocess.run(command, cwd=project.root, env=project.env, capture_output=True, text=True)
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    endings = json.loads((project.root / "mutants" / f"{path}.meta").read_text())["exit_code_by_key"]
    tried = sum(code is not None and any(f".x_{name}__" in key for name in names) for key, code in endings.items())
    return tried, seconds, tried / float(re.findall(r"([\d.]+) mutations/second", done.stdout)[-1])


def configure_mutmut(project, path, tests):
    """It gets to mutate only that one file, which spares it most of its set-up."""
    package = str(Path(path).parent)
    settings = {"source_paths": [package], "only_mutate": [path], "pytest_add_cli_args_test_selection": [tests]}
    table = "".join(f"{name} = {json.dumps(value)}\n" for name, value in settings.items())
    with (project.root / "pyproject.toml").open("a") as file:
        file.write(f"\n[tool.mutmut]\n{table}")


def measure(name, home):
    project, _ = fetch(name, home)
    path, tests, names = FUNCTIONS[name]
    subprocess.run([project.root / ".venv/bin/pip", "install", "-qq", "mutmut"], check=True)
    del project.env["AUDITION_COMPARE_SECONDS"], project.env["AUDITION_MUTANTS"]
    project.env["AUDITION_PYTEST_ARGS"] = tests
    release = project.head
    try:
        lines = with_new_functions(project, path, names)
        rows = {}
        for tool in ("Audition", "mutmut"):
            if tool == "mutmut":
                configure_mutmut(project, path, tests)
            for number, state in enumerate(("cold", "warm")):
                for function in names:
                    edit(project.root, f"{path}::{function}", f"'{tool} {number}'")
                run = (
                    (lambda: reviewed(project))
                    if tool == "Audition"
                    else lambda: with_mutmut(project, path, tests, names)
                )
                rows[tool, state] = run()
    finally:
        shutil.rmtree(project.root / "mutants", ignore_errors=True)
        project.git("reset", "--quiet", "--hard", release)
        project.git("clean", "--quiet", "--force")
    print(f"{name}, {lines} lines")
    for (tool, state), (tried, seconds, screening) in rows.items():
        rates = f"{tried / seconds:.1f} a second; screening {screening:.1f} s, {tried / screening:.1f} a second"
        print(f"  {tool} {state}: {tried} mutants in {seconds:.1f} s, {rates}", flush=True)


if __name__ == "__main__":
    for chosen in sys.argv[1:] or FUNCTIONS:
        with tempfile.TemporaryDirectory() as folder:
            measure(chosen, Path(folder))
