"""Measure a whole procedure, selection included, over many functions."""
