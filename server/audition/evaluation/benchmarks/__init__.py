"""The files of public benchmarks, and of the harnesses that sample for them."""
