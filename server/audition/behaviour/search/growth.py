"""Make a trial's input larger and larger, to see whether the versions' costs grow alike."""

import ast
import copy
import itertools
import re
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from audition.behaviour import steps as program
from audition.behaviour.compared import Compared
from audition.behaviour.differences import LEAST_SECONDS, kind_of
from audition.behaviour.harm import TIMES_AS_SLOW
from audition.behaviour.search.entry import Entry
from audition.behaviour.search.examiner import Examiner
from audition.behaviour.search.witnesses import Source
from audition.behaviour.steps import Steps
from audition.guest.audition_guest.behaviour.subjects import QUERIES, SIZE, TIME
from audition.model.agreement import Trial

_FIRST_SIZE = 12  # enough to show a query for each row, and few enough for code that tries every subset
_TIMED_SIZES = (60, 250, 1_000, 4_000, 16_000, 64_000)
_SEEDS, _TIMED = 3, 2
_LONGEST = 0.1  # seconds. A trial that took this long is made no larger
_LIMIT = 16 * _LONGEST  # which quadratic code keeps to at the next size
_ALIKE = 1.5  # times as slow
_ITEM = "nth"
_REPEATING = (ast.For, ast.AsyncFor, ast.While, ast.comprehension, ast.In, ast.NotIn)


async def on_larger_inputs(compared: Compared, seeds: Sequence[Entry], examiner: Examiner) -> list[Entry]:
    """Entries that have had their first run, and are worth judging."""
    working = [entry for entry in seeds if _works(entry)]
    if not (by_queries := list(filter(_differs_in_queries, working))) and not _repeats_anything(compared):
        return []
    simplest: dict[object, Entry] = {}
    for entry in sorted(by_queries or working, key=lambda entry: (entry.trial.in_test, len(entry.trial.steps))):
        simplest.setdefault(entry.path, entry)
    longest_ways = sorted(simplest.values(), key=_statements_run, reverse=True)[:_SEEDS]
    first = {trial: _at_size(trial, _FIRST_SIZE) for entry in longest_ways for trial in _scalable(entry)}
    await examiner.run(list(first.values()), _LIMIT)
    scalable = [trial for trial, entry in first.items() if _works(entry)]
    timed = [await _where_times_part(trial, examiner) for trial in ([] if by_queries else scalable[:_TIMED])]
    return [*(first[trial] for trial in scalable), *filter(None, timed)]


async def _where_times_part(trial: Trial, examiner: Examiner) -> Entry | None:
    """The trial at a size where one version has fallen far behind another, if there is such a size."""
    ratios: list[float] = []
    for size in _TIMED_SIZES:
        await examiner.run([entry := _at_size(trial, size)], _LIMIT)
        if not _works(entry):
            return entry  # only some versions may break on so much, as by recursing too deep
        times = [seen["outcome"][TIME][2] for seen in entry.first]
        ratios.append(max(times) / max(min(times), 1e-6))
        is_last = size == _TIMED_SIZES[-1] or max(seen["seconds"] for seen in entry.first) > _LONGEST
        if max(times) > 2 * LEAST_SECONDS and ratios[-1] > 2 * min(ratios):
            # With room to spare if it can be had, so that every repeat comes to the same.
            if is_last or ratios[-1] > 2 * TIMES_AS_SLOW:
                return entry
        elif is_last or (max(times) > LEAST_SECONDS / 2 and ratios[-1] < _ALIKE):
            break
    return None


def _repeats_anything(compared: Compared) -> bool:
    functions = (function for version in range(len(compared.modules)) for _, _, function in compared.located(version))
    return any(isinstance(node, _REPEATING) for function in functions for node in ast.walk(function.syntax))


def _works(entry: Entry) -> bool:
    """Whether it ran the compared code, and no step failed in any version."""
    has_failed = any(kind_of(view).startswith(("raises", "hangs")) for view in entry.results)
    return entry.reaches and all(entry.runs[0]) and not has_failed


def _differs_in_queries(entry: Entry) -> bool:
    return any(seen["outcome"].get(QUERIES) != entry.first[0]["outcome"].get(QUERIES) for seen in entry.first)


def _statements_run(entry: Entry) -> int:
    return int(entry.first[-1]["marks"], 16).bit_count()


