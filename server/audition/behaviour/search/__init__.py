"""Look for inputs on which the versions differ. Every input is a `Trial`: a few lines of code that each version runs.

`seeds` makes the first trials from the tests, the docstrings and the recorded calls, and `first_calls` does where
there are none. `explorer` has `plans` extend them by rule, `mutation` vary them, and `shrinking` make the best smaller.
`examiner` runs them, and keeps what is confirmed and worth asking about. An `entry` holds one trial and its runs.
"""
