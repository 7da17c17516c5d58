"""Review anyone's change, with no model: what its tests say, and what it does to each function's behaviour."""
