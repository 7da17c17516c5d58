"""Read syntax that is newer than Audition's own Python, by asking the project's."""

import ast
import contextlib
import functools
import marshal
import subprocess
import sys
from collections.abc import Callable, Iterator
from typing import Any

from audition.errors import Refusal
from audition.python.text import newer_parser
from audition.testing.running.interpreter import GUEST

_SECONDS = 30


@contextlib.contextmanager
def reading_with(python: Callable[[], str]) -> Iterator[None]:
    """For the length of the block, the interpreter that `python` names gets whatever Audition's cannot parse."""
    token = newer_parser.set(functools.partial(_parse, python))
    try:
        yield
    finally:
        newer_parser.reset(token)


def _parse(python: Callable[[], str], text: str) -> ast.Module | None:
    match _asked(python(), text):
        case (str(message), int(line)):
            raise SyntaxError(message, (None, line, None, None))
        case dict() as tree:
            return ast.Module(_node(tree["body"]), [])
    return None


@functools.lru_cache(maxsize=64)
def _asked(python: str, text: str) -> object:
    command = (python, "-I", "-S", "-W", "ignore", GUEST / "audition_guest/syntax.py", str(sys.version_info.minor))
    done = subprocess.run(command, input=text.encode(errors="surrogatepass"), capture_output=True, timeout=_SECONDS)
    if done.returncode:
        raise Refusal(f"{python} failed while reading a file: {done.stderr.decode(errors='replace').strip()[-300:]}")
    return marshal.loads(done.stdout) if done.stdout else None


def _node(data: Any) -> Any:
    """A kind of node that is unknown here becomes a call with the same parts, so that an edit to any of them shows."""
    if isinstance(data, list):
        return [_node(part) for part in data]
    if not isinstance(data, dict):
        return data
    kind, fields = data["_kind"], {name: _node(value) for name, value in data.items() if name != "_kind"}
    if hasattr(ast, kind):
        node = getattr(ast, kind)()
        vars(node).update(fields)
        return node
    place = {name: fields.pop(name) for name in ast.expr._attributes}
    parts = [part for value in fields.values() for part in (value if isinstance(value, list) else [value])]
    arguments = [part if isinstance(part, ast.expr) else ast.Constant(part, **place) for part in parts]
    call = ast.Call(ast.Name(kind, ast.Load(), **place), arguments, [], **place)
    return ast.Assign([fields["name"]], call, **place) if kind == "TypeAlias" else call
