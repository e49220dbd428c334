"""Stores readings, and announces what changed."""
