"""What a pass is worth: try new functions on other inputs, and test the tests with mutants."""
