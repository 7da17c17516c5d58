"""Every stored format, each released version as frozen types of its own, and the cache."""
