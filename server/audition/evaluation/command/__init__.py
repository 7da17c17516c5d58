"""`audition eval`."""
