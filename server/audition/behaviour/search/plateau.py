"""Whether a search still reaches anything new. It counts inputs, so a slow machine stops where a quick one does."""

from collections.abc import Sequence

from audition.behaviour.search.entry import Entry

# Of the real changes that a search of 5 s found, all but 3 in 80 showed within 400 inputs of the last thing new.
_PATIENCE = 400
_PATIENCE_WHILE_UNREACHED = 1_200


class Plateau:
    def __init__(self, changed: Sequence[int]) -> None:
        """`changed` holds, for each version, the marks of the statements that some other version lacks."""
        self.quiet_inputs = 0  # that ran the compared code, since one did anything new
        self._unreached = list(changed)
        self._ran: dict[tuple[int, str], int] = {}  # by version and kind of outcome, the marks of all that ran

    @property
    def patience(self) -> int:
        """After this many quiet inputs, more are unlikely to show anything."""
        return _PATIENCE_WHILE_UNREACHED if any(self._unreached) else _PATIENCE

    def add(self, entry: Entry) -> None:
        """It is new if a statement ran for the first time, or for the first time with that kind of outcome.

        Whole paths would not do: a loop or a second call combines the known ones without end.
        """
        if not entry.reaches:
            return
        self.quiet_inputs += 1
        kinds = entry.kinds_of_outcome
        for version, seen in enumerate(entry.runs[0]):
            marks = int(seen["marks"], 16) if seen else 0
            self._unreached[version] &= ~marks
            for kind in kinds:
                if marks & ~(known := self._ran.get((version, kind), 0)):
                    self._ran[version, kind] = known | marks
                    self.quiet_inputs = 0
