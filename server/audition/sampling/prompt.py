"""Put a prompt together: the task, and as much of the project as its budget allows."""

from collections.abc import Sequence

from msgspec.structs import replace

from audition.model import Value
from audition.model.checks import CaseResult
from audition.model.code import Scope
from audition.model.samples import Message, Prompt
from audition.python.text import fenced
from audition.sampling import wording
from audition.sampling.budget import clipped, context_tokens, tokens_in
from audition.sampling.context.failures import describe_failures
from audition.sampling.context.guidance import quoted_intent
from audition.sampling.context.secrets import redact
from audition.sampling.context.sections import PromptInputs, sections_for
from audition.sampling.keys import hide_model_key
from audition.sampling.outgoing import message
from audition.settings import Settings

_FEEDBACK_TOKENS = 300
_ANSWER_TOKENS = 8000  # of a candidate that is shown back to the model
_STUB_TOKENS = 150  # allowed for each further target, since a stub's length says little about its body's
_OTHER_DEFINITIONS_TOKENS = 500  # allowed for what a reply changes beside its targets


def build_prompt(inputs: PromptInputs, settings: Settings) -> Prompt:
    closing = []
    # A stub fails every test, so its failures tell the model nothing.
    if inputs.observed.failures and not all(function.is_stub for _, function in inputs.targets):
        lead = "At present these tests fail" if len(inputs.targets) > 1 else "At present it fails"
        closing.append(f"{lead}:\n" + describe_failures(inputs.observed.failures, context_tokens(settings) // 6))
    return _task(inputs, settings, context_tokens(settings), closing)


class Attempt(Value, frozen=True):
    """A candidate that is to be revised."""

    answer: str
    failures: Sequence[CaseResult] = ()
    rejection: str | None = None  # why it was rejected, where no test says
    passed: bool = False


def revision_prompt(inputs: PromptInputs, settings: Settings, attempt: Attempt, words: str | None) -> Prompt:
    """The task, the attempt as the model's turn, and then what is wrong with it. `words` are what the user asks.

    The task is put anew: the tests that the attempt fails lead, and those that it passed give way to the failures.
    """
    budget, answer = context_tokens(settings), attempt.answer.strip()
    # Code is shown whole, to be corrected. Of a reply that rambled or was cut off, the start is enough.
    is_code = attempt.passed or bool(attempt.failures) or answer.endswith("\n```")
    answer = clipped(answer, _ANSWER_TOKENS if is_code else _FEEDBACK_TOKENS) or "(no reply)"
    room, feedback = max(_FEEDBACK_TOKENS, budget // 4), []
    if attempt.failures:
        feedback.append("That fails these tests:\n" + describe_failures(attempt.failures, room))
    if attempt.rejection:
        feedback.append(clipped(redact(f"That was rejected: {attempt.rejection.strip()}"), _FEEDBACK_TOKENS))
    feedback += [words or ("Improve it." if attempt.passed else "Correct it."), _revision_format(inputs)]
    turns = message("assistant", answer, settings), message("user", "\n\n".join(feedback), settings)
    left = max(budget - sum(tokens_in(turn.content) for turn in turns), budget * 2 // 3)
    task = _task(replace(inputs, observed=replace(inputs.observed, failures=attempt.failures)), settings, left, [])
    needed = max(task.reply_tokens, tokens_in(answer) * 3 // 2)
    return replace(task, messages=(*task.messages, *turns), reply_tokens=needed)


def _task(inputs: PromptInputs, settings: Settings, budget: int, remarks: Sequence[str]) -> Prompt:
    targets, is_embedded = inputs.targets, settings.provider == "embedded"
    closing = []
    if inputs.request.intent:
        closing.append("The change is for this:\n" + quoted_intent(inputs.request.intent, budget // 4))
    if inputs.request.examples:
        closing.append("These must be true:\n" + fenced("\n".join(inputs.request.examples)))
    closing += filter(None, [*remarks, inputs.instruction, wording.reply_format(targets, inputs.scope, is_embedded)])
    it = "They" if len(targets) > 1 else "It"
    are_known = inputs.observed.tests or inputs.observed.files
    tests_heading = f"{it} must pass these tests:" if are_known else "These tests may be about it:"
    prompt = _compose(inputs, settings, budget, wording.task(targets), closing, tests_heading)
    prefill = redact(wording.prefill(targets, inputs.scope)) if is_embedded else ""
    return replace(prompt, prefill=prefill, reply_tokens=_reply_tokens(inputs))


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


def _reply_tokens(inputs: PromptInputs) -> int:
    tokens = sum(tokens_in(function.text) for _, function in inputs.targets) * 3 // 2 + 100
    tokens += _STUB_TOKENS * (len(inputs.targets) - 1)
    return tokens + (_OTHER_DEFINITIONS_TOKENS if inputs.scope in (Scope.FILE, Scope.PROJECT) else 0)


def _revision_format(inputs: PromptInputs) -> str:
    if len(inputs.targets) == 1 and inputs.scope in (Scope.BODY, Scope.FUNCTION):
        return wording.ONE_FUNCTION
    # A revision is applied to the user's code, not to the answer before it, so it must repeat what it keeps.
    return "Reply in the same form, and repeat in full every definition of your answer that is still needed."


def _compose(
    inputs: PromptInputs, settings: Settings, budget: int, opening: list[str], closing: list[str], tests_heading: str
) -> Prompt:
    """The opening and the closing always go in; context fills the room that they leave."""
    room = max(budget - tokens_in("".join((*opening, *closing))), budget // 4)  # a long function needs its tests too
    context = sections_for(inputs, room)
    sections = [*context.code, *map(redact, opening)]
    if context.tests:
        sections.append("\n".join((tests_heading, *context.tests)))
    if context.calls:
        sections.append("While its tests ran, it was called like this:\n" + fenced("\n".join(context.calls), ""))
    text = "\n\n".join((*sections, *map(redact, closing))).encode(errors="replace").decode()
    return Prompt((Message("user", hide_model_key(text, settings)),), context.quoted)
