"""Say, from the evidence, how far each thing that a change touches was examined.

Every changed file gets its account here, so that none can go unmentioned. `Review.extent` sums them up.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import PurePosixPath

from msgspec.structs import replace

from audition.model.code import FileEdit
from audition.model.problems import Code, Problem
from audition.model.review import Behaviour, Cause, ReviewedFunction
from audition.model.test_id import TestId
from audition.python.changes.comparison import FileComparison
from audition.python.changes.defined import defined_names
from audition.python.changes.definitions import Kind, outline_if_python
from audition.python.changes.mentions import attributes, mentioned
from audition.python.paths import is_prose, is_test_file
from audition.service.reviews.attempt import Attempt
from audition.service.reviews.configuration import changes_dependencies
from audition.service.reviews.functions import function_in
from audition.service.reviews.hindered_tests import tests_not_checked
from audition.service.reviews.unreadable import unreadable_files
from audition.service.workspace import Workspace

_COMPILED_SOURCES = (".c", ".h", ".cc", ".cpp", ".hpp", ".pyx", ".pxd", ".rs", ".f90")


def account_for_files(attempt: Attempt, workspace: Workspace) -> None:
    folder, paths = workspace.project.folder, workspace.snapshot.paths
    by_code = defaultdict[Code, list[str]](list)
    for edit in attempt.candidate.edits:
        if code := _in_another_project(edit, folder, paths) or _beyond_comparison(edit, attempt):
            by_code[code].append(edit.path)
    if left_out := attempt.review.left_out:
        by_code[Code.FILES_LEFT_OUT] += left_out
    unchecked = [
        Problem(Code.UNREADABLE_FILES, detail=why.rstrip("."), names=(edit.path,))
        for edit, why in unreadable_files(attempt.candidate.edits)
    ]
    if elsewhere := by_code.pop(Code.OTHER_SUITE, None):
        unchecked.append(Problem(Code.OTHER_SUITE, folder, names=tuple(elsewhere)))
    remarks = [Problem(code, names=tuple(names)) for code, names in by_code.items()]
    if recalled := attempt.tested.run.report.recalled:
        remarks.append(Problem(Code.OUT_OF_REACH, f"{len(recalled):,}"))
    attempt.update(remarks=tuple(remarks), unchecked=(*tests_not_checked(attempt, workspace), *unchecked))


def account_for_functions(attempt: Attempt) -> None:
    """A function is `untested` only if tests would have been seen to run it. A new one may not be so new."""
    settled = [replace(function, gaps=(gap,)) for function, gap in _replacing_other_code(attempt)]
    for function in attempt.compared:
        if function.is_waiting:
            settled.append(replace(function, obstacle="its comparison gave no result"))
        elif function.behaviour is Behaviour.UNTESTED and (doubt := _why_tests_may_run(function, attempt)):
            settled.append(replace(function, behaviour=Behaviour.NOT_MEASURED, obstacle=doubt, untested=()))
    attempt.update_functions(settled)


def _replacing_other_code(attempt: Attempt) -> Iterator[tuple[ReviewedFunction, str]]:
    """The new functions that had a forerunner, each with a sentence that says so."""
    functions, former_names = attempt.review.functions, {new: old for old, new in attempt.trees.renames.items()}
    defined = filter(None, (function_in(attempt.change.after, function.target) for function in functions))
    used = {name for found in defined for name in (mentioned(found.node) | attributes(found.node)) - {found.node.name}}
    used -= defined_names(attempt.change.before.values())
    new_tests = set(attempt.tested.new_tests)
    for function in (function for function in functions if function.behaviour is Behaviour.NEW):
        names = function.target.name.split(".")
        if old := next((former_names[name] for name in names if name in former_names), None):
            yield function, f"it was not compared with what it was as `{old}`"
        # An old test gets to new code through changed code that names it, or else because it overrides something.
        elif used.isdisjoint(names) and not new_tests.issuperset(attempt.reaching.get(function.target, ())):
            yield function, "older tests run it, so it takes the place of other code, with which it was not compared"


def _why_tests_may_run(function: ReviewedFunction, attempt: Attempt) -> str | None:
    run, path = attempt.tested.run, function.target.path
    if stopped := attempt.tested.stopped_short:
        return f"no test got as far as it, but {stopped[0].test} stopped short: {stopped[0].message}"
    if run.not_run:
        return "no test that ran got as far as it, and some did not run"
    if path not in run.report.loaded:
        return None
    if not any(statement.function == function.target for statement in run.statements):
        return "it is compiled by a library such as Numba, so only the tests can judge it"
    if run.report.source_read and not any(target.path == path for target in attempt.reaching):
        return f"{path} is loaded in a way that Audition cannot watch, so only the tests can judge it"
    return None


def _in_another_project(edit: FileEdit, folder: str, paths: Collection[str]) -> Code | None:
    if folder == "." or TestId.of(edit.path).lies_in(folder) or not edit.path.endswith(".py"):
        return None
    # The outermost folder that holds the file, and not the tests that ran.
    beside = [parent for parent in PurePosixPath(edit.path).parents if not PurePosixPath(folder).is_relative_to(parent)]
    has_tests = beside and any(path.startswith(f"{beside[-1]}/") and is_test_file(path) for path in paths)
    return Code.OTHER_SUITE if has_tests else None


def _beyond_comparison(edit: FileEdit, attempt: Attempt) -> Code | None:
    """None for a file whose whole change was examined, in its functions or as tests, or that no program uses."""
    change = attempt.change
    if changes_dependencies(edit):
        return Code.DEPENDENCIES_CHANGED
    if edit.path.endswith(_COMPILED_SOURCES):
        return Code.NOT_REBUILT
    if edit in change.test_edits or edit.before == edit.after:
        return None
    if file := next((file for file in change.files if file.path == edit.path), None):
        return Code.MODULE_CODE_CHANGED if _changes_outside_functions(file, attempt) else None
    if edit.path.endswith(".py"):  # a test whose comments alone changed, or source that one side cannot read
        is_mended = edit.path in attempt.candidate.impact.other_files and outline_if_python(edit.path, edit.after)
        return Code.MODULE_CODE_CHANGED if is_mended else None
    is_settings = PurePosixPath(edit.path).name == "pyproject.toml"  # which every runner reads
    if edit.path in attempt.tested.run.report.loaded and not is_settings:
        return Code.DATA_CHANGED
    return None if is_prose(edit.path) else Code.UNREAD_FILES


def _changes_outside_functions(file: FileComparison, attempt: Attempt) -> bool:
    """Whether it may do what no function's comparison speaks for. A changed value is compared through its readers."""
    functions = attempt.review.functions
    has_readers = any(function.cause is Cause.READS for function in functions)
    has_functions = any(file.path in (function.target.path, function.moved_from) for function in functions)
    spoken_for = {Kind.DOCSTRING}
    if has_readers:
        spoken_for.add(Kind.ASSIGNMENT)
    if has_functions:
        spoken_for.add(Kind.CLASS)  # one that is removed, with its methods
    if file.is_rearranged or any(found.kind not in spoken_for for found in file.edited):
        return True
    if file.before.module.text and any(found.kind is Kind.OTHER for new in file.new for found in new.walk()):
        return True
    return file.is_rewritten and not (file.edited or has_readers or has_functions)
