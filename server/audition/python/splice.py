"""Put a change into a module. Every line that it does not touch keeps its bytes."""

import ast
import re
import sys
from collections.abc import Iterator, Sequence

from audition.errors import InvalidReply, Refusal
from audition.model.code import Change
from audition.python.isolate import isolated
from audition.python.locate import Function, Module, read_module
from audition.python.names import Import, bindings, free_names, same_meaning
from audition.python.text import compiling, encode_as_declared, end_line, first_line, parse, split_lines, with_lf

Edit = tuple[int, int, str]  # replace the lines from start to end with this text


def splice(module: Module, function: Function, change: Change) -> str:
    """The module's new text. Raises InvalidReply if the change clashes with the module or does not compile in it."""
    edits = [
        *(_import_edit(module, function, line) for line in change.imports if _is_new(line, module, module.tree)),
        *_helper_edits(module, function, change),
        _function_edit(function, change.function),
        *((function.end, function.end, "\n" + method) for method in _new_methods(module, function, change)),
    ]
    text = apply_edits(module.lines, _spaced(module, edits))
    try:
        encode_as_declared(text)
        with compiling():
            alone = isolated(module, function, change.function) if len(edits) == 1 else None
            compile(alone or with_lf(text), module.path, "exec", dont_inherit=True)
    except UnicodeEncodeError as error:
        raise InvalidReply(f"the file's encoding, {error.encoding}, cannot hold the reply's characters") from None
    except SyntaxError as error:
        raise InvalidReply(f"syntax error in the reply: {error.msg}") from None
    return text


def adds_support(module: Module, function: Function, spliced: str, change: Change) -> bool:
    """Whether the change touched anything outside the function."""
    return spliced != apply_edits(module.lines, [_function_edit(function, change.function)])


def transplant(source: Module, name: str, into: Module) -> Module:
    """`into`, holding the function as `source` has it. A new function takes the same place among its neighbours."""
    function = source.functions[name]
    if name in into.functions:
        edit = _function_edit(into.functions[name], function.text)
    else:
        edit = _placement(source, function, into)
    moved = read_module(into.path, apply_edits(into.lines, [edit]))
    if name not in moved.functions or moved.functions[name].text != function.text:
        raise _needs_whole_file(source, function)
    return moved


def apply_edits(lines: Sequence[str], edits: Sequence[Edit]) -> str:
    """Apply edits given with LF, in the line ending that the file uses where they land."""
    result = list(lines)
    for _, (start, end, text) in sorted(enumerate(edits), key=lambda pair: (pair[1][:2], pair[0]), reverse=True):
        nearby = "".join(lines[max(start - 1, 0) : start + 1])
        newline = (re.findall(r"\r\n|\r|\n", nearby) or ["\n"])[-1]
        if start and not result[start - 1].endswith(("\r", "\n")):
            result[start - 1] += newline
        new = split_lines(text if end >= len(result) or not text else text.removesuffix("\n") + "\n")
        result[start:end] = [line.replace("\n", newline) for line in new]
    text = "".join(result)
    return text.rstrip("\r\n") if lines and not lines[-1].endswith(("\r", "\n")) else text


def _function_edit(function: Function, text: str) -> Edit:
    old, new = split_lines(function.text), split_lines(text)
    kept = next((i for i, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))
    return function.start + kept, function.end, "".join(new[kept:])


def _is_new(statement: str, module: Module, scope: ast.AST) -> bool:
    """False if the scope already has this definition. It must not give one of the scope's names another meaning."""
    new = False
    for name, node in bindings(parse(statement)):
        present = [other for known, other in bindings(scope) if known == name]
        if present and not any(same_meaning(node, other) for other in present):
            raise InvalidReply(f"the reply would rebind `{name}`, which {module.path} already defines")
        if not present and _may_come_from_star(name, module):
            raise InvalidReply(f"the reply would rebind `{name}`, which {module.path} gets from `import *`")
        at_run_time = [other for other in present if not _only_for_typing(other, module)]
        if isinstance(node, ast.Import):
            at_run_time = [other for other in at_run_time if ast.unparse(other).startswith(ast.unparse(node))]
        new |= not at_run_time
    return new


def _may_come_from_star(name: str, module: Module) -> bool:
    return any(known == "*" for known, _ in bindings(module.tree)) and name in free_names(*module.tree.body)


def _only_for_typing(node: ast.stmt, module: Module) -> bool:
    guards = (
        part for part in module.tree.body if isinstance(part, ast.If) and "TYPE_CHECKING" in ast.unparse(part.test)
    )
    return any(guard.lineno <= node.lineno <= end_line(guard.body[-1]) for guard in guards)


def _new_methods(module: Module, function: Function, change: Change) -> Iterator[str]:
    for method in change.methods:
        if _is_new("if True:\n" + method, module, function.classes[-1]):
            yield method


