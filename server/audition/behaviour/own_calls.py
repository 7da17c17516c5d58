"""Compare the calls that the tests make, as each version's process saw them."""

import json
import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from audition.behaviour import findings, steps
from audition.behaviour.compared import Compared, call_of, is_called_directly, takes_receiver
from audition.behaviour.differences import Sides, differ, parted_pairs
from audition.behaviour.literals import is_plain, shown
from audition.behaviour.partings import Parting, partings
from audition.guest.audition_guest.behaviour.messages import LEFT_OUT, RESULT, Call, View
from audition.model.agreement import Check, Finding

_OPAQUE_RESULT = re.compile(rb'"%s": \["object", "(\w+)", \{\}' % RESULT.encode())
_PARTINGS_PER_SPLIT = 20  # kept, so that the smallest of them can be shown


@dataclass(frozen=True)
class Log:
    """What one process reported. A call is kept as its line, since most are the same in every version."""

    calls: dict[str, list[bytes]]  # by test. Those made during import are under the empty id
    is_whole: bool
    has_left_out: bool = False

    @classmethod
    def read(cls, answer: bytes) -> "Log":
        calls: dict[str, list[bytes]] = {}
        own = calls.setdefault("", [])
        for line in answer.split(b"\n")[:-1]:  # a last line with no end was cut by a kill
            if line.startswith(b"{"):
                own.append(line)
            elif line.startswith(b'"'):
                own = calls.setdefault(json.loads(line), [])
        is_whole = b"\nnull\n" not in answer and b'"is_cut": true' not in answer
        return cls(calls, is_whole, f"{json.dumps(LEFT_OUT)}\n".encode() in answer)

    def only(self, function: str) -> "Log":
        start = json.dumps({"function": function}).encode()[:-1]
        calls = {test: [line for line in lines if line.startswith(start)] for test, lines in self.calls.items()}
        return Log({test: lines for test, lines in calls.items() if lines}, self.is_whole)


@dataclass(frozen=True)
class PartedCall:
    test: str
    call: Call
    parting: Parting


class OwnCalls:
    def __init__(self, compared: Compared, logs: Sequence[Log]) -> None:
        """`logs` holds one for each version."""
        self._compared = compared
        logs = self._own_parts(logs)
        self._runs = [[log] for log in logs]
        lines = [line for log in logs for calls in log.calls.values() for line in calls]
        self.shows_something = any(b'"shows": true' in line for line in lines)
        self.opaque_types = {found[1].decode() for line in lines if (found := _OPAQUE_RESULT.search(line))}
        self.tests = list(dict.fromkeys(test for log in logs for test, calls in log.calls.items() if calls))
        self.tests_with_objects = [test for test in self.tests if any(map(_has_object, logs[-1].calls.get(test, ())))]
        self.parted: list[PartedCall] = []
        self.to_repeat: list[str] = []  # tests in which the versions seem to differ, which may be noise
        self._not_repeated: list[str] = []  # and any further ones
        self.by_chance = False
        self.count = self._compare(self.tests)
        self._suspected = self._parted_pairs()

    @property
    def unsettled(self) -> list[str]:
        """The tests in which the versions are not known to be alike."""
        return [*self.to_repeat, *self._not_repeated]

    @property
    def needs_all_repeated(self) -> bool:
        """Whether what parted two versions was noise, so that a test which was not repeated may yet part them."""
        return bool(self._not_repeated and self._suspected - self._parted_pairs())

    def repeat_only_the_first(self) -> None:
        """Of the tests that part the versions in one way, the first few are enough if their difference holds."""
        first = dict.fromkeys(parted.test for parted in self.parted)
        self.to_repeat, self._not_repeated = list(first), [test for test in self.to_repeat if test not in first]

    def add_repeats(self, logs: Sequence[Log]) -> None:
        """Each version's log of the tests to repeat, run once more."""
        for runs, log in zip(self._runs, self._own_parts(logs), strict=True):
            runs.append(log)
        self._compare(self.to_repeat)

    def findings(self, imports: dict[str, dict[str, str]], may_test: bool) -> list[Finding]:
        """The shortest finding for each way of parting the versions. `imports` has each module's import statements."""
        best: dict[Sides, Finding] = {}
        for parted in self.parted:
            found, earlier = self._finding(parted, imports, may_test), best.get(parted.parting.sides)
            best[parted.parting.sides] = found if not earlier or len(found.call) < len(earlier.call) else earlier
        return [best[sides] for sides in sorted(best, key=lambda sides: -len(parted_pairs(sides)))]

    def _parted_pairs(self) -> set[tuple[int, int]]:
        return {pair for parted in self.parted for pair in parted_pairs(parted.parting.sides)}

    def _own_parts(self, logs: Sequence[Log]) -> Sequence[Log]:
        return [log.only(str(self._compared.targets[0])) for log in logs] if self._compared.is_part else logs

    def _compare(self, tests: Sequence[str]) -> int:
        """Gives the number of calls that every candidate was seen on."""
        count, seen, self.parted, unsettled = 0, dict[Sides, int](), [], dict[str, None]()
        self.by_chance = False
        for test in tests:
            lines = [[log.calls.get(test, []) for log in runs] for runs in self._runs]
            if all(own == lines[0][0] for runs in lines for own in runs):
                count += len(lines[0][0])
                continue
            for versions in _matched(lines):
                count += all(versions[self._compared.has_current :]) and sum(map(bool, versions)) > 1
                for parting in self._partings(versions):
                    call = next(calls[0] for calls in versions if calls)
                    unsettled[test], seen[parting.sides] = None, seen.get(parting.sides, 0) + 1
                    self.parted += [PartedCall(test, call, parting)] * (seen[parting.sides] <= _PARTINGS_PER_SPLIT)
                    self.by_chance |= _has_chance(versions) or (parting.is_by_a_few and any(map(_varies, versions)))
        self.to_repeat = list(unsettled)
        return count

    def _partings(self, versions: list[list[Call]]) -> Iterator[Parting]:
        # Inputs that differ come of an earlier difference. Before any repeat, they cannot be told from noise.
        if len(self._runs[0]) > 1:
            first = next(filter(None, versions))
            versions = [calls if len(calls) > 1 and not _have_other_inputs(first, calls) else [] for calls in versions]
        outcomes = [[call["outcome"] for call in calls] for calls in versions]
        return partings(outcomes, with_messages=self._compared.has_current)

    def _finding(self, parted: PartedCall, imports: dict[str, dict[str, str]], may_test: bool) -> Finding:
        call, subject = parted.call, parted.parting.subject
        function, given = self._compared.shared[call["function"]], call["given"]
        arguments = {name: shown(view) for name, view in given.items()}
        if not all(is_plain(view, False) for view in given.values()):
            shown_call = f"{function.name}({', '.join(list(arguments.values())[takes_receiver(function) :])[:200]})"
            what = "the result of" if subject == RESULT else f"{steps.showing(subject)[-1].strip('<>')} after"
            return findings.finding([f"<{what} {shown_call}, in {parted.test or 'an import'}>"], parted.parting, None)
        set_up = [f"{subject} = {arguments[subject]}"] if subject in given else []
        lines = [*set_up, *call_of(function, arguments | ({subject: subject} if set_up else {}))]
        lines += [] if subject == RESULT else steps.showing(subject)
        is_testable = may_test and is_called_directly(function) and not steps.is_description(lines[-1])
        known = imports.get(call["function"].partition("::")[0], {})
        needed = sorted(known[name] for name in steps.free_names(lines) if name in known) if is_testable else ()
        return findings.finding(lines, parted.parting, Check("", tuple(needed)) if is_testable and needed else None)


