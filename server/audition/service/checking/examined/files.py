"""Every changed file gets its account here, so that none can go unmentioned."""

from collections import defaultdict
from collections.abc import Collection
from pathlib import PurePosixPath

from msgspec.structs import replace

from audition.model.code import FileEdit
from audition.model.problems import Code, Problem
from audition.model.review import Reason, Review
from audition.model.test_id import TestId
from audition.python.changes.bindings import rebound
from audition.python.changes.comparison import FileComparison
from audition.python.definitions import Kind
from audition.python.locate import module_if_python
from audition.python.paths import is_prose, is_test_file
from audition.service.checking.changes import Change
from audition.service.checking.configuration import changes_dependencies
from audition.service.checking.tested import Tested
from audition.service.checking.unreadable import is_no_python, unreadable_files
from audition.service.workspace import Workspace

_COMPILED_SOURCES = (".c", ".h", ".cc", ".cpp", ".hpp", ".pyx", ".pxd", ".rs", ".f90")


def with_account_of_files(review: Review, tested: Tested, workspace: Workspace) -> Review:
    folder, paths = workspace.project.folder, workspace.snapshot.paths
    by_code = defaultdict[Code, list[str]](list)
    for edit in tested.change.candidate.edits:
        if code := _in_another_project(edit, folder, paths) or _beyond_comparison(edit, tested):
            by_code[code].append(edit.path)
    if left_out := review.left_out:
        by_code[Code.FILES_LEFT_OUT] += left_out
    unchecked = [
        Problem(Code.UNREADABLE_FILES, detail=why.rstrip("."), names=(edit.path,))
        for edit, why in unreadable_files(tested.change.candidate.edits)
        if not is_no_python(edit)
    ]
    if elsewhere := by_code.pop(Code.OTHER_SUITE, None):
        unchecked.append(Problem(Code.OTHER_SUITE, folder, names=tuple(elsewhere)))
    remarks = [Problem(code, names=tuple(names)) for code, names in by_code.items()]
    if recalled := tested.run.report.recalled:
        remarks.append(Problem(Code.OUT_OF_REACH, f"{len(recalled):,}"))
    return replace(review, remarks=(*review.remarks, *remarks), unchecked=(*review.unchecked, *unchecked))


def _in_another_project(edit: FileEdit, folder: str, paths: Collection[str]) -> Code | None:
    if folder == "." or TestId.of(edit.path).lies_in(folder) or not edit.path.endswith(".py"):
        return None
    # The outermost folder that holds the file, and not the tests that ran.
    beside = [parent for parent in PurePosixPath(edit.path).parents if not PurePosixPath(folder).is_relative_to(parent)]
    has_tests = beside and any(path.startswith(f"{beside[-1]}/") and is_test_file(path) for path in paths)
    return Code.OTHER_SUITE if has_tests else None


def _beyond_comparison(edit: FileEdit, tested: Tested) -> Code | None:
    """None for a file whose whole change was examined, in its functions or as tests, or that no program uses."""
    change = tested.change
    if changes_dependencies(edit):
        return Code.DEPENDENCIES_CHANGED
    if edit.path.endswith(_COMPILED_SOURCES):
        return Code.NOT_REBUILT
    if edit in change.test_edits or edit.before == edit.after:
        return None
    if file := next((file for file in change.files if file.path == edit.path), None):
        return Code.MODULE_CODE_CHANGED if _changes_outside_functions(file, change) else None
    # A test whose comments alone changed, or source that one side cannot read.
    if edit.path.endswith(".py") and not is_no_python(edit):
        is_mended = edit.path in change.candidate.impact.other_files and module_if_python(edit.path, edit.after)
        return Code.MODULE_CODE_CHANGED if is_mended else None
    is_settings = PurePosixPath(edit.path).name == "pyproject.toml"  # which every runner reads
    if edit.path in tested.run.report.loaded and not is_settings:
        return Code.DATA_CHANGED
    return None if is_prose(edit.path) else Code.UNREAD_FILES


def _changes_outside_functions(file: FileComparison, change: Change) -> bool:
    """Whether it may do what no function's comparison speaks for. A value is compared through those that read it."""
    functions = change.functions
    has_functions = any(file.path in (function.target.path, function.moved_from) for function in functions)
    has_readers = any(function.reason is Reason.READS for function in functions)
    if file.is_rearranged or (file.is_rewritten and not (file.edited or has_functions or has_readers)):
        return True
    if any(removed.name.partition(".")[0] in rebound(file).names for removed in file.removed):  # other code stands in
        return True
    for found in (*file.edited, *file.new):
        has_methods = found.kind is Kind.CLASS and any(member.function for member in found.walk())
        is_value = found.kind in (Kind.ASSIGNMENT, Kind.CLASS)
        if found.kind in (Kind.FUNCTION, Kind.DOCSTRING) or has_methods:
            continue
        if not is_value or found.bound.isdisjoint(change.names_used):
            return True
    return False
