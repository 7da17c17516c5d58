"""Decide which file each block of a reply belongs to."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence

from audition.python.locate import Function, Module
from audition.python.replies.blocks import Block
from audition.python.replies.paths import resolved


def by_file(
    blocks: Sequence[Block],
    targets: Mapping[str, Sequence[Function]],
    paths: Collection[str],
    load: Callable[[str], Module | None],
) -> dict[str, list[Block]]:
    """A block belongs to the file that it names; otherwise to that of the target that it defines, or of the first."""

    def own_names(path: str) -> set[str]:
        module = load(path)
        return {function.syntax.name for function in module.functions.values()} if module else set()

    names = {path: {function.syntax.name for function in functions} for path, functions in targets.items()}
    named: dict[Block, str] = {}
    for block in (block for block in blocks if block.paths):
        mentioned = [resolved(path, list(targets), paths) for path in block.paths]
        # A sentence may mention several files. Prefer one that has the block's functions already, and then the last.
        named[block] = max(reversed(mentioned), key=lambda path: bool(block.defined & own_names(path)))
    texts = {path: "".join(block.text for block in blocks if named.get(block, path) == path) for path in targets}
    missing = {name for path in targets for name in names[path] if not _binds(texts[path], name)}

    files: dict[str, list[Block]] = defaultdict(list)
    for block in blocks:
        path = named.get(block)
        # A model may call its answer `solution.py`, or mention the tests' file just before it.
        if path and (path in targets or not _is_only_source_of(missing - own_names(path), block, path in paths)):
            files[path].append(block)
            continue
        homes = [path for path in targets if names[path] & block.defined]
        for home, part in _shared_out(block, homes, targets).items() if len(homes) > 1 else ():
            files[home].append(part)
        if len(homes) <= 1:
            files[next(iter(homes or targets))].append(block)
    return files


def _binds(text: str, name: str) -> bool:
    return re.search(rf"\b(?:def|import)[ \t]++(?:\w++, ){{0,20}}{re.escape(name)}\b", text) is not None


def _is_only_source_of(names: set[str], block: Block, is_known_file: bool) -> bool:
    """Any class may have an `__init__`, so a special method says nothing about a block for an existing file."""
    return any(not (is_known_file and name.startswith("__")) for name in names & block.defined)


def _shared_out(block: Block, homes: Sequence[str], targets: Mapping[str, Sequence[Function]]) -> dict[str, Block]:
    """Split a block that holds targets of several files. Each gets every import, and the code above its targets."""
    if block.error or block.is_indented:
        return dict.fromkeys(homes, block)
    owners: dict[str, list[str]] = defaultdict(list)
    for path in homes:
        for function in targets[path]:
            for found in (function.definition, *function.owners):
                owners[found.short_name].append(path)
    texts, waiting, home = dict.fromkeys(homes, ""), "", homes[0]
    for statement in block.statements:
        text = statement.text
        if statement.imported:
            texts = {path: above + text for path, above in texts.items()}
        elif statement.defines and (options := owners.get(statement.short_name)):
            home = options.pop(0) if len(options) > 1 else options[0]
            texts[home], waiting = texts[home] + waiting + text, ""
        else:
            waiting += text
    texts[home] += waiting
    return {path: Block(text) for path, text in texts.items()}
