import subprocess
import textwrap

import pytest

from projects import fenced

TESTS = "tests/test_m.py"
UNTIL_FOUND = 120  # seconds. The search ends by itself once every two versions have been told apart


class Small:
    """A project with one module, `m.py`, and one file of tests."""

    def __init__(self, project):
        self.project = project

    def compare(self, target, *versions, seconds=0, flags=()):
        """Each version is the function's body, or a whole reply if it has a `def`."""
        self.project.env["AUDITION_COMPARE_SECONDS"] = str(seconds)
        name = target.rpartition(".")[2]
        header = next(line.strip() for line in self.project.read("m.py").splitlines() if f"def {name}(" in line)
        replies = (
            text if f"def {name}(" in text else f"{header}\n{textwrap.indent(text, '    ')}" for text in versions
        )
        run = self.project.run(*map(fenced, replies), target=f"m.py::{target}", flags=flags)
        assert run.verdicts == ["passed"] * len(versions), run.text
        assert "fault" not in str(run["agreement"]), str(run["agreement"])
        return run

    def search(self, target, *versions, flags=()):
        return self.compare(target, *versions, seconds=UNTIL_FOUND, flags=flags)

    def answer(self, run, candidate):
        """Hold the function to that candidate's result, and give who passes then."""
        self.project.env["AUDITION_COMPARE_SECONDS"] = "0"
        child = self.project.audition("answer", run["run"], run["candidates"][candidate]["group"])
        return [verdict == "passed" for verdict in child.verdicts]

    def install(self, *packages):
        subprocess.run(
            ["uv", "pip", "install", "-q", "--python", self.project.root / ".venv/bin/python", *packages], check=True
        )


@pytest.fixture
def small(make):
    def build(source, tests, **files):
        """`tests` is a whole file if it has a `def`, and otherwise the body of one test."""
        tests = textwrap.dedent(tests).strip()
        if "def test" not in tests:
            tests = f"def test_it({'tmp_path' * ('tmp_path' in tests)}):\n{textwrap.indent(tests, '    ')}"
        source = textwrap.dedent(source).strip() + "\n"
        return Small(
            make(
                {
                    "prices.py": None,
                    "tests/test_prices.py": None,
                    "m.py": source,
                    TESTS: f"from m import *\n\n{tests}\n",
                    **files,
                }
            )
        )

    return build
