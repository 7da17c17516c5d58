"""How many inputs the search needs to show small mistakes in real functions, which their projects' tests miss.

Usage: python tests/bench/search.py [--without WAY]... [--seed N] [PROJECT ...]
       python tests/bench/search.py --draw PROJECT

It counts inputs and not seconds, so a busy machine gives about the same figures. Some mutants change no behaviour, so
the total cannot be reached: compare a run with one that goes `--without` some way of varying.
`search_mutants.json` names the mutants by number. `--draw` makes a project's part of it anew.
"""

import argparse
import ast
import itertools
import json
import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).with_name("proving_ground")))

from mutants import mutants
from search_probe import WAYS
from subjects import CACHE, unpack

from audition.python.locate import read_module
from projects import Answer, Checkout, fenced

# The version, the files that functions are drawn from, and what else the tests need.
PROJECTS = {
    "inflection": ("0.5.1", ["inflection/__init__.py"], []),
    "isodate": ("0.7.2", [f"src/isodate/{name}.py" for name in ("duration", "isodates", "isoduration", "isotime")], []),
    "parse": ("1.20.2", ["parse.py"], ["pytest-cov"]),
}
MUTANTS = Path(__file__).with_name("search_mutants.json")
PROBE = Path(__file__).with_name("search_probe.py")
FUNCTIONS, DRAWN, KEPT = 7, 15, 3  # of a project; mutants of one function
LEAST_NODES = 60


def installed(name):
    version, _, packages = PROJECTS[name]
    project = Checkout(CACHE / "search" / name, CACHE / "search/home")
    if not (project.root / ".git").exists():
        unpack(f"{name}=={version}", project.root)
        uv = [sys.executable, "-m", "uv", "--quiet"]
        subprocess.run([*uv, "venv", "--clear", "--python", sys.executable], cwd=project.root, check=True)
        install = ["pip", "install", "--python", ".venv", "--editable", ".", "pytest<9", *packages]
        subprocess.run([*uv, *install], cwd=project.root, check=True)
        project.git("init", "--quiet")
        project.commit({".git/info/exclude": ".venv\n__pycache__\n*.egg-info\n"})
    return project


def mutants_of(project, target):
    """The function's mutants, always in the same order."""
    path, name = target.split("::")
    function = read_module(path, project.read(path)).named(name).node
    of_its_code = (each for each in mutants(function, random.Random(target)) if _keeps_words(each, function))
    return [ast.unparse(each) for each in itertools.islice(of_its_code, DRAWN)]


def _keeps_words(mutant, function):
    def words(node):
        return ast.get_docstring(node), [ast.unparse(part) for part in ast.walk(node) if isinstance(part, ast.Raise)]

    return words(mutant) == words(function)


def draw(name):
    """Some functions' mutants that pass the tests."""
    project, wanted = installed(name), {}
    for path in PROJECTS[name][1]:
        for function in read_module(path, project.read(path)).functions.values():
            if len(list(ast.walk(function.node))) >= LEAST_NODES:
                target = f"{path}::{function.name}"
                wanted[target] = str(project.root / path), function.start + 1, mutants_of(project, target)
    with tempfile.NamedTemporaryFile("r") as file:
        Path(file.name).write_text(json.dumps(wanted))
        env = {**project.env, "MUTANTS": file.name, "PYTHONPATH": str(Path(__file__).parent)}
        pytest = [".venv/bin/python", "-m", "pytest", "-q", "-o", "addopts=", "-p", "search_survivors"]
        subprocess.run(pytest, cwd=project.root, env=env, check=True)
        survivors = {target: numbers[:KEPT] for target, numbers in json.load(file).items() if numbers}
    targets = random.Random(name).sample(sorted(survivors), min(FUNCTIONS, len(survivors)))
    drawn = {**json.loads(MUTANTS.read_text()), name: {target: survivors[target] for target in targets}}
    MUTANTS.write_text(json.dumps(drawn, indent=1, sort_keys=True) + "\n")


def measure(project, target, numbers, without, seed):
    """For each mutant, the inputs until it first differed, or None; and the inputs in all."""
    texts = mutants_of(project, target)
    candidates = project.candidates(*(fenced(texts[number]) for number in numbers))
    with tempfile.NamedTemporaryFile() as counts:
        probe = [sys.executable, PROBE, json.dumps([counts.name, without, seed])]
        command = [*probe, "run", target, "--candidates", candidates, "--json"]
        env = {**project.env, "AUDITION_COMPARE_SECONDS": "600", "AUDITION_JOBS": "2"}
        run = Answer(subprocess.run(command, cwd=project.root, env=env, capture_output=True, text=True))
        assert not run["agreement"]["obstacle"], run["agreement"]
        firsts = json.load(counts)
    # The drawing misses a mutant that only breaks what the tests make as they are collected.
    candidates = enumerate((each for each in run["candidates"] if each["verdict"] == "passed"), 1)
    found = [firsts.get(str(version), 0) if each["differs_from_current"] else None for version, each in candidates]
    return found, run["agreement"]["inputs"]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("projects", nargs="*", metavar="PROJECT", help=", ".join(PROJECTS))
    parser.add_argument("--without", action="append", default=[], choices=WAYS, metavar="WAY", help=", ".join(WAYS))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--draw", choices=PROJECTS, metavar="PROJECT")
    arguments = parser.parse_args()
    if unknown := set(arguments.projects) - PROJECTS.keys():
        parser.error(f"no such project: {', '.join(sorted(unknown))}")
    if arguments.draw:
        draw(arguments.draw)
        return
    results, inputs = [], 0
    for name in arguments.projects or PROJECTS:
        project = installed(name)
        for target, numbers in json.loads(MUTANTS.read_text())[name].items():
            found, spent = measure(project, target, numbers, arguments.without, arguments.seed)
            print(f"{target}: {', '.join('missed' if n is None else str(n) for n in found)} of {spent}", flush=True)
            results, inputs = results + found, inputs + spent
    found = [count for count in results if count is not None]
    early = sum(count <= 200 for count in found)
    print(
        f"Found {len(found)} of {len(results)}, {early} within 200 inputs, after {statistics.median(found):.0f} at the "
        f"median; {inputs:,} inputs in all"
    )


if __name__ == "__main__":
    main()
