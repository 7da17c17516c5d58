"""Say, from the evidence, how far each thing that a change touches was examined. `Review.extent` sums them up."""
