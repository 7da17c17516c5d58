"""The strongest sandbox on Linux: a read-only view of the machine, with processes and a network of its own."""

import os
import shutil
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

_NAMESPACES = ("--unshare-pid", "--unshare-ipc", "--die-with-parent", "--cap-drop", "ALL")
_READ_ONLY = ("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc")
_APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")


def is_installed() -> bool:
    return bool(shutil.which("bwrap"))


def why_unusable() -> str | None:
    """It can be installed and still be denied namespaces, as on Ubuntu 24.04 and in many containers."""
    if not is_installed():
        return "it is not installed"
    trial = ["bwrap", *_NAMESPACES, "--unshare-net", *_READ_ONLY, "true"]
    done = subprocess.run(trial, input="", capture_output=True, errors="replace")
    return (done.stderr.strip().rstrip(".") or f"it exited with {done.returncode}") if done.returncode else None


def is_restricted_by_apparmor() -> bool:
    """Whether a program gets namespaces here only if an AppArmor profile grants them."""
    return os.access(_APPARMOR_SWITCH, os.R_OK) and _APPARMOR_SWITCH.read_text().strip() == "1"


def words(
    writable: Iterable[Path],
    visible: Iterable[Path],
    secrets: Iterable[Path],
    stand_ins: Mapping[Path, Path],
    network: bool,
    socket_files: Iterable[Path] = (),
) -> Iterator[str]:
    """The words that go before a command. `socket_files` are hidden. Later mounts cover earlier ones."""
    yield from (shutil.which("bwrap") or "bwrap", *_NAMESPACES, *_READ_ONLY)
    # Sockets are reachable through a read-only mount, so hide their folders. A local database needs /run.
    hidden = ["/tmp", "/var/tmp", "/run/user" if network else "/run"]
    for folder in filter(os.path.isdir, hidden):
        yield from ("--tmpfs", os.path.realpath(folder))
    if not network:
        yield "--unshare-net"
    sockets = [*Path("/tmp").glob(".s.PGSQL.*"), Path("/tmp/mysql.sock")] if network else []
    wanted = {form for path in (Path.home(), *visible, *sockets) for form in (path, path.resolve())}
    bound: list[Path] = []
    for path in sorted(wanted):
        if any(map(path.is_relative_to, hidden)) and not any(map(path.is_relative_to, bound)) and path.exists():
            bound.append(path)
            yield from ("--ro-bind", str(path), str(path))
    for secret in (*secrets, *([Path("/run/docker.sock")] if network else [])):
        if secret.exists():
            yield from ("--tmpfs",) if secret.is_dir() else ("--ro-bind", os.devnull)
            yield str(secret.resolve())
    for file in socket_files:
        if any(map(file.is_relative_to, bound)) or not any(map(file.is_relative_to, hidden)):
            yield from ("--ro-bind", os.devnull, str(file))
    for path in writable:
        yield from ("--bind", str(path), str(path))
    for covered, stand_in in stand_ins.items():
        if covered.exists() and covered.is_dir() == stand_in.is_dir():
            yield from ("--ro-bind", str(stand_in), str(covered.resolve()))
    yield "--"
