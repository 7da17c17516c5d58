"""The record's format: the evidence attached to an accepted commit."""
