"""A review of the uncommitted changes, in an editor."""
