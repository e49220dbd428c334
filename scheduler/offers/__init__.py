"""Changes to offers themselves: people's edits, moves to a new URL, and merges."""
