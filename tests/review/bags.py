"""A small module, and changes to it that its tests can and cannot see."""

BAG = """\
LIMIT = 10


def tidy(items):
    return sorted(set(items))


def cap(n):
    return min(n, LIMIT)


def label(n):
    return f"{n} items"
"""
TEST_FILE = "tests/test_bag.py"
ORDER = "def test_order():\n    assert tidy([3, 1, 2]) == [1, 2, 3]\n"
# The second test makes a call whose result it does not look at closely.
TESTS = f"""\
from bag import *


{ORDER}

def test_repeats_are_allowed():
    assert tidy([2, 2])


def test_cap():
    assert cap(3) == 3
    assert cap(50)
"""
FILES = {"prices.py": None, "tests/test_prices.py": None, "bag.py": BAG, TEST_FILE: TESTS}
KEEPS_REPEATS, FAITHFUL, BROKEN = (
    BAG.replace("sorted(set(items))", code) for code in ("sorted(items)", "sorted({*items})", "list(items)")
)
SHOWS_REPEATS = "\n\ndef test_repeats_stay():\n    assert tidy([1, 1]) == [1, 1]\n"


def review(project, *words):
    answer = project.audition("review", *words)
    assert answer.code != 2, answer.text
    return answer


def functions(answer, place=0):
    return {own["target"].partition("::")[2]: own for own in answer["candidates"][place]["functions"]}


def behaviours(answer, place=0):
    return {name: own["behaviour"] for name, own in functions(answer, place).items()}


def branch(project, name, files):
    project.git("checkout", "--quiet", "-b", name, "main")
    project.commit(files)
    project.git("checkout", "--quiet", "main")
