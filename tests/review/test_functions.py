"""What a review says of each changed function."""

import pytest

from review.bags import BAG, FAITHFUL, KEEPS_REPEATS, SHOWS_REPEATS, TEST_FILE, TESTS, behaviours, functions, review

slow = pytest.mark.slow


def test_each_kind_of_function_is_told_apart_and_nothing_is_touched(bag):
    project = bag({"bag.py": BAG + "\n\ndef old():\n    return 0\n"})
    changed = KEEPS_REPEATS.replace("10", "20").replace(" items", " things") + "\n\ndef fresh():\n    return 1\n"
    project.write({"bag.py": changed})
    before = project.state()
    answer = review(project)
    assert behaviours(answer) == {
        "tidy": "differs",
        "cap": "differs",
        "label": "untested",
        "fresh": "new",
        "old": "removed",
    }
    (found,) = functions(answer)["tidy"]["differences"]
    assert (found["call"], found["current"], found["candidate"]) == ("tidy([2, 2])", "[2]", "[2, 2]")
    assert (answer.code, answer.verdicts, project.state()) == (1, ["passed"], before)
    shown = project.audition("show", as_json=False).stdout
    assert shown.index("label") < shown.index("tidy([2, 2])") < shown.index("Next:") and "1 new, 1 removed" in shown


def test_no_change_and_a_change_of_words_are_clear(bag):
    project = bag()
    assert "no change" in project.audition("review", as_json=False).stdout
    project.write({"bag.py": BAG.replace("    return min", '    """The least."""\n    return min'), "NEWS": "Words.\n"})
    answer = review(project, "--strict")
    assert (answer.code, behaviours(answer)) == (0, {"cap": "same"})


@slow
def test_the_search_finds_what_no_test_calls(bag):
    project = bag({TEST_FILE: TESTS.replace("[2, 2]", "[2]")}, search=True)
    project.write({"bag.py": KEEPS_REPEATS})
    (difference, *_) = functions(review(project))["tidy"]["differences"]
    assert eval(difference["call"], {"tidy": lambda items: repr(sorted(items))}) == difference["candidate"]
    assert difference["candidate"] != difference["current"]


@slow
def test_a_new_test_excuses_only_the_function_that_it_shows(bag):
    project = bag()
    project.write({"bag.py": KEEPS_REPEATS, TEST_FILE: TESTS + SHOWS_REPEATS})
    meant = review(project)
    assert (meant.code, functions(meant)["tidy"]["shown_by"]) == (0, [f"{TEST_FILE}::test_repeats_stay"])
    assert review(project, "--strict").code == 1

    both = SHOWS_REPEATS + "    assert cap(1) == 1\n"
    project.write({"bag.py": KEEPS_REPEATS.replace("n, LIMIT", "n, LIMIT + 1"), TEST_FILE: TESTS + both})
    answer = review(project)
    assert (answer.code, functions(answer)["cap"]["shown_by"]) == (1, [])


@slow
def test_a_test_that_fails_on_the_base_only_for_a_new_name_excuses_nothing(bag):
    project = bag()
    test = "\n\ndef test_fresh():\n    assert fresh() == tidy([1])\n"
    project.write({"bag.py": KEEPS_REPEATS + "\n\ndef fresh():\n    return [1]\n", TEST_FILE: TESTS + test})
    answer = review(project)
    assert (answer.code, functions(answer)["tidy"]["shown_by"]) == (1, [])


COUNTER = """\
class Counter:
    def __init__(self):
        self._n = 0

    def add(self, n):
        self._n += n
        return self

    def total(self):
        return self._n
"""
COUNTER_TEST = "from counter import Counter\n\ndef test_add():\n    assert Counter().add(2).add(3).total() == 5\n"
TIDY = "def tidy(items):\n    return sorted(set(items))\n"


@slow
@pytest.mark.parametrize(
    "change",
    [
        {
            "bag.py": BAG.replace(
                "sorted(set(items))", "sorted(_unique(items))\n\n\ndef _unique(xs):\n    return set(xs)"
            )
        },
        {"bag.py": BAG.replace(TIDY, "from tidying import tidy\n"), "tidying.py": TIDY},
        {"counter.py": COUNTER.replace("_n", "_sum")},
    ],
    ids=["helper", "move", "private state"],
)
def test_a_refactoring_is_no_difference(bag, change):
    project = bag({"counter.py": COUNTER, "tests/test_counter.py": COUNTER_TEST}, search=True)
    project.write(change)
    answer = review(project)
    assert answer.code == 0 and {"same"} <= set(behaviours(answer).values()) <= {"same", "new"}, answer.text


