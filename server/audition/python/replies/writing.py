"""Write edits back as a reply, for a model that is asked to revise them."""

import ast
from collections.abc import Iterator, Sequence

from audition.model.code import FileEdit, Target
from audition.python import layout
from audition.python.locate import Module, read_module
from audition.python.names import Import, bindings
from audition.python.nodes import statements
from audition.python.replies.statements import new_comments_above
from audition.python.text import decode, end_line, fenced, first_line, indent_of, with_lf


def as_reply(edits: Sequence[FileEdit], targets: Sequence[Target]) -> str:
    """The changed and added definitions as fenced blocks, which `read_reply` reads back to the same edits."""
    is_unchanged = all(edit.before == edit.after for edit in edits)
    blocks = {}
    for edit in edits:
        before, after = (read_module(edit.path, decode(side or b"", edit.path)) for side in (edit.before, edit.after))
        # A reply must give a target, so where nothing changes it repeats them.
        forced = [after.functions[target.name].node for target in targets if is_unchanged and target.path == edit.path]
        if parts := list(_differences(before, before.tree, after, after.tree, forced)):
            blocks[edit.path] = fenced("\n".join(parts))
    if {*blocks, *(target.path for target in targets)} == {targets[0].path}:
        return "".join(blocks.values())
    return "\n\n".join(f"{path}\n{block}" for path, block in blocks.items())


def _differences(
    before: Module,
    old: ast.Module | ast.ClassDef,
    after: Module,
    new: ast.Module | ast.ClassDef,
    forced: Sequence[ast.stmt],
) -> Iterator[str]:
    known = {_text(before, node) for node in old.body}
    imported = {
        ast.unparse(node) for _, node in bindings(ast.Module([n for n in old.body if isinstance(n, Import)], []))
    }
    old_classes = {node.name: node for node in old.body if isinstance(node, ast.ClassDef)}
    for node in statements(new) if isinstance(new, ast.ClassDef) else new.body:
        text = _text(after, node)
        if text in known and not any(node.lineno <= part.lineno <= end_line(node) for part in forced):
            continue
        if isinstance(node, Import) and new is after.tree:
            singles = (ast.unparse(single) for _, single in bindings(ast.Module([node], [])))
            yield from (f"{line}\n" for line in singles if line not in imported)
        elif isinstance(node, ast.ClassDef) and node.name in old_classes:
            members = "\n".join(_differences(before, old_classes[node.name], after, node, forced))
            yield layout.heading(after.lines, node) + (members or f"{indent_of(text)}    ...\n")
        else:
            comments = new_comments_above(after.lines, node, before.text)
            yield "".join(f"{indent_of(text)}{comment}\n" for comment in comments) + text


def _text(module: Module, node: ast.stmt) -> str:
    if hasattr(node, "body"):
        return with_lf("".join(module.lines[first_line(node) : end_line(node)])).removesuffix("\n") + "\n"
    margin = indent_of(module.lines[node.lineno - 1])
    return f"{margin}{layout.source_of(module.lines, node)}{layout.comment_after(module.lines, node)}\n"
