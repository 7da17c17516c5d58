"""What the user types after "none is right", as a test."""

import pytest

from audition.errors import Refusal
from audition.model.agreement import Check, Disagreement
from audition.model.code import Target
from audition.service.answering.expected import none_of
from audition.service.checkout import Checkout

MODULE = (
    "class Unpriced(KeyError):\n    pass\n\nclass Sold(Unpriced):\n    pass\n\nFREE = 0\n\ndef price(n):\n    ...\n"
)
QUESTION = Disagreement("price(3)", {"A": "1", "B": "2"}, {"A": Check("assert price(3) == 1")})


@pytest.fixture
async def written(make):
    checkout = await Checkout.open(make({"src/shop/__init__.py": "", "src/shop/prices.py": MODULE}).root)

    def written(typed):
        check = none_of(checkout, Target("src/shop/prices.py", "price"), QUESTION, typed)
        return "\n".join((*check.imports, check.body))

    return written


def raising(what):
    return f"import pytest\nwith pytest.raises({what}):\n    price(3)"


@pytest.mark.parametrize(
    ("typed", "test"),
    [
        (" 'a:0' ", "assert price(3) == 'a:0'"),
        ("1, 2", "assert price(3) == (1, 2)"),
        ("None", "assert price(3) is None"),
        ("int", "assert price(3) == int"),
        ("math.inf", "import math\nassert price(3) == math.inf"),
        ("FREE", "from shop.prices import FREE\nassert price(3) == FREE"),
        ("ValueError", raising("ValueError")),
        ("StopIteration", raising("StopIteration")),
        ("raise KeyError()", raising("KeyError")),
        ("ValueError('no (3)')", raising(r"ValueError, match='no\\ \\(3\\)'")),
        ("Sold", f"from shop.prices import Sold\n{raising('Sold')}"),
    ],
)
def test_a_value_or_an_exception(written, typed, test):
    assert written(typed) == test


@pytest.mark.parametrize(
    ("typed", "why"), [("localhost", "in quotes"), ("a:0", "not a Python"), ("raises 3", "not name an exception")]
)
def test_what_could_never_pass_is_refused(written, typed, why):
    with pytest.raises(Refusal, match=why):
        written(typed)
