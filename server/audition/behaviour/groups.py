"""From what the programs were seen to do, to groups, questions and differences from the current function."""

from collections.abc import Iterable, Iterator, Sequence
from string import ascii_uppercase

from msgspec.structs import replace

from audition.model.agreement import Agreement, Answer, Difference, Disagreement, Finding, Observation, Result, Split
from audition.model.run import Candidate, Run

_QUESTIONS = 5
_DIFFERENCES = 3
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
    """Where nothing was seen, only candidates with the same syntax tree share a group."""
    places = {candidate.id: place for candidate, place in zip(run.passing, _places(run), strict=True)}
    alike: dict[int, list[str]] = {}
    for name, place in places.items():
        alike.setdefault(seen.classes[place] if seen.classes else place, []).append(name)
    ordered = sorted(alike.values(), key=len, reverse=True)
    groups = {_group_name(number): tuple(members) for number, members in enumerate(ordered)}
    speakers = {group: places[members[0]] for group, members in groups.items()}
    differences = {name: tuple(_differences(seen, place))[:_DIFFERENCES] for name, place in places.items()}
    questions = _new(Agreement(groups, seen.inputs), (_question(f, speakers) for f in seen.findings), run.answers)
    return Agreement(
        groups,
        seen.inputs,
        tuple(questions)[:_QUESTIONS],
        {} if run.stub else {name: found for name, found in differences.items() if found},
        seen.obstacle,
    )


def _places(run: Run) -> list[int]:
    def key(candidate: Candidate) -> str | None:
        return None if candidate.unchanged else candidate.program

    known: dict[str | None, int] = {} if run.stub else {None: _CURRENT}
    return [known.setdefault(key(candidate), len(known)) for candidate in run.passing]


def _group_name(number: int) -> str:
    above, letter = divmod(number, len(ascii_uppercase))
    return (_group_name(above - 1) if above else "") + ascii_uppercase[letter]


def _result(finding: Finding, place: int) -> Result:
    return next(result for result in finding.results if place in result.programs)


def _question(finding: Finding, speakers: dict[str, int]) -> Disagreement:
    results = {group: _result(finding, place) for group, place in speakers.items()}
    checks = {group: result.check for group, result in results.items() if result.check}
    return Disagreement(finding.call, {group: result.shown for group, result in results.items()}, checks)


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


def _differences(seen: Observation, place: int) -> Iterator[Difference]:
    for finding in seen.findings:
        current, own = _result(finding, _CURRENT), _result(finding, place)
        if own is not current:
            yield Difference(finding.call, current.shown, own.shown)
