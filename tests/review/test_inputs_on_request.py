"""A person or a model gives inputs for what the search did not reach. Only what was run counts."""

import pytest

from fake_model import FakeModel
from review.vouchers import CALL, FAITHFUL, FILES, OLD, WRONG

slow = pytest.mark.slow


@pytest.fixture
def shop(make):
    project = make(FILES)
    project.env["AUDITION_COMPARE_SECONDS"] = "20"
    return project


def function_of(review):
    (function,) = review["candidates"][0]["functions"]
    return function


def block(code):
    return f"```python\n{code}\n```"


@slow
def test_a_try_goes_on_with_the_same_run_and_finds_what_the_search_could_not(shop):
    shop.write({"shop.py": WRONG})
    first = shop.audition("review")
    assert first.code == 0 and "price(" in function_of(first)["unreached"][0]["nearest"]

    missing = shop.audition("try", "len('no call of it')", "price(90, 'other')")
    assert (missing.code, missing["run"], function_of(missing)["behaviour"]) == (0, first["run"], "partly compared")
    assert [bool(each["not_compared"]) for each in missing["candidates"][0]["tried"]] == [True, False]

    found = shop.audition("try", first["run"], CALL)
    assert (found.code, found["run"]) == (1, first["run"])
    assert found["candidates"][0]["tried"][-1] == {
        "call": CALL,
        "current": "45",
        "candidate": "30",
        "not_compared": None,
    }
    assert [each["cause"] for each in function_of(shop.audition("show"))["differences"]] == ["shop.py:6"]
    assert shop.audition("answer", "before").verdicts == ["failed"]


@slow
def test_tries_add_up_to_the_same_only_once_every_changed_branch_is_reached(shop):
    second = (
        "    if code[::-1].swapcase() * 2 == hashlib.md5(b'').name * 2:\n        return cents - 1\n    return cents\n"
    )
    old = OLD.replace("    return cents\n", second)
    shop.commit({"shop.py": old})
    shop.write({"shop.py": old.replace("cents // 2", "divmod(cents, 2)[0]").replace("cents - 1", "-1 + cents")})
    shop.audition("review")
    assert function_of(shop.audition("try", CALL))["behaviour"] == "partly compared"
    assert function_of(shop.audition("try", "price(9, '5DM')"))["behaviour"] == "same"


def test_a_try_is_refused_once_the_code_has_changed(shop):
    shop.env["AUDITION_COMPARE_SECONDS"] = "0"
    shop.write({"shop.py": FAITHFUL})
    first = shop.audition("review")
    shop.write({"shop.py": WRONG})
    assert "changed since" in shop.audition("try", CALL).refusal
    assert "at most 10,000" in shop.audition("try", "1+" * 6000 + "1").refusal
    assert shop.audition("show", first["run"])["candidates"][0]["tried"] == []


@slow
def test_a_try_parts_candidates(shop):
    versions = (block(text.partition("\n\n\n")[2]) for text in (FAITHFUL, WRONG))
    first = shop.run(*versions, target="shop.py::price")
    assert len(first["agreement"]["groups"]) == 1
    again = shop.audition("try", CALL)
    assert len(again["agreement"]["groups"]) == 2 and again["run"] == first["run"]
    assert [candidate["tried"][0]["candidate"] for candidate in again["candidates"]] == ["45", "30"]


@slow
def test_a_model_hears_what_is_unreached_and_how_its_inputs_ran(shop):
    shop.write({"shop.py": WRONG})
    shop.env["AUDITION_REVIEW_WITH_MODEL"] = "true"
    first_round = "These differ:\n" + block("price(90, 5)") + "\n" + block("price(90, 'AUTUMN')")
    with FakeModel([first_round, block(CALL)]) as model:
        shop.env |= model.variables
        review = shop.audition("review")
    asked, again = (request["messages"][-1]["content"] for request in model.requests)
    assert all(words in asked for words in ("+        return cents // 3", "def test_price", "No input has got"))
    assert "`price(90, 'AUTUMN')`: every version: 90" in again and "This came nearest" in again
    (only,) = function_of(review)["differences"]
    assert review.code == 1 and "SPRING-24" in only["call"]


@slow
def test_a_model_is_asked_about_a_change_that_lies_in_no_function(shop):
    source = "class Shop:\n    CODES = {'a': 1}\n\n\nclass Outlet(Shop):\n    CLOSED = 'sun'\n"
    test = "from shop import Outlet\n\n\ndef test_codes():\n    assert Outlet().CODES\n"
    shop.commit({"shop.py": source, "tests/test_shop.py": test})
    shop.write({"shop.py": source.replace("'sun'", "'mon'")})
    shop.env["AUDITION_REVIEW_WITH_MODEL"] = "true"
    with FakeModel([block("Outlet.CLOSED.title()")]) as model:
        shop.env |= model.variables
        review = shop.audition("review")
    assert "+    CLOSED = 'mon'" in model.requests[0]["messages"][-1]["content"]
    assert review.code == 1 and "CLOSED" in review["candidates"][0]["differs_from_current"][0]["call"]


@slow
def test_a_review_sends_nothing_unless_the_user_has_said_so(shop):
    shop.commit({"pyproject.toml": "[tool.audition]\nreview_with_model = true\n"})
    shop.write({"shop.py": WRONG})
    with FakeModel([block(CALL)]) as model:
        shop.env |= model.variables
        review = shop.audition("review")
    assert not model.requests and any("a repository cannot set it" in hint for hint in review["hints"])


@slow
def test_a_try_does_not_reopen_what_a_mended_test_shows(shop):
    shop.commit({"tests/test_third.py": f"from shop import price\n\n\ndef test_third():\n    assert {CALL} == 30\n"})
    shop.write({"shop.py": WRONG})
    assert shop.audition("review").code == 0
    again = shop.audition("try", CALL.replace("90", "60"))
    assert again.code == 0 and len(function_of(again)["differences"]) == 1


@slow
def test_code_whose_difference_would_not_count_never_makes_it_the_same(shop):
    shop.write({"shop.py": WRONG})
    review = shop.audition("review", "--intent", "code = 'SPRING-' + str(24)\nunknown(code)\nprice(90, code)")
    assert len(review["candidates"][0]["on_intent"]) == 2 and function_of(review)["behaviour"] != "same"


@slow
@pytest.mark.parametrize("is_ignored", [False, True])
def test_a_prompt_has_the_arguments_values_unless_they_may_be_from_an_ignored_file(shop, is_ignored):
    test = "from shop import price\n\n\ndef test_price():\n    assert price(90, open('code.txt').read()) == 90\n"
    shop.write({".gitignore": shop.read(".gitignore") + "\ncode.txt\n" * is_ignored, "code.txt": "jane-doe"})
    shop.commit({"tests/test_shop.py": test, "shop.py": "def price(cents, code):\n    ...\n"})
    prompt = shop.audition("run", "shop.py::price", "--show-prompt", as_json=False).stdout
    assert ("price(cents=<int>, code=<str>)" if is_ignored else "price(cents=90, code='jane-doe')") in prompt
