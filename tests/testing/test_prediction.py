"""The quick verdict has one duty: to say what plain pytest would say."""

import socket
import socketserver
import threading

import pytest

from plain_pytest import in_a_clone, red
from projects import ALSO_RIGHT, RIGHT, RIGHT_BODY, SOLVED, TESTS, WEAK_TESTS, WRONG, reply

slow = pytest.mark.slow


def test_a_stubs_tests_get_the_set_up_that_other_files_give_them(make):
    project = make(
        {
            "basket.py": "ITEMS = []\nOFFERS = {}\n",
            "tests/test_a.py": "import basket\n\n\ndef test_fill():\n    basket.ITEMS.append(80)\n",
            "tests/test_prices.py": "import basket\n"
            + WEAK_TESTS
            + "\n\ndef test_basket():\n    assert discount(1, 0) and discount(basket.ITEMS[0], basket.OFFERS['all']) == 0\n",
            "tests/test_z.py": "import basket\n\nbasket.OFFERS['all'] = 150\n",
        }
    )
    assert project.run(WRONG, RIGHT).verdicts == ["failed", "passed"]


@slow
def test_a_test_that_only_reaches_the_target_after_another_has_run(make):
    project = make(
        {
            "prices.py": SOLVED,
            "basket.py": "ITEMS = []\n",
            "tests/test_a.py": "import basket\n\n\ndef test_fill():\n    basket.ITEMS.append(80)\n",
            "tests/test_prices.py": "import basket\n"
            + WEAK_TESTS
            + "\n\ndef test_each():\n    assert all(discount(item, 150) == 0 for item in basket.ITEMS)\n",
        }
    )
    project.env["AUDITION_JOBS"] = "2"
    run = project.run(WRONG, ALSO_RIGHT)
    assert run.verdicts[1] == "passed"
    if run.verdicts[0] == "passed":  # nothing fails without the set-up, so only the whole suite can tell
        assert "test_each" in project.audition("accept", "c1").refusal
        assert project.audition("retry").verdicts == ["failed", "passed"]


@slow
def test_an_isolated_child_of_an_installed_project_runs_the_candidate(make):
    child = "\n\ndef test_child():\n    subprocess.run([sys.executable, '-I', '-c', 'import prices; assert prices.discount(80, 150) == 0'], check=True)\n"
    project = make({"prices.py": SOLVED, "tests/test_prices.py": "import subprocess, sys\n" + WEAK_TESTS + child})
    (project.site / "prices.pth").write_text(f"{project.root}\n")
    project.env["AUDITION_SANDBOX"] = "landlock"  # which cannot lay scratch over the checkout
    run = project.run(WRONG, ALSO_RIGHT)
    assert run.verdicts[1] == "passed"
    assert run.verdicts[0] == "failed" or "test_child" in project.audition("accept", "c1").refusal


class Turnstile(socketserver.StreamRequestHandler):
    """Tells each client how many were connected at once while it stayed."""

    def handle(self):
        self.server.inside.append(self)
        self.rfile.readline()
        count = len(self.server.inside)
        self.server.inside.remove(self)
        self.wfile.write(b"%d" % count)


@slow
@pytest.mark.parametrize("shared", ["port", "server"])
def test_without_bubblewrap_candidates_take_turns_at_a_server_and_at_a_port(make, shared):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Turnstile) as server:
        server.inside = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        uses = {
            "port": f"with socket.create_server(('127.0.0.1', {port})):\n        time.sleep(0.5)",
            "server": f"with socket.create_connection({server.server_address}) as link:\n"
            "        time.sleep(0.5)\n        link.sendall(b'\\n')\n        assert link.recv(9) == b'1'",
        }
        test = f"\n\ndef test_alone():\n    {uses[shared]}\n    assert discount(1, 0) == 1\n"
        project = make({"tests/test_prices.py": "import socket, time\n" + TESTS + test})
        project.env |= {
            "AUDITION_SANDBOX": "landlock",
            "AUDITION_JOBS": "3",
            "AUDITION_NETWORK": str(shared == "server").lower(),
        }
        try:
            run = project.run(*(reply(f"{RIGHT_BODY} + {n} * 0") for n in range(3)))
            assert run.verdicts == ["passed"] * 3, run.text
            assert "tests/test_prices.py::test_alone" in run["tests"]
            accepted = project.audition("accept")
            assert accepted.code == 0, accepted.text
        finally:
            server.shutdown()


@slow
def test_scratch_looks_like_the_checkout(make):
    looks = """

def git(*words):
    return subprocess.check_output(['git', *words], text=True).strip()


def test_surroundings():
    assert discount(1, 0) == 1
    assert Path('.git').is_dir() and not any(part.startswith('.') for part in Path.cwd().parts)
    assert git('branch', '--show-current') == 'main' and git('rev-parse', 'release') == git('rev-parse', 'v2^{}')
    assert os.environ['TILL_SECRET_TOKEN'] == 'dummy' and Path('build/rates.txt').read_text() == '20'
"""
    test = "import os, subprocess\nfrom pathlib import Path\n" + TESTS + looks
    project = make({".gitignore": ".venv\n__pycache__\nbuild\n", "build/rates.txt": "20", "tests/test_prices.py": test})
    project.git("branch", "release")
    project.git("tag", "--annotate", "--message", "Two", "v2")
    project.env["TILL_SECRET_TOKEN"] = "dummy"
    accepted = project.accept(RIGHT)
    assert accepted.code == 0, accepted.text


@slow
def test_a_plugin_that_fails_every_partial_session_blames_no_right_code(make):
    plugin = "ran = []\n\n\ndef pytest_runtest_call(item):\n    ran.append(item)\n\n\ndef pytest_sessionfinish(session):\n    if len(ran) < 4:\n        session.exitstatus = 1\n"
    project = make({"prices.py": SOLVED, "conftest.py": plugin, "tests/test_a.py": "def test_other():\n    pass\n"})
    assert project.run(WRONG, ALSO_RIGHT).verdicts == ["failed", "passed"]
    assert project.audition("accept").code == 0 and not red(in_a_clone(project))
    assert project.audition("verify", "--rerun").code == 0
