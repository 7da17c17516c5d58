- id: audition-review
  name: Audition
  description: Run the tests on exactly what is staged, and show a call on which it behaves differently.
  entry: audition review --staged
  language: python
  pass_filenames: false
  # A commit that only deletes a test has no file for pre-commit to match.
  always_run: true
  # Or a review that passes could not say what it left unexamined.
  verbose: true
  stages: [pre-commit]
  minimum_pre_commit_version: "3.2.0"
