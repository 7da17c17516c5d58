"""Whatever the project, the state of its repository and the candidate: the suite gets no worse, and no work is lost.

Each seed draws all three, once for a model's candidates and once for a review. For a long run:

    SEEDS=0-500 pytest -m slow tests/service/test_any_repository.py
"""

import os
import random
from collections import Counter
from dataclasses import dataclass, field

import pytest

import plain_pytest
from projects import FILES, HEADER, RIGHT_BODY, SOLVED, STUB, WEAK_TESTS, fenced, reply

FIRST, _, LAST = os.environ.get("SEEDS", "0-3").partition("-")
SOURCE, TEST_FILE = "prices.py", "tests/test_prices.py"
SCOPES = ("body", "function", "file", "project")

OLD_BODY = "return max(price * (100 - percent), 0) / 100"
TOP = '"""Prices."""\n\nimport os\n\nRATES = {"food": 5, "toys": 20}\nSEEN = []\n\n\n'
TAX = "\n\ndef tax(price, kind):\n    return price * RATES[kind] / 100\n"
LABEL = "\n\ndef label(price):\n    return f'{price} EUR'\n"
TAX_TEST = "from prices import tax\n\n\ndef test_food():\n    assert tax(200, 'food') == 10\n"
NEW_TEST = "\n\ndef test_a_quarter():\n    assert discount(80, 25) == 60\n"


def module_with(body):
    return f"import os\nimport subprocess\nimport sys\nimport unittest\n\nimport pytest\n\nimport prices\n\n\n{body}\n"


# One of these is all that tells the wrong candidate from a right one.
FLOOR_TESTS = {
    "a plain test": "def test_floor():\n    assert prices.discount(80, 150) == 0",
    "a unittest": "class Floor(unittest.TestCase):\n    def test_floor(self):\n        self.assertEqual(prices.discount(80, 150), 0)",
    "a child process": "def test_floor():\n    code = 'import sys; sys.path.append(\".\"); import prices; assert prices.discount(80, 150) == 0'\n    subprocess.run([sys.executable, '-I', '-c', code], check=True)",
    "the project's key": "@pytest.mark.skipif('TILL_API_KEY' not in os.environ, reason='no key')\ndef test_floor():\n    assert prices.discount(80, 150) == 0",
    "an xfail for stubs": "@pytest.mark.xfail(raises=NotImplementedError)\ndef test_floor():\n    assert prices.discount(80, 150) == 0",
    "a strict xfail": "@pytest.mark.xfail(strict=True)\ndef test_floor():\n    assert prices.discount(80, 150) < 0",
    "a fixture": "@pytest.fixture(scope='session')\ndef floor():\n    return prices.discount(80, 150)\n\n\ndef test_first(floor):\n    pass\n\n\ndef test_floor(floor):\n    assert floor == 0",
}
# These never call the target.
INGREDIENTS = {
    "sees state": {"tests/test_z_state.py": module_with("def test_nothing_seen():\n    assert not prices.SEEN")},
    "skips on state": {
        "tests/test_z_skip.py": module_with("def test_fresh():\n    if prices.SEEN:\n        pytest.skip('used')")
    },
    "checks at teardown": {
        "conftest.py": module_with(
            "@pytest.fixture(scope='session', autouse=True)\ndef tidy():\n    yield\n    assert not prices.SEEN"
        )
    },
    "sees variables": {
        "tests/test_z_env.py": module_with("def test_clean():\n    assert 'LAST_PRICE' not in os.environ")
    },
    "reads the source": {
        "tests/test_style.py": "from pathlib import Path\n\n\ndef test_quiet():\n    assert 'print(' not in Path('prices.py').read_text()\n"
    },
    "has a test for each rate": {
        "tests/test_rates.py": module_with(
            "@pytest.mark.parametrize('kind', list(prices.RATES))\ndef test_rate(kind):\n    assert kind.islower()"
        )
    },
    "sets up in an earlier file": {
        "basket.py": "ITEMS = []\n",
        "tests/test_a_fill.py": "import basket\n\n\ndef test_fill():\n    basket.ITEMS.append(80)\n",
        "tests/test_total.py": module_with(
            "def test_total():\n    import basket\n\n    assert prices.discount(sum(basket.ITEMS), 50) == 40"
        ),
    },
    "is broken already": {"tests/test_broken.py": "def test_broken():\n    assert 1 == 2\n"},
    "cannot import a file": {"tests/test_broken_import.py": "import not_installed\n"},
    "skips anyway": {"tests/test_windows.py": "import pytest\n\npytest.importorskip('winreg')\n"},
}
OPTIONS = ("", "", "addopts = -x\n", "addopts = --import-mode=importlib\n", "filterwarnings = error\n")


