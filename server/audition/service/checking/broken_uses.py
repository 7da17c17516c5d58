"""A change's differences that need no run: it takes away a name or a module that the project still uses."""

import asyncio
import difflib
import posixpath
import re
from collections.abc import Collection, Iterator, Mapping, Sequence

from audition.model import digest
from audition.model.agreement import Cause, Difference, Kind
from audition.model.code import FileEdit
from audition.python.changes.lost_names import (
    BrokenUse,
    Side,
    bound_when_run,
    broken_uses,
    names_in_all,
    star_imports,
)
from audition.python.locate import Module, module_if_python
from audition.service.checking.kinds import Tree


async def differences_by_lost_names(tree: Tree, edits: Sequence[FileEdit]) -> tuple[Difference, ...]:
    """`edits` are those to the source, and `tree` is what they leave. One lost name is one difference."""
    old, new = ({edit.path: getattr(edit, side) for edit in edits} for side in ("before", "after"))
    old_modules, new_modules = _modules(old), _modules(new)
    lost = {path: names for path, module in old_modules.items() if (names := _lost(module, new_modules.get(path)))}
    if not lost:
        return ()
    paths = {path for path in await tree.repo.entries(tree.name) if path.endswith(".py")}
    old_paths = (paths - old.keys()) | old_modules.keys()
    others = await _read_by_stars(tree, old_modules, old_paths)
    for path in (path for path, names in lost.items() if "*" in names):
        lost[path] |= {name for module in others.values() for member in module.members for name in member.bound}
    others |= await _possible_users(tree, lost, but=old.keys())
    others |= await _read_by_stars(tree, others | new_modules, paths)
    before, after = Side(old_paths, others | old_modules), Side(paths, others | new_modules)
    names = {name for some in lost.values() for name in some} - {"*"}
    uses = (use for module in after.modules.values() for use in broken_uses(module, names, before, after))
    return tuple(await asyncio.to_thread(list, _by_cause(uses, old_modules, new_modules)))


def _lost(before: Module, after: Module | None) -> set[str]:
    """What the file may no longer supply. `*` stands for all that it got from another in that way."""

    def supplied(module: Module) -> set[str]:
        return {name for member in module.members for name in bound_when_run(member)} - {"*"}

    if after is None:
        return {_import_name(before.path), *supplied(before), *("*" for _ in star_imports(before))}
    lost = supplied(before) - supplied(after)
    if (exported := names_in_all(after)) is not None:
        lost |= (names_in_all(before) or supplied(before)) - exported
    if {source for _, source in star_imports(before)} - {source for _, source in star_imports(after)}:
        lost.add("*")
    return lost


async def _read_by_stars(tree: Tree, modules: Mapping[str, Module], paths: Collection[str]) -> dict[str, Module]:
    """The further files that these take names from with `import *`, however indirectly."""
    side, found, latest = Side(paths, {}), dict[str, Module](), modules
    while latest:
        files = {side.file_of(source, path) for path, module in latest.items() for _, source in star_imports(module)}
        latest = _modules(await tree.repo.files(tree.name, set(filter(None, files)) - {*modules, *found}))
        found |= latest
    return found


async def _possible_users(tree: Tree, lost: Mapping[str, set[str]], but: Collection[str]) -> dict[str, Module]:
    """The source files whose text suggests that they take a lost name from its file, or from one that passes it on."""
    naming = await tree.files_naming({name for names in lost.values() for name in names} - {"*"} | {"import *"})
    files = await tree.repo.files(tree.name, naming)
    texts = {path: content.decode(errors="replace") for path, content in files.items()}
    found, homes = set[str](), list(lost.items())
    for home, names in homes:  # the list grows as the loop runs
        stem = _import_name(home)
        wanted = "|".join(map(re.escape, names))
        source = rf"from\s+(?:[\w.]*\b{re.escape(stem)}|\.+)\s+import\s"
        uses = rf"{source}\s*(?:\([^)]*|(?:.|\\\n)*)\b(?:{wanted})\b|\b{re.escape(stem)}(?:\.(?:{wanted})|\s+as)\b"
        if stem in names:  # the module itself may be gone
            uses += rf"|\b(?:from|import)\b.*\b{re.escape(stem)}\b"
        near = {path: text for path, text in texts.items() if stem in text or f"{stem}/" in path}
        passing_on = [path for path, text in near.items() if re.search(rf"{source}\s*\*", text)]
        homes += ((path, names) for path in passing_on if (path, names) not in homes)
        found.update(passing_on, (path for path, text in near.items() if re.search(uses, text)))
    sources = await tree.sources_among({path: files[path] for path in found.difference(but)})
    return await asyncio.to_thread(_modules, {path: files[path] for path in sorted(sources)})


def _import_name(path: str) -> str:
    return posixpath.basename(path.removesuffix("/__init__.py").removesuffix(".py"))


def _modules(files: Mapping[str, bytes | None]) -> dict[str, Module]:
    modules = (module_if_python(path, content) for path, content in files.items() if content is not None)
    return {module.path: module for module in modules if module}


def _by_cause(uses: Iterator[BrokenUse], old: Mapping[str, Module], new: Mapping[str, Module]) -> Iterator[Difference]:
    causes = set()
    for use in uses:
        if (cause := _cause(use, old, new)) and cause not in causes:
            causes.add(cause)
            call, identity = f"{use.code}  # at {use.path}:{use.line}", digest(f"{cause.digest} {Kind.CRASH}")
            yield Difference(call, "no error", f"raises {use.error}", kind=Kind.CRASH, cause=cause, identity=identity)


def _cause(use: BrokenUse, old: Mapping[str, Module], new: Mapping[str, Module]) -> Cause | None:
    """The statement that supplied the name and is gone, or else the first in a changed file."""
    links = [(path, statement) for path, statement in use.source if path in old]
    gone = (link for link in links if link[0] not in new or (link[1] and link[1].text not in new[link[0]].text))
    for path, statement in (*gone, *reversed(links)):
        if statement is None or path not in new:
            return Cause(path, 1, "", digest(path))
        start = old[path].starts[statement]
        blocks = difflib.SequenceMatcher(None, old[path].lines, new[path].lines).get_opcodes()
        edited = [(old_end, new_start) for how, _, old_end, new_start, _ in blocks if how != "equal"]
        line = next((new_start for old_end, new_start in edited if start < old_end), edited[0][1])
        line = max(min(line + 1, len(new[path].lines)), 1)
        return Cause(path, line, statement.code[0].strip(), digest(f"{path} {statement.text}"))
    return None
