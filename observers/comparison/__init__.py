"""Comparison across shops: products, search, exchange rates and look-ups."""