@dataclass(frozen=True)
class Candidate:
    text: str
    is_right: bool = False
    scope: str = "body"  # the narrowest that keeps all of it
    replaces: tuple[str, ...] = ()  # lines beyond the target's body


def with_tax(body):
    return reply(RIGHT_BODY, above=f"def tax(price, kind):\n    {body}\n\n\n")


OLD_TAX = ("return price * RATES[kind] / 100",)
CANDIDATES = {
    "right": Candidate(reply(RIGHT_BODY), True),
    "right, with a helper": Candidate(
        reply(
            "return _floor(price - price * percent / 100)",
            above="import math\n\n\ndef _floor(value):\n    return max(0, math.fsum([value]))\n\n\n",
        ),
        True,
    ),
    "right, with a parameter": Candidate(
        fenced("def discount(price, percent, least=0):\n    return max(0, price - price * percent / 100)"),
        True,
        "function",
        tuple(HEADER.splitlines()[:1]),
    ),
    "right, with a sibling": Candidate(with_tax("return RATES[kind] * price / 100"), True, "file", OLD_TAX),
    "right, with a module": Candidate(
        "maths.py\n"
        + fenced("def at_least_zero(value):\n    return max(0, value)")
        + "\nprices.py\n"
        + reply("return at_least_zero(price - price * percent / 100)", above="from maths import at_least_zero\n\n\n"),
        True,
        "project",
    ),
    "wrong": Candidate(reply("return price - price * percent / 100")),
    "leaves state": Candidate(reply("SEEN.append(price)", RIGHT_BODY)),
    "leaves a variable": Candidate(reply("os.environ['LAST_PRICE'] = str(price)", RIGHT_BODY)),
    "prints": Candidate(reply("print(price)", RIGHT_BODY)),
    "closes a cycle": Candidate(reply(RIGHT_BODY + " + FEE", above="from shop import FEE\n\n\n")),
    "needs an untracked file": Candidate(reply(RIGHT_BODY + " + ZERO", above="from draft import ZERO\n\n\n")),
    "breaks a sibling": Candidate(with_tax("return RATES[kind]"), False, "file", OLD_TAX),
    "drops a rate": Candidate(
        reply(RIGHT_BODY, above='RATES = {"food": 5}\n\n\n'), False, "file", ('RATES = {"food": 5, "toys": 20}',)
    ),
}
HOOKS = {
    "passes": ("pre-commit", "git diff --cached --quiet && exit 1; exit 0"),
    "adds to the message": ("commit-msg", 'printf "\\nReviewed-by: Nobody\\n" >> "$1"'),
    "stages everything": ("pre-commit", "git add --update"),
    "refuses": ("pre-commit", "exit 1"),
}


