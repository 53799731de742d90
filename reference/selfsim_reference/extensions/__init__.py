"""What is ours, and in neither paper. A first reading can skip all of it."""
