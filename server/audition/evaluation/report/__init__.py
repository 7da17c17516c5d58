"""An evaluation as words, plots and a page."""
