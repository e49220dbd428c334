"""What the scheduler keeps of how each shop can be read."""
