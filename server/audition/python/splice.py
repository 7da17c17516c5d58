"""Put new text into a module. Every line that it does not touch keeps its bytes."""

from collections.abc import Sequence

from audition.errors import InvalidReply
from audition.model.code import Change
from audition.python import layout
from audition.python.changes.draft import Draft
from audition.python.changes.rows import as_new, joined
from audition.python.definitions import Definition
from audition.python.locate import Function, Module
from audition.python.reader import read_fragment
from audition.python.text import Edit, encode_as_declared, split_lines


def splice(module: Module, function: Function, change: Change) -> str:
    """The module's new text, with the change as it is written. Raises InvalidReply if that does not compile."""
    draft = Draft(module, layout.indent_unit(module, function))
    try:
        draft.rewrite(function.definition, change.function)
        for method in reversed(change.methods):
            if _is_new(method, function.owners[-1].members):
                draft.add_after(method, function.definition)
        # Helpers go above the function's top-level statement, so that they exist even if it runs during import.
        for helper in change.helpers:
            if _is_new(helper, module.members):
                draft.add(helper, None, before=module.top_of(function.definition))
        for line in change.imports:
            if _is_new(line, module.members):
                draft.add_to_opening(line)
        encode_as_declared(text := draft.text())
    except UnicodeEncodeError as error:
        raise InvalidReply(f"the file's encoding, {error.encoding}, cannot hold the reply's characters") from None
    except SyntaxError as error:
        raise InvalidReply(f"syntax error in the reply: {error.msg}") from None
    return text


def _is_new(text: str, block: Sequence[Definition]) -> bool:
    """A change may repeat what the file has. `import a.b` is new even beside `import a`."""
    bound = {name for old in block if not old.is_for_typing for name in old.bound}
    imported = {name for old in block for name in old.imported}
    return any(
        not new.bound <= bound or any("." in name.name and name not in imported for name in new.imported)
        for new in read_fragment(text)
    )


def apply_edits(lines: Sequence[str], edits: Sequence[Edit]) -> str:
    """Apply edits given with LF, in the line ending that the file uses where they land."""
    result = list(lines)
    in_order = sorted(edits, key=lambda edit: edit[:2])
    for start, end, text in reversed(in_order):
        result[start:end] = as_new(split_lines(text))
    return joined(result, last_newline=not lines or lines[-1].endswith(("\r", "\n")))
