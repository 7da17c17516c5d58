"""The functions, classes and modules that a change renames, so that a test can follow them to the other side."""

import ast
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import PurePosixPath

from audition.model.code import FileEdit
from audition.python.locate import Module

_NO_USE = re.compile(r"\s*((async )?def|class|import|from|#)\b|\W*\w+\W*$")  # the last is a name in a list of names


def renames(
    edits: Sequence[FileEdit], lost: Collection[str], gained: Collection[str], moves: Iterable[tuple[str, str]]
) -> dict[str, str]:
    """From old name to new: some line used the one, and is now the same line with the other.

    `lost` and `gained` are what only one side's source defines. `moves` are pairs of files between which functions
    moved. An old name must be gone from the edited files altogether, and a new one must be new to them.
    """
    python = [edit for edit in edits if edit.path.endswith(".py")]
    before = "\n".join((edit.before or b"").decode(errors="replace") for edit in python)
    after = "\n".join((edit.after or b"").decode(errors="replace") for edit in python)
    old_words, new_words = set(re.findall(r"\w+", before)), set(re.findall(r"\w+", after))
    gone, fresh = old_words - new_words, new_words - old_words
    old_uses, new_uses = _uses(before, gone.intersection(lost)), _uses(after, fresh.intersection(gained))
    pairs = {(old, new) for line in old_uses for old in old_uses[line] for new in new_uses.get(line, ())}
    for old_path, new_path in moves:
        parts = zip(
            PurePosixPath(old_path).with_suffix("").parts, PurePosixPath(new_path).with_suffix("").parts, strict=False
        )
        pairs |= {(old, new) for old, new in parts if old in gone and new in fresh}
    return {old: new for old, new in pairs if sum(old == one or new == other for one, other in pairs) == 1}


def renamed(content: bytes | None, names: Mapping[str, str]) -> bytes | None:
    """In strings too, since tests name what they patch there."""
    if not (content and names):
        return content
    encoded = {old.encode(): new.encode() for old, new in names.items()}
    return re.sub(rb"\w+", lambda word: encoded.get(word[0], word[0]), content)


def words_in_texts(module: Module) -> set[str]:
    """In the strings that its code may show or look up. Docstrings and `__all__` are not such."""
    statements = (top for member in module.members if "__all__" not in member.bound for top in member.nodes)
    nodes = [node for statement in statements for node in ast.walk(statement)]
    unused = {node.value for node in nodes if isinstance(node, ast.Expr)}
    constants = (node.value for node in nodes if isinstance(node, ast.Constant) and node not in unused)
    return {word for text in constants if isinstance(text, str) for word in re.findall(r"\w+", text)}


def _uses(text: str, names: set[str]) -> dict[tuple[str, int], set[str]]:
    """For each line with blanks in place of these names, and each blank in it, the names that stand there."""
    found = defaultdict[tuple[str, int], set[str]](set)
    for line in text.splitlines():
        words = re.findall(r"\w+|\S", line)
        if not (names.isdisjoint(words) or _NO_USE.match(line)):
            blanked = " ".join("?" if word in names else word for word in words)
            for place, name in enumerate(word for word in words if word in names):
                found[blanked, place].add(name)
    return found
