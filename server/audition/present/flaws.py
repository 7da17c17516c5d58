"""What a pass is worth, in words. All of it is plain text that quotes code: escape it where it is written."""

from collections.abc import Iterator

from msgspec.structs import replace

from audition.model.code import Target
from audition.model.run import Candidate, Run, State
from audition.model.strength import Flaw, FlawKind, MutantCount, Strength
from audition.present.contrast import contrasted
from audition.present.escape import one_line, quoted
from audition.present.page import Look, Place, Row, Section, Step, Verb
from audition.present.questions import gives, inline
from audition.present.words import counted, some
from audition.service.answering.questions import AFTER, ANY
from audition.service.comparing.limits import Obstacle

_IN_NEW_CODE, _UNNOTICED = "In the new code", "Mistakes that the tests would not notice"
_LONGEST_CALL, _LONGEST_RESULT, _LONGEST_MISTAKE = 240, 80, 200
_IN_A_TITLE = 48


def sentence(flaw: Flaw) -> str:
    call = quoted(inline(flaw.call, _LONGEST_CALL), _LONGEST_CALL)
    if flaw.kind is FlawKind.IDLE_PARAMETER:
        return f"{flaw.function.name} never uses what it is given as `{flaw.code}`"
    if flaw.kind is FlawKind.CRASH:
        return f"{call} {flaw.result}"
    wrong, right = (side.brief(_LONGEST_RESULT) for side in contrasted([flaw.mutant_result, flaw.result]))
    would = f"raise {quoted(wrong.removeprefix('raises '))}" if wrong.startswith("raises ") else f"give {quoted(wrong)}"
    if right.startswith("raises ") == wrong.startswith("raises "):
        instead = f"not {quoted(right.removeprefix('raises '))}"
    else:
        verb, _, outcome = gives(right).partition(" ")
        instead = f"where it {verb} {quoted(outcome)}"
    mistake = flaw.mistake if len(flaw.mistake) <= _LONGEST_MISTAKE else f"with {quoted(flaw.mutant, _LONGEST_MISTAKE)}"
    return f"{mistake}, the tests still pass; {call} would {would}, {instead}"


def adding_a_test(run: Run, flaw: Flaw) -> Step | None:
    if flaw.check is None or run.state is State.RUNNING:
        return None
    return Step(Verb.ANSWER, "Add the test that notices it", run.id, answer=AFTER, difference=flaw.id)


def as_an_action(run: Run, flaw: Flaw) -> Iterator[Step]:
    """For a list in which the flaw itself is not in sight."""
    if step := adding_a_test(run, flaw):
        outcome = gives(one_line(flaw.result, _IN_A_TITLE))
        yield replace(step, title=f"Add a test: {inline(flaw.call, _IN_A_TITLE)} {outcome}")


def waiving(run: Run, flaw: Flaw) -> Step:
    about = inline(flaw.call, _IN_A_TITLE) if flaw.call else flaw.code
    return Step(Verb.ANSWER, f"It does not matter: {about}", run.id, answer=ANY, difference=flaw.id)


def sections(run: Run, candidate: Candidate) -> Iterator[Section]:
    by_title: dict[str, list[Row]] = {}
    for flaw in open_in(candidate):
        steps, text = tuple(filter(None, [adding_a_test(run, flaw)])), sentence(flaw)
        row = Row(f"{flaw.id} · {text}" if flaw.id else text, Look.QUESTION, place=place(flaw), steps=steps)
        by_title.setdefault(title(flaw), []).append(row)
    return (Section(name, tuple(rows)) for name, rows in by_title.items())


def title(flaw: Flaw) -> str:
    return _UNNOTICED if flaw.kind is FlawKind.UNNOTICED else _IN_NEW_CODE


def place(flaw: Flaw) -> Place:
    return Place(flaw.function.path, flaw.line)


def open_in(candidate: Candidate) -> list[Flaw]:
    return candidate.strength.open_flaws() if candidate.strength else []


def in_brief(candidate: Candidate, function: Target | None = None) -> str:
    """`tests miss 2 of 9 mistakes`. Empty if no mutant was tried."""
    strength = candidate.strength or Strength()
    count = strength.count_in(function)
    if not count.tried:
        return ""
    verb, how_many = ("miss", count.missed) if count.missed else ("notice", count.noticed)
    return f"tests {verb} {how_many:,} of {counted(count.tried, 'mistake')}"


def of_function(candidate: Candidate, function: Target) -> list[str]:
    """For its lens."""
    crashes = [flaw for flaw in open_in(candidate) if flaw.kind is FlawKind.CRASH and flaw.function == function]
    return list(filter(None, ("can crash" if crashes else "", in_brief(candidate, function))))


def measure(candidate: Candidate) -> Iterator[str]:
    """How the mutants fared, in full."""
    if (count := candidate.strength.mutants if candidate.strength else MutantCount()).made:
        alike = count.tried - count.noticed - count.missed
        parts = {
            "failed a test": count.noticed,
            "passed and differ": count.missed,
            "passed, with no difference found": alike,
        }
        said = "; ".join(f"{number:,} {words}" for words, number in parts.items() if number)
        tried = counted(count.made, "mutant")
        if count.tried < count.made:
            tried = f"{count.tried:,} of {tried}"
        yield f"{tried} tried: {said}" if said else f"{tried} tried"


def caveats(run: Run, candidate: Candidate) -> Iterator[str]:
    """What a headline must not be taken to cover. Each can follow "but"."""
    if (strength := candidate.strength) is None:
        return
    if crashes := strength.open_flaws(FlawKind.CRASH):
        yield f"{some(list(dict.fromkeys(flaw.function.name for flaw in crashes)))} can crash"
    if idle := strength.open_flaws(FlawKind.IDLE_PARAMETER):
        yield f"{counted(len(idle), 'parameter')} {'has' if len(idle) == 1 else 'have'} no effect"
    if missing := strength.open_flaws(FlawKind.UNNOTICED):
        yield f"{counted(len(missing), 'test')} {'is' if len(missing) == 1 else 'are'} missing"
    if waived := [flaw for flaw in strength.flaws if flaw.is_waived]:
        agents = (waiving_agent(run, flaw) for flaw in waived)
        who = " and ".join(dict.fromkeys(f"the agent {agent}" if agent else "you" for agent in agents))
        yield f"{who} waived {counted(len(waived), 'finding')} in new code"
    if strength.gap and (strength.counts or Obstacle.is_ours(strength.gap)):
        yield "the new code and its tests were not tried to the end"
    elif strength.gap and candidate.new_functions:
        yield "the new code met only its tests"


def waiving_agent(run: Run, flaw: Flaw) -> str | None:
    agents = (answer.agent for answer in reversed(run.answers) if answer.identity == flaw.identity)
    return next(agents, None) if flaw.is_waived else None


def notes(candidate: Candidate) -> Iterator[str]:
    if (strength := candidate.strength) is None:
        return
    if strength.gap and (strength.counts or Obstacle.is_ours(strength.gap) or candidate.new_functions):
        yield f"In trying the new code and its tests, {strength.gap}."
    if untried := [target.name for target in strength.untried if not target.is_private]:
        yield f"No input of known types was tried on {some(untried)}. Add a test or annotations, or give `--try`."
