"""Run several versions, each in a process of its own, so that `behaviour` can compare what they do."""
