"""What the scheduler keeps for each shop: its pace, its settings and its recipes."""
