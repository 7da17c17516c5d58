"""A review says what the whole suite would say in order, and its accept holds the change to the same rules."""

import pytest

from plain_pytest import in_a_clone, red
from review.bags import BAG, FAITHFUL, TEST_FILE, TESTS, review

slow = pytest.mark.slow

SEES_THE_ENVIRONMENT = "import os\n\n\ndef test_clean():\n    assert 'TIDIED' not in os.environ\n"
MARKS = "import os\n\n\ndef mark():\n    return os.environ.setdefault('TIDIED', '1')\n\n\n"
WAITS = "import time\n\n\ndef test_waits():\n    time.sleep({})\n"


@pytest.mark.parametrize(
    "leaking",
    [
        "os.environ['TIDIED'] = '1'\n    return sorted(set(items))",
        pytest.param("return mark() and sorted(set(items))", marks=slow),
    ],
    ids=["itself", "through another function"],
)
@pytest.mark.parametrize("is_mapped", [False, pytest.param(True, marks=slow)])
def test_state_that_is_left_for_another_file_is_seen(bag, leaking, is_mapped):
    waits = {f"tests/test_{name}.py": WAITS.format(0.1) for name in "cd"}
    project = bag({"bag.py": MARKS + BAG, "tests/test_z.py": SEES_THE_ENVIRONMENT, **waits})
    project.env["AUDITION_JOBS"] = "2"
    if is_mapped:
        project.write({"bag.py": MARKS + FAITHFUL})
        assert review(project).code == 0
    project.write({"bag.py": MARKS + BAG.replace("return sorted(set(items))", leaking)})
    assert "test_clean" in review(project)["candidates"][0]["reason"]


def test_a_test_that_fails_alone_on_the_base_is_not_taken_for_already_failing(bag):
    registry = "SEEN = {}\n\n\ndef register(name):\n    SEEN[name] = 1\n"
    project = bag(
        {
            "registry.py": registry,
            "tests/test_a.py": "from registry import register\n\n\ndef test_register():\n    register('a')\n",
            "tests/test_z.py": "from registry import SEEN\n\n\ndef test_seen():\n    assert SEEN['a']\n",
        }
    )
    project.write({"registry.py": registry.replace("[name]", "[name.upper()]")})
    assert "test_seen" in review(project)["candidates"][0]["reason"]


@slow
def test_a_test_that_needs_another_files_set_up_counts_as_passing(bag):
    project = bag(
        {
            "shelf.py": "ITEMS = []\n",
            "tests/test_a.py": "import shelf\n\n\ndef test_fill():\n    shelf.ITEMS.append(1)\n" + WAITS.format(0.5),
            "tests/test_z.py": "import bag, shelf\n\n\ndef test_label():\n    assert bag.label(shelf.ITEMS[0])\n",
        }
    )
    project.env["AUDITION_JOBS"] = "2"
    project.write({"bag.py": BAG.replace('f"{n} items"', 'f"{n} " + "items"')})
    (candidate,) = review(project)["candidates"]
    assert (candidate["clear"], candidate["passed"], candidate["functions"][0]["untested"]) == (True, 6, [])


RED = "\n\ndef test_red():\n    assert tidy([1]) == [2]\n"
SKIPPED = "import pytest\n" + TESTS.replace("def test_cap", "@pytest.mark.skip\ndef test_cap")


@slow
@pytest.mark.parametrize(
    ("base", "change"),
    [
        ({TEST_FILE: TESTS + RED}, {"bag.py": FAITHFUL}),
        ({}, {"bag.py": BAG.replace("{n} items", "{n} things")}),
        ({"README.md": "Old.\n"}, {"README.md": "New.\n"}),
        ({}, {TEST_FILE: SKIPPED}),
    ],
    ids=["a test of it fails on both sides", "no test runs it", "prose", "a test is skipped that would pass"],
)
def test_a_clear_review_is_accepted(bag, base, change):
    project = bag(base)
    failing = red(in_a_clone(project))
    project.write(change)
    assert review(project).code == 0
    accepted = project.audition("accept")
    assert accepted.code == 0, accepted.text
    assert red(in_a_clone(project)) == failing and project.audition("verify").code == 0


MARSHALS = "\n\ndef test_plain_code():\n    import marshal\n\n    assert marshal.dumps(cap.__code__) and tidy([1])\n"


@slow
def test_a_test_that_passes_only_in_a_plain_process_passes(bag):
    project = bag({TEST_FILE: TESTS + MARSHALS})
    faithful = "```python\ndef tidy(items):\n    return sorted({*items})\n```"
    assert project.run(faithful, target="bag.py::tidy").verdicts == ["passed"]
    project.write({"bag.py": FAITHFUL})
    assert [(c["verdict"], c["passed"]) for c in review(project)["candidates"]] == [("passed", 4)]


@slow
@pytest.mark.parametrize(
    ("storing", "stored"),
    [("assert shelf.fill()", "shelf.ITEMS[0]"), ("os.environ['LABEL'] = bag.label(1)", "os.environ['LABEL']")],
    ids=["by the project's code", "by the test"],
)
def test_a_result_that_is_stored_for_a_test_in_another_file_is_followed(bag, storing, stored):
    shelf = "import bag\n\nITEMS = []\n\n\ndef put(item):\n    ITEMS.append(item)\n\n\ndef fill():\n    return not put(bag.label(1))\n"
    imports = "import os, bag, shelf\n\n\n"
    project = bag(
        {
            "shelf.py": shelf,
            "tests/test_a.py": WAITS.format(0.2),
            "tests/test_store.py": f"{imports}def test_store():\n    {storing}\n",
            "tests/test_z.py": f"{imports}def test_stored():\n    assert {stored} == '1 items'\n",
        }
    )
    project.write({"bag.py": FAITHFUL})
    assert review(project, "--strict")["candidates"][0]["verdict"] == "passed"
    project.write({"bag.py": BAG.replace("{n} items", "{n} things")})
    assert "test_stored" in review(project)["candidates"][0]["reason"]


@slow
def test_a_test_that_skips_for_want_of_a_secret_is_named(bag):
    live = "import os, pytest\nfrom bag import tidy\n\n\n@pytest.mark.skipif(not os.path.exists('.env'), reason='no key')\ndef test_live():\n    assert tidy([])\n"
    ignored = ".venv\n__pycache__\n.env\n"
    project = bag(
        {".gitignore": ignored, ".env": "KEY=1", "tests/test_live.py": live, "tests/test_a.py": WAITS.format(0.2)}
    )
    project.write({"bag.py": FAITHFUL})
    for _ in ("with no map", "with one"):
        assert "test_live" in review(project)["candidates"][0]["not_checked"][0]
