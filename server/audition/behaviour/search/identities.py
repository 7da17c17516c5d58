"""Of the best witnesses, those that each stand for a change of behaviour of its own."""

from collections.abc import Mapping

from audition.behaviour.harm import turn_of
from audition.behaviour.search.ways import Mark, Ways
from audition.behaviour.search.witnesses import Key, Route, Witness
from audition.model.causes import Trace


def traces(best: Mapping[Key, Witness], ways: Ways) -> dict[Witness, dict[int, list[Trace]]]:
    """With what each shows of each candidate. One that is the best only for a branch off the point is left out."""
    found: dict[Witness, dict[int, list[Trace]]] = {}
    kept: dict[Key, list[set[Mark]]] = {}  # the ways so far, by outcomes and cause
    for witness in sorted(dict.fromkeys(best.values()), key=lambda witness: len(witness.trial.steps)):
        held = {key for key in witness.keys if best.get(key) is witness}
        if not any(key.causes for key in held):
            found[witness] = {}
        for route in witness.routes:
            marks = ways.telling(route.marks, route.version)
            if route.causes:
                keys = {key.mark: key for key in held if (key.version, key.causes) == (route.version, route.causes)}
                marks = [mark for mark in marks if mark in keys]
                if not (marks or None in keys):
                    continue
                alike = kept.setdefault(next(iter(keys.values()))._replace(mark=None), [])
                if _has_differed_earlier(route, alike):
                    continue
                alike.append(set(marks))
            parting = witness.parting
            turn, way = turn_of(parting, 0, route.version), ways.placed(marks)
            is_odd, is_in_a_detail = witness.has_other_types, parting.is_in_a_detail
            trace = Trace(turn, way, route.causes, is_odd, is_in_a_detail, witness.is_second_hand)
            found.setdefault(witness, {}).setdefault(route.version, []).append(trace)
    return found


def _has_differed_earlier(route: Route, known_ways: list[set[Mark]]) -> bool:
    """Whether an earlier step took a way that is known to leave this difference, so the last adds nothing."""
    return any(way and way <= route.earlier for way in known_ways)
