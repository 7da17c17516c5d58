"""The sentences that ask a model for code. docs/models.md has the measurements behind those for one function's body."""

import ast
import copy
import re
from collections.abc import Sequence
from itertools import groupby
from textwrap import dedent

from audition.model.code import Scope
from audition.python.layout import header, heading, reindent
from audition.python.locate import Function, Module
from audition.python.text import fenced

Targets = Sequence[tuple[Module, Function]]

ONE_FUNCTION = "Reply with the whole function in one code block."
_GENERAL = "Solve the general problem, not only the tests."
_SUPPORT = "Put any new imports and helpers in the same block, above {it}, and repeat nothing else."
_ONLY_CHANGES = (
    "Give each definition that you change or add in full, a method inside its class, and repeat nothing else."
)


def task(targets: Targets) -> list[str]:
    """What to write, each file's targets under a sentence of their own."""
    parts = []
    for path in dict.fromkeys(module.path for module, _ in targets):
        in_file = sorted((pair for pair in targets if pair[0].path == path), key=lambda pair: pair[1].start)
        stubs = {function.is_stub for _, function in in_file}
        verb = "Write or rewrite" if len(stubs) > 1 else "Write" if True in stubs else "Rewrite"
        if len(targets) == 1:
            parts += [f"{verb} {subject(*in_file[0])}.", fenced(shown(*in_file[0]))]
        else:
            names = ", ".join(f"`{function.name.partition('#')[0]}`" for _, function in in_file)
            parts += [f"{verb} this Python code in {path}: {names}.", fenced(_inside_classes(in_file))]
    return parts


def reply_format(targets: Targets, scope: Scope, is_embedded: bool) -> str:
    """How to reply, and what the reply may change. The embedded model follows short instructions better."""
    several = len(targets) > 1
    several_files = scope is Scope.PROJECT or len({module.path for module, _ in targets}) > 1
    if several_files and is_embedded:  # its reply is stopped at the end of the first block
        form = "Reply with one code block. Begin each file's part with a comment that holds only the file's path."
    elif several_files:
        form = "Reply with one code block for each file, and put the file's path alone on the line before the block."
    elif scope is Scope.FILE:
        form = "Reply with one code block."
    else:
        form = "Reply with all of these functions, whole, in one code block." if several else ONE_FUNCTION
    its, it = ("their", "them") if several else ("its", "it")
    plural = "s" if several else ""
    allowed = {
        Scope.BODY: f"Keep {its} signature{plural}.",
        Scope.FUNCTION: f"You may change {its} signature{plural}, decorators and docstring{plural}, but no doctest.",
        Scope.FILE: f"You may change anything in {'these files' if several_files else 'the file'} except tests.",
        Scope.PROJECT: "You may change any Python source file and add new ones, but never a test or a conftest.py.",
    }[scope]
    if scope in (Scope.FILE, Scope.PROJECT):
        return f"{form} {allowed} {_ONLY_CHANGES}" + ("" if is_embedded else f" {_GENERAL}")
    if is_embedded:
        return form if scope is Scope.BODY else f"{form} {allowed}"
    return f"{form} {allowed} {_SUPPORT.format(it=it)} {_GENERAL}"


def prefill(targets: Targets, scope: Scope) -> str:
    """How the embedded model's reply is begun for it. It never holds what the scope lets the model change."""
    module = targets[0][0]
    function = min((function for other, function in targets if other.path == module.path), key=lambda f: f.start)
    lines = ["```python"]
    if scope is Scope.PROJECT or any(other.path != module.path for other, _ in targets):
        lines.append(f"# {module.path}")
    if scope is Scope.BODY:
        opening: ast.stmt = _signature(function)
        for owner in reversed(function.classes if len(targets) > 1 else ()):
            inner, opening = opening, copy.copy(owner)
            opening.body, opening.decorator_list = [inner], []
        lines.append(ast.unparse(opening).replace(":\n\n", ":\n", len(function.classes) * (len(targets) > 1)))
    # No line end follows: a model writes that together with the next line's indentation, as one token.
    return "\n".join(lines)


def subject(module: Module, function: Function) -> str:
    name, classes = function.node.name, function.classes
    what = f"method `{name}` of the class `{classes[-1].name}`" if classes else f"function `{name}`"
    return f"the Python {what} in {module.path}"


def shown(module: Module, function: Function) -> str:
    """The function at the left margin. A stub loses its placeholder, which a small model would copy."""
    top = header(module, function)
    if function.is_stub:
        return dedent(top).rstrip()
    # A plain dedent keeps the docstring in line, but would change the value of any other string that spans lines.
    has_long_string = re.search(r"['\"]{3}", function.text.removeprefix(top))
    return (reindent(function.text, "", "    ") if has_long_string else dedent(function.text)).rstrip()


def _inside_classes(targets: Targets) -> str:
    """One file's targets under their `class` lines, since several classes may each have a method of one name."""
    parts = []
    for classes, group in groupby(targets, key=lambda pair: pair[1].classes):
        texts = [header(module, function) if function.is_stub else function.text for module, function in group]
        code = "".join(heading(targets[0][0].lines, owner) for owner in classes) + "\n".join(texts)
        parts.append(code)
    return "\n\n".join(parts)


def _signature(function: Function) -> ast.stmt:
    bare = copy.copy(function.node)
    # A long docstring goes in too, or every sample would spend most of its time copying it out.
    is_long = "\n" in (ast.get_docstring(bare) or "")
    bare.body, bare.decorator_list = bare.body[:is_long], []
    return bare
