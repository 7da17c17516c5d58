"""What an accept of a review commits, what it leaves, and what becomes of the user's files."""

import os

import pytest

from plain_pytest import in_a_clone, record, red
from projects import FILES, HEADER, RIGHT_BODY, SOLVED, TESTS

pytestmark = pytest.mark.slow

TIDIED = f"{HEADER}    return max(price - price * percent / 100, 0)\n"
LISTS_EVERYTHING = (
    "from pathlib import Path\n\nfrom prices import discount\n\n\ndef test_no_tabs():\n    assert discount(1, 0)\n"
    "    assert not any('\\t' in file.read_text() for file in Path().glob('*.*') if file.is_file())\n"
)


@pytest.fixture
def shop(make):
    return lambda files=None: make({"prices.py": SOLVED, **(files or {})})


def reviewed(project, files, *flags):
    project.write(files)
    answer = project.audition("review", *flags)
    assert answer.verdicts == ["passed"], answer.text
    return answer


def committed(project):
    return project.git("show", "--name-only", "--no-renames", "--format=").split()


def reading(name):
    return f"{HEADER}    with open({name!r}) as file:\n        {RIGHT_BODY} + 0 * len(file.read())\n"


class TestUntrackedFiles:
    def test_those_that_the_change_needs_go_in_and_all_are_named(self, shop):
        project = shop({"old_name.txt": "one\ntwo\nthree\n", "tests/test_tabs.py": LISTS_EVERYTHING})
        needed = {
            "maths/__init__.py": "",
            "maths/floor.py": "from . import zero\n",
            "maths/zero.py": "",
            "maths/admin.py": "",
            "lazy.py": "",
            "rate.txt": "0\n",
            "new_name.txt": "one\ntwo\nthree\nfour\n",
            "shop/migrations/0002_price.py": "",
            "tests/conftest.py": "",
            "tests/test_new.py": "from prices import discount\n\n\ndef test_new():\n    discount(int(open('tests/one.txt').read()), 0)\n",
            "tests/one.txt": "1",
        }
        others = {
            ".env.example": "PORT=\n",
            "credentials.json": "{}",
            "dump.csv": "1,2\n",
            "huge.bin": bytes(11 * 2**20),
            "old/lazy.py": "",
            "scratch.py": "def play():\n    pass\n",
            "tests/output.txt": "",
        }
        source = f"import maths.floor\n\n\n{reading('rate.txt')}    import lazy\n"
        reviewed(project, {"prices.py": source, "old_name.txt": None, "staged.txt": "", **needed, **others})
        project.git("add", "staged.txt")
        project.write({"dump.csv": "written again\n"})
        accepted = project.audition("accept")
        assert accepted.code == 0, accepted.text

        assert set(committed(project)) == {"prices.py", "old_name.txt", "staged.txt", *needed}
        assert (set(accepted["new_files"]), accepted["left_untracked"]) == ({"staged.txt", *needed}, list(others))
        assert all(name in accepted.text.partition("left out")[2] for name in others)
        assert project.git("status", "--porcelain", "-uall").splitlines() == [f"?? {name}" for name in others]
        predicate = record(project)["predicate"]
        assert sorted(predicate["files"]) == committed(project)
        assert [function["name"] for function in predicate["functions"]] == ["discount"]
        assert not red(in_a_clone(project))

    def test_with_takes_more_and_a_change_of_untracked_files_alone_is_refused(self, shop):
        project = shop()
        reviewed(project, {"NEWS": "Tidier.\n", ".env.example": "PORT=\n"})
        assert "git add" in project.audition("accept").refusal
        reviewed(project, {"prices.py": TIDIED})
        assert project.audition("accept", "--with", "NEWS", "--with", ".env.example")["left_untracked"] == []
        assert committed(project) == [".env.example", "NEWS", "prices.py"]
        assert sorted(record(project)["predicate"]["files"]) == committed(project)

    @pytest.mark.parametrize(("name", "text"), [("credentials.json", "{}"), ("shop.ini", "password = hunter22\n")])
    def test_a_secret_goes_in_only_by_name_even_if_the_tests_need_it(self, shop, name, text):
        project = shop()
        reviewed(project, {"prices.py": reading(name), name: text})
        before = project.state()
        assert (
            f"{name}, which is untracked and seems to hold a secret" in project.audition("accept").refusal
            and project.state() == before
        )
        assert project.audition("accept", "--with", name).code == 0

    def test_private_settings_that_the_code_has_always_tried_stay_out(self, shop):
        tries = "try:\n    import local_settings\nexcept ImportError:\n    pass\n\n\n"
        project = shop({"prices.py": tries + SOLVED})
        reviewed(project, {"prices.py": tries + TIDIED, "local_settings.py": "class Debug:\n    pass\n"})
        assert project.audition("accept")["left_untracked"] == ["local_settings.py"]

    def test_a_module_that_a_framework_finds_goes_in(self, shop):
        finds = (
            "import pkgutil\n\nfor found in pkgutil.iter_modules(__path__):\n    __import__(f'plugins.{found.name}')\n"
        )
        project = shop({"plugins/__init__.py": finds, "prices.py": "import plugins\n" + SOLVED})
        reviewed(project, {"prices.py": "import plugins\n" + TIDIED, "plugins/vat.py": "class Vat:\n    pass\n"})
        assert project.audition("accept")["new_files"] == ["plugins/vat.py"]

    def test_those_of_another_worktree_go_in_but_for_secrets(self, shop, tmp_path):
        project, other = shop(), tmp_path / "other"
        project.git("worktree", "add", "--quiet", "--detach", other)
        for name, text in {
            "prices.py": reading("rate.txt"),
            "rate.txt": "0",
            "NEWS": "",
            "credentials.json": "{}",
        }.items():
            (other / name).write_text(text)
        reviewed(project, {}, other)
        assert project.audition("accept")["left_untracked"] == ["credentials.json"]
        assert committed(project) == ["NEWS", "prices.py", "rate.txt"] and not project.git("status", "--porcelain")


