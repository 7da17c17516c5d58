"""Check a function as it now stands, and record that. No commit is made."""

import ast

from audition import __version__
from audition.errors import Refusal
from audition.model import now
from audition.model.checks import Outcome, Verdict
from audition.model.code import Change, Target
from audition.model.run import Request
from audition.python.text import parse
from audition.repo import notes
from audition.service.bench import open_bench
from audition.service.checkout import Checkout, subject_in
from audition.service.confirm import as_checks, as_line, confirm
from audition.service.records.status import Ledger
from audition.service.runs.audition import require_visible
from audition.settings import Settings
from audition.storage.record import statement
from audition.storage.record.statement import Statement

_PLAIN_DATA = (
    *(ast.Expression, ast.Compare, ast.cmpop, ast.BoolOp, ast.boolop, ast.UnaryOp, ast.unaryop, ast.Call, ast.keyword),
    *(ast.Constant, ast.List, ast.Tuple, ast.Set, ast.Dict, ast.Load, ast.BinOp, ast.Add, ast.Sub, ast.Div),
)
_HARMLESS_NAMES = {"abs", "dict", "float", "len", "list", "round", "set", "sorted", "str", "tuple"}


async def recheck(checkout: Checkout, target: Target, request: Request, settings: Settings) -> Outcome:
    """Examples and exclusions carry over from the function's newest record, unless `request` has its own."""
    repo = checkout.repo
    if (head := await repo.resolve("HEAD")) is None:
        raise Refusal("A record is attached to HEAD, and this repository has no commit yet. Commit first.")
    subject = subject_in(checkout.content(target.path), target, on_trial=True)
    if (earlier := (await Ledger.read(repo)).of(target)) and not (request.examples or request.excluded):
        request = request_from(earlier[-1].record)
    async with open_bench(checkout, target.path, settings) as bench:
        await require_visible(bench, target)
        tree = bench.snapshot.tree
        confirmation = await confirm(bench, tree, subject, Change(subject.function.text), request)
        if confirmation.outcome.verdict is Verdict.ERROR:
            raise Refusal(f"{target.name} could not be judged: {confirmation.outcome.reason}")
        dirty = await bench.pool.repo.fields("diff-tree", "-r", "--name-only", head, tree)
        predicate = statement.Predicate(
            event="recheck",
            created=now(),
            audition=__version__,
            function=statement.Function(target.path, target.name, subject.function.digest),
            checks=await as_checks(
                bench, confirmation, request, tree, [path for path in dirty if path in confirmation.loaded]
            ),
        )
        await notes.append(repo, head, as_line(bench, statement.about(tree, predicate)), bench.index)
    return confirmation.outcome


def request_from(record: Statement) -> Request:
    """What a record may ask of a new check. It is untrusted, so an example must be plain data around a call."""
    checks, owner = record.predicate.checks, record.predicate.function.name.split(".")
    doctest = tuple(test for test in checks.set_aside if test == f"{record.target} (doctest)")
    examples = tuple(example for example in checks.examples if _is_plain(example, set(owner)))
    return Request(examples=examples, excluded=(*checks.excluded, *doctest), from_record=True)


def _is_plain(example: str, own_names: set[str]) -> bool:
    def allowed(node: ast.AST) -> bool:
        if isinstance(node, ast.Name):
            return node.id in own_names | _HARMLESS_NAMES
        return node.attr in own_names if isinstance(node, ast.Attribute) else isinstance(node, _PLAIN_DATA)

    try:
        body = parse(example).body
    except SyntaxError:
        return False
    return len(body) == 1 and isinstance(body[0], ast.Expr) and all(map(allowed, ast.walk(body[0].value)))
