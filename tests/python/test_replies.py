import pytest

from audition.errors import InvalidReply
from audition.python.extract import extract
from audition.python.locate import read_module
from audition.python.splice import splice
from projects import HEADER, RIGHT, RIGHT_BODY, SOLVED, STUB, WRONG, fenced, reply

CODE = f"def discount(price, percent):\n    {RIGHT_BODY}\n"


def applied(text, source=STUB, name="discount"):
    module = read_module("shop/prices.py", source)
    return splice(module, module.named(name), extract(text, module, module.named(name)))


@pytest.mark.parametrize(
    "text",
    [
        CODE,
        f"Here it is:\n\n{CODE}\nIt never goes below zero.",
        f"Call it so:\n{fenced('print(discount(1, 2))')}\n{RIGHT}\nDone.",
        f"A first try:\n{WRONG}\nBetter:\n{RIGHT}",
        f"<think>\n{WRONG}\n</think>\n{RIGHT}",
        f"{RIGHT.replace('max', 'min')}\n</think>\n    {RIGHT_BODY}",
        f"    {RIGHT_BODY}\n",
        f"    {RIGHT_BODY}\n\n\ndef unrelated():\n    pass\n",
        fenced(RIGHT_BODY),
        f"~~~py\n{CODE}~~~",
        f"```python\n{CODE}",
        "- Step one:\n\n  ```\n" + "".join(f"  {line}\n" for line in CODE.splitlines()) + "  ```",
        RIGHT.replace("\n", "\r\n"),
        RIGHT.replace("    ", "\t"),
        RIGHT.replace("    ", "  "),
        fenced(f"import os\n\n{CODE}\nif __name__ == '__main__':\n    print(discount(int(input()), os.getpid()))"),
        f'```python\ndef discount(price, percent):\n    """\n    ```\n    x\n    ```\n    """\n    {RIGHT_BODY}\n```',
        fenced(f"@cached\ndef discount(price: float, percent: int = 3) -> float:\n    {RIGHT_BODY}"),
        fenced(f"def discount(price, percent): {RIGHT_BODY}"),
        fenced(f"class Shop:\n    def discount(price, percent):\n        {RIGHT_BODY}"),
    ],
)
def test_only_the_body_is_taken(text):
    assert applied(text) == SOLVED


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "empty"),
        ("Sorry", "does not define"),
        (fenced("print(discount(1, 2))"), "does not define"),
        (fenced("def rebate(price):\n    return 1"), "does not define"),
        (f"<think>\n{RIGHT}", "empty"),
        (reply("return (1"), "syntax error"),
        (f"{RIGHT}\nOr rather:\n{reply('return (1')}", "syntax error"),
        (reply("await price"), "syntax error"),
        (reply("return '\0'"), "syntax error"),
        (reply('"""Only words."""'), "no body"),
        (reply("if price:", "    ...", "return 0"), "leaves code out"),
        (reply("price += 1", "# the rest of the function stays the same", "return 0"), "leaves code out"),
        (reply("return pow(price, 2)", above="from math import pow\n"), "shadow the builtin `pow`"),
        (reply("return " + "(" * 5000 + ")" * 5000), "syntax error"),
        (reply("return " + "1+" * 20000 + "1"), "nested too deeply"),
        ("```\n" * 40000, "does not define"),
        ("x" * 300_000, "over 200,000"),
    ],
    ids=lambda value: value[:20],
)
def test_an_unusable_reply_says_why(text, reason):
    with pytest.raises(InvalidReply, match=reason):
        applied(text)


def test_needed_imports_and_helpers_come_along_and_others_do_not():
    text = fenced("""
        import math, sys
        from decimal import Decimal
        LIMIT = 100
        UNUSED = 1

        def discount(price, percent):
          return _floor(price) * Decimal(percent) / LIMIT

        def _floor(x):
          return math.floor(x)
    """)
    assert applied(text, '"""Prices."""\n\nimport os\n\nimport attr\n\n\n# Public.\n' + STUB) == (
        '"""Prices."""\n\nimport math\nimport os\nfrom decimal import Decimal\n\nimport attr\n\n\n'
        "LIMIT = 100\n\n\ndef _floor(x):\n    return math.floor(x)\n\n\n"
        f"# Public.\n{HEADER}    return _floor(price) * Decimal(percent) / LIMIT\n"
    )


def test_a_forgotten_standard_import_goes_below_the_opening_comments():
    source = "#!/usr/bin/env python\n# coding: utf-8\n" + STUB
    assert applied(reply("return math.prod(Counter(price))"), source).startswith(
        "#!/usr/bin/env python\n# coding: utf-8\nimport math\nfrom collections import Counter\n\n\ndef discount"
    )


@pytest.mark.parametrize(
    ("present", "offered"),
    [
        ("import rate", "from rate import rate"),
        ("rate = 1", "rate = 2"),
        ("def rate():\n    return 1", "def rate():\n    return 2"),
        ("from tax import *\nX = rate", "rate = 2"),
        ("for rate in (1, 2):\n    pass", "rate = 3"),
    ],
)
def test_a_reply_cannot_rebind_a_name_of_the_module(present, offered):
    with pytest.raises(InvalidReply, match="rebind `rate`"):
        applied(reply("return rate", above=offered + "\n"), f"{present}\n\n\n{STUB}")


@pytest.mark.parametrize(
    ("present", "offered"),
    [
        ("rate = 1", "rate = 1"),
        ("from .tax import rate", "from shop.tax import rate"),
        ("rate = 1", "from shop.prices import rate"),
        ('def rate():\n    """Words."""\n    return 1', "def rate():\n    return 1"),
        ("def rate():\n    return 1", "def rate():\n    ..."),
    ],
)
def test_what_the_module_already_has_is_dropped(present, offered):
    above = f"{present}\n\n\n"
    assert applied(reply("return rate", above=offered + "\n"), above + STUB) == f"{above}{HEADER}    return rate\n"


def test_a_method_brings_the_new_methods_that_it_calls():
    source = "class Cart:\n\tdef size(self):\n\t\treturn 1\n\n\tdef total(self): ...\n\n\tlimit = 3\n"
    text = fenced('''
        class Cart:
            def size(self):
                return 99
            def total(self):
                if self.size():
                    return self._label() + """a
          b"""
            def _label(self):
                return "x"
    ''')
    assert applied(text, source, "Cart.total") == (
        "class Cart:\n\tdef size(self):\n\t\treturn 1\n\n\tdef total(self):\n\t\tif self.size():\n"
        '\t\t\treturn self._label() + """a\n  b"""\n\n\tdef _label(self):\n\t\treturn "x"\n\n\tlimit = 3\n'
    )


def test_a_character_that_the_files_encoding_lacks():
    with pytest.raises(InvalidReply, match="encoding"):
        applied(reply("return '€'"), "# coding: latin-1\n" + STUB)
