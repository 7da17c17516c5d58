"""A change's differences that need no run: it takes away a name or a module that the project still uses."""

import asyncio
import difflib
import posixpath
import sys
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
    names = {name for some in lost.values() for name in some}
    others: dict[str, Module] = {}
    for path in (path for path, some in lost.items() if "*" in some):
        sources = (Side(old_paths, {}).file_of(source, path) for _, source in star_imports(old_modules[path]))
        files = set(filter(None, sources))
        others |= _modules(await tree.repo.files(tree.name, files - old.keys()))
        known = others | old_modules
        names.update(name for file in files & known.keys() for member in known[file].members for name in member.bound)
    names.discard("*")
    others |= await _possible_users(tree, names - _from_the_standard_library(old_modules), lost.keys(), but=old.keys())
    before, after = Side(old_paths, others | old_modules), Side(paths, others | new_modules)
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


def _from_the_standard_library(modules: Mapping[str, Module]) -> set[str]:
    """Most files have such a name, and take it from there themselves."""
    imported = (name for module in modules.values() for member in module.members for name in member.imported)
    return {name.bound for name in imported if name.module.partition(".")[0] in sys.stdlib_module_names}


async def _possible_users(
    tree: Tree, names: Collection[str], homes: Collection[str], but: Collection[str]
) -> dict[str, Module]:
    """The source files that have one of the names, or an `import *`, and that name a module which supplied it."""
    naming, passing_on = map(set, await asyncio.gather(tree.files_naming(names), tree.files_naming(["import *"])))
    found, done = set[str](), set[str]()
    while homes := set(homes) - done:
        done |= homes
        packages = tuple(home.removesuffix("__init__.py") for home in homes if home.endswith("__init__.py"))
        importing = set(await tree.files_naming(map(_import_name, homes)))
        found |= {path for path in naming | passing_on if path in importing or path.startswith(packages)}
        homes = found & passing_on
    # A file that an `import *` reads may supply the name as well, though it does not name the importer.
    files = await tree.repo.files(tree.name, (found | (naming if found & passing_on else set())).difference(but))
    sources = await tree.sources_among(files)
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
            call, identity = f"<`{use.code}`, at {use.path}:{use.line}>", digest(f"{cause.digest} {Kind.CRASH}")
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
        line = next(new_start for _, _, old_end, new_start, _ in blocks if start < old_end)
        line = max(min(line + 1, len(new[path].lines)), 1)
        return Cause(path, line, statement.code[0].strip(), digest(f"{path} {statement.text}"))
    return None
