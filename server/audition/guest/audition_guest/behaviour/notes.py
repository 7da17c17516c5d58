"""Effects that leave nothing to read afterwards, such as a log line or a signal, are noted as they happen."""

from __future__ import annotations

from collections import Counter

from .messages import Outcome, View
from .subjects import LOGGED, QUERIES, WARNED, view_in

_MAX_ITEMS = 2_000  # of one subject


class Notes:
    def __init__(self) -> None:
        self.items: dict[str, list[View]] = {}  # by subject
        self.queries: Counter[str] = Counter()
        self.is_counting = True  # false while the queries are our own, as when we read a result's properties
        self.is_cut = False

    def add_to(self, outcome: Outcome) -> None:
        """It may have some of these subjects already, from a generator's earlier items."""
        for subject, items in list(self.items.items()):
            view = outcome[subject] = view_in(outcome, subject)
            view[2] += items
            if subject == WARNED:  # Python itself shows each only once
                view[2] = sorted(set(view[2]))
            elif subject != LOGGED:  # the order in which one signal is sent for several things is seldom meant
                view[2:] = sorted(view[2], key=repr), imports.get(subject, "")
        if counts := list(self.queries.values()):
            _, _, earlier, repeats = view_in(outcome, QUERIES)
            outcome[QUERIES] = ["cost", "queries", earlier + sum(counts), max(repeats, *counts)]


taking: list[Notes] = []  # several at once only where threads or tasks overlap
imports: dict[str, str] = {}  # by a signal's subject, the statement that imports that signal


def add(subject: str, item: View) -> None:
    for notes in taking:
        items = notes.items.setdefault(subject, [])
        if len(items) < _MAX_ITEMS:
            items.append(item)
        else:
            notes.is_cut = True
