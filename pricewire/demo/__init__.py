"""The whole loop, against bundled local shops."""
