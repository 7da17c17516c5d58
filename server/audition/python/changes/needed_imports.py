"""The imports that carried definitions need, and that the file which received them lacks."""

import ast
from collections.abc import Sequence

from audition.python.changes.definitions import Definition, Kind, Lines, Outline
from audition.python.changes.imports import ImportedName, with_names
from audition.python.changes.mentions import mentioned
from audition.python.text import split_lines

Imports = set[tuple[Definition, ImportedName]]  # each name with its statement


def lacking_imports(carried: Sequence[Definition], after: Outline, onto: Outline) -> Imports:
    wanted = mentioned(*(node for found in carried for node in _own_syntax(found)))
    carried_text = "".join(found.text for found in carried)
    present = [found for found in onto.walk() if not found.owner and (found.kind is Kind.CLASS or not found.members)]
    for_typing = {part for found in onto.members if _is_for_typing(found) for part in found.walk()}
    lacking: Imports = set()
    # From the bottom, since an `if TYPE_CHECKING:` that comes along needs an import from above it.
    for top in (top for top in reversed(after.members) if top.imported or _is_for_imports(top)):
        for statement, name in [(part, name) for part in top.walk() for name in part.imported if name.bound in wanted]:
            usable = (found for found in present if _is_for_typing(top) or found not in for_typing)
            providers = [found for found in usable if name.bound in found.bound]
            # `import os.path` is needed even beside `import os`. Any other name that is bound keeps its meaning.
            is_submodule = not name.alias and "." in name.name and name.name in carried_text
            if not providers or (is_submodule and all(p.imported and name not in p.imported for p in providers)):
                lacking.add((statement, name))
                wanted |= mentioned(*(node for clause in top.members for node in _own_syntax(clause)))
    return lacking


def around_imports(after: Outline, lacking: Imports) -> tuple[Lines, Lines]:
    """The module's lines without these imports, and with them: the two sides of an edit that adds only them."""
    needed = {name for _, name in lacking}
    statements = {statement for statement, _ in lacking}
    without: list[str] = []
    complete: list[str] = []
    for top in after.members:
        lines = top.blank + top.lines
        if statements.isdisjoint(top.walk()):
            without += lines
        elif top.imported:
            without += _importing(top, set(top.imported) - needed)
        elif _is_for_typing(top) and len(top.members) == 1:  # its other imports are no part of the change
            parts = [line for part in top.members[0].members for line in _importing(part, needed)]
            lines = (*top.blank, *top.members[0].code, *parts) if parts else lines
        complete += lines
    return tuple(without), tuple(complete)


def _importing(statement: Definition, names: set[ImportedName]) -> Lines:
    if names.isdisjoint(statement.imported):
        return ()
    code = with_names(statement.text, (), set(statement.imported) - names)
    return (*statement.blank, *statement.above, *split_lines(code), *statement.below)


def _own_syntax(found: Definition) -> list[ast.AST]:
    return [part for part in found.header if isinstance(part, ast.AST)] if found.members else list(found.nodes)


def _is_for_imports(found: Definition) -> bool:
    """An `if` or a `try` that is there to import something."""
    kinds = {part.kind for part in found.walk()}
    return found.kind is Kind.COMPOUND and Kind.IMPORT in kinds and kinds.isdisjoint({Kind.FUNCTION, Kind.CLASS})


def _is_for_typing(found: Definition) -> bool:
    return found.kind is Kind.COMPOUND and "TYPE_CHECKING" in found.name