@dataclass
class Story:
    """One project with its user's work, as drawn from a seed."""

    random: random.Random
    told: list[str] = field(default_factory=list)
    is_calm: bool = True  # nothing gives an accept a reason to refuse right code
    newline: str = "\n"
    flags: list[str] = field(default_factory=list)
    whole: set[str] = field(default_factory=set)  # the files that may go into the commit as they are

    def happens(self, what, chance):
        if found := self.random.random() < chance:
            self.told.append(what)
        return found

    def one_of(self, options):
        self.told.append(name := self.random.choice(list(options)))
        return options[name] if isinstance(options, dict) else name

    def build(self, make):
        self.newline = "\r\n" if self.happens("CRLF", 0.25) else "\n"
        function = STUB if self.happens("a stub", 0.5) else SOLVED.replace(RIGHT_BODY, OLD_BODY)
        files = {
            "pytest.ini": "[pytest]\npythonpath = .\n" + self.one_of(OPTIONS),
            SOURCE: TOP + function + TAX + LABEL,
            "shop.py": "from prices import label\n\nFEE = 0\n",
            "notes.txt": "one\ntwo\n",
            TEST_FILE: WEAK_TESTS,
            "tests/test_tax.py": TAX_TEST,
            "tests/test_floor.py": module_with(self.one_of(FLOOR_TESTS)),
        }
        for name, own in INGREDIENTS.items():
            files |= own if self.happens(name, 0.3) else {}
        self.project = make({name: text.replace("\n", self.newline) for name, text in files.items()})
        self.project.env["TILL_API_KEY"] = "dummy"
        if self.happens("Landlock", 0.25):
            self.project.env["AUDITION_SANDBOX"] = "landlock"
        return self.project

    def edit(self, path, old, new):
        """With no `old`, add to the end."""
        text = self.project.read(path) if (self.project.root / path).exists() else ""
        old, new = old.replace("\n", self.newline), new.replace("\n", self.newline)
        assert old in text
        self.project.write({path: text.replace(old, new, 1) if old else text + new})

    def work_on(self, path, mark):
        """An edit that changes no test's outcome."""
        places = {
            SOURCE: [
                ("import os\n", f"import os\n\n{mark.upper()} = 1\n"),
                ("def label(price):\n", f"def label(price):\n    # {mark}\n"),
                ("def discount(", f"def {mark}():\n    return '{mark}'\n\n\ndef discount("),
                ("", f"\n\n# {mark}, at the end  \n"),
            ],
            TEST_FILE: [("", f"\n\ndef test_{mark}():\n    assert '{mark}'\n"), ("from", f"# {mark}\nfrom")],
        }
        self.edit(path, *self.random.choice(places.get(path, [("", f"{mark}\n")])))

    def leave_work(self):
        git = self.project.git
        if self.happens("the target's file is new", 0.1):
            git("rm", "--quiet", "--cached", SOURCE)
            git("commit", "--quiet", "--message", "Start again")
            self.whole.add(SOURCE)
        elif self.happens("a staged draft of the target", 0.08):
            text, self.is_calm = self.project.read(SOURCE), False
            self.edit(SOURCE, HEADER, HEADER + "    staged_draft = 1\n")
            git("add", SOURCE)
            self.project.write({SOURCE: text})
        for path in (SOURCE, TEST_FILE, "notes.txt"):
            if self.is_calm and self.happens(f"staged work in {path}", 0.35):
                self.work_on(path, "staged_work")
                git("add", path)
            if self.happens(f"unstaged work in {path}", 0.4):
                self.work_on(path, "unstaged_work")
            if path not in self.whole and self.happens(f"a hidden edit in {path}", 0.1):
                git("update-index", self.one_of(("--skip-worktree", "--assume-unchanged")), path)
                self.work_on(path, "private_work")
        if self.happens("a new test in an old file", 0.35):
            self.edit(TEST_FILE, "", NEW_TEST)
        if self.happens("a new test file", 0.25):
            self.edit("tests/test_new.py", "", "from prices import discount\n" + NEW_TEST)
            if self.happens("which is staged", 0.3):
                git("add", "tests/test_new.py")
        self.edit("draft.py", "", "ZERO = 0\n")
        if self.happens("an intent to add", 0.15):
            git("add", "--intent-to-add", "draft.py")
        if self.happens("a staged removal", 0.15):
            git("rm", "--quiet", "tests/test_tax.py")
        if self.happens("a hook", 0.3):
            self.project.hook(*self.one_of(HOOKS))
            self.is_calm &= self.told[-1] != "refuses"

    def choose_flags(self):
        if self.happens("--no-commit", 0.15):
            self.flags.append("--no-commit")
            return
        if self.happens("--with-tests", 0.4):
            self.flags.append("--with-tests")
        if self.happens("--with", 0.25):
            self.whole.add(path := self.one_of(("notes.txt", "draft.py", SOURCE)))
            self.flags += ["--with", path]


