"""The last word: the project's own suite, run as its owner would run it, on exactly the tree to be committed."""
