"""A change behind a condition that no search can meet, and that a model which knows the code can."""

import hashlib

CODE = "SPRING-24"
OLD = f"""\
import hashlib


def price(cents, code=""):
    if hashlib.sha256(code.encode()).hexdigest() == "{hashlib.sha256(CODE.encode()).hexdigest()}":
        return cents // 2
    return cents
"""
WRONG, FAITHFUL = OLD.replace("// 2", "// 3"), OLD.replace("cents // 2", "divmod(cents, 2)[0]")
FILES = {
    "shop.py": OLD,
    "tests/test_shop.py": "from shop import price\n\n\ndef test_price():\n    assert price(90, 'none') == 90\n",
}
CALL = f"price(90, {CODE!r})"
