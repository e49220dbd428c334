"""Electing the one scheduler that hands out leases, and routing calls to it."""
