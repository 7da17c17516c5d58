"""A review and a hosted model need only requirements-light.txt, and none of the large libraries."""

import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from fake_model import FakeModel
from projects import RIGHT, SOLVED, TARGET

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]
ALL = {*PROJECT["dependencies"], *EXTRAS["local"], *EXTRAS["report"]}
LIGHT = {line for line in (ROOT / "requirements-light.txt").read_text().splitlines() if not line.startswith("#")}
HEAVY = {canonicalize_name(Requirement(line).name) for line in ALL - LIGHT}


def heavy_imports(answer, owners):
    modules = set(re.findall(r"^import time:.*\| +(\w+)", answer.text, re.M))
    assert "msgspec" in modules
    return HEAVY & {canonicalize_name(owner) for module in modules for owner in owners.get(module, ())}


def test_the_light_requirements_are_some_of_the_packages_own():
    assert set(PROJECT["dependencies"]) > LIGHT
    assert {"xllamacpp", "huggingface-hub", "gguf", "numpy", "matplotlib", "mcp", "pygls"} <= HEAVY


def test_a_hosted_run_and_a_review_import_nothing_heavy_and_fetch_no_weights(make):
    project, owners = make(), packages_distributions()
    project.env["PYTHONPROFILEIMPORTTIME"] = "1"
    with FakeModel([RIGHT]) as model:
        project.env |= model.variables
        run = project.audition("run", TARGET, "-n", 1)
    assert (run.verdicts, heavy_imports(run, owners)) == (["passed"], set())

    project.env = {name: value for name, value in project.env.items() if name not in model.variables}
    project.write({"prices.py": SOLVED})
    review = project.audition("review")
    assert review.code in (0, 1), review.text
    assert heavy_imports(review, owners) == set()
    assert " httpx\n" not in review.text
    assert not list(project.home.glob(".cache/audition/models/*"))


def test_a_command_that_a_light_installation_cannot_run_says_so_at_once(make, tmp_path):
    project = make()
    (tmp_path / "numpy.py").write_text("raise ModuleNotFoundError(name='numpy')")
    project.env["PYTHONPATH"] = str(tmp_path)
    assert "needs `numpy`, which is not installed" in project.audition("eval").refusal


def test_what_needs_an_extra_names_it_at_once(make, tmp_path):
    project = make()
    (tmp_path / "sitecustomize.py").write_text("import sys\nsys.modules.update(matplotlib=None, xllamacpp=None)")
    project.env["PYTHONPATH"] = str(tmp_path)
    assert 'pip install ".[report]"' in project.audition("eval", "--report", "report.html").refusal
    assert 'pip install ".[local]"' in project.audition("run", TARGET).refusal


@pytest.mark.parametrize("command", ["run", "review"])
def test_a_command_starts_without_what_only_drawing_or_a_model_needs(command):
    script = f"import sys, audition.main, audition.cli.{command}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert f"audition.cli.{command}" in loaded
    assert {"rich", "httpx", "email", "doctest", "jinja2", "tomlkit", "audition.evaluation"}.isdisjoint(loaded)
