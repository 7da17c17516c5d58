"""What a change is for gives inputs, orders findings and ranks attempts. It clears nothing."""

import json

import pytest

from audition.python.reported_code import pieces_in
from fake_model import FakeModel
from review.vouchers import CALL, FAITHFUL, FILES, OLD, WRONG

slow = pytest.mark.slow
REPORT = f"Vouchers take off too little.\r\n\r\n>>> {CALL}\r\n45\r\n\r\nIt should be a third (see the leaflet).\r\n"


@pytest.mark.parametrize(
    ("text", "pieces"),
    [
        (REPORT, [CALL]),
        ("Fix `tidy([1])`, and rename `tidy`. It's wrong (I think).", ["tidy([1])"]),
        ("```python\ncart = Cart()\nother = 1\ncart.add(\n  2)\n```\nThen:\n\tcart.total()", None),
        (
            'Traceback (most recent call last):\n  File "mine.py", line 1, in <module>\n    pay(-1)\n'
            '  File "shop.py", line 9, in pay\n    check(amount)\nValueError: no',
            ["pay(-1)"],
        ),
        (
            "from .models import X\nclass T(TestCase):\n\tdef setUp(self):\n\t\tself.cart = Cart()\n\n"
            "\tdef test_it(self):\n\t\tself.assertEqual(self.cart.total(), 0)\nThat fails.",
            ["cart = Cart()\nself.assertEqual(cart.total(), 0)"],
        ),
        ("Nothing = here, really.\nclass dismissed\n(see above)\n\0" + "(" * 5000, []),
    ],
    ids=["session", "inline", "steps", "traceback", "test", "prose"],
)
def test_the_code_in_a_text(text, pieces):
    steps = ["cart = Cart()\ncart.add(2)", "cart = Cart()\ncart.add(2)\ncart.total()"]
    assert pieces_in(text) == (steps if pieces is None else pieces)


@pytest.fixture
def shop(make):
    project = make(FILES)
    project.env["AUDITION_COMPARE_SECONDS"] = "20"
    return project


def on_a_branch(project, name, source, message="Tidy up"):
    project.git("checkout", "--quiet", "-b", name, "main")
    project.write({"shop.py": source})
    project.git("commit", "--quiet", "--all", "--message", message)
    project.git("checkout", "--quiet", "main")


@slow
def test_an_attempt_that_is_like_the_base_on_the_reports_code_has_not_done_the_job(shop):
    for name, source in (("one", FAITHFUL), ("two", OLD.replace("cents // 2", "int(cents // 2)")), ("three", WRONG)):
        on_a_branch(shop, name, source)
    (report := shop.home / "report.txt").write_bytes(REPORT.encode("utf-16"))
    review = shop.audition("review", "one", "two", "three", "--intent", f"@{report}")
    assert review["recommended"] == "c3"
    assert [candidate["on_intent"][0]["candidate"] for candidate in review["candidates"]] == ["45", "45", "30"]
    assert any(hint.startswith("c1, c2 made no difference") for hint in review["hints"]), review["hints"]


@slow
def test_a_commits_message_is_its_intent(shop):
    on_a_branch(shop, "work", WRONG, REPORT)
    review = shop.audition("review", "work")
    assert review.code == 1 and "SPRING-24" in review["candidates"][0]["differs_from_current"][0]["call"]


@slow
def test_the_users_prompt_is_the_stop_hooks_intent(shop):
    def hook(name, **more):
        event = {"hook_event_name": name, "session_id": "one", "cwd": str(shop.root), **more}
        return shop.audition("hook", as_json=False, stdin=json.dumps(event).encode()).stdout

    hook("UserPromptSubmit", prompt=REPORT)
    shop.write({"shop.py": WRONG})
    assert "SPRING-24" in json.loads(hook("Stop"))["reason"]


@slow
def test_a_models_opinion_orders_differences_and_clears_none(shop):
    shop.write({"shop.py": WRONG.replace("    return cents\n", "    return cents + 1 if code == 'x' else cents\n")})
    shop.env["AUDITION_REVIEW_WITH_MODEL"] = "true"

    def answer(body):
        asked = body["messages"][-1]["content"].split("Difference ")[1:]
        return "\n".join(f"{part[0]}: {'yes' if 'SPRING' in part else 'no'}" for part in asked) or "No inputs."

    with FakeModel(answer) as model:
        shop.env |= model.variables
        review = shop.audition("review", "--intent", REPORT)
    found = review["candidates"][0]["differs_from_current"]
    assert [(each["cause"], each["asked_for"], each["open"]) for each in found] == [
        ("shop.py:7", False, True),
        ("shop.py:6", True, True),
    ]
    assert review.code == 1 and "In the model's opinion" in shop.audition("show", as_json=False).text


def test_an_intent_that_is_too_long_or_missing_is_refused(shop):
    assert "50,000" in shop.audition("review", "--intent", "x" * 50_001).refusal
    assert "gone.txt" in shop.audition("review", "--intent", "@gone.txt").refusal


@slow
def test_an_old_test_that_holds_the_bug_in_place_is_asked_about_and_sinks_no_attempt(shop):
    shop.commit({"tests/test_old.py": f"from shop import price\n\n\ndef test_half():\n    assert {CALL} == 45\n"})
    on_a_branch(shop, "one", FAITHFUL)
    on_a_branch(shop, "two", WRONG)
    words = "review", "one", "two", "--intent", REPORT
    review = shop.audition(*words)
    assert (review.verdicts, review["recommended"]) == (["passed", "failed"], "c2")
    assert review["candidates"][1]["tests_in_question"] == ["tests/test_old.py::test_half"]
    screen = shop.audition("show", as_json=False).text
    assert "Is that test out of date?" in screen and "--exclude-test tests/test_old.py::test_half" in screen
    assert "If not, c1 does best" in screen and "did not pass" in shop.audition("accept").refusal
    assert shop.audition("review", "one", "two", "--intent", "Tidy up")["recommended"] == "c1"


@slow
def test_a_models_test_of_the_intent_must_fail_on_the_base_and_ranks_the_attempts(shop):
    on_a_branch(shop, "one", WRONG.replace("// 3", "// 4"))
    on_a_branch(shop, "two", WRONG)
    shop.env["AUDITION_REVIEW_WITH_MODEL"] = "true"
    tests = [f"```python\nassert {CALL} {condition}\n```" for condition in ("< 90", "== 30")]
    with FakeModel([*tests, "No opinion."]) as model:
        shop.env |= model.variables
        review = shop.audition("review", "one", "two", "--intent", "A voucher should leave a third to pay.")
    assert "did not fail on the old code" in model.requests[1]["messages"][-1]["content"]
    assert review["recommended"] == "c2" and any("fails on the base and on c1" in hint for hint in review["hints"])
