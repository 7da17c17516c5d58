"""Ask the user where a command leaves its candidate open, or would commit something that they have not chosen."""

from collections.abc import Sequence

from lsprotocol import types

from audition.lsp.client import Client
from audition.lsp.session import Session
from audition.present.escape import one_line
from audition.present.words import some

_LONGEST_MATTER = 250  # VS Code cuts a message off at 1,000 characters, and three are named


async def choose_among(session: Session, question: str, commands: Sequence[types.Command]) -> None:
    """Each command names its run and candidate, so it is refused if other results have come while the user chose."""
    if chosen := await session.client.choose(question, [command.title for command in commands]):
        session.carry_out(commands[chosen[0]])
    else:
        session.client.log("Nothing was chosen, so nothing was done. A script must give `run` and `candidate`.")


async def agrees_to_commit(client: Client, name: str, undecided: Sequence[str]) -> bool:
    matters = [one_line(matter.replace("`", ""), _LONGEST_MATTER).rstrip(".") for matter in undecided]
    return await agrees(client, f"{some(matters, separator='. ')}. Commit {name} anyway?", "Commit anyway")


async def agrees(client: Client, question: str, button: str) -> bool:
    buttons = ["Do not commit", button]  # some editors take the first on Enter
    if await client.confirm(question, buttons, types.MessageType.Warning) == buttons.index(button):
        return True
    client.log(f"Nothing was committed. The question was: {question}")
    return False
