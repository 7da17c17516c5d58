"""The projects of `projects.toml`, each installed once as a git checkout with an environment of its own."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import msgspec
from subjects import CACHE, unpack

from projects import Checkout

GROUND = CACHE / "proving-ground"
# Dependencies are the newest of this day, so that everyone measures the same ones.
RELEASED_BY = "2026-12-30"
NOT_TRACKED = ".venv __pycache__ *.egg-info *.so build .hypothesis .pytest_cache .coverage* coverage.xml htmlcov"


class Entry(msgspec.Struct, forbid_unknown_fields=True):
    kind: str
    code: list[str]
    version: str = ""
    functions: int = 6
    python: str = "3.11"
    needs: list[str] = []
    builders: list[str] = []
    suites: dict[str, str] = msgspec.field(default_factory=lambda: {".": "-m pytest"})
    members: dict[str, str] = {}
    poetry: bool = False
    held_out: bool = False
    removed: list[str] = []
    appended: dict[str, str] = {}


ENTRIES = msgspec.toml.decode(Path(__file__).with_name("projects.toml").read_bytes(), type=dict[str, Entry])


class Subject(Checkout):
    def __init__(self, name):
        self.name, self.entry, self.folder = name, ENTRIES[name], GROUND / name
        super().__init__(self.folder / name, self.folder / "home")
        del self.env["AUDITION_JOBS"], self.env["AUDITION_COMPARE_SECONDS"], self.env["AUDITION_MUTANTS"]
        self.env["PATH"] = f"{GROUND / 'tools/bin'}:{os.defpath}"
        if not (self.root / ".git").exists():
            self._install()
        self.python = self._interpreter()
        self.restore()

    def restore(self):
        self.git("reset", "--quiet", "--hard", "released")
        self.git("clean", "--quiet", "-fd")
        shutil.rmtree(self.root / ".hypothesis", ignore_errors=True)  # it would replay what failed for another version

    def _interpreter(self):
        if not self.entry.poetry:
            return self.root / ".venv/bin/python"
        return Path(self._poetry("env", "info", "--executable").strip())

    def _poetry(self, *words):
        return subprocess.check_output(["poetry", *words], cwd=self.root, env=self.env, text=True)

    def _install(self):
        shutil.rmtree(self.root, ignore_errors=True)  # what an interrupted install left
        uv("venv", "--clear", "--seed", "--python", self.entry.python, self.folder / "downloader")
        python = self.folder / "downloader/bin/python"
        members = self.entry.members or {".": f"{self.name}=={self.entry.version}"}
        for folder, release in members.items():
            unpack(release, self.root / folder, python)
        self.write(dict.fromkeys(self.entry.removed))
        for path, line in self.entry.appended.items():
            (self.root / path).parent.mkdir(exist_ok=True)
            with (self.root / path).open("a") as file:
                print(line, file=file)
        if self.entry.poetry:
            self._poetry("env", "use", "--quiet", python)
        else:
            uv("venv", "--python", python, self.root / ".venv")
        editable = [word for folder in members for word in ("--editable", self.root / folder)]
        if self.entry.builders:
            install(self._interpreter(), *self.entry.builders)
            editable.append("--no-build-isolation")
        install(self._interpreter(), *editable, *self.entry.needs)
        self.git("init", "--quiet")
        self.commit({".git/info/exclude": "\n".join(NOT_TRACKED.split())})
        self.git("tag", "released")


def install_tools():
    if not (GROUND / "tools/bin/poetry").exists():
        uv("venv", "--clear", "--python", sys.executable, GROUND / "tools")
        install(GROUND / "tools/bin/python", "poetry")


def install(python, *requirements):
    uv("pip", "install", "--compile-bytecode", "--exclude-newer", RELEASED_BY, "--python", python, *requirements)


def uv(*words):
    # In an empty folder, so that it reads no project's settings.
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-m", "uv", "--quiet", *words], cwd=folder, check=True)
