"""Read the project's files that lie nearest to the compared functions, from which the search takes ideas."""

import asyncio
import contextlib
import functools
import re
from collections.abc import Collection, Mapping, Sequence

from audition.behaviour.search.nearby import Nearby
from audition.behaviour.search.usage import Usage
from audition.errors import Refusal
from audition.guest.audition_guest.secret_values import Secrets
from audition.model.code import Target
from audition.model.test_id import TestId
from audition.python.paths import is_test_file
from audition.python.text import decode, with_lf
from audition.service.comparing.lineup import Lineup
from audition.service.comparing.versions import Versions
from audition.testing.running.runner import Runner

_MOST_TEST_FILES, _MOST_SOURCES = 40, 300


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
        found, texts = {}, dict[str, str]()
        of_tests = {path: content for path, content in files.items() if is_test_file(path)}
        usage = Usage({path: with_lf(content.decode(errors="replace")) for path, content in of_tests.items()}, hide)
        for subject, tests in varied.items():
            paths = _nearest(files, {subject.path, *(TestId.of(test).file for test in tests)})
            for path in set(paths) - texts.keys():
                with contextlib.suppress(Refusal):  # its encoding is unknown
                    texts[path] = decode(files[path], path)
            compared = versions.compared.only(subject) if lineup.is_apart else versions.compared
            found[subject] = Nearby(
                compared, {path: texts[path] for path in paths if path in texts}, tests, hide, usage
            )
        return found

    return await asyncio.to_thread(for_each_subject)


def _nearest(paths: Collection[str], near: set[str]) -> list[str]:
    """Those whose paths share the most words with the paths in `near`."""
    words = {word for path in near for word in re.split(r"[\W_]", path)}
    ranked = sorted(paths, key=lambda path: (path not in near, -len(words.intersection(re.split(r"[\W_]", path)))))
    tests, sources = (
        [path for path in ranked if is_test_file(path)],
        [path for path in ranked if not is_test_file(path)],
    )
    return [*sources[:_MOST_SOURCES], *tests[:_MOST_TEST_FILES]]
