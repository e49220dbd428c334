"""Decides what to fetch next, and when each shop may be asked."""
