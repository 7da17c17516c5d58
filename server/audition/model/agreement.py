"""How the passing candidates compare in behaviour."""

from audition.model import Value


class Disagreement(Value, frozen=True):
    call: str
    results: dict[str, str]  # by group


class Difference(Value, frozen=True):
    """An input on which a candidate and the current function part ways."""

    call: str
    current: str
    candidate: str


class Agreement(Value, frozen=True):
    groups: dict[str, tuple[str, ...]]  # candidate ids by group name, largest group first
    inputs: int  # how many inputs were compared; 0 means that behaviour was not measured
    disagreements: tuple[Disagreement, ...] = ()
    differences: dict[str, tuple[Difference, ...]] = {}  # by candidate id

    def group_of(self, candidate: str) -> str | None:
        return next((name for name, members in self.groups.items() if candidate in members), None)
