"""Tests reach the servers that they start, and no others until the user allows it. Each server here is the test's."""

import asyncio
import errno
import socket
import tempfile
import uuid

import pytest

from audition.model.problems import Obstacle, obstacle_in
from audition.platform import connection_filter, sandbox, servers
from audition.platform.sandbox import Sandbox
from audition.present.doctor import diagnoses
from audition.service.doctor import SandboxFacts
from audition.testing.running.interpreter import GUEST
from projects import RIGHT, RIGHT_BODY, TESTS, eventually, reply

needs_filter = pytest.mark.skipif(bool(servers.why_unfiltered()), reason="connections cannot be filtered here")
# Through the C library, as a database's driver does, so that Python's audit hooks see nothing.
CONNECT = """
import ctypes, os, socket, struct

def connect(family, address):
    if family == socket.AF_UNIX:
        packed = address.encode()
    else:
        port, host = struct.pack("!H", address[1]), socket.inet_pton(family, address[0])
        packed = port + host + bytes(8) if family == socket.AF_INET else port + bytes(4) + host + bytes(4)
    packed = struct.pack("H", family) + packed
    with socket.socket(family) as client:
        failed = ctypes.CDLL(None, use_errno=True).connect(client.fileno(), packed, len(packed))
    print(os.strerror(ctypes.get_errno()) if failed else "connected", flush=True)
"""


@pytest.fixture(params=[Sandbox.BUBBLEWRAP, Sandbox.LANDLOCK, Sandbox.NONE])
def each_sandbox(request):
    if why := sandbox.why_unusable(request.param) or sandbox.why_servers_are_open(request.param, network=False):
        pytest.skip(why)
    return request.param


def has_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True


async def test_no_other_programs_server_is_reached(confined, each_sandbox, tmp_path, monkeypatch):
    with tempfile.TemporaryDirectory(dir="/tmp") as home:
        monkeypatch.setenv("HOME", home)  # which bubblewrap does not hide
        (tmp_path / "tree/link").symlink_to(f"{home}/socket")
        abstract = f"\0{uuid.uuid4().hex}"
        with (
            socket.create_server(("127.0.0.1", 0)) as tcp,
            socket.create_server(f"{home}/socket", family=socket.AF_UNIX),
            socket.create_server(abstract, family=socket.AF_UNIX),
        ):
            port = tcp.getsockname()[1]
            ways = [(socket.AF_INET, ("127.0.0.1", port)), (socket.AF_INET, ("0.0.0.0", port))]
            ways += [(socket.AF_UNIX, name) for name in (f"{home}/socket", "link", abstract)]
            if has_ipv6():
                ways.append((socket.AF_INET6, ("::ffff:127.0.0.1", port)))
            code = CONNECT + "".join(f"connect({int(family)}, {address!r})\n" for family, address in ways)
            assert (await confined(code, each_sandbox)).output == "Connection refused\n" * len(ways)
            assert (await confined(code, each_sandbox, network=True)).output == "connected\n" * len(ways)


@needs_filter
async def test_a_server_that_starts_after_the_tests_is_not_reached_either(confined, tmp_path):
    waits = "import time\nopen('started', 'w')\nwhile not os.path.exists('port'): time.sleep(0.01)\n"
    running = asyncio.create_task(confined(f"{CONNECT}{waits}connect(2, ('127.0.0.1', int(os.readlink('port')[2:])))"))
    await asyncio.to_thread(eventually, (tmp_path / "tree/started").exists)
    with socket.create_server(("127.0.0.1", 0)) as server:
        (tmp_path / f"tree/{server.getsockname()[1]}").touch()
        (tmp_path / "tree/port").symlink_to(f"./{server.getsockname()[1]}")
        assert (await running).output == "Connection refused\n"


