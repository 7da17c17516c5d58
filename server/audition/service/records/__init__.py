"""What is done with records afterwards."""
