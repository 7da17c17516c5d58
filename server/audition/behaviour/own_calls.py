"""Compare the calls that the tests make, as each version's process saw them."""

import json
import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from audition.behaviour import findings, steps
from audition.behaviour.call_log import Log
from audition.behaviour.compared import Compared, call_of, is_called_directly, takes_receiver
from audition.behaviour.differences import Sides, differ, is_steady, kind_of, parted_pairs
from audition.behaviour.frames import Frame
from audition.behaviour.harm import Harm, harms_of, is_minor
from audition.behaviour.literals import is_plain, objects_in, shown
from audition.behaviour.partings import Parting, Topic, partings
from audition.behaviour.repeats import may_be_luck, varies
from audition.guest.audition_guest.behaviour.messages import RESULT, Call, View
from audition.guest.audition_guest.behaviour.subjects import is_aside
from audition.model.agreement import Check, Finding

_COMPOUND = f'"{RESULT}": ['.encode()
_RAISES = _COMPOUND + b'"raises", '
_OPAQUE = re.compile(rb'\["object", "[^"]*", \{\}')
# A checksum or a token stands for much else, which is all lost with it if it varies. An id or a time is shorter.
_DENSE = re.compile(r"with checksum \w{8}|[\w+/=-]{40,}")
_PARTINGS_PER_SPLIT = 20  # kept, so that the smallest of them can be shown
_Sort = tuple[Sides, Topic, tuple[Harm, ...]]  # of a parting. One finding stands for all that share it


@dataclass(frozen=True)
class PartedCall:
    test: str
    call: Call
    parting: Parting
    may_be_luck: bool