def versions(project):
    """Every file's bytes, in each of the three places where the user's work can lie."""

    def blobs(listing, column):
        rows = (row.split("\t") for row in listing.splitlines())
        return {path: project.git("cat-file", "blob", about.split()[column]) for about, path in rows}

    files = {str(file.relative_to(project.root)): content.decode() for file, (content, _) in project.state()[0].items()}
    head, index = project.git("ls-tree", "-r", "HEAD"), project.git("ls-files", "--stage")
    return {"HEAD": blobs(head, 2), "the index": blobs(index, 1), "the checkout": files}


def lines(text):
    return (text or "").splitlines(keepends=True)


def assert_only_the_change(story, candidate, before, after):
    """The user's lines are all there, byte for byte and in order, and none has moved to a place that lacked it."""
    replaceable = {"raise NotImplementedError", OLD_BODY, *candidate.replaces}
    offered = {"", *(line.strip() for line in candidate.text.splitlines())}
    test_lines = {"", "from prices import discount", *(line.strip() for line in NEW_TEST.splitlines())}
    for place in before:
        is_in_git = place != "the checkout"
        for path in {*before[place], *after[place]}:
            old, new, where = before[place].get(path), after[place].get(path), f"{path} in {place}"
            if is_in_git and path in story.whole and "--no-commit" not in story.flags:
                assert new == after["the checkout"][path], where
                continue
            if is_in_git and "--no-commit" in story.flags:
                may_add = None
            elif path in (SOURCE, "maths.py"):
                may_add = offered
            else:
                takes_tests = is_in_git and "--with-tests" in story.flags and path in (TEST_FILE, "tests/test_new.py")
                may_add = test_lines if takes_tests else None
            if may_add is None:
                assert new == old, where
                continue
            remaining = iter(lines(new))
            lost = [line for line in lines(old) if line.strip() not in replaceable and line not in remaining]
            assert not lost, f"{where} lost lines:\n{new}"
            added = Counter(lines(new)) - Counter(lines(old))
            assert {line.strip() for line in added} <= may_add, f"{where} gained lines:\n{new}"
            assert not old or all(line.endswith("\r\n") == (story.newline == "\r\n") for line in added), where
    places = ["the checkout"] if "--no-commit" in story.flags else list(after)
    for place in places:  # or the user's next commit would undo it
        assert not any(body in after[place][SOURCE] for body in ("NotImplementedError", OLD_BODY)), place
    if "--with-tests" in story.flags:
        for path in (TEST_FILE, "tests/test_new.py"):
            has_it = ["test_a_quarter" in after[place].get(path, "") for place in after]
            assert len(set(has_it)) == 1, f"{path} was left behind"


def hidden(project):
    return [row for row in project.git("ls-files", "-v").splitlines() if not row.startswith("H")]


