"""With no sandbox to lay scratch over the checkout, a child that ignores PYTHONPATH must not judge the original."""

import sys

import pytest

from audition.guest.audition_guest.children import _heeding_variables
from projects import ALSO_RIGHT, SOLVED, WEAK_TESTS, WRONG

PYTHON = sys.executable
CHECK = "import prices; assert prices.discount(80, 150) == 0"


def installed(make, call, files=None):
    tests = (
        f"import os, subprocess, sys\n{WEAK_TESTS}\nCHECK = {CHECK!r}\n\n\ndef test_child():\n    assert {call} == 0\n"
    )
    project = make({"prices.py": SOLVED, "tests/test_prices.py": tests, **(files or {})})
    (project.site / "prices.pth").write_text(f"{project.root}\n")
    project.env["AUDITION_SANDBOX"] = "none"
    return project


@pytest.mark.parametrize(
    ("words", "is_shell", "mended"),
    [
        ([PYTHON, "-B", "-E", "a.py"], False, [PYTHON, "-B", "a.py"]),
        (["timeout", "9", "python3", "-Im", "a"], False, ["timeout", "9", "python3", "-sPm", "a"]),
        ([f"cd a && '{PYTHON}' -I a.py"], True, [f"cd a && '{PYTHON}' -sP a.py"]),
        ([PYTHON, "a.py", "-I"], False, None),
        ([PYTHON, "a.py", "use python -I"], False, None),
        (["/another/bin/python", "-Im", "ensurepip"], False, None),
    ],
)
def test_only_this_pythons_own_options_are_mended(words, is_shell, mended):
    assert _heeding_variables(words, is_shell) == (mended or words)


@pytest.mark.slow
@pytest.mark.parametrize(
    "call",
    [
        """subprocess.call(f"'{sys.executable}' -I -c '{CHECK}'", shell=True)""",
        """subprocess.call(["sh", "-c", f"cd / && '{sys.executable}' -c '{CHECK}'"], env={})""",
    ],
    ids=["isolated", "no variables"],
)
def test_a_shells_python_gets_the_candidate(make, call):
    assert installed(make, call).run(WRONG, ALSO_RIGHT).verdicts == ["failed", "passed"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "call",
    [
        """os.system(f"python -I -c '{CHECK}'")""",
        """subprocess.call(["env", "-i", sys.executable, "-c", CHECK], cwd="/")""",
        """subprocess.call(["sh", "check.sh"])""",
    ],
    ids=["os.system", "env -i", "a script"],
)
def test_a_command_that_cannot_be_mended_is_refused_and_named(make, call):
    project = installed(make, call, {"check.sh": f"python -I -c '{CHECK}'\n"})
    project.write({"prices.py": SOLVED.replace("max(0,", "max(-100,")})
    review = project.audition("review")
    assert review.code == 1 and "would import your checkout" in review.text, review.text
    (project.site / "prices.pth").unlink()
    assert "would import your checkout" not in project.audition("review").text
