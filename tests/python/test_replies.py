import contextlib
import time

import pytest

from audition.errors import InvalidReply
from audition.model.code import Scope
from projects import HEADER, RIGHT, RIGHT_BODY, SOLVED, STUB, WRONG, fenced, reply
from python.replying import read

CODE = f"def discount(price, percent):\n    {RIGHT_BODY}\n"


def applied(text, source=STUB, name="discount"):
    return read(text, {"shop/prices.py": source}, f"shop/prices.py::{name}").files["shop/prices.py"]


@pytest.mark.parametrize(
    "text",
    [
        CODE,
        f"Here it is:\n\n{CODE}\nIt never goes below zero.",
        f"Call it so:\n{fenced('print(discount(1, 2))')}\n{RIGHT}\nDone.",
        f"A first try:\n{WRONG}\nBetter:\n{RIGHT}",
        f"<think>\n{WRONG}\n</think>\n{RIGHT}",
        f"{RIGHT.replace('max', 'min')}\n</think>\n    {RIGHT_BODY}",
        f"[THINK]{WRONG}[/THINK]    {RIGHT_BODY}",
        f"<think>a</think>\n<Reasoning>\n{WRONG}</Reasoning>    {RIGHT_BODY}",
        f"<|channel|>analysis<|message|>So:\n{WRONG}<|end|><|start|>assistant<|channel|>final<|message|>{RIGHT}<|return|>",
        f"analysisSo:\n{WRONG}assistantfinal{RIGHT}",
        f"<think>\n{WRONG}</think>\n<answer>{CODE}</answer>",
        f"{RIGHT}\nYours was:\n{fenced(STUB)}",
        f"solution.py\n{RIGHT}",
        f"This passes tests/test_prices.py:\n{RIGHT}",
        fenced(f"# prices.py\n{CODE}"),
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
        (f"<|channel|>analysis<|message|>{RIGHT}", "empty"),
        (reply("..."), "leaves code out"),
        (reply("# unchanged"), "leaves code out"),
        (reply("def inner():", "    # unchanged", "return inner()"), "leaves code out"),
        (reply("def inner():", "    ########", "return inner()"), "syntax error"),
        (reply("price += 1", "# ... existing code ..."), "leaves code out"),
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
        '"""Prices."""\n\nimport math\nimport os\nfrom decimal import Decimal\n\nimport attr\n\n'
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
        ("rate = 1", "from shop import rate"),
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


def value_of(expression, text, source=STUB):
    exec(applied(text, source), space := {})
    return eval(expression, space)


@pytest.mark.parametrize(
    "support",
    [
        "T = {}\nT['a'] = 1",
        "T = {}\nfor key in 'a':\n    T[key] = 1",
        "T = {}\nT.update(a=1)",
        "T = {'a': 0}\nT['a'] += 1",
        "T = {}\ndef _fill(table):\n    table['a'] = 1\n_fill(T)",
        "T = None\ndef _load():\n    global T\n    T = {'a': 1}\n_load()",
        "T = {}\ndef _put(f):\n    T[f.__name__] = f()\n@_put\ndef a():\n    return 1",
        "T = {}\nclass _Base:\n    def __init_subclass__(cls):\n        T[cls.__name__] = 1\nclass a(_Base):\n    pass",
        "try:\n    from not_installed import T\nexcept ImportError:\n    print('slow')\n    T = {'a': 1}",
        "import sys\nif sys.version_info < (3,):\n    T = None\nelse:\n    T = {'a': 1}",
        "LATER = ['a']\nT = dict.fromkeys(LATER, 1)",
        "T = {later(): 1}",
        "def _make():\n    return {LATER[0]: 1}\nT = _make()",
        "T = {'a': len(GROWN)}",
    ],
)
@pytest.mark.parametrize("is_above", [True, False])
def test_support_arrives_whole_and_runs_after_what_it_needs(support, is_above):
    function = "def discount(price, percent):\n    return T[price]\n"
    demo = "for key in 'ab':\n    print(discount(key, 0))\nT.clear()"
    code = f"{support}\n{function}{demo}" if is_above else f"{function}{support}\n{demo}"
    source = f"{STUB}\n\nLATER = ['a']\nGROWN = []\nGROWN.append(0)\n\n\ndef later():\n    return 'a'\n"
    assert value_of("discount('a', 0)", f"```python\n{code}\n```", source) == 1


def test_handlers_of_a_helper_and_a_counter_come_along():
    text = fenced("""
        from functools import singledispatch
        _calls = 0
        @singledispatch
        def _kind(x):
            return 'other'
        @_kind.register
        def _(x: int):
            return 'int'
        @_kind.register
        def _(x: str):
            return 'str'
        def discount(price, percent):
            global _calls
            _calls += 1
            return _kind(price), _kind(percent)
    """)
    assert value_of("discount(1, '')", text) == ("int", "str")


def test_a_helper_from_a_later_block_precedes_the_constant_that_it_makes():
    text = reply("return T", above="T = _make()\n") + fenced("def _make():\n    return 7")
    assert value_of("discount(0, 0)", text) == 7


@pytest.mark.parametrize(
    ("body", "wanted", "is_renamed"),
    [
        ("return {'cost': cost}['cost'] + dict(cost=cost)['cost']  # cost", 6, True),
        ("return f'é{cost}'", "é3", True),
        ("return discount(cost=cost - 1, percent=0) + 1 if cost else 0", 3, True),
        ("return f'{cost=}'", "cost=3", False),
        ("return (lambda cost: cost)(cost=cost + 1)", 4, False),
        ("price = 10; return cost + price", 13, False),
    ],
)
def test_a_parameter_under_another_name(body, wanted, is_renamed):
    text = fenced(f"def discount(cost, percent):\n    {body}")
    assert value_of("discount(price=3, percent=0)", text) == wanted
    assert ("cost = price" not in applied(text)) == is_renamed
    assert read(text, {"m.py": STUB}, "m.py::discount").dropped == []


def test_a_parameter_that_would_hide_a_builtin_of_the_body():
    with pytest.raises(InvalidReply, match="hides a name"):
        applied(fenced("def f(items):\n    return list(items)"), "def f(list): ...\n", "f")


@pytest.mark.parametrize(
    "line",
    [
        "# Other values are returned unchanged",
        "# remaining items stay the same",
        "# previous value is stored here",
        "# existing logic",
        "# ... and the rest go to the second list",
        "price += 0  # rest of the code unchanged",
        "'# rest of the code unchanged'",
    ],
)
def test_a_comment_that_only_sounds_like_an_omission(line):
    assert line in applied(reply("percent += 0", line, RIGHT_BODY))


@pytest.mark.parametrize(
    ("source", "header"),
    [
        ("def f(): ...  # noqa\n", "def f():  # noqa\n"),
        ("def f(): 'Doc.'  # noqa\n", "def f():  # noqa\n    'Doc.'\n"),
        ("def f(\n    # why\n): pass; pass  # noqa\n", "def f(\n    # why\n):  # noqa\n"),
        ("def f():\n    # above\n    'Doc.'  # beside\n    pass\n", "def f():\n    # above\n    'Doc.'  # beside\n"),
    ],
)
@pytest.mark.parametrize("scope", [Scope.BODY, Scope.FUNCTION])
def test_the_users_comments_outside_the_body_survive(source, header, scope):
    done = read(fenced("def f():\n    return 1"), {"m.py": source}, "m.py::f", scope)
    assert done.files["m.py"] == header + "    return 1\n"


@pytest.mark.parametrize("piece", ["#", " ", "`", "~", '"', "'", "\t", ".", "(", "# a.py ", "</think>", "a/"])
def test_a_reply_that_loops_takes_little_time(piece):
    loop = piece * (100_000 // len(piece))
    start = time.process_time()
    for text in (loop, reply(loop, RIGHT_BODY), reply(f"# {loop}", RIGHT_BODY), f"{loop}\n{RIGHT}", f"{CODE}{loop}`"):
        with contextlib.suppress(InvalidReply):
            applied(text)
    assert time.process_time() - start < 10  # quadratic time would be minutes


@pytest.mark.parametrize("opening", ['"Doc."; import os\n', "from __future__ import annotations; import os\n"])
def test_an_import_goes_below_what_must_open_the_file(opening):
    assert applied(reply("return math.pi"), opening + STUB).startswith(opening + "import math\n")
