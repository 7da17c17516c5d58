"""Groups and ranking, as pure functions of what `checking` observed."""
