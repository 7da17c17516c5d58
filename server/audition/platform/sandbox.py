"""Which containment this machine offers, and how a command is put inside it."""

import functools
import os
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from audition.errors import Refusal
from audition.folders import config_file

_CREDENTIALS = (
    *(".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".config/gcloud", ".config/gh", ".password-store"),
    *(".netrc", ".git-credentials", ".pypirc", ".npmrc", ".cache/huggingface/token", ".local/share/keyrings"),
)
_NAMESPACES = ("--unshare-pid", "--unshare-ipc", "--die-with-parent", "--cap-drop", "ALL")
_READ_ONLY = ("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc")


class Sandbox(StrEnum):
    BUBBLEWRAP = "bubblewrap"
    LANDLOCK = "landlock"
    NONE = "none"


@dataclass(frozen=True)
class Confinement:
    sandbox: Sandbox
    writable: tuple[Path, ...]
    visible: tuple[Path, ...]  # must stay readable, even under /tmp or /run
    stand_ins: dict[Path, Path]  # files to cover with other files
    network: bool
    memory_mb: int
    disk_mb: int


def choose(wanted: str) -> Sandbox:
    """The sandbox that was asked for; for "auto", the strongest that works here."""
    if wanted == "auto":
        return next(sandbox for sandbox in Sandbox if _works(sandbox))
    if not _works(Sandbox(wanted)):
        raise Refusal(f"The `sandbox` setting asks for {wanted}, which does not work here. Set it to `auto`.")
    return Sandbox(wanted)


@functools.cache
def _works(sandbox: Sandbox) -> bool:
    if sandbox is Sandbox.BUBBLEWRAP:
        # It can be installed and still be denied namespaces, as in many containers.
        trial = ["bwrap", *_NAMESPACES, "--unshare-net", *_READ_ONLY, "true"]
        return bool(shutil.which("bwrap")) and not subprocess.run(trial, input=b"", capture_output=True).returncode
    if sandbox is Sandbox.LANDLOCK:
        from audition.platform import landlock

        return landlock.is_available()
    return True


def bubblewrap(confinement: Confinement, temp: Path) -> Iterator[str]:
    """The words that go before a command. Later mounts cover earlier ones."""
    yield from (shutil.which("bwrap") or "bwrap", *_NAMESPACES, *_READ_ONLY)
    # Sockets are reachable through a read-only mount, so hide their folders. A local database needs /run.
    hidden = ["/tmp", "/var/tmp", "/run/user" if confinement.network else "/run"]
    for folder in filter(os.path.isdir, hidden):
        yield from ("--tmpfs", os.path.realpath(folder))
    if not confinement.network:
        yield "--unshare-net"
    sockets = [*Path("/tmp").glob(".s.PGSQL.*"), Path("/tmp/mysql.sock")] if confinement.network else []
    wanted = {form for path in (Path.home(), *confinement.visible, *sockets) for form in (path, path.resolve())}
    bound: list[Path] = []
    for path in sorted(wanted):
        if any(map(path.is_relative_to, hidden)) and not any(map(path.is_relative_to, bound)) and path.exists():
            bound.append(path)
            yield from ("--ro-bind", str(path), str(path))
    secrets = [config_file().parent, *(Path.home() / name for name in _CREDENTIALS)]
    for secret in (*secrets, *([Path("/run/docker.sock")] if confinement.network else [])):
        if secret.exists():
            yield from ("--tmpfs",) if secret.is_dir() else ("--ro-bind", os.devnull)
            yield str(secret.resolve())
    for path in (*confinement.writable, temp):
        yield from ("--bind", str(path), str(path))
    for covered, stand_in in confinement.stand_ins.items():
        if covered.is_file():
            yield from ("--ro-bind", str(stand_in), str(covered.resolve()))
    yield "--"
