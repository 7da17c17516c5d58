"""The flags of `audition eval`."""

import argparse
from collections.abc import Callable
from pathlib import Path


def add_evaluation_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("tasks").add_argument
    add("paths", metavar="PATH", nargs="*", help="folders, files or functions to pick from (default: this folder)")
    add(
        "--tasks",
        metavar="FILE",
        type=Path,
        help="take the tasks from this file: HumanEval, MBPP, EvalPlus or MultiPL-E",
    )
    add("--count", metavar="N", type=_count, help="how many tasks (default: 20 from a repository, all from a file)")
    add("--seed", metavar="N", type=int, default=0, help="picks the tasks and their held-out tests (default: 0)")
    add("--hold-out", metavar="SHARE", type=_share, help="of each task's tests (default: 0.5, or 0 with --samples)")

    add = parser.add_argument_group("procedure").add_argument
    add("-n", metavar="N", type=_count, help="samples for each task (default: 8, or all that are recorded)")
    add("--repair", metavar="ROUNDS", help="rounds of repair while nothing passes (default: 1)")
    add("--provider", metavar="NAME", help="embedded, openai, anthropic or command")
    add("--model", metavar="NAME", help="a model, or several with commas between")
    add("--instruction", metavar="TEXT", help="tell the model this for every task")
    add("--context", metavar="PATH", action="append", default=[], help="show the model this file too")
    add("--select", metavar="RULE", default="agreement", help="agreement, as in the editor (default), or first")
    add("--samples", metavar="FILE", help="score these recorded samples of --tasks, and ask no model")

    group = parser.add_argument_group("comparing")
    add = group.add_mutually_exclusive_group().add_argument
    add("--versus", metavar="NAME=VALUE", action="append", help="also run a procedure that differs in this; repeatable")
    add("--baseline", metavar="FILE", type=Path, help="compare with an evaluation that --output saved")
    group.add_argument("--fail-under", metavar="PERCENT", type=_percent, help="exit 1 if the success rate is lower")

    add = parser.add_argument_group("output and scale").add_argument
    add("--output", metavar="FILE", type=Path, help="save the JSON, with every attempt")
    add("--report", metavar="FILE", type=Path, help="write one self-contained HTML page")
    add("--restart", action="store_true", help="do not resume an interrupted evaluation")
    add("--scheduler", metavar="ADDRESS", help="run the tasks on this Dask cluster")


def _number(text: str, is_valid: Callable[[float], bool], wanted: str) -> float:
    try:
        if is_valid(number := float(text)):
            return number
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"`{text}` is not {wanted}")


def _count(text: str) -> int:
    return int(_number(text, lambda number: number >= 1 and number.is_integer(), "a whole number above 0"))


def _share(text: str) -> float:
    return _number(text, lambda number: 0 <= number < 1, "a share from 0 to below 1, such as 0.5")


def _percent(text: str) -> float:
    number = _number(text.removesuffix("%"), lambda number: 0 <= number <= 100, "a percentage from 0 to 100")
    # Someone who types 0.8 means 80%. Read as 0.8%, it would let nearly every evaluation pass.
    if 0 < number < 1 and not text.endswith("%"):
        raise argparse.ArgumentTypeError(f"`{text}` is ambiguous: write {number * 100:g}% or {text}%")
    return number
