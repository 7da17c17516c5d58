"""The subjects of an outcome that no code can read afterwards, and what a version shows that lacks one.

A cost's view is `["cost", "queries", how many, how often the commonest ran]` or `["cost", "seconds", how many]`.
A signal's is a list of what was sent each time, and then the statement that imports the signal, if any can.
"""

from __future__ import annotations

from .messages import EFFECT, MASK, PRINTED, UNCHANGED, UNKNOWN, Outcome, View

PRINTED_ERROR = f"{EFFECT}capsys.readouterr().err"
MODE = ".stat().st_mode"  # is in the code that reads a file's mode
SENT = f"{EFFECT}<what the signal "  # begins the subject, before the signal's name
LOGGED, WARNED = f"{EFFECT}<the log>", f"{EFFECT}<the warnings>"
QUERIES, TIME = f"{EFFECT}<the number of queries>", f"{EFFECT}<the time>"
LOGS, COSTS = (LOGGED, WARNED), (QUERIES, TIME)

SIZE = "input_size"  # a trial that sets this variable is timed
SECRET_ARGUMENT = f"{MASK}the value of "  # in a line of a log, begins what stands for it, before the argument's name
UNFORMATTED = f"{MASK}object\u203a"  # and this stands for an object whose text only the project's code could give


def is_aside(subject: str) -> bool:
    """Whether it says only how the code went about its work, and not what that came to."""
    return subject in LOGS or subject in COSTS


def view_in(outcome: Outcome, subject: str) -> View:
    if subject in outcome:
        return outcome[subject]
    if subject in (PRINTED, PRINTED_ERROR):
        return ""
    if subject in LOGS:
        return ["items", "list", []]
    if subject.startswith(SENT):
        return ["items", "list", [], ""]
    if subject == QUERIES:
        return ["cost", "queries", 0, 0]
    return UNCHANGED if subject.startswith(EFFECT) and subject != TIME else UNKNOWN
