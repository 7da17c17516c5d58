"""An accept commits the candidate and nothing else, or refuses and changes nothing."""

import shutil
import subprocess
from pathlib import Path

import pytest

from projects import ALSO_RIGHT, RIGHT, RIGHT_BODY, SOLVED, STUB, TESTS, WEAK_TESTS, WRONG, Checkout, fenced, reply


def committed(project):
    return project.git("show", "--name-only", "--format=", "HEAD").split()


def refusal(project, *words):
    before = project.state()
    message = project.audition("accept", *words).refusal
    assert project.state() == before
    return message


def test_one_commit_and_only_once(make):
    project = make()
    project.hook("post-commit", f"git rev-parse HEAD > '{project.home}/told'")
    parent = project.head
    assert project.accept(WRONG, RIGHT)["commit"] == project.head == (project.home / "told").read_text().strip()
    assert project.git("log", "-1", "--format=%P %s").strip() == f"{parent} Implement discount"
    assert project.git("show", "HEAD:prices.py") == project.read("prices.py") == SOLVED
    assert "Audition-Checks: 3/3 tests; 1 of 2 candidates passed\n" in project.git("log", "-1", "--format=%(trailers)")
    assert project.git("status", "--porcelain") == ""
    assert "already holds" in refusal(project)


@pytest.mark.slow
def test_each_obstacle_is_named_and_nothing_changes(make):
    project = make({"a.txt": "base"})
    project.run(WRONG, RIGHT)
    assert "test_never_negative" in refusal(project, "c1")
    assert "c1 to c2" in refusal(project, "c9")
    assert "no run r-000000" in refusal(project, "r-000000")

    project.write({".git/index.lock": ""})
    assert "index.lock" in refusal(project)
    assert (project.root / ".git/index.lock").exists()
    project.write({".git/index.lock": None, ".git/MERGE_HEAD": project.head})
    assert "merge is in progress" in refusal(project)

    project.write({".git/MERGE_HEAD": None, "prices.py": STUB.replace("raise NotImplementedError", "return 'mine'")})
    assert "has been edited" in refusal(project)
    project.git("add", "prices.py")
    project.write({"prices.py": STUB})
    assert "staged version" in refusal(project)
    project.git("reset", "--quiet")

    project.git("config", "commit.gpgsign", "true")
    project.git("config", "gpg.program", "false")
    assert "Signing" in refusal(project)


@pytest.mark.slow
def test_a_stricter_test_since_the_run_is_heeded_and_remembered(make):
    project = make({"tests/test_prices.py": WEAK_TESTS})
    project.run(WRONG, RIGHT)
    project.commit({"tests/test_more.py": TESTS})
    assert "test_never_negative" in refusal(project, "c1")
    assert project.audition("accept", "c2").code == 0
    generation = project.audition("record")["records"][0]["predicate"]["generation"]
    assert generation["failed_confirmations"] == [["c1", "tests/test_more.py::test_never_negative"]]


def test_a_new_function_with_its_import_and_tests_that_are_not_committed(make):
    project = make({"prices.py": "RATE = 0\n", "tests/test_prices.py": None})
    project.write({"prices.py": "import math\n\nRATE = 1\n\n\n" + STUB, "tests/test_prices.py": TESTS})
    body = "return math.fabs(max(0, price - price * percent / 100))"
    assert project.accept(reply(body, above="import math\n")).code == 0
    function = SOLVED.replace(RIGHT_BODY, body)
    assert project.git("show", "HEAD:prices.py") == f"import math\n\nRATE = 0\n\n\n{function}"
    assert project.read("prices.py") == f"import math\n\nRATE = 1\n\n\n{function}"
    assert project.git("status", "--porcelain").splitlines() == [" M prices.py", "?? tests/"]
    assert "with 1 uncommitted test file" in project.git("log", "-1")


@pytest.mark.slow
def test_a_new_file_in_a_repository_with_no_commit(make):
    project = make()
    shutil.rmtree(project.root / ".git")
    project.git("init", "--quiet")
    accepted = project.accept(RIGHT, flags=["--with", "tests/test_prices.py", "-m", "Begin\n\nSigned-off-by: Test"])
    assert "whole file" in accepted.text
    assert committed(project) == ["prices.py", "tests/test_prices.py"]
    assert project.git("log", "--format=%(trailers:keyonly)").split() == [
        "Signed-off-by",
        "Audition-Function",
        "Audition-Checks",
        "Audition-Record",
    ]


@pytest.mark.slow
def test_uncommitted_code_that_the_candidate_needs_is_named(make):
    project = make()
    project.write({"floors.py": "def floor(x):\n    return max(0, x)\n", "unrelated.py": ""})
    project.run(reply("from floors import floor", "return floor(price - price * percent / 100)"))
    assert refusal(project).endswith("include them: --with floors.py")
    assert project.audition("accept", "--with", "floors.py").code == 0
    assert (committed(project), project.git("status", "--porcelain")) == (
        ["floors.py", "prices.py"],
        "?? unrelated.py\n",
    )


@pytest.mark.slow
def test_a_linked_worktree_with_a_detached_head(make):
    project = make()
    linked = Checkout(project.home / "linked", project.home)
    project.git("worktree", "add", "--quiet", "--detach", str(linked.root))
    linked.env["AUDITION_PYTHON"], main = str(project.root / ".venv"), project.head
    assert linked.accept(RIGHT)["commit"] == linked.head
    assert (project.head, project.read("prices.py"), linked.git("status", "--porcelain")) == (main, STUB, "")


