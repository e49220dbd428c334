"""A person's own catalogue: its items, the offers that match them, and the reports on those."""