class TestTheUsersFiles:
    @pytest.mark.parametrize("flags", [(), ("--staged",)])
    @pytest.mark.parametrize("is_ignored", [True, False])
    def test_one_that_was_only_untracked_stays_on_disk(self, shop, flags, is_ignored):
        project = shop({"local.cfg": "shared\n"})
        project.git("rm", "--quiet", "--cached", "local.cfg")
        project.write({"prices.py": TIDIED, "local.cfg": "mine\n"})
        project.write({".gitignore": FILES[".gitignore"] + "local.cfg\n"} if is_ignored else {})
        project.git("add", "--update")
        reviewed(project, {}, *flags)
        accepted = project.audition("accept")
        assert accepted.code == 0, accepted.text
        assert project.read("local.cfg") == "mine\n" and not project.git("ls-files", "local.cfg")
        assert "mine" not in project.git("show")

    @pytest.mark.parametrize("flags", [(), ("--staged",)])
    @pytest.mark.parametrize("restored", ["gone.txt", "prices.py", "run.sh"])
    def test_what_was_restored_since_the_review_is_not_changed_again(self, shop, flags, restored):
        project = shop({"gone.txt": "precious\n", "run.sh": "echo\n"})
        project.write({"prices.py": TIDIED, "gone.txt": None})
        (project.root / "run.sh").chmod(0o755)
        project.git("add", "--update")
        reviewed(project, {}, *flags)
        project.git("checkout", "HEAD", "--", restored)
        before = project.state()
        assert restored in project.audition("accept").refusal and project.state() == before

    def test_a_staged_change_is_committed_whatever_the_files_hold(self, shop):
        project = shop()
        project.write({"prices.py": TIDIED, "NEWS": "Tidier.\n"})
        project.git("add", "--all")
        reviewed(project, {"prices.py": SOLVED, "NEWS": None}, "--staged")
        files = project.state()[0]
        assert project.audition("accept").code == 0
        assert project.git("show", "HEAD:prices.py", "HEAD:NEWS") == TIDIED + "Tidier.\n"
        assert project.state()[0] == files

    def test_a_formatter_reaches_the_reviewed_file(self, shop):
        project = shop()
        project.hook("pre-commit", "sed -i 's/100, 0)/100, 0.0)/' prices.py")
        reviewed(project, {"prices.py": TIDIED})
        accepted = project.audition("accept")
        assert accepted.code == 0, accepted.text
        assert "0.0" in project.read("prices.py") and not project.git("status", "--porcelain")

    @pytest.mark.parametrize("flags", [(), ("--no-commit",)])
    def test_a_branchs_modes_reach_the_disk(self, shop, flags):
        project = shop({"run.sh": "echo\n"})
        project.git("checkout", "--quiet", "-b", "work")
        (project.root / "run.sh").chmod(0o755)
        project.commit({"prices.py": TIDIED})
        project.git("checkout", "--quiet", "main")
        reviewed(project, {}, "work")
        assert project.audition("accept", *flags).code == 0 and os.access(project.root / "run.sh", os.X_OK)