class OwnCalls:
    def __init__(self, compared: Compared, logs: Sequence[Log]) -> None:
        """`logs` holds one for each version."""
        self._compared = compared
        logs = self._own_parts(logs)
        self._runs = [[log] for log in logs]
        lines = [line for log in logs for calls in log.calls.values() for line in calls]
        flags = b"".join({line[line.rfind(b'"by_chance": ') :] for line in lines})  # which end each line
        self.shows_something = b'"shows": true' in flags
        self.opaque_types = {name for line in set(lines) for name in _opaque_in_result(line)}
        reasons = {call.why for log in logs for call in log.left_out}
        self.fault = next((log.fault for log in logs if log.fault), None)
        self.reads_changed_file = "read changed code" in reasons
        self.is_cut = "too large" in reasons or b'"is_cut": true' in flags
        self.has_unread_items = b'"has_unread_items": true' in flags
        self.has_unmatched = False  # some call was not made, or not on the same input, in every version
        self.is_blurred = False  # noise hides much of some outcome
        self.crash: View = None  # the error of a call that showed nothing, since every version died of it
        self.has_crash_in_failing_test = False
        self.tests = list(dict.fromkeys(test for log in logs for test, calls in log.calls.items() if calls))
        self.tests_with_objects = [test for test in self.tests if any(map(_has_object, logs[-1].calls.get(test, ())))]
        self.parted: list[PartedCall] = []
        self.to_repeat: list[str] = []  # tests in which the versions seem to differ, which may be noise
        self._not_repeated: list[str] = []  # and any further ones
        # A call in a test is a better witness than one during import, and far cheaper to repeat.
        self.count = self._compare(sorted(self.tests, key=lambda test: not test))
        self._suspected = self._parted_pairs()

    @property
    def unsettled(self) -> list[str]:
        """The tests in which the versions are not known to be alike."""
        return [*self.to_repeat, *self._not_repeated]

    @property
    def may_be_luck(self) -> bool:
        """Whether the tests need more repeats than usual."""
        return any(parted.may_be_luck for parted in self.parted)

    @property
    def needs_all_repeated(self) -> bool:
        """Whether what parted two versions was noise, so that a test which was not repeated may yet part them."""
        return bool(self._not_repeated and self._suspected - self._parted_pairs())

    def repeat_only_the_first(self) -> None:
        """Of the tests that part the versions in one way, the first few are enough if their difference holds."""
        first = dict.fromkeys(parted.test for parted in self.parted)
        self.to_repeat, self._not_repeated = list(first), [test for test in self.to_repeat if test not in first]

    def add_repeats(self, repeats: Sequence[Sequence[Log]]) -> None:
        """For each further run of the tests to repeat, every version's log."""
        for logs in repeats:
            for runs, log in zip(self._runs, self._own_parts(logs), strict=True):
                runs.append(log)
                self.fault = self.fault or log.fault
        self._compare(self.to_repeat)

    def findings(self, imports: dict[str, dict[str, str]], may_test: bool) -> list[Finding]:
        """The shortest finding for each sort of parting. `imports` has each module's import statements."""
        best: dict[_Sort, Finding] = {}
        for parted in self.parted:
            found, sort = self._finding(parted, imports, may_test), _sort_of(parted.parting)
            best[sort] = min(best.get(sort, found), found, key=lambda finding: len(finding.call))
        return [
            best[sort] for sort in sorted(best, key=lambda sort: (is_minor(best[sort]), -len(parted_pairs(sort[0]))))
        ]

    def _parted_pairs(self) -> set[tuple[int, int]]:
        """By more than a cost, a log line or a wording, which must not end the look for something graver."""
        found = (each.parting for each in self.parted)
        grave = (each for each in found if not is_aside(each.subject) and each.topic is not Topic.WORDING)
        return {pair for parting in grave for pair in parted_pairs(parting.sides)}

    def _own_parts(self, logs: Sequence[Log]) -> Sequence[Log]:
        return [log.of_function(str(self._compared.targets[0])) for log in logs] if self._compared.is_part else logs

    def _compare(self, tests: Sequence[str]) -> int:
        """Gives the number of calls that every candidate was seen on, and that could have shown a difference."""
        count, seen, parted, unsettled = 0, Counter[object](), list[PartedCall](), dict[str, None]()
        for test in tests:
            lines = [[log.calls.get(test, []) for log in runs] for runs in self._runs]
            if all(own == lines[0][0] for runs in lines for own in runs):
                raising = [json.loads(line) for line in lines[0][0] if _RAISES in line]
                count += len(lines[0][0]) - sum(self._is_crash(test, [call]) for call in raising)
                continue
            for versions in _matched(lines):
                count += self._counts(test, versions)
                self.is_blurred |= any(map(_is_blurred, versions))
                for parting in self._partings(test, versions):
                    call = next(calls[0] for calls in versions if calls)
                    unsettled[test] = None
                    is_in_doubt = may_be_luck(parting, versions)
                    seen[key := (_sort_of(parting), is_in_doubt)] += 1
                    if seen[key] <= _PARTINGS_PER_SPLIT:
                        parted.append(PartedCall(test, call, parting, is_in_doubt))
        # One that may be luck is not worth its further repeats, where a steady one says the same.
        self.parted = [each for each in parted if not (each.may_be_luck and seen[_sort_of(each.parting), False])]
        self.to_repeat = list(unsettled)
        return count

    def _counts(self, test: str, versions: list[list[Call]]) -> bool:
        firsts = [calls[0] for calls in versions if calls]
        if len(firsts) > 1 and all(versions[self._compared.has_current :]):
            return not self._is_crash(test, firsts)
        self._note_unmatched(test)
        return False

    def _is_crash(self, test: str, calls: Sequence[Call]) -> bool:
        """Whether every version died of the same error, and no test that passes says that it was meant.

        A project may well raise on purpose for want of a variable or a service, but then the test fails.
        """
        results = [call["outcome"][RESULT] for call in calls]
        if len(set(map(kind_of, results))) > 1 or not kind_of(results[0]).startswith("raises"):
            return False
        has_failed = all(test in runs[0].failed for runs in self._runs)
        if not has_failed and any(error[3] for error in results):
            return False
        if has_failed or not self.crash:
            self.crash = results[0]
        self.has_crash_in_failing_test |= has_failed
        return True

    def _note_unmatched(self, test: str) -> None:
        """A test that fails on one version stops early there. The search runs all its steps, or says why not."""
        self.has_unmatched |= not any(test in runs[0].failed for runs in self._runs)

    def _partings(self, test: str, versions: list[list[Call]]) -> Iterator[Parting]:
        # Inputs that differ come of an earlier difference. Before any repeat, they cannot be told from noise.
        if len(self._runs[0]) > 1:
            first = next(filter(None, versions))
            kept = [calls if len(calls) > 1 and not _have_other_inputs(first, calls) else [] for calls in versions]
            if any(calls and not alike for calls, alike in zip(versions, kept, strict=True)):
                self._note_unmatched(test)
            versions = kept
        outcomes = [[call["outcome"] for call in calls] for calls in versions]
        return partings(outcomes, self._compared.has_current)

    def _finding(self, parted: PartedCall, imports: dict[str, dict[str, str]], may_test: bool) -> Finding:
        call, subject = parted.call, parted.parting.subject
        function, given = self._compared.shared[call["function"]], call["given"]
        arguments = {name: shown(view) for name, view in given.items()}
        if not all(is_plain(view, False) for view in given.values()):
            shown_call = f"{function.name}({', '.join(list(arguments.values())[takes_receiver(function) :])[:200]})"
            what = "the result of" if subject == RESULT else f"{steps.showing(subject)[-1].strip('<>')} after"
            return findings.finding(
                [f"<{what} {shown_call}, in {parted.test or 'an import'}>"], parted.parting, Frame(None)
            )
        set_up = [f"{subject} = {arguments[subject]}"] if subject in given else []
        lines = [*set_up, *call_of(function, arguments | ({subject: subject} if set_up else {}))]
        lines += [] if subject == RESULT else steps.showing(subject)
        is_testable = may_test and is_called_directly(function)
        code = [line for line in lines if not steps.is_description(line)]
        known = imports.get(call["function"].partition("::")[0], {})
        needed = sorted(known[name] for name in steps.free_names(code) if name in known) if is_testable else ()
        frame = Frame(Check("", tuple(needed)) if is_testable and needed else None)
        return findings.finding(lines, parted.parting, frame)


def _sort_of(parting: Parting) -> _Sort:
    return parting.sides, parting.topic, harms_of(parting)


def _is_blurred(runs: list[Call]) -> bool:
    """Whether the result is itself noise, or something dense in the outcome is."""
    if not varies(runs):
        return False
    results = [call["outcome"][RESULT] for call in runs]
    if not is_steady(results) and not kind_of(results[0]).startswith(("items", "dict", "object")):
        return True
    outcomes = ([view for subject, view in call["outcome"].items() if not is_aside(subject)] for call in runs)
    return len({frozenset(_DENSE.findall(json.dumps(outcome))) for outcome in outcomes}) > 1


def _opaque_in_result(line: bytes) -> Iterator[str]:
    """A mock or a sentinel has nothing to show, so nothing of it goes unseen."""
    if (start := line.rfind(_COMPOUND)) >= 0 and _OPAQUE.search(line, start):
        result, _ = json.JSONDecoder().raw_decode(line[start + len(_COMPOUND) - 1 :].decode())
        found = objects_in(result)
        yield from (name for name, has_parts in found if not (has_parts or name == "object" or name.endswith("Mock")))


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
