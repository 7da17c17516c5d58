"""A change to several functions and files takes nothing of the user's, whether it is committed, applied or refused."""

from pathlib import Path

import pytest

from projects import HEADER, RIGHT, RIGHT_BODY, STUB, WEAK_TESTS, fenced, reply

slow = pytest.mark.slow

TAX = "\n\ndef tax(price):\n    return price / 5\n"
LIMITS = "def lowest():\n    return -1\n\n\ndef highest():\n    return 100\n"
THREE_FILES = (
    f"limits.py\n{fenced('def lowest():' + chr(10) + '    return 0')}\n"
    f"shares.py\n{fenced('def share(price, percent):' + chr(10) + '    return price * percent / 100')}\n"
    "prices.py\n"
    + reply(
        "return max(lowest(), price - share(price, percent))",
        above="from limits import lowest\nfrom shares import share\n\n\n",
    )
)


@slow
def test_work_since_the_run_in_any_file_of_a_wide_change(make):
    project = make({"limits.py": LIMITS})
    assert project.run(THREE_FILES, flags=("--scope", "project")).verdicts == ["passed"]

    def assert_refused(name):
        before = project.state()
        assert name in project.audition("accept").refusal and project.state() == before

    project.write({"shares.py": "MINE = 1\n"})
    project.git("add", "shares.py")
    project.write({"shares.py": None})
    assert_refused("shares.py")
    project.git("rm", "--cached", "--force", "shares.py")
    project.write({"limits.py": LIMITS.replace("-1", "-2")})
    assert_refused("lowest")

    project.write({"limits.py": LIMITS.replace("100", "200")})
    project.git("add", "limits.py")
    project.write({"limits.py": LIMITS.replace("100", "300")})
    assert project.audition("accept").code == 0
    now = project.git("show", "HEAD:limits.py"), project.git("show", ":limits.py"), project.read("limits.py")
    assert now == tuple(LIMITS.replace("-1", "0").replace("100", highest) for highest in ("100", "200", "300"))
    assert project.git("status", "--porcelain") == "MM limits.py\n"


@slow
def test_a_file_that_appears_where_the_candidate_makes_one(make):
    project = make({"limits.py": LIMITS})
    assert project.run(THREE_FILES, flags=("--scope", "project")).verdicts == ["passed"]
    project.write({"shares.py": "MINE = 1\n"})
    project.audition("accept")
    assert "MINE = 1\n" in project.read("shares.py") and "MINE" not in project.git("show", "HEAD")


@slow
@pytest.mark.parametrize("flags", [("--no-commit",), ("--with", "prices.py")], ids=" ".join)
def test_an_uncommitted_draft_of_a_sibling_that_the_candidate_rewrites_can_be_had_back(make, flags):
    project = make({"prices.py": STUB + TAX})
    project.write({"prices.py": STUB + TAX.replace("return price / 5", "return 'an hour of work'")})
    wide = reply(RIGHT_BODY, above="def tax(price):\n    return price * 0.2\n\n\n")
    assert project.run(wide, flags=("--scope", "file")).verdicts == ["passed"]
    accepted = project.audition("accept", *flags)
    assert "an hour of work" in (project.read("prices.py") if accepted.code else Path(accepted["replaced"]).read_text())


@slow
def test_comments_and_odd_bytes_around_a_changed_signature(make):
    source = (
        "# coding: latin-1\n# Caf\xe9\n\n\n"
        "def discount(  # noqa: D103\n    price,  # in cents\n    percent,\n):  # pragma: no cover\n"
        "    raise NotImplementedError\n\n\x0c\n# The end, with no newline"
    )
    project = make({"prices.py": source.encode("latin-1")})
    wider = fenced(f"def discount(price, percent=0):\n    {RIGHT_BODY}")
    assert project.run(wider, flags=("--scope", "function")).verdicts == ["passed"]
    assert project.audition("accept").code == 0
    now = (project.root / "prices.py").read_bytes().decode("latin-1")
    assert now.startswith("# coding: latin-1\n# Caf\xe9\n") and now.endswith("\n\n\x0c\n# The end, with no newline")
    assert "percent=0" in now and project.git("status", "--porcelain") == ""


@slow
def test_a_hook_that_rewrites_and_stages_other_files_touches_none_of_the_users(make):
    project = make({"notes.txt": "one\n"})
    project.write({"notes.txt": "staged\n"})
    project.git("add", "notes.txt")
    project.write({"notes.txt": "unstaged\n", "prices.py": STUB + TAX})
    project.git("stash", "store", project.git("stash", "create").strip())
    stashes = project.git("stash", "list")
    project.hook("pre-commit", "git stash --quiet --keep-index; echo hook > notes.txt; git add --all")
    project.accept(RIGHT)
    assert (project.git("show", ":notes.txt"), project.read("notes.txt")) == ("staged\n", "unstaged\n")
    assert project.read("prices.py").endswith(TAX) and project.git("stash", "list") == stashes


def test_with_tests_keeps_a_staged_version_of_a_test_that_it_commits(make):
    test = "\n\ndef test_floor():\n    assert discount(80, {}) == 0\n"
    project = make({"tests/test_prices.py": WEAK_TESTS})
    project.write({"tests/test_prices.py": WEAK_TESTS + test.format(4321)})
    project.git("add", "tests")
    project.write({"tests/test_prices.py": WEAK_TESTS + test.format(150)})
    project.accept(RIGHT, flags=("--with-tests",))
    assert "4321" in project.git("show", ":tests/test_prices.py")


@slow
def test_a_staged_mode_and_a_checkout_that_converts_line_endings(make):
    project = make({".gitattributes": "*.py text eol=crlf\n"})
    (project.root / "prices.py").chmod(0o755)
    project.git("add", "prices.py")
    project.write({"prices.py": (STUB + TAX).replace("\n", "\r\n")})
    accepted = project.accept(RIGHT)
    assert accepted.code == 0, accepted.text
    solved = f"{HEADER}    {RIGHT_BODY}\n"
    assert project.git("show", "HEAD:prices.py") == project.git("show", ":prices.py") == solved
    assert project.read("prices.py") == (solved + TAX).replace("\n", "\r\n")
    assert "mode change 100644 => 100755" in project.git("diff", "--cached", "--summary")
    assert not project.git("diff", "--summary")
