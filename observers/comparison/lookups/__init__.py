"""Searching shops' own search pages for a product, to find it at more shops."""
