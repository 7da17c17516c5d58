"""What a model is asked. docs/models.md has the measurements behind the wording."""

import ast
import copy
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from textwrap import dedent

from msgspec.structs import replace

from audition.model import digest
from audition.model.checks import CaseResult
from audition.model.run import Candidate, Request
from audition.model.samples import Message, Prompt
from audition.python.comments import comment_instructions
from audition.python.layout import header, reindent
from audition.python.locate import Function, Module
from audition.sampling.budget import Excerpt, clipped, context_tokens, fit, tokens_in
from audition.sampling.context.cases import describe_failures, find_tests, likely_ids, with_fixtures
from audition.sampling.context.definitions import referred_to
from audition.sampling.context.guidance import conventions, requested_files
from audition.sampling.context.project import Project
from audition.sampling.context.quoting import excerpt, source_of
from audition.sampling.context.secrets import REDACTED, redact
from audition.settings import Settings

_FEEDBACK_TOKENS = 300
_WHOLE = "Reply with the whole function in one code block."
_RULES = (
    "Keep its signature. Put any new imports and helpers in the same block, above it, and repeat nothing else. "
    "Solve the general problem, not only the tests."
)


@dataclass(frozen=True)
class Brief:
    module: Module
    function: Function
    request: Request
    paths: Sequence[str]  # every file that git does not ignore, relative to the repository
    read: Callable[[str], str | None]
    tests: Sequence[str] = ()  # the relevant tests' ids; empty while they are not known
    failures: Sequence[CaseResult] = ()  # of the current function


def _instructions(brief: Brief) -> list[str]:
    """All that the user asked for in words: in comments, and with the request."""
    return [*comment_instructions(brief.module, brief.function), *filter(None, [brief.request.instruction])]


