"""Start the project's test runner in scratch, and hear what it reports."""
