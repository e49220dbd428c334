"""Finding a shop's bulk sources, asking them, and reading their replies."""
