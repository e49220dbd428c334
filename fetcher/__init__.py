"""Turns leases into readings."""
