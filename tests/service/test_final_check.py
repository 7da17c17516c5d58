"""An accept puts the commit to the project's whole suite. Here the relevant tests pass, and something else may not."""

import pytest

from plain_pytest import in_a_clone, record, red, stopped
from projects import ALSO_RIGHT, FILES, RIGHT, RIGHT_BODY, SOLVED, STUB, TESTS, fenced, reply

slow = pytest.mark.slow

REMEMBERING = "SEEN = []\n\n\n" + SOLVED
LEAKS = reply("SEEN.append(price)", RIGHT_BODY)


def later(body, above=""):
    """A test that runs after the relevant ones, in another file, and never calls the target."""
    return f"import os\nimport time\n\nimport pytest\n\nimport prices\n\n\n{above}def test_later():\n    {body}\n"


@slow
def test_a_test_that_overrules_corrects_the_run_and_counts_from_then_on(make):
    project = make({"prices.py": REMEMBERING, "tests/test_z.py": later("assert not prices.SEEN")})
    run, before = project.run(LEAKS, ALSO_RIGHT), project.state()
    assert run.verdicts == ["passed", "passed"]
    assert "tests/test_z.py::test_later" in project.audition("accept", "c1").refusal
    assert project.state() == before

    corrected = project.audition("show", run["run"])
    assert (corrected.verdicts, corrected["recommended"]) == (["failed", "passed"], "c2")
    again = project.audition("retry")
    assert again.verdicts == ["failed", "passed"] and "tests/test_z.py::test_later" in again["tests"]


@slow
def test_broken_flaky_and_excluded_tests_are_named_and_block_nothing(make):
    # It fails once: the first time that it meets the candidate's text.
    flaky = "marker = os.environ['ONCE']\n    if 'reduced' in prices.discount.__code__.co_varnames and not os.path.exists(marker):\n        os.mkdir(marker)\n        assert False"
    project = make(
        {
            "prices.py": SOLVED,
            "tests/test_old.py": "def test_red():\n    assert False\n\n\ndef test_unwanted():\n    assert False\n",
            "tests/test_gone.py": "import not_installed\n",
            "tests/test_z.py": later(flaky),
        }
    )
    (project.home / "state").mkdir()
    project.env |= {"ONCE": str(project.home / "state/once"), "AUDITION_SANDBOX": "none"}
    assert project.run(ALSO_RIGHT, flags=("--exclude-test", "tests/test_old.py::test_unwanted")).verdicts == ["passed"]
    accepted = project.audition("accept", as_json=False)
    assert accepted.code == 0, accepted.text
    suite = record(project)["predicate"]["checks"]["suite"]
    assert set(suite["already_failing"]) == {"tests/test_old.py::test_red", "tests/test_gone.py"}
    assert (suite["flaky"], suite["excluded"]) == (
        ["tests/test_z.py::test_later"],
        ["tests/test_old.py::test_unwanted"],
    )
    assert all(name in accepted.text for name in ("test_red", "test_gone", "test_later", "test_unwanted"))


@slow
def test_tests_beyond_the_time_are_counted_and_a_slow_one_is_not_blamed(make):
    others = "import pytest\n\n\n@pytest.mark.parametrize('n', range(3))\ndef test_far(n):\n    pass\n"
    project = make({"tests/test_y.py": later("time.sleep(5)"), "tests/test_z.py": others})
    project.env["AUDITION_CONFIRM_SECONDS"] = "0.5"
    assert project.run(RIGHT).verdicts == ["passed"]
    accepted = project.audition("accept", as_json=False)
    assert accepted.code == 0, accepted.text
    suite = record(project)["predicate"]["checks"]["suite"]
    assert suite["not_run"] >= 1 and suite["ran"] + suite["not_run"] == 4 and not suite["already_failing"]
    assert f"{suite['not_run']} not run" in accepted.text and "confirm_seconds" in accepted.text
    assert f"{suite['not_run']} not run" in project.audition("record", as_json=False).text


@slow
def test_a_hang_that_the_candidate_causes_is_not_taken_for_a_slow_test(make):
    source = "import threading\n\nTILL = threading.Semaphore(3)\n\n\n" + SOLVED
    project = make({"prices.py": source, "tests/test_z.py": later("with prices.TILL:\n        pass")})
    project.env["AUDITION_CONFIRM_SECONDS"] = "1"
    assert "test_later" in stopped(project, reply("TILL.acquire(blocking=False)", RIGHT_BODY))


