"""On Python 3.11 the map's trace rewrites bytecode, which must change nothing that the code or its tests can see."""

import asyncio.tasks
import dis
import inspect
import sys
import tarfile
import traceback
from types import CodeType

import pytest

from audition.guest.audition_guest.prologues import Prologues

pytestmark = pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="other versions are traced in other ways")
SOURCE = """\
def halves(numbers):
    for number in numbers:
        try:
            yield divide(2, number)
        except TypeError:
            yield None

def divide(top, bottom):
    return (lambda: top / bottom)()

def unused():
    pass
"""


def with_prologues(source, noted):
    prologues = Prologues("/project", lambda code: noted.append(code.co_name), pytest.fail)
    original = compile(source, "/project/module.py", "exec")
    return prologues, original, prologues._for_module(original)


def test_each_function_is_noted_once_a_test_and_errors_keep_their_handlers_and_lines():
    noted, names = [], {}
    prologues, _, code = with_prologues(SOURCE, noted)
    exec(code, names)
    assert list(names["halves"]([1, "a", 4])) == [2, None, 0.5]
    assert noted == ["<module>", "halves", "divide", "<lambda>"]
    prologues.clear()
    with pytest.raises(ZeroDivisionError) as raised:
        list(names["halves"]([0]))
    assert [frame.lineno for frame in traceback.extract_tb(raised.tb)[1:]] == [4, 9, 9]
    assert noted[4:] == ["halves", "divide", "<lambda>"]


def described(code):
    """Each instruction that has a place in the source, with that place and with those of its handlers."""
    instructions = {each.offset: each for each in dis.get_instructions(code)}
    handlers = dis.Bytecode(code).exception_entries
    for offset, each in instructions.items():
        if each.positions.col_offset is not None:
            around = (handler for handler in handlers if handler.start <= offset < handler.end)
            yield each.opname, each.positions, [(instructions[own.target].opname, own.depth) for own in around]
    for part in code.co_consts:
        if isinstance(part, CodeType):
            yield from described(part)


@pytest.mark.parametrize("module", [tarfile, asyncio.tasks])
def test_every_instruction_of_a_large_module_keeps_its_place_and_its_handler(module):
    _, original, changed = with_prologues(inspect.getsource(module), [])
    assert changed.co_code != original.co_code
    assert list(described(changed)) == list(described(original))
