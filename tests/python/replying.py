"""Read a reply against files that are given as text."""

from types import SimpleNamespace

from audition.model.code import Scope, Target
from audition.python.replies import as_reply, read_reply
from audition.python.text import decode


def read(reply, files, targets, scope=Scope.BODY, forbidden=()):
    """The edited files as text, and what was dropped. It also checks that the edits survive being written as a reply."""
    contents = {path: text if isinstance(text, bytes) else text.encode() for path, text in files.items()}
    repository = SimpleNamespace(paths=list(contents), read=contents.__getitem__)
    wanted = [Target(*target.split("::")) for target in targets.split()]
    reading = read_reply(reply, wanted, scope, repository, forbidden)
    assert all(edit.before == contents.get(edit.path) for edit in reading.edits)
    assert read_reply(as_reply(reading.edits, wanted), wanted, scope, repository).edits == reading.edits
    return SimpleNamespace(
        files={edit.path: decode(edit.after, edit.path) for edit in reading.edits},
        edits=reading.edits,
        dropped=[(part.part, f"{part.path}::{part.name}".removesuffix("::"), part.scope) for part in reading.dropped],
    )
