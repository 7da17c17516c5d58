"""`audition setup`."""

import os
import shutil
import sys
from argparse import Namespace

from audition.cli import inputs
from audition.errors import Refusal
from audition.present import diff
from audition.present.terminal import say
from audition.service.setup import edits as configuration
from audition.service.setup.agents import AGENTS


async def setup(arguments: Namespace) -> int:
    checkout, agent, command = await inputs.checkout_at(), AGENTS[arguments.agent], _own_command()
    edits = (
        configuration.removing(checkout, agent) if arguments.undo else configuration.adding(checkout, agent, command)
    )
    if not edits:
        say("There is nothing of Audition's to take out." if arguments.undo else "It is set up already.")
        return 0
    say(diff.of_edits(edits))
    if not (arguments.yes or (inputs.can_ask() and await inputs.agrees("Write that?"))):
        raise Refusal("Nothing was written. To write that without being asked, add --yes.")
    configuration.write(checkout, edits, can_be_undone=not arguments.undo)
    if arguments.undo:
        say("Taken out.")
        return 0
    say(f"Written. {agent.afterwards}", f"To take it out again: audition setup {arguments.agent} --undo")
    if os.path.isabs(command[0]):
        say(f"{agent.servers_file} and {agent.hooks_file} name a path of this machine, so do not commit them.")
    return 0


def _own_command() -> list[str]:
    """By its name if an agent will find it so. One in an activated environment is not on the agent's PATH."""
    script, found = os.path.join(sys.prefix, "bin", "audition"), shutil.which("audition")
    if found and os.path.dirname(found) != os.path.dirname(script):
        return ["audition"]
    return [script] if os.path.exists(script) else [sys.executable, "-P", "-m", "audition"]
