"""When a request to the model comes to nothing: one short line, the setting to change, and the request kept."""

import contextlib
import os
import shlex
from collections.abc import Iterator

from lsprotocol import types

from audition.errors import ModelFailure, ModelSetting, Refusal
from audition.folders import config_file
from audition.lsp import extension
from audition.lsp.advice import explain
from audition.lsp.call import Call
from audition.lsp.names import Name
from audition.lsp.pages import View, commands_after
from audition.lsp.state import Failure
from audition.model.problems import Blocked, Code
from audition.present import problems
from audition.sampling.endpoint import address_of
from audition.settings import Settings, variable_for


@contextlib.contextmanager
def kept_if_it_fails(call: Call, name: Name, words: str | None = None, **changed: object) -> Iterator[None]:
    """`words` and `changed` are what the user was asked for after the command came."""
    words = call.argument.instruction if words is None else words
    call.state.failure = None
    try:
        yield
    except (Refusal, OSError) as error:
        setting, cause = error.setting if isinstance(error, ModelFailure) else None, _about_the_model(error)
        if not (cause or words):
            raise  # there is nothing to keep, and a plain message says it all
        again = call.repeated(name, "Try again", instruction=words, **changed)
        message = cause or explain(error) or ""
        failure = call.state.failure = Failure(call.path, call.function.text, message, again, setting, words)
        if cause:
            call.session.client.log(cause, types.MessageType.Error)
        said = failure.summary if cause else failure.message
        call.session.offer(said, commands_after(failure, call.state), types.MessageType.Error)


def configure(call: Call) -> None:
    """Lead to the setting that the last failure points at, and try again once it has been changed."""
    session, failure = call.session, View.of(call).failure
    if failure is None or (setting := failure.setting) is None:
        raise Refusal(f"No setting is known to be wrong for {call.function.name}. Generate again to find out.")
    if os.environ.get(variable := variable_for(setting)):
        raise Refusal(
            f"{variable} was set when this editor started, and outranks its settings. Change it, and restart."
        )

    async def job() -> None:
        _, chosen = await call.checkout_and_settings()
        # If the user has chosen another kind of provider since, there is nothing left to correct.
        still_applies = chosen.provider == "command" if setting == "command" else chosen.uses_a_server
        ask = session.client.protocol.send_request_async
        if not still_applies or await ask(extension.CONFIGURE, _filled_in(setting, chosen)):
            session.carry_out(failure.again)

    if session.client.is_extension:
        session.start(job())
    elif setting in session.client.options:
        raise Refusal(f"Change `{setting}` in the options with which this editor starts Audition, and restart it.")
    else:
        config_file().parent.mkdir(parents=True, exist_ok=True)
        session.client.open(config_file())
        session.client.tell(f'Set {setting} = "…" in {config_file()}, and choose “Try again”.')


def _about_the_model(error: Refusal | OSError) -> str | None:
    if isinstance(error, ModelFailure):
        return error.without_advice
    cause = error.problem.cause if isinstance(error, Blocked) and error.problem.code is Code.NOTHING_JUDGED else None
    return problems.said(cause) if cause and cause.code is Code.QUOTED else None


def _filled_in(setting: ModelSetting, chosen: Settings) -> dict[str, object]:
    if setting == "command":
        return {"setting": setting, "command": shlex.join(chosen.command)}
    return {"setting": setting, "baseUrl": address_of(chosen), "model": chosen.model}
