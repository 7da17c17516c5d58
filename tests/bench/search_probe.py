"""Audition's command as `search.py` runs it: with some ways of varying taken out, and counting inputs."""

import json
import math
import random
import sys
from pathlib import Path
from unittest import mock


def nothing(*arguments, **named):
    return None


def none_at_all(*arguments, **named):
    return iter(())


# What stands in for each way's code, by its name under `audition.behaviour.search`.
WAYS = {
    "feedback": {"feedback.Feedback.trials": none_at_all},
    "edges": {"explorer.edge_cases": none_at_all},
    "plans": {"plans.Plans.take": none_at_all},
    "values": {"argument_changes.ArgumentChanges.other_value": nothing},
    "types": {"argument_changes.ArgumentChanges.other_type": nothing},
    "expressions": {"argument_changes.ArgumentChanges.other_expression": nothing},
    "options": {"argument_changes.ArgumentChanges.other_options": nothing},
    "indexes": {"argument_changes.ArgumentChanges.other_index": nothing},
    "order": {"step_changes.StepChanges.other_order": nothing},
    "steps": {"step_changes.StepChanges.one_more_step": nothing},
    "constants": {"hints._constants": lambda nodes: []},
    "patterns": {"patterns.sample": lambda pattern, chance: ""},
}


def main():
    import audition.main
    from audition.behaviour.search.tally import Tally
    from audition.service.comparing.subject_search import SubjectSearch

    file, without, seed = json.loads(sys.argv.pop(1))
    firsts, add, take_turn = {}, Tally.add, SubjectSearch.take_turn

    def counting(tally, entry, *others):
        add(tally, entry, *others)
        base, *candidates = entry.runs[0] or [None]
        for version, seen in enumerate(candidates, 1):
            if base and seen and seen["outcome"] != base["outcome"]:
                firsts.setdefault(version, tally.inputs)

    async def until_all_differ(search, deadline):
        await take_turn(search, math.inf)
        findings, versions = search._evidence.observation().findings, range(1, len(search._compared.modules))
        search.is_over |= all(any(finding.parts(0, version) for finding in findings) for version in versions)

    Tally.add, SubjectSearch.take_turn = counting, until_all_differ
    stand_ins = {name: stand_in for way in without for name, stand_in in WAYS[way].items()}
    stand_ins["explorer.random"] = mock.Mock(Random=lambda _: random.Random(seed))
    for name, stand_in in stand_ins.items():
        mock.patch(f"audition.behaviour.search.{name}", stand_in).start()
    try:
        audition.main.main()
    finally:
        Path(file).write_text(json.dumps(firsts))


if __name__ == "__main__":
    main()
