"""Commands that need the system's shell."""

from collections.abc import Sequence


def as_script(command: Sequence[str]) -> list[str]:
    """The command, in a form that also runs a script with no #! line, as git does."""
    return ["sh", "-c", '"$0" "$@"', *command]


def without_output(command: Sequence[str]) -> list[str]:
    """The command with its output discarded, so that work which it leaves running holds none of our pipes open."""
    return ["sh", "-c", '"$0" "$@" >/dev/null 2>&1', *command]
