"""The guest's tracer shares `sys.monitoring` with the project's own tools."""

import os
import subprocess
from pathlib import Path

import pytest

import audition.guest

_PROGRAM = """
import sys
from audition_guest import tracing

for tool in {before}:
    sys.monitoring.use_tool_id(tool, "the project's")
ran = []
tracing.watch(lambda code: ran.append(code.co_name))
for tool in {after}:
    sys.monitoring.use_tool_id(tool, "the project's")

def work():
    pass

work()
tracing.start_again()
work()
print(ran.count("work"))
"""


@pytest.mark.skipif(not os.environ.get("NEWEST_PYTHON"), reason="NEWEST_PYTHON names no interpreter")
@pytest.mark.parametrize(("before", "after"), [((), (0, 1, 2, 3, 4)), ((4, 5), ()), (range(6), ())])
def test_calls_are_seen_whichever_ids_others_take(before, after):
    command = [os.environ["NEWEST_PYTHON"], "-B", "-c", _PROGRAM.format(before=before, after=after)]
    done = subprocess.run(command, cwd=Path(audition.guest.__file__).parent, capture_output=True, text=True)
    assert done.stdout == "2\n", done.stderr
