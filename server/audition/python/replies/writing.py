"""Write edits back as a reply, for a model that is asked to revise them."""

from collections.abc import Iterator, Sequence

from audition.model.code import FileEdit, Target
from audition.python.changes.matching import match
from audition.python.definitions import Definition, Kind, text_of
from audition.python.locate import read_module
from audition.python.replies.statements import new_comments_above
from audition.python.text import decode, fenced, indent_of


def as_reply(edits: Sequence[FileEdit], targets: Sequence[Target]) -> str:
    """The changed and added definitions as fenced blocks, which `read_reply` reads back to the same edits."""
    is_unchanged = all(edit.before == edit.after for edit in edits)
    blocks = {}
    for edit in edits:
        before, after = (read_module(edit.path, decode(side or b"", edit.path)) for side in (edit.before, edit.after))
        # A reply must give a target, so where nothing changes it repeats them.
        repeated = [target.name for target in targets if is_unchanged and target.path == edit.path]
        forced = {after.named(name).definition for name in repeated}
        if parts := list(_differences(before.members, after.members, forced, before.text)):
            blocks[edit.path] = fenced("\n".join(parts))
    if {*blocks, *(target.path for target in targets)} == {targets[0].path}:
        return "".join(blocks.values())
    return "\n\n".join(f"{path}\n{block}" for path, block in blocks.items())


def _differences(
    before: Sequence[Definition], after: Sequence[Definition], forced: set[Definition], old_text: str
) -> Iterator[str]:
    old_of, imported = match(after, before), {name for old in before for name in old.imported}
    for new in after:
        old = old_of.get(new)
        if not new.nodes or (old and old.text == new.text and forced.isdisjoint(new.walk())):
            continue
        indent = indent_of(new.body[0])
        if new.imported:
            yield from (f"{indent}{name.statement}\n" for name in new.imported if name not in imported)
        elif old and new.kind is Kind.CLASS and new.members:
            members = "\n".join(_differences(old.members, new.members, forced, old_text))
            yield text_of(new.code) + (members or f"{new.member_indent}...\n")
        else:
            yield "".join(f"{indent}{comment}\n" for comment in new_comments_above(new, old_text)) + new.text
