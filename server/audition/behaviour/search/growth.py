"""Make a trial's input larger and larger, to see whether the versions' costs grow alike."""

import ast
import copy
import re
from collections.abc import Callable, Sequence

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
from audition.model.turns import in_turns

_FIRST_SIZE = 12  # enough to show a query for each row, and few enough for code that tries every subset
_FIRST_TIMED_SIZE, _LARGEST_SIZE = 64, 2**16
_SEEDS, _SEEDS_READ = 3, 24
_LONGEST = 0.1  # seconds. A trial that took this long is made no larger, unless the times have begun to part
_LIMIT = 20 * _LONGEST  # which quadratic code keeps to at the next size
_ALIKE = 1.5  # times as slow
_ITEM, _PLACEHOLDER = "nth", "the numbered value"
_PASSING_ON = (ast.Expr, ast.Assign, ast.Call, ast.keyword, ast.Await, ast.Attribute, ast.BinOp)
_REPEATING = (ast.For, ast.AsyncFor, ast.While, ast.comprehension, ast.In, ast.NotIn)


async def on_larger_inputs(compared: Compared, seeds: Sequence[Entry], examiner: Examiner) -> list[Entry]:
    """Entries that have had their first run, and are worth judging."""
    working = [entry for entry in seeds if _works(entry)]
    by_queries = list(filter(_differs_in_queries, working))
    if not (by_queries or _repeats_anything(compared)):
        return []
    by_path: dict[object, list[Sequence[Trial]]] = {}
    for entry in sorted(by_queries or working, key=_promise)[:_SEEDS_READ]:
        if scalable := _for_queries(entry) if by_queries else _for_time(entry):
            by_path.setdefault(entry.path, []).append(scalable)
    chosen = list(dict.fromkeys(map(tuple, in_turns(by_path.values()))))[:_SEEDS]
    first = {trial: _at_size(trial, _FIRST_SIZE) for ways in chosen for trial in ways}
    await examiner.run(list(first.values()), _LIMIT)
    found = [entry for entry in first.values() if _works(entry)]
    for ways in chosen if not by_queries else ():
        trial = next((trial for trial in ways if _works(first[trial])), None)
        if trial and (parted := await _where_times_part(trial, examiner)):
            return [*found, parted]
    return found


async def _where_times_part(trial: Trial, examiner: Examiner) -> Entry | None:
    """The trial at a size where one version has fallen far behind another, if there is such a size."""
    size, ratios, parted = _FIRST_TIMED_SIZE, list[float](), None
    while size <= _LARGEST_SIZE:
        await examiner.run([entry := _at_size(trial, size)], _LIMIT)
        if not _works(entry):
            return parted or entry  # only some versions may break on so much, as by recursing too deep
        quick, *_, slow = sorted(seen["outcome"][TIME][2] for seen in entry.first)
        ratios.append(slow / max(quick, 1e-6))
        seconds = max(seen["seconds"] for seen in entry.first)
        if slow > 2 * LEAST_SECONDS and ratios[-1] > 2 * min(ratios):
            # Go on until it is clearly worse with room to spare, so that every repeat comes to the same.
            parted, size = entry, 2 * size
            if ratios[-1] > 1.5 * TIMES_AS_SLOW or seconds > 3 * _LONGEST:
                break
        elif seconds > _LONGEST or (slow > LEAST_SECONDS / 2 and ratios[-1] < _ALIKE):
            break
        else:
            size *= 4
    return parted


def _repeats_anything(compared: Compared) -> bool:
    functions = (function for version in range(len(compared.modules)) for _, _, function in compared.located(version))
    return any(isinstance(node, _REPEATING) for function in functions for node in ast.walk(function.syntax))


def _works(entry: Entry) -> bool:
    """Whether it ran the compared code, and no step failed in any version."""
    has_failed = any(kind_of(view).startswith(("raises", "hangs")) for view in entry.results)
    return entry.reaches and all(entry.runs[0]) and not has_failed


