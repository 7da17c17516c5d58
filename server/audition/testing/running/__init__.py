"""Start the project's test runner in scratch, and read what it reports."""
