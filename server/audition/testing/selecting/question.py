"""What a search for relevant tests is asked."""

import ast
import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass

from audition.errors import Refusal
from audition.guest.audition_guest.messages import Doctest, Job
from audition.model.code import Revision, Scope, Target
from audition.model.run import Request
from audition.model.test_id import EXAMPLES, TestId
from audition.testing.parsed_target import ParsedTarget
from audition.testing.running.version import Version
from audition.testing.selecting.plan import matches_any


@dataclass(frozen=True)
class Question:
    """Which tests can tell whether these functions are right?"""

    targets: Sequence[ParsedTarget]  # the user's own, whose doctests count and in whose modules examples run
    functions: tuple[Target, ...]  # all that get a control body
    current: Version
    code: Revision  # what the control bodies go into
    control: Revision
    request: Request
    also: tuple[str, ...] = ()  # tests that count if they exist, such as those that have overruled a verdict before
    in_order: tuple[str, ...] = ()  # the tests in `also` that show a fault only after the tests that precede them
    scope: Scope = Scope.BODY  # how much a candidate may change
    lacks_files: bool = False  # scratch lacks ignored files of the checkout's, so a test may skip for want of one
    is_wide: bool = False  # the control differs from the current code in more than those functions' bodies
    is_reviewed: bool = False  # a review has passed the change, which needed no test that can judge it
    is_recheck: bool = False  # the current code itself is to be judged, so its own faults excuse nothing

    @property
    def name(self) -> str:
        names = [target.name for target in self.functions]
        return ", ".join(names[:3]) + ", …" * (len(names) > 3) or "this change"

    @functools.cached_property
    def every_test(self) -> Job:
        return Job(
            modules=tuple(dict.fromkeys(parsed.module.path for parsed in self.targets)),
            doctests=tuple(filter(None, map(_doctest, self.targets))),
            examples={f"{EXAMPLES}::{text}": text for text in map(_expression, self.request.examples)},
        )

    def is_excluded(self, test: str) -> bool:
        return matches_any(test, self.request.excluded)

    def is_named(self, test: str) -> bool:
        """Whether this test counts, whatever the control shows."""
        if not (self.also or self.request.must_pass):
            return False
        parsed = TestId.of(test)
        return not self._also.isdisjoint((test, parsed.function, parsed.file)) or self.must_pass(test)

    def wants_another_signature(self, message: str) -> bool:
        """Whether a test failed in calling a target, with arguments that a candidate is free to start taking."""
        names = "|".join(re.escape(parsed.function.node.name) for parsed in self.targets)
        return bool(names and self.scope is not Scope.BODY and re.match(rf"TypeError: (\S+\.)?({names})\(\) ", message))

    def wants_a_new_name(self, message: str) -> bool:
        """Whether a test file imports something from a target's file that a candidate is free to add."""
        is_from_target = any(f"({parsed.module.path})" in message for parsed in self.targets)
        return self.scope in (Scope.FILE, Scope.PROJECT) and "cannot import name" in message and is_from_target

    def must_pass(self, test: str) -> bool:
        return matches_any(test, self.request.must_pass)

    @functools.cached_property
    def _also(self) -> frozenset[str]:
        return frozenset(self.also)


def doctest_id(target: Target) -> str:
    return f"{target} (doctest)"


def _doctest(parsed: ParsedTarget) -> Doctest | None:
    function = parsed.function
    docstring = ast.get_docstring(function.node, clean=False) or ""
    qualified_name = ".".join(node.name for node in (*function.classes, function.node))
    return (
        Doctest(doctest_id(parsed.target), parsed.module.path, qualified_name, docstring)
        if ">>>" in docstring
        else None
    )


def _expression(example: str) -> str:
    try:
        ast.parse(example.strip(), mode="eval")
    except (SyntaxError, ValueError):
        raise Refusal(f"The example `{example}` is not a Python expression. Write it like `f(1) == 2`.") from None
    return example.strip()