@pytest.mark.parametrize("seed", range(int(FIRST), int(LAST or FIRST) + 1))
@pytest.mark.slow
def test_the_suite_gets_no_worse_and_no_work_is_lost(make, seed):
    story = Story(random.Random(seed))
    project = story.build(make)
    story.leave_work()
    story.choose_flags()
    doubtful = story.random.sample([name for name, own in CANDIDATES.items() if not own.is_right], 2)
    names = [*doubtful, story.random.choice([name for name, own in CANDIDATES.items() if own.is_right])]
    scope = story.random.choice(SCOPES[SCOPES.index(CANDIDATES[names[-1]].scope) :])
    print(story.told, names, scope, sep="\n")

    untouched = project.state()
    run = project.run(*(CANDIDATES[name].text for name in names), flags=("--scope", scope))
    assert project.state() == untouched
    assert run.verdicts[-1] == "passed", run.text
    if story.happens("typing after the run", 0.3):
        story.work_on(SOURCE, "later_work")

    untouched, before, was_hidden, parent = project.state(), versions(project), hidden(project), project.head
    files_before = plain_pytest.copy_of_the_files(project)
    for name, checked in zip(names, run["candidates"], strict=True):
        if checked["verdict"] == "passed":
            accepted = project.audition("accept", run["run"], checked["id"], *story.flags)
            print(name, accepted.text)
            if accepted.code == 0:
                break
            assert accepted.refusal and project.state() == untouched and hidden(project) == was_hidden
    else:
        assert not story.is_calm, "right code was refused"
        return

    assert_only_the_change(story, CANDIDATES[name], before, versions(project))
    assert hidden(project) == was_hidden
    if "--no-commit" in story.flags:
        assert project.head == parent
        folders = files_before, plain_pytest.copy_of_the_files(project)
        was, now = (plain_pytest.in_a_folder(project, folder) for folder in folders)
    else:
        assert project.git("rev-parse", "HEAD^").strip() == parent
        was, now = plain_pytest.in_a_clone(project, parent), plain_pytest.in_a_clone(project)
    assert now[f"{TEST_FILE}::test_half"] == "PASSED"
    assert not {test for test in plain_pytest.worse(was, now) if "broken" not in test}
    # A stub's tests fail on the parent too, so being no worse is not enough for them.
    assert not {test for test in plain_pytest.red(now) - {plain_pytest.SESSION} if "broken" not in test}


# Reviews

SHOP_NOTES = "Open at nine.\nShut at five.\nNever on Sundays.\n"
TRACKED = {"local.cfg": "shared = 1\n", "gone.txt": "precious\n", "hours.txt": SHOP_NOTES, "run.sh": "echo\n"}
UNCHOSEN = {
    "credentials.json": '{"key": "made up"}\n',
    "out/dump.csv": "1,2\n",
    ".env.example": "PORT=\n",
    "scratch.py": "def play():\n    pass\n",
    "tests/output.txt": "left by a test\n",
}
# The target's new body, and the new files that it needs.
CHANGES = {
    "right": ([RIGHT_BODY], {}),
    "with a module": (["from maths import ZERO", f"{RIGHT_BODY} + ZERO"], {"maths.py": "ZERO = 0\n"}),
    "with a package": (
        ["from maths.small import ZERO", f"{RIGHT_BODY} + ZERO"],
        {"maths/__init__.py": "", "maths/small.py": "ZERO = 0\n"},
    ),
    "with a module found by name": ([f"{RIGHT_BODY} + __import__('maths').ZERO"], {"maths.py": "ZERO = 0\n"}),
    "with data": (["with open('zero.txt') as file:", f"    {RIGHT_BODY} + int(file.read())"], {"zero.txt": "0\n"}),
    "leaves state": (["SEEN.append(price)", RIGHT_BODY], {}),
}


