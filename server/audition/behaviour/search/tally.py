"""How much the trials of one search have shown, apart from any difference."""

from dataclasses import dataclass, field

from audition.behaviour.differences import kind_of
from audition.behaviour.literals import objects_in
from audition.behaviour.search.entry import Entry
from audition.behaviour.search.witnesses import Source
from audition.guest.audition_guest.behaviour.messages import MAX_ITEMS, View
from audition.model.agreement import Trial


@dataclass
class Tally:
    inputs: int = 0  # trials beyond the tests' own that ran the compared code in every version, and did not just crash
    has_worked: bool = False  # on some trial, the compared code returned
    crash: View = None  # the first accident of which every version died
    stopped: Trial | None = None  # one that could not be compared, and on which the versions may well differ
    readable_types: set[str] = field(default_factory=set)  # of objects in which the tests' own code showed something
    proves_nothing: bool = False  # the trials were made up by guessing, so only a difference says anything
    _iterator_lengths: set[int] = field(default_factory=set)  # on the tests' own inputs

    @property
    def read_iterators_whole(self) -> bool:
        return max(self._iterator_lengths, default=MAX_ITEMS) < MAX_ITEMS

    def add(self, entry: Entry, is_comparable: bool) -> None:
        if entry.source is Source.TESTS:
            views = [view for seen in entry.first for view in seen["outcome"].values()]
            self.readable_types.update(name for view in views for name, has_parts in objects_in(view) if has_parts)
            self._iterator_lengths.update(len(view[2]) for view in views if kind_of(view) == "items iterator")
        if entry.source is Source.USER and (entry.was_stopped or entry.only_hangs):
            self.stopped = entry.trial
        if is_comparable and not entry.only_hangs and (entry.source is Source.USER or not self.proves_nothing):
            self.crash = self.crash or entry.crash
            self.has_worked |= entry.works or (entry.source is Source.USER and not entry.crash)
            if entry.source is not Source.TESTS and not entry.crash:
                self.inputs += 1
