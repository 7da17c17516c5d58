"""The servers that are running on this machine, and whether the connection filter can keep tests from them."""

import functools
import os
import re
import subprocess
import sys
from pathlib import Path

from audition.errors import Refusal
from audition.platform import connection_filter, system

NETSTAT = "/usr/sbin/netstat"
_TRIAL_SECONDS = 30
_LISTENING = re.compile(r"^tcp\S*\s+\d+\s+\d+\s+\S+[.:](\d+)\s+\S+\s+LISTEN", re.M)


def ports() -> set[int]:
    """The TCP ports on which something listens."""
    if sys.platform == "linux":
        return {port for _, _, port in connection_filter.listening_sockets()}
    try:
        listing = subprocess.run([NETSTAT, "-an", "-p", "tcp"], input="", capture_output=True, text=True, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise Refusal(
            f"Could not list this machine's servers, to keep the tests from them: {error}. "
            "To let the tests reach them, set `network = true` in your own config.toml."
        ) from error
    return ports_in(listing.stdout)


def ports_in(netstat: str) -> set[int]:
    return set(map(int, _LISTENING.findall(netstat)))


def socket_files() -> set[Path]:
    """Linux only."""
    names = {os.fsdecode(name) for _, name in connection_filter.named_sockets() if name.startswith(b"/")}
    return {Path(name).resolve() for name in names if os.path.exists(name) and Path(name).is_socket()}


def why_unfiltered() -> str | None:
    """Why the connection filter cannot be used here; None if it can."""
    return _failed_trial() if system.IS_LINUX else "it needs Linux"


@functools.cache
def _failed_trial() -> str | None:
    """A process can have only one such filter, and under WSL's mirrored networking every process has one already."""
    command = [sys.executable, "-I", "-S", connection_filter.__file__]
    try:
        done = subprocess.run(command, input="", capture_output=True, errors="replace", timeout=_TRIAL_SECONDS)
    except subprocess.TimeoutExpired:
        return "its trial timed out"
    if not done.returncode:
        return None
    return done.stderr.strip().rpartition("\n")[2] or f"its trial exited with {done.returncode}"