async def test_their_own_servers_are_reached_in_any_process(confined, each_sandbox):
    code = f"""{CONNECT}
import time
temp = os.environ["TMPDIR"]
places = [(2, ("127.0.0.1", 0)), (2, ("0.0.0.0", 0)), (1, temp + "/s"), (1, "relative"), (1, "\\0" + temp)]
if {has_ipv6()}:
    places.append((10, ("::1", 0)))
listening = [socket.create_server(address, family=family) for family, address in places]
addresses = [(server.family, server.getsockname()) for server in listening]
if os.fork() == 0:  # a daemon, which alone holds the servers from here on
    os.setsid(), os.fork() or time.sleep(60), os._exit(0)
os.wait(), [server.close() for server in listening]
for family, address in addresses:
    connect(family, os.fsdecode(address) if family == 1 else address)
"""
    assert (await confined(code, each_sandbox)).output == "connected\n" * (6 if has_ipv6() else 5)


async def test_a_client_learns_that_it_got_through_after_its_server_has_closed(confined, each_sandbox):
    code = """
import errno, socket
server, client = socket.create_server(("127.0.0.1", 0)), socket.socket()
client.connect(address := server.getsockname())
accepted = server.accept(), server.close()
print(errno.errorcode[client.connect_ex(address)])
"""
    assert (await confined(code, each_sandbox)).output == "EISCONN\n"


@needs_filter
def test_an_address_that_is_not_this_machines_is_unreachable():
    """Only the decision is asked for, so nothing is sent."""
    deciding = connection_filter.Filter(list, folders=())
    assert deciding._error_for_port(0, socket.inet_aton("192.0.2.1"), 5432) == errno.ENETUNREACH


def test_doctor_says_what_is_left_without_the_filter(monkeypatch):
    monkeypatch.setattr(servers, "why_unfiltered", lambda: "seccomp refused: Device or resource busy")
    denials, why = sandbox.denials(Sandbox.NONE, False), sandbox.why_servers_are_open(Sandbox.NONE, False)
    _, warning = diagnoses(SandboxFacts(Sandbox.NONE, denials, None, (), why))
    assert not denials and "resource busy" in warning.text and "psycopg" in warning.text


async def test_without_the_filter_pythons_own_sockets_are_held(confined, monkeypatch):
    monkeypatch.setattr(servers, "why_unfiltered", lambda: "it is turned off")
    with (
        tempfile.TemporaryDirectory(dir="/tmp") as folder,
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.create_server(f"{folder}/socket", family=socket.AF_UNIX),
    ):
        code = f"""
import os, socket, sys
sys.path.append({str(GUEST)!r})
__import__("audition_guest.reach").reach.enforce(os.getcwd())
own = socket.create_server(("127.0.0.1", 0)), socket.create_server("s", family=1)
for family, address in (2, own[0].getsockname()), (1, "s"), (2, ("localhost", {tcp.getsockname()[1]})), (1, "{folder}/socket"):
    try:
        print(socket.socket(family).connect(address))
    except OSError as error:
        print(error.strerror)
os.unlink("s")
"""
        assert (await confined(code)).output == "None\n" * 2 + "Connection refused\n" * 2
        assert (await confined(code, network=True)).output == "None\n" * 4


@needs_filter
@pytest.mark.skipif(bool(sandbox.why_unusable(Sandbox.LANDLOCK)), reason="needs Landlock")
def test_a_candidate_is_denied_and_the_user_is_told_how_to_allow_it(make):
    with socket.create_server(("127.0.0.1", 0)) as service:
        connects = f"socket.create_connection({service.getsockname()}).close()"
        project = make({"tests/test_prices.py": f"import socket\n{TESTS}\n\ndef test_service():\n    {connects}\n"})
        project.env["AUDITION_SANDBOX"] = "landlock"
        run = project.run(reply("import socket", connects, RIGHT_BODY), RIGHT)
        assert run.verdicts == ["failed", "passed"]
        assert obstacle_in(run["candidates"][0]["reason"]) is Obstacle.SERVICE_UNREACHABLE
        said = project.audition("doctor", as_json=False).text
        assert "servers that the tests did not start" in " ".join(said.split()) and "network" in said
        service.setblocking(False)
        with pytest.raises(BlockingIOError):
            service.accept()