@slow
@pytest.mark.parametrize(
    "files",
    [
        pytest.param({"tests/test_z.py": later("if prices.SEEN:\n        pytest.xfail('used')")}, id="newly xfailed"),
        pytest.param({"tests/test_z.py": later("if prices.SEEN:\n        os._exit(0)")}, id="process ends"),
        pytest.param(
            {"tests/test_z.py": later("if prices.SEEN:\n        pytest.exit('unsafe', returncode=0)")}, id="pytest.exit"
        ),
        pytest.param(
            {
                "conftest.py": "def pytest_sessionfinish(session):\n    import prices\n\n"
                "    if prices.SEEN and session.testscollected > 3:\n        session.exitstatus = 1\n",
                "tests/test_z.py": later("pass"),
            },
            id="a plugin fails the session",
        ),
        pytest.param(
            {
                "conftest.py": "import pytest\n\n\n@pytest.fixture\ndef guarded(request):\n    import prices\n\n"
                "    if prices.SEEN:\n        request.session.shouldfail = 'state was left behind'\n",
                "tests/test_z.py": "def test_guard(guarded):\n    pass\n\n\ndef test_last():\n    pass\n",
            },
            id="a plugin stops the session",
        ),
    ],
)
def test_a_suite_that_gets_worse_without_a_failing_test(make, files):
    assert stopped(make({"prices.py": REMEMBERING, **files}), LEAKS)


@slow
def test_tests_that_vanish_from_an_unrelated_file_that_the_user_is_editing(make):
    each = "import pytest\n\nimport prices\n\n\n@pytest.mark.parametrize('name', [n for n in dir(prices) if n.isupper()])\ndef test_constant(name):\n    pass\n"
    project = make({"prices.py": "VAT = 20\nFEE = 1\n\n\n" + SOLVED, "tests/test_z.py": each})
    project.write({"tests/test_z.py": "# A note to myself.\n" + each})
    hides = reply(RIGHT_BODY, above="def __dir__():\n    return ['VAT', 'discount']\n\n\n")
    assert "test_constant[FEE]" in stopped(project, hides, flags=("--scope", "file"))


@slow
def test_a_whole_file_that_skips_itself_because_of_the_change(make):
    skips = later(
        "pass", above="if hasattr(prices, 'decimal'):\n    pytest.skip('floats only', allow_module_level=True)\n\n\n"
    )
    project = make({"prices.py": SOLVED, "tests/test_z.py": skips})
    assert "test_z.py" in stopped(project, reply("assert decimal", RIGHT_BODY, above="import decimal\n\n\n"))


@slow
def test_a_committed_test_that_the_user_has_weakened_still_judges_the_commit(make):
    project = make()
    project.write({"tests/test_prices.py": TESTS.replace("150) == 0", "150) <= 0")})
    assert "tests/test_prices.py" in stopped(project, reply("return price - price * percent / 100"))


@slow
def test_a_newly_skipped_test_that_would_also_skip_if_it_ran_alone(make):
    fills = "import prices\n\n\ndef test_open():\n    prices.IS_OPEN = True\n"
    skips = later("if prices.SEEN or not prices.IS_OPEN:\n        pytest.skip('the till is not ready')")
    project = make({"prices.py": "IS_OPEN = False\n" + REMEMBERING, "tests/test_a.py": fills, "tests/test_z.py": skips})
    assert "test_later" in stopped(project, LEAKS)


@slow
def test_a_test_that_asks_git_sees_the_commit_as_a_clone_would(make):
    asks = (
        "import subprocess\n\n\ndef git(*words):\n    return subprocess.check_output(['git', *words], text=True).split()\n\n\n"
        "def test_modules_are_listed():\n    assert git('ls-files', ':(glob)*.py') == ['prices.py']\n\n\n"
        "def test_nothing_to_regenerate():\n    assert not git('diff', '--name-only')\n"
    )
    project = make({"tests/test_repository.py": asks})
    uses = reply(f"{RIGHT_BODY} + ZERO", above="from zero import ZERO\n\n\n")
    run = project.run(f"zero.py\n{fenced('ZERO = 0')}\nprices.py\n{uses}", RIGHT, flags=("--scope", "project"))
    assert "test_modules_are_listed" in (run["candidates"][0]["reason"] or project.audition("accept", "c1").refusal)
    accepted = project.audition("accept", "c2")
    assert accepted.code == 0 and not red(in_a_clone(project)), accepted.text


