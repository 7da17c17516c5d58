"""How long processes were kept waiting for a core, so that a busy machine is not taken for slow code."""

import contextlib
import math
from pathlib import Path

from audition.platform.supervisor import descendants

_NANOSECONDS = 10**9


def seconds_waited_under(process: int) -> float:
    """The sum for every living thread of its descendants. Infinite where the kernel keeps no such count."""
    if not Path("/proc/self/schedstat").exists():
        return math.inf
    waited = 0
    for descendant in descendants(process):
        with contextlib.suppress(OSError):  # it has just ended
            for thread in Path(f"/proc/{descendant}/task").iterdir():
                waited += int((thread / "schedstat").read_text().split()[1])
    return waited / _NANOSECONDS
