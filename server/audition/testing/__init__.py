"""Find the tests that can judge a function, and run them and the project's own checks on each candidate."""