@slow
def test_a_difference_is_laid_to_the_function_whose_change_causes_it(bag):
    caller = "\n\ndef size(items):\n    return len(tidy(items))\n"
    project = bag({"bag.py": BAG + caller, TEST_FILE: TESTS + "\n\ndef test_size():\n    assert size([4, 4])\n"}, True)
    faithful_caller = caller.replace("len(tidy(items))", "sum(1 for _ in tidy(items))")
    project.write({"bag.py": KEEPS_REPEATS + faithful_caller})
    assert "1 thing to decide" in project.audition("review", as_json=False).stdout


@slow
def test_a_constant_is_followed_into_another_module(bag):
    reader = "from bag import LIMIT\n\n\ndef room(n):\n    return LIMIT - n\n"
    project = bag(
        {"shelf.py": reader, "tests/test_shelf.py": "from shelf import room\n\ndef test_room():\n    assert room(1)\n"}
    )
    project.write({"bag.py": BAG.replace("10", "20")})
    assert behaviours(review(project)) == {"cap": "differs", "room": "differs"}


@slow
def test_changed_statements_that_no_test_runs_are_marked(bag):
    project = bag()
    project.write({"bag.py": FAITHFUL.replace("    return min", "    if n is None:\n        return 0\n    return min")})
    found = functions(review(project))
    assert (found["tidy"]["untested"], found["cap"]["untested"]) == ([], ["return 0"])


@slow
def test_the_users_own_input_is_compared(bag):
    project = bag()
    project.write({"bag.py": BAG.replace(" items", " things")})
    found = functions(review(project, "--try", "label(2)"))["label"]
    assert [(each["call"], each["current"], each["candidate"]) for each in found["differences"]] == [
        ("label(2)", "'2 items'", "'2 things'")
    ]


@slow
@pytest.mark.parametrize("side", ["current", "candidate"])
def test_an_answer_becomes_a_test_of_that_outcome(bag, side):
    project = bag()
    project.write({"bag.py": KEEPS_REPEATS})
    answered = project.audition("answer", review(project)["run"], side)
    expected = "[2]" if side == "current" else "[2, 2]"
    assert project.read(TEST_FILE).removeprefix(TESTS).endswith(f"assert tidy([2, 2]) == {expected}\n")
    assert (answered.code, answered.verdicts) == ((1, ["failed"]) if side == "current" else (0, ["passed"]))
    assert "no open difference" in project.audition("answer", answered["run"], side).refusal


@slow
def test_text_from_the_code_stays_text_in_markdown_and_annotations(bag):
    project = bag({TEST_FILE: TESTS + "\n\ndef test_label():\n    assert label(1)\n"})
    project.write({"bag.py": BAG.replace('return f"{n} items"', 'print("x\\n::error::no")\n    return "`<b>100%"')})
    annotations = project.audition("review", "--github", as_json=False).stdout.splitlines()
    assert [line.partition(",")[0] for line in annotations if line.startswith("::")] == ["::error file=bag.py"] * 2
    assert "100%25" in annotations[0]
    assert "`` '`<b>100%'" in project.audition("review", "--markdown", as_json=False).stdout.replace("``'", "`` '")


@slow
def test_a_value_that_is_read_once_is_not_called_the_same_against_a_tests_word(bag):
    module = "WORDS = ['a']\n_known = set()\n\ndef load():\n    _known.update(WORDS)\n    return True\n\ndef knows(word):\n    return word in _known\n"
    tests = "from words import *\n\ndef test_load():\n    assert load() and knows('a')\n"
    project = bag(
        {
            "words.py": module.replace("_known.update(WORDS)", "globals()['_known'].update(WORDS)"),
            "tests/test_words.py": tests,
        }
    )
    project.write({"words.py": project.read("words.py").replace("['a']", "['a', 'b']")})
    assert "A changed value, which no call showed" in project.audition("review", as_json=False).stdout
    project.write({"tests/test_words.py": tests + "\ndef test_b():\n    assert knows('b')\n"})
    assert behaviours(review(project)) != {"load": "same"}


