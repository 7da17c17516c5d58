"""What Landlock denies beyond writes, by the kernel's version, and what `doctor` says of it."""

import os
import socket
import uuid

import pytest

from audition.model.problems import Obstacle, obstacle_in
from audition.platform import bubblewrap, landlock, sandbox, servers
from audition.platform.sandbox import Denial, Sandbox, denials
from audition.present.doctor import diagnoses
from audition.service.doctor import SandboxFacts


def needs(denial):
    return pytest.mark.skipif(denial not in denials(Sandbox.LANDLOCK, False), reason=f"Landlock cannot deny {denial}")


async def assert_denied_until_network_is_set(confined, code):
    denied = await confined(code, Sandbox.LANDLOCK)
    assert denied.output.splitlines()[-1].startswith("PermissionError")
    allowed = await confined(code, Sandbox.LANDLOCK, network=True)
    assert (allowed.code, allowed.output) == (0, "")


@needs(Denial.CREDENTIALS)
async def test_credentials_are_unreadable_and_their_neighbours_are_not(confined, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(home := tmp_path / "home"))
    for name in ("dotfiles/ssh/key", "dotfiles/vimrc", ".config/gh/hosts.yml", ".config/git/config"):
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).touch()
    (home / ".ssh").symlink_to("dotfiles/ssh")
    (home / ".netrc").symlink_to(os.devnull)
    reads = f"import os; os.chdir({str(home)!r}); [open(name).close() for name in {{}}]"
    for secret in (".ssh/key", "dotfiles/ssh/key", ".config/gh/hosts.yml"):
        await assert_denied_until_network_is_set(confined, reads.format([secret]))
    others = await confined(reads.format(["dotfiles/vimrc", ".config/git/config", ".netrc"]), Sandbox.LANDLOCK)
    assert (others.code, others.output) == (0, "")


@pytest.mark.parametrize(
    "name",
    [
        pytest.param("\0{unique}", marks=needs(Denial.ABSTRACT_SOCKETS), id="abstract"),
        pytest.param("{folder}/agent", marks=needs(Denial.PATH_SOCKETS), id="with a path"),
    ],
)
async def test_another_programs_socket_is_closed_without_the_filter(confined, tmp_path_factory, monkeypatch, name):
    monkeypatch.setattr(servers, "why_unfiltered", lambda: "it is turned off")
    address = name.format(unique=uuid.uuid4().hex, folder=tmp_path_factory.mktemp("s"))
    with socket.create_server(address, family=socket.AF_UNIX):
        code = f"import socket; socket.socket(socket.AF_UNIX).connect({address!r})"
        await assert_denied_until_network_is_set(confined, code)


@needs(Denial.SIGNALS)
async def test_no_signal_leaves_the_sandbox(confined):
    ended = await confined(f"import os; os.kill({os.getpid()}, 0)", Sandbox.LANDLOCK, network=True)
    assert "PermissionError" in ended.output


@pytest.mark.parametrize("version", [3, 4, 6, 9])
async def test_the_tests_own_servers_and_files_work_on_each_kernel(confined, monkeypatch, version):
    if landlock.version() < version:
        pytest.skip("this kernel's Landlock is older")
    monkeypatch.setattr(landlock, "version", lambda: version)
    code = """
import os, socket
temp = os.environ["TMPDIR"]
for family, address in ((socket.AF_INET, ("127.0.0.1", 0)), (socket.AF_UNIX, temp + "/s"), (socket.AF_UNIX, "\\0" + temp)):
    with socket.create_server(address, family=family) as server:
        socket.socket(family).connect(server.getsockname())
os.makedirs("a/b"), open("a/b/file", "w").close(), os.rename("a/b/file", "a/file")
print("done")
open("../outside", "w")
"""
    output = (await confined(code, Sandbox.LANDLOCK)).output
    assert "done\n" in output and "Permission denied: '../outside'" in output


@pytest.mark.parametrize(
    ("error", "obstacle"),
    [
        ("URLError: <urlopen error [Errno 13] Permission denied>", Obstacle.SERVICE_UNREACHABLE),
        ("httpx.ConnectError: [Errno 1] Operation not permitted", Obstacle.SERVICE_UNREACHABLE),
        ('connection to server at "::1", port 5432 failed: Operation not permitted', Obstacle.SERVICE_UNREACHABLE),
        ("redis.exceptions.ConnectionError: Error 1 connecting to localhost:6379.", Obstacle.SERVICE_UNREACHABLE),
        ("OperationalError: (2003, \"Can't connect to MySQL server on 'db'\")", Obstacle.SERVICE_UNREACHABLE),
        ("PermissionError: [Errno 1] Operation not permitted: '/Users/me/x'", Obstacle.WRITE_DENIED),
    ],
)
def test_a_denial_is_not_blamed_on_the_candidate(error, obstacle):
    assert obstacle_in(error) is obstacle


@pytest.mark.parametrize(
    ("is_installed", "apparmor", "remedy"),
    [
        (True, "1\n", "apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict"),
        (False, "1\n", "apt install bubblewrap apparmor-profiles"),
        (False, "0\n", "Install your system's `bubblewrap`"),
        (True, None, "setting up uid map: Permission denied. That is usual inside a container"),
    ],
)
def test_doctor_names_the_way_to_bubblewrap(tmp_path, monkeypatch, is_installed, apparmor, remedy):
    if is_installed:
        (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1")
        (tmp_path / "bwrap").chmod(0o755)
    if apparmor:
        (tmp_path / "switch").write_text(apparmor)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(bubblewrap, "_APPARMOR_SWITCH", tmp_path / "switch")
    monkeypatch.setattr(landlock, "version", lambda: 4)  # as on Ubuntu 24.04
    monkeypatch.setattr(sandbox, "why_unusable", sandbox.why_unusable.__wrapped__)
    monkeypatch.setattr(servers, "why_unfiltered", lambda: None)
    used = sandbox.choose("auto")
    in_force, advice = diagnoses(SandboxFacts(used, denials(used, False), sandbox.shortfall(), ()))
    assert in_force.text == (
        "landlock denies writes outside scratch, reading credentials, TCP connections to other hosts, "
        "servers that the tests did not start"
    )
    assert advice.level == "warning" and remedy in advice.text
