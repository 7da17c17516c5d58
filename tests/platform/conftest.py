import os
import sys
from pathlib import Path

import pytest

from audition.platform import launch
from audition.platform.sandbox import Confinement, Sandbox


@pytest.fixture
def confined(tmp_path):
    """Run Python code that may write only in `tmp_path / "tree"`."""
    (tree := tmp_path / "tree").mkdir()

    async def run(code, sandbox=Sandbox.NONE, network=False, memory_mb=1000, overdue=None):
        visible = Path(sys.prefix), Path(sys.base_prefix)
        confinement = Confinement(sandbox, (tree,), visible, {}, network, memory_mb, 1000)
        command = [sys.executable, "-I", "-S", "-c", code]
        return await launch.run(command, tree, os.environ, confinement, overdue or launch.after(60))

    return run
