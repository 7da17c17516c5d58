"""The imports that carried definitions need, and that the file which received them lacks."""

from collections.abc import Sequence

from audition.python.changes.imports import ImportedName
from audition.python.changes.mentions import mentioned
from audition.python.changes.rows import importing_with_comments
from audition.python.definitions import Definition, Kind, Lines
from audition.python.locate import Module

Imports = set[tuple[Definition, ImportedName]]  # each name with its statement


def lacking_imports(carried: Sequence[Definition], after: Module, onto: Module) -> Imports:
    wanted = mentioned(*(node for found in carried for node in found.own_syntax))
    carried_text = "".join(found.text for found in carried)
    present = [found for found in onto.walk() if not found.owner and found.binds_by_itself]
    for_typing = {part for found in onto.members if found.is_for_typing for part in found.walk()}
    lacking: Imports = set()
    # From the bottom, since an `if TYPE_CHECKING:` that comes along needs an import from above it.
    for top in (top for top in reversed(after.members) if top.imported or _is_for_imports(top)):
        for statement, name in [(part, name) for part in top.walk() for name in part.imported if name.bound in wanted]:
            usable = (found for found in present if top.is_for_typing or found not in for_typing)
            providers = [found for found in usable if name.bound in found.bound]
            # `import os.path` is needed even beside `import os`. Any other name that is bound keeps its meaning.
            is_submodule = not name.alias and "." in name.name and name.name in carried_text
            if not providers or (is_submodule and all(p.imported and name not in p.imported for p in providers)):
                lacking.add((statement, name))
                wanted |= mentioned(*(node for clause in top.members for node in clause.own_syntax))
    return lacking


def around_imports(after: Module, lacking: Imports) -> tuple[Lines, Lines]:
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
            without += _with_only(top, set(top.imported) - needed)
        elif top.is_for_typing and len(top.members) == 1:  # its other imports are no part of the change
            parts = [
                line for part in top.members[0].members for line in _with_only(part, needed.intersection(part.imported))
            ]
            lines = (*top.blank, *top.members[0].code, *parts) if parts else lines
        complete += lines
    return tuple(without), tuple(complete)


def _with_only(statement: Definition, names: set[ImportedName]) -> Lines:
    return statement.blank + importing_with_comments(statement, names) if names else ()


def _is_for_imports(found: Definition) -> bool:
    """An `if` or a `try` that is there to import something."""
    kinds = {part.kind for part in found.walk()}
    return found.kind is Kind.COMPOUND and Kind.IMPORT in kinds and kinds.isdisjoint({Kind.FUNCTION, Kind.CLASS})
