"""The sandbox on macOS. It was written without a Mac to try it on, so it is trusted only after a trial at start-up."""

import os
import subprocess
import tempfile
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path

PROGRAM = "/usr/bin/sandbox-exec"
_TRIAL_SECONDS = 30
_ANY_PORT = 5432  # so that the trial's profile has every kind of rule
# Where several rules match, the last one decides.
_RULES = (
    "(version 1)",
    "(allow default)",
    "(deny signal)",
    "(allow signal (target same-sandbox))",
    '(allow process-exec (with no-sandbox) (literal "/bin/ps"))',  # it is setuid, so it cannot start in a sandbox
    "(deny file-write*)",
    '(allow file-write* (subpath "/dev"))',
    '(allow file-write* (regex #"^/private/var/folders/[^/]+/[^/]+/T/xcrun_db"))',  # Apple's git and cc keep this cache
)
_THIS_HOST_ONLY = (
    "(deny network-outbound)",
    '(allow network-outbound (remote ip "localhost:*"))',
    '(allow network-outbound (remote unix-socket (path-literal "/private/var/run/mDNSResponder")))',  # looks names up
)


def words(
    writable: Sequence[Path], secrets: Sequence[Path], closed_ports: Collection[int] | None, env: Mapping[str, str]
) -> tuple[str, ...]:
    """The words that go before a command. With None for `closed_ports`, the whole network is open."""
    rules = list(_RULES)
    on_paths = [
        *(("(allow file-write* {})", path) for path in writable),
        # A secret's metadata stays readable, or merely asking whether it exists would raise.
        *(("(deny file-read-data {})", path) for path in secrets),
    ]
    if closed_ports is not None:
        rules += _THIS_HOST_ONLY
        rules += [f'(deny network-outbound (remote tcp "localhost:{port}"))' for port in sorted(closed_ports)]
        on_paths += [("(allow network-outbound (remote unix-socket {}))", path) for path in writable]
    # Paths go in as parameters, which need no escaping. The kernel compares them with links resolved, as /private/tmp.
    rules += [rule.format(f'(subpath (param "PATH_{number}"))') for number, (rule, _) in enumerate(on_paths)]
    parameters = [f"-DPATH_{number}={path.resolve()}" for number, (_, path) in enumerate(on_paths)]
    profile = "\n".join(rules)
    # macOS drops these variables on starting one of its own programs, so `env` puts them back. It also exits as a shell
    # does when the command is missing.
    libraries = [f"{name}={value}" for name, value in env.items() if name.startswith("DYLD_")]
    return PROGRAM, "-p", profile, *parameters, "--", "/usr/bin/env", *libraries


def why_unusable(secrets: Sequence[Path]) -> str | None:
    """Even on a Mac it can fail, as it does inside another sandbox."""
    if not os.path.exists(PROGRAM):
        return f"there is no {PROGRAM}"
    return failed_trial(lambda folder: words([folder], secrets, closed_ports=[_ANY_PORT], env={}))


def failed_trial(confined_to: Callable[[Path], Sequence[str]]) -> str | None:
    """Make one write that must land and one that must not. `confined_to` gives the words to go before the command."""
    with tempfile.TemporaryDirectory(prefix="audition-") as folder:
        inside, outside = Path(folder, "writable", "file"), Path(folder, "file")
        inside.parent.mkdir()
        command = [*confined_to(inside.parent), "/bin/sh", "-c", 'echo >"$0"; echo >"$1"', str(inside), str(outside)]
        try:
            done = subprocess.run(command, input="", capture_output=True, errors="replace", timeout=_TRIAL_SECONDS)
        except (OSError, subprocess.TimeoutExpired) as error:
            return f"its trial did not run ({getattr(error, 'strerror', 'it timed out')})"
        if outside.exists():
            return "in a trial, it let a forbidden write through"
        said = done.stderr.strip().partition("\n")[0] or f"exit code {done.returncode}"
        return None if inside.exists() else f"in a trial, a permitted write failed ({said})"
