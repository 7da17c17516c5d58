"""The one launcher: deadlines, limits, the sandbox, and no process left behind."""
