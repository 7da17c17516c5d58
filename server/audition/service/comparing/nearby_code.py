"""Read the project's files that lie nearest to the compared functions, from which the search takes ideas."""

import asyncio
import functools
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import PurePosixPath

from audition.behaviour.search.call_sites import CallSites
from audition.behaviour.search.nearby import Nearby
from audition.behaviour.search.usage import Usage
from audition.guest.audition_guest.secret_values import Secrets
from audition.model.code import Target
from audition.model.test_id import TestId
from audition.python.paths import is_test_file
from audition.python.text import with_lf
from audition.service.comparing.lineup import Lineup
from audition.service.comparing.versions import Versions
from audition.testing.running.runner import Runner

_MOST_TEST_FILES = 40


async def nearby_code(
    runner: Runner, lineup: Lineup, versions: Versions, varied: Mapping[Target, Sequence[str]], may_invent: bool
) -> dict[Target, Nearby]:
    """Callers matter only to a function that no test reaches, so without one only tests are read."""
    wants_callers = not all(varied.values())
    files: Mapping[str, bytes] = {}
    if may_invent:
        files = await runner.scratches.python_files(
            lineup.revisions[0], lambda path: wants_callers or is_test_file(path)
        )

    hide = functools.cache(Secrets(runner.project.steady_variables).hide)

    def for_each_subject() -> dict[Target, Nearby]:
        texts = {path: with_lf(content.decode(errors="replace")) for path, content in files.items()}
        of_tests = {path: text for path, text in texts.items() if is_test_file(path)}
        found, call_sites, usage = {}, CallSites(list(texts.values()), hide), Usage(of_tests, hide)
        for subject, tests in varied.items():
            paths = _nearest(of_tests, {subject.path, *(TestId.of(test).file for test in tests)})
            compared = versions.compared.only(subject) if lineup.is_apart else versions.compared
            found[subject] = Nearby(compared, {path: of_tests[path] for path in paths}, tests, call_sites, usage)
        return found

    return await asyncio.to_thread(for_each_subject)


def _nearest(paths: Collection[str], near: set[str]) -> list[str]:
    """Those in `near` and the conftest.py files above them, and then those whose paths share most words with them."""
    words = {word for path in near for word in re.split(r"[\W_]", path)}
    first = {*near, *(str(folder / "conftest.py") for path in near for folder in PurePosixPath(path).parents)}
    ranked = sorted(paths, key=lambda path: (path not in first, -len(words.intersection(re.split(r"[\W_]", path)))))
    return ranked[:_MOST_TEST_FILES]
