"""Put a prompt together: the task, and as much of the project as its budget allows."""

import difflib
from collections.abc import Callable, Collection, Sequence

from msgspec.structs import replace

from audition.model import Value, digest
from audition.model.checks import CaseResult
from audition.model.code import Scope, Target
from audition.model.run import Request
from audition.model.samples import Message, Prompt
from audition.model.turns import in_turns
from audition.python.locate import Function, Module
from audition.python.text import fenced, split_lines, with_lf
from audition.sampling import wording
from audition.sampling.budget import Excerpt, clipped, context_tokens, fit, tokens_in
from audition.sampling.context.cases import describe_failures, find_tests, likely_ids, with_fixtures
from audition.sampling.context.definitions import referred_to
from audition.sampling.context.guidance import conventions, requested_files
from audition.sampling.context.project import ProjectDefinition, ProjectSources
from audition.sampling.context.quoting import excerpt, source_of
from audition.sampling.context.secrets import redact
from audition.sampling.keys import hide_model_key
from audition.settings import Settings

_FEEDBACK_TOKENS = 300
_ANSWER_TOKENS = 8000  # of a candidate that is shown back to the model
_STUB_TOKENS = 150  # allowed for each further target, since a stub's length says little about its body's
_OTHER_DEFINITIONS_TOKENS = 500  # allowed for what a reply changes beside its targets
_SUGGESTION_TOKENS = 600


class PromptInputs(Value, frozen=True):
    targets: Sequence[tuple[Module, Function]]
    scope: Scope
    instruction: str | None  # all that the user said in words
    request: Request
    paths: Collection[str]  # every file that git does not ignore, relative to the repository
    read: Callable[[str], str | None]
    tests: Sequence[str] = ()  # the relevant tests' ids; empty while they are not known
    failures: Sequence[CaseResult] = ()  # of the current code


