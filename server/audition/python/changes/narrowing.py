"""Most edits change one function of a large file, and that function alone is far quicker to parse."""

import functools

from audition.errors import Refusal
from audition.model.code import FileEdit
from audition.python.changes.definitions import outline_if_python
from audition.python.isolate import isolated, replacement_in
from audition.python.text import decode, split_lines


@functools.lru_cache(maxsize=16)  # each candidate's edit is compared in several ways
def narrowed(edit: FileEdit) -> FileEdit:
    """If the edit lies within one function: the same edit, to a module that holds nothing else. It is for comparing."""
    outline = outline_if_python(edit.path, edit.before) if edit.before and edit.before != edit.after else None
    if outline is None or edit.after is None:
        return edit
    try:
        text = decode(edit.after, edit.path)
    except Refusal:
        return edit
    module = outline.module
    pairs = zip(module.lines, split_lines(text), strict=False)
    function = module.around(next((number for number, (old, new) in enumerate(pairs) if old != new), -1))
    # Of several namesakes, one that stood alone would go by another name.
    if function is None or "#" in function.name or (after := replacement_in(text, module, function)) is None:
        return edit
    return FileEdit(edit.path, (isolated(module, function, function.text) or "").encode(), after.encode())
