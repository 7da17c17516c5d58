"""The truth: a project's own suite, run by its owner's command on a change written into the checkout itself."""

import hashlib
import json
import subprocess
import time

# Mutants are careless code, so the suite gets no network and can write only in its project's folder.
CONTAINED = "bwrap --ro-bind / / --dev /dev --proc /proc --tmpfs /tmp --unshare-net --unshare-pid --die-with-parent"
MEMORY_LIMIT = ["prlimit", f"--data={4 << 30}"]


class PlainSuite:
    def __init__(self, subject):
        self._subject = subject
        self._file = subject.folder / "truth.json"
        self._known = json.loads(self._file.read_text()) if self._file.exists() else {}
        if "seconds" not in self._known:
            started = time.monotonic()
            if complaint := self._run(timeout=600):
                raise RuntimeError(f"{subject.name}'s own suite fails here:\n{complaint[-3000:]}")
            self._remember("seconds", time.monotonic() - started)
        self.seconds = self._known["seconds"]

    def passes(self, path, text):
        """Whether it passes with this file. The answer is kept, since it does not depend on Audition."""
        return self._known[key] if (key := _key(path, text)) in self._known else self.passes_now(path, text)

    def passes_now(self, path, text):
        file = self._subject.root / path
        self._subject.write({path: text})
        _forget_bytecode(file)
        try:
            passes = not self._run(timeout=20 + 5 * self.seconds)
        finally:
            _forget_bytecode(file)
        self._remember(_key(path, text), passes)
        return passes

    def _run(self, timeout):
        """What it printed if it failed, and otherwise nothing."""
        subject = self._subject
        contained = [*MEMORY_LIMIT, *CONTAINED.split(), "--bind", subject.folder, subject.folder]
        env = {**subject.env, "PYTEST_ADDOPTS": "-x", "PATH": f"{subject.python.parent}:{subject.env['PATH']}"}
        try:
            for folder, words in subject.entry.suites.items():
                command = [*contained, subject.python, *words.split()]
                done = subprocess.run(
                    command, cwd=subject.root / folder, env=env, input=b"", capture_output=True, timeout=timeout
                )
                if done.returncode:
                    return f"{(done.stdout + done.stderr).decode(errors='replace')}\nexit {done.returncode}"
        except subprocess.TimeoutExpired:
            return "It did not end."
        finally:
            subject.restore()
        return ""

    def _remember(self, key, value):
        self._known[key] = value
        self._file.write_text(json.dumps(self._known))


def _key(path, text):
    return hashlib.sha256((path + text).encode()).hexdigest()


def _forget_bytecode(file):
    """Python would take a rewrite of the same size, within the same second, for the old file."""
    for compiled in file.parent.glob(f"__pycache__/{file.stem}.*"):
        compiled.unlink()
