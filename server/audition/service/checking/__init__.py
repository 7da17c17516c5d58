"""The one check behind every run and every review: impact, tests, comparison, causes and rank."""