def _at_size(trial: Trial, size: int) -> Entry:
    """Only a trial that sets the variable is timed, and the smallest takes too little time for that."""
    if size == _FIRST_SIZE:
        steps = tuple(step.replace(SIZE, str(size)) for step in trial.steps)
        return Entry(replace(trial, steps=steps), Source.SEARCH, 2 * _LONGEST)
    return Entry(replace(trial, steps=(f"{SIZE} = {size}", *trial.steps)), Source.SEARCH, _LIMIT)


def _scalable(entry: Entry) -> Iterator[Trial]:
    """The ways to write the trial for any size, the likeliest to work first. Costs are those of its last step."""
    steps = entry.trial.steps
    if kind_of(entry.first[0]["outcome"][str(len(steps) - 1)]) == "items iterator":
        steps = (*steps[:-1], f"list(zip(range({SIZE}), {steps[-1]}))")
    # An object may get slower with each call. But one more query in each call must not look like many more.
    may_repeat_last = len(steps) > 1 and not _differs_in_queries(entry)
    ways = (
        _rewritten(steps, _longer_container),
        _with_calls_repeated(steps, range(len(steps) - 1)),
        _with_calls_repeated(steps, [len(steps) - 1]) if may_repeat_last else steps,
        _rewritten(steps, _longer_text),
    )
    return (replace(entry.trial, steps=way) for way in dict.fromkeys(ways) if way != steps)


def _rewritten(steps: Steps, longer: Callable[[ast.AST], str | None]) -> Steps:
    """With every value that is passed or assigned made longer, if `longer` has code for that."""

    class Lengthening(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> ast.AST:
            code = longer(node) if isinstance(getattr(node, "ctx", ast.Load()), ast.Load) else None
            if code:
                return ast.parse(code, mode="eval").body
            is_followed = isinstance(node, ast.Expr | ast.Assign | ast.Call | ast.keyword | ast.Await | ast.Attribute)
            return self.generic_visit(node) if is_followed else node

    def rewrite(step: str) -> str:
        tree = Lengthening().visit(program.freshly_parsed(step))
        return ast.unparse(tree) if ast.dump(tree) != ast.dump(program.parsed(step)) else step

    return tuple(map(rewrite, steps))


def _longer_container(node: ast.AST) -> str | None:
    match node:
        case ast.List([first, *_]):
            return f"[{_for_each(first)}]"
        case ast.Set([first, *_]):
            return f"{{{_for_each(first)}}}"
        case ast.Tuple([first, _, _, *_]):  # a pair is more likely a record
            return f"tuple({_for_each(first)})"
        case ast.Dict([ast.expr() as key, *_], [value, *_]):
            return f"dict({_for_each(ast.Tuple([key, value]))})"
    return None


def _longer_text(node: ast.AST) -> str | None:
    match node:
        case ast.Constant(str(text)) if len(text) > 1 and (found := re.match(r"\W*(\w+)(\W*)", text)):
            return f"{found[2]!r}.join({_for_each(ast.Constant(found[1]))})"
    return None


def _with_calls_repeated(steps: Steps, places: Sequence[int]) -> Steps:
    """A call that adds a row or an item adds many. Of several calls of one function, only the first is kept."""
    repeated, dropped, callees = list(steps), list[int](), set[str]()
    for place in places:
        match program.parsed(steps[place]):
            case ast.Expr(ast.Call(callee) as call) if ast.dump(callee) not in callees:
                callees.add(ast.dump(callee))
                repeated[place] = f"for {_ITEM} in range({SIZE}):\n    {_numbered(call)}"
            case ast.Expr(ast.Call()):
                dropped.append(place)
    return program.without(repeated, dropped)


def _for_each(item: ast.expr) -> str:
    return f"{_numbered(item)} for {_ITEM} in range({SIZE})"


def _numbered(item: ast.expr) -> str:
    """Code for an item like this one, whose first number or text is another each time."""
    item = copy.deepcopy(item)
    keys = {id(key) for node in ast.walk(item) if isinstance(node, ast.Dict) for key in node.keys}
    constants = (node for node in ast.walk(item) if isinstance(node, ast.Constant) and id(node) not in keys)
    for constant in itertools.islice((node for node in constants if type(node.value) in (int, float, str)), 1):
        number = f"str({_ITEM})" if isinstance(constant.value, str) else _ITEM
        code, constant.value = f"{constant.value!r} + {number}", _ITEM * 2
        return ast.unparse(item).replace(repr(constant.value), code)
    return ast.unparse(item)
