"""Every command and flag."""

import argparse
from pathlib import Path
from typing import NoReturn

from audition import __version__
from audition.cli.evaluation.flags import add_evaluation_flags
from audition.errors import Refusal

_TARGET = "path.py::function, path.py::Class.method, or path.py:LINE"
_SCOPE = "how much a reply may change: body, function, file or project"
_LATEST = "default: the latest that was shown to you"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Refusal(f"{message[0].upper()}{message[1:]}. See `{self.prog} --help`.")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="audition",
        description="Review a change, or sample versions of a function, and see where behaviour differs.",
        epilog="To see it work, run `audition demo`.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"audition {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)

    def command(
        name: str, handler: str, summary: str, json: bool = True, tests: bool = False
    ) -> argparse.ArgumentParser:
        added = commands.add_parser(
            name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.", allow_abbrev=False
        )
        added.set_defaults(handler=handler, json=False)
        if json:
            added.add_argument("--json", action="store_true", help="print one JSON object; progress goes to stderr")
        if tests:
            added.add_argument("--python", metavar="PATH", help="the interpreter that runs the tests")
            added.add_argument(
                "--timeout", metavar="SECONDS", help="for each candidate (default: from the tests' added time)"
            )
        return added

    run = command("run", "cli.run:run", "sample candidates for some functions and check each one", tests=True)
    run.add_argument("targets", metavar="TARGET", nargs="+", help=f"{_TARGET}. A class or a file means its stubs")
    run.add_argument("--scope", metavar="SCOPE", help=f"{_SCOPE} (default: body)")
    run.add_argument("-n", dest="samples", metavar="N", help="how many samples to draw (default: 8)")
    run.add_argument("--instruction", metavar="TEXT", help="tell the model what you want")
    run.add_argument("--repair", metavar="ROUNDS", help="rounds of repair while nothing passes (default: 1)")
    _model_options(run)
    _test_options(run)
    _search_options(run)
    run.add_argument(
        "--context", metavar="PATH", type=Path, action="append", default=[], help="show the model this file too"
    )
    run.add_argument("--show-prompt", action="store_true", help="print the prompt, and sample nothing")
    run.add_argument(
        "--candidates", metavar="FILE", type=Path, help='check these replies instead: JSON Lines of {"text": ...}'
    )

    review = command(
        "review", "cli.review:review", "show what a change does to behaviour; it needs no model", tests=True
    )
    review.add_argument(
        "sources",
        metavar="SOURCE",
        nargs="*",
        help="a revision, another worktree or a patch (default: the working tree)",
    )
    review.add_argument("--staged", action="store_true", help="review exactly what is staged, as for a commit hook")
    review.add_argument("--base", metavar="REV", help="compare with the merge base of this (default: HEAD)")
    review.add_argument("--strict", action="store_true", help="exit 1 on any difference, or any function not compared")
    _search_options(review)
    _exclude_option(review)
    review.add_argument("--markdown", action="store_true", help="print a summary for a pull request")
    review.add_argument("--github", action="store_true", help="print annotations for a GitHub workflow")
    review.add_argument("--summary", metavar="FILE", type=Path, help="also append the Markdown summary to this file")

    show = command("show", "cli.show:show", "show a run, or one candidate's diff and test output")
    _run_and_candidate(show, "c0 is the function as the run found it")

    answer = command("answer", "cli.answer:answer", "settle a difference or a question", tests=True)
    answer.add_argument("run", metavar="RUN", nargs="?", help=_LATEST)
    answer.add_argument(
        "group",
        metavar="ANSWER",
        help="the outcome that is right: `before`, `after` or a group; `neither`; or `any`, if it does not matter",
    )
    answer.add_argument("--difference", metavar="ID", help="which one, such as d2 or q2; by default the first")
    answer.add_argument("--expected", metavar="RESULT", help="with `neither`: an expression, or 'raises Name'")

    trying = command("try", "cli.try_code:try_code", "go on with a run, on code that you give", tests=True)
    trying.add_argument("words", metavar="[RUN] CODE", nargs="+", help="lines that end in the expression to compare")

    refine = command("refine", "cli.answer:refine", "have the model revise one candidate", tests=True)
    refine.add_argument("run", metavar="RUN", nargs="?", help=_LATEST)
    refine.add_argument("candidate", metavar="CANDIDATE", help="such as c3")
    refine.add_argument("words", metavar="WORDS", help="what should change")
    refine.add_argument("-n", dest="count", metavar="N", type=int, default=1, help="how many revisions (default: 1)")
    _model_options(refine)

    retry = command("retry", "cli.answer:retry", "check a run's replies again, without sampling", tests=True)
    retry.add_argument("run", metavar="RUN", nargs="?", help=_LATEST)
    retry.add_argument("--scope", metavar="SCOPE", help=f"{_SCOPE} (default: wide enough to keep what was dropped)")

    examples = command("examples", "cli.examples:examples", "propose tests for a function that has none", tests=True)
    examples.add_argument("target", metavar="TARGET", help=_TARGET)
    examples.add_argument("--approve", metavar="NUMBERS", help="make tests of these, from the last proposal: 1,3")
    examples.add_argument("-n", dest="samples", metavar="N", help="how many samples to draw (default: 8)")
    examples.add_argument("--instruction", metavar="TEXT", help="tell the model what you want")
    _model_options(examples)

    accept = command("accept", "cli.accept:accept", "run the whole suite with a candidate, and commit it", tests=True)
    _run_and_candidate(accept, "default: the recommended one")
    accept.add_argument("--no-commit", action="store_true", help="apply only")
    accept.add_argument(
        "--with", dest="include", metavar="PATH", type=Path, action="append", default=[], help="commit this file too"
    )
    accept.add_argument("--with-tests", action="store_true", help="commit its uncommitted tests too, and no other edit")
    accept.add_argument("-m", "--message", help="the commit message")

    verify = command("verify", "cli.records:verify", "hold commits against their records", tests=True)
    verify.add_argument(
        "revisions", metavar="REV", nargs="?", default="HEAD", help="a commit or a range (default: HEAD)"
    )
    verify.add_argument("--rerun", action="store_true", help="run the checks again")
    verify.add_argument("--strict", action="store_true", help="fail on a rebased commit too")
    verify.add_argument("--require", action="store_true", help="fail if a commit changes Python code and has no record")
    verify.add_argument("--markdown", action="store_true", help="print a summary for a pull request")

    record = command("record", "cli.records:record", "show a commit's record")
    record.add_argument("revision", metavar="REV", nargs="?", default="HEAD", help="default: HEAD")

    status = command("status", "cli.records:status", "say whether each recorded function's evidence still holds")
    status.add_argument("--check", action="store_true", help="exit 1 unless all are current")

    recheck = command("recheck", "cli.recheck:recheck", "check a function as it stands, and record that", tests=True)
    which = recheck.add_mutually_exclusive_group(required=True)
    which.add_argument("target", metavar="TARGET", nargs="?", help=_TARGET)
    which.add_argument("--all", action="store_true", help="every recorded function that is not current")
    recheck.add_argument("--strict", action="store_true", help="record nothing if it differs from its recorded version")
    _test_options(recheck)

    sync = command("sync", "cli.records:sync", "fetch, merge and push records")
    sync.add_argument("remote", metavar="REMOTE", nargs="?", help="default: origin")
    sync.add_argument("--no-push", action="store_true", help="only fetch and merge")

    add_evaluation_flags(
        command("eval", "cli.evaluation.run:run", "measure a whole procedure over many functions", tests=True)
    )

    doctor = command(
        "doctor", "cli.doctor:doctor", "say which interpreter, sandbox and model would be used", tests=True
    )
    doctor.add_argument("target", metavar="TARGET", nargs="?", help=_TARGET)
    _model_options(doctor)

    demo = command("demo", "cli.demo:demo", "run the whole flow in a small example repository", json=False)
    demo.add_argument("folder", metavar="FOLDER", type=Path, nargs="?", help="default: a new temporary folder")

    serve = command("serve", "lsp.server:serve", "run the language server on stdio", json=False)
    serve.add_argument("--stdio", action="store_true", help=argparse.SUPPRESS)  # many editors pass it

    mcp = command("mcp", "mcp.server:serve", "serve a coding agent, by the Model Context Protocol on stdio", json=False)
    mcp.add_argument("folder", metavar="FOLDER", type=Path, nargs="?", help="the project (default: this folder)")
    command(
        "hook", "cli.hook:hook", "review a coding agent's turn when it stops, given its events on stdin", json=False
    )
    setup = command("setup", "cli.setup:setup", "set a coding agent up to use Audition in this repository", json=False)
    setup.add_argument("agent", metavar="AGENT", choices=("claude", "codex", "cursor"), help="claude, codex or cursor")
    setup.add_argument("--undo", action="store_true", help="take it out again")
    setup.add_argument("--yes", action="store_true", help="write without asking")
    return parser


def _run_and_candidate(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument("run", metavar="RUN", nargs="?", help=_LATEST)
    parser.add_argument("candidate", metavar="CANDIDATE", nargs="?", help=default)


def _model_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--provider", metavar="NAME", help="embedded, openai, anthropic or command")
    parser.add_argument("--model", metavar="NAME", help="a model, or several with commas between")


def _search_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--intent", metavar="TEXT", help="what the change is for, such as a bug report; or @FILE")
    parser.add_argument(
        "--try", dest="tries", metavar="CODE", action="append", default=[], help="compare the versions on this too"
    )
    parser.add_argument(
        "--budget", dest="budget_seconds", metavar="SECONDS", help="search harder for differences, for up to this long"
    )


def _exclude_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--exclude-test", metavar="ID", action="append", default=[], help="leave out a test, on the record"
    )


def _test_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--example", metavar="EXPRESSION", action="append", default=[], help="one more test, such as 'f(1) == 2'"
    )
    _exclude_option(parser)
    parser.add_argument(
        "--must-pass", metavar="ID", action="append", default=[], help="this test, class or file counts in any case"
    )
