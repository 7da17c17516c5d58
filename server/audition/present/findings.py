"""What the stop hook says of a review: to the agent, and to the user."""

import re
from collections.abc import Sequence

from audition.model import digest
from audition.model.run import Run
from audition.present import differences, flaws, reviews, tries
from audition.present.escape import one_line
from audition.present.formats.text import text
from audition.present.page import Page, Row
from audition.present.review_page import comparison_of
from audition.present.reviews import Item
from audition.service.checking.answered import identity_of

_LIMIT = 7_000  # characters. Claude Code takes 10,000 from a hook
_NUMBER = re.compile(r"0x[0-9a-f]+|\d+")
_ADVICE = (
    "If a difference was not asked for, restore the old behaviour. If it was, add a test that shows it. "
    "Mend a failing test's cause, and do not skip, weaken or delete the test. "
    "What could not be checked is not known to be right: mend the cause, or tell the user. "
    "If a finding is not from your work, or is meant, leave it and tell the user. Each is said only once, "
    "so silence later does not mean that it is mended."
)
_ON_NEW_CODE = (
    "Add each missing test, if the present result is right. Mend a crash only if a caller could give that input."
)


def findings(run: Run) -> dict[str, Item]:
    """All that keeps a review from being clear, each under a key that stays the same for as long as it does."""
    if run.clear:
        return {}
    (change,) = run.candidates
    items = reviews.decisions(run, change) or [Item(reviews.conclusion(run))]
    return {digest(repr(_identity(item))): item for item in items}


def waived_by_agents(run: Run) -> list[str]:
    """For the user, since a review can be clear on the word of the agent whose work it is."""
    of_flaws = [
        f"{agent} said that this in {flaw.function.path} does not matter: {flaws.sentence(flaw)}."
        for flaw in run.flaws
        if (agent := flaws.waiving_agent(run, flaw))
    ]
    return of_flaws + [
        f"{agent} said that a difference in {differences.place(found).path} does not matter: "
        f"{differences.outcomes(found)}."
        for candidate in run.candidates
        for found in run.differences_of(candidate)
        if (agent := differences.waiving_agent(run, found))
    ]


def in_new_code(run: Run) -> dict[str, Row]:
    """What stops only a strict review, each under a key that outlasts its line."""
    found = (flaw for candidate in run.candidates for flaw in flaws.open_in(candidate))
    return {flaw.identity: Row(flaws.sentence(flaw), place=flaws.place(flaw)) for flaw in found}


def about_new_code(run: Run, rows: Sequence[Row], is_for_the_agent: bool) -> str:
    ending = _ON_NEW_CODE if is_for_the_agent else f"To see it all: audition show {run.id}"
    title = "Audition tried this turn's new code and its tests:"
    return text(Page(title, "", "", problems=tuple(rows)), [ending], _LIMIT // 4)


def may_be_the_agents(run: Run, item: Item) -> bool:
    """Whether the agent's change can be the cause."""
    return not item.is_for_user or any(edit.path == item.path for edit in run.candidates[0].edits)


def for_the_agent(run: Run, items: Sequence[Item]) -> str:
    return _listed(f"Audition reviewed this turn's changes in {run.root} (run {run.id}), and found:", items, _ADVICE)


def asking_for_inputs(run: Run, wanted: Sequence[str]) -> str:
    rows = tuple(Row(sentence) for sentence in wanted)
    title = f"Audition could not examine this part of the turn's changes in {run.root}, so it is not known to be right:"
    advice = (
        f"Give inputs that get there: audition try {run.id} CODE [CODE ...]. {tries.WHAT_IT_MAY_HOLD} "
        "If nothing can get there, tell the user. This is said only once."
    )
    return text(Page(title, "", "", problems=rows), [advice], _LIMIT // 3)


def for_the_user(run: Run, items: Sequence[Item]) -> str:
    return _listed("Audition's review of this turn is not clear:", items, f"To see it all: audition show {run.id}")


def _identity(item: Item) -> object:
    """A difference is known by its cause, since its witness varies from one review to the next."""
    if item.difference:
        return identity_of(item.difference)
    subject, _, message = item.title.partition(": ")
    return item.path, subject, _NUMBER.sub("", message)  # times and addresses vary too


def _listed(title: str, items: Sequence[Item], ending: str) -> str:
    problems = tuple(Row(one_line(item.sentence, 1_000), place=item.place) for item in items if not item.difference)
    comparisons = tuple(comparison_of(item) for item in items if item.difference)
    return text(Page(title, "", "", problems=problems, comparisons=comparisons), [ending], _LIMIT)
