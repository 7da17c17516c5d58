"""A definition as text, in full and in brief."""

import ast
import copy
from collections.abc import Collection

from msgspec.structs import replace

from audition.python.locate import Module
from audition.python.nodes import FunctionNode, statements
from audition.python.text import any_word, end_line, first_line, indent_of, is_too_deep, with_lf
from audition.sampling.budget import Excerpt, clipped, tokens_in
from audition.sampling.context.secrets import redact

_LONGEST = 600  # tokens; one long definition must not crowd out all the others
_BRIEF = 80
_AROUND = 5  # lines


def source_of(module: Module, node: ast.stmt) -> str:
    """As it is written, moved to the left margin."""
    lines = [with_lf(line) for line in module.lines[first_line(node) : end_line(node)]]
    margin = indent_of(lines[0])
    return "".join(line.removeprefix(margin) for line in lines).rstrip()


def excerpt(module: Module, node: ast.stmt, *forms: str) -> Excerpt:
    return Excerpt(
        module.path, node.lineno, tuple(dict.fromkeys(clipped(redact(form), _LONGEST) for form in forms if form))
    )


def quote(module: Module, node: ast.stmt, used: Collection[str] = (), without: Collection[ast.stmt] = ()) -> Excerpt:
    """Of a class's methods, only those in `used` show their bodies, and those in `without` are left out."""
    if isinstance(node, ast.ClassDef):
        forms = (
            _class(node, without, bodies={*used, "__init__", "__post_init__"}, others=True),
            _class(node, without, bodies={*used, "__init__", "__post_init__"}, others=False),
            _class(node, without, bodies={"__init__"}, others=False, named=used),
            clipped(redact(_class(node, without, bodies=(), others=False, named={*used, "__init__"})), 2 * _BRIEF),
        )
        return Excerpt(module.path, node.lineno, tuple(dict.fromkeys(map(redact, filter(None, forms)))))
    if isinstance(node, FunctionNode):
        return excerpt(module, node, source_of(module, node), outline(node))
    text = redact(source_of(module, node))
    return excerpt(module, node, text, clipped(text, _BRIEF))


def quote_briefly(module: Module, node: ast.stmt, used: Collection[str], without: Collection[ast.stmt]) -> Excerpt:
    """No more than it takes to call it."""
    whole = quote(module, node, used, without)
    return replace(whole, forms=whole.forms[-2:] if isinstance(node, ast.ClassDef) else whole.forms[-1:])


def quote_in_class(module: Module, node: ast.stmt, word: str) -> Excerpt:
    """A function under its class's name. In brief, it is only the lines around those that have this word."""
    function = module.around(node.lineno - 1)
    lead = f"# in class {function.classes[-1].name}\n" if function and function.classes else ""
    lines = source_of(module, node).split("\n")
    has_it = [at for at, line in enumerate(lines) if at and any_word([word]).search(line)]
    near = {0, *(at + step for at in has_it[:3] for step in range(-_AROUND, _AROUND + 1))}
    brief = (line if at in near else "    ..." for at, line in enumerate(lines) if near & {at, at - 1})
    assert isinstance(node, FunctionNode)
    whole = _unparsed(_with_body(node, statements(node)))
    forms = [whole, "\n".join(brief) if has_it else outline(node)]
    if has_it and tokens_in(whole) > _LONGEST:  # cutting it short might lose the very call
        forms.remove(whole)
    return excerpt(module, node, *(lead + form for form in forms if form))


def outline(node: FunctionNode | ast.ClassDef) -> str:
    return _unparsed(_with_body(node, []))


def _unparsed(node: ast.stmt) -> str:
    """Empty if the code is nested more deeply than `ast.unparse` can follow. The prompt then goes without it."""
    return "" if is_too_deep(node) else ast.unparse(node)


def _class(
    node: ast.ClassDef,
    without: Collection[ast.stmt],
    bodies: Collection[str],
    others: bool,
    named: Collection[str] = (),
) -> str:
    members: list[ast.stmt] = []
    for member in statements(node):
        if member in without:
            continue
        if not isinstance(member, FunctionNode | ast.ClassDef):
            members.append(member)
        elif member.name in bodies and isinstance(member, FunctionNode):
            members.append(_with_body(member, statements(member)))
        elif others or member.name in named:
            members.append(_with_body(member, []))
    return _unparsed(_with_body(node, [member for member in members if not is_too_deep(member)]))


def _with_body(node: FunctionNode | ast.ClassDef, body: list[ast.stmt]) -> ast.stmt:
    """A copy of the definition with this body, and with only the first line of its docstring."""
    summary = (ast.get_docstring(node) or "").partition("\n")[0]
    shown = copy.copy(node)
    shown.body = [*([ast.Expr(ast.Constant(summary))] if summary else []), *(body or [ast.Expr(ast.Constant(...))])]
    return shown
