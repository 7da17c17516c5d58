"""What a set of edits changes, in terms of functions and the code around them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from audition.model import digest
from audition.model.code import Change, FileEdit, Impact, Target
from audition.python.changes.canonical import canonical
from audition.python.changes.comparison import FileComparison, compare
from audition.python.changes.readers import readers
from audition.python.definitions import Definition, Kind, each_by_itself, text_of
from audition.python.locate import module_if_python
from audition.python.nodes import outside_the_body
from audition.python.paths import is_test_file


def impact(edits: Iterable[FileEdit], sources: Collection[str] = (), for_tests: Collection[str] = ()) -> Impact:
    """`sources` hold source, and `for_tests` belong to the tests, whatever their names suggest."""
    source_files: list[FileComparison] = []
    test_files: list[str] = []
    tests: list[Target] = []
    other_files: list[str] = []
    real = sorted((edit for edit in edits if edit.before != edit.after), key=lambda edit: edit.path)
    for edit in real:
        comparison = compare(edit)
        is_test = edit.path in for_tests or (is_test_file(edit.path) and edit.path not in sources)
        if comparison is None:
            other_files.append(edit.path)
            if is_test:
                test_files.append(edit.path)
        elif not is_test:
            source_files.append(comparison)
        elif comparison.differs:
            test_files.append(edit.path)
            touched = {*comparison.changed, *comparison.added}
            tests += (Target(edit.path, found.name) for found in comparison.after.walk() if found in touched)
    return Impact(
        changed=tuple(Target(file.path, found.name) for file in source_files for found in file.changed),
        added=tuple(Target(file.path, found.name) for file in source_files for found in file.added),
        removed=tuple(Target(file.path, found.name) for file in source_files for found in file.removed),
        readers=tuple(readers(source_files)),
        extended=tuple(file.path for file in source_files if file.is_extended),
        rewritten=tuple(file.path for file in source_files if file.is_rewritten),
        imports=tuple(dict.fromkeys(name.module for file in source_files for _, name in file.new_imports)),
        test_files=tuple(test_files),
        tests=tuple(tests),
        other_files=tuple(other_files),
    )


def as_change(edit: FileEdit, name: str) -> Change | None:
    """The edit as a new body for one function, with what it adds for it; None if it does anything else."""
    comparison = compare(edit) if edit.before is not None else None
    if not comparison or name not in comparison.after.functions:
        return None
    function = comparison.after.functions[name].definition
    if function not in comparison.former:
        return None
    if comparison.is_rewritten or comparison.removed or set(comparison.changed) - {function}:
        return None
    if _header(function) != _header(comparison.former[function]):
        return None
    own_class = comparison.after.classes_around(function)[-1:]
    helpers = [new for new in comparison.new if new in comparison.after.members]
    methods = [new for new in comparison.new if own_class and new in own_class[0].members and new.kind is Kind.FUNCTION]
    if len(helpers) + len(methods) < len(comparison.new):
        return None
    imports = []
    in_helpers = {part for helper in helpers for part in helper.walk()}
    for statement, imported in comparison.new_imports:
        if statement in comparison.after.members:
            imports.append(imported.statement + "\n")
        elif statement not in in_helpers:
            return None
    return Change(
        function=function.text,
        imports=tuple(imports),
        helpers=tuple(text_of(helper.lines) for helper in helpers),
        methods=tuple(text_of(method.lines) for method in methods),
    )


def program_digest(edits: Iterable[FileEdit]) -> str:
    """Equal for two candidates on one base exactly when their files' syntax trees are, or for other files the bytes."""
    parts = (f"{edit.path}\0{part}\0" for edit in sorted(edits, key=lambda edit: edit.path) if (part := _program(edit)))
    return digest("".join(parts))


def _program(edit: FileEdit) -> str:
    """The file after the edit; empty if it is the same program as before, like every file that has no edit."""
    if edit.after == edit.before:
        return ""
    if edit.after is None:
        return "removed"
    after = module_if_python(edit.path, edit.after)
    if after is None:
        return "bytes " + digest(edit.after)
    before = module_if_python(edit.path, edit.before) if edit.before is not None else None
    if before is None:
        return "new " + digest(canonical(after.syntax))
    program = _in_terms_of(before.members, after.members)
    return "" if program == _in_terms_of(before.members, before.members) else digest(program)


def _in_terms_of(before: Sequence[Definition], after: Sequence[Definition]) -> str:
    """The syntax of `after`, with a number for each statement that `before` has: a whole tree is slow to write."""
    known = defaultdict[object, list[tuple[int, Definition]]](list)
    for number, old in enumerate(each_by_itself(before)):
        known[old.bound or old.syntax].append((number, old))

    def written(new: Definition) -> str:
        namesakes = known[new.bound or new.syntax]
        for number, old in namesakes:
            if old.same_syntax(new):
                return str(number)
        for number, old in namesakes:
            if old.kind is new.kind is Kind.CLASS and old.same_header(new):
                return f"{number} with ({_in_terms_of(old.body_as_members, new.body_as_members)})"
        return new.syntax

    return "\0".join(map(written, each_by_itself(after)))


def _header(function: Definition) -> str:
    assert function.function
    return canonical(type(function.node).__name__, *outside_the_body(function.function))