@pytest.mark.slow
def test_apply_only_keeps_the_replaced_text_for_good(make):
    project = make()
    mine = SOLVED.replace(RIGHT_BODY, "return 'never committed'")
    project.write({"prices.py": mine})
    head, accepted = project.head, project.accept(RIGHT, flags=["--no-commit"])
    assert (accepted["commit"], project.head, project.read("prices.py")) == (None, head, SOLVED)
    run = project.audition("show")["run"]
    shutil.rmtree(project.home / ".cache")
    assert Path(accepted["replaced"]).read_text() == project.audition("show", run, "c0", as_json=False).stdout == mine


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: ("# coding: latin-1\n" + text.rstrip()).encode("latin-1"),
    ],
    ids=["crlf with a mark", "latin-1 with no last newline"],
)
def test_every_other_byte_and_the_mode_survive(make, saved):
    project = make({"prices.py": saved(f"É = 1  \n\x0c\n{STUB}")})
    (project.root / "prices.py").chmod(0o755)
    project.commit()
    project.git("config", "core.autocrlf", "input")
    assert project.accept(RIGHT).code == 0
    assert (project.root / "prices.py").read_bytes() == saved(f"É = 1  \n\x0c\n{SOLVED}")
    assert project.git("show", "--numstat", "--summary", "--format=").split() == ["1", "1", "prices.py"]
    assert (project.git("status", "--porcelain"), project.audition("status", "--check").code) == ("", 0)


def test_hooks_see_the_users_branch_and_config_and_only_the_change(make):
    project = make({"a.txt": "a"})
    project.write({"a.txt": "staged"})
    project.git("add", "a.txt")
    project.git("config", "house.rule", 'no "commits" on')
    project.git("config", "core.hooksPath", ".venv/hooks")
    project.hook(
        "pre-commit",
        'echo "$(git config house.rule) $(git branch --show-current): $(git diff --cached --name-only)"; exit 1',
    )
    (project.root / ".git/hooks").rename(project.root / ".venv/hooks")
    project.run(RIGHT)
    assert 'no "commits" on main: prices.py\n' in refusal(project)


@pytest.mark.slow
def test_a_formatters_text_is_what_gets_tested_and_committed(make):
    project = make()
    project.run(RIGHT)
    project.hook("pre-commit", "sed -i 's/max(0/min(0/' prices.py")
    assert "as the hook or formatter left it" in refusal(project)
    project.hook("pre-commit", "grep -q '/ 100 )' prices.py || { sed -i 's|/ 100)|/ 100 )|' prices.py; exit 1; }")
    project.hook("commit-msg", 'echo "Change-Id: 7" >> "$1"')
    assert project.audition("accept").code == 0
    assert project.git("show", "HEAD:prices.py") == project.read("prices.py") == SOLVED.replace("100)", "100 )")
    assert "Change-Id: 7" in project.git("log", "-1", "--format=%(trailers)")
    assert project.audition("verify").code == 0


@pytest.mark.slow
def test_work_that_appears_during_the_confirmation_is_not_lost(make):
    project = make()
    project.run(RIGHT)
    project.hook(
        "commit-msg", f"cd '{project.root}'; unset GIT_INDEX_FILE; git commit -q --no-verify --allow-empty -m Mine"
    )
    assert "HEAD moved" in project.audition("accept").refusal
    assert (project.git("log", "-1", "--format=%s"), project.read("prices.py")) == ("Mine\n", STUB)
    project.hook("commit-msg", f"echo 'TYPED = 1' >> '{project.root}/prices.py'")
    assert project.audition("accept").code == 0
    assert (project.git("show", "HEAD:prices.py"), project.read("prices.py")) == (SOLVED, SOLVED + "TYPED = 1\n")


def test_if_the_branch_cannot_move_the_file_is_put_back(make):
    project = make()
    project.run(ALSO_RIGHT)
    project.write({".git/refs/heads/main.lock": ""})
    assert "main.lock" in refusal(project)
    assert not (project.root / ".git/index.lock").exists()


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="needs ssh-keygen")
@pytest.mark.slow
def test_a_method_is_signed_when_the_user_signs(make):
    tests = "from cart import Cart\n\ndef test_total():\n    assert Cart().total() == 2\n"
    project = make({"cart.py": "class Cart:\n    size = 1\n", "tests/test_cart.py": tests})
    project.write({"cart.py": "class Cart:\n    size = 2\n\n    def total(self): ...\n"})
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", project.home / "key"], check=True)
    for name, value in {"commit.gpgsign": "true", "gpg.format": "ssh", "user.signingKey": project.home / "key"}.items():
        project.git("config", name, str(value))
    assert project.accept(fenced("return 2"), target="cart.py:4").code == 0
    assert "BEGIN SSH SIGNATURE" in project.git("cat-file", "commit", "HEAD")
    assert (
        project.git("show", "HEAD:cart.py") == "class Cart:\n    size = 1\n\n    def total(self):\n        return 2\n"
    )


@pytest.mark.slow
def test_a_test_does_not_drop_out_for_want_of_an_uncommitted_file(make):
    project = make({"tests/test_more.py": "import fixtures\n" + TESTS})
    project.write({"fixtures.py": ""})
    project.run(RIGHT)
    assert "--with fixtures.py" in refusal(project)


@pytest.mark.slow
def test_an_uncommitted_edit_cannot_hide_a_committed_test(make):
    project = make({"tests/test_prices.py": WEAK_TESTS, "tests/test_strict.py": TESTS})
    project.write({"tests/test_strict.py": ""})
    assert project.run(WRONG).verdicts == ["passed"]
    assert "only with uncommitted changes in tests/test_strict.py" in refusal(project)