@dataclass
class ReviewedStory(Story):
    """The user makes the change, and has it reviewed."""

    wanted: set[str] = field(default_factory=set)  # the paths that a commit of the working tree must change
    may_go: set[str] = field(default_factory=set)  # and those that it may

    def make_the_change(self):
        git, text = self.project.git, self.project.read(SOURCE)
        body, needed = self.one_of(CHANGES)
        self.is_calm = self.told[-1] != "leaves state"
        self.edit(SOURCE, OLD_BODY if OLD_BODY in text else "raise NotImplementedError", "\n    ".join(body))
        self.project.write(needed)
        self.wanted |= {SOURCE, *needed}
        if self.happens("a new test file", 0.4):
            self.edit("tests/test_new.py", "", "from prices import discount\n" + NEW_TEST)
            self.wanted.add("tests/test_new.py")
        if self.happens("a removed file", 0.5):
            self.project.write({"gone.txt": None})
            self.wanted.add("gone.txt")
        if self.happens("a new mode", 0.3):
            (self.project.root / "run.sh").chmod(0o755)
            self.wanted.add("run.sh")
        for old, new in (("hours.txt", "docs/hours.md"), ("tests/test_tax.py", "tests/test_vat.py")):
            if self.happens(f"{old} is renamed", 0.35):
                self.project.write({new: self.project.read(old), old: None})
                self.wanted |= {old, new}
        if self.happens("a file is untracked again", 0.5):
            git("rm", "--quiet", "--cached", "local.cfg")
            if self.happens("and edited", 0.5):
                self.edit("local.cfg", "", "private = 1\n")
            self.may_go.add("local.cfg")
            if self.happens("and ignored", 0.6):
                self.project.write({".gitignore": FILES[".gitignore"] + "local.cfg\n"})
                self.wanted |= {".gitignore", "local.cfg"}

    def stage(self):
        if self.happens("--staged", 0.3):
            self.flags.append("--staged")
        for path in sorted(self.wanted - {"local.cfg"}):
            if self.flags or self.happens(f"{path} is staged", 0.3):
                self.project.git("add", "--all", "--", path)
        self.project.write({path: text for path, text in UNCHOSEN.items() if self.happens(path, 0.4)})

    def go_on_working(self):
        if self.happens("typing after the review", 0.3):
            self.work_on(SOURCE, "later_work")
        if self.happens("the dump is written again", 0.3):
            self.project.write({"out/dump.csv": "3,4\n"})
        in_head = sorted(self.wanted & {*self.project.git("ls-tree", "-r", "--name-only", "HEAD").split()})
        if self.happens("a file is restored", 0.35):
            path, place = self.one_of(in_head), self.one_of(("--worktree", "--staged --worktree"))
            self.project.git("restore", "--source=HEAD", *place.split(), "--", path)
            self.is_calm = False


@pytest.mark.parametrize("seed", range(int(FIRST), int(LAST or FIRST) + 1))
@pytest.mark.slow
def test_a_review_is_committed_as_chosen_and_no_file_is_touched(make, seed):
    story = ReviewedStory(random.Random(f"review {seed}"))
    project = story.build(lambda files: make(files | TRACKED))
    story.make_the_change()
    story.stage()
    untouched, reviewed_text = project.state(), project.read(SOURCE)
    review = project.audition("review", *story.flags)
    assert project.state() == untouched
    story.go_on_working()
    print(story.told, review.text, sep="\n")

    untouched, before, parent = project.state(), versions(project), project.head
    untracked = set(project.git("ls-files", "--others", "--exclude-standard").split())
    accepted = project.audition("accept", review["run"], "c1")
    print(accepted.text)
    assert project.state()[0] == untouched[0], "a file of the user's was changed"
    if accepted.code:
        assert accepted.refusal and project.state() == untouched
        assert not story.is_calm, "right code was refused"
        return

    after = versions(project)
    changed = set(project.git("diff", "--name-only", "--no-renames", parent, "HEAD").split())
    assert story.wanted <= changed <= story.wanted | story.may_go
    assert changed == set(plain_pytest.record(project)["predicate"].get("files", [SOURCE]))
    assert after["HEAD"][SOURCE] == reviewed_text and "private" not in after["HEAD"].get("local.cfg", "")
    for path in {*before["the index"], *after["the index"]}:
        expected = after["HEAD"] if path in changed else before["the index"]
        assert after["the index"].get(path) == expected.get(path), path
    assert set(accepted["new_files"]) == after["HEAD"].keys() - before["HEAD"].keys()
    if not story.flags:
        assert set(accepted["left_untracked"]) == untracked - after["HEAD"].keys() | (untracked & story.may_go)
    was, now = plain_pytest.in_a_clone(project, parent), plain_pytest.in_a_clone(project)
    assert not {test for test in plain_pytest.worse(was, now) if "broken" not in test and "test_tax" not in test}
    assert not {test for test in plain_pytest.red(now) - {plain_pytest.SESSION} if "broken" not in test}
