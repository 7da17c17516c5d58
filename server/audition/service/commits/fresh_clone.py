"""A commit must work in a fresh clone, which lacks the uncommitted tests."""

from collections.abc import Collection, Sequence

from audition.model.code import FileEdit
from audition.python.changes.imports import is_imported
from audition.python.changes.picking import imported_modules
from audition.python.paths import is_test_file
from audition.service.checkout import Checkout


def code_among_tests(
    checkout: Checkout, overlay: Collection[str], edits: Sequence[FileEdit], loaded: Collection[str]
) -> tuple[str, ...]:
    """The laid-over files that the project's own code imports. Wherever they lie, they are no tests."""
    if not (laid_over := [path for path in overlay if path in loaded and path.endswith(".py")]):
        return ()
    edited = {edit.path: edit.after for edit in edits}
    sources = (path for path in loaded if path.endswith(".py") and (path in edited or not is_test_file(path)))
    contents = {path: edited.get(path) or checkout.content_if_any(path) for path in sources if path not in overlay}
    imported = {name for path, content in contents.items() for name in imported_modules(content or b"", path)}
    return tuple(path for path in laid_over if is_imported(path, imported))
