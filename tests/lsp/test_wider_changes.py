"""Several functions in one run, replies that change more than a body, and commits of several files."""

import pytest

from projects import RIGHT, SOLVED, STUB, TESTS, eventually, fenced, reply

CART = """\
class Cart:
    def add(self, price):
        raise NotImplementedError

    def total(self):
        raise NotImplementedError
"""
CART_SOLVED = CART.replace("raise NotImplementedError", "self.price = price", 1).replace(
    "raise NotImplementedError", "return self.price"
)
CART_FILES = {
    "prices.py": CART,
    "tests/test_prices.py": "from prices import Cart\n\n\ndef test_total():\n"
    "    cart = Cart()\n    cart.add(3)\n    assert cart.total() == 3\n",
}
RATES = "def share(percent):\n    return percent\n"
RATES_SOLVED = RATES.replace("return percent", "return percent / 100")
IMPORT = "from rates import share\n\n\n"
TWO_FILES = {"prices.py": IMPORT + STUB, "rates.py": RATES}
TWO_FILE_REPLY = f"{reply('return max(0, price - price * share(percent))')}\nrates.py\n{fenced(RATES_SOLVED)}"
PRECIOUS = "\n\ndef unfinished():\n    return 'precious'\n"


@pytest.mark.slow
def test_a_class_of_stubs_has_a_lens_and_its_methods_share_the_run(make, edit):
    project = make(CART_FILES)
    buffer = edit(project, fenced(CART_SOLVED))
    assert buffer.lens("Generate and verify 2 stubs")["line"] == 0
    buffer.type(f"def half(\n{CART}")
    assert buffer.lens("Generate and verify 2 stubs")["line"] == 1
    buffer.type(CART)
    buffer.click("Generate and verify 2 stubs")
    assert buffer.lens("With Cart.add: 1/1 pass")["line"] == 4
    assert "1/1 pass" in buffer.hover("def total")

    buffer.choose("Accept c1", at="def total")
    buffer.lens("Save to commit")
    buffer.save()
    buffer.client.told("Committed c1")
    assert project.git("show", "HEAD:prices.py") == CART_SOLVED


def test_a_selection_means_every_function_in_it_only_if_asked(make, edit):
    buffer = edit(make(CART_FILES), fenced(CART_SOLVED), options={"repair": 0})
    action = buffer.actions("def add", to="total")[0]
    assert action["title"] == "Generate and verify 2 functions"
    assert action["arguments"][0]["functions"] == ["Cart.add", "Cart.total"]

    selection = {"uri": buffer.uri, "line": 1, "endLine": 5}
    buffer.client.execute("audition.generate", selection | {"wholeSelection": True})
    buffer.lens("Accept c1")
    buffer.client.execute("audition.generate", selection)
    eventually(lambda: not any(title.startswith(("With Cart.add", "Accept")) for title in buffer.titles()))


@pytest.mark.slow
def test_a_dropped_change_is_retried_and_a_closed_file_is_written_only_after_the_save(make, edit):
    project = make(TWO_FILES)
    project.write({"rates.py": RATES + PRECIOUS})
    before, buffer = project.state(), edit(project, TWO_FILE_REPLY, options={"repair": 0})
    buffer.choose("Generate and verify")
    buffer.lens("0/1 pass")
    buffer.click("Retry with scope: project")
    buffer.click("Accept c1")
    buffer.click("Cancel the commit")
    buffer.client.told("the change to rates.py was not made")
    assert project.state() == before

    buffer.type(IMPORT + STUB)
    buffer.click("Accept c1")
    buffer.lens("Save to commit")
    buffer.type(IMPORT + STUB)
    buffer.save()
    buffer.lens("Accept c1")
    assert project.state() == before

    buffer.click("Accept c1")
    buffer.lens("Save to commit")
    buffer.save()
    buffer.client.told("Committed c1")
    assert project.git("show", "HEAD:rates.py") == RATES_SOLVED
    assert project.read("rates.py") == RATES_SOLVED + PRECIOUS
    assert project.git("status", "--porcelain") == " M rates.py\n"


@pytest.mark.slow
def test_a_file_that_is_opened_before_the_save_is_changed_in_its_buffer(make, edit):
    project = make(TWO_FILES)
    buffer = edit(project, TWO_FILE_REPLY)
    buffer.client.answers["window/showMessageRequest"] = lambda asked: asked["actions"][-1]
    buffer.choose("Choose how much may change")
    buffer.click("Accept c1")
    buffer.lens("Save to commit")
    rates = buffer.client.open(project.root / "rates.py")
    rates.type(RATES + PRECIOUS)
    buffer.save()
    buffer.client.told("The change is in rates.py")
    assert (rates.text, project.read("rates.py")) == (RATES_SOLVED + PRECIOUS, RATES)
    rates.save()
    buffer.client.told("Committed c1")
    assert project.git("show", "HEAD:rates.py") == RATES_SOLVED
    assert project.read("rates.py") == RATES_SOLVED + PRECIOUS


@pytest.mark.slow
def test_new_tests_are_committed_without_the_other_work_in_their_file(make, edit):
    committed = TESTS.partition("\n\ndef test_nothing_off")[0]
    project = make({"tests/test_prices.py": committed})
    project.write({"tests/test_prices.py": TESTS + PRECIOUS})
    buffer = edit(project, RIGHT)
    tests = buffer.client.open(project.root / "tests/test_prices.py", unsaved := f"{TESTS}{PRECIOUS}# unsaved\n")
    buffer.choose("Generate and verify")
    buffer.click("Accept with its 2 new tests")
    buffer.client.told("tests/test_prices.py has unsaved changes")
    tests.save()
    buffer.click("Accept with its 2 new tests")
    buffer.lens("Save to commit")
    buffer.save()
    buffer.client.told("Committed c1")
    assert (project.git("show", "HEAD:prices.py"), project.git("show", "HEAD:tests/test_prices.py")) == (SOLVED, TESTS)
    assert project.read("tests/test_prices.py") == tests.text == unsaved


def test_a_named_test_counts_though_it_never_calls_the_function(make, edit):
    buffer = edit(make({"tests/test_goal.py": "def test_goal():\n    assert False\n"}), options={"repair": 0})
    buffer.choose("Generate and verify", mustPass=["tests/test_goal.py"])
    buffer.lens("0/1 pass")
    assert "test_goal" in buffer.hover()
