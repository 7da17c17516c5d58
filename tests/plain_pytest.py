"""The judge of Audition's commits: plain pytest, in a fresh clone, with nothing of Audition's near it."""

import json
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

SESSION = "the session"
RED = ("FAILED", "ERROR")
_LINE = re.compile(r"^(\S+::\S+) (PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS)\b", re.MULTILINE)
_UNCOLLECTED = re.compile(r"^ERROR ([^\s:]+)(?: |$)", re.MULTILINE)


def in_a_clone(project, revision="HEAD"):
    """How each test ends there, and the session as a whole."""
    folder = Path(tempfile.mkdtemp(dir=project.home.parent))
    project.git("clone", "--quiet", "--no-checkout", ".", str(folder))
    project.git("-C", str(folder), "checkout", "--quiet", project.git("rev-parse", revision).strip())
    return in_a_folder(project, folder)


def copy_of_the_files(project):
    folder = Path(tempfile.mkdtemp(dir=project.home.parent), "copy")
    shutil.copytree(project.root, folder, ignore=shutil.ignore_patterns(".git", ".venv"))
    return folder


def in_a_folder(project, folder):
    flags = ("-v", "--tb=no", "-rE", "--maxfail=0", "--continue-on-collection-errors")
    command = [project.root / ".venv/bin/python", "-m", "pytest", *flags]
    done = subprocess.run(command, cwd=folder, env=project.env, text=True, capture_output=True, timeout=120)
    endings = dict(_LINE.findall(done.stdout)) | dict.fromkeys(_UNCOLLECTED.findall(done.stdout), "ERROR")
    return endings | {SESSION: "PASSED" if done.returncode in (0, 5) else "FAILED"}


def red(endings):
    return {test for test, ending in endings.items() if ending in RED}


def worse(before, after):
    """The tests that passed and no longer do, and those that are newly red."""
    lapsed = {test for test, ending in before.items() if ending == "PASSED" and after.get(test) != "PASSED"}
    return lapsed | (red(after) - red(before))


def stopped(project, *replies, **options):
    """The one candidate must be turned down, by its quick verdict or by the accept. Returns the reason given."""
    before, run = project.state(), project.run(*replies, **options)
    assert run.verdicts[0] != "unusable", run.text
    reason = run["candidates"][0]["reason"] if run.verdicts != ["passed"] else project.audition("accept").refusal
    assert project.state() == before
    return reason


def record(project):
    """The statement on HEAD."""
    return json.loads(project.git("notes", "--ref=audition", "show").splitlines()[0])
