"""From a candidate to a commit."""
