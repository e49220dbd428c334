"""Reads a changedetection.io backup: what has a counterpart here is brought over, and the rest is named."""
