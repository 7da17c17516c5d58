"""`audition doctor`."""

import dataclasses
from argparse import Namespace
from pathlib import Path

from audition.cli import inputs
from audition.present.doctor import diagnoses
from audition.present.escape import one_line
from audition.present.terminal import print_json, say
from audition.service.doctor import examine

_SIGNS = {"ok": "✓", "warning": "!", "problem": "✗"}


async def doctor(arguments: Namespace) -> int:
    checkout, target = (
        await inputs.locate_one(arguments.target) if arguments.target else (await inputs.checkout_at(), None)
    )
    folder = checkout.relative(Path.cwd()) if target is None else target.path
    settings = inputs.settings_with_warnings_shown(checkout, folder, arguments)
    findings = []
    async for facts in examine(checkout, folder, target, settings):
        for finding in diagnoses(facts):
            findings.append(finding)
            if not arguments.json:
                say(f"{_SIGNS[finding.level]} {finding.topic:12} {one_line(finding.text, 800)}")
    if arguments.json:
        print_json({"findings": [dataclasses.asdict(finding) for finding in findings]})
    return int(any(finding.level == "problem" for finding in findings))
