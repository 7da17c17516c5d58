"""Evaluate, then save, show and judge the result."""

import functools
import importlib.util
import os
import sys
from argparse import Namespace
from pathlib import Path

import msgspec

from audition.cli.evaluation import inputs
from audition.cli.evaluation.screen import print_evaluation
from audition.cli.progress import display
from audition.errors import Refusal, how_to_install
from audition.evaluation import document
from audition.evaluation.evaluate import Watcher, evaluate
from audition.evaluation.report import words
from audition.platform.files import write_whole
from audition.present.terminal import warn


async def run(arguments: Namespace) -> int:
    # A library that is missing must not show only after all the sampling.
    importlib.import_module("numpy")
    if arguments.report and not importlib.util.find_spec("matplotlib"):
        raise Refusal(f"--report needs matplotlib for its plots. {how_to_install('report')}.")
    for file in filter(None, (arguments.output, arguments.report)):
        _require_writable(file)
    baseline = document.load(arguments.baseline).procedures[0] if arguments.baseline else None
    with display(as_json=False) as shown:
        watcher = Watcher(shown.show_activity, functools.cache(warn))  # each task may bring the same notice
        if arguments.tasks:
            task_set, procedures = inputs.from_file(arguments, watcher)
        else:
            task_set, procedures = await inputs.from_repository(arguments, watcher)
        async with evaluate(
            task_set, procedures, watcher, baseline, arguments.scheduler, arguments.restart
        ) as evaluation:
            content = msgspec.json.format(msgspec.json.encode(evaluation)) + b"\n"
            if arguments.output:
                write_whole(arguments.output.resolve(), content)
            if arguments.report:
                from audition.evaluation.report.page import page  # matplotlib is slow to import

                write_whole(arguments.report.resolve(), page(evaluation).encode())
    if arguments.json:
        sys.stdout.buffer.write(content)
        sys.stdout.flush()
    else:
        print_evaluation(evaluation)
    warn(*(f"Wrote {file}" for file in (arguments.output, arguments.report) if file))
    figures = evaluation.procedures[0].figures
    if arguments.fail_under is not None and round(100 * figures.success.value, 9) < arguments.fail_under:
        warn(words.shortfall(figures, arguments.fail_under))
        return 1
    return 0


def _require_writable(file: Path) -> None:
    """Checked at the start, so that a bad path is not found only after an hour of sampling."""
    if (file.exists() and not file.is_file()) or not os.access(file.resolve().parent, os.W_OK):
        raise Refusal(f"{file} cannot be written. Name a file in a folder that exists and that you can write to.")
