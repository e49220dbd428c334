"""Applies a rule's pins. A pin that finds nothing is an error, and never a reason to guess."""
