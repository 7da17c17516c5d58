import os
import shutil
import subprocess
import sys

import pytest

from audition.platform.sandbox import Sandbox, choose
from fake_model import FakeModel
from projects import ALSO_RIGHT, HEADER, RIGHT, RIGHT_BODY, SOLVED, TARGET, TESTS, WRONG, Checkout, reply


def test_counts_estimates_and_what_is_shown_afterwards(make):
    project = make()
    run = project.run(WRONG, RIGHT, reply(RIGHT_BODY + "  # same program"), "No idea.")
    assert (run.code, run.verdicts, run["recommended"]) == (0, ["failed", "passed", "passed", "invalid"], "c2")
    assert run["stats"]["pass_at_k"] == pytest.approx({"1": 1 / 2, "2": 5 / 6, "3": 1, "4": 1})
    assert run["stats"]["pass_hat_k"] == pytest.approx({"1": 1 / 2, "2": 1 / 6, "3": 0, "4": 0})
    assert (run["stats"]["distinct_texts"], run["stats"]["distinct_programs"]) == (3, 2)
    assert project.audition("show") == run
    table = project.audition("show", run["run"], as_json=False).stdout
    assert all(words in table for words in ("2/4 pass", "3 of 3 tests", "pass^3", f"+    {RIGHT_BODY}"))
    assert "assert -40.0 == 0" in project.audition("show", "c1", as_json=False).stdout


def test_a_model_is_sampled_and_its_failures_go_back_for_repair(make):
    project = make()
    with FakeModel([WRONG, WRONG, ALSO_RIGHT, WRONG]) as model:
        project.env |= model.variables
        run = project.audition("run", TARGET, "-n", "2")
    assert (run.code, run["stats"]["n"], run["stats"]["passed"]) == (0, 2, 0)
    assert [candidate["parent"] for candidate in run["candidates"]] == [None, None, "c1", "c1"]
    assert "test_never_negative" in model.requests[-1]["messages"][-1]["content"]
    assert "127.0.0.1" in project.audition("run", TARGET).refusal  # the server has gone


def test_text_from_a_test_or_a_model_cannot_drive_the_terminal(make):
    project = make()
    shown = project.run(reply("raise ValueError('\\x1b[2J[bold]')"), "\x1b]0;title\x07", as_json=False).text
    shown += "".join(project.audition("show", name, as_json=False).text for name in ("c1", "c2"))
    assert "\x1b" not in shown
    assert "\\x1b[2J[bold]" in shown


@pytest.mark.parametrize(
    ("target", "words"),
    [
        ("prices.py::dicsount", "Did you mean prices.py::discount?"),
        ("prices.py:99", "not inside a function"),
        ("discount", "does not name a function"),
        ("tests/test_prices.py", "has no stubs"),
        ("missing.py::f", "no file missing.py"),
        ("broken.py::f", "line 2"),
        ("ignored.py::f", "git ignores it"),
    ],
)
def test_a_bad_target_is_explained(make, target, words):
    project = make(
        {"broken.py": "def f():\n    1 +\n", ".gitignore": ".venv\nignored.py", "ignored.py": "def f(): ..."}
    )
    assert words in project.run(RIGHT, target=target).refusal


def test_a_bad_set_up_is_explained(make):
    project = make({"pytest.ini": "[pytest]\naddopts = --no-such-option\n"})
    assert "--no-such-option" in project.run(RIGHT).refusal
    assert "`samples`" in project.audition("run", TARGET, "-n", "many").refusal
    assert "no runs yet" in project.audition("show").refusal
    (project.site / "pytest.pth").unlink()
    assert "pytest is not installed" in project.run(RIGHT).refusal
    shutil.rmtree(project.root / ".git")
    assert "git init" in project.run(RIGHT).refusal


def test_a_file_of_replies_as_people_save_it(make):
    project = make()
    file = project.candidates(RIGHT)
    good = file.read_text()
    file.write_text(f'{good}\n{{"reply": 1}}\n')
    assert "Line 3 of" in project.audition("run", TARGET, "--candidates", file).refusal
    file.write_bytes(f"\n{good}\n".replace("\n", "\r\n").encode("utf-16"))
    assert project.audition("run", TARGET, "--candidates", file).verdicts == ["passed"]


@pytest.mark.skipif(choose("auto") is not Sandbox.BUBBLEWRAP, reason="bubblewrap makes the small disk")
def test_a_full_disk_is_explained_and_nothing_changes(make):
    project = make({"big.txt": "x" * 3_000_000})
    before, cache = project.state(), project.home / "cache"
    cache.mkdir()
    project.env["XDG_CACHE_HOME"] = str(cache)  # scratch is made in the cache only if its path has no hidden folder
    small_disk = ["bwrap", "--dev-bind", "/", "/", "--size", "1000000", "--tmpfs", str(cache)]
    command = project.command("run", TARGET, "--candidates", project.candidates(RIGHT))
    done = subprocess.run([*small_disk, *command], cwd=project.root, env=project.env, capture_output=True, text=True)
    assert (done.returncode, "disk is full" in done.stderr, project.state()) == (2, True, before)


def test_the_doctor_names_what_is_missing(make):
    needs = "\nimport socket\n\ndef test_db():\n    socket.socket(socket.AF_UNIX).connect('pytest.ini')\n"
    project = make({"prices.py": SOLVED})
    with FakeModel([RIGHT]) as model:
        project.env |= model.variables
        healthy = project.audition("doctor", TARGET, as_json=False)
        project.write({"tests/test_prices.py": TESTS + needs})
        ailing = project.audition("doctor", as_json=False)
    assert healthy.code == 0
    assert all(words in healthy.stdout for words in (".venv/bin/python", "sandbox", "model", "3 of 3 can judge"))
    assert (ailing.code, "test_db" in ailing.stdout, "`network = true`" in ailing.stdout) == (1, True, True)


@pytest.mark.slow
def test_a_diff_reaches_as_far_as_an_untested_statement_and_no_further(make):
    body = ["if price < 0:", "    raise ValueError", *["price += 0"] * 6]
    below = "".join(f"\nAFTER_{number} = 1" for number in range(12))
    project = make({"prices.py": HEADER + "".join(f"    {line}\n" for line in (*body, "return price")) + below})
    shown = project.run(reply(*body, RIGHT_BODY), as_json=False).stdout
    assert "raise ValueError  # ← no test ran this" in shown and "AFTER_7" not in shown


def test_a_terminal_that_knows_only_ascii(make):
    project = make()
    project.env["PYTHONIOENCODING"] = "ascii"
    assert "c1 is recommended" in project.run(RIGHT, as_json=False).stdout


def test_the_demo_keeps_out_of_a_folder_that_is_in_use(make):
    project = make()
    before = project.state()
    assert "not an empty folder" in project.audition("demo", ".", as_json=False).text
    assert project.state() == before


@pytest.mark.slow
def test_the_demo_samples_a_real_model_and_commits_only_a_pass(tmp_path):
    demo = Checkout(tmp_path / "demo", tmp_path / "home")
    command = [sys.executable, "-m", "audition", "demo", demo.root]
    variables = {**os.environ, "AUDITION_MODEL": "HuggingFaceTB/SmolLM2-135M-Instruct", "AUDITION_REPAIR": "0"}
    done = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert done.returncode in (0, 1), done.stderr
    assert "/8 pass" in done.stdout
    assert len(demo.git("log", "--oneline").splitlines()) == 2 - done.returncode
