"""Which containment this machine offers, what each denies, and how a command is put inside it."""

import contextlib
import functools
import os
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path

from audition.errors import Refusal
from audition.folders import config_file
from audition.guest.audition_guest import reach
from audition.platform import bubblewrap, landlock, sandbox_exec, servers

_CREDENTIALS = (
    *(".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".config/gcloud", ".config/gh", ".password-store"),
    *(".netrc", ".git-credentials", ".pypirc", ".npmrc", ".local/share/keyrings"),
)
# huggingface_hub always opens this, and raises if that is denied. Only bubblewrap can make it look empty instead.
_HUB_TOKEN = ".cache/huggingface/token"


class Sandbox(StrEnum):
    BUBBLEWRAP = "bubblewrap"
    LANDLOCK = "landlock"
    SANDBOX_EXEC = "sandbox-exec"
    NONE = "none"


STRONGEST = Sandbox.SANDBOX_EXEC if sys.platform == "darwin" else Sandbox.BUBBLEWRAP


class Denial(StrEnum):
    """docs/sandbox.md says just what each covers."""

    WRITES = "writes"
    CREDENTIALS = "credentials"
    SIGNALS = "signals"
    NETWORK = "network"
    OTHER_HOSTS = "other-hosts"
    SERVERS = "servers"
    ABSTRACT_SOCKETS = "abstract-sockets"
    PATH_SOCKETS = "path-sockets"


_LANDLOCK_VERSIONS = {
    Denial.WRITES: landlock.OLDEST,
    Denial.CREDENTIALS: landlock.OLDEST,
    Denial.SIGNALS: 6,
    Denial.ABSTRACT_SOCKETS: 6,
    Denial.PATH_SOCKETS: 9,
}


@dataclass(frozen=True)
class Confinement:
    sandbox: Sandbox
    writable: tuple[Path, ...]
    visible: tuple[Path, ...]  # must stay readable, even under /tmp or /run
    stand_ins: dict[Path, Path]  # files and folders to cover with others
    network: bool
    memory_mb: int
    disk_mb: int


@dataclass(frozen=True)
class SandboxSetup:
    """What must be added to a command for it to run in a sandbox."""

    words: tuple[str, ...] = ()  # these go before the command
    rulesets: tuple[int, ...] = ()  # Landlock's descriptors, which the supervisor enforces
    filters_connections: bool = False  # the supervisor does that too
    variables: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Shortfall:
    """Why this machine's strongest sandbox cannot be used."""

    sandbox: Sandbox
    why: str
    is_missing: bool
    needs_apparmor_profile: bool


def choose(wanted: str) -> Sandbox:
    """The sandbox that was asked for; for "auto", the strongest that works here."""
    if wanted == "auto":
        return next(sandbox for sandbox in (STRONGEST, Sandbox.LANDLOCK, Sandbox.NONE) if not why_unusable(sandbox))
    if why := why_unusable(Sandbox(wanted)):
        raise Refusal(f"The `sandbox` setting asks for {wanted}, which does not work here: {why}. Set it to `auto`.")
    return Sandbox(wanted)


@functools.cache
def why_unusable(sandbox: Sandbox) -> str | None:
    match sandbox:
        case Sandbox.BUBBLEWRAP:
            return bubblewrap.why_unusable()
        case Sandbox.LANDLOCK:
            return None if landlock.version() >= landlock.OLDEST else "it needs Linux 6.2 or newer, with Landlock on"
        case Sandbox.SANDBOX_EXEC:
            return sandbox_exec.why_unusable(_credentials())
        case Sandbox.NONE:
            return None


def shortfall() -> Shortfall | None:
    if not (why := why_unusable(STRONGEST)):
        return None
    if STRONGEST is Sandbox.BUBBLEWRAP:
        return Shortfall(STRONGEST, why, not bubblewrap.is_installed(), bubblewrap.is_restricted_by_apparmor())
    return Shortfall(STRONGEST, why, is_missing=False, needs_apparmor_profile=False)


def denials(sandbox: Sandbox, network: bool) -> tuple[Denial, ...]:
    """What that sandbox denies on this machine, given the `network` setting."""
    # Tests that may reach a service may need a key for it, and only bubblewrap hides keys without causing errors.
    even_with_network = {Denial.WRITES, Denial.SIGNALS}
    match sandbox:
        case Sandbox.BUBBLEWRAP:
            denied = {Denial.WRITES, Denial.SIGNALS, Denial.CREDENTIALS, Denial.NETWORK}
            even_with_network.add(Denial.CREDENTIALS)
        case Sandbox.LANDLOCK:
            denied = {denial for denial, since in _LANDLOCK_VERSIONS.items() if landlock.version() >= since}
        case Sandbox.SANDBOX_EXEC:
            denied = {Denial.WRITES, Denial.SIGNALS, Denial.CREDENTIALS, Denial.OTHER_HOSTS, Denial.SERVERS}
        case Sandbox.NONE:
            denied = set()
    if _filters_connections(sandbox, network):
        denied |= {Denial.OTHER_HOSTS, Denial.SERVERS}
    return tuple(denial for denial in Denial if denial in (denied & even_with_network if network else denied))


def why_servers_are_open(sandbox: Sandbox, network: bool) -> str | None:
    """Why the kernel does not keep tests from other programs' servers, though `network` is off. None if it does."""
    return servers.why_unfiltered() if _needs_filter(sandbox, network) else None


def _needs_filter(sandbox: Sandbox, network: bool) -> bool:
    return not network and sandbox in (Sandbox.LANDLOCK, Sandbox.NONE)


def _filters_connections(sandbox: Sandbox, network: bool) -> bool:
    return _needs_filter(sandbox, network) and not servers.why_unfiltered()


@contextlib.contextmanager
def set_up(confinement: Confinement, temp: Path, env: Mapping[str, str]) -> Iterator[SandboxSetup]:
    """The command must be started inside the block."""
    sandbox, network, visible = confinement.sandbox, confinement.network, confinement.visible
    denied, writable = denials(sandbox, network), (*confinement.writable, temp)
    secrets = _credentials() if Denial.CREDENTIALS in denied else []
    is_filtered = _filters_connections(sandbox, network)
    # Where the kernel cannot tell the tests' servers from others, any port that is in use by now is another's.
    is_closed_by_port = not (network or is_filtered or sandbox is Sandbox.BUBBLEWRAP)
    closed_ports = servers.ports() if is_closed_by_port else None
    setup = SandboxSetup(filters_connections=is_filtered, variables=reach.variables(network, closed_ports))
    match sandbox:
        case Sandbox.BUBBLEWRAP:
            secrets.append(Path.home() / _HUB_TOKEN)
            sockets = () if network else servers.socket_files()
            words = bubblewrap.words(writable, visible, secrets, confinement.stand_ins, network, sockets)
            yield replace(setup, words=tuple(words))
        case Sandbox.LANDLOCK:
            with landlock.ruleset(
                writable,
                visible,
                secrets,
                deny_signals=Denial.SIGNALS in denied,
                deny_abstract_sockets=Denial.ABSTRACT_SOCKETS in denied,
                deny_path_sockets=Denial.PATH_SOCKETS in denied,
            ) as ruleset:
                yield replace(setup, rulesets=(ruleset,))
        case Sandbox.SANDBOX_EXEC:
            yield replace(setup, words=sandbox_exec.words(writable, secrets, closed_ports, env))
        case Sandbox.NONE:
            yield setup


def _credentials() -> list[Path]:
    paths = (config_file().parent, *(Path.home() / name for name in _CREDENTIALS))
    # Not a link to /dev/null, which everything needs to read.
    return [path.resolve() for path in paths if os.path.isfile(path) or os.path.isdir(path)]
