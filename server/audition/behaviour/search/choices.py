"""The names that errors list as choices, as in "No field 'x'. Choices are: id, name".

Where a text has to be one of a few names, changing its letters only gives that error again.
"""

import random
import re

from audition.behaviour.differences import kind_of
from audition.behaviour.steps import Steps
from audition.guest.audition_guest.behaviour.messages import MESSAGE, Outcome

_QUOTED = re.compile(r"""['"`]([^'"`]+)['"`]""")
_LISTED = re.compile(r"""(?<![\w-])['"`]?[\w-]+['"`]?(?:(?:, or |, | or )['"`]?[\w-]+['"`]?)+""")


class Choices:
    def __init__(self, chance: random.Random) -> None:
        self._chance = chance
        self._lists: dict[str, list[list[str]]] = {}  # by name, those that it was in

    def repaired(self, steps: Steps, outcome: Outcome) -> Steps | None:
        """Learn from the steps' first error. Gives them with one of its choices in place of the name it refused."""
        errors = (view for step, view in outcome.items() if step.isdecimal() and kind_of(view).startswith("raises"))
        message = next((view[2].get(MESSAGE) for view in errors), None)
        if not (isinstance(message, str) and (refused := _QUOTED.search(message))):
            return None
        listed = max(_LISTED.findall(message, refused.end()), key=len, default="")
        names = [word for word in re.findall(r"[\w-]+", listed) if word not in ("or", refused[1])]
        for name in names:
            if names not in self._lists.setdefault(name, []):
                self._lists[name].append(names)
        if not names:
            return None
        name = self._chance.choice(names)
        # A name may be part of a longer one, as in `author__name`. An attribute is not what was refused.
        standing = re.compile(rf"(?<![^\W_])(?<!\.)(?<![^\W_]_){re.escape(refused[1])}(?!_?[^\W_])")
        mended = tuple(standing.sub(name, step) for step in steps)
        return mended if mended != steps else None

    def in_place_of(self, name: str) -> str | None:
        """Another from a list that it was in."""
        return self._chance.choice(self._chance.choice(self._lists[name])) if name in self._lists else None
