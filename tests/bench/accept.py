"""How long an accept takes, beside the project's own suite under plain pytest.

Usage: python tests/bench/accept.py [PROJECT ...]
"""

import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from subjects import fetch, run_seconds, timed


def measure(name, folder, times):
    project, target = fetch(name, folder)
    start, seconds = project.head, []
    plain = [project.root / ".venv/bin/python", "-m", "pytest", "-q", "-p", "no:cacheprovider"]
    suite, _ = timed(lambda: subprocess.run(plain, cwd=project.root, env=project.env, capture_output=True))
    for number in range(times):
        run_seconds(project, target, [number])
        try:
            spent, accepted = timed(lambda: project.audition("accept"))
        finally:
            project.git("reset", "--quiet", "--hard", start)
        assert accepted.code == 0, accepted.text
        seconds.append(spent)
    print(f"{name}: plain pytest {suite:.1f} s, accept {statistics.median(seconds):.1f} s; {accepted.get('suite')}")


if __name__ == "__main__":
    for name in sys.argv[1:] or ("boltons", "networkx"):
        with tempfile.TemporaryDirectory() as folder:
            measure(name, Path(folder), times=1 if name == "networkx" else 3)
