"""How long grouping takes for eight cheap candidates: python tests/bench/agreement_speed.py

Timed from the last verdict to the groups, with the replies paced as a model's would be.
"""

import asyncio
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from audition.model.code import Target
from audition.model.run import Origin, Request
from audition.model.samples import Reply
from audition.service.checkout import Checkout
from audition.service.runs.check import check
from audition.service.runs.progress import Progress
from audition.service.runs.spec import RunSpec
from audition.settings import load

FILES = {
    "stats.py": 'def median(values):\n    """The median of a non-empty list."""\n    raise NotImplementedError\n',
    "test_stats.py": "from stats import median\n\ndef test_odd():\n    assert median([9, 5, 7, 1, 30]) == 7\n",
}
RESULTS = (
    "s[n // 2]",
    "s[(n - 1) // 2]",
    "s[n >> 1]",
    "(s[n // 2] + s[(n - 1) // 2]) / 2",
    "(s[n // 2] + s[~(n // 2)]) / 2",
    "s[n // 2] if n % 2 else (s[n // 2 - 1] + s[n // 2]) / 2",
    "s[n // 2] if n % 2 else sum(s[n // 2 - 1 : n // 2 + 1]) / 2",
    "(s[n // 2] + s[(n - 1) // 2]) // 2",
)


async def wait_for_groups(root):
    checkout, target = await Checkout.open(root), Target("stats.py", "median")
    replies = [Reply(f"def median(values):\n    s, n = sorted(values), len(values)\n    return {r}") for r in RESULTS]
    spec = RunSpec(checkout, (target,), Request(), load(None, {"python": sys.executable})[0], replies)
    judged, grouped = [], []
    progress = Progress(spec.new_run(), lambda run: run.agreement and grouped.append(time.monotonic()))

    async def supply(session):
        for reply in replies:
            await asyncio.sleep(0.2)
            await session.add_reply(Origin(reply))
            await session.verdicts()
        judged.append(time.monotonic())

    await check(spec, progress, supply)
    assert len(progress.run.agreement.groups) == 4
    return grouped[0] - judged[0]


def main():
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(XDG_CACHE_HOME=f"{folder}/cache", PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
        subprocess.run(["git", "init", "--quiet", root := Path(folder, "project")], check=True)
        for name, text in FILES.items():
            (root / name).write_text(text)
        times = [asyncio.run(wait_for_groups(root)) for _ in range(7)]
    print(f"median {statistics.median(times):.3f} s, from {min(times):.3f} to {max(times):.3f}")


if __name__ == "__main__":
    main()