def _has_chance(versions: list[list[Call]]) -> bool:
    return any(call["by_chance"] for calls in versions for call in calls)


def _varies(runs: list[Call]) -> bool:
    return any(call["outcome"] != runs[0]["outcome"] for call in runs[1:])


def _has_object(line: bytes) -> bool:
    return b'["object", ' in line


def _have_other_inputs(ours: list[Call], theirs: list[Call]) -> bool:
    """In the parameters that both have, since a version may have another signature."""
    names = ours[0]["given"].keys() & theirs[0]["given"].keys()
    return any(differ([c["given"][name] for c in ours], [c["given"][name] for c in theirs]) for name in names)


def _matched(lines: list[list[list[bytes]]]) -> Iterator[list[list[Call]]]:
    """For each call that a test made: by version, that call in each of its runs that made it."""
    runs: list[list[list[Call]]] = [[list(map(json.loads, own)) for own in version] for version in lines]
    longest = max((version[0] for version in runs), key=len)
    aligned = [[_aligned(longest, own) for own in version] for version in runs]
    for place in range(len(longest)):
        yield [[own[place] for own in version if place in own] for version in aligned]


def _inputs_of(call: Call) -> str:
    return repr((call["function"], _without_class_members(call["given"])))


def _without_class_members(view: View) -> View:
    """An object is the same input in a version that changed its class."""
    match view:
        case ["object", name, dict(parts), *_]:
            return ["object", name, _without_class_members(parts)]
        case list():
            return list(map(_without_class_members, view))
        case dict():
            return {key: _without_class_members(part) for key, part in view.items()}
    return view


def _aligned(model: list[Call], calls: list[Call]) -> dict[int, Call]:
    """Match `calls` to places in `model`: first by equal inputs, and then the rest in order, if they are as many."""
    waiting: dict[str, deque[int]] = {}
    for place, call in enumerate(model):
        waiting.setdefault(_inputs_of(call), deque()).append(place)
    found, others = {}, []
    for call in calls:
        if places := waiting.get(_inputs_of(call)):
            found[places.popleft()] = call
        else:
            others.append(call)
    left = [place for place in range(len(model)) if place not in found]
    if len(left) == len(others):
        found |= {at: call for at, call in zip(left, others, strict=True) if call["function"] == model[at]["function"]}
    return found
