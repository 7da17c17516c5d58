"""What is shown of a run, and what can be done with it short of accepting."""

import json
import re
from urllib.parse import unquote, urlsplit

import pytest

from fake_model import FakeModel
from lsp.client import EXTENSION
from projects import HEADER, RIGHT, SOLVED, WEAK_TESTS, WRONG, eventually, reply

LINK = "[press](command:workbench.action.quit) <a href='command:x'>y</a> `|` https://example.invalid"


def test_no_text_of_a_model_or_a_test_becomes_a_link(make, edit):
    raises = reply("if percent == 50:", f"    raise ValueError({LINK!r})", "return 0")
    hides = reply("if price is None:", f"    return {LINK!r}", "return max(0, price - price * percent / 100)")
    buffer = edit(make(), raises, hides, LINK, capabilities=EXTENSION, options={"repair": 0})
    buffer.choose("Generate and verify")
    buffer.lens("Accept c2")
    hover = buffer.hover()
    assert "press" in hover
    prose = re.sub(r"(?<![`\\])(`+)(?!`).*?(?<!`)\1(?!`)|\\.", "", hover)  # without code spans and escapes
    links = [urlsplit(target) for target in re.findall(r"\]\(([^ )]+)", prose)]
    assert [(link.path, json.loads(unquote(link.query))[0].get("candidate")) for link in links] == [
        ("audition.showRun", None),
        ("audition.showDiff", "c2"),
        ("audition.showOutput", "c1"),
        ("audition.showDiff", "c1"),
        *[("audition.showOutput", "c3")] * 2,
    ]
    assert not re.search("<|://|press", prose)
    assert "press" in buffer.panel()["html"] and "<a " not in buffer.panel()["html"]

    buffer.choose("Show diff of c2")
    (view,) = eventually(lambda: buffer.client.heard["audition/show"])
    assert [(view["after"].split("\n")[r["line"]].strip(), r["text"]) for r in view["remarks"]] == [
        (f"return {LINK!r}", "no test ran this")
    ]
    buffer.choose("Accept c2", candidate="c1")
    assert "](" not in buffer.client.told("did not pass")


@pytest.mark.slow
def test_an_answer_becomes_a_test_in_the_open_buffer(make, edit):
    project = make({"tests/test_prices.py": WEAK_TESTS})
    project.env["AUDITION_COMPARE_SECONDS"] = "20"
    buffer = edit(project, WRONG, WRONG, RIGHT)
    tests = buffer.client.open(project.root / "tests/test_prices.py", unsaved := f"# precious\n{WEAK_TESTS}")
    buffer.choose("Generate and verify")
    buffer.lens("Decide discount(")
    assert "```python\ndiscount(" in buffer.hover()
    eventually(lambda: "3/3 pass · 2 agree" in str(buffer.client.heard["textDocument/publishDiagnostics"]))

    buffer.choose(
        next(action["title"] for action in buffer.actions() if action["title"].startswith("Answer: it should give 0"))
    )
    buffer.lens("Accept c3")
    assert buffer.titles()[0] == "1/3 pass"
    assert tests.text.startswith(unsaved) and "def test_discount_of_" in tests.text
    assert project.read("tests/test_prices.py") == WEAK_TESTS


@pytest.mark.slow
def test_a_rewrite_says_where_it_differs_from_the_current_function(make, edit):
    project = make({"prices.py": SOLVED, "tests/test_prices.py": WEAK_TESTS})
    project.env["AUDITION_COMPARE_SECONDS"] = "20"
    buffer = edit(project, WRONG)
    assert buffer.titles() == []
    buffer.choose("Generate and verify")
    buffer.lens("c1 differs from current")
    assert re.search(r"c1 is recommended, but it differs.*```python\ndiscount\(", buffer.hover(), re.S)
    buffer.choose("Show diff of c1")
    diff = buffer.client.shown().read_text()
    assert "differs from current" in diff and "\n+    return price - price" in diff


def test_refine_takes_its_words_from_a_comment(make, edit):
    model = FakeModel(lambda body: RIGHT if "clamp at zero" in json.dumps(body) else WRONG)
    buffer = edit(make(), model=model, options={"repair": 0})
    buffer.choose("Generate and verify")
    buffer.choose("Refine c1…")
    buffer.client.told("# audition:")
    buffer.type(f"# audition: clamp at zero\n{buffer.text}")
    buffer.choose("Refine c1…")
    buffer.lens("Accept c2")
    assert buffer.titles()[0] == "Revision c2 passes (2 tried)"


def test_without_tests_approved_examples_become_them(make, edit):
    project = make({"tests/test_prices.py": None})
    calls = "```python\ndiscount(80, 50)\ndiscount(10, 0)\n```"
    buffer = edit(project, model=FakeModel([RIGHT + calls]))
    buffer.choose("Generate and verify")
    buffer.client.told("No test can judge discount")
    buffer.choose("Propose examples")
    buffer.choose("Approve: discount(80, 50) gives 40")
    buffer.lens("Accept with its 1 new test")
    written = project.read("test_prices.py")
    assert "discount(80, 50)" in written and "discount(10, 0)" not in written


def test_the_terminals_results_are_shown_outlast_a_failed_run_and_can_be_dismissed(make, edit):
    project = make()
    project.run(WRONG, RIGHT)
    buffer = edit(project, model=FakeModel([RIGHT], delay=600), capabilities=EXTENSION)
    buffer.lens("1/2 pass")
    (run,) = buffer.client.request("audition/runs")
    assert [(row["label"], row["look"]) for row in run["children"]] == [("c2", "recommended"), ("c1", "failed")]
    assert run["children"][1]["children"][0]["label"] == "test_never_negative"
    assert buffer.hover("percent)") == ""

    buffer.choose("Generate and verify")
    buffer.lens("Cancel")
    buffer.choose("Cancel")
    buffer.lens("1/2 pass")
    buffer.type(HEADER + "    pass\n")
    assert (buffer.titles(), buffer.client.request("audition/runs")) == (["Generate and verify"], [])

    buffer.type(project.read("prices.py"))
    buffer.choose("Dismiss")
    eventually(lambda: buffer.titles() == ["Generate and verify"])
