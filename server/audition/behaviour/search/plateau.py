"""Whether a search still reaches anything new. It counts inputs, so a slow machine stops where a quick one does."""

from collections.abc import Sequence

from audition.behaviour.search.entry import Entry

# Of the real changes that the search found in 5 s, all but a few showed within 400 inputs of the last thing new.
_PATIENCE = 500
_PATIENCE_WHILE_UNREACHED = 1_500


class Plateau:
    def __init__(self, changed: Sequence[int]) -> None:
        """`changed` holds, for each version, the marks of the statements that some other version lacks."""
        self.quiet_inputs = 0  # that ran the compared code, since one did anything new
        self._unreached = list(changed)
        self._known: set[object] = set()

    @property
    def patience(self) -> int:
        """After this many quiet inputs, more are unlikely to show anything."""
        return _PATIENCE_WHILE_UNREACHED if any(self._unreached) else _PATIENCE

    def add(self, entry: Entry) -> None:
        """A path through the compared code is new, and so is another kind of outcome on a known path."""
        if not entry.reaches:
            return
        for version, seen in enumerate(entry.runs[0]):
            if seen:
                self._unreached[version] &= ~int(seen["marks"], 16)
        news = entry.path, entry.kinds_of_outcome
        self.quiet_inputs = self.quiet_inputs + 1 if news in self._known else 0
        self._known.add(news)