def build_prompt(brief: Brief, settings: Settings) -> Prompt:
    function, is_embedded = brief.function, settings.provider == "embedded"
    budget = context_tokens(settings)
    opening = [f"{'Write' if function.is_stub else 'Rewrite'} {_subject(brief)}.", _code(_shown(brief))]
    closing = []
    if brief.request.examples:
        closing.append("These must be true:\n" + _code("\n".join(brief.request.examples)))
    if brief.failures and not function.is_stub:  # a stub fails everything, which says nothing
        closing.append("At present it fails:\n" + describe_failures(brief.failures, budget // 6))
    closing += [*_instructions(brief), _WHOLE if is_embedded else f"{_WHOLE} {_RULES}"]
    prompt = _compose(brief, settings, budget, opening, closing, "It must pass these tests:")
    return replace(
        prompt,
        prefill=f"```python\n{redact(_opening(function))}" if is_embedded else "",
        reply_tokens=tokens_in(function.text) * 3 // 2 + 100,
    )


def revision_prompt(original: Prompt, candidate: Candidate, words: str | None) -> Prompt:
    """Continue the conversation: the candidate as the model's answer, then what is wrong with it."""
    change, outcome = candidate.change, candidate.outcome
    if change:
        parts = (*change.imports, *change.helpers, *map(_at_margin, (change.function, *change.methods)))
        answer = _code("\n".join(parts))
    else:
        answer = clipped(candidate.reply.text.strip(), _FEEDBACK_TOKENS) or "(no reply)"
    feedback = []
    if outcome and outcome.failures:
        feedback.append("That fails these tests:\n" + describe_failures(outcome.failures, _FEEDBACK_TOKENS))
    if outcome and not candidate.passed and (outcome.output or not outcome.failures):
        why = f"That was rejected: {outcome.reason or outcome.verdict.value}\n{outcome.output}"
        feedback.append(clipped(redact(why.strip()), _FEEDBACK_TOKENS))
    feedback += [words or ("Improve it." if candidate.passed else "Correct it."), _WHOLE]
    turns = Message("assistant", redact(answer)), Message("user", redact("\n\n".join(feedback)))
    needed = max(original.reply_tokens, tokens_in(answer) * 3 // 2)
    return replace(original, messages=(*original.messages, *turns), reply_tokens=needed)


def inputs_prompt(brief: Brief, settings: Settings) -> Prompt:
    name = brief.function.node.name
    opening = [f"Here is {_subject(brief)}.", _code(_shown(brief))]
    how = "on an object built in the same expression" if brief.function.classes else "with literal arguments"
    closing = [
        f"Write six different calls of `{name}`, {how}, that try usual and edge cases. "
        "Reply with one code block, one call on each line. Give no results, assertions or comments."
    ]
    prompt = _compose(brief, settings, context_tokens(settings) // 2, opening, closing, "Its tests:")
    start = "" if brief.function.classes else name
    return replace(prompt, prefill=f"```python\n{start}".rstrip() if settings.provider == "embedded" else "")


def _compose(
    brief: Brief, settings: Settings, budget: int, opening: list[str], closing: list[str], tests_heading: str
) -> Prompt:
    """The opening and the closing always go in; context fills the room that they leave."""
    project = Project(brief.module, brief.paths, brief.read)
    ids = [*(failure.test for failure in brief.failures), *(brief.tests or likely_ids(project, brief.function))]
    cases = with_fixtures(project, find_tests(project, ids, brief.request.excluded))
    words = " ".join((*_instructions(brief), *brief.request.examples))
    room = budget - tokens_in("".join((*opening, *closing)))
    room = max(room, budget // 4)  # a very long function still needs its tests
    files, tests, definitions, rules = fit(
        [
            (0.3, list(requested_files(project, brief.request.context, room * 2 // 5))),
            (0.3, [excerpt(case.module, case.node, source_of(case.module, case.node)) for case in cases]),
            (0.3, referred_to(project, brief.function, words, cases)),
            (0.1, list(conventions(project, room // 4))),
        ],
        room,
    )
    sections = [
        *(f"The project's conventions, from {rule.path}:\n{_code(text, '')}" for rule, text in rules.items()),
        *(f"The file {file.path}:\n{_code(text, '')}" for file, text in files.items()),
        *_by_file(definitions),
        *map(redact, opening),
        *([f"{tests_heading}\n" + _code("\n\n".join(tests.values()))] if tests else []),
        *map(redact, closing),
    ]
    text = "\n\n".join(sections).encode(errors="replace").decode()
    if settings.api_key and len(settings.api_key.value) >= 8:
        text = text.replace(settings.api_key.value, REDACTED)
    quoted = {brief.module.path, *(part.path for group in (files, tests, definitions, rules) for part in group)}
    return Prompt((Message("user", text),), {path: digest(project.text(path) or "") for path in sorted(quoted)})


def _by_file(definitions: dict[Excerpt, str]) -> list[str]:
    files: dict[str, list[str]] = {}
    for part in sorted(definitions, key=lambda part: (part.path, part.line)):
        files.setdefault(part.path, []).append(definitions[part])
    return [f"Already in {path}:\n" + _code("\n\n".join(texts)) for path, texts in files.items()]


def _subject(brief: Brief) -> str:
    name, classes = brief.function.node.name, brief.function.classes
    what = f"method `{name}` of the class `{classes[-1].name}`" if classes else f"function `{name}`"
    return f"the Python {what} in {brief.module.path}"


def _shown(brief: Brief) -> str:
    """A stub loses its placeholder, which a small model would copy."""
    function = brief.function
    top = header(brief.module, function)
    if function.is_stub:
        return dedent(top)
    # A plain dedent keeps the docstring in line, but would change the value of any other string that spans lines.
    has_long_string = re.search(r"['\"]{3}", function.text.removeprefix(top))
    return _at_margin(function.text) if has_long_string else dedent(function.text)


def _opening(function: Function) -> str:
    """With no line end after it: a model writes that together with the next line's indentation, as one token."""
    bare = copy.copy(function.node)
    # A long docstring goes in too, or every sample would spend most of its time copying it out.
    is_long = "\n" in (ast.get_docstring(bare) or "")
    bare.body, bare.decorator_list = bare.body[:is_long], []
    return ast.unparse(bare)


def _at_margin(code: str) -> str:
    return reindent(code, "", "    ")


def _code(text: str, language: str = "python") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall(r"`{3,}", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"