def _differs_in_queries(entry: Entry) -> bool:
    return any(seen["outcome"].get(QUERIES) != entry.first[0]["outcome"].get(QUERIES) for seen in entry.first)


def _promise(entry: Entry) -> tuple[int, bool, int]:
    """The lowest runs the most of the compared code, in the simplest way."""
    return -int(entry.first[-1]["marks"], 16).bit_count(), entry.trial.in_test, len(entry.trial.steps)


def _at_size(trial: Trial, size: int) -> Entry:
    """Only a trial that sets the variable is timed, and the smallest takes too little time for that."""
    if size == _FIRST_SIZE:
        steps = tuple(step.replace(SIZE, str(size)) for step in trial.steps)
        return Entry(replace(trial, steps=steps), Source.SEARCH, 2 * _LONGEST)
    return Entry(replace(trial, steps=(f"{SIZE} = {size}", *trial.steps)), Source.SEARCH, _LIMIT)


def _for_queries(entry: Entry) -> list[Trial]:
    """The ways to write the trial for any size. Its last step, whose queries count, still runs only once."""
    steps = entry.trial.steps
    ways = _rewritten(steps, _longer_container), _with_calls_repeated(steps, range(len(steps) - 1))
    return [replace(entry.trial, steps=way) for way in ways if way != steps]


def _for_time(entry: Entry) -> list[Trial]:
    """The ways to write its last use of the compared code for any size, the likeliest to show something first."""
    seen = max(entry.first, key=lambda seen: seen["reaching"][-1:])
    *earlier, last = seen["reaching"]
    steps = entry.trial.steps[: last + 1]
    if kind_of(seen["outcome"][str(last)]) == "items iterator":
        steps = (*steps[:-1], f"list(zip(range({SIZE}), {steps[-1]}))")
    variables = {"self", *(name for step in steps for name in program.names_in(step).bound)}

    def is_on_an_object(step: str) -> bool:
        return step.partition(".")[0] in variables

    # An earlier call that is not assigned matters only if it fills an object.
    idle = (place for place in earlier if program.is_expression(steps[place]) and not is_on_an_object(steps[place]))
    steps = program.without(steps, idle)
    on_objects = [place for place, step in enumerate(steps) if is_on_an_object(step)]
    ways = (
        _rewritten(steps, _longer_container),
        _with_calls_repeated(steps, on_objects),
        _rewritten(steps, _longer_text),
    )
    return [replace(entry.trial, steps=way) for way in ways if way != steps]


def _rewritten(steps: Steps, longer: Callable[[ast.AST], str | None]) -> Steps:
    """With every value that is passed or assigned made longer, if `longer` has code for that."""

    class Lengthening(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> ast.AST:
            code = longer(node) if isinstance(getattr(node, "ctx", ast.Load()), ast.Load) else None
            if code:
                return ast.parse(code, mode="eval").body
            return self.generic_visit(node) if isinstance(node, _PASSING_ON) else node

    def rewrite(step: str) -> str:
        tree = Lengthening().visit(program.freshly_parsed(step))
        return ast.unparse(tree) if ast.dump(tree) != ast.dump(program.parsed(step)) else step

    return tuple(map(rewrite, steps))


def _longer_container(node: ast.AST) -> str | None:
    match node:
        case ast.List([first, *_]):
            return f"[{_for_each(first)}]"
        case ast.Call(ast.Name("range"), [ast.Constant()]):
            return f"range({SIZE})"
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
    """A call that adds a row or an item adds many. Of several calls of one function, only the last is kept."""
    repeated, dropped, callees = list(steps), list[int](), set[str]()
    for place in reversed(places):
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
    first = next((node for node in constants if type(node.value) in (int, float, str)), None)
    if first is None:
        return ast.unparse(item)
    number = f"str({_ITEM})" if isinstance(first.value, str) else _ITEM
    code, first.value = f"{first.value!r} + {number}", _PLACEHOLDER
    return ast.unparse(item).replace(repr(_PLACEHOLDER), code)