def _helper_edits(module: Module, function: Function, change: Change) -> Iterator[Edit]:
    """Helpers go above the function's top-level statement, so that they exist even if it runs during import."""
    top = next(node for node in module.tree.body if end_line(node) > function.start)
    at = _with_comments_above(module, first_line(top))
    for helper in change.helpers:
        if _is_new(helper, module, module.tree):
            yield at, at, helper + "\n\n"


def _import_edit(module: Module, function: Function, line: str) -> Edit:
    """Place an import where an import sorter would, as far as the module's leading imports allow."""
    body = module.tree.body[ast.get_docstring(module.tree) is not None :]
    leading = body[: next(i for i, node in enumerate(body) if not isinstance(node, Import))]
    new = _import_order(parse(line).body[0])
    before = [node for node in leading if _import_order(node) <= new]
    after = leading[leading.index(before[-1]) + 1 :] if before else leading
    if after and _import_order(after[0])[0] == new[0] and not (before and _import_order(before[-1])[0] == new[0]):
        at = first_line(after[0])
    elif before:
        at = end_line(before[-1])
        line = line if _import_order(before[-1])[0] == new[0] else "\n" + line
    else:
        at = first_line(body[0]) if leading else _with_comments_above(module, first_line(body[0]))
        line += "\n" if isinstance(body[0], Import | ast.Assign | ast.AnnAssign) else "\n\n"
    return at, at, line


def _spaced(module: Module, edits: list[Edit]) -> list[Edit]:
    """Join the imports that land in one place, so that blank lines stand around them and not between."""
    joined: list[Edit] = []
    for start, end, text in edits:
        is_import = start == end and text.lstrip("\n").startswith(("import ", "from "))
        same_place = [i for i, edit in enumerate(joined) if edit[:2] == (start, end)]
        if is_import and same_place:
            earlier = joined[same_place[0]][2]
            lines = sorted(
                filter(None, (earlier + text).split("\n")), key=lambda line: _import_order(parse(line).body[0])
            )
            above, below = earlier[: len(earlier) - len(earlier.lstrip("\n"))], earlier[len(earlier.rstrip("\n")) :]
            joined[same_place[0]] = (start, end, above + "\n".join(lines) + below)
        else:
            joined.append((start, end, text))
    return joined


def _import_order(node: ast.stmt) -> tuple[int, bool, str]:
    assert isinstance(node, Import)
    name = node.names[0].name if isinstance(node, ast.Import) else "." * node.level + (node.module or "")
    top = name.partition(".")[0]
    section = 0 if top == "__future__" else 1 if top in sys.stdlib_module_names else 2 if top else 3
    return section, isinstance(node, ast.ImportFrom), name.lower()


def _with_comments_above(module: Module, line: int) -> int:
    """Comments that touch a statement belong to it, unless they open the file, as `#!` and encoding lines must."""
    start = line
    while start and module.lines[start - 1].startswith("#"):
        start -= 1
    return start if start and not module.lines[start - 1].strip() else line


def _placement(source: Module, function: Function, into: Module) -> Edit:
    siblings = function.classes[-1].body if function.classes else source.tree.body
    scope: ast.Module | ast.ClassDef = into.tree
    for owner in function.classes:
        same = [node for node in scope.body if isinstance(node, ast.ClassDef) and node.name == owner.name]
        if not same:
            raise _needs_whole_file(source, function)
        scope = same[-1]
    if function.node not in siblings:  # it stands under an `if` or a `try`
        raise _needs_whole_file(source, function)
    position = siblings.index(function.node)
    present = {_identity(node): node for node in scope.body}
    above = next((present[key] for key in map(_identity, reversed(siblings[:position])) if key in present), None)
    below = next((present[key] for key in map(_identity, siblings[position + 1 :]) if key in present), None)
    if below is not None and above is None:
        at = _with_comments_above(into, first_line(below))
        return at, at, function.text + "\n" * _blank_run(source.lines[function.end :])
    at = end_line(above) if above else end_line(scope) if isinstance(scope, ast.ClassDef) else len(into.lines)
    blank = _blank_run(source.lines[: _with_comments_above(source, function.start)][::-1])
    if above is None:
        blank = max(0, blank - _blank_run(into.lines[:at][::-1])) if at else 0
    return at, at, "\n" * blank + function.text


def _identity(node: ast.stmt) -> object:
    """What a statement is known by when its text has been edited."""
    names = [name for name, _ in bindings(ast.Module([node], []))]
    decorators = [
        ast.dump(decorator) for decorator in getattr(node, "decorator_list", ()) if isinstance(decorator, ast.Attribute)
    ]
    return (*names, *decorators) if names else ast.dump(node)


def _blank_run(lines: Sequence[str]) -> int:
    return next((count for count, line in enumerate(lines) if line.strip()), len(lines))


def _needs_whole_file(source: Module, function: Function) -> Refusal:
    return Refusal(
        f"The code around `{function.name}` in {source.path} is not committed yet, so the function cannot go in alone. "
        f"Commit that code first, or commit the whole file too: --with {source.path}"
    )
