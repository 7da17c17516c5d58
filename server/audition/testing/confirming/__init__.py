"""Run the project's whole suite as its owner would, on exactly the tree to be committed."""
