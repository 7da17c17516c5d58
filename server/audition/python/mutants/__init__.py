"""Small mistakes that a person could make in a function, and one text that holds them all behind a switch."""