def test_a_hook_that_refuses_shows_no_variables_value(shop):
    project = shop()
    project.env["SHOP_API_KEY"] = "made-up-value-4f9c2b7e1d"
    project.hook("pre-commit", "echo using $SHOP_API_KEY; exit 1")
    reviewed(project, {"prices.py": TIDIED})
    refusal = project.audition("accept").refusal
    assert "SHOP_API_KEY" in refusal and "4f9c2b7e1d" not in refusal


def test_a_review_that_is_not_clear_is_committed_with_a_plain_word(shop):
    project = shop({"tests/test_prices.py": TESTS.replace("assert discount(80, 150) == 0", "discount(80, 150)")})
    run = reviewed(project, {"prices.py": f"{HEADER}    return price - price * percent / 100\n"})
    assert "no candidate" in project.audition("accept", run["run"], "").refusal
    accepted = project.audition("accept", as_json=False)
    assert accepted.code == 0 and f"c1 (working tree) of review {run['run']}" in accepted.text
    assert "with 1 thing undecided" in accepted.stdout and "discount(80, 150)" in accepted.stdout


def test_an_untracked_test_with_a_key_is_left_and_an_imported_module_with_one_is_refused(shop):
    project, key = shop(), "KEY = 'ghp_" + "made1up2" * 4 + "'\n"
    made_up = "def test_login():\n    password = 'hunter22'\n    assert password\n"
    reviewed(project, {"prices.py": TIDIED, "tests/test_live.py": key + made_up, "tests/test_login.py": made_up})
    assert project.audition("accept")["left_untracked"] == ["tests/test_live.py"]
    assert committed(project) == ["prices.py", "tests/test_login.py"]

    reviewed(project, {"prices.py": SOLVED + "\n\ndef pay():\n    import keys\n", "keys.py": key})
    assert "keys.py, which is untracked and seems to hold a secret" in project.audition("accept").refusal


@pytest.mark.parametrize("flag", ["--skip-worktree", "--assume-unchanged"])
def test_an_edit_that_git_overlooks_is_seen_by_the_tests_and_is_no_part_of_the_change(shop, flag):
    project = shop({"conf.py": "PORT = 0\n", "tests/test_conf.py": "import conf\n\ndef test_port():\n    conf.PORT\n"})
    project.git("update-index", flag, "conf.py")
    mine = {"conf.py": "PORT = 1\nPASSWORD = 'made-up-77'\n"}
    needs_it = {"tests/test_conf.py": "import conf\n\ndef test_port():\n    assert conf.PORT\n"}
    assert "conf.py" not in str(reviewed(project, mine | needs_it)["hints"])
    project.git("checkout", "--", "tests")
    reviewed(project, {"prices.py": TIDIED})
    assert project.audition("accept").code == 0
    assert committed(project) == ["prices.py"] and project.read("conf.py") == mine["conf.py"]


@pytest.mark.parametrize("flags", [(), ("--staged",)])
def test_a_hook_may_reformat_a_reviewed_function(shop, flags):
    project = shop()
    project.hook("pre-commit", "sed -i 's/ *$//' prices.py && git add prices.py")
    project.write({"prices.py": TIDIED.replace(", 0)", ", 0)  ")})
    project.git("add", "prices.py")
    reviewed(project, {}, *flags)
    accepted = project.audition("accept")
    assert accepted.code == 0, accepted.text
    assert project.git("show", "HEAD:prices.py") == project.read("prices.py") == TIDIED
