"""Start the project's pytest in scratch, and hear what it reports."""
