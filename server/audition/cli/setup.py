"""`audition setup`."""

import os
import shutil
import sys
from argparse import Namespace

from audition.cli import inputs
from audition.errors import Refusal
from audition.present import diff
from audition.present.terminal import say
from audition.repo import exclude
from audition.service.setup import edits as configuration
from audition.service.setup.agents import AGENTS
from audition.service.setup.variables import needed_by_tests


async def setup(arguments: Namespace) -> int:
    checkout, agent, command = await inputs.checkout_at(), AGENTS[arguments.agent], _own_command()
    if arguments.undo:
        edits, must_ignore = configuration.removing(checkout, agent), False
    else:
        variables = await needed_by_tests(checkout) if agent.variables_key else []
        edits = configuration.adding(checkout, agent, command, variables)
        must_ignore = agent.has_private_hooks and await exclude.would_be_added(checkout.repo, agent.hooks_file)
    if not (edits or must_ignore):
        say("There is nothing of Audition's to take out." if arguments.undo else "It is set up already.")
        return 0
    say(diff.of_edits(edits))
    if must_ignore:
        say(f"{agent.hooks_file} can hold keys, so git will be told to ignore it, in {exclude.file_of(checkout.repo)}.")
    if not (arguments.yes or (inputs.can_ask() and await inputs.agrees("Write that?"))):
        raise Refusal("Nothing was written. To write that without being asked, add --yes.")
    if must_ignore:
        exclude.add(checkout.repo, agent.hooks_file)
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
