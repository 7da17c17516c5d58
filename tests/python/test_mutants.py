"""The mistakes that are tried, and the one text that holds them all."""

import ast

import pytest

from audition.guest.audition_guest.switch import SWITCH
from audition.python.changes.statement_diff import statements_inside
from audition.python.idle_parameters import idle_parameters
from audition.python.idle_tests import why_idle
from audition.python.locate import read_module
from audition.python.mutants.mistakes import mistakes_in
from audition.python.mutants.texts import Written, switched

AWKWARD = """\
async def f(items, é, limit=3):
    'ü'; total = 0
    for item in sorted(x + 1 for x in items if x > é):  # é
        if(item)and(not é) or item in (1, 2):
            total += min(item,
                         limit * 2)
        elif 0 < item <= limit: continue
        else:
            await send(f"{item['a'] + 1}" f"!", key=item.strip())
            break
    try:
        é.count = total[1:-1]
    except (KeyError, ValueError):
        del é[0]
    while (n := total - 1) != 0.5:
        yield lambda: -n if n else True
"""


def written_in(text):
    module = read_module("m.py", text)
    statements = (each for function in module.functions.values() for each in statements_inside(function.node))
    found = (Written(module, mistake) for statement in statements for mistake in mistakes_in(statement))
    return module, [written for written in found if written.can_be_switched]


class Switching(ast.NodeTransformer):
    """Keeps what runs while the switch has one number."""

    def __init__(self, number):
        self.number = number

    def visit(self, node):
        match node:
            case ast.If(ast.Compare(ast.Name(name), _, [ast.Constant(number)])) | ast.IfExp(
                ast.Compare(ast.Name(name), _, [ast.Constant(number)])
            ) if name == SWITCH:
                taken = node.body if number == self.number else node.orelse
                return self.visit(taken[0] if isinstance(taken, list) else taken)
        return self.generic_visit(node)


@pytest.mark.parametrize("text", [AWKWARD, AWKWARD.replace("\n", "\r\n").replace("    ", "\t")], ids=["LF", "CRLF"])
def test_the_switch_gives_each_mutant_as_its_own_text_has_it(text):
    module, all_written = written_in(text)
    together = switched(module, dict(enumerate(all_written, 1)))
    compile(together, "m.py", "exec")
    programs = [ast.dump(ast.parse(alone)) for alone in (text, *(written.text for written in all_written))]
    assert len(set(programs)) == len(programs) > 35
    assert [ast.dump(Switching(number).visit(ast.parse(together))) for number in range(len(programs))] == programs


@pytest.mark.parametrize(
    ("line", "mistakes"),
    [
        ("return a >= b", ["with `a > b` for `a >= b`"]),
        ("return a[:b - 3]", ["with `b + 3` for `b - 3`", "with `b - 4` for `b - 3`"]),
        ("return a.long_enough_to_be_cut_short / b.and_so_is_this", ["with `*` for `/`"]),
        ("if a: pass", ["with `a` never true", "with `a` always true"]),
        ("return g(a, key=b, timeout=c)", ["without `key=b` in `g(...)`"]),
        ("self.total = a", ["without `self.total = a`"]),
        ("return a", ["with `None` for `a`"]),
        ("if a > 1: self.logger.info(a + 1)", []),
        ("raise ValueError(a + 1)", []),
        ("assert a > 0", []),
    ],
)
def test_a_mistake_in_words(line, mistakes):
    assert [written.words for written in written_in(f"def f(a, b):\n    {line}\n")[1]] == mistakes


@pytest.mark.parametrize(
    ("body", "is_idle"),
    [
        ("try:\n        assert f() == 1\n    except Exception:\n        pass", True),
        ("try:\n        self.assertEqual(f(), 1)\n    except AssertionError as e:\n        print(e)", True),
        ("try:\n        f()\n    except Exception:\n        pass", True),
        ("with suppress(Exception):\n        assert f()", True),
        ("assert f() == 1 or True", True),
        ("assert (f() == 1, 'why')", True),
        ("assert len(f()) >= 0", True),
        ("f() == 1", True),
        ("return\n    assert f()", True),
        ("return f() == 1", True),
        ("assert True", True),
        ("r = validate_email('a')\n    assert r == r", True),
        ("try:\n        f()\n        self.fail()\n    except Exception as e:\n        log.info(e)", True),
        ("try:\n        c = helper()\n    except Exception:\n        pytest.skip()\n    run(c)", False),
        ("with suppress(Exception):\n        cart.check()\n    cart.close()", False),
        ("f()", False),
        ("f()\n    assert True", False),
        ("f() == 1\n    assert g()", False),
        ("assert f() == f()", False),
        ("with pytest.raises(TypeError):\n        f() < 1", False),
        ("try:\n        assert f()\n    except ValueError:\n        pass", False),
        ("try:\n        f()\n    except Exception:\n        pass\n    else:\n        assert False", False),
        ("try:\n        f()\n        pytest.fail('no')\n    except Exception:\n        pass", False),
        ("try:\n        assert f()\n    except Exception as e:\n        errors.append(e)", False),
        ("helper()\n    assert f() or True", False),
        ("if x:\n        return\n    assert f()", False),
    ],
)
def test_whether_a_test_can_fail(body, is_idle):
    assert bool(why_idle(ast.parse(f"def test():\n    {body}").body[0], {"helper"})) == is_idle


@pytest.mark.parametrize(
    ("text", "idle"),
    [
        ("def f(a, b, _c):\n    return a\nf(1, 2, 3)", ["b"]),
        ("def f(a, b):\n    b = 2\n    return a + b\nf(1, 2)", ["b"]),
        ("def f(a, b):\n    b = b or 2\n    del a\nf(1, 2)", []),
        ("def f(a, b):\n    return '{b}'.format(**locals())\nf(1, 2)", []),
        ("def f(a, b):\n    return a\nf(1, 2)\nregister(f)", []),
        ("@route\ndef f(a, b):\n    return a\nf(1, 2)", []),
        ("class C(Base):\n    def f(self, a):\n        return 1\nC().f(1)", []),
    ],
)
def test_a_parameter_is_idle_only_where_no_interface_demands_it(text, idle):
    module = read_module("m.py", f"{text}\n")
    (function,) = module.functions.values()
    assert [parameter.arg for parameter in idle_parameters(function, [module])] == idle


def test_the_line_that_is_shown_is_the_one_that_ran():
    shown = [written.mutant for written in written_in("def f(a, b, c):\n    return c - a * b\n")[1]]
    assert shown == ["return c + a * b", "return c - (a + b)"]
