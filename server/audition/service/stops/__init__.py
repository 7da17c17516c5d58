"""The review of a coding agent's work when it stops."""