BOX = "class Box:\n    def __init__(self, n):\n        self.n = n\n        self.is_big = n > 9\n"
WITHOUT_IS_BIG = BOX.replace("        self.is_big = n > 9\n", "")
AS_PROPERTY = WITHOUT_IS_BIG + "    @property\n    def is_big(self):\n        return self.n > 9\n"


@slow
@pytest.mark.parametrize(
    ("changed", "outcomes"),
    [
        (AS_PROPERTY, None),
        (AS_PROPERTY.replace("> 9", "> 0"), ("False", "True")),
        (WITHOUT_IS_BIG, ("True", "False")),
    ],
    ids=["a property", "a property with another value", "gone"],
)
def test_an_attribute_may_become_a_property(bag, changed, outcomes):
    tests = "from box import Box\n\ndef test_box():\n    assert Box(1).n == 1\n    assert [[Box(2)]][0][0].n == 2\n"
    project = bag({"box.py": BOX, "test_box.py": tests}, search=True)
    project.write({"box.py": changed})
    found = functions(review(project))["Box.__init__"]
    assert found["behaviour"] == ("differs" if outcomes else "same")
    for difference in found["differences"][:1]:
        assert "is_big" in difference["call"] and (difference["current"], difference["candidate"]) == outcomes


def test_a_function_whose_own_code_changed_is_asked_about_before_a_reader(bag):
    reader_first = "LIMIT = 10\n\ndef cap(n):\n    return min(n, LIMIT)\n\ndef tidy(items):\n    return {}\n"
    project = bag({"bag.py": reader_first.format("sorted(set(items))")})
    project.write({"bag.py": reader_first.format("sorted(items)").replace("10", "20")})
    shown = project.audition("review", as_json=False).stdout
    assert shown.index("tidy([2, 2])") < shown.index("cap(") and "d1 · tidy" in shown


@slow
@pytest.mark.parametrize("both_have_a_default", [False, True])
@pytest.mark.parametrize(("default", "behaviour"), [("False", "partly compared"), ("True", "differs")])
def test_an_attribute_may_be_left_to_its_class(bag, both_have_a_default, default, behaviour):
    member = f"    is_big = {default}\n"
    tests = "from box import Box\n\ndef test_box():\n    assert Box(1).n == 1\n"
    project = bag({"box.py": BOX + member * both_have_a_default, "test_box.py": tests})
    project.write({"box.py": WITHOUT_IS_BIG + "        if n > 9:\n            self.is_big = True\n" + member})
    found = functions(review(project))["Box.__init__"]
    assert found["behaviour"] == behaviour
    for difference in found["differences"]:
        assert "is_big" in difference["call"] and (difference["current"], difference["candidate"]) == ("False", "True")


@slow
def test_a_changed_class_attribute_is_not_a_difference_of_a_method_that_ignores_it(bag):
    source = BOX + "    colour = 'red'\n    def twice(self):\n        return self.n * 2\n"
    tests = "from box import Box\n\ndef test_box():\n    assert Box(1).twice() == 2\n"
    project = bag({"box.py": source, "test_box.py": tests}, search=True)
    project.write({"box.py": source.replace("red", "blue").replace("self.n * 2", "2 * self.n")})
    assert functions(review(project))["Box.twice"]["behaviour"] == "same"


@slow
def test_calls_are_matched_though_their_objects_class_changed(bag):
    source = BOX + "    sizes = (1, 2)\n    def twice(self):\n        return self.n * 2\n"
    caller = "def try_all(kind, name):\n    for n in getattr(kind, name):\n        kind(n).twice()\n"
    tests = "from box import Box\nfrom caller import try_all\n\ndef test_box():\n    try_all(Box, 'sizes')\n"
    project = bag({"box.py": source, "caller.py": caller, "test_box.py": tests})
    project.write({"box.py": source.replace("(1, 2)", "(1, 2, 3)").replace("* 2", "* 3")})
    assert functions(review(project))["Box.twice"]["behaviour"] == "differs"
