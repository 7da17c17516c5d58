"""`review --staged`, alone and under the real pre-commit framework."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from review.bags import BAG, FAITHFUL, KEEPS_REPEATS

pytestmark = pytest.mark.slow


def test_exactly_what_is_staged_is_reviewed(bag):
    bag.write({"bag.py": FAITHFUL})
    bag.git("add", "bag.py")
    bag.write({"bag.py": KEEPS_REPEATS, "tests/test_untracked.py": "def test_it():\n    assert False\n"})
    before, answer = bag.state(), bag.audition("review", "--staged")
    assert (answer.code, answer["candidates"][0]["source"], bag.state()) == (0, "staged changes", before)


def test_a_file_that_is_saved_while_the_framework_waits_is_copied(bag):
    saves = f"def test_saves():\n    open({str(bag.root / 'notes.txt')!r}, 'w').write('precious')\n"
    bag.commit({"notes.txt": ""})
    bag.write({"tests/test_saves.py": saves})
    bag.git("add", "--all")
    bag.env |= {"PRE_COMMIT": "1", "AUDITION_SANDBOX": "none"}
    folder = re.search(r"may undo: notes.txt. Copies are in (.*)", bag.audition("review", "--staged").text)[1]
    assert Path(folder, "notes.txt").read_text() == "precious"


def test_the_framework_stops_a_commit_that_differs_but_not_an_accept(bag, published):
    clone, variables = published
    config = {"repos": [{"repo": str(clone.root), "rev": clone.head, "hooks": [{"id": "audition-review"}]}]}
    bag.commit({".pre-commit-config.yaml": json.dumps(config)})
    bag.env |= variables

    def run(*words):
        return subprocess.run(
            words, cwd=bag.root, env=bag.env, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )

    assert run(sys.executable, "-m", "pre_commit", "install").returncode == 0
    bag.write({"bag.py": KEEPS_REPEATS})
    refused = run("git", "commit", "--all", "--message", "Simplify")  # for which git makes an index of its own
    assert refused.returncode == 1 and "tidy([2, 2])" in refused.stdout, refused.stdout
    assert (bag.git("show", "HEAD:bag.py"), bag.read("bag.py")) == (BAG, KEEPS_REPEATS)

    bag.write({"bag.py": FAITHFUL})
    passed = run("git", "commit", "--all", "--message", "Simplify")
    assert passed.returncode == 0 and "No difference found" in passed.stdout, passed.stdout

    bag.write({"bag.py": KEEPS_REPEATS})  # the user has seen the difference, and accepts it
    accepted = bag.audition("accept", bag.audition("review")["run"], "c1")
    assert accepted.code == 0, accepted.text
