"""One function for each thing that a user does. The terminal, the editor and the evaluation are its faces."""