def build_prompt(inputs: PromptInputs, settings: Settings) -> Prompt:
    targets, is_embedded = inputs.targets, settings.provider == "embedded"
    budget, several = context_tokens(settings), len(inputs.targets) > 1
    closing = []
    if inputs.request.examples:
        closing.append("These must be true:\n" + fenced("\n".join(inputs.request.examples)))
    # A stub fails every test, so its failures tell the model nothing.
    if inputs.failures and not all(function.is_stub for _, function in targets):
        lead = "At present these tests fail" if several else "At present it fails"
        closing.append(f"{lead}:\n" + describe_failures(inputs.failures, budget // 6))
    closing += filter(None, [inputs.instruction, wording.reply_format(targets, inputs.scope, is_embedded)])
    tests_heading = f"{'They' if several else 'It'} must pass these tests:"
    prompt = _compose(inputs, settings, budget, wording.task(targets), closing, tests_heading)
    prefill = redact(wording.prefill(targets, inputs.scope)) if is_embedded else ""
    return replace(prompt, prefill=prefill, reply_tokens=_reply_tokens(inputs))


def revision_prompt(
    original: Prompt,
    answer: str,
    failures: Sequence[CaseResult],
    rejection: str | None,
    words: str | None,
    passed: bool,
) -> Prompt:
    """Continue the conversation: `answer` as the model's turn, then what is wrong with it.

    `rejection` says why it was rejected where no test does. `words` are what the user asks of the revision.
    """
    answer = answer.strip()
    # Code is shown whole, to be corrected. Of a reply that rambled or was cut off, the start is enough.
    is_code = passed or bool(failures) or answer.endswith("\n```")
    answer = clipped(answer, _ANSWER_TOKENS if is_code else _FEEDBACK_TOKENS) or "(no reply)"
    feedback = []
    if failures:
        feedback.append("That fails these tests:\n" + describe_failures(failures, _FEEDBACK_TOKENS))
    if rejection:
        feedback.append(clipped(redact(f"That was rejected: {rejection.strip()}"), _FEEDBACK_TOKENS))
    feedback += [words or ("Improve it." if passed else "Correct it."), _revision_format(original)]
    turns = Message("assistant", redact(answer)), Message("user", redact("\n\n".join(feedback)))
    needed = max(original.reply_tokens, tokens_in(answer) * 3 // 2)
    return replace(original, messages=(*original.messages, *turns), reply_tokens=needed)


def inputs_prompt(inputs: PromptInputs, settings: Settings) -> Prompt:
    """Ask for calls of the first target."""
    module, function = inputs.targets[0]
    name = function.node.name
    opening = [f"Here is {wording.subject(module, function)}.", fenced(wording.shown(module, function))]
    how = "on an object built in the same expression" if function.classes else "with literal arguments"
    closing = [
        f"Write six different calls of `{name}`, {how}, that try usual and edge cases. "
        "Reply with one code block, one call on each line. Give no results, assertions or comments."
    ]
    first = replace(inputs, targets=inputs.targets[:1], scope=Scope.BODY)
    prompt = _compose(first, settings, context_tokens(settings) // 2, opening, closing, "Its tests:")
    start = "" if function.classes else name
    return replace(prompt, prefill=f"```python\n{start}".rstrip() if settings.provider == "embedded" else "")


def differences_prompt(
    targets: Sequence[Target], current: Sequence[str], candidates: Sequence[Sequence[str]], settings: Settings
) -> Prompt:
    """Ask for inputs on which the versions differ. Each version is given as the text of each target."""
    share = context_tokens(settings) // (2 + len(candidates))
    before = split_lines("\n".join(current))
    diffs = ("".join(list(difflib.unified_diff(before, split_lines("\n".join(texts))))[2:]) for texts in candidates)
    parts = [
        f"Here is {', '.join(map(str, targets))}:",
        fenced(clipped("".join(before), 2 * share)),
        "Each of these changes to it passes the project's tests:",
        *(fenced(clipped(diff, share), "diff") for diff in diffs if diff),
        "Write up to ten short pieces of Python that a real caller might run, and for which two of these versions may "
        "behave differently. Each may use the names in that module, and ends with the expression to compare. Reply "
        "with one code block, with a blank line between pieces. Give no results, assertions or comments.",
    ]
    text = hide_model_key(redact("\n\n".join(parts)), settings)
    return Prompt((Message("user", text),), reply_tokens=_SUGGESTION_TOKENS)


def _reply_tokens(inputs: PromptInputs) -> int:
    tokens = sum(tokens_in(function.text) for _, function in inputs.targets) * 3 // 2 + 100
    tokens += _STUB_TOKENS * (len(inputs.targets) - 1)
    return tokens + (_OTHER_DEFINITIONS_TOKENS if inputs.scope in (Scope.FILE, Scope.PROJECT) else 0)


def _revision_format(original: Prompt) -> str:
    if original.messages[0].content.rpartition("\n\n")[2].startswith(wording.ONE_FUNCTION):
        return wording.ONE_FUNCTION
    # A revision is applied to the user's code, not to the answer before it, so it must repeat what it keeps.
    return "Reply in the same form, and repeat in full every definition of your answer that is still needed."


def _compose(
    inputs: PromptInputs, settings: Settings, budget: int, opening: list[str], closing: list[str], tests_heading: str
) -> Prompt:
    """The opening and the closing always go in; context fills the room that they leave."""
    project = ProjectSources([module for module, _ in inputs.targets], inputs.paths, inputs.read)
    cases = _tests(project, inputs)
    room = budget - tokens_in("".join((*opening, *closing)))
    room = max(room, budget // 4)  # a very long function still needs its tests
    whole = _whole_files(project, room * 3 // 5) if inputs.scope in (Scope.FILE, Scope.PROJECT) else {}
    room -= sum(map(tokens_in, whole.values()))
    requested = [path for path in inputs.request.context if path not in whole]
    files, tests, definitions, rules = fit(
        [
            (0.3, list(requested_files(project, requested, room * 2 // 5))),
            (0.3, [excerpt(case.module, case.node, source_of(case.module, case.node)) for case in cases]),
            (0.3, [part for part in _definitions(project, inputs, cases) if part.path not in whole]),
            (0.1, list(conventions(project, room // 4))),
        ],
        room,
    )
    sections = [
        *(f"The project's conventions, from {rule.path}:\n{fenced(text, '')}" for rule, text in rules.items()),
        *(f"The file {file.path}:\n{fenced(text, '')}" for file, text in files.items()),
        *_by_file(definitions),
        *(f"The file {path}:\n{fenced(text)}" for path, text in whole.items()),
        *map(redact, opening),
        *([f"{tests_heading}\n" + fenced("\n\n".join(tests.values()))] if tests else []),
        *map(redact, closing),
    ]
    text = hide_model_key("\n\n".join(sections).encode(errors="replace").decode(), settings)
    quoted = {*project.target_paths, *(part.path for group in (files, tests, definitions, rules) for part in group)}
    return Prompt((Message("user", text),), {path: digest(project.text(path) or "") for path in sorted(quoted)})


def _tests(project: ProjectSources, inputs: PromptInputs) -> list[ProjectDefinition]:
    known = inputs.tests or list(in_turns(likely_ids(project, *target) for target in inputs.targets))
    ids = [*(failure.test for failure in inputs.failures), *known]
    return with_fixtures(project, find_tests(project, ids, inputs.request.excluded))


def _definitions(project: ProjectSources, inputs: PromptInputs, tests: Sequence[ProjectDefinition]) -> list[Excerpt]:
    words = " ".join((inputs.instruction or "", *inputs.request.examples))
    nodes = {function.node for _, function in inputs.targets}
    each = [referred_to(project, module, function, words, tests, nodes) for module, function in inputs.targets]
    if len(each) == 1:
        return each[0]
    # Two targets may quote one class in different detail. The first, which is the most needed, is enough.
    by_place: dict[tuple[str, int], Excerpt] = {}
    for part in in_turns(each):
        by_place.setdefault((part.path, part.line), part)
    return list(by_place.values())


def _whole_files(project: ProjectSources, room: int) -> dict[str, str]:
    """The targets' files that fit in the room."""
    whole = {}
    for path in project.target_paths:
        if (needed := tokens_in(text := project.text(path) or "")) <= room:
            whole[path], room = redact(with_lf(text)), room - needed
    return whole


def _by_file(definitions: dict[Excerpt, str]) -> list[str]:
    files: dict[str, list[str]] = {}
    for part in sorted(definitions, key=lambda part: (part.path, part.line)):
        files.setdefault(part.path, []).append(definitions[part])
    return [f"Already in {path}:\n" + fenced("\n\n".join(texts)) for path, texts in files.items()]