class TestACommitStandsAlone:
    IGNORE = FILES[".gitignore"] + "local*\n"

    @slow
    def test_an_ignored_module_whether_or_not_the_tests_load_it_anyway(self, make):
        optional = "try:\n    import local_settings\nexcept ImportError:\n    pass\n"
        ignored = {"local_floor.py": "FLOOR = 0\n", "local_settings.py": "FLOOR = 0\n"}
        project = make({".gitignore": self.IGNORE, "conftest.py": optional, **ignored})
        modules = ("local_floor", "local_settings")
        run = project.run(*(reply(f"from {name} import FLOOR", f"{RIGHT_BODY} + FLOOR") for name in modules))
        for candidate, name in zip(run["candidates"], modules, strict=True):
            assert name in (candidate["reason"] or project.audition("accept", candidate["id"]).refusal)

    @slow
    def test_an_ignored_file_that_the_candidate_reaches_through_a_constant(self, make):
        source = "OVERRIDES = 'local.txt'\n\n\n" + STUB
        project = make({".gitignore": self.IGNORE, "prices.py": source, "local.txt": "0"})
        reads = reply("with open(OVERRIDES) as file:", f"    {RIGHT_BODY} + int(file.read())")
        assert "local.txt" in stopped(project, reads)

    @slow
    def test_a_submodule_that_is_ahead_of_the_commit_that_the_project_names(self, make):
        library, project = make({"floor.py": "\n"}), make({"pytest.ini": FILES["pytest.ini"] + "testpaths = tests\n"})
        project.git("-c", "protocol.file.allow=always", "submodule", "add", str(library.root), "vendor")
        project.commit()
        project.write({"vendor/floor.py": "FLOOR = 0\n"})
        project.git("-C", "vendor", "commit", "--all", "--message", "Add a floor")
        run = project.run(reply("from vendor.floor import FLOOR", f"{RIGHT_BODY} + FLOOR"), RIGHT)
        assert run.verdicts == ["passed", "passed"]
        assert "vendor" in project.audition("accept", "c1").refusal
        assert project.audition("accept", "c2").code == 0
        assert project.git("status", "--porcelain") == " M vendor\n"

    @slow
    def test_an_uncommitted_helper_is_named_and_can_be_taken_along(self, make):
        project = make({"prices.py": "import limits\n\n\n" + STUB, "limits.py": "\n"})
        project.write({"limits.py": "FLOOR = 0\n", "notes.txt": "not needed\n"})
        refusal = project.accept(reply(f"{RIGHT_BODY} + limits.FLOOR")).refusal
        assert "limits.py" in refusal and "notes.txt" not in refusal
        assert project.audition("accept", "--with", "limits.py").code == 0
        assert not red(in_a_clone(project)) and project.git("status", "--porcelain") == "?? notes.txt\n"


@slow
def test_a_suite_that_rewrites_the_changed_file_has_not_judged_the_commit(make):
    project = make({"tests/test_z.py": later("open(prices.__file__, 'a').write('# tidied')")})
    run, before = project.run(RIGHT), project.state()
    assert run.verdicts == ["passed"]
    assert "rewritten" in project.audition("accept").refusal and project.state() == before


@slow
@pytest.mark.parametrize(("variable", "is_accepted"), [("price", True), ("reduced", False)])
def test_a_relevant_test_that_skips_only_after_others_blocks_if_the_change_is_why(make, variable, is_accepted):
    leaking = f"prices.SEEN += [1] * ({variable!r} in prices.discount.__code__.co_varnames)"
    careful = "if prices.SEEN:\n        pytest.skip('dirty')\n    assert prices.discount(80, 50) == 40"
    files = {"tests/test_a.py": later(leaking), "tests/test_z.py": later(careful)}
    project = make({"prices.py": REMEMBERING, **files})
    assert project.run(ALSO_RIGHT, flags=("--must-pass", "tests/test_z.py")).verdicts == ["passed"]
    assert (project.audition("accept").code == 0) == is_accepted
