"""Find the tests that can judge a function."""
