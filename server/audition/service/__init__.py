"""What Audition does, step by step. The terminal and the editor are two faces of these workflows."""
