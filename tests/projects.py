"""Small real projects, and the `audition` command run in them. Git and pytest are never faked."""

import json
import os
import subprocess
import sys
import sysconfig
import textwrap
import time
import venv
from pathlib import Path

import preloaded

TARGET = "prices.py::discount"
HEADER = 'def discount(price, percent):\n    """Return the price after the discount, never below zero."""\n'
STUB = HEADER + "    raise NotImplementedError\n"
RIGHT_BODY = "return max(0, price - price * percent / 100)"
SOLVED = f"{HEADER}    {RIGHT_BODY}\n"
TESTS = """\
from prices import discount


def test_half():
    assert discount(80, 50) == 40


def test_nothing_off():
    assert discount(80, 0) == 80


def test_never_negative():
    assert discount(80, 150) == 0
"""
WEAK_TESTS = TESTS.partition("\n\ndef test_never_negative")[0]
FILES = {
    ".gitignore": ".venv\n__pycache__\n",
    "pytest.ini": "[pytest]\npythonpath = .\n",
    "prices.py": STUB,
    "tests/test_prices.py": TESTS,
}


def fenced(code):
    return f"```python\n{textwrap.dedent(code).strip()}\n```\n"


def reply(*body, above=""):
    return fenced(above + "def discount(price, percent):\n" + "".join(f"    {line}\n" for line in body))


RIGHT = reply(RIGHT_BODY)
ALSO_RIGHT = reply("reduced = price - price * percent / 100", "return reduced if reduced > 0 else 0")
WRONG = reply("return price - price * percent / 100")  # fails only test_never_negative
NO_SURCHARGE = reply("return max(0, price - price * max(0, percent) / 100)")
# These pass with RIGHT, WRONG and NO_SURCHARGE alike, and leave two questions with no need for a search.
LOOSE_TESTS = (
    f"{WEAK_TESTS}\n\ndef test_too_much():\n    discount(80, 150)\n\n\ndef test_negative():\n    discount(80, -10)\n"
)


def eventually(probe, seconds=60):
    """Wait for something that is bound to happen. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (found := probe()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


class Answer(dict):
    """A command's JSON, with its exit code and all that it printed."""

    def __init__(self, done):
        super().__init__(json.loads(done.stdout) if "--json" in done.args else {})
        self.code, self.stdout, self.text = done.returncode, done.stdout, done.stdout + done.stderr

    @property
    def verdicts(self):
        assert "candidates" in self, self.text
        return [candidate["verdict"] for candidate in self["candidates"]]

    @property
    def refusal(self):
        assert self.code == 2, self.text
        return self["error"]


class Checkout:
    """A folder for git and Audition to run in, as a user with a home of their own."""

    def __init__(self, root, home):
        self.root, self.home = root, home
        home.mkdir(parents=True, exist_ok=True)
        (home / ".gitconfig").write_text(
            "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n[gc]\nauto = 0\n"
        )
        self.env = {"HOME": str(home), "PATH": os.environ["PATH"], "LANG": "C.UTF-8", "HF_HUB_OFFLINE": "1"}
        self.env["AUDITION_JOBS"] = "1"  # the suite itself already uses every core
        self.env["AUDITION_COMPARE_SECONDS"] = "0"  # the tests of the search ask for it
        self.env["AUDITION_MUTANTS"] = "0"  # and so do those of new code

    def write(self, files):
        for name, content in files.items():
            file = self.root / name
            if content is None:
                file.unlink(missing_ok=True)
            else:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content if isinstance(content, bytes) else content.encode())

    def read(self, name):
        return (self.root / name).read_bytes().decode()

    def git(self, *words, check=True):
        done = subprocess.run(["git", "--no-optional-locks", *words], cwd=self.root, env=self.env, capture_output=True)
        assert not (check and done.returncode), done.stderr.decode()
        return done.stdout.decode(errors="replace")

    def commit(self, files=None):
        self.write(files or {})
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", "Work")

    @property
    def head(self):
        return self.git("rev-parse", "HEAD").strip()

    def hook(self, name, script):
        self.write({f".git/hooks/{name}": f"#!/bin/sh\n{script}\n"})
        (self.root / ".git/hooks" / name).chmod(0o755)

    def command(self, *words):
        return [sys.executable, "-P", "-m", "audition", *map(str, words)]

    def audition(self, *words, as_json=True, stdin=b""):
        words = [*map(str, words), *["--json"] * as_json]
        if any(name.startswith(("PYTHON", "LC_")) for name in self.env):  # an interpreter reads those as it starts
            quiet = {"input": stdin.decode(), "text": True, "capture_output": True, "timeout": 280}
            done = subprocess.run(self.command(*words), cwd=self.root, env=self.env, **quiet)
        else:
            done = preloaded.run(words, self.root, self.env, stdin)
        assert "Traceback (most recent call last)" not in done.stderr, done.stderr
        return Answer(done)

    def candidates(self, *replies):
        file = self.home / f"replies-{time.monotonic_ns()}.jsonl"
        file.write_text("".join(json.dumps({"text": text}) + "\n" for text in replies))
        return file

    def run(self, *replies, target=TARGET, flags=(), as_json=True):
        return self.audition("run", target, "--candidates", self.candidates(*replies), *flags, as_json=as_json)

    def accept(self, *replies, target=TARGET, flags=()):
        """Check the replies, and accept the recommended one."""
        run = self.run(*replies, target=target)
        assert run.code == 0, run.text
        return self.audition("accept", *flags)

    def state(self):
        """All that is the user's: files, modes, index, refs and worktrees."""
        files = (
            file for file in self.root.rglob("*") if not {".git", ".venv"} & set(file.relative_to(self.root).parts)
        )
        contents = {file: (file.read_bytes(), file.stat().st_mode) for file in files if file.is_file()}
        return contents, self.git("ls-files", "--stage"), self.git("for-each-ref"), self.git("worktree", "list")


class Project(Checkout):
    """A new repository with one commit, and a virtual environment that has pytest and nothing else."""

    def __init__(self, folder, files, packages):
        super().__init__(folder / "a project", folder / "home")
        venv.create(self.root / ".venv", symlinks=True)
        self.site = Path(sysconfig.get_path("purelib", "venv", vars={"base": str(self.root / ".venv")}))
        (self.site / "pytest.pth").write_text(f"{packages}\n")
        self.git("init", "--quiet")
        self.commit({**FILES, **files})
