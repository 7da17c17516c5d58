"""From what the programs were seen to do, to groups, and the questions that part them."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from string import ascii_uppercase

from msgspec.structs import replace

from audition.behaviour.harm import is_minor
from audition.model.agreement import CURRENT, Agreement, Answer, Disagreement, Finding, Observation, Split, Unreached
from audition.model.run import Candidate, Run

_QUESTIONS = 5
_CURRENT = 0  # its place among the programs, unless it is a stub


def distinct_programs(run: Run) -> list[Candidate]:
    """One passing candidate for each program, apart from the current function's."""
    found: dict[int, Candidate | None] = {} if run.stub else {_CURRENT: None}
    for candidate, place in zip(run.passing, _places(run), strict=True):
        found.setdefault(place, candidate)
    return [candidate for candidate in found.values() if candidate]


def without_failed(run: Run) -> Agreement | None:
    """The run's agreement, less the candidates that have been found to fail since."""
    passing = {candidate.id for candidate in run.passing}
    if run.agreement is None or not passing:
        return None
    members = {group: tuple(n for n in names if n in passing) for group, names in run.agreement.groups.items()}
    groups = {group: names for group, names in members.items() if names}
    questions = (
        replace(question, results={group: shown for group, shown in question.results.items() if group in groups})
        for question in run.agreement.disagreements
    )
    still_open = tuple(question for question in questions if len(set(question.results.values())) > 1)
    return replace(run.agreement, groups=groups, disagreements=still_open)


def agree(run: Run, seen: Observation) -> Agreement:
    """Where nothing was seen, only candidates with the same syntax tree share a group. Minor findings part none."""
    places = {candidate.id: place for candidate, place in zip(run.passing, _places(run), strict=True)}
    seen = replace(seen, findings=tuple(finding for finding in seen.findings if not is_minor(finding)))
    groups = _named(sorted(_alike(places, seen), key=len, reverse=True), {})
    members = {group: [places[name] for name in names] for group, names in groups.items()}
    questions = [_question(finding, members, not run.stub) for finding in seen.findings]
    return Agreement(
        groups,
        seen.inputs,
        _numbered(_new(Agreement(groups, seen.inputs), questions, run.answers)),
        {},
        seen.obstacle or (None if seen.inputs else next(iter(seen.gaps), None)),
        seen.calls,
        seen.limits,
        tuple(finding.trial for finding in seen.findings if finding.trial),
        seen.gaps,
        _unreached(run, seen, places),
    )


def _unreached(run: Run, seen: Observation, places: dict[str, int]) -> dict[str, tuple[Unreached, ...]]:
    """A program that has been told apart from every other is not said to agree with any."""
    programs = {*places.values()} if run.stub else {_CURRENT, *places.values()}

    def is_like_another(place: int) -> bool:
        return any(not any(finding.parts(place, other) for finding in seen.findings) for other in programs - {place})

    return {name: seen.unreached[at] for name, at in places.items() if at in seen.unreached and is_like_another(at)}


def in_place_of(shown: Agreement, found: Agreement, answers: Sequence[Answer]) -> Agreement:
    """A person may be reading what is `shown`, so its first question stays first and its groups keep their names."""
    groups = _named(list(found.groups.values()), shown.groups)
    questions = [_with_new_groups(question, shown, groups) for question in shown.disagreements[:1]]
    questions += (_with_new_groups(question, found, groups) for question in found.disagreements)
    renamed = replace(found, groups=groups)
    return replace(renamed, disagreements=_numbered(_new(renamed, questions, answers), shown.disagreements))


def _numbered(questions: Iterable[Disagreement], shown: Sequence[Disagreement] = ()) -> tuple[Disagreement, ...]:
    """The first few, each with an id. An id that has been `shown` never comes to mean another call."""
    by_call = {question.call: question.id for question in shown}
    taken = {question.id for question in shown}
    unused = (name for number in itertools.count(1) if (name := f"q{number}") not in taken)
    first = itertools.islice(questions, _QUESTIONS)
    return tuple(replace(question, id=by_call.pop(question.call, "") or next(unused)) for question in first)


def _alike(places: dict[str, int], seen: Observation) -> list[tuple[str, ...]]:
    def are_alike(one: int, other: int) -> bool:
        return one == other or (seen.inputs > 0 and not any(finding.parts(one, other) for finding in seen.findings))

    found: list[list[str]] = []
    for name, place in places.items():
        if group := next((names for names in found if all(are_alike(place, places[n]) for n in names)), None):
            group.append(name)
        else:
            found.append([name])
    return list(map(tuple, found))


def _named(groups: list[tuple[str, ...]], earlier: dict[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
    unused = (name for name in map(_group_name, itertools.count()) if name not in earlier)
    named: dict[str, tuple[str, ...]] = {}
    for members in groups:
        former = next((name for name, names in earlier.items() if members[0] in names and name not in named), None)
        named[former or next(unused)] = members
    return named


def _with_new_groups(question: Disagreement, shown: Agreement, groups: dict[str, tuple[str, ...]]) -> Disagreement:
    former = {group: shown.group_of(members[0]) or "" for group, members in groups.items()} | {CURRENT: CURRENT}
    return Disagreement(
        question.call,
        {group: question.results[was] for group, was in former.items() if was in question.results},
        {group: question.checks[was] for group, was in former.items() if was in question.checks},
        question.current,
        question.id,
        question.legend,
    )


def _places(run: Run) -> list[int]:
    def key(candidate: Candidate) -> str | None:
        return None if candidate.unchanged else candidate.program

    known: dict[str | None, int] = {} if run.stub else {None: _CURRENT}
    return [known.setdefault(key(candidate), len(known)) for candidate in run.passing]


def _group_name(number: int) -> str:
    above, letter = divmod(number, len(ascii_uppercase))
    return (_group_name(above - 1) if above else "") + ascii_uppercase[letter]


def _question(finding: Finding, members: dict[str, list[int]], has_current: bool) -> Disagreement:
    seen = ((group, next(filter(None, map(finding.result_of, places)), None)) for group, places in members.items())
    results = {group: result for group, result in seen if result}
    current = finding.result_of(_CURRENT) if has_current else None
    checks = {side: result.check for side, result in {**results, CURRENT: current}.items() if result and result.check}
    shown = {group: result.shown for group, result in results.items()}
    return Disagreement(finding.call, shown, checks, current.shown if current else None, legend=finding.legend)


def _new(agreement: Agreement, questions: Iterable[Disagreement], answers: Sequence[Answer]) -> Iterator[Disagreement]:
    """Each way of parting the candidates is asked about once, and never after the user has waved it away."""
    everyone = {name for members in agreement.groups.values() for name in members}

    def sides(split: Split) -> frozenset[frozenset[str]]:
        return frozenset(filter(None, (frozenset(everyone.intersection(side)) for side in split)))

    asked = {sides(answer.split) for answer in answers if answer.kind == "any"}
    for question in questions:
        if len(split := sides(agreement.split(question))) > 1 and split not in asked:
            asked.add(split)
            yield question
